"""Every reader at a usual size and at ten times that: time should grow no faster than the input, and memory hardly.

    python benchmarks/readers.py CORPUS FOLDER [--only PATTERN...]

CORPUS is plain text, of which the first 10 MB are used. FOLDER takes the files that are made, one at a time.
Each figure is of one whole process. Event logs have 1 and 10 million rows, with a user for every ten.
"""

import argparse
import bz2
import csv
import gzip
import json
import lzma
import os
import shutil
import sys
import zipfile
from datetime import datetime, timedelta
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

import numpy as np
from timing import run

import w2v

EVENTS = "vocab {} --field item --group-by user --order-by time"


def plain(path, text, times, change=bytes):
    path.write_bytes(change(text.encode()) * times)  # compressed, these are several streams


def archive(path, text, times):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        for number in range(times):
            file.writestr(f"{number}.txt", text)


def folder(path, text, times):
    path.mkdir()
    for number in range(2000 * times):
        (path / f"{number}.txt").write_text(text[number % 2000 * 5000 :][:5000])


def table(path, text, times, delimiter=","):
    with path.open("w", newline="") as file:
        rows = [(number, f"{line}, and so on") for number, line in enumerate(text.splitlines())]
        csv.writer(file, delimiter=delimiter).writerows([("id", "text"), *rows * times])


def json_lines(path, text, times):
    rows = ({"text": line, "tags": {f"key{n}": n}} for n, line in enumerate(text.splitlines()))
    path.write_text("".join(json.dumps(row) + "\n" for row in rows) * times)


def events(path, text, times, spelled=str):
    random, rows, start = np.random.default_rng(1), times * 1_000_000, datetime(2024, 1, 1)
    with path.open("w") as file:
        file.write("user,item,time\n")
        for _ in range(times):
            users, items = random.integers(rows // 10, size=10**6), random.zipf(1.2, 10**6) % 100_000
            moments = (start + timedelta(seconds=s) for s in random.integers(3 * 10**7, size=10**6).tolist())
            lines = zip(users.tolist(), items.tolist(), map(spelled, moments), strict=True)
            file.writelines(f"u{user},sku-{item},{time}\n" for user, item, time in lines)


def words(path, text, times, width=1, end=""):
    common = list(dict.fromkeys(text[:200_000].split()))
    chosen = np.random.default_rng(1).choice(common, (10_000 * times, width))
    path.write_text("".join(" ".join(row) + end.format(n % 10) + "\n" for n, row in enumerate(chosen)))


def vectors(path, text, times):
    w2v.Vectors(range(30_000 * times), np.random.default_rng(1).random((30_000 * times, 50)).round(4)).save(path)


READERS = {  # the file's name: how it is made, and the command that reads it
    "text.txt": (plain, "vocab {}"),
    "one-line.txt": (partial(plain, change=lambda data: data.replace(b"\n", b" ")), "vocab {}"),
    "only-commas.txt": (partial(plain, change=lambda data: b",".join(data.split())), "vocab {}"),
    "paragraphs.txt": (plain, "vocab {} --unit paragraph"),
    "utf-16.txt": (partial(plain, change=lambda data: data.decode().encode("utf-16-le")), "vocab {}"),
    "text.gz": (partial(plain, change=gzip.compress), "vocab {}"),
    "text.bz2": (partial(plain, change=bz2.compress), "vocab {}"),
    "text.xz": (partial(plain, change=partial(lzma.compress, preset=1)), "vocab {}"),
    "texts.zip": (archive, "vocab {}"),
    "small-files": (folder, "vocab {}"),
    "table.csv": (table, "vocab {} --field text"),
    "table.tsv": (partial(table, delimiter="\t"), "vocab {} --field text"),
    "table.jsonl": (json_lines, "vocab {} --field text"),
    "events-numbers.csv": (partial(events, spelled=lambda moment: int(moment.timestamp())), EVENTS),
    "events-iso.csv": (events, EVENTS),
    "events-american.csv": (partial(events, spelled=lambda moment: f"{moment:%m/%d/%Y %I:%M %p}"), EVENTS),
    "embed.txt": (plain, "embed {} --force -m MODEL"),
    "embed-one-line.txt": (partial(plain, change=lambda data: data.replace(b"\n", b" ")), "embed {} --force -m MODEL"),
    "batch.txt": (words, "similar --batch {} -m MODEL"),
    "pairs.txt": (partial(words, width=2, end=" {}"), "eval {} -m MODEL"),
    "analogies.txt": (partial(words, width=4), "eval {} -m MODEL"),
    "vectors.txt": (vectors, "info {}"),
    "vectors.bin": (vectors, "info {}"),
}


def measure(name, text, times):
    (make, command), path = READERS[name], Path(name)
    make(path, text, times)
    try:
        return run([sys.executable, "-m", "w2v", *command.format(name).split()])
    finally:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=["*"], help="such as 'events*'")
    args = parser.parse_args()
    with args.corpus.open(encoding="utf-8") as file:
        text = file.read(10**7).rpartition("\n")[0] + "\n"
    args.folder.mkdir(parents=True, exist_ok=True)
    os.chdir(args.folder)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    w2v.train(map(str.split, text.splitlines()), min_count=1, epochs=1, output="MODEL")
    measure("text.txt", text, 1)  # compiles the kernels
    print("| Input | Seconds | Tenfold | Peak MB | Tenfold |\n|---|---|---|---|---|")
    for name in (name for name in READERS if any(fnmatch(name, pattern) for pattern in args.only)):
        once, tenfold = measure(name, text, 1), measure(name, text, 10)
        print(
            f"| {name} | {once.seconds:.1f} | {tenfold.seconds:.1f} | {once.peak_mb:.0f} | {tenfold.peak_mb:.0f} |",
            flush=True,
        )
