"""This module reads and writes w2v's model file: one safetensors file that opens without being read through."""

import copy
import copyreg
import json
import math
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from w2v.errors import W2VError
from w2v.formats.safetensors import (
    Content,
    Tensors,
    parse_tensors,
    read_metadata,
    read_tensors,
    starts_with_key,
    write_tensors,
)
from w2v.huffman import Tree
from w2v.io.paths import Stamps
from w2v.model.attachments import Attachment, attachment_name
from w2v.model.matrices import Computed, Quantized, row_norms, stored
from w2v.model.model import Model, Tying
from w2v.model.subwords import Subwords
from w2v.model.words import Words
from w2v.results import Info
from w2v.support.options import whole

FORMAT_VERSION = 3  # of a tied model. A quantized one has 2, and any other 1, so that earlier releases can open it
LARGE = 32_000_000  # bytes of a matrix, up to which its checksum is verified as the file is opened
_KEY = "w2v"
_OPTIONAL = {
    "counts": np.int64,
    "w_in": np.float32,
    "w_out": np.float32,
    "losses": np.float64,
    "runs": np.float16,
    "weights": np.float32,
    "fingerprint": np.uint64,
}
_TREE = {"w_tree": np.float32, "tree_leaves": np.int32, "tree_inner": np.int32}
_TYING = {f"tied_{part}": np.float32 for part in Tying._fields}
_LISTS = {"keys": np.uint64, "rows": np.int32, "weights": np.float32}  # with an entry for each n-gram
_NGRAMS = ("table", *_LISTS)


def write_model(path: str | os.PathLike[str], model: Model) -> None:
    """Replace `path` atomically. Equal models give equal bytes. Vectors that are not made yet are never held whole."""
    vectors = np.asarray(model.matrix, np.float32) if isinstance(model.matrix, np.ndarray) else model.matrix
    norms = row_norms(vectors) if isinstance(vectors, Computed) else model.norms
    if not np.isfinite(norms).all():
        raise W2VError(f"{path} was not written: some vectors hold NaN or infinity.")
    words = Words.of(model.words)
    tensors: dict[str, Any] = {
        "vectors": vectors,
        "norms": norms,
        "words": words.data,
        "word_offsets": words.offsets,
    }
    for name, dtype in _OPTIONAL.items():
        if getattr(model, name) is not None:
            tensors[name] = np.asarray(getattr(model, name), dtype)
    if "w_in" in tensors and _equal(tensors["w_in"], tensors["vectors"]):
        del tensors["w_in"]
    if model.phrases:
        tensors["phrases"] = np.frombuffer(json.dumps(list(model.phrases), separators=(",", ":")).encode(), np.uint8)
    if subwords := model.subwords:
        tensors |= {f"ngram_{part}": array for part in _NGRAMS if (array := getattr(subwords, part)) is not None}
    if model.tree:
        tensors |= {"w_tree": model.w_tree, "tree_leaves": model.tree.leaves, "tree_inner": model.tree.inner}
    tensors |= dict(zip(_TYING, model.tying or (), strict=False))
    tensors |= {f"extra_{name}": value for name, value in model.extras.items() if isinstance(value, np.ndarray)}
    metadata = _metadata(model)
    if fault := _fault(tensors, metadata):
        raise W2VError(f"{path} was not written, since it could not be opened again: {fault}.")
    if attachment := model.attachment:
        metadata[attachment.name] = attachment.facts
        tensors |= {f"{attachment.name}_{name}": tensor for name, tensor in attachment.tensors.items()}
    write_tensors(path, _with_codes(tensors, metadata), _KEY, metadata)


def _with_codes(tensors: dict[str, Any], metadata: dict[str, Any]) -> dict[str, Any]:
    """Replace each quantized matrix by its codes and its norms, and note it in `metadata`."""
    for name, matrix in list(tensors.items()):
        if isinstance(matrix, Quantized):
            tensors |= {name: matrix.codes, _norms_of(name): matrix.norms}
            metadata["format_version"] = 2
            metadata.setdefault("quantized", {})[name] = {"bits": matrix.bits, "dim": matrix.dim}
    return tensors


