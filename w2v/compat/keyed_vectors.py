"""This module has KeyedVectors: keys with their vectors, the questions that they answer, and their files."""

import ast
import codecs
import json
import math
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain, starmap
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from w2v.analysis.evaluate import Analogies, Pairs, correlations, read_testset, solves_analogies
from w2v.compat.arguments import in_gensims_terms, require_default
from w2v.compat.saving import Saved
from w2v.errors import W2VError, plural, warn
from w2v.formats.detect import read_vectors
from w2v.formats.gensim import real_counts
from w2v.formats.word2vec import read_counts, write_binary, write_counts, write_text
from w2v.formats.writing import as_fields, overwriting
from w2v.io.open import open_bytes
from w2v.model.matrices import row_norms, unit
from w2v.model.model import Model
from w2v.model.subwords import Subwords
from w2v.query.lexicon import first_rows
from w2v.query.search import cos_mul, top_rows
from w2v.support.importing import require
from w2v.text.tokenizer import Tokenizer
from w2v.training.weights import randomize

ONE_KEY = (str, int, np.integer)


class Correlation(NamedTuple):
    statistic: float
    pvalue: float

    @property
    def correlation(self) -> float:
        return self.statistic


class _RowViews(dict[int, np.ndarray]):
    """These are read-only views of a matrix's rows.

    The commonest words' are kept, since making one is most of a look-up.
    """

    def __init__(self, matrix: np.ndarray) -> None:
        self._matrix = matrix

    def __missing__(self, row: int) -> np.ndarray:
        view = self._matrix[row]
        view.setflags(write=False)
        if row < 100_000:
            self[row] = view
        return view


