"""Queries, evaluation and loading, beside gensim.

    python benchmarks/queries.py MODEL FOLDER [--analogies questions-words.txt] [--stsb dev.tsv] [--only NAME...]

FOLDER keeps the converted copies of MODEL and a random model of 1,000,000 x 300: about 3 GB in all.
"""

import argparse
import json
import os
import statistics
import sys
import time
from pathlib import Path

import numpy as np
from timing import alternate, run

import w2v

W2V = [sys.executable, "-m", "w2v"]
OPEN_GENSIM = """
import sys, time
from gensim.models import KeyedVectors
vectors = KeyedVectors.load(sys.argv[1], mmap="r")
"""
GENSIM_SIMILAR = OPEN_GENSIM + "print(vectors.most_similar(sys.argv[2]))"
GENSIM_EVAL = OPEN_GENSIM + "print(vectors.evaluate_word_analogies(sys.argv[2])[0])"
GENSIM_LOOP = (
    OPEN_GENSIM
    + """
words = open(sys.argv[2]).read().split()[: int(sys.argv[3])]
first = vectors.most_similar(words[0])
start = time.perf_counter()
for word in words:
    vectors.most_similar(word)
print(time.perf_counter() - start, *(word for word, _ in first))
"""
)
TIMED_LOAD = "import sys, time\n{}\nstart = time.perf_counter()\n{}\nprint(time.perf_counter() - start)"
W2V_LOAD = TIMED_LOAD.format("from w2v import load", "load(sys.argv[1])")
GENSIM_LOAD = TIMED_LOAD.format(
    "from gensim.models import KeyedVectors",
    "KeyedVectors.load_word2vec_format(sys.argv[1], binary=sys.argv[1].endswith('.bin'))",
)
BATCH, GENSIM_SAMPLE = 10_000, 200


def python(script, *args):
    return [sys.executable, "-c", script, *args]


def report(what, ours, theirs, remark=""):
    print(f"{what:<44} w2v {ours:7.2f} s   gensim {theirs:7.2f} s   {theirs / ours:5.1f}x   {remark}", flush=True)


def shape(model):
    vectors = w2v.load(model)
    return f"{len(vectors):,} x {vectors.dim}"


def is_stale(copy, model):
    return not copy.exists() or copy.stat().st_mtime < model.stat().st_mtime


def for_gensim(model, folder):
    from gensim.models import KeyedVectors

    path = folder / f"{model.stem}.kv"
    if is_stale(path, model):
        vectors = w2v.load(model)
        copy = KeyedVectors(vectors.dim)
        copy.add_vectors(vectors.words, vectors.matrix)
        copy.fill_norms()  # so that gensim, too, need not compute them for each query
        copy.save(str(path), separately=["vectors"])
    return path


def converted(model, folder, suffix):
    path = folder / (model.stem + suffix)
    if is_stale(path, model):
        w2v.load(model).save(path)
    return path


def large_model(folder):
    """Exact search takes the same time whatever the values are, so random ones will do."""
    path = folder / "large.w2v"
    if not path.exists():
        matrix = np.random.default_rng(1).standard_normal((1_000_000, 300), np.float32)
        w2v.Vectors((f"word{row}" for row in range(len(matrix))), matrix).save(path)
    return path


def similar(model, folder, repeats):
    word = w2v.load(model).words[500]
    commands = {
        "w2v": [*W2V, "similar", word, "-m", model],
        "gensim": python(GENSIM_SIMILAR, for_gensim(model, folder), word),
    }
    alternate(commands, 1)  # warms the page cache and writes the bytecode
    ours, theirs = alternate(commands, repeats).values()
    memory = f"peak {ours.peak_mb:,.0f} MB and {theirs.peak_mb:,.0f} MB"
    report(f"similar, {shape(model)}", ours.seconds, theirs.seconds, memory)