def _from_codes(file: Tensors) -> dict[str, Any]:
    with suppress(KeyError, TypeError, AttributeError):
        found = {
            name: Quantized(file.arrays[name], file.arrays[_norms_of(name)], **sizes)
            for name, sizes in file.metadata.get("quantized", {}).items()
        }
        if all(matrix.is_valid() for matrix in found.values()):
            return file.arrays | found
    raise W2VError(f"{file.name} is damaged: its vectors cannot be read. Copy it again, or make it anew.")


def _norms_of(name: str) -> str:
    return "norms" if name == "vectors" else f"{name}_norms"


def _metadata(model: Model) -> dict[str, Any]:
    metadata: dict[str, Any] = {"format_version": 3 if model.tying else 1}
    metadata |= {"settings": model.settings, "tokenizer": model.tokenizer}
    if model.rank != "cosine":
        metadata["rank"] = model.rank
    if subwords := model.subwords:
        later = {"typos": True} if subwords.mends_typos else {}
        metadata["subwords"] = {"sizes": subwords.sizes, "buckets": subwords.buckets, "unit": subwords.unit, **later}
    if extras := {name: value for name, value in model.extras.items() if not isinstance(value, np.ndarray)}:
        metadata["extras"] = extras
    return metadata


def _equal(a: np.ndarray, b: np.ndarray) -> bool:
    """Compare two matrices without a temporary of their size."""
    return all(np.array_equal(a[start : start + 1024], b[start : start + 1024]) for start in range(0, len(a), 1024))


def read_model(path: str | os.PathLike[str], *, mapped: bool = True) -> Model:
    """Open a model file. Its arrays are read-only."""
    return _model(read_tensors(path, _KEY, mapped=mapped))


def parse_model(content: Content, *, name: str) -> Model:
    """Open a model from its bytes, as when it came out of an archive or a pipe."""
    return _model(parse_tensors(content, _KEY, name=name))


def _pickled(model: Model) -> tuple[Any, ...]:
    """Let users pickle what holds a model, as the bytes of its file. Those open in any later version."""
    import tempfile

    model.verify()
    with tempfile.TemporaryDirectory() as folder:
        write_model(path := Path(folder, "model.w2v"), replace(model, matrix=stored(model.matrix)))
        return unpickle_model, (path.read_bytes(), model.stamps)


def unpickle_model(content: bytes, stamps: Stamps) -> Model:
    """Open a model that was pickled. Users' pickles name this function, so it must stay here."""
    return replace(parse_model(content, name="The pickled model"), stamps=stamps)


copyreg.pickle(Model, _pickled)


def is_model(path: str | os.PathLike[str]) -> bool:
    """Return whether the file starts as a model does. It may still be cut or damaged."""
    return starts_with_key(path, _KEY)


def model_metadata(path: str | os.PathLike[str]) -> Any:
    """Return what a model's header says of it, or None if the file has no such header."""
    return read_metadata(path, _KEY)


