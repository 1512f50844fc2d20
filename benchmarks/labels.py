"""The classifier beside fastText's, with its defaults and tuned, as whole processes on the same threads.

    python benchmarks/labels.py TRAIN TEST [--few 10]

Each file is TSV with the columns text and label, where spaces part several labels. With --few, only so many rows of
each label keep it. fastText gets the words that w2v reads, and the rows in random order.
"""

import argparse
import json
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from timing import median, run

from w2v.io.tables.detect import open_table
from w2v.io.tables.table import Layout
from w2v.support.machine import usable_cores
from w2v.text.tokenizer import Tokenizer

TUNED = {"epoch": 25, "lr": 1.0, "wordNgrams": 2}


def fasttext(code):
    """Its Python module, built from source by pip install --no-binary fasttext fasttext."""
    return [sys.executable, "-c", f"import sys, fasttext; {code}"]


def write_lines(source, path, few=None, leave_out=frozenset()):
    """Returns the texts. Every tool is tested without those of training, as `classify eval` is."""
    with open_table(source, Layout(["text", "label"])) as table:
        (text, label), rows = table.select(["text", "label"])
        examples = [(Tokenizer().split(cells[text]), cells[label].split()) for _, cells in rows]
    examples = [(words, labels) for words, labels in examples if tuple(words) not in leave_out]
    random.Random(1).shuffle(examples)
    seen, lines = Counter(), []
    for words, labels in examples:
        seen[labels[0]] += 1
        marks = [] if few and seen[labels[0]] > few else [f"__label__{name}" for name in labels]
        lines.append(" ".join(marks + words) + "\n")
    path.write_text("".join(lines), "utf-8")
    return {tuple(words) for words, _ in examples}


def main(args, folder):
    train, test, ours, w2v = (
        folder / "train",
        folder / "test",
        folder / "c.w2v",
        [sys.executable, "-m", "w2v", "classify"],
    )
    write_lines(args.test, test, leave_out=write_lines(args.train, train, args.few))
    longer = folder / "longer"
    longer.write_bytes(10 * test.read_bytes())
    print(f"| Tool | First label right | Seconds to train | To predict | Ten times as much | MB |\n|{'---|' * 6}")

    def report(name, right, trained, predict, model):
        once, tenfold = (median([run([*predict, path]) for _ in range(3)]).seconds for path in (test, longer))
        seconds = f"{trained.seconds:.1f} | {once:.2f} | {tenfold:.1f}"
        print(f"| {name} | {right:.1%} | {seconds} | {model.stat().st_size / 1e6:.0f} |")

    trained = run([*w2v, "train", train, "-o", ours, "--threads", args.threads])
    right = json.loads(run([*w2v, "eval", test, "-m", ours, "--json"]).stdout)["accuracy"]
    report("w2v", right, trained, [*w2v, "predict", "-m", ours], ours)
    for name, options in {"fastText": {}, "fastText, tuned": TUNED}.items():
        model, options = folder / "f.bin", options | {"thread": args.threads, "verbose": 0}
        trained = run(fasttext(f"fasttext.train_supervised({str(train)!r}, **{options}).save_model({str(model)!r})"))
        load = f"fasttext.load_model({str(model)!r})"
        right = float(run(fasttext(f"print({load}.test({str(test)!r})[1])")).stdout)
        predict = f"print(*zip(*{load}.predict(open(sys.argv[1]).read().splitlines())), sep='\\n')"
        report(name, right, trained, fasttext(predict), model)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--few", type=int)
    parser.add_argument("--threads", type=int, default=usable_cores())
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
