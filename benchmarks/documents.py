"""Search, beside bm25s with stems and stop words, and all-MiniLM-L6-v2; and a large collection.

    python benchmarks/documents.py peers FOLDER...      each with docs.tsv.gz, queries.tsv and qrels.tsv
    python benchmarks/documents.py large CORPUS         100,000 and a million documents of 16 words, cut from it

A peer that is not installed is left out. Times are from texts in memory to an index, after imports.
"""

import argparse
import gzip
import importlib.util
import re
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


def rows(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        return [line.rstrip("\n").split("\t") for line in file][1:]


def bm25s(texts, language):
    import bm25s
    import Stemmer

    def stems(some):
        stemmer = Stemmer.Stemmer(language)
        return bm25s.tokenize(some, stopwords=language, stemmer=stemmer, return_ids=False, show_progress=False)

    model = bm25s.BM25()
    model.index(stems(texts), show_progress=False)
    return lambda query: model.get_scores(stems([query])[0] or [""])


def minilm(texts, language):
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


def plain(query):
    """Return a query without what `search` would take for operators. `docs eval` reads queries so too."""
    return re.sub(r'["“”]|(?<!\S)-+', " ", query)


def ndcg(found, grades):
    def gain(values):
        return sum(value / np.log2(rank + 2) for rank, value in enumerate(values[:10]))

    return gain([grades.get(name, 0) for name in found]) / gain(sorted(grades.values(), reverse=True))


def peers(folder, without):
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
        report(f"w2v, {by}", seconds, lambda query, by=by: [hit.id for hit in index.search(plain(query), by=by)])
    language = index.vectors.info()["settings"].get("stemmer", "english")
    for make, module in [(bm25s, "bm25s"), (minilm, "transformers")]:
        if importlib.util.find_spec(module) and make.__name__ not in without:
            start = time.perf_counter()
            scores, seconds = make(texts, language), time.perf_counter() - start
            report(make.__name__, seconds, lambda query, f=scores: [ids[at] for at in np.argsort(-f(query))[:10]])


def large(corpus):
    words = corpus.read_text("utf-8").split()
    with tempfile.TemporaryDirectory() as folder:
        for size in (100_000, 1_000_000):
            source, output = Path(folder, "rows.tsv"), Path(folder, f"{size}.w2v")
            lines = (f"team{n % 20}\t{' '.join(words[16 * n : 16 * n + 16])}\n" for n in range(size))
            source.write_text("team\ttext\n" + "".join(lines).replace('"', ""), "utf-8")
            docs = [sys.executable, "-m", "w2v", "docs"]
            made = run([*docs, "index", source, "--field", "text", "--keep", "team", "-o", output])
            command = run([*docs, "search", "the price of oil", "-m", output])
            index = w2v.docs.load(output)
            queries = [" ".join(words[start : start + 6]) for start in range(0, 50_000, 1000)]
            plain = statistics.median(milliseconds(index, query, None) for query in queries)
            filtered = statistics.median(
                milliseconds(index, q, {"team": f"team{n % 20}"}) for n, q in enumerate(queries)
            )
            print(
                f"{size:,}: indexed in {made.seconds:.0f} s and {made.peak_mb:,.0f} MB, to a file of "
                f"{output.stat().st_size / 1e6:,.0f} MB. A search command takes {command.seconds:.2f} s, and a query "
                f"on the loaded index {plain:.0f} ms, or {filtered:.0f} ms with a filter."
            )


def milliseconds(index, query, where):
    began = time.perf_counter()
    index.search(query, where=where)
    return 1000 * (time.perf_counter() - began)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("job", choices=["peers", "large"])
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--without", nargs="*", default=[], choices=["bm25s", "minilm"])
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    for path in args.paths:
        peers(path, args.without) if args.job == "peers" else large(path)