def _model(file: Tensors) -> Model:
    metadata, name = file.metadata, file.name
    version = metadata.get("format_version") if isinstance(metadata, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise W2VError(
            f"{name} has model format version {version}, and this w2v reads up to version {FORMAT_VERSION}. "
            "Upgrade w2v to open it."
        )
    tensors = _from_codes(file) if version == 2 else file.arrays
    fault = _fault(tensors, metadata) if isinstance(version, int) else "it has no format version"
    if fault:
        raise W2VError(f"{name} is damaged: {fault}. Copy it again, or train it anew.")
    optional: dict[str, Any] = {part: tensors.get(part) for part in _OPTIONAL}
    model = Model(
        attachment=_attachment(tensors, metadata),
        words=Words(tensors["words"], tensors["word_offsets"]),
        matrix=tensors["vectors"],
        phrases=_Phrases(tensors["phrases"], name) if "phrases" in tensors else (),
        settings=metadata.get("settings", {}),
        tokenizer=metadata.get("tokenizer"),
        rank="reliable" if metadata.get("rank") == "reliable" else "cosine",
        subwords=_subwords(file._replace(arrays=tensors)) if "subwords" in metadata else None,
        w_tree=tensors.get("w_tree"),
        tree=Tree(tensors["tree_leaves"], tensors["tree_inner"]) if "w_tree" in tensors else None,
        tying=Tying(*(tensors[part] for part in _TYING)) if "tied_rows" in tensors else None,
        extras=metadata.get("extras", {})
        | {key[6:]: array for key, array in tensors.items() if key.startswith("extra_")},
        verify=file.verify if file.checksums else cache(partial(_verify_unsummed, file)),
        **optional,
    )
    if at_once := [part for part in file.checksums if not _is_verified_later(part, file.arrays.get(part))]:
        file.verify(*at_once)
    return model.with_norms(tensors["norms"])


def _attachment(tensors: dict[str, Any], metadata: dict[str, Any]) -> Attachment | None:
    if (name := attachment_name(metadata)) is None:
        return None
    norms = [_norms_of(matrix) for matrix in metadata.get("quantized", ())]
    own = [tensor for tensor in tensors if tensor.startswith(f"{name}_") and tensor not in norms]
    return Attachment(name, metadata[name], {tensor.removeprefix(f"{name}_"): tensors[tensor] for tensor in own})


def describe(model: Model) -> Info:
    """Return a model's size and settings, after checking all of its file."""
    model.verify()
    facts: Info = {
        "words": len(model.words),
        "dim": model.dim,
        "tokens": None if model.counts is None else int(model.counts.sum()),
        "phrases": len(model.phrases),
        "rank": model.rank,
        "subwords": model.subwords.size if model.subwords else 0,
        "tokenizer": copy.deepcopy(model.tokenizer),
        "settings": copy.deepcopy(model.settings),
        "losses": [] if model.losses is None else model.losses.tolist(),
    }
    if model.attachment:
        facts.update(_attachment_sizes(model.attachment))  # type: ignore[typeddict-item]
    if bits := getattr(model.matrix, "bits", None):
        facts["bits"] = bits
    return facts


def _attachment_sizes(attachment: Attachment) -> dict[str, int]:
    """Return what an attachment counts, for `info`. Format version 1 did not record it, so its lists are measured."""
    offsets = {"documents": attachment.tensors.get("ids_offsets"), "labels": attachment.tensors.get("labels_offsets")}
    return attachment.facts.get("sizes") or {name: len(ends) - 1 for name, ends in offsets.items() if ends is not None}


def _is_verified_later(part: str, array: np.ndarray | None) -> bool:
    """Return whether a tensor's checksum waits until it is read whole. A query may read little of it, or nothing."""
    has_rows = array is not None and (array.ndim > 1 or part.endswith("_texts"))
    return part in ("w_in", "w_out", "w_tree") or (has_rows and array is not None and array.nbytes > LARGE)


def _subwords(file: Tensors) -> Subwords:
    arrays: dict[str, Any] = {part: file.arrays.get(f"ngram_{part}") for part in _NGRAMS}
    with suppress(W2VError, TypeError, ValueError, LookupError, AttributeError):
        saved, table, keys = file.metadata["subwords"], arrays["table"], arrays["keys"]
        low, high, buckets = (whole("size", size, least=0) for size in (*saved["sizes"], saved["buckets"]))
        if keys is None:
            found = len(table) == buckets > 0
        else:
            lists = (arrays[part].shape == (keys.size,) and arrays[part].dtype == kind for part, kind in _LISTS.items())
            found = all(lists) and keys.size > 0 and len(table) > 0
        if found and table.dtype.kind == "f" and table.shape[1:] == file.arrays["vectors"].shape[1:]:
            return Subwords(
                (low, high),
                **arrays,
                buckets=buckets,
                unit=bool(saved.get("unit")),
                mends_typos=bool(saved.get("typos")),
            )
    raise W2VError(f"{file.name} is damaged: its subwords cannot be read. Copy it again, or train it anew.")


def _verify_unsummed(file: Tensors, *parts: str) -> None:
    """Check a model of the first release, which has no checksums: its vectors must have their norms, and no word
    repeats.
    """
    words = Words(file.arrays["words"], file.arrays["word_offsets"])
    sound = words.data[-2:].any() or len(words.data) < 2  # they are last in the file, so a zeroed tail starts there
    if sound and not parts:
        sound = len(set(words)) == len(words) and np.allclose(row_norms(file.arrays["vectors"]), file.arrays["norms"])
    if not sound:
        raise W2VError(
            f"{file.name} is damaged: its words or vectors were overwritten. Copy it again, or train it anew."
        )


def _fault(tensors: dict[str, np.ndarray], metadata: dict[str, Any]) -> str | None:
    """Return what is wrong with the file, as far as can be told without reading its matrices."""
    together = [part for group in (_TREE, _TYING) if group.keys() & tensors for part in group]
    for part in ("vectors", "norms", "words", "word_offsets", *together):
        if part not in tensors:
            return f"it has no {part}"
    shape = tensors["vectors"].shape
    if len(shape) != 2 or 0 in shape:
        return "its vectors are not a matrix"
    shapes: dict[str, tuple[int, ...]] = dict.fromkeys(("vectors", "w_in", "w_out"), shape)
    shapes |= {"norms": shape[:1], "counts": shape[:1], "weights": shape[:1], "word_offsets": (shape[0] + 1,)}
    shapes |= dict(zip(_TYING, (shape[1:], shape[1:], shape[:1]), strict=True))
    shapes["fingerprint"] = (np.size(tensors.get("fingerprint", ())) // 2, 2)
    if "runs" in tensors:
        shapes["runs"] = (max(2, tensors["runs"].size // (shape[0] * shape[1])), *shape)
    if "w_tree" in tensors:
        shapes |= {"tree_leaves": shape[:1], "w_tree": (tensors["tree_inner"].size, shape[1])}
    types = {"vectors": np.float32, "norms": np.float32, "words": np.uint8, "word_offsets": np.int64, **_OPTIONAL}
    for part, dtype in (types | _TREE | _TYING).items():
        array = tensors.get(part)
        if array is not None and (array.dtype != dtype or array.shape != shapes.get(part, (math.prod(array.shape),))):
            return f"its {part} have the wrong size or type"
    offsets = tensors["word_offsets"]
    if offsets[0] != 0 or offsets[-1] != len(tensors["words"]) or (offsets[1:] < offsets[:-1]).any():
        return "its words and their offsets disagree"
    if not np.isfinite(tensors["norms"]).all():
        return "some vectors hold NaN or infinity"
    return _fault_of_metadata(metadata)


def _fault_of_metadata(metadata: dict[str, Any]) -> str | None:
    kinds = {"settings": dict, "extras": dict, "tokenizer": dict | None}
    if not all(isinstance(metadata.get(key, {}), kind) for key, kind in kinds.items()):
        return "its settings cannot be read"
    if not isinstance((metadata.get("tokenizer") or {}).get("listed_phrases", 0), int):
        return "its tokenizer cannot be read"
    return None


class _Phrases(Sequence[tuple[str, ...]]):
    """These phrases are parsed on first use, since most queries never need them."""

    def __init__(self, data: np.ndarray, name: str) -> None:
        self._data = data
        self._name = name

    @cached_property
    def _parsed(self) -> list[tuple[str, ...]]:
        try:
            return [tuple(map(str, phrase)) for phrase in json.loads(self._data.tobytes())]
        except (ValueError, TypeError, RecursionError) as error:
            raise W2VError(f"{self._name} is damaged: its phrases cannot be read. Copy it again.") from error

    def __len__(self) -> int:
        return len(self._parsed)

    def __getitem__(self, index: Any) -> Any:
        return self._parsed[index]

    def __iter__(self) -> Iterator[tuple[str, ...]]:
        return iter(self._parsed)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._parsed == list(other)
