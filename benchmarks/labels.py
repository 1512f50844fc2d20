"""The classifier beside a linear SVM and tuned fastText, as whole processes that train and then score a test set.

    python benchmarks/labels.py FOLDER...

Each folder has train.tsv and dev.tsv, with the columns text and label, where spaces part several labels. The SVM is
scikit-learn's, on TF-IDF of words, pairs and character n-grams. fastText is its Python module, built from source by
pip install --no-binary fasttext fasttext, and gets the words that w2v reads. A peer that is not installed is left out.
"""

import argparse
import importlib.util
import random
import sys
import tempfile
from pathlib import Path

from timing import alternate


def examples(path):
    header, *rows = (line.split("\t") for line in path.read_text("utf-8").splitlines())
    random.Random(1).shuffle(rows)
    return [row[header.index("text")] for row in rows], [row[header.index("label")].split() for row in rows]


def w2v(texts, labels, new):
    import w2v

    return w2v.classify.train(texts=texts, label=labels).predict(new)


def sklearn(texts, labels, new):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_union
    from sklearn.svm import LinearSVC

    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    tfidf = make_union(words, TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True))
    x, new = tfidf.fit_transform(texts), tfidf.transform(new)
    if max(map(len, labels)) == 1:
        return LinearSVC(C=0.5).fit(x, [label for (label,) in labels]).predict(new)
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.preprocessing import MultiLabelBinarizer

    binary = MultiLabelBinarizer()
    model = OneVsRestClassifier(LinearSVC(C=0.5), n_jobs=-1).fit(x, binary.fit_transform(labels))
    return binary.classes_[model.decision_function(new).argmax(axis=1)]


def fasttext(texts, labels, new):
    import fasttext

    from w2v.support.machine import usable_cores
    from w2v.text.tokenizer import Tokenizer

    split = Tokenizer().split
    with tempfile.NamedTemporaryFile("w", encoding="utf-8") as file:
        for text, own in zip(texts, labels, strict=True):
            print(*(f"__label__{label}" for label in own), *split(text), file=file, flush=True)
        model = fasttext.train_supervised(file.name, epoch=25, lr=1.0, wordNgrams=2, thread=usable_cores(), verbose=0)
    return [first.removeprefix("__label__") for (first,) in model.predict([" ".join(split(text)) for text in new])[0]]


if __name__ == "__main__":
    tools = {tool.__name__: tool for tool in (w2v, sklearn, fasttext) if importlib.util.find_spec(tool.__name__)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--one", choices=tools, help="Run this tool here, and print its accuracy.")
    args = parser.parse_args()
    for folder in args.folders:
        if args.one:
            new, truth = examples(folder / "dev.tsv")
            said = tools[args.one](*examples(folder / "train.tsv"), new)
            print(sum(first in own for first, own in zip(said, truth, strict=True)) / len(new))
            continue
        runs = alternate({name: [sys.executable, __file__, folder, "--one", name] for name in tools}, args.repeats)
        cells = (f"{name}: {float(run.stdout):.1%} ({run.seconds:.1f})" for name, run in runs.items())
        print(f"| {folder.name} | {' | '.join(cells)} |", flush=True)
