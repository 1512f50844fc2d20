"""How well each stage uses several cores.

    python benchmarks/cores.py sharing CORPUS           two threads, against two separate processes of one thread
    python benchmarks/cores.py mock CORPUS              the real schedule and queue, with sleeps for many cores' work
    python benchmarks/cores.py stages CORPUS [--tokenizer ja]     reading, phrases, subwords and embed

Runs alternate. `sharing` prints beside each the time that a cache line took to cross between the cores.
"""

import argparse
import multiprocessing
import statistics
import time
from types import SimpleNamespace
from unittest import mock

import numpy as np
from contenders import equal
from crossing import crossing_ns

import w2v
from w2v.analysis.subwords import add_subwords
from w2v.corpus.options import Reading, Tokenizing
from w2v.corpus.tokenizing import open_corpus
from w2v.engines.task import Task
from w2v.support.machine import usable_cores
from w2v.training.local import LocalRunner, train_chunks
from w2v.training.options import Hardware
from w2v.training.presets import resolve
from w2v.training.reading import read_corpus


def timed(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def started(runner, threads, given):
    counts, fresh = runner.corpus.vocabulary.counts, LocalRunner(runner.corpus, threads)
    fresh.start(Task(resolve(given, counts), counts, np.zeros((2, len(counts)), bool)), None)
    fresh.randomize(1)
    return fresh


def read(args):
    with read_corpus(*open_corpus(args.corpus, Reading(), Tokenizing()), resolve({}, np.ones(1)), Hardware()) as corpus:
        return corpus.runner


def sharing(args):
    def train(runner, chunks):
        list(train_chunks(runner.engine, runner.schedule.chunks(0, chunks)))

    def alone(barrier):
        runner = started(corpus, 1, given)  # after the fork, or each first write to a page would copy it
        barrier.wait()
        train(runner, runner.schedule.length // 2)
        barrier.wait()

    def apart():
        fork = multiprocessing.get_context("fork")
        barrier = fork.Barrier(3)
        processes = [fork.Process(target=alone, args=(barrier,)) for _ in range(2)]
        for process in processes:
            process.start()
        barrier.wait()
        seconds = timed(barrier.wait)
        for process in processes:
            process.join()
        return seconds

    corpus, given, shares = read(args), equal(dim=args.dim, epochs=3), []
    for _ in range(args.repeats):
        before, runner = crossing_ns(), started(corpus, 2, given)
        together, after = timed(train, runner, None), crossing_ns()
        shares.append(apart() / together)
        print(f"Two threads: {together:.2f} s, {shares[-1]:.0%} of the rate. Crossing: {before:.0f} to {after:.0f} ns")
    print(f"Mean: {statistics.mean(shares):.0%}")


def mock_cores(args):
    corpus = read(args)
    for name, slowness in {"12 fast and 4 slow": [1] * 12 + [3] * 4, "64 equal": [1] * 64}.items():

        def train(chunk, thread, slowness=slowness):
            time.sleep(0.03 * slowness[thread])
            return 0, 0

        runner = started(corpus, len(slowness), equal(epochs=len(slowness) * 2))
        engine = SimpleNamespace(threads=len(slowness), train=train, settle=lambda: None)
        ideal = runner.schedule.length * 0.03 / sum(1 / factor for factor in slowness)
        print(f"{name}: {ideal / timed(list, train_chunks(engine, runner.schedule.chunks())):.0%} of the ideal rate")


def stages(args):
    options, counts = {"tokenizer": args.tokenizer}, (1, usable_cores())
    vectors = w2v.train(args.corpus, epochs=1, **options)

    def embed(threads):
        with mock.patch("w2v.query.means.usable_cores", lambda: threads):
            vectors.embed_file(args.corpus)

    jobs = {
        "Reading": lambda threads: w2v.count_words(args.corpus, threads=threads, **options),
        "Reading, and phrases": lambda threads: w2v.count_words(args.corpus, threads=threads, phrases=True, **options),
        "Subwords": lambda threads: add_subwords(vectors._model, threads=threads),
        "embed": embed,
    }
    print(f"| Seconds | 1 thread | {counts[1]} threads |\n|---|---|---|")
    for name, job in jobs.items():
        turns = [[timed(job, threads) for threads in counts] for _ in range(args.repeats)]
        print("| {} | {:.2f} | {:.2f} |".format(name, *map(statistics.median, zip(*turns, strict=True))))


if __name__ == "__main__":
    jobs = {"sharing": sharing, "mock": mock_cores, "stages": stages}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("corpus")
    parser.add_argument("--tokenizer")
    parser.add_argument("--dim", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    jobs[args.job](args)
