"""gensim's saved models and KeyedVectors: a pickle of the object, with large arrays in files beside it.

A script may also have pickled one itself, with joblib too, or one of `w2v.compat`. The layout has changed often, so
each part is looked for under every name that it has had. What only `w2v.compat` needs goes into the record's extras,
as it would save them itself.
"""

import io
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from w2v.errors import DamagedFileError, W2VError, inform, plural, warn
from w2v.formats import pickles
from w2v.formats.fasttext import composed
from w2v.formats.rows import MAX_DIM, MAX_WORD_BYTES, decode_words
from w2v.formats.safetensors import should_map
from w2v.huffman import MAX_DEPTH, ROOT, Tree
from w2v.io.open import open_bytes
from w2v.io.paths import split_member
from w2v.model.model import Model
from w2v.model.subwords import Subwords
from w2v.model.words import Words

# gensim's names for the settings that it shares with w2v.
SETTINGS = {
    "dim": "vector_size",
    "window": "window",
    "negatives": "negative",
    "sample": "sample",
    "noise_power": "ns_exponent",
    "min_count": "min_count",
    "max_vocab": "max_final_vocab",
    "epochs": "epochs",
    "lr": "alpha",
    "seed": "seed",
    "threads": "workers",
}
MOST_WINDOW = 10_000  # gensim cuts its sentences at so many words, so a wider window means the whole of each


class _Object:
    """This has the attributes of a saved object. `path` is how the names of its arrays' files begin."""

    def __init__(self, thing: Any, path: str, packed: bool, mapped: bool | None) -> None:
        self.attributes, self._path, self._packed, self._mapped = pickles.attributes(thing), path, packed, mapped

    def part(self, name: str) -> "_Object":
        return _Object(self.attributes.get(name), f"{self._path}.{name}", self._packed, self._mapped)

    def get(self, *names: str) -> Any:
        return next(
            (pickles.plain(self.attributes[name]) for name in names if self.attributes.get(name) is not None), None
        )

    def scalars(self) -> dict[str, Any]:
        found = {
            name: value
            for name, value in self.attributes.items()
            if not isinstance(value, pickles.Thing) or value.name == "scalar"
        }
        values = ((name, pickles.plain(value)) for name, value in found.items())
        return {
            name: value
            for name, value in values
            if type(value) in (bool, float) or (type(value) is int and abs(value) < 2**64)
        }

    def matrix(self, *names: str) -> np.ndarray | None:
        matrix = self.get(*names)
        for name in names:
            if matrix is None and {name, name.encode()} & {
                n for n in self.get("__numpys") or () if type(n) in (str, bytes)
            }:
                matrix = _side_file(f"{self._path}.{name}.np{'z' if self._packed else 'y'}", self._mapped)
        if matrix is not None and (matrix.ndim != 2 or matrix.dtype.kind != "f" or not 0 < matrix.shape[1] <= MAX_DIM):
            raise ValueError(f"its {names[0]} is not a matrix")
        with np.errstate(over="ignore", invalid="ignore"):
            return None if matrix is None else np.ascontiguousarray(matrix, np.float32)


class _MissingFile(W2VError):
    pass


def read_gensim(file: Any, name: str, mapped: bool | None = None) -> Model:
    """Read what gensim's `save` wrote. `name` is also the path that its side files are named after."""
    try:
        return _read(pickles.parse(file), name, mapped)
    except pickles.MALFORMED as error:
        raise damaged(name, error) from None


def damaged(name: str, error: Exception) -> W2VError:
    reason = f" ({str(error)[:100]})" if type(error) is ValueError else ""
    return DamagedFileError(f"{name} is a pickle that is cut short or damaged{reason}. Get a whole copy of the file.")