class KeyedVectors(Saved):
    """These are keys with their vectors. `count` sets rows aside for `add_vector`.

    `wv[key]` is a key's vector, or a matrix for a list of keys, and can be assigned. An unknown key raises KeyError.
    `index_to_key` and `key_to_index` relate keys and rows.
    """

    _HOLDS_ONLY_VECTORS = True
    norms: np.ndarray | None
    _edits = 0  # how often the vectors have changed under the norms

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
        """This has a row for each key. After writing into it, call `fill_norms(force=True)`."""
        return self._vectors

    @vectors.setter
    def vectors(self, matrix: np.ndarray) -> None:
        self._vectors, self._views = matrix, _RowViews(matrix)
        self._forget_norms()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_views"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _views=_RowViews(state["_vectors"]))

    def __len__(self) -> int:
        return len(self.index_to_key)

    def __contains__(self, key: Any) -> bool:
        return key in self.key_to_index or self._has_no_row_but_a_vector(key)

    def __getitem__(self, keys: Any) -> np.ndarray:
        try:  # scripts do this millions of times
            return self._views[self.key_to_index[keys]]
        except (KeyError, TypeError):
            return self.get_vector(keys) if self._is_one(keys) else self._rows_for(list(keys))

    def __setitem__(self, keys: Any, weights: Any) -> None:
        self.add_vectors(keys, weights, replace=True)

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vector_size={self.vector_size}, {len(self)} keys>"

    def get_index(self, key: Any, default: int | None = None) -> int:
        """Return the key's row. A number that is no key stands for that row."""
        row = self.key_to_index.get(key, -1)
        if row < 0 and isinstance(key, int | np.integer) and 0 <= key < len(self):
            return int(key)
        if row < 0 and default is None:
            raise KeyError(f"Key {key!r} not present")
        return row if row >= 0 or default is None else default

    def has_index_for(self, key: Any) -> bool:
        """Return whether the key has a row of its own."""
        return self.get_index(key, -1) >= 0

    def get_vector(self, key: Any, norm: bool = False) -> np.ndarray:
        """Return a key's vector, read-only.

        With subwords an unseen word has one too, which is zeros if no n-gram is known.
        """
        if (row := self.key_to_index.get(key)) is not None:
            vector = self._views[row]
        elif isinstance(key, str) and (subwords := self._ngrams()):
            vector = subwords.compose(key)[0]
        else:
            vector = self._vectors[self.get_index(key)]
        if norm:
            vector = vector / (_length(vector) or 1)
        vector.setflags(write=False)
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
        """Return the weighted mean. An array among the keys is taken as it is."""
        if not len(keys) or (weights is not None and len(weights) != len(keys)):
            raise ValueError("A mean needs at least one key, and as many weights as keys.")
        shares = None if weights is None else np.asarray(weights, self._vectors.dtype)
        if shares is None and set(map(type, keys)) <= {str, np.str_} and ignore_missing and self._ngrams() is None:
            vectors = self._vectors.take([row for row in map(self.key_to_index.get, keys) if row is not None], 0)
            total: float = len(vectors)
            mean = _sum_of_units(vectors) if pre_normalize else np.add.reduce(vectors)
        else:
            mean, total = self._weighted_sum(keys, shares, pre_normalize, ignore_missing)
        mean /= (_length(mean) if post_normalize else total) or 1
        return mean

    def fill_norms(self, force: bool = False) -> None:
        """Work out `norms`, the length of each vector, which queries keep."""
        while force or self.norms is None:
            edits, force = self._edits, False
            self.norms = row_norms(self.vectors)
            if edits != self._edits:  # by a thread that trains
                self.norms = None

    def get_normed_vectors(self) -> np.ndarray:
        """Return a copy of `vectors`, with each row scaled to length 1."""
        self.fill_norms(force=True)
        return self.vectors / self._lengths()[:, None]

    def unit_normalize_all(self) -> None:
        """Scale each vector to length 1, in place."""
        self.fill_norms(force=True)
        lengths, self.vectors = self._lengths(), np.require(self.vectors, requirements="W")
        self.vectors /= lengths[:, None]

    def init_sims(self, replace: bool = False) -> None:
        """This is gensim's old name for `fill_norms`, or with `replace`, for `unit_normalize_all`."""
        if replace:
            self.unit_normalize_all()
        else:
            self.fill_norms()

    def get_vecattr(self, key: Any, attr: str) -> Any:
        """Return what is known of a key, such as its "count"."""
        return self.expandos[attr][self.get_index(key)]

    def set_vecattr(self, key: Any, attr: str, val: Any) -> None:
        """Record something of a key. All the keys' values of one `attr` have the same type."""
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
        """Put one key in the next row that `count` set aside, or else after the last. Returns its row.

        A key that is there already keeps its vector. To replace that, assign to `wv[key]`.
        """
        if key in self.key_to_index:
            return self.key_to_index[key]
        row = self.next_index
        if row < len(self) and self.index_to_key[row] is None:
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
            raise ValueError(f"The weights must have the shape {(len(keys), self.vector_size)}, not {weights.shape}.")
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
        self.vectors, self.expandos = (
            self.vectors[order],
            {attr: column[order] for attr, column in self.expandos.items()},
        )

    def vectors_for_all(self, keys: Iterable[Any], allow_inference: bool = True, copy_vecattrs: bool = False) -> Self:
        """Return new KeyedVectors of just these keys, in this order, less those that have no vector."""
        found = [key for key in dict.fromkeys(keys) if key in (self if allow_inference else self.key_to_index)]
        others = type(self)(self.vector_size, dtype=self.vectors.dtype)
        others.add_vectors(found, [self.get_vector(key) for key in found])
        others.expandos["count"] = np.zeros(len(found), np.int64)
        rows = np.array([self.get_index(key, -1) for key in found], np.int64)
        if copy_vecattrs:
            others.expandos |= {attr: np.where(rows >= 0, column[rows], 0) for attr, column in self.expandos.items()}
        return others

    # Questions, by exact keys and plain cosines

    def most_similar(
        self,
        positive: Any = None,
        negative: Any = None,
        topn: int | None = 10,
        clip_start: int = 0,
        clip_end: int | None = None,
        restrict_vocab: int | None = None,
        indexer: Any = None,
    ) -> Any:
        """Return (key, cosine) for the keys nearest to the sum of `positive` less `negative`, without those.

        Each is a key, a vector, or a list of those or of (key, weight). With topn=None, every row's cosine.
        """
        terms = [(term, 1.0) for term in self._listed(positive)] + [(term, -1.0) for term in self._listed(negative)]
        terms = [(term, sign) if isinstance(term, np.ndarray) or self._is_one(term) else term for term, sign in terms]
        keys, weights = [key for key, _ in terms], [weight for _, weight in terms]
        mean = self.get_mean_vector(keys, weights, post_normalize=True, ignore_missing=False)
        if indexer is not None and topn is not None:
            return indexer.most_similar(mean, topn)
        rows = slice(0, restrict_vocab) if restrict_vocab else slice(clip_start, clip_end or None)
        return self._best(self.vectors[rows] @ mean / self._lengths()[rows], topn, keys, rows.start)

    def most_similar_cosmul(
        self, positive: Any = None, negative: Any = None, topn: int | None = 10, restrict_vocab: int | None = None
    ) -> Any:
        """Rank as `most_similar` does, but by 3CosMul: the product of the positive cosines over that of the negative
        ones.
        """
        plus, minus, rows = self._listed(positive), self._listed(negative), slice(restrict_vocab or None)
        if not plus:
            raise ValueError("3CosMul needs at least one positive key.")
        terms = (key if isinstance(key, np.ndarray) else self.get_vector(key, norm=True) for key in plus + minus)
        cosines = np.array([self.vectors[rows] @ term / self._lengths()[rows] for term in terms])
        return self._best(cos_mul(cosines[: len(plus)], cosines[len(plus) :]), topn, plus + minus)

    def similar_by_key(self, key: Any, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        """Return `most_similar` for one key."""
        return self.most_similar([key], topn=topn, restrict_vocab=restrict_vocab)

    def similar_by_word(self, word: Any, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        """This is the same as `similar_by_key`."""
        return self.similar_by_key(word, topn, restrict_vocab)

    def similar_by_vector(self, vector: Any, topn: int | None = 10, restrict_vocab: int | None = None) -> Any:
        """Return `most_similar` for one vector."""
        return self.similar_by_key(np.asarray(vector), topn, restrict_vocab)

    def most_similar_to_given(self, key1: Any, keys_list: Sequence[Any]) -> Any:
        """Return the one of `keys_list` that is nearest."""
        return max(keys_list, key=lambda key: self.similarity(key1, key))

    def similarity(self, w1: Any, w2: Any) -> np.float32:
        """Return the cosine of two keys."""
        return _cosine(self[w1], self[w2])

    def n_similarity(self, ws1: Sequence[Any], ws2: Sequence[Any]) -> np.float32:
        """Return the cosine of the means of two lists of keys. Unknown keys are passed over."""
        if not len(ws1) or not len(ws2):
            raise ZeroDivisionError("n_similarity needs at least one key in each list.")
        return _cosine(*(self.get_mean_vector(keys, pre_normalize=False) for keys in (ws1, ws2)))

    def relative_cosine_similarity(self, wa: Any, wb: Any, topn: int = 10) -> float:
        """Return the keys' cosine, over the sum of those of `wa` with its `topn` nearest."""
        if not (nearest := self.similar_by_key(wa, topn)):
            raise ValueError("relative_cosine_similarity needs a topn of at least 1.")
        return float(self.similarity(wa, wb)) / sum(cosine for _, cosine in nearest)

    @staticmethod
    def cosine_similarities(vector_1: Any, vectors_all: Any) -> np.ndarray:
        """Return the cosine of one vector with each row of a matrix."""
        return np.dot(vectors_all, unit(np.asarray(vector_1))) / np.linalg.norm(vectors_all, axis=1).clip(1e-30)

    def distance(self, w1: Any, w2: Any) -> np.float32:
        """Return one less the cosine."""
        return 1 - self.similarity(w1, w2)

    def distances(self, word_or_vector: Any, other_words: Iterable[Any] = ()) -> np.ndarray:
        """Return the distance to each of `other_words`, or to every key."""
        vector = self[word_or_vector] if self._is_one(word_or_vector) else word_or_vector
        others = list(other_words)
        return 1 - self.cosine_similarities(vector, self[others] if others else self.vectors)

    def closer_than(self, key1: Any, key2: Any) -> list[Any]:
        """Return the keys that are nearer to `key1` than `key2` is."""
        distances, itself = self.distances(key1), self.get_index(key1)
        return [
            self.index_to_key[row]
            for row in np.flatnonzero(distances < distances[self.get_index(key2)])
            if row != itself
        ]

    def words_closer_than(self, word1: Any, word2: Any) -> list[Any]:
        """This is gensim's old name for `closer_than`."""
        return self.closer_than(word1, word2)

    def rank(self, key1: Any, key2: Any) -> int:
        """Return the place of `key2` among the neighbours of `key1`, from 1."""
        return len(self.closer_than(key1, key2)) + 1

    def rank_by_centrality(self, words: Iterable[Any], use_norm: bool = True) -> list[tuple[Any, Any]]:
        """Return (cosine with their mean, key), from the most central. Unknown keys are passed over, with a warning."""
        words = list(words)
        known = [word for word in words if word in self]
        if not known:
            raise ValueError("None of the words has a vector.")
        if unknown := [word for word in words if word not in self]:
            warn(f"Passed over {plural(len(unknown), 'word')} with no vector, such as {unknown[0]!r}.")
        vectors = np.array([self.get_vector(word, use_norm) for word in known])
        return sorted(zip(vectors @ unit(vectors.mean(axis=0)), known, strict=True), reverse=True)

    def doesnt_match(self, words: Iterable[Any]) -> Any:
        """Return the key that is furthest from their mean."""
        return self.rank_by_centrality(words)[-1][1]

    def wmdistance(self, document1: Iterable[Any], document2: Iterable[Any], norm: bool = True) -> float:
        """Return Word Mover's Distance between two lists of keys, less the unknown ones. It needs the `wmd` extra."""
        bags = [Counter(key for key in document if key in self) for document in (document1, document2)]
        if not all(bags):
            return math.inf
        a, b = (np.array([self.get_vector(key, norm) for key in bag], np.float64) for bag in bags)
        costs = np.array([np.linalg.norm(b - row, axis=1) for row in a])
        return float(require("ot", "wmd").emd2(*(np.array([*bag.values()]) / bag.total() for bag in bags), costs))

    # Files

    @classmethod
    def load_word2vec_format(
        cls,
        fname: Any,
        fvocab: Any = None,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
        limit: int | None = None,
        datatype: Any = np.float32,
        no_header: bool = False,
    ) -> Self:
        """Open the C tool's text or binary format, or with `no_header`, GloVe's. `fvocab` is a file of counts."""
        if binary and no_header:
            raise ValueError("no_header=True is for text files. Leave out binary=True.")
        codecs.lookup(encoding)
        with in_gensims_terms():
            format = "binary" if binary else "glove" if no_header else None
            stored = read_vectors(
                fname, limit=limit or None, format=format, decode=lambda word: word.decode(encoding, unicode_errors)
            )
            wv = cls(stored.dim)
            vectors = stored.vectors.astype(datatype, copy=False)
            if vectors.itemsize > 4 and not binary:
                _restore_digits(fname, vectors, stored.words, lambda word: word.decode(encoding, unicode_errors))
            wv._fill(stored, vectors, mapped=vectors.flags.writeable)
            if fvocab is not None:
                with open_bytes(fvocab) as file:
                    lines = (line.decode(encoding, unicode_errors).removeprefix("\ufeff") for line in file)
                    wv.expandos["count"] = read_counts(fvocab, stored.words, lines)
        return wv

    def save_word2vec_format(
        self,
        fname: Any,
        fvocab: Any = None,
        binary: bool = False,
        total_vec: int | None = None,
        write_header: bool = True,
        prefix: str = "",
        append: bool = False,
        sort_attr: str = "count",
    ) -> None:
        """Write the C tool's text or binary format, in falling order of `sort_attr`. `fvocab` gets the counts."""
        if sort_attr not in self.expandos and (fvocab is not None or sort_attr != "count"):
            raise ValueError(f"The keys have no {sort_attr!r}, which sort_attr= and fvocab= need. See set_vecattr.")
        rows = np.arange(len(self))[self._filled_rows()]
        if sort_attr in self.expandos:
            rows = rows[np.argsort(-self.expandos[sort_attr][rows], kind="stable")]
        if len(self.key_to_index) < len(rows):  # Doc2Vec's numbers stay first, so that each keeps its row
            rows = rows[np.argsort([self.index_to_key[row] in self.key_to_index for row in rows], kind="stable")]
        words = as_fields([f"{prefix}{self.index_to_key[row]}" for row in rows.tolist()], "word2vec")
        with in_gensims_terms():
            with overwriting(Path(fname)) as file:
                _copy_old(fname, file, append)
                if write_header:
                    file.write(b"%d %d\n" % (total_vec or len(rows), self.vector_size))
                for start in range(0, len(rows), 1 << 12):
                    run = slice(start, start + (1 << 12))
                    (write_binary if binary else write_text)(file, words[run], self.vectors[rows[run]], header=False)
            if fvocab is not None:
                with overwriting(Path(fvocab)) as file:
                    _copy_old(fvocab, file, append)
                    write_counts(file, words, self.expandos[sort_attr][rows])

    def intersect_word2vec_format(
        self,
        fname: Any,
        lockf: float = 0.0,
        binary: bool = False,
        encoding: str = "utf8",
        unicode_errors: str = "strict",
    ) -> None:
        """Take from a file the vectors of the keys that are here already. With lockf=0, training leaves them alone."""
        other = KeyedVectors.load_word2vec_format(fname, None, binary, encoding, unicode_errors)
        shared = [key for key in other.index_to_key if key in self.key_to_index]
        self.add_vectors(shared, other.vectors[[other.key_to_index[key] for key in shared]], replace=True)
        self.vectors_lockf = np.resize(self.vectors_lockf, len(self))
        self.vectors_lockf[[self.key_to_index[key] for key in shared]] = lockf

    def evaluate_word_analogies(
        self,
        analogies: Any,
        restrict_vocab: int = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
        similarity_function: str = "most_similar",
    ) -> tuple[float, list[dict[str, Any]]]:
        """Return the accuracy, and each section's "correct" and "incorrect" questions, with the total last."""
        if similarity_function not in ("most_similar", "most_similar_cosmul"):
            raise ValueError("similarity_function must be 'most_similar' or 'most_similar_cosmul'.")
        method = "add" if similarity_function == "most_similar" else "mul"
        fold, keys = self._folded_keys(restrict_vocab, case_insensitive)
        rows = first_rows(keys)
        asked = {
            name: [tuple(map(fold, line)) for line in lines]
            for name, lines in _read_testset(analogies, Analogies, None).sections.items()
        }
        known = [question for question in chain.from_iterable(asked.values()) if all(word in rows for word in question)]
        is_right: dict[tuple[str, ...], bool] = {}
        if known:
            matrix, norms = self.vectors[: len(keys)].astype(np.float32, copy=False), self._lengths()[: len(keys)]
            word_of = np.array([rows[key] for key in keys])
            questions = np.array([[rows[word] for word in question] for question in known])
            is_right = dict(zip(known, solves_analogies(matrix, norms, word_of, questions, method=method), strict=True))

        def section(name: str, questions: Iterable[tuple[str, ...]]) -> dict[str, Any]:
            counted = [question for question in questions if dummy4unknown or question in is_right]
            correct = [question for question in counted if is_right.get(question)]
            incorrect = [question for question in counted if not is_right.get(question)]
            return {"section": name, "correct": correct, "incorrect": incorrect}

        total = section("Total accuracy", chain.from_iterable(asked.values()))
        accuracy = len(total["correct"]) / max(len(total["correct"]) + len(total["incorrect"]), 1)
        return accuracy, [*starmap(section, asked.items()), total]

    def evaluate_word_pairs(
        self,
        pairs: Any,
        delimiter: str = "\t",
        encoding: str = "utf8",
        restrict_vocab: int = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[Correlation, Correlation, float]:
        """Return Pearson's and Spearman's (statistic, pvalue), and the percentage of pairs with an unknown word."""
        if delimiter not in ("\t", ";", ",", "|", " ", None):
            raise ValueError(
                f"delimiter={delimiter!r} cannot be honoured. Use tabs, spaces, commas, semicolons or bars."
            )
        fold, keys = self._folded_keys(restrict_vocab, case_insensitive)
        rows, rated = first_rows(keys), _read_testset(pairs, Pairs, encoding).pairs
        scored, unknown = [], []
        for *words, gold in rated:
            if all(fold(word) in rows for word in words):
                scored.append((gold, self.similarity(*(self.index_to_key[rows[fold(word)]] for word in words))))
            else:
                unknown.append((gold, np.float32(0)))
        if dummy4unknown:
            scored += unknown
        if not scored:
            raise ValueError(f"{pairs}: the model knows both words of none of its pairs.")
        found = correlations(*np.array(scored).T)
        pearson, spearman = _with_pvalue(found["pearson"], len(scored)), _with_pvalue(found["spearman"], len(scored))
        return pearson, spearman, 100 * len(unknown) / len(rated)

    def _folded_keys(self, restrict: int, case_insensitive: bool) -> tuple[Any, list[str]]:
        """Return the function that a test set's words are compared by, and the first keys as it gives them."""
        fold = str.upper if case_insensitive else str
        return fold, [fold(str(key)) for key in self.index_to_key[:restrict]]

    def _is_one(self, keys: Any) -> bool:
        return isinstance(keys, (*ONE_KEY, bytes)) or (isinstance(keys, tuple) and keys in self.key_to_index)

    def _ngrams(self) -> Subwords | None:
        return self._subwords

    def _has_no_row_but_a_vector(self, key: Any) -> bool:
        """Return whether a key that is not listed has a vector: from subwords, or as the number of a row."""
        return self._subwords is not None or (type(key) is not str and self.has_index_for(key))

    def _rows_for(self, keys: list[Any]) -> np.ndarray:
        rows: list[Any] = list(map(self.key_to_index.get, keys))
        if rows and None not in rows:
            return self._vectors.take(rows, axis=0)
        return np.vstack([self.get_vector(key) for key in keys])

    def _weighted_sum(self, keys: Any, shares: Any, normalize: bool, ignore_missing: bool) -> tuple[np.ndarray, float]:
        """Return the weighted sum of the keys' vectors, and the total of the weights that counted."""
        mean, total = np.zeros(self.vector_size, self._vectors.dtype), 0.0
        for key, share in zip(keys, [1.0] * len(keys) if shares is None else shares.tolist(), strict=True):
            if isinstance(key, np.ndarray):
                mean += share * key
            elif not ignore_missing or key in self:
                mean += share * self.get_vector(key, normalize)
            else:
                continue
            total += abs(share)
        return mean, total

    def _append(self, keys: Iterable[Any]) -> None:
        new, size = list(keys), len(self)
        self.index_to_key += new
        self.key_to_index.update(zip(new, range(size, len(self)), strict=True))
        self.allocate_vecattrs()

    def _lengths(self) -> np.ndarray:
        """Return the norms to divide by, so that a row of zeros has a cosine of 0 with everything."""
        while (norms := self.norms) is None:
            self.fill_norms()
        return np.maximum(norms, np.float32(1e-30))

    def _forget_norms(self) -> None:
        self._edits += 1
        self.norms = None

    def _listed(self, keys: Any) -> list[Any]:
        if self._is_one(keys) or (isinstance(keys, np.ndarray) and keys.ndim == 1 and keys.dtype.kind == "f"):
            return [keys]
        return [] if keys is None else list(keys)

    def _best(self, scores: np.ndarray, topn: int | None, inputs: Iterable[Any] = (), first: int = 0) -> Any:
        """Return (key, score) for the best rows that are no inputs. `scores` are of the rows from `first` on."""
        if topn is None:
            return scores
        left_out = {self.get_index(key, -1) - first for key in inputs if not isinstance(key, np.ndarray)}
        wanted = max(int(topn), 0)
        rows = [row for row in top_rows(scores, wanted + len(left_out)).tolist() if row not in left_out]
        return [(self.index_to_key[first + row], float(scores[row])) for row in rows[:wanted]]

    # To and from w2v's own model. `saving.py` describes its extras.

    def _filled_rows(self) -> slice | list[int]:
        """Return all the rows but those that were set aside and never filled, which hold None.

        A key may be None too.
        """
        empty = {row for row, key in enumerate(self.index_to_key) if key is None} - {self.key_to_index.get(None)}
        return [row for row in range(len(self)) if row not in empty] if empty else slice(len(self))

    def _to_model(self, *, copy: bool) -> Model:
        rows = self._filled_rows()
        keys = np.fromiter(self.index_to_key, object)[rows].tolist()
        if not keys:
            raise W2VError("There are no vectors yet. Call build_vocab or add_vectors first.")
        if len(self.vectors) < len(self):
            raise W2VError(
                f"There are {len(self):,} keys, but only {len(self.vectors):,} vectors. Call resize_vectors first."
            )
        self.allocate_vecattrs()
        words = [key if isinstance(key, str) else _literal(key) for key in keys]
        literal = [not isinstance(key, str) for key in keys]
        if len(set(words)) < len(words):
            raise W2VError(f"Two keys are both written {Counter(words).most_common(1)[0][0]!r}. Make all keys strings.")
        extras: dict[str, Any] = {"class": "KeyedVectors", "literal": np.array(literal, np.uint8)}
        extras |= {
            f"attr_{attr}": _storable(attr, column[rows])
            for attr, column in self.expandos.items()
            if attr not in _DERIVED
        }
        if self.vectors.dtype in (np.float16, np.float64):
            extras["exact"] = self.vectors[rows]
        if (self.vectors_lockf != 1).any():
            extras["lockf"] = np.asarray(self.vectors_lockf, np.float32)
        vectors = self.vectors[rows].astype(np.float32, order="C", copy=copy)
        counts = real_counts(extras["attr_count"].astype(np.int64)) if "attr_count" in extras else None
        return Model(
            words, vectors, counts, tokenizer=Tokenizer("whitespace").saved(), subwords=self._subwords, extras=extras
        )

    def _fill(self, stored: Model, vectors: np.ndarray, *, mapped: bool) -> None:
        """Fill this empty table from a w2v model."""
        keys: list[Any] = list(stored.words)
        extras = stored.extras
        for row in np.flatnonzero(extras.get("literal", ())).tolist():
            keys[row] = int(keys[row]) if keys[row].isdecimal() else ast.literal_eval(keys[row])
        self._append(keys)
        if "exact" in extras and np.array_equal(extras["exact"].astype(np.float32), vectors):  # unless changed since
            vectors = extras["exact"]
        self.vectors, self._subwords = vectors if mapped else np.array(vectors), stored.subwords
        columns = {"count": np.arange(len(keys), 0, -1) if stored.counts is None else stored.counts}
        columns |= {name[5:]: column for name, column in extras.items() if name.startswith("attr_")}
        for attr, values in columns.items():
            column = np.array(values) if isinstance(values, np.ndarray) else np.fromiter(values, object)
            self.expandos[attr] = column.reshape(len(keys))
        self.vectors_lockf = np.array(extras.get("lockf", self.vectors_lockf))

    @classmethod
    def _from_model(cls, stored: Model, *, mapped: bool) -> Self:
        wv = cls(stored.dim)
        wv._fill(stored, stored.vectors, mapped=mapped)
        return wv


Word2VecKeyedVectors = KeyedVectors
_DERIVED = ("code", "point")  # these attributes are not saved, since the tree has them


def _cosine(a: np.ndarray, b: np.ndarray) -> np.float32:
    a, b = a.astype(np.float64), b.astype(np.float64)
    return np.float32(a.dot(b) / (math.sqrt(a.dot(a) * b.dot(b)) or 1))


def _length(vector: np.ndarray) -> float:
    exact = vector.astype(np.float64)
    return math.sqrt(exact.dot(exact))


def _sum_of_units(rows: np.ndarray) -> np.ndarray:
    """Return the sum of the rows, each scaled to length 1. The checks of `unit` would take longer than this work."""
    exact = rows.astype(np.float64)
    squares = np.add.reduce(exact * exact, 1, initial=1e-300)
    return np.dot(squares**-0.5, exact).astype(rows.dtype)


def _restore_digits(path: Any, vectors: np.ndarray, words: Sequence[str], decode: Callable[[bytes], str]) -> None:
    """Read a text file's numbers again, since it may have more digits than the float32 that files are read as."""
    waiting, dim = {word: row for row, word in enumerate(words)}, vectors.shape[1]
    with open_bytes(path) as file:
        for line in file:
            word, *numbers = line.rsplit(None, dim) or [b""]
            with suppress(KeyError, ValueError):  # a header, or a row that was left out
                exact, word_read = np.array(numbers, np.float64).reshape(dim), decode(word.strip()).lstrip("\ufeff")
                if np.allclose(exact, vectors[waiting[word_read]]):
                    vectors[waiting.pop(word_read)] = exact
            if not waiting:
                break


def _copy_old(path: Any, file: Any, append: bool) -> None:
    if append and Path(path).exists():
        with open_bytes(path) as old:
            shutil.copyfileobj(old, file)


def _literal(key: Any) -> str:
    def plain(part: Any) -> Any:
        if isinstance(part, tuple):
            return tuple(map(plain, part))
        return part.item() if isinstance(part, np.generic) else part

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


def _with_pvalue(r: float | None, size: int) -> Correlation:
    """Add Student's test to a correlation. Between unrelated samples, acos(r) has a density of sin^(size - 3)."""
    if r is None or size < 3:
        return Correlation(math.nan if r is None else r, math.nan)
    steps = (np.arange(20_000) + 0.5) / 20_000
    tail, whole = (end * (np.sin(steps * end) ** (size - 3)).sum() for end in (math.acos(min(abs(r), 1)), math.pi / 2))
    return Correlation(r, float(tail / whole))


def _read_testset(path: Any, kind: type, encoding: str | None) -> Any:
    with in_gensims_terms():
        testset = read_testset(path, encoding=encoding)
    if not isinstance(testset, kind):
        raise ValueError(f"{path} holds {type(testset).__name__.lower()}. Use the other evaluate_word method.")
    return testset
