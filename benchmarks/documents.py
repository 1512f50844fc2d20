"""Search, beside bm25s, gensim's Doc2Vec and all-MiniLM-L6-v2; and a large pile.

    python benchmarks/documents.py peers FOLDER...      each with docs.tsv.gz, queries.tsv and qrels.tsv
    python benchmarks/documents.py large CORPUS         100,000 and a million documents of 16 words, cut from it

A peer that is not installed is left out. Times are from texts in memory to an index, after imports.
"""

import argparse
import gzip
import importlib.util
import statistics
import sys
import tempfile
import time
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
from timing import run

import w2v
from w2v.model.matrices import unit
from w2v.support.machine import usable_cores
from w2v.text.tokenizer import Tokenizer

split = Tokenizer().split


def rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [line.rstrip("\n").split("\t") for line in file][1:]


def bm25s(texts):
    import bm25s

    model = bm25s.BM25()
    model.index(list(map(split, texts)), show_progress=False)
    return lambda query: model.get_scores(split(query))


def doc2vec(texts):
    from gensim.models.doc2vec import Doc2Vec, TaggedDocument

    documents = [TaggedDocument(split(text), [number]) for number, text in enumerate(texts)]
    model = Doc2Vec(documents, dm=0, vector_size=256, epochs=20, min_count=1, workers=usable_cores())
    return lambda query: model.dv.get_normed_vectors() @ model.infer_vector(split(query))


def minilm(texts):
    import torch
    from transformers import AutoModel, AutoTokenizer

    name = "sentence-transformers/all-MiniLM-L6-v2"
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)

    @torch.inference_mode()
    def embed(some):
        batch = tokenizer(some, padding=True, truncation=True, max_length=256, return_tensors="pt")
        return unit((model(**batch).last_hidden_state * batch["attention_mask"][..., None]).sum(1).numpy())

    matrix = np.concatenate([embed(texts[start : start + 16]) for start in range(0, len(texts), 16)])
    return lambda query: matrix @ embed([query])[0]


def ndcg(found, grades):
    def gain(values):
        return sum(value / np.log2(rank + 2) for rank, value in enumerate(values[:10]))

    return gain([grades.get(name, 0) for name in found]) / gain(sorted(grades.values(), reverse=True))


def peers(folder):
    ids, texts = map(list, zip(*rows(folder / "docs.tsv.gz"), strict=True))
    grades = defaultdict(dict)
    for query, document, grade in rows(folder / "qrels.tsv"):
        grades[query][document] = float(grade)
    queries = [(text, grades[name]) for name, text in rows(folder / "queries.tsv") if any(grades[name].values())]

    def report(name, seconds, search):
        score = statistics.mean(ndcg(search(text), wanted) for text, wanted in queries)
        print(f"| {folder.name} | {name} | {seconds:.1f} | {score:.3f} |", flush=True)

    start = time.perf_counter()
    index, seconds = w2v.docs.index(texts=texts, id=ids), time.perf_counter() - start
    for by in ("both", "meaning", "words"):
        report(f"w2v, {by}", seconds, lambda query, by=by: [hit.id for hit in index.search(query, by=by)])
    for make, module in [(bm25s, "bm25s"), (doc2vec, "gensim"), (minilm, "transformers")]:
        if importlib.util.find_spec(module):
            start = time.perf_counter()
            scores, seconds = make(texts), time.perf_counter() - start
            report(make.__name__, seconds, lambda query, f=scores: [ids[at] for at in np.argsort(-f(query))[:10]])


def large(corpus):
    words = corpus.read_text("utf-8").split()
    with tempfile.TemporaryDirectory() as folder:
        for size in (100_000, 1_000_000):
            source, output = Path(folder, "pile.txt"), Path(folder, "docs.w2v")
            source.write_text("".join(" ".join(words[16 * n : 16 * n + 16]) + "\n" for n in range(size)), "utf-8")
            made = run([sys.executable, "-m", "w2v", "docs", "index", source, "-o", output])
            command = run([sys.executable, "-m", "w2v", "docs", "search", "the price of oil", "-m", output])
            index, times = w2v.docs.load(output), []
            for start in range(0, 50_000, 1000):
                began = time.perf_counter()
                index.search(" ".join(words[start : start + 6]))
                times.append(1000 * (time.perf_counter() - began))
            print(
                f"{size:,}: indexed in {made.seconds:.0f} s and {made.peak_mb:,.0f} MB, to a file of "
                f"{output.stat().st_size / 1e6:,.0f} MB. A search command takes {command.seconds:.2f} s, and a query "
                f"on the loaded index {statistics.median(times):.0f} ms."
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["peers", "large"])
    parser.add_argument("paths", type=Path, nargs="+")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for path in args.paths:
        (peers if args.job == "peers" else large)(path)