def _read(thing: Any, name: str, mapped: bool | None) -> Model:
    pickled = _Object(thing, name, name.endswith((".gz", ".bz2")), mapped)
    wv = pickled.part("wv") if "wv" in pickled.attributes else pickled
    keys = wv.get("index_to_key", "index2word", "index2entity")
    if not isinstance(keys, list):
        raise W2VError(
            f"{name} is a Python pickle, but not of gensim's Word2Vec, FastText or KeyedVectors. A pickle can run "
            "code, so w2v takes nothing else from one. In Python, use w2v.Vectors(words, matrix)."
        )
    while keys and keys[-1] is None:  # room that was set aside
        keys.pop()
    spellings, literal = _spellings(keys)
    words, columns = decode_words(spellings, name), _columns(wv, len(keys))
    subwords = _subwords(wv, name)
    vectors: Any = wv.matrix("vectors", "syn0", "_vectors")
    if vectors is None and (own_rows := wv.matrix("vectors_vocab")) is not None:
        vectors = composed(Words.of_bytes(spellings), _rows(own_rows, len(keys)), subwords, None)
    else:
        vectors = _rows(vectors, len(keys))
    if subwords and subwords.table.shape[1] != vectors.shape[1]:
        raise ValueError("its n-grams do not fit its words")

    is_model = "window" in pickled.attributes
    counts = np.array(columns["count"], np.int64).reshape(len(keys)).clip(0) if "count" in columns else None
    extras = {"class": _class_of(pickled, subwords), "literal": literal} | _as_extras(columns)
    if extras["class"] == "Doc2Vec" and (
        tags := _tags(pickled.part("dv" if "dv" in pickled.attributes else "docvecs"), name)
    ):
        extras |= tags_as_extras(tags)
    if (locks := wv.get("vectors_lockf")) is not None and isinstance(locks, np.ndarray) and not locks.all():
        extras["lockf"] = locks.astype(np.float32)
    model = Model(words, vectors, counts if is_model else real_counts(counts), subwords=subwords, extras=extras)
    if is_model:
        extras["attributes"] = facts = _attributes(pickled, wv)
        model = replace(model, settings=settings_of(facts, model.dim), **_outputs(pickled, model, facts, columns))
    return _finite(model, name).by_count()


def _class_of(pickled: _Object, subwords: Subwords | None) -> str:
    if "window" not in pickled.attributes:
        return "KeyedVectors"
    return "Doc2Vec" if pickled.attributes.keys() & {"dv", "docvecs"} else "FastText" if subwords else "Word2Vec"


def _as_extras(columns: dict[str, Any]) -> dict[str, Any]:
    return {f"attr_{key}": column for key, column in columns.items() if isinstance(column, np.ndarray)}


def _tags(dv: _Object, name: str) -> Model | None:
    """Read a Doc2Vec's tags.

    Before version 4, only those that are strings were listed, and the numbers come before them.
    """
    vectors, keys = dv.matrix("vectors_docs", "doctag_syn0", "vectors", "_vectors"), dv.get("index_to_key")
    if vectors is None or not len(vectors):
        return None
    if keys is None:
        named = dv.get("offset2doctag", "index2doctag") or []
        keys = [*range(len(vectors) - len(named)), *named]
    spellings, literal = _spellings(keys)
    extras = {"literal": literal} | _as_extras(_columns(dv, len(keys)))
    return Model(decode_words(spellings, name), _rows(vectors, len(keys)), extras=extras)


def _spellings(keys: list[Any]) -> tuple[list[bytes], np.ndarray]:
    """Return each key in UTF-8, and whether it was something else than a string."""
    spellings: dict[bytes, bool] = {}
    for number, key in enumerate(keys):
        key = tuple(map(_simple, key)) if isinstance(key, tuple) and len(key) < 100 else _simple(key)
        word = key if isinstance(key, bytes) else str(key).encode(errors="surrogatepass")
        spellings[word] = not isinstance(key, str | bytes)
        if len(spellings) <= number or len(word) > MAX_WORD_BYTES:
            raise ValueError("a word is repeated, or far too long")
    if not spellings:
        raise ValueError("it has no words")
    return list(spellings), np.array(list(spellings.values()), np.uint8)


def _simple(key: Any) -> Any:
    key = pickles.plain(key)
    if type(key) not in (str, bytes, int, float) or (isinstance(key, str | bytes) and len(key) > MAX_WORD_BYTES):
        raise ValueError("a key is neither a word nor a number")
    return key


