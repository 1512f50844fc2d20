"""The tables of docs/gpt.md: what pre-training is worth on five tasks, and whether a warm start helps it.

    python benchmarks/gpt.py DATA WORK [PATTERN...]

DATA holds corpora/ and tasks/. Every job whose name matches a pattern (all, by default) runs on one
thread and adds a line to WORK/results.jsonl. Finished jobs are skipped, so the script can be stopped,
started again, or run twice at once with different patterns. Times are CPU time, not wall time. The manual's
are with MALLOC_MMAP_MAX_=0 and MALLOC_TRIM_THRESHOLD_=8000000000, which make glibc reuse freed memory.
"""

import argparse
import json
import os
import time
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from unittest import mock

from w2v import gpt

TASKS = {  # data set: (task, score)
    "sst2": ("classify", "accuracy"),
    "sick-e": ("entail", "accuracy"),
    "stsb": ("similarity", "pearson"),
    "openbookqa": ("choice", "accuracy"),
    "mrpc": ("entail", "accuracy"),  # one order of the pair, at half the cost of similarity's two
}
CORPORA = ["en-wiki-raw-8m.txt.gz", "en-books.txt.gz"]
MINUTES = 4
PRETRAININGS = {  # all have the same tokenizer
    "untrained": {"steps": 0, "warm_start": False},
    "cold": {"minutes": MINUTES, "warm_start": False},
    "warm": {"minutes": MINUTES, "warm_start": True},
}
COLUMNS = {  # name: (pre-training or published model, options)
    "none": ("untrained", {"lm_weight": 0.0, "epochs": 2}),
    "tiny-0": ("warm", {"lm_weight": 0.0, "epochs": 2}),
    "tiny-0.5": ("warm", {"lm_weight": 0.5, "epochs": 2}),
    "distilgpt2": ("distilbert/distilgpt2", {"lm_weight": 0.0, "epochs": 1, "batch_size": 16, "lr": 1e-4}),
}


def pretrain(data: Path, work: Path, name: str) -> dict:
    sources = [data / "corpora" / corpus for corpus in CORPORA]
    with mock.patch("time.monotonic", time.process_time):  # the budget, too, is CPU time
        return gpt.pretrain(sources, work / name, size="tiny", device="cpu", threads=1, **PRETRAININGS[name]).report


def finetune(data: Path, work: Path, column: str, name: str) -> dict:
    base, options = COLUMNS[column]
    train, dev = data / "tasks" / name / "train.tsv", data / "tasks" / name / "dev.tsv"
    base = work / base if base in PRETRAININGS else base
    output = work / f"{column}-{name}"
    model = gpt.finetune(train, output, task=TASKS[name][0], base=base, dev=dev, device="cpu", threads=1, **options)
    return model.report


def read_results(path: Path) -> dict[str, dict]:
    lines = path.read_text().splitlines() if path.exists() else []
    return {result["job"]: result for result in map(json.loads, lines)}


def baseline(data: Path, work: Path, name: str) -> float:
    """The majority baseline, which any model of the task reports."""
    model = next(work / f"{column}-{name}" for column in COLUMNS if (work / f"{column}-{name}").exists())
    return gpt.load(model).evaluate(data / "tasks" / name / "dev.tsv")["baseline"][TASKS[name][1]]


def print_tables(data: Path, work: Path, results: dict[str, dict]) -> None:
    print("| Pre-training | Steps | Held-out perplexity | Core-minutes |\n|---|---|---|---|")
    for name in PRETRAININGS:
        if result := results.get(f"pretrain/{name}"):
            print(f"| {name} | {result['steps']:,} | {result['perplexity']:.1f} | {result['core_minutes']:.1f} |")
    print(f"\n| Task | Baseline | {' | '.join(COLUMNS)} |\n|---|---|{'---|' * len(COLUMNS)}")
    for name, (_, score) in TASKS.items():
        row, style = [results.get(f"{column}/{name}") for column in COLUMNS], ".1%" if score == "accuracy" else ".3f"
        if any(row):
            cells = " | ".join(cell(result, score, style) if result else "not run" for result in row)
            print(f"| {name} ({score}) | {baseline(data, work, name):{style}} | {cells} |")


def cell(result: dict, score: str, style: str) -> str:
    return f"{result['epochs'][result['best_epoch'] - 1]['dev'][score]:{style}} ({result['core_minutes']:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("patterns", nargs="*", default=["*"], help="such as 'pretrain/*' or 'distilgpt2/sst2'")
    arguments = parser.parse_args()
    data, work = arguments.data, arguments.work
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    results = work / "results.jsonl"

    jobs = {f"pretrain/{name}": partial(pretrain, data, work, name) for name in PRETRAININGS}
    jobs |= {f"{column}/{name}": partial(finetune, data, work, column, name) for column in COLUMNS for name in TASKS}
    for job in (job for pattern in arguments.patterns for job in jobs if fnmatch(job, pattern)):
        if job not in read_results(results):
            start = time.process_time()
            result = {"job": job, **jobs[job](), "core_minutes": (time.process_time() - start) / 60}
            with results.open("a") as file:
                print(json.dumps(result), file=file)
    print_tables(data, work, read_results(results))


if __name__ == "__main__":
    main()
