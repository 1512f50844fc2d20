"""pecanpy's node2vec with its defaults, as it is and with its one import of gensim swapped.

    pip install pecanpy scikit-learn      # in a venv of its own, with w2v: it needs an old NumPy
    python benchmarks/node2vec.py EDGES LABELS [--repeats N]

EDGES has two nodes on each line, and LABELS a node and its groups. Times are of whole processes, walks included. As in
the papers, half of the nodes train a logistic regression for each group, and a node is given as many as it has.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import MultiLabelBinarizer
from timing import run

import w2v
from w2v.io.decoding import read_lines

SCRIPT = """
import sys, time
from pecanpy import cli
from {home} import Word2Vec

def timed(*given, **named):
    start = time.perf_counter()
    model = Word2Vec(*given, **named)
    seconds.append(time.perf_counter() - start)
    return model

cli.Word2Vec, seconds = timed, []
cli.main()
print(seconds[0])
"""


def f1(vectors, labels):
    """Micro and macro, over five random halves."""
    nodes = [node for node in labels if node in vectors]
    x, y = np.array([vectors[node] for node in nodes]), MultiLabelBinarizer().fit_transform(map(labels.get, nodes))
    scores = []
    for seed in range(5):
        train, test = np.array_split(np.random.default_rng(seed).permutation(len(x)), 2)
        odds = OneVsRestClassifier(LogisticRegression(max_iter=1000)).fit(x[train], y[train]).predict_proba(x[test])
        guesses = (-odds).argsort().argsort() < y[test].sum(axis=1, keepdims=True)
        scores.append([f1_score(y[test], guesses, average=kind, zero_division=0) for kind in ("micro", "macro")])
    return np.mean(scores, axis=0)


def main(args, folder):
    edges, output = folder / "edges", folder / "vectors.txt"
    edges.write_text("".join("\t".join(line.split()) + "\n" for line in read_lines(args.edges)))
    labels = {node: groups for node, *groups in map(str.split, read_lines(args.labels))}
    results = {"gensim.models": [], "w2v.compat": []}
    for _ in range(args.repeats):
        for home, runs in results.items():
            flags = ["--input", edges, "--output", output, "--mode", "FirstOrderUnweighted"]
            done = run([sys.executable, "-c", SCRIPT.format(home=home), *flags])
            runs.append([done.seconds, float(done.stdout.split()[-1]), *f1(w2v.load(output), labels)])
    print(f"| From | Seconds | In Word2Vec | Micro-F1 | Macro-F1 |\n{'|---' * 5}|")
    for home, runs in results.items():
        print(
            "| {} | {:.1f} | {:.1f} | {:.3f} | {:.3f} |".format(home, *map(statistics.median, zip(*runs, strict=True)))
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("edges")
    parser.add_argument("labels")
    parser.add_argument("--repeats", type=int, default=3)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