def _columns(wv: _Object, size: int) -> dict[str, Any]:
    """Return what is known of each word, by row: numbers as arrays, and the tree's codes and points as lists."""
    columns: dict[str, Any] = {}
    if "expandos" in wv.attributes:
        found = {
            key: pickles.plain(column) for key, column in list(pickles.entries(wv.attributes["expandos"]).items())[:100]
        }
        columns = {key: column[:size] for key, column in found.items() if len(column) >= size}
    elif "vocab" in wv.attributes:  # before version 4, an object for each word
        things = [thing for _, thing in pickles.pairs(wv.attributes["vocab"])]
        if any(len(thing.state.items) > 100 for thing in things):
            raise ValueError("its vocabulary makes no sense")
        rows = {int(pickles.plain(entry["index"])) % 2**32: entry for entry in map(pickles.attributes, things)}
        for key in ("count", "code", "point"):
            if all(rows.get(row, {}).get(key) is not None for row in range(size)):
                columns[key] = [rows[row][key] for row in range(size)]
        if "count" in columns:
            columns["count"] = np.array([int(pickles.plain(count)) for count in columns["count"]], np.int64)
    numbers = {key: column for key, column in columns.items() if isinstance(column, np.ndarray) and column.ndim == 1}
    numbers = {
        key: column.astype("f8" if column.dtype.kind == "f" else "i8")
        for key, column in numbers.items()
        if column.dtype.kind != "U"
    }
    return numbers | {key: columns[key] for key in ("code", "point") if isinstance(columns.get(key), list)}


def _rows(matrix: np.ndarray | None, size: int) -> np.ndarray:
    if matrix is None or len(matrix) < size:
        raise ValueError("it has fewer vectors than words")
    return matrix[:size]


def _subwords(wv: _Object, name: str) -> Subwords | None:
    if pickles.attributes(wv.attributes.get("_subwords")):
        return _our_subwords(wv.part("_subwords"))
    table, facts = wv.matrix("vectors_ngrams", "syn0_ngrams"), wv.scalars()
    if table is None or not len(table):
        return None
    if not facts.get("compatible_hash"):
        warn(f"{name} is from a gensim that hashed n-grams in its own way. Only its known words' vectors are read.")
        return None
    subwords = Subwords((max(int(facts["min_n"]), 0), max(int(facts["max_n"]), 0)), table, buckets=len(table))
    if facts["bucket"] == len(table):
        return subwords
    # Version 3.7.0 kept only the buckets in use.
    keys, rows = np.array(
        sorted(tuple(int(pickles.plain(n)) for n in pair) for pair in pickles.pairs(wv.attributes["hash2index"]))
    ).T
    lists: Any = {
        "keys": keys.astype(np.uint64),
        "rows": rows.astype(np.int32),
        "weights": np.ones(len(keys), np.float32),
    }
    return replace(subwords, buckets=int(np.uint32(max(facts["bucket"], 1))), **lists)


def _our_subwords(saved: _Object) -> Subwords:
    """Read the subwords of a model of `w2v.compat` that a script has pickled."""
    (low, high), table = map(int, saved.get("sizes")), saved.matrix("table")
    keys, rows, weights = (saved.get(name) for name in ("keys", "rows", "weights"))
    buckets = int(saved.get("buckets"))
    if table is None or not (len(table) == buckets if keys is None else keys.shape == rows.shape == weights.shape):
        raise ValueError("its n-grams make no sense")
    return Subwords((low, high), table, keys, rows, weights, buckets, bool(saved.get("unit")))


def _attributes(pickled: _Object, wv: _Object) -> dict[str, Any]:
    facts = pickled.part("vocabulary").scalars() | pickled.part("trainables").scalars() | pickled.scalars()
    facts |= {key: value for key, value in wv.scalars().items() if key in ("min_n", "max_n")}
    return ({"epochs": facts["iter"]} if "iter" in facts else {}) | facts


def _outputs(pickled: _Object, model: Model, facts: dict[str, Any], columns: dict[str, Any]) -> dict[str, Any]:
    owner, size = pickled.part("trainables") if "trainables" in pickled.attributes else pickled, len(model.words)
    try:
        w_out = owner.matrix("syn1neg") if facts.get("negative") else None
        w_tree = owner.matrix("syn1") if facts.get("hs") and {"code", "point"} <= columns.keys() and size > 1 else None
    except _MissingFile as error:
        warn(f"{error} Without it the model answers queries, but further training is less exact.")
        return {}
    if any(matrix is not None and matrix.shape != (size, model.dim) for matrix in (w_out, w_tree)):
        inform("The output weights do not fit the words, so they are left out.")
        return {}
    if w_tree is None:
        return {"w_out": w_out}
    if isinstance(ours := pickled.attributes.get("_tree"), pickles.Thing):
        tree = Tree(*(pickles.plain(links).astype(np.int32) for links in ours.args))
        tree.check()
        return {"w_out": w_out, "w_tree": w_tree[: len(tree.inner)], "tree": tree}
    return {"w_out": w_out, "w_tree": w_tree[size - 2 :: -1], "tree": _tree(columns["code"], columns["point"])}


