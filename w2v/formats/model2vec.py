"""This module writes and reads model2vec's folder: a table of vectors, and the tokenizer that numbers its rows."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from w2v.errors import W2VError
from w2v.formats.safetensors import parse_tensors, starts_with_key, write_tensors
from w2v.io.output import check_writable, claim, replacing_folder
from w2v.io.paths import StrPath
from w2v.model.model import Model

TENSORS, TOKENIZER, CONFIG, MODULES = FILES = ("model.safetensors", "tokenizer.json", "config.json", "modules.json")
_KEY = "made_by_w2v"  # of the tensors' metadata
_MODULES = [
    {"idx": 0, "name": "0", "path": ".", "type": "sentence_transformers.models.StaticEmbedding"},
    {"idx": 1, "name": "1", "path": "1_Normalize", "type": "sentence_transformers.models.Normalize"},
]


def write_folder(path: StrPath, table: np.ndarray, tokenizer: dict[str, Any], model: Model, *, force: bool) -> None:
    """Write the folder. The table's first rows are those of the model's words, by which w2v opens it again."""
    own = {"words": len(model.words), "tokenizer": model.tokenizer, "phrases": [*model.phrases], "ids": model.has_ids}
    config = {"model_type": "model2vec", "hidden_dim": model.dim, "normalize": True, "max_length": None}
    claimed = claim(path, partial(_check, Path(path), force))
    with claimed as output, output.writing(), replacing_folder(output, FILES) as folder:
        write_tensors(folder / TENSORS, {"embeddings": table}, _KEY, own)
        for name, content in {TOKENIZER: tokenizer, CONFIG: config, MODULES: _MODULES}.items():
            (folder / name).write_text(json.dumps(content, ensure_ascii=False), "utf-8", "backslashreplace")


def _check(path: Path, force: bool) -> None:
    """Raise unless the folder is new, empty or an earlier export. With `force`, any folder will do."""
    if path.exists() and not path.is_dir():
        raise W2VError(f"{path} is a file, and model2vec's format is a folder. Choose another name.")
    if not path.resolve().parent.is_dir():
        raise W2VError(f"Cannot write {path}: the folder {path.parent} does not exist. Create it first.")
    if Path.cwd().is_relative_to(path.resolve()):
        raise W2VError(f"{path} is the current folder, or holds it. Name a folder for the export alone.")
    if path.exists():
        check_writable(path)
        if not force and any(path.iterdir()) and not starts_with_key(path / TENSORS, _KEY):
            raise W2VError(f"{path} has files, and is no earlier export. Choose another name, or pass `force=True`.")


def read_folder(path: StrPath) -> Model:
    """Read a folder whose tokens are whole words. One of w2v's own has its tokenizer and phrases again."""
    folder = Path(path)
    tensors = parse_tensors((folder / TENSORS).read_bytes(), _KEY, name=str(folder / TENSORS), or_foreign=True)
    tensors.verify()
    try:
        described = json.loads((folder / TOKENIZER).read_text("utf-8"))["model"]
        vocab, arrays = described["vocab"], tensors.arrays
        if described.get("type") != "WordLevel":
            raise W2VError(
                f"{path} has vectors for pieces of words, by a {described.get('type')} tokenizer, and w2v needs one "
                "for each word. Use model2vec itself for it."
            )
        table = arrays["embeddings" if "embeddings" in arrays else "embedding.weight"].astype(np.float32)
        table = table[arrays["mapping"]] if "mapping" in arrays else table
        table = table * arrays["weights"][:, None].astype(np.float32) if "weights" in arrays else table
        own = tensors.metadata or {}
        words = sorted(vocab.keys() - {described["unk_token"], "[PAD]"}, key=vocab.get)[: own.get("words")]
        matrix = table[[vocab[word] for word in words]]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise W2VError(f"{path} is damaged, or is no folder of model2vec's. Copy it again, or make it anew.") from error
    phrases, settings = list(map(tuple, own.get("phrases", ()))), {"ids": True} if own.get("ids") else {}
    return Model(words, matrix, tokenizer=own.get("tokenizer"), phrases=phrases, settings=settings)
