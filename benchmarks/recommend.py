"""The recommender beside item-kNN in SciPy, and the ALS of `implicit`; and vectors of a graph's nodes.

    python benchmarks/recommend.py next LOG...           each is TSV of user, item and a number to order by
    python benchmarks/recommend.py graph EDGES LABELS    each line of LABELS has a node and its groups

Each user's last item is the test, and the one before it is not trained on. All items are ranked, less those that the
user had. The seconds are those of training from lists in memory. ALS gets the best of a few settings, on the test.
For a graph, a logistic regression learns the groups of half of the nodes from their vectors.
"""

import argparse
import importlib.util
import statistics
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp
from timing import median, run

import w2v


def as_matrix(sequences, items, weigh):
    """Return a row for each sequence, in which an item counts by how far it is from the end."""
    cells = [(row, item, weigh(back)) for row, own in enumerate(sequences) for back, item in enumerate(own[::-1])]
    rows, columns, values = zip(*cells, strict=True)
    return sp.csr_matrix((np.float32(values), (rows, columns)), (len(sequences), items))


def best_ten(scores_of, histories):
    found = []
    for start in range(0, len(histories), 1000):
        scores = scores_of(slice(start, start + 1000))
        for row, own in zip(scores, histories[start : start + 1000], strict=True):
            row[own] = -np.inf
            best = np.argpartition(-row, 10)[:10]
            found.append(best[np.argsort(-row[best])].tolist())
    return found


def ours(train, items):
    recommender = w2v.recommend.train(train)
    return lambda histories: [[int(item) for item, _ in one] for one in recommender.predict(histories, repeats=False)]


def item_knn(train, items):
    pairs = [(a, b, gap**-0.5) for own in train for gap in range(1, 11) for a, b in zip(own, own[gap:], strict=False)]
    first, second, weights = zip(*pairs, strict=True)
    counts = sp.csr_matrix((np.float32(weights), (first, second)), (items, items))
    counts += counts.T / 2
    totals = counts.sum(axis=1).A1 + 10
    near = sp.diags(totals**-0.5) @ counts @ sp.diags(totals**-0.25)

    def offers(histories):
        recent = as_matrix([own[-20:] for own in histories], items, lambda back: 1 / (1 + back))
        return best_ten(lambda rows: (recent[rows] @ near).toarray(), histories)

    return offers


def als(factors, alpha, regularization):
    def fitted(train, items):
        from implicit.cpu.als import AlternatingLeastSquares
        from threadpoolctl import threadpool_limits

        with threadpool_limits(1, "blas"):
            model = AlternatingLeastSquares(factors, regularization, alpha, random_state=1)
            model.fit(as_matrix(train, items, lambda back: 1), show_progress=False)

        def offers(histories):
            with threadpool_limits(1, "blas"):
                users = model.recalculate_user(np.arange(len(histories)), as_matrix(histories, items, lambda back: 1))
            return best_ten(lambda rows: users[rows] @ model.item_factors.T, histories)

        return offers

    return fitted


def next_item(path):
    log = pd.read_csv(path, sep="\t", header=0, names=["user", "item", "order"]).sort_values("order", kind="stable")
    log["item"], names = pd.factorize(log["item"])
    sequences = log.groupby("user")["item"].agg(list).tolist()
    tools = {"w2v": (ours, 3), "item-kNN": (item_knn, 1)}
    if importlib.util.find_spec("implicit"):
        tools |= {f"ALS {one}": (als(*one), 1) for one in [(32, 5, 10), (64, 10, 30), (128, 40, 100)]}
    for name, (fit, repeats) in tools.items():
        results = []
        for _ in range(repeats):
            start = time.perf_counter()
            offers, seconds = fit([own[:-2] for own in sequences], len(names)), time.perf_counter() - start
            pairs = zip(offers([own[:-1] for own in sequences]), sequences, strict=True)
            places = np.array([found.index(own[-1]) + 1 if own[-1] in found else np.inf for found, own in pairs])
            results.append((np.isfinite(places).mean(), (1 / np.log2(places + 1)).mean(), seconds))
        hits, ndcg, seconds = map(statistics.median, zip(*results, strict=True))
        print(f"| {path.name} | {name} | {hits:.4f} | {ndcg:.4f} | {seconds:.1f} |", flush=True)


def graph(edges, labels):
    from sklearn.linear_model import LogisticRegression
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.preprocessing import MultiLabelBinarizer

    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "w2v", "train", edges, "--edges", "-o", f"{folder}/m.w2v"]
        seconds, vectors = median([run(command) for _ in range(3)]).seconds, w2v.load(f"{folder}/m.w2v")
    lines = [line.split() for line in labels.read_text().splitlines()]
    x, y = vectors[[line[0] for line in lines]], MultiLabelBinarizer().fit_transform(line[1:] for line in lines)
    seen, new = np.array_split(np.random.default_rng(1).permutation(len(x)), 2)
    scores = OneVsRestClassifier(LogisticRegression(max_iter=200)).fit(x[seen], y[seen]).decision_function(x[new])
    is_given = (-scores).argsort().argsort() < y[new].sum(axis=1, keepdims=True)  # as many groups as the node has
    print(f"| {edges.name} | {(is_given * y[new]).sum() / y[new].sum():.3f} | {seconds:.1f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["next", "graph"])
    parser.add_argument("paths", type=Path, nargs="+")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if args.job == "graph":
        graph(*args.paths)
    else:
        for path in args.paths:
            next_item(path)
