"""This module saves gensim's objects as w2v's models, and loads them again.

A w2v model has the commonest words first. What gensim's view needs beyond it is in its extras, with rows in gensim's
order: the "class" and its "attributes", which keys are not strings ("literal"), each "attr_" of the keys, the
"lockf", vectors that are not float32 ("exact"), and if the two orders differ, the "rows" that the model's words had.
"""

import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from w2v.compat.arguments import in_gensims_terms, note_needless
from w2v.errors import W2VError
from w2v.formats.detect import read_vectors
from w2v.formats.native import write_model
from w2v.formats.writing import overwriting
from w2v.model.model import Model
from w2v.support.locks import claimed
from w2v.vectors import Vectors


class Saved:
    """This base gives `save` and `load` to a class that can be made into a w2v model, and from one."""

    _CLASSES: ClassVar[dict[str, Any]] = {}
    _HOLDS_ONLY_VECTORS: ClassVar[bool] = False

    def __init_subclass__(cls) -> None:
        Saved._CLASSES.setdefault(cls.__name__, cls)

    def to_w2v(self) -> Vectors:
        """Return a copy as `w2v.Vectors`, for w2v's own queries, pictures and formats.

        It has the commonest words first.
        """
        with in_gensims_terms():
            return Vectors._of(self._to_model(copy=True).by_count())

    def save(
        self,
        fname_or_handle: Any,
        separately: Any = None,
        sep_limit: int | None = None,
        ignore: Any = (),
        pickle_protocol: int | None = None,
    ) -> None:
        """Write one w2v model file, which every w2v command opens. It is no pickle, so gensim cannot."""
        note_needless(
            separately=(separately, None), sep_limit=(sep_limit, None), pickle_protocol=(pickle_protocol, None)
        )
        if ignore:
            raise ValueError("ignore= cannot be honoured: a model is saved whole. For less, save model.wv.")
        with in_gensims_terms():
            write_to(fname_or_handle, lambda path: write_model(path, self._to_model(copy=False).by_count()))

    @classmethod
    def load(cls, fname: Any, mmap: str | None = None) -> Any:
        """Open what `save` wrote, a w2v model, or gensim's own file, of which no code is run.

        As in gensim, the result has the class that was saved. `mmap="r"` maps the vectors, which are then read-only.
        """
        if mmap not in (None, "r"):
            raise ValueError(f"mmap={mmap!r} cannot be honoured: a file is never changed in place. Pass 'r' or None.")
        with in_gensims_terms():
            stored = read_vectors(fname, mapped=True if mmap else None, with_tags=True)
            if not mmap:
                stored.verify()
            saved = cls._CLASSES.get(str(stored.extras.get("class")), cls)
            if saved._HOLDS_ONLY_VECTORS and stored.subwords:
                saved = cls._CLASSES["FastTextKeyedVectors"]
            kind = cls if issubclass(cls, saved) else saved
            lacks_outputs = stored.w_out is None and not (stored.tree or stored.tying) and "class" not in stored.extras
            if not cls._HOLDS_ONLY_VECTORS and (kind._HOLDS_ONLY_VECTORS or lacks_outputs):
                raise AttributeError(f"{fname} holds only vectors, and no {cls.__name__}. Use KeyedVectors.load.")
            try:
                return kind._from_model(_in_saved_order(stored), mapped=bool(mmap))
            except (TypeError, ValueError, LookupError, SyntaxError, OverflowError) as error:
                raise W2VError(f"{fname} is damaged ({error}). Copy it again.") from error

    def _to_model(self, *, copy: bool) -> Model:
        raise NotImplementedError

    @classmethod
    def _from_model(cls, stored: Model, *, mapped: bool) -> Self:
        raise NotImplementedError


def write_to(target: Any, write: Callable[[Path], None]) -> None:
    """Have `write` make a file for `target`, which is an open file, or a path whose ending may ask for compression."""
    is_path = isinstance(target, str | os.PathLike)
    if is_path and Path(target).suffix.lower() not in (".gz", ".bz2", ".xz"):
        with claimed(target):
            return write(Path(target))
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "model"))
        with path.open("rb") as file, overwriting(Path(target)) if is_path else nullcontext(target) as copy:
            shutil.copyfileobj(file, copy)


def _in_saved_order(stored: Model) -> Model:
    if "rows" not in stored.extras:
        return stored
    if len(stored.extras["rows"]) != len(stored.words):
        raise ValueError("its order of rows does not fit")
    ordered = stored.of_rows(np.argsort(stored.extras["rows"]))
    ordered.extras.update(stored.extras)
    return ordered
