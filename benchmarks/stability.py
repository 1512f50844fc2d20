"""How steady --runs makes the neighbours, and what compare-corpora finds.

    python benchmarks/stability.py CORPUS FIRST_LINE_OF_B WORD...

The corpus is A up to the line that starts so, and B from there.
"""

import random
import sys
import tempfile
from pathlib import Path

import numpy as np

import w2v


def shared_neighbours(a: w2v.Vectors, b: w2v.Vectors) -> float:
    lists = (model.similar_batch(a.words[100:1100], rank="cosine") for model in (a, b))
    return np.mean([len(dict(x).keys() & dict(y).keys()) for x, y in zip(*lists, strict=True)])


def compared(a: str, b: str, seed: int) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in (("a", a), ("b", b)):
            Path(folder, name).write_text(text, "utf-8")
        return w2v.compare_corpora(Path(folder, "a"), Path(folder, "b"), top=10_000, seed=seed)


def main(corpus: str, start_of_b: str, *words: str) -> None:
    a, b = (w2v.train(corpus, runs=5, seed=seed) for seed in (1, 2))
    print(f"Of ten neighbours, two runs share {shared_neighbours(a.runs[0], b.runs[0]):.2f},", end=" ")
    print(f"and two means of five {shared_neighbours(a, b):.2f}.")
    text = Path(corpus).read_text("utf-8")
    cut = text.index(f"\n{start_of_b}")
    for seed in (1, 2, 3):
        paragraphs = text.split("\n\n")
        random.Random(seed).shuffle(paragraphs)
        chance = compared("\n\n".join(paragraphs[::2]), "\n\n".join(paragraphs[1::2]), seed)
        report = compared(text[:cut], text[cut:], seed)
        scores = {entry["word"]: round(entry["score"], 1) for entry in report["words"] if entry["word"] in words}
        print(f"Random halves: {chance['changed']} of {chance['compared']} changed.", end=" ")
        print(f"A and B: {report['changed']} of {report['compared']}, with {scores}.")


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 2 else sys.exit(__doc__)
