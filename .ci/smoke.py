"""A short tour of w2v in one process, for .ci/platforms. It writes to the current folder."""

import signal
from contextlib import suppress
from pathlib import Path
from unittest import mock

import w2v
from w2v.cli.app import main
from w2v.training.trainer import Report

SAMPLE = str(Path(__file__).parent.parent / "data" / "sample.txt")
TRAIN = ["train", SAMPLE, "--epochs", "20", "--dim", "32", "--threads", "2", "--phrases", "--subwords", "-q"]

signal.signal(signal.SIGINT, signal.default_int_handler)
stopping = mock.patch.object(Report, "on_epoch", lambda *_: signal.raise_signal(signal.SIGINT))
with stopping, suppress(KeyboardInterrupt):
    w2v.train(SAMPLE, epochs=20, dim=32, threads=2, phrases=True, subwords=True, output="model.w2v")
assert Path("model.w2v.checkpoint").exists()
assert main([*TRAIN, "--resume"]) == main(["convert", "model.w2v", "model.bin", "--to", "fasttext"]) == 0

vectors = w2v.load("model.bin")
vectors.save("model.bin", format="fasttext")
assert "tokyo" in dict(vectors.analogy("france", "paris", "japan", top=5))
assert vectors.embed(["the kingz and the queen"]).any()
assert main(["similar", "kingz", "-n", "3"]) == 0
