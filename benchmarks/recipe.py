"""What the default recipe gives: with each of its parts left out, in other languages, and on item ids.

    python benchmarks/recipe.py parts CORPUS SET...
    python benchmarks/recipe.py text CORPUS SET... [--language CODE] [--dim N]
    python benchmarks/recipe.py walks EDGES LABELS

A SET has analogies or word pairs. Scores are means over seeds, on one thread. `text` and `walks` use only the public
API, so they score an earlier w2v too, if PYTHONPATH names its folder. `walks` needs scikit-learn.
"""

import argparse
import warnings
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import numpy as np
from neighbours import found, held_out_walks

import w2v


def left_out():
    """For each part of the recipe: the options and the patches that take it away."""
    from w2v.engines.task import Task
    from w2v.layers import Fading
    from w2v.training import local, presets, weights

    def small_start(w_in, seed, _):
        weights.randomize(w_in, seed)

    return {
        "Nothing": ({}, []),
        "Tied weights, for two matrices and 15 negatives": ({"tied": False}, []),
        "The one-sided dimensions": ({}, [(Fading, "side", 0)]),
        "Weight decay": ({"weight_decay": 0}, []),
        "A rate for each word": ({}, [(presets, "TIED_RATE_POWER", 0.0)]),
        "The large start": ({}, [(local, "randomize", small_start)]),
        "The offsets": ({}, [(Task, "offsets", property(lambda task: np.zeros(len(task.counts), np.float32)))]),
    }


def text_scores(args, **options):
    rows = []
    for seed in range(1, args.seeds + 1):
        vectors = w2v.train(args.corpus, language=args.language, dim=args.dim, threads=1, seed=seed, **options)
        results = [vectors.evaluate(path) for path in args.sets]
        rows.append(
            [
                vectors.evaluate(path, restrict=30_000)["accuracy"] if "accuracy" in result else result["spearman"]
                for path, result in zip(args.sets, results, strict=True)
            ]
        )
    return np.mean(rows, axis=0)


def walk_scores(args, count):
    from node2vec import f1

    sequences, steps = held_out_walks(args.corpus, count)
    labels = {node: groups for node, *groups in map(str.split, args.sets[0].read_text().splitlines())}
    rows = []
    for seed in range(1, args.seeds + 1):
        vectors = w2v.train(sequences, threads=1, seed=seed)
        rows.append([found(vectors, [step for step in steps if step[0] in vectors], None), f1(vectors, labels)[0]])
    return np.mean(rows, axis=0)


def show(name, scores):
    print(f"| {name} |", *(f"{score:.3f} |" for score in scores), flush=True)


def main(args):
    columns = ["Next item", "Labels, micro-F1"] if args.kind == "walks" else [path.stem for path in args.sets]
    print(f"| | {' | '.join(columns)} |\n{'|---' * (1 + len(columns))}|")
    if args.kind == "parts":
        for name, (options, patches) in left_out().items():
            with ExitStack() as stack:
                for patch in patches:
                    stack.enter_context(mock.patch.object(*patch))
                show(name, text_scores(args, **options))
    elif args.kind == "text":
        show(args.corpus.name, text_scores(args))
    else:
        for count in (10_000, 100_000):
            show(f"{args.corpus.name}, {count:,} walks", walk_scores(args, count))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=("parts", "text", "walks"))
    parser.add_argument("corpus", type=Path)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--language")
    parser.add_argument("--dim", type=int)
    parser.add_argument("--seeds", type=int, default=3)
    warnings.simplefilter("ignore", w2v.W2VWarning)
    main(parser.parse_args())
