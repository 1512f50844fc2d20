"""This module saves and opens models' folders: w2v's own, and published checkpoints of GPT-1 and GPT-2.

A folder of w2v's holds a JSON record, a tokenizer and safetensors files. It is written whole or not at all.
"""

import inspect
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor

from w2v.errors import W2VError, keyword
from w2v.gpt.model import bpe
from w2v.gpt.model.decoder import Decoder
from w2v.gpt.settings import DecoderConfig
from w2v.io.output import Output, check_writable, claim, replacing_folder
from w2v.support.importing import require
from w2v.support.locks import workspace

VERSION = 1
RECORD = "w2v-gpt.json"
WEIGHTS = "model.safetensors"
OPTIMIZER = "optimizer.safetensors"  # only in checkpoints
TOKENIZER = "tokenizer.json"
DISPOSABLE = {RECORD, WEIGHTS, OPTIMIZER, TOKENIZER, ".DS_Store", "Thumbs.db"}  # a save may delete these

PRETRAINED, FINETUNED = "pre-trained", "fine-tuned"

T = TypeVar("T")

# These are the files to download of a published model.
PUBLISHED_FILES = ["config.json", "model*.safetensors", "tokenizer.json", "vocab.json", "merges.txt"]

# This maps a published checkpoint's tensor names to the decoder's.
PUBLISHED_NAMES = {
    "wte.weight": "w_e",
    "wpe.weight": "w_p",
    "tokens_embed.weight": "w_e",  # GPT-1's names for the same
    "positions_embed.weight": "w_p",
    "ln_f": "norm",
    "h": "blocks",
    "attn.c_attn": "qkv",
    "attn.c_proj": "merge",
    "ln_1": "norm_1",
    "mlp.c_fc": "expand",
    "mlp.c_proj": "shrink",
    "ln_2": "norm_2",
}

# These settings of config.json change the calculation. Each lists the values that the decoder implements,
# with the default first.
SUPPORTED: dict[str, list[str | bool]] = {
    "model_type": ["gpt2", "openai-gpt"],
    "afn": ["gelu"],  # GPT-1's name for the tanh form
    "activation_function": ["gelu_new", "gelu_pytorch_tanh", "gelu_fast"],
    "scale_attn_weights": [True],
    "scale_attn_by_inverse_layer_idx": [False],
    "tie_word_embeddings": [True],
}


def checkpoint_of(output: Path) -> Path:
    """Return the checkpoint's path. It lies beside the output, so an older model lasts until the new one is done."""
    output = output.resolve()
    return output.with_name(f"{output.name}.checkpoint")


def locate(model: str | os.PathLike[str]) -> Path:
    """Return a model's folder. A string like owner/name that is no local path is fetched from the Hugging Face Hub."""
    path = Path(model).expanduser()
    on_hub = isinstance(model, str) and re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model) and not path.parent.exists()
    if on_hub:
        return _download(str(model))
    if not path.exists():
        unfinished = checkpoint_of(path)
        if unfinished.is_dir():
            raise W2VError(f"{model} was not finished. Finish its training, or use what there is: {unfinished}")
        raise W2VError(
            f"There is no folder {model}. Give one made by w2v gpt, or a GPT-1 or GPT-2 checkpoint: "
            "its folder, or its full name on the Hugging Face Hub, such as openai-community/openai-gpt."
        )
    return path


def is_published(path: Path) -> bool:
    """Return whether the folder is a Hugging Face checkpoint, and not one of w2v's own."""
    return (path / "config.json").exists() and not (path / RECORD).exists()


def read_pretrained(path: Path, name: str) -> tuple[Decoder, Tokenizer]:
    """Read the decoder and tokenizer of a pre-trained model, w2v's own or published. `name` is for messages."""
    if is_published(path):
        decoder = _read_published_decoder(path, name)
    else:
        record = read_record(path)
        if record["kind"] != PRETRAINED:
            raise W2VError(f"{name} is already fine-tuned for a task. Give the pre-trained model that it came from.")
        with reading(path):
            with torch.device("meta"):
                decoder = Decoder(from_record(DecoderConfig, record["config"]))
            decoder.load_state_dict(read_weights(path / WEIGHTS), assign=True)
    tokenizer = bpe.read(path)
    if tokenizer.get_vocab_size() > decoder.config.vocab_size:
        raise W2VError(f"The tokenizer of {name} has more tokens than its weights. Use the one they were trained with.")
    return decoder, tokenizer


def read_record(folder: Path) -> dict[str, Any]:
    """Read a folder's JSON record. Raise if it is missing, damaged or of a newer format."""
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
    """Turn any error that a damaged folder causes into one message."""
    try:
        yield
    except (OSError, SafetensorError, ValueError, KeyError, TypeError, RuntimeError) as error:
        reason = " ".join(str(error).split())[:200]
        raise W2VError(f"Cannot read the model in {folder} ({reason}). Copy it again, or train it anew.") from error


def read_weights(path: Path) -> dict[str, Tensor]:
    """Read tensors into memory. They are not mapped, because Windows cannot replace a folder with a mapped file."""
    return {name: weights.clone() for name, weights in load_file(path).items()}