def _tree(codes: list[Any], points: list[Any]) -> Tree:
    """Rebuild the Huffman tree from each word's points and code: the nodes from the root down, and their branches."""
    paths = []
    for code, point in zip(map(pickles.plain, codes), map(pickles.plain, points), strict=True):
        if not 0 < len(code) == len(point) <= MAX_DEPTH or code.ndim + point.ndim != 2:
            raise ValueError("its tree makes no sense")
        paths.append(2 * (len(codes) - 2 - point.astype(np.int32)) + code.astype(np.int32))
    links, ends = np.concatenate(paths), np.cumsum([len(path) for path in paths])
    above = np.roll(links, 1)
    above[np.append(0, ends[:-1])] = ROOT
    tree = Tree(links[ends - 1], np.full(len(codes) - 1, ROOT, np.int32))
    tree.inner[links >> 1] = above
    tree.check()
    return tree


def _finite(model: Model, name: str) -> Model:
    keep = np.isfinite(model.norms)
    if keep.all():
        return model
    first = model.words[keep.argmin()][:60]
    message = f"{name} has NaN or infinity in {plural((~keep).sum(), 'vector')}, such as that of {first!r}."
    if not keep.any():
        raise W2VError(f"{message} None is usable: the training diverged. Train again at a lower rate.")
    warn(f"{message} They were left out.")
    return model.of_rows(np.flatnonzero(keep))


def _side_file(path: str, mapped: bool | None) -> np.ndarray:
    if split_member(path)[1]:
        with suppress(W2VError), open_bytes(path) as member:
            return np.load(io.BytesIO(member.read()), allow_pickle=False)
    if not Path(path).is_file():
        raise _MissingFile(f"{path} is missing: gensim saves large arrays beside the model. Copy that file too.")
    try:
        if path.endswith(".npy"):
            return np.asarray(np.load(path, mmap_mode="r" if should_map(path, mapped) else None, allow_pickle=False))
        with np.load(path, allow_pickle=False) as archive:
            return archive["val"]
    except MemoryError:
        raise
    except Exception as error:  # NumPy passes on whatever its parsers of zip files and of headers raise
        raise DamagedFileError(f"{path} is cut short or damaged. Get a whole copy of the file.") from error


# gensim's view of a model, in a record's terms. Its files and `w2v.compat` both need this.


_TAGS = "dv_"


def settings_of(attributes: dict[str, Any], dim: int) -> dict[str, Any]:
    """Return the settings that w2v would have saved."""
    settings = {ours: attributes[theirs] for ours, theirs in SETTINGS.items() if attributes.get(theirs) is not None}
    objective = ("both" if settings.get("negatives") else "hierarchical") if attributes.get("hs") else "negative"
    if objective == "hierarchical":
        settings.pop("negatives", None)
        settings.pop("noise_power", None)
    if settings.get("sample", 0) >= 1:  # a count, which w2v has no setting for
        del settings["sample"]
    if isinstance(settings.get("window"), Real):
        settings["window"] = min(settings["window"], MOST_WINDOW)
    kind = {"algorithm": "skipgram" if attributes.get("sg") else "cbow", "objective": objective}
    return kind | settings | {"dim": dim, "vectors": "input"}


def real_counts(counts: np.ndarray | None) -> np.ndarray | None:
    """Return the counts, or None if gensim made them up, as n, n - 1 and so on down to 1. Rows added by hand have 0."""
    if counts is None or np.array_equal(counts, (counts[0] - np.arange(len(counts))).clip(0)):
        return None
    return counts


def tags_as_extras(tags: Model) -> dict[str, Any]:
    """Turn Doc2Vec's second table into extras of the first, where it is kept."""
    words = Words.of(tags.words)
    parts = tags.extras | {"vectors": tags.vectors, "words": words.data, "word_offsets": words.offsets}
    return {_TAGS + name: part for name, part in parts.items() if name != "class"}


def tags_in_extras(extras: dict[str, Any]) -> Model | None:
    parts = {name.removeprefix(_TAGS): part for name, part in extras.items() if name.startswith(_TAGS)}
    if not parts:
        return None
    words, vectors = Words(parts.pop("words"), parts.pop("word_offsets")), parts.pop("vectors")
    if vectors.ndim != 2 or len(vectors) != len(words):
        raise ValueError("its tags do not fit their vectors")
    return Model(words, vectors, np.zeros(len(words), np.int64), extras=parts)
