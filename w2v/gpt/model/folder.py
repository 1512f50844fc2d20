"""Saved models: a folder of JSON and safetensors, which appears whole or not at all."""

import inspect
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor

from w2v.errors import W2VError, keyword
from w2v.io.output import Output, check_writable, replacing_folder
from w2v.io.output import claim as claim_output
from w2v.support.locks import workspace

VERSION = 1
RECORD = "w2v-gpt.json"
WEIGHTS = "model.safetensors"
OPTIMIZER = "optimizer.safetensors"  # only in checkpoints
TOKENIZER = "tokenizer.json"
DISPOSABLE = {RECORD, WEIGHTS, OPTIMIZER, TOKENIZER, ".DS_Store", "Thumbs.db"}

PRETRAINED, FINETUNED = "pre-trained", "fine-tuned"

T = TypeVar("T")


def checkpoint_of(output: Path) -> Path:
    """Work in progress goes beside the output, so that an older model there lasts until the new one is done."""
    output = output.resolve()
    return output.with_name(f"{output.name}.checkpoint")


def read_record(folder: Path) -> dict[str, Any]:
    if not folder.is_dir():
        raise W2VError(f"{folder} is not a folder. Give one made by w2v gpt pretrain or w2v gpt finetune.")
    if not (folder / RECORD).exists():
        raise W2VError(f"{folder} has no {RECORD}. Give a folder made by w2v gpt pretrain or w2v gpt finetune.")
    with reading(folder):
        record = json.loads((folder / RECORD).read_bytes())
        if record["version"] > VERSION:
            raise W2VError(
                f"{folder} has format version {record['version']}, and this w2v reads up to {VERSION}. "
                "Upgrade w2v to open it."
            )
        if record["kind"] not in (PRETRAINED, FINETUNED):
            raise ValueError(f"unknown kind {record['kind']!r}")
    return record


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    """Turn whatever a damaged folder causes into one message."""
    try:
        yield
    except (OSError, SafetensorError, ValueError, KeyError, TypeError, RuntimeError) as error:
        reason = " ".join(str(error).split())[:200]
        raise W2VError(f"Cannot read the model in {folder} ({reason}). Copy it again, or train it anew.") from error


def read_weights(path: Path) -> dict[str, Tensor]:
    """Copied, not mapped: the folder may be replaced at the end of the run, and Windows refuses that while it is."""
    return {name: weights.clone() for name, weights in load_file(path).items()}


def build(kind: type[T], values: dict[str, Any]) -> T:
    """A dataclass from part of a record. Keys that a later w2v has added are ignored."""
    known = inspect.signature(kind).parameters
    return kind(**{name: values[name] for name in known if name in values})


def claim(output: Path, kind: str) -> AbstractContextManager[Output]:
    """Claim a folder, and with it its checkpoint, for a model of this kind."""
    for path in (output, checkpoint_of(output)):
        check_output(path, kind)
    return claim_output(output, lambda: None)  # files that arrive during the training are carried over, not refused


def check_output(folder: Path, kind: str) -> None:
    """Make sure, before any work is done, that `folder` can be written and that nothing is lost by it."""
    try:
        if folder.exists():
            _check_replaceable(folder, kind)
        parent = folder.resolve().parent
        parent.mkdir(parents=True, exist_ok=True)
        with workspace(parent):
            pass
    except OSError as error:
        raise W2VError(f"Cannot write {folder}: {error.strerror}. Choose another place with `output=`.") from error


def _check_replaceable(folder: Path, kind: str) -> None:
    if not folder.is_dir():
        raise W2VError(f"{folder} is a file, but a model is a folder. Choose another name with `output=`.")
    if folder.samefile(".") or os.path.ismount(folder.resolve()):
        raise W2VError(
            f"{folder} is in use, and cannot be replaced. Name a folder in it: {keyword('output', folder / 'model')}"
        )
    names = {path.name for path in folder.iterdir()}
    if others := sorted(names - DISPOSABLE if RECORD in names else names):
        raise W2VError(
            f"{folder} holds other files, such as {others[0]}. Move them, or choose another folder with `output=`."
        )
    for path in (folder, *folder.iterdir()):
        check_writable(path)
    if names and (found := read_record(folder)["kind"]) != kind:
        raise W2VError(
            f"{folder} holds a {found} model, which a {kind} one would destroy. Choose another folder with `output=`."
        )


def write(folder: Path, record: dict[str, Any], tokenizer: Tokenizer, tensors: dict[str, dict[str, Tensor]]) -> None:
    """Save the record, the tokenizer, and a file for each group of `tensors`."""
    with replacing_folder(folder, DISPOSABLE) as new:
        text = json.dumps({"version": VERSION, **record}, indent=2, sort_keys=True)
        (new / RECORD).write_text(f"{text}\n", encoding="utf-8")
        (new / TOKENIZER).write_text(tokenizer.to_str(), encoding="utf-8")
        for name, group in tensors.items():
            try:
                save_file({key: value.detach().cpu().contiguous() for key, value in group.items()}, new / name)
            except SafetensorError as error:  # its name for a full disk
                raise OSError(str(error)) from error
            shutil.copymode(new / RECORD, new / name)  # safetensors ignores the umask


def remove(folder: Path) -> None:
    """Delete a model's files, and the folder too unless someone has put others there."""
    for name in DISPOSABLE:
        (folder / name).unlink(missing_ok=True)
    if folder.is_dir() and not any(folder.iterdir()):
        folder.resolve().rmdir()