def batch(model, folder, repeats):
    queries = folder / "queries.txt"
    queries.write_text("\n".join(np.random.default_rng(2).choice(w2v.load(model).words, BATCH, replace=False)))
    commands = {
        "w2v": [*W2V, "similar", "--batch", queries, "-m", model],
        "gensim": python(GENSIM_LOOP, for_gensim(model, folder), queries, GENSIM_SAMPLE),
    }
    rounds = [alternate(commands, 1) for _ in range(repeats)]
    ours = statistics.median(runs["w2v"].seconds for runs in rounds)
    sample = statistics.median(float(runs["gensim"].stdout.split()[0]) for runs in rounds)
    answers = [line.split("\t")[2] for line in rounds[0]["w2v"].stdout.splitlines()[1:11]]
    same = answers == rounds[0]["gensim"].stdout.split()[1:]
    remark = f"gensim's loop alone, scaled up from {GENSIM_SAMPLE} queries; same first answers: {same}"
    report(f"{BATCH:,} queries, {shape(model)}", ours, sample * BATCH / GENSIM_SAMPLE, remark)


def evaluate(model, folder, repeats, analogies):
    commands = {
        "w2v": [*W2V, "eval", analogies, "-m", model, "--json"],
        "gensim": python(GENSIM_EVAL, for_gensim(model, folder), analogies),
    }
    ours, theirs = alternate(commands, repeats).values()
    scores = f"accuracy {json.loads(ours.stdout)['results'][0]['accuracy']:.4f} and {float(theirs.stdout):.4f}"
    report(f"eval, {shape(model)}", ours.seconds, theirs.seconds, scores)


def loading(model, folder, repeats):
    """The call alone, without Python's start or the imports, which would favour w2v."""
    for kind, suffix in (("text", ".txt"), ("binary", ".bin")):
        path = converted(model, folder, suffix)
        rounds = [[float(run(python(load, path)).stdout) for load in (W2V_LOAD, GENSIM_LOAD)] for _ in range(repeats)]
        report(f"load {kind}, {shape(model)}", *map(statistics.median, zip(*rounds, strict=True)))


def bits(model, folder):
    """Time one query on a loaded model, with each number of bits, in turns."""
    models = {32: w2v.load(model)}
    for count in (16, 8, 4):
        models[32].save(path := folder / f"{count}-bits.w2v", bits=count)
        models[count] = w2v.load(path)
    times = {count: [] for count in models}
    for _ in range(5):
        for count, vectors in models.items():
            for word in vectors.words[100:140]:
                began = time.perf_counter()
                vectors.similar(word)
                times[count].append(1000 * (time.perf_counter() - began))
    print(shape(model), *(f"{count} bits: {statistics.median(found):.1f} ms." for count, found in times.items()))


def stsb(model, path):
    texts_a, texts_b, gold = zip(*(line.split("\t") for line in path.read_text("utf-8").splitlines()[1:]), strict=True)
    vectors = w2v.load(model)
    for weighting in ("mean", "sif"):
        a, b = (vectors.embed(texts, weighting=weighting) for texts in (texts_a, texts_b))
        cosines = (a * b).sum(axis=1) / (np.linalg.norm(a, axis=1) * np.linalg.norm(b, axis=1)).clip(1e-12)
        print(
            f"STS-B, {len(gold):,} pairs, {weighting}: Pearson {np.corrcoef(cosines, np.array(gold, float))[0, 1]:.3f}"
        )


def main():
    parts = ["similar", "load", "eval", "stsb", "bits", "large", "batch"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--analogies", type=Path)
    parser.add_argument("--stsb", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # both sides start as an installed package does

    if "similar" in args.only:
        similar(args.model, args.folder, args.repeats)
    if "load" in args.only:
        loading(args.model, args.folder, args.repeats)
    if "eval" in args.only and args.analogies:
        evaluate(args.model, args.folder, args.repeats, args.analogies)
    if "stsb" in args.only and args.stsb:
        stsb(args.model, args.stsb)
    if "bits" in args.only:
        bits(args.model, args.folder)
    if "large" in args.only:
        similar(large_model(args.folder), args.folder, args.repeats)
    if "batch" in args.only:
        batch(large_model(args.folder), args.folder, args.repeats)


if __name__ == "__main__":
    main()
