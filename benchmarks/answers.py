"""What the usual scores do not show: continuing, rare words, typos, what subwords cost, unseen forms, and endings.

python benchmarks/answers.py continuing MODEL TEXT SET... [--show WORD...]
python benchmarks/answers.py rare CORPUS                    how far two halves of it agree, by a word's count
python benchmarks/answers.py typos MODEL
python benchmarks/answers.py meaning MODEL ANALOGIES        the sections not named gram*, with subwords and without
python benchmarks/answers.py forms CORPUS PAIRS...          the pairs' words are hidden from training
python benchmarks/answers.py endings MODEL                  a Japanese one
"""

import argparse
import random
import string
import warnings
from pathlib import Path

import numpy as np

import w2v
from w2v.analysis.evaluate import correlations, read_testset
from w2v.model.matrices import unit
from w2v.text.tokenizer import Tokenizer


def score(vectors, path):
    result = vectors.evaluate(path, restrict=0)
    return result.get("accuracy", result.get("spearman"))


def continuing(model, text, *sets, show=()):
    """Both models are scored on the old one's 30,000 commonest words."""
    old = w2v.load(model)
    new, common = w2v.train(text, start_from=old), old.words[:30_000]
    for path in sets:
        before, after = (score(w2v.Vectors(common, one.vector(common)), path) for one in (old, new))
        print(f"{Path(path).name}: {before:.3f} before, and {after:.3f} after")
    for word in show:
        print(f"{word}:", *(neighbour for neighbour, _ in new.similar(word, top=8)))


def rare(corpus):
    """Seeds share their text, so only other text can tell whether their answers are chance."""
    lines = Path(corpus).read_text("utf-8").splitlines()
    one, again, other = (w2v.train(texts=lines[half::2], seed=seed) for half, seed in [(0, 1), (0, 2), (1, 1)])
    print("| Seen | Of ten neighbours, another seed has | Other text has |\n|---|---|---|")
    for low, high in [(5, 15), (15, 40), (40, 150), (150, 1000)]:
        words = [word for word in one.words if low <= one.count(word) < high and word in other]
        first, *others = ([set(dict(found)) for found in model.similar_batch(words)] for model in (one, again, other))
        shared = [np.mean([len(a & b) for a, b in zip(first, lists, strict=True)]) for lists in others]
        print(f"| {low} to {high - 1} times | {shared[0]:.1f} | {shared[1]:.1f} |")


def typos(model):
    """One edit each, in words of five letters or more among the 10,000 commonest."""
    vectors, draw, cases = w2v.load(model).with_subwords(), random.Random(1), {}
    words = [word for word in vectors.words[:10_000] if len(word) > 4 and word.isalpha()]
    while len(cases) < 1000:
        word, letter = draw.choice(words), draw.choice(string.ascii_lowercase)
        at = draw.randrange(len(word) - 1)
        middle = draw.choice([word[at + 1], letter + word[at : at + 2], letter + word[at + 1], word[at + 1] + word[at]])
        if (typo := word[:at] + middle + word[at + 2 :]) not in vectors:
            cases[typo] = word
    answers = vectors.similar_batch(cases, top=1)
    right = [bool(found) and found[0][0] == word for found, word in zip(answers, cases.values(), strict=True)]
    print(f"The word that was meant comes first for {np.mean(right):.0%} of the typos.")
    nonsense = ["".join(draw.choices(string.ascii_lowercase, k=7)) for _ in range(200)]
    with warnings.catch_warnings(record=True, action="always") as said:
        for word in nonsense:
            vectors.similar_batch([word])
    flagged = sum("only a guess" in str(one.message) or "no answers" in str(one.message) for one in said)
    print(f"Of random letters, {flagged / len(nonsense):.0%} are called a guess, or get no answer.")


def meaning(model, analogies):
    plain = w2v.load(model)
    for name, vectors in {"Without subwords": plain, "With them": plain.with_subwords()}.items():
        result = vectors.evaluate(analogies, restrict=30_000)
        halves = [[part for part in result["sections"] if part["name"].startswith("gram") == kind] for kind in (0, 1)]
        shares = [sum(part["correct"] for part in half) / sum(part["answered"] for part in half) for half in halves]
        print(f"{name}: meaning {shares[0]:.1%}, grammar {shares[1]:.1%}, and all {result['accuracy']:.1%}")


def forms(corpus, *sets):
    """Such sets have dictionary forms. Their other forms stay in the text. A word with no vector has a cosine of 0."""
    pairs = {path: [(a.lower(), b.lower(), gold) for a, b, gold in read_testset(path).pairs] for path in sets}
    hidden = {word for some in pairs.values() for pair in some for word in pair[:2]}
    with Path(corpus).open(encoding="utf-8") as lines:
        kept = ([word for word in words if word not in hidden] for words in map(Tokenizer().split, lines))
        vectors = w2v.train(kept, subwords=True)
    for path, some in pairs.items():
        first, second = (unit(vectors.embed([[pair[side]] for pair in some])) for side in (0, 1))
        found = correlations((first * second).sum(axis=1), np.array([gold for *_, gold in some]))
        print(f"{Path(path).name}: {found['spearman']:.3f}")


def endings(model):
    """Adjectives are asked for in the past, and their answers are compared with those of the plain form."""
    vectors = w2v.load(model)
    plain = [word for word in vectors.words[:8000] if word.endswith("しい")]
    asked, wanted = (vectors.similar_batch(words) for words in ([f"{word[:-1]}かった" for word in plain], plain))
    shared = np.mean([len(dict(a).keys() & dict(b).keys()) for a, b in zip(asked, wanted, strict=True)])
    print(f"For {len(plain)} adjectives, the past has {shared:.1f} of the plain form's ten neighbours.")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (continuing, rare, typos, meaning, forms, endings)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--show", nargs="+")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    jobs[args.job](*args.paths, **({"show": args.show} if args.show else {}))
