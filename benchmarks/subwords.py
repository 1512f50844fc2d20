"""What subwords add to a model: scores, time and size; how the cost grows; and how true fastText's format is to them.

    python benchmarks/subwords.py MODEL FOLDER --pairs PAIRS... [--analogies FILE] [--peer FILE.bin] [--growth]

MODEL has no subwords. FOLDER takes what is made of it: about 1 GB for 70,000 words, and 3 GB more with --growth.
Pairs are scored twice: those whose words were all seen, and all that can be answered.
"""

import argparse
import os
import statistics
import sys
import time
import warnings
from pathlib import Path

import numpy as np
from timing import alternate, run

import w2v
from w2v.analysis.evaluate import read_testset
from w2v.model.matrices import unit

W2V = [sys.executable, "-m", "w2v"]


def scores(vectors, args):
    cells = []
    if args.analogies:
        result = vectors.evaluate(args.analogies, restrict=30_000)
        cells.append(f"{result['accuracy']:.1%}")
    for result in map(vectors.evaluate, args.pairs):
        cells.append(f"{result['spearman']:.3f}, {result.get('with_subwords', result)['spearman']:.3f}")
    return " | ".join(cells)


def seconds_to_fit(vectors):
    start = time.perf_counter()
    vectors.with_subwords()
    return time.perf_counter() - start


def export(vectors, args):
    vectors.save(args.folder / "exported.bin", format="fasttext")
    theirs = w2v.load(args.folder / "exported.bin")
    words = {word.lower() for path in args.pairs for pair in read_testset(path).pairs for word in pair[:2]}
    unseen = [word for word in words if word.isalpha() and word not in vectors and vectors.similar_batch([word])[0]]
    a, b = (unit(np.array([model.vector(word) for word in unseen])) for model in (vectors, theirs))
    cosines, size = (a * b).sum(axis=1), (args.folder / "exported.bin").stat().st_size
    print(f"Exported: {size / 1e6:,.0f} MB. Its scores: {scores(theirs, args)}")
    print(f"Known words differ by at most {np.abs(theirs.matrix - vectors.matrix).max():.1g}.")
    print(f"{len(unseen):,} unseen words: mean cosine {cosines.mean():.3f}, {np.mean(cosines > 0.9):.1%} above 0.9.")


def growth(plain, folder):
    """On made-up compounds of the model's words, with random vectors."""
    random = np.random.default_rng(1)
    for size in (100_000, 1_000_000):
        parts = random.integers(len(plain), size=(2 * size, 2)).tolist()
        words = list(dict.fromkeys(plain.words[a][:5] + plain.words[b][-5:] for a, b in parts))[:size]
        w2v.Vectors(words, random.standard_normal((size, plain.dim), np.float32)).save(folder / "large.w2v")
        done = run([*W2V, "subwords", folder / "large.w2v", "-o", folder / "large-subwords.w2v"])
        print(f"w2v subwords on {size:,} words: {done.seconds:.1f} s, {done.peak_mb:,.0f} MB at most")


def main(args):
    plain, path = w2v.load(args.model), args.folder / "subwords.w2v"
    (vectors := plain.with_subwords()).save(path)
    models = {"plain": plain, "subwords": vectors} | ({args.peer.name: w2v.load(args.peer)} if args.peer else {})
    names = [file.name for file in [args.analogies, *args.pairs] if file]
    print(f"| Model | {' | '.join(names)} |\n{'|---' * (1 + len(names))}|")
    for name, vectors in models.items():
        print(f"| {name} | {scores(vectors, args)} |")
    seconds = statistics.median(seconds_to_fit(plain) for _ in range(5))
    print(
        f"\nFitting takes {seconds:.1f} s, and adds {(path.stat().st_size - args.model.stat().st_size) / 1e6:.0f} MB."
    )
    word = max(plain.words[500:520], key=len)
    queries = {"plain": (word, args.model), "subwords": (word, path), "unseen": (f"{word}xs", path)}
    runs = alternate({name: [*W2V, "similar", word, "-m", model] for name, (word, model) in queries.items()}, 11)
    print("similar:", ", ".join(f"{name} {timing.seconds:.2f} s" for name, timing in runs.items()))
    export(vectors, args)
    if args.growth:
        growth(plain, args.folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--pairs", type=Path, nargs="+", required=True)
    parser.add_argument("--analogies", type=Path)
    parser.add_argument("--peer", type=Path, help="fastText's model of the same corpus")
    parser.add_argument("--growth", action="store_true")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    warnings.simplefilter("ignore", w2v.W2VWarning)
    main(options)
