"""The half of KeyedVectors that holds and edits keys, vectors and what is known of each."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from w2v.compat.arguments import OldNames, refuse_unknown, require_default
from w2v.formats.record import row_norms
from w2v.formats.subwords import Subwords
from w2v.training.weights import randomize

ONE_KEY = (str, int, np.integer)


class Table(OldNames):
    _OLD: ClassVar[dict[str, str]] = {
        "vocab": "key_to_index, with get_vecattr(key, 'count')",
        "index2word": "index_to_key",
        "index2entity": "index_to_key",
        "syn0": "vectors",
        "syn0norm": "get_normed_vectors()",
        "vectors_norm": "get_normed_vectors()",
        "add": "add_vectors",
        "accuracy": "evaluate_word_analogies",
        "wv": "the KeyedVectors itself",
    }

    def __init__(self, vector_size: int, count: int = 0, dtype: Any = np.float32, mapfile_path: None = None) -> None:
        require_default("mapfile_path", mapfile_path, None, "vectors are mapped only by load(path, mmap='r')")
        self.vector_size, self.next_index = vector_size, 0
        self.index_to_key: list[Any] = [None] * count
        self.key_to_index: dict[Any, int] = {}
        self.vectors = np.zeros((count, vector_size), dtype)
        self.expandos: dict[str, np.ndarray] = {}
        self.vectors_lockf = np.ones(1, np.float32)  # for each row, or for all: 0 keeps it from being trained
        self._subwords: Subwords | None = None

    @property
    def vectors(self) -> np.ndarray:
        """A row for each key. After writing into it, call `fill_norms(force=True)`."""
        return self._vectors

    @vectors.setter
    def vectors(self, matrix: np.ndarray) -> None:
        self._vectors = matrix
        self.norms: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __contains__(self, key: Any) -> bool:
        return self._subwords is not None or self.has_index_for(key)

    def __getitem__(self, keys: Any) -> np.ndarray:
        if self._is_one(keys):
            return self.get_vector(keys)
        return np.vstack([self.get_vector(key) for key in keys])

    def __setitem__(self, keys: Any, weights: Any) -> None:
        self.add_vectors(keys, weights, replace=True)

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    def get_index(self, key: Any, default: int | None = None) -> int:
        """The key's row. A number that is no key stands for that row."""
        row = self.key_to_index.get(key, -1)
        if row < 0 and isinstance(key, int | np.integer) and 0 <= key < len(self):
            return int(key)
        if row < 0 and default is None:
            raise KeyError(f"Key {key!r} not present")
        return row if row >= 0 or default is None else default

    def has_index_for(self, key: Any) -> bool:
        """Whether the key has a row of its own."""
        return self.get_index(key, -1) >= 0

    def get_vector(self, key: Any, norm: bool = False, **unknown: Any) -> np.ndarray:
        """Read-only. With subwords an unseen word gets a vector too, which is zeros if none of its n-grams is known."""
        refuse_unknown("get_vector", unknown)
        if self._subwords and isinstance(key, str) and key not in self.key_to_index:
            vector = self._subwords.compose(key)[0]
        else:
            vector = self.vectors[self.get_index(key)]
        vector = unit(vector) if norm else vector
        vector.flags.writeable = False
        return vector

    word_vec = get_vector

    def get_mean_vector(
        self,
        keys: Any,
        weights: Any = None,
        pre_normalize: bool = True,
        post_normalize: bool = False,
        ignore_missing: bool = True,
    ) -> np.ndarray:
        """The weighted mean. An array among the keys is taken as it is."""
        weights = [1.0] * len(keys) if weights is None else weights
        if not len(keys) or len(weights) != len(keys):
            raise ValueError("A mean needs at least one key, and as many weights as keys.")
        mean, total = np.zeros(self.vector_size, self.vectors.dtype), 0.0
        for key, weight in zip(keys, weights, strict=True):
            if isinstance(key, np.ndarray) or not ignore_missing or key in self:
                mean += weight * (key if isinstance(key, np.ndarray) else self.get_vector(key, pre_normalize))
                total += abs(float(weight))
        return unit(mean) if post_normalize else mean / (total or 1)

    def fill_norms(self, force: bool = False) -> None:
        """Work out `norms`, the length of each vector, which queries keep."""
        if force or self.norms is None:
            self.norms = row_norms(self.vectors)

    def get_normed_vectors(self) -> np.ndarray:
        """A copy of `vectors`, with each row scaled to length 1."""
        self.fill_norms(force=True)
        return self.vectors / self._lengths()[:, None]

    def unit_normalize_all(self) -> None:
        """Scale each vector to length 1, for good."""
        self.vectors = self.get_normed_vectors().astype(self.vectors.dtype, copy=False)

    def init_sims(self, replace: bool = False) -> None:
        """The old name of `fill_norms`, or with `replace`, of `unit_normalize_all`."""
        self.unit_normalize_all() if replace else self.fill_norms()

    def get_vecattr(self, key: Any, attr: str) -> Any:
        """What is known of a key, such as its "count"."""
        return self.expandos[attr][self.get_index(key)]

    def set_vecattr(self, key: Any, attr: str, val: Any) -> None:
        """All keys' values of one `attr` have the same type."""
        self.allocate_vecattrs([attr], [object if isinstance(val, str) else type(val)])
        self.expandos[attr][self.get_index(key)] = val

    def allocate_vecattrs(self, attrs: Iterable[str] | None = None, types: Iterable[Any] | None = None) -> None:
        """Give these attributes, or else all that there are, a place for each key."""
        attrs = list(self.expandos if attrs is None else attrs)
        for attr, kind in zip(attrs, types or [self.expandos[attr].dtype for attr in attrs], strict=True):
            old = self.expandos.get(attr, np.zeros(0, kind))
            if attr not in self.expandos or len(old) != len(self) or not np.can_cast(kind, old.dtype, "same_kind"):
                self.expandos[attr] = np.zeros(len(self), np.result_type(old.dtype, kind))
                self.expandos[attr][: len(old)] = old[: len(self)]

    def add_vector(self, key: Any, vector: Any) -> int:
        """Put one key in the next row that `count` set aside, or else after the last. Returns its row."""
        row = self.next_index
        if row < len(self) and self.index_to_key[row] is None and key not in self.key_to_index:
            self.index_to_key[row], self.key_to_index[key], self.next_index = key, row, row + 1
        self.add_vectors([key], [vector], replace=True)
        return self.key_to_index[key]

    def add_vectors(
        self, keys: Any, weights: Any, extras: Mapping[str, Any] | None = None, replace: bool = False
    ) -> None:
        """Add new keys. Those that are there already keep their vectors, unless `replace`."""
        keys = [keys] if self._is_one(keys) else list(keys)
        weights = np.atleast_2d(weights) if len(keys) else np.zeros((0, self.vector_size))
        if weights.shape != (len(keys), self.vector_size):
            raise ValueError(
                f"{len(keys)} key(s) of vector_size {self.vector_size} cannot take weights of shape {weights.shape}."
            )
        size = len(self)
        self._append(key for key in dict.fromkeys(keys) if key not in self.key_to_index)
        rows = np.array([self.key_to_index[key] for key in keys], np.int64)
        chosen = slice(None) if replace else rows >= size
        self.vectors = np.pad(self.vectors, ((0, len(self) - size), (0, 0))) if len(self) > size else self.vectors
        self.vectors[rows[chosen]] = weights[chosen]
        for attr, values in dict(extras or {}).items():
            column = np.asarray(values)
            self.allocate_vecattrs([attr], [object if column.dtype.kind == "U" else column.dtype])
            self.expandos[attr][rows[chosen]] = column[chosen]

    def resize_vectors(self, seed: int = 0) -> None:
        """Give small random vectors to the keys that have none yet."""
        new = np.empty((len(self) - len(self.vectors), self.vector_size), self.vectors.dtype)
        randomize(new, seed + len(self.vectors))
        self.vectors = np.concatenate([self.vectors, new]) if len(self.vectors) else new
        self.allocate_vecattrs()

    def sort_by_descending_frequency(self) -> None:
        """Reorder the rows by their "count"."""
        order = np.argsort(self.expandos["count"], kind="stable")[::-1]
        keys, self.index_to_key, self.key_to_index = self.index_to_key, [], {}
        self._append(keys[row] for row in order)
        self.vectors, self.expandos = self.vectors[order], {attr: own[order] for attr, own in self.expandos.items()}

    def vectors_for_all(self, keys: Iterable[Any], allow_inference: bool = True, copy_vecattrs: bool = False) -> Self:
        """New KeyedVectors of just these keys, in this order, less those that have no vector."""
        found = [key for key in dict.fromkeys(keys) if key in (self if allow_inference else self.key_to_index)]
        others = type(self)(self.vector_size, dtype=self.vectors.dtype)
        others.add_vectors(found, [self.get_vector(key) for key in found])
        others.expandos["count"] = np.zeros(len(found), np.int64)
        rows = np.array([self.get_index(key, -1) for key in found], np.int64)
        if copy_vecattrs:
            others.expandos |= {attr: np.where(rows >= 0, own[rows], 0) for attr, own in self.expandos.items()}
        return others

    def _is_one(self, keys: Any) -> bool:
        return isinstance(keys, (*ONE_KEY, bytes)) or (isinstance(keys, tuple) and keys in self.key_to_index)

    def _append(self, keys: Iterable[Any]) -> None:
        new, size = list(keys), len(self)
        self.index_to_key += new
        self.key_to_index.update(zip(new, range(size, len(self)), strict=True))
        self.allocate_vecattrs()

    def _lengths(self) -> np.ndarray:
        """To divide by. A row of zeros then has a cosine of 0 with everything."""
        self.fill_norms()
        return np.maximum(self.norms, np.float32(1e-30))  # type: ignore[arg-type]


def unit(vector: np.ndarray) -> np.ndarray:
    return vector / (float(np.linalg.norm(vector.astype(np.float64))) or 1)
