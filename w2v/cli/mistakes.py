"""Command lines that were meant for another tool, or that leave out -m."""

import os
import re
from collections.abc import Collection

from typer import BadParameter

from w2v.formats.gensim_names import SETTINGS

# The flags of the C tool, fastText and gensim, in lower case and without their dashes and underscores.
_THEIRS = {theirs.replace("_", ""): f"--{ours.replace('_', '-')}" for ours, theirs in SETTINGS.items()} | {
    "size": "--dim",
    "ws": "--window",
    "neg": "--negatives",
    "t": "--sample",
    "iter": "--epochs",
    "epoch": "--epochs",
    "thread": "--threads",
    "cbow": "--algorithm cbow",
    "sg": "--algorithm skipgram",
    "hs": "--objective hierarchical",
    "loss": "--objective",
    "maxvocabsize": "--max-vocab",
    "minn": "--subwords",
    "maxn": "--subwords",
    "bucket": "--subwords",
    "pretrainedvectors": "--from",
    "topn": "--top",
}
_MODEL_FILE = re.compile(r"(?i).+\.(w2v|bin|vec|kv|model)(\.gz)?")


def refuse_other_tools_flag(arg: str, flags: Collection[str]) -> None:
    """`flags` are the command's own. An unknown one that is no other tool's either is left to the parser."""
    given = arg.partition("=")[0]
    if not given.startswith("-") or given in flags:
        return
    name = re.sub("[-_]", "", given).lower()
    ours = {flag.replace("-", ""): flag for flag in flags if flag.startswith("--")}
    if name in ("input", "train", "corpusfile") and "--field" in flags:
        raise BadParameter(f"{given} is another tool's flag. Give the files with no flag before them.")
    if name == "binary" and "--preset" in flags:
        raise BadParameter(f"{given} is another tool's flag. Train without it, and then run: w2v convert MODEL OUT.bin")
    if (meant := ours.get(name) or _THEIRS.get(name)) and meant.split()[0] in flags:
        raise BadParameter(f"{given} is another tool's spelling. In w2v, it is {meant}.")


def refuse_model_as_word(word: str) -> None:
    if _MODEL_FILE.fullmatch(word) and (word.endswith(".w2v") or os.path.isfile(word)):  # noqa: PTH113
        raise BadParameter(f"{word} looks like a model. Name it with -m {word}, or if it is a word, put -- before it.")
