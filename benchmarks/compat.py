"""The same scripts, with gensim's import and with w2v.compat's.

    python benchmarks/compat.py word2vec CORPUS ANALOGIES PAIRS     train on lists in memory, with the defaults
    python benchmarks/compat.py doc2vec TRAIN TEST                  both modes, scored by a classifier of the vectors
    python benchmarks/compat.py pipeline TRAIN                      word2vec, means and a classifier, cross-validated
    python benchmarks/compat.py calls CORPUS                        single calls on a trained model

TRAIN and TEST are TSV with the columns text and label. Each run is a fresh process, and is timed after its imports.
"""

import argparse
import importlib
import json
import random
import statistics
import sys
import time
import timeit
import warnings
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import run

from w2v.io.tables.detect import open_table
from w2v.io.tables.table import Layout
from w2v.support.machine import usable_cores
from w2v.text.tokenizer import Tokenizer

HOMES = ("gensim.models", "w2v.compat.models")


def lines(path):
    return [line.split() for line in Path(path).read_text("utf-8").splitlines()]


def labelled(path):
    with open_table(path, Layout(["text", "label"])) as table:
        (text, label), rows = table.select(["text", "label"])
        examples = [(Tokenizer().split(cells[text]), cells[label]) for _, cells in rows]
    random.Random(1).shuffle(examples)
    return map(list, zip(*examples, strict=True))


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def classifier():
    return make_pipeline(StandardScaler(), LogisticRegression(max_iter=100))


def word2vec(models, corpus, analogies, pairs):
    sentences = lines(corpus)
    model, seconds = timed(lambda: models.Word2Vec(sentences, workers=usable_cores()))
    accuracy, spearman = model.wv.evaluate_word_analogies(analogies, 30_000)[0], model.wv.evaluate_word_pairs(pairs)[1]
    return {"seconds": seconds, "analogies": accuracy, "word pairs": spearman[0]}


def doc2vec(models, train, test):
    (texts, labels), (new, truth), results = labelled(train), labelled(test), {}
    documents = [models.doc2vec.TaggedDocument(words, [number]) for number, words in enumerate(texts)]
    for name, dm in {"PV-DBOW": 0, "PV-DM": 1}.items():
        model, seconds = timed(lambda dm=dm: models.Doc2Vec(documents, dm=dm, epochs=20, workers=usable_cores()))
        vectors, inferring = timed(lambda model=model: [model.infer_vector(words) for words in new[:3000]])
        accuracy = classifier().fit(model.dv.vectors, labels).score(vectors, truth[:3000])
        results |= {f"{name}, seconds": seconds, f"{name}, seconds to infer": inferring, f"{name}, accuracy": accuracy}
    return results


def pipeline(models, train):
    class MeanVector(TransformerMixin, BaseEstimator):
        def fit(self, texts, _=None):
            self.wv_ = models.Word2Vec(texts, workers=usable_cores()).wv
            return self

        def transform(self, texts):
            wv, nothing = self.wv_, [np.zeros(self.wv_.vector_size)]
            return np.array([np.mean([wv[word] for word in words if word in wv] or nothing, axis=0) for words in texts])

    texts, labels = labelled(train)
    scores, seconds = timed(lambda: cross_val_score(make_pipeline(MeanVector(), classifier()), texts, labels, cv=3))
    return {"seconds": seconds, "accuracy": scores.mean()}


def calls(models, corpus):
    sentences = lines(corpus)
    model = models.Word2Vec(sentences, epochs=1, workers=usable_cores())
    wv, few = model.wv, [sentence[:20] for sentence in sentences[:3]]
    (a, b), some = wv.index_to_key[100:102], wv.index_to_key[:2000:100]
    jobs = {
        "wv[word]": lambda: wv[a],
        "word in wv": lambda: a in wv,
        "unknown in wv": lambda: "no such word" in wv,
        "get_mean_vector of 2": lambda: wv.get_mean_vector([a, b]),
        "get_mean_vector of 20": lambda: wv.get_mean_vector(some),
        "get_mean_vector with an unknown word": lambda: wv.get_mean_vector([a, b, "no such word"]),
        "similarity": lambda: wv.similarity(a, b),
        "most_similar": lambda: wv.most_similar(a),
        "train on 3 sentences": lambda: model.train(few, total_examples=3, epochs=5),
    }
    results = {}
    for name, job in jobs.items():
        job()
        number = max(1, int(0.02 / timed(job)[1]))
        results[f"{name}, microseconds"] = 1e6 * statistics.median(timeit.repeat(job, number=number, repeat=9)) / number
    return results


def side_by_side(args):
    readings = {home: [] for home in HOMES}
    for _ in range(args.repeats):
        for home, runs in readings.items():
            runs.append(json.loads(run([sys.executable, __file__, args.job, *args.paths, "--home", home]).stdout))
    print("| | gensim | w2v.compat | Speed |\n|---|---|---|---|")
    for name in readings[HOMES[0]][0]:
        theirs, ours = (statistics.median(reading[name] for reading in runs) for runs in readings.values())
        print(f"| {name} | {theirs:.3f} | {ours:.3f} | {f'{theirs / ours:.1f}×' if 'seconds' in name else ''} |")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (word2vec, doc2vec, pipeline, calls)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("paths", nargs="+")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--home", choices=HOMES, help="run only this side, once")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if args.home:
        print(json.dumps(jobs[args.job](importlib.import_module(args.home), *args.paths)))
    else:
        side_by_side(args)
