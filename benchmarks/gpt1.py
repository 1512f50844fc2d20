"""The published GPT-1: its scores after fine-tuning, and what its pre-training is worth. For docs/gpt.md.

    python benchmarks/gpt1.py TASKS WORK [JOB...]

TASKS holds sst2/, mrpc/ and stsb/, each with train.tsv and dev.tsv. A job runs on one thread, and adds a line to
WORK/results.jsonl. Finished jobs are skipped, so two can run at once. Times are CPU time.
"""

import argparse
import json
import logging
import os
import time
from dataclasses import asdict
from itertools import islice
from pathlib import Path

import torch

from w2v import gpt
from w2v.gpt.model import folder
from w2v.gpt.model.decoder import Decoder

MODEL = "openai-community/openai-gpt"
PART = 2000  # the first rows of SST-2
JOBS = {  # name: (data set, options)
    "sst2": ("sst2", {"task": "classify"}),
    "mrpc": ("mrpc", {"task": "similarity"}),
    "stsb": ("stsb", {"task": "similarity"}),
    "part-0.5": ("sst2", {"task": "classify"}),
    "part-0": ("sst2", {"task": "classify", "lm_weight": 0.0}),
    "part-random": ("sst2", {"task": "classify", "lm_weight": 0.0, "epochs": 3}),
}


def random_weights(path: Path) -> Path:
    """The same network and tokenizer, before any training."""
    decoder, tokenizer = folder.read_pretrained(folder.locate(MODEL), MODEL)
    torch.manual_seed(1)
    record = {"kind": folder.PRETRAINED, "config": asdict(decoder.config)}
    folder.write(path, record, tokenizer, {folder.WEIGHTS: Decoder(decoder.config).state_dict()})
    return path


def run(job: str, tasks: Path, work: Path) -> dict:
    name, options = JOBS[job]
    train, dev = tasks / name / "train.tsv", tasks / name / "dev.tsv"
    if job.startswith("part"):
        with train.open("rb") as whole:
            (train := work / f"{job}.tsv").write_bytes(b"".join(islice(whole, 1 + PART)))
    base = random_weights(work / "random") if job == "part-random" else MODEL
    options = {"epochs": 1, "device": "cpu", "threads": 1} | options
    return gpt.finetune(train, work / job, base=base, dev=dev, **options).report


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tasks", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    args = parser.parse_args()
    os.environ["TOKENIZERS_PARALLELISM"] = "false"
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    args.work.mkdir(parents=True, exist_ok=True)
    (results := args.work / "results.jsonl").touch()
    for job in args.jobs:
        if job not in (json.loads(line)["job"] for line in results.read_text().splitlines()):
            start = time.process_time()
            report = run(job, args.tasks, args.work)
            with results.open("a") as file:
                print(json.dumps({"job": job, **report, "core_minutes": (time.process_time() - start) / 60}), file=file)
    for result in map(json.loads, results.read_text().splitlines()):
        scores = result["epochs"][result["best_epoch"] - 1]["dev"]
        shown = ", ".join(f"{name} {value:.3f}" for name, value in scores.items())
        print(f"{result['job']}: {shown}, in {result['core_minutes']:.0f} core-minutes")


if __name__ == "__main__":
    main()
