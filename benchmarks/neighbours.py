"""How good the lists of neighbours are, under each rank.

    python benchmarks/neighbours.py MODEL... [--related PAIRS...] [--rare-words PAIRS] [--show WORD...]
    python benchmarks/neighbours.py --graphs EDGES...

The first model must have counts, which also serve for other tools' vectors of the same corpus.

Rare: the share of the ten nearest that were seen under 20 times, for the words ranked 200 to 3,000.
Related: for the top third of the pairs, both ways round, how often the second word is among the first's ten nearest.
Next item: walks on a graph stand for sequences of item ids. In walks that were held out, how often the next item is
among the last one's ten nearest.
"""

import argparse
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np

import w2v
from w2v.analysis.evaluate import read_testset
from w2v.io.decoding import read_lines
from w2v.query.options import RANKS


def nearest(vectors, words, rank):
    return {
        word: list(dict(ranking)) for word, ranking in zip(words, vectors.similar_batch(words, rank=rank), strict=True)
    }


def rare(vectors, counts, rank):
    lists = nearest(vectors, vectors.words[200:3000], rank).values()
    return np.mean([counts.get(word, 0) < 20 for listed in lists for word in listed])


def found(vectors, pairs, rank):
    lists = nearest(vectors, list({first for first, _ in pairs}), rank)
    return np.mean([second in lists[first] for first, second in pairs])


def related(vectors, paths, rank):
    pairs = []
    for path in paths:
        scored = sorted(read_testset(path).pairs, key=lambda pair: -pair[2])
        pairs += [(a.lower(), b.lower()) for a, b, _ in scored[: len(scored) // 3]]
    pairs = [(a, b) for a, b in pairs if a != b and a in vectors and b in vectors]
    return f"{found(vectors, pairs + [pair[::-1] for pair in pairs], rank):.1%}" if pairs else ""


def walks(path, count, random):
    """Of 10 steps, each from the end of a random edge, so that popular items are commoner."""
    edges = [line.replace(",", " ").split()[:2] for line in read_lines(path) if line.strip()]
    links = defaultdict(list)
    for a, b in edges:
        links[a].append(b)
        links[b].append(a)
    for edge, draws in zip(random.integers(len(edges), size=count), random.random((count, 10)).tolist(), strict=True):
        walk = [edges[edge][int(2 * draws[0])]]
        for draw in draws[1:]:
            walk.append(links[walk[-1]][int(draw * len(links[walk[-1]]))])
        yield walk


def held_out_walks(path, count):
    """Walks to train on, and the last steps of 5,000 others."""
    sequences = list(walks(path, count + 5000, np.random.default_rng(1)))
    return sequences[5000:], [tuple(walk[-2:]) for walk in sequences[:5000]]


def next_item(path, count):
    sequences, steps = held_out_walks(path, count)
    vectors = w2v.train(sequences)
    pairs = [step for step in steps if step[0] in vectors]
    hits = " | ".join(f"{found(vectors, pairs, rank):.1%}" for rank in RANKS)
    print(f"| {path.name} | {10 * count:,} | {np.median(vectors.counts):.0f} | {hits} |", flush=True)


def main(args):
    if args.graphs:
        print(f"| Graph | Events | Median count | {' | '.join(RANKS)} |\n{'|---' * 5}|")
        for path in args.graphs:
            for count in (10_000, 100_000):
                next_item(path, count)
    if args.models:
        models = {path.name: w2v.load(path) for path in args.models}
        first = models[args.models[0].name]
        counts = dict(zip(first.words, first.counts.tolist(), strict=True))
        print(f"| Model | Rank | Rare | Related | Related, rare words |\n{'|---' * 5}|")
        for (name, vectors), rank in ((model, rank) for model in models.items() for rank in RANKS):
            scores = [related(vectors, paths, rank) for paths in (args.related, args.rare_words)]
            print(f"| {name} | {rank} | {rare(vectors, counts, rank):.1%} | {' | '.join(scores)} |")
        for word in args.show:
            for name, vectors in models.items():
                print(f"{word} ({name}):", *nearest(vectors, [word], None)[word])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", type=Path, nargs="*")
    parser.add_argument("--related", type=Path, nargs="+", default=[])
    parser.add_argument("--rare-words", type=Path, nargs=1, default=[])
    parser.add_argument("--show", nargs="+", default=[], help="words whose lists to print, by each model's own rank")
    parser.add_argument("--graphs", type=Path, nargs="+", default=[], help="files with an edge on each line")
    warnings.simplefilter("ignore", w2v.W2VWarning)
    main(parser.parse_args())
