"""Between gensim's objects and w2v's records.

A record has the commonest words first. What gensim's view needs beyond it is in its extras, with rows in gensim's
order: the "class" and its "attributes", which keys are not strings ("literal"), each "attr_" of the keys, the
"lockf", vectors that are not float32 ("exact"), and if the two orders differ, the "rows" that the record's words had.
"""

import ast
import json
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from w2v.compat.arguments import in_gensims_terms, note_needless, refuse_unknown
from w2v.errors import W2VError, warn
from w2v.formats.detect import read_vectors
from w2v.formats.gensim import real_counts
from w2v.formats.native import write_model
from w2v.formats.writing import overwriting
from w2v.model.model import Model
from w2v.support.locks import claimed
from w2v.text.tokenizer import Tokenizer
from w2v.vectors import Vectors

if TYPE_CHECKING:
    from w2v.compat.keyed_vectors import KeyedVectors

_DERIVED = ("code", "point")  # the tree has them


class Saved:
    """Saving and loading, for a class that can be made into a record and from one."""

    _CLASSES: ClassVar[dict[str, Any]] = {}
    _HOLDS_ONLY_VECTORS: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        Saved._CLASSES.setdefault(cls.__name__, cls)

    def to_w2v(self) -> Vectors:
        """A copy as `w2v.Vectors`, for w2v's own queries, pictures and formats. It has the commonest words first."""
        with in_gensims_terms():
            return Vectors._of(self._record(copy=True).by_count())

    def save(
        self,
        fname_or_handle: Any,
        separately: Any = None,
        sep_limit: int | None = None,
        ignore: Any = (),
        pickle_protocol: int | None = None,
    ) -> None:
        """As one w2v model file, which every w2v command opens. It is no pickle, so gensim cannot."""
        note_needless(
            separately=(separately, None), sep_limit=(sep_limit, None), pickle_protocol=(pickle_protocol, None)
        )
        if ignore:
            raise ValueError("ignore= cannot be honoured: a model is saved whole. For less, save model.wv.")
        with in_gensims_terms():
            write_to(fname_or_handle, lambda path: write_model(path, self._record(copy=False).by_count()))

    @classmethod
    def load(cls, fname: Any, mmap: str | None = None, **unknown: Any) -> Any:
        """Open what `save` wrote, a w2v model, or gensim's own file, of which no code is run.

        As in gensim, the result has the class that was saved. `mmap="r"` maps the vectors, which are then read-only.
        """
        refuse_unknown("load", unknown)
        if mmap not in (None, "r"):
            raise ValueError(f"mmap={mmap!r} cannot be honoured: a file is never changed in place. Pass 'r' or None.")
        with in_gensims_terms():
            record = read_vectors(fname, mapped=True if mmap else None, with_tags=True)
            if not mmap:
                record.verify()
            saved = cls._CLASSES.get(str(record.extras.get("class")), cls)
            if saved._HOLDS_ONLY_VECTORS and record.subwords:
                saved = cls._CLASSES["FastTextKeyedVectors"]
            kind = cls if issubclass(cls, saved) else saved
            lacks_outputs = record.w_out is None and not (record.tree or record.tying) and "class" not in record.extras
            if not cls._HOLDS_ONLY_VECTORS and (kind._HOLDS_ONLY_VECTORS or lacks_outputs):
                raise AttributeError(f"{fname} holds only vectors, and no {cls.__name__}. Use KeyedVectors.load.")
            try:
                return kind._from_record(_in_saved_order(record), mapped=bool(mmap))
            except (TypeError, ValueError, LookupError, SyntaxError, OverflowError) as error:
                raise W2VError(f"{fname} is damaged ({error}). Copy it again.") from error

    def _record(self, *, copy: bool) -> Model:
        raise NotImplementedError

    @classmethod
    def _from_record(cls, record: Model, *, mapped: bool) -> Self:
        raise NotImplementedError


def write_to(target: Any, write: Callable[[Path], None]) -> None:
    """`target` is an open file, or a path whose ending may ask for compression."""
    is_path = isinstance(target, str | os.PathLike)
    if is_path and Path(target).suffix.lower() not in (".gz", ".bz2", ".xz"):
        with claimed(target):
            return write(Path(target))
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "model"))
        with path.open("rb") as file, overwriting(Path(target)) if is_path else nullcontext(target) as copy:
            shutil.copyfileobj(file, copy)