def from_record(kind: type[T], values: dict[str, Any]) -> T:
    """Build a dataclass from a record's values, ignoring keys that a later w2v has added."""
    known = inspect.signature(kind).parameters
    return kind(**{name: values[name] for name in known if name in values})


def claim_output(output: Path, kind: str) -> AbstractContextManager[Output]:
    """Check that a model of this kind may be saved in `output` and its checkpoint, and lock out other runs."""
    for path in (output, checkpoint_of(output)):
        check_output(path, kind)
    return claim(output, lambda: None)  # files that arrive during the training are carried over, not refused


def check_output(folder: Path, kind: str) -> None:
    """Raise unless `folder` can be written without losing anything but an older model of the same kind."""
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
            except SafetensorError as error:  # this is how safetensors reports a full disk
                raise OSError(str(error)) from error
            shutil.copymode(new / RECORD, new / name)  # safetensors ignores the umask


def remove(folder: Path) -> None:
    """Delete a model's files, and the folder too unless someone has put others there."""
    for name in DISPOSABLE:
        (folder / name).unlink(missing_ok=True)
    if folder.is_dir() and not any(folder.iterdir()):
        folder.resolve().rmdir()


# Published checkpoints of GPT-1 and the GPT-2 family are read without transformers.


def _download(name: str) -> Path:
    """Return the folder of a checkpoint on the Hugging Face Hub, downloading it unless it is in the cache."""
    hub = require("huggingface_hub", "gpt")
    try:
        cached = [
            hub.try_to_load_from_cache(name, file) for file in ("config.json", "model.safetensors", "tokenizer.json")
        ]
        if all(isinstance(path, str) for path in cached):
            return Path(cached[0]).parent
        # Fetch the small file first, so that an unusable model is refused before its weights are fetched.
        _read_published_config(Path(hub.hf_hub_download(name, "config.json")), name)
        return Path(hub.snapshot_download(name, allow_patterns=PUBLISHED_FILES))
    except W2VError:
        raise
    except Exception as error:  # the client's errors differ from version to version
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise W2VError(
            f"{name} is not a folder, and could not be fetched from the Hugging Face Hub: {reason}. "
            "Check the name and the connection, or give a folder."
        ) from error


def _read_published_config(path: Path, name: str) -> DecoderConfig:
    """Read config.json. Raise if it describes an architecture that the decoder does not implement."""
    try:
        given = json.loads(path.read_bytes())
        for key, values in SUPPORTED.items():
            if given.get(key, values[0]) not in values:
                raise W2VError(
                    f"{name} is not a plain GPT-1 or GPT-2 model: its {key} is {given[key]!r}. "
                    "Use one such as openai-community/openai-gpt or distilbert/distilgpt2."
                )
        shape = [given[key] for key in ("vocab_size", "n_positions", "n_embd", "n_layer", "n_head")]
        vocab_size, positions, width, layers, heads = shape
        if not all(type(size) is int and size > 0 for size in [*shape, given.get("n_inner") or 1]):
            raise ValueError("a size is not a positive whole number")
        if width % heads:
            raise ValueError("n_embd is no multiple of n_head")
        ends = given.get("eos_token_id")
        return DecoderConfig(
            vocab_size,
            positions,
            width,
            layers,
            heads,
            norm_first=given.get("model_type") != "openai-gpt",
            epsilon=float(given.get("layer_norm_epsilon", 1e-5)),
            inner=given.get("n_inner"),
            ends=[int(end) for end in (ends if isinstance(ends, list) else [ends]) if end is not None],
        )
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise W2VError(f"{path} does not describe a GPT-1 or GPT-2 model ({error!r}).") from error


def _read_published_decoder(folder: Path, name: str) -> Decoder:
    """Read a published model's weights from its safetensors files. Pickled weights are refused."""
    config = _read_published_config(folder / "config.json", name)
    files = sorted(folder.glob("model*.safetensors"))
    if not files:
        raise W2VError(
            f"{name} has no model.safetensors. Other formats are pickles, which can run code, and are not read. "
            "Convert it with save_pretrained() of transformers."
        )
    try:
        with torch.device("meta"):
            decoder = Decoder(config)
        weights = _convert_weights({key: value for file in files for key, value in load_file(file).items()})
        decoder.load_state_dict({key: weights[key] for key in decoder.state_dict()}, assign=True)
    except (OSError, SafetensorError, KeyError, RuntimeError, TypeError) as error:
        raise W2VError(f"The weights of {name} are damaged, or do not fit its config.json: {error}") from error
    return decoder


def _convert_weights(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Give a checkpoint's tensors the decoder's names and layout."""
    pattern = re.compile(rf"\b({'|'.join(map(re.escape, PUBLISHED_NAMES))})\b")
    converted = {}
    for key, value in weights.items():
        name = pattern.sub(lambda match: PUBLISHED_NAMES[match[0]], key.removeprefix("transformer."))
        if name.startswith("blocks.") and value.ndim == 2:
            value = value.T  # stored as (in, out)
        converted[name] = value.float().contiguous()
    return converted
