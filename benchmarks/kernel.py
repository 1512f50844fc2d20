"""Where an example's time goes, on one thread: the loop with parts left out, and with every row in the cache.

    python benchmarks/kernel.py CORPUS

"In the cache" does the same work on rows numbered modulo 256. Figures are medians over turns taken in alternation.
"""

import argparse
import statistics
import time
from contextlib import ExitStack
from unittest import mock

import numpy as np
from contenders import equal

from w2v.corpus.options import Reading, Tokenizing
from w2v.corpus.tokenizing import open_corpus
from w2v.engines.cpu import engine, loop
from w2v.engines.task import Task
from w2v.jit.simd import LANES, Row
from w2v.jit.tracing import traced
from w2v.training.options import Hardware
from w2v.training.presets import resolve
from w2v.training.reading import read_corpus
from w2v.training.weights import randomize

RUNS = {"CBOW": equal(), "CBOW, dim 300": equal(dim=300), "Skip-gram": equal("skipgram"), "default": {}}


def folded(row, matrix, index, plain=Row.__init__):
    plain(row, matrix, index & 255)


def nothing(*_):
    """Stands for a part that is left out."""


NO_STEPS = [(loop, "batch_step", nothing)]
NO_CONTEXTS = [(loop, name, nothing) for name in ("flat_means", "update_flat", "ordered_means", "update_ordered")]
PARTS = {
    "Making examples": NO_STEPS + NO_CONTEXTS,
    "And the contexts": NO_STEPS,
    "All": [],
    "All, in the cache": [(Row, "__init__", folded)],
}


def measure(runner, counts, given, turns):
    task = Task(resolve(given | {"lr": 1e-4}, counts), counts, np.zeros((2, len(counts)), bool))
    variants, times = {}, {name: [] for name in PARTS}
    for name, patches in PARTS.items():
        function = traced(loop.train_pieces.__wrapped__)
        with ExitStack() as stack:
            for patch in [*patches, (engine, "train_pieces", function)]:
                stack.enter_context(mock.patch.object(*patch))
            runner.start(task, None)
        for seed, matrix in enumerate(runner.weights()):
            randomize(matrix, seed)
        variants[name] = runner.engine, function
    for turn in range(turns):
        chunks = list(runner.schedule.chunks(8 * turn, 8 * turn + 8))
        for name, (variant, function) in variants.items():
            with mock.patch.object(engine, "train_pieces", function):
                start = time.perf_counter()
                examples = sum(variant.train(chunk, 0)[1] for chunk in chunks)
                times[name].append((time.perf_counter() - start) / examples * 1e9)
    return map(statistics.median, times.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--turns", type=int, default=15)
    args = parser.parse_args()
    reader, plan = open_corpus(args.corpus, Reading(), Tokenizing())
    with read_corpus(reader, plan, resolve({}, np.ones(1)), Hardware(threads=1)) as corpus:
        runner, vocabulary = corpus.runner, corpus.vocabulary
    print(f"| ns for an example, {LANES} lanes | {' | '.join(PARTS)} |\n{'|---' * (1 + len(PARTS))}|")
    for name, given in RUNS.items():
        print(f"| {name} |", *(f"{ns:.0f} |" for ns in measure(runner, vocabulary.counts, given, args.turns)))
