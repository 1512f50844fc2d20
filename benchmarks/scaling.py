"""The training loop alone, with the equal CBOW settings, on more threads, a GPU, or Ray workers.

    python benchmarks/scaling.py CORPUS ANALOGIES PAIRS --on cpu:1 cpu:16
    python benchmarks/scaling.py CORPUS ANALOGIES PAIRS --on cpu:1 cuda
    python benchmarks/scaling.py CORPUS ANALOGIES PAIRS --on cpu:1 ray:1 ray:2 ray:8 simulated:32
    python benchmarks/scaling.py CORPUS ANALOGIES PAIRS --on cpu:1 turns:16 turns:64

Ray workers have one thread each. turns:N makes N threads take turns on one core, a piece each, as they would
interleave on N cores. It shows their quality; its speed means nothing. Nor does that of simulated:N, which runs
N of the cluster's workers as threads.
"""

import itertools
import logging
import statistics
import time
from contextlib import nullcontext
from unittest import mock

from contenders import arguments, equal, quality
from simulated import simulated

import w2v
from w2v.training import local, trainer


def take_turns(engine, chunks, pause):
    results, numbered = {}, enumerate(chunks)

    def thread(index):
        for number, chunk in numbered:
            loss = examples = 0
            for piece in range(len(chunk.pieces)):
                more_loss, more_examples = engine.train(chunk, index, range(piece, piece + 1))
                loss, examples = loss + more_loss, examples + more_examples
                yield
            results[number] = loss, examples

    list(itertools.zip_longest(*map(thread, range(engine.threads))))
    engine.settle()
    return [results[number] for number in sorted(results)]


def measure(args, kind, seed):
    name, _, number = kind.partition(":")
    cluster = {"engine": "ray", "workers": int(number or 2), "threads": 1}
    options = {"ray": cluster, "simulated": cluster, "cuda": {"engine": "cuda"}}
    settings = ({"preset": args.preset} if args.preset else equal()) | options.get(name, {"threads": int(number or 1)})
    loop, seconds = trainer.run, []

    def timed(*given):
        start = time.perf_counter()
        loop(*given)
        seconds.append(time.perf_counter() - start)

    train_chunks = take_turns if name == "turns" else local.train_chunks
    with (
        mock.patch.object(trainer, "run", timed),
        mock.patch.object(local, "train_chunks", train_chunks),
        simulated() if name == "simulated" else nullcontext(),
    ):
        vectors = w2v.train(args.corpus, seed=seed, **settings)
    return seconds[0], vectors.counts.sum() * len(vectors.info()["losses"]) / seconds[0] / 1e6, *quality(vectors, args)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("--on", nargs="+", required=True)
    parser.add_argument("--preset", help="in place of the equal settings")
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="  %(message)s")
    logging.getLogger("w2v").addFilter(lambda record: " rounds " in record.getMessage())
    turns = [[measure(args, kind, seed) for kind in args.on] for seed in range(1, args.repeats + 1)]
    print("| On | Seconds | Million words a second | Analogies | Word pairs |\n|---|---|---|---|---|")
    for kind, runs in zip(args.on, zip(*turns, strict=True), strict=True):
        print(
            "| {} | {:.2f} | {:.1f} | {:.1f}% | {:.3f} |".format(kind, *map(statistics.median, zip(*runs, strict=True)))
        )