def filled_rows(wv: "KeyedVectors") -> slice | list[int]:
    """All but those that were set aside and never filled, which hold None. A key may be None too."""
    empty = {row for row, key in enumerate(wv.index_to_key) if key is None} - {wv.key_to_index.get(None)}
    return [row for row in range(len(wv)) if row not in empty] if empty else slice(len(wv))


def record_of(wv: "KeyedVectors", *, copy: bool) -> Model:
    rows = filled_rows(wv)
    keys = np.fromiter(wv.index_to_key, object)[rows].tolist()
    if not keys:
        raise W2VError("There are no vectors yet. Call build_vocab or add_vectors first.")
    if len(wv.vectors) < len(wv):
        raise W2VError(f"There are {len(wv):,} keys, but only {len(wv.vectors):,} vectors. Call resize_vectors first.")
    wv.allocate_vecattrs()
    words = [key if isinstance(key, str) else _literal(key) for key in keys]
    literal = [not isinstance(key, str) for key in keys]
    if len(set(words)) < len(words):
        raise W2VError(f"Two keys are both written {Counter(words).most_common(1)[0][0]!r}. Make all keys strings.")
    extras: dict[str, Any] = {"class": "KeyedVectors", "literal": np.array(literal, np.uint8)}
    extras |= {
        f"attr_{attr}": _storable(attr, column[rows]) for attr, column in wv.expandos.items() if attr not in _DERIVED
    }
    if wv.vectors.dtype in (np.float16, np.float64):
        extras["exact"] = wv.vectors[rows]
    if (wv.vectors_lockf != 1).any():
        extras["lockf"] = np.asarray(wv.vectors_lockf, np.float32)
    vectors = wv.vectors[rows].astype(np.float32, order="C", copy=copy)
    counts = real_counts(extras["attr_count"].astype(np.int64)) if "attr_count" in extras else None
    return Model(
        words, vectors, counts, tokenizer=Tokenizer("whitespace").saved(), subwords=wv._subwords, extras=extras
    )


def fill(wv: "KeyedVectors", record: Model, vectors: np.ndarray, *, mapped: bool) -> None:
    """Into an empty table."""
    keys: list[Any] = list(record.words)
    extras = record.extras
    for row in np.flatnonzero(extras.get("literal", ())).tolist():
        keys[row] = int(keys[row]) if keys[row].isdecimal() else ast.literal_eval(keys[row])
    wv._append(keys)
    if "exact" in extras and np.array_equal(extras["exact"].astype(np.float32), vectors):  # unless changed since
        vectors = extras["exact"]
    wv.vectors, wv._subwords = vectors if mapped else np.array(vectors), record.subwords
    columns = {"count": np.arange(len(keys), 0, -1) if record.counts is None else record.counts}
    columns |= {name[5:]: column for name, column in extras.items() if name.startswith("attr_")}
    for attr, values in columns.items():
        column = np.array(values) if isinstance(values, np.ndarray) else np.fromiter(values, object)
        wv.expandos[attr] = column.reshape(len(keys))
    wv.vectors_lockf = np.array(extras.get("lockf", wv.vectors_lockf))


def _in_saved_order(record: Model) -> Model:
    if "rows" not in record.extras:
        return record
    if len(record.extras["rows"]) != len(record.words):
        raise ValueError("its order of rows does not fit")
    ordered = record.of_rows(np.argsort(record.extras["rows"]))
    ordered.extras.update(record.extras)
    return ordered


def _literal(key: Any) -> str:
    def plain(part: Any) -> Any:
        return (
            tuple(map(plain, part))
            if isinstance(part, tuple)
            else part.item()
            if isinstance(part, np.generic)
            else part
        )

    if isinstance(key, int | np.integer):
        return str(key)
    try:
        ast.literal_eval(text := repr(plain(key)))
    except (ValueError, SyntaxError):
        raise W2VError(f"The key {key!r:.60} cannot be saved. Use strings, numbers, or tuples of those.") from None
    return text


def _storable(attr: str, column: np.ndarray) -> Any:
    if column.dtype.kind in "iuf":
        return column.astype(np.float64 if column.dtype.kind == "f" else np.int64)
    try:
        return json.loads(json.dumps(column.tolist()))
    except TypeError:
        warn(f"The keys' attribute {attr!r} was not saved: only numbers, strings, and lists and dicts of those can be.")
        return [0] * len(column)
