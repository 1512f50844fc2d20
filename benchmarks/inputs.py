"""The time and the peak memory of `w2v vocab` on each kind of input.

    python benchmarks/inputs.py CORPUS FOLDER [--times 10] [--beside CHECKOUT]

The inputs are made in FOLDER from CORPUS, a file of plain text, and the log from random numbers. With --beside, another
checkout of w2v takes turns with this one.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow
import pyarrow.parquet

from w2v.io.decoding import read_lines

FIELD = ["--field", "text"]
INPUTS = {
    "text.txt": [],
    "text.csv": FIELD,
    "text.jsonl": FIELD,
    "array.json": FIELD,
    "text.parquet": FIELD,
    "page.html": ["--markup", "html"],
    "folder": [],
    "log.csv": ["--field", "item", "--group-by", "user", "--order-by", "time"],
}


def write_text(path, lines, times):
    if path.suffix == ".parquet":
        with pyarrow.parquet.ParquetWriter(path, (table := pyarrow.table({"text": lines})).schema) as writer:
            for _ in range(times):
                writer.write_table(table, 10_000)
        return
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = ({"id": n, "text": line} for _ in range(times) for n, line in enumerate(lines))
        if path.suffix == ".csv":
            (writer := csv.DictWriter(file, ["id", "text"])).writeheader()
            writer.writerows(rows)
        elif path.suffix == ".json":
            file.writelines((",\n" if n else "[") + json.dumps(row) for n, row in enumerate(rows))
            file.write("]")
        else:
            file.writelines(f"{json.dumps(row) if path.suffix == '.jsonl' else row['text']}\n" for row in rows)


def write_page(path, lines, times):
    """Write 28 MB, in which every tenth word is a link."""
    with path.open("w", encoding="utf-8") as file:
        file.write("<!DOCTYPE html><html><head><style>p { margin: 0 }</style></head><body>\n")
        for _ in range(times):
            stop = file.tell() + 28e6
            for line in lines:
                words = (
                    f'<a href="/wiki/{n}">{word}</a>' if n % 10 == 9 else word for n, word in enumerate(line.split())
                )
                file.write(f'<div class="text"><p>{" ".join(words)}</p></div>\n')
                if file.tell() > stop:
                    break


def write_folder(path, lines, times):
    """Write 10,000 files of 4 kB."""
    path.mkdir()
    words = (word for _ in range(times) for line in lines for word in line.split())
    for number in range(10_000 * times):
        text = "\n".join(" ".join(islice(words, 20 + 17 * line)) for line in range(8))
        (path / f"{number}.{'md' if number % 2 else 'txt'}").write_text(text, "utf-8")


def write_log(path, _, times):
    """Write 5 million events of 200,000 users and 50,000 items, in no order."""
    random = np.random.default_rng(1)
    with path.open("w") as file:
        file.write("user,item,time\n")
        for _ in range(50 * times):
            users, items = random.integers(200_000, size=100_000), random.zipf(1.2, 100_000) % 50_000
            moments = (np.datetime64("2024-01-01T00:00:00") + random.integers(3e7, size=100_000)).astype(str)
            file.writelines(map("u{},SKU-{},{}\n".format, users.tolist(), items.tolist(), moments.tolist()))


def measure(checkout, path, flags):
    """Return the seconds, the peak megabytes, and the commonest words."""
    command, began = [sys.executable, "-m", "w2v", "vocab", path, "-n", "1000", *flags], time.perf_counter()
    with subprocess.Popen(command, cwd=checkout, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        words = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    return time.perf_counter() - began, usage.ru_maxrss / 1000, words


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--times", type=int, default=1, help="Make each input so many times as large.")
    parser.add_argument("--beside", nargs="*", default=[])
    parser.add_argument("--only", nargs="*", default=INPUTS)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    if missing := [name for name in args.only if not (args.folder / name).exists()]:
        corpus, writers = list(read_lines(args.corpus)), {"page.html": write_page, "folder": write_folder}
        for name in missing:
            (writers | {"log.csv": write_log}).get(name, write_text)(args.folder / name, corpus, args.times)
        sys.exit("The inputs are made. Run this again to measure them: a child's peak memory includes its parent's.")
    checkouts = [Path(__file__).parent.parent, *args.beside]
    for name in args.only:
        turns = [
            [measure(at, args.folder.absolute() / name, INPUTS[name]) for at in checkouts] for _ in range(args.repeats)
        ]
        for checkout, runs in zip(checkouts, zip(*turns, strict=True), strict=True):
            seconds, peaks, words = zip(*runs, strict=True)
            same = "the same words" if words[0] and words[0] == turns[0][0][2] else "OTHER WORDS"
            span = f"{statistics.median(seconds):.2f} s ({min(seconds):.2f} to {max(seconds):.2f})"
            print(f"{name:13} {checkout!s:12} {span}, {max(peaks):.0f} MB, {same}", flush=True)
