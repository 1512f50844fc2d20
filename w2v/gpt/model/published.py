"""Published checkpoints of GPT-1 and the GPT-2 family, read without transformers."""

import json
import re
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor

from w2v.errors import W2VError
from w2v.gpt.model.config import Config
from w2v.gpt.model.decoder import Decoder
from w2v.support.importing import require

FILES = ["config.json", "model*.safetensors", "tokenizer.json", "vocab.json", "merges.txt"]

NAMES = {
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

# Settings that change the calculation, and the values that the decoder implements. The first is the default.
SUPPORTED: dict[str, list[str | bool]] = {
    "model_type": ["gpt2", "openai-gpt"],
    "afn": ["gelu"],  # GPT-1's name for the tanh form
    "activation_function": ["gelu_new", "gelu_pytorch_tanh", "gelu_fast"],
    "scale_attn_weights": [True],
    "scale_attn_by_inverse_layer_idx": [False],
    "tie_word_embeddings": [True],
}


def download(name: str) -> Path:
    """The folder of a checkpoint on the Hugging Face Hub, from the cache if it is there."""
    hub = require("huggingface_hub", "gpt")
    try:
        cached = [
            hub.try_to_load_from_cache(name, file) for file in ("config.json", "model.safetensors", "tokenizer.json")
        ]
        if all(isinstance(path, str) for path in cached):
            return Path(cached[0]).parent
        # The small file first, so that an unusable model is refused before its weights are fetched.
        read_config(Path(hub.hf_hub_download(name, "config.json")), name)
        return Path(hub.snapshot_download(name, allow_patterns=FILES))
    except W2VError:
        raise
    except Exception as error:  # the client's errors differ from version to version
        reason = str(error).strip().partition("\n")[0].rstrip(".")
        raise W2VError(
            f"{name} is not a folder, and could not be fetched from the Hugging Face Hub: {reason}. "
            "Check the name and the connection, or give a folder."
        ) from error


def read_config(path: Path, name: str) -> Config:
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
        return Config(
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


def read_decoder(folder: Path, name: str) -> Decoder:
    config = read_config(folder / "config.json", name)
    files = sorted(folder.glob("model*.safetensors"))
    if not files:
        raise W2VError(
            f"{name} has no model.safetensors. Other formats are pickles, which can run code, and are not read. "
            "Convert it with save_pretrained() of transformers."
        )
    try:
        with torch.device("meta"):
            decoder = Decoder(config)
        weights = convert({key: value for file in files for key, value in load_file(file).items()})
        decoder.load_state_dict({key: weights[key] for key in decoder.state_dict()}, assign=True)
    except (OSError, SafetensorError, KeyError, RuntimeError, TypeError) as error:
        raise W2VError(f"The weights of {name} are damaged, or do not fit its config.json: {error}") from error
    return decoder


def convert(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Give a checkpoint's tensors the decoder's names and layout."""
    pattern = re.compile(rf"\b({'|'.join(map(re.escape, NAMES))})\b")
    converted = {}
    for key, value in weights.items():
        name = pattern.sub(lambda match: NAMES[match[0]], key.removeprefix("transformer."))
        if name.startswith("blocks.") and value.ndim == 2:
            value = value.T  # stored as (in, out)
        converted[name] = value.float().contiguous()
    return converted
