"""The command lines of w2v and its peers, and how their vectors are scored."""

import argparse
import importlib.util
import os
import statistics
import sys
from pathlib import Path
from typing import NamedTuple

from timing import median, run

import w2v
from w2v.support.machine import usable_cores

# That builds it from its source package, as its makers set it up. Debian's program is slower.
NATIVE_FASTTEXT = "pip install --no-binary fasttext fasttext"
EQUAL = {"dim": 100, "window": 5, "negatives": 5, "sample": 1e-3, "min_count": 5, "epochs": 5, "noise_power": 0.75}
RATES = {"cbow": 0.05, "skipgram": 0.025}
_GENSIM_NAMES = {"dim": "vector_size", "negatives": "negative", "lr": "alpha", "noise_power": "ns_exponent"}
_FASTTEXT_NAMES = {"window": "ws", "negatives": "neg", "sample": "t", "min_count": "minCount", "epochs": "epoch"}


class Contender(NamedTuple):
    command: list
    output: Path


class Result(NamedTuple):
    seconds: float
    peak_mb: float
    analogies: float  # per cent, among the 30,000 commonest words
    pairs: float  # Spearman
    runs: int
    span: tuple  # the least and the most seconds


def arguments(description):
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, help="plain text, already split into words by spaces")
    parser.add_argument("analogies", type=Path)
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--repeats", type=int, default=3)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # every side starts as an installed package does
    return parser


def equal(algorithm="cbow", **changes):
    """The same work for every tool: word2vec as published, with each setting spelled out for the peers."""
    return {"preset": "classic", **EQUAL, "algorithm": algorithm, "lr": RATES[algorithm], "vectors": "input"} | changes


def without(settings, *names):
    return {name: value for name, value in settings.items() if name not in names}


def ours(corpus, output, threads, settings):
    pairs = (("--" + name.replace("_", "-"), value) for name, value in settings.items())
    flags = [word for pair in pairs for word in pair if word is not True]
    return Contender([sys.executable, "-m", "w2v", "train", corpus, "-o", output, "--threads", threads, *flags], output)


def release(checkout, corpus, output, threads, settings):
    """The w2v in another folder, such as `git worktree add` makes. None without one."""
    if not checkout:
        return None
    python = ["env", f"PYTHONPATH={checkout}", sys.executable, "-P"]
    if settings.get("preset") == "classic" and "classic" not in run([*python, "-m", "w2v", "train", "--help"]).stdout:
        settings = without(settings, "preset")  # it has no other recipe
    return Contender([*python, *ours(corpus, output, threads, settings).command[1:]], output)


def gensim(corpus, output, threads, settings):
    options = {_GENSIM_NAMES.get(name, name): value for name, value in without(settings, "preset", "vectors").items()}
    options |= {"sg": int(options.pop("algorithm", "cbow") == "skipgram"), "workers": threads}
    options |= {"hs": 1, "negative": 0} if options.pop("objective", None) == "hierarchical" else {}
    script = (
        "import sys; from gensim.models import Word2Vec\n"
        f"Word2Vec(corpus_file=sys.argv[1], **{options}).wv.save_word2vec_format(sys.argv[2], binary=True)"
    )
    return Contender([sys.executable, "-c", script, corpus, output], output)


def fasttext(corpus, output, threads, settings):
    """Without subwords. Its noise power is fixed at 0.5."""
    usable = without(settings, "preset", "algorithm", "vectors", "noise_power")
    options = {_FASTTEXT_NAMES.get(name, name): value for name, value in usable.items()}
    return fasttext_with(corpus, output, threads, model=settings["algorithm"], maxn=0, bucket=0, **options)


def fasttext_with(corpus, output, threads, **options):
    """Its defaults have subwords. None unless it is installed: see NATIVE_FASTTEXT."""
    script = (
        "import sys, fasttext\n"
        f"fasttext.train_unsupervised(sys.argv[1], thread={threads}, verbose=0, **{options}).save_model(sys.argv[2])"
    )
    return importlib.util.find_spec("fasttext") and Contender([sys.executable, "-c", script, corpus, output], output)


def quality(vectors, args):
    return 100 * vectors.evaluate(args.analogies, restrict=30_000)["accuracy"], vectors.evaluate(args.pairs)["spearman"]


def race(contenders, args, repeats=None):
    """Run them in turn, and return medians. `repeats` may give slow ones fewer turns, by name."""
    readings = {name: [] for name, contender in contenders.items() if contender and (repeats or {}).get(name) != 0}
    for turn in range(args.repeats):
        for name, runs in readings.items():
            if turn < (repeats or {}).get(name, args.repeats):
                runs.append((run(contenders[name].command), quality(w2v.load(contenders[name].output), args)))
                print(f"  {name}: {runs[-1][0].seconds:.1f} s, {runs[-1][1][0]:.1f}%", file=sys.stderr, flush=True)
    return {
        name: Result(
            *median([r for r, _ in runs])[:2],
            *map(statistics.median, zip(*(q for _, q in runs), strict=True)),
            len(runs),
            (min(r.seconds for r, _ in runs), max(r.seconds for r, _ in runs)),
        )
        for name, runs in readings.items()
    }


def show(title, results, against):
    against = against if against in results else next(iter(results))
    print(f"\n| {title} | Runs | Seconds | Against {against} | Analogies | Word pairs | Peak MB |\n|{'---|' * 7}")
    for name, r in results.items():
        ratio = results[against].seconds / r.seconds
        scores = f"{r.analogies:.1f}% | {r.pairs:.3f}"
        seconds = f"{r.seconds:.1f}" + (" ({:.1f} to {:.1f})".format(*r.span) if r.runs > 1 else "")
        print(f"| {name} | {r.runs} | {seconds} | {ratio:.2f}× | {scores} | {r.peak_mb:.0f} |", flush=True)
