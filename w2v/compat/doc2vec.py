"""This module has Doc2Vec, which is Word2Vec with a vector for each document's tags."""

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from w2v.compat.arguments import in_gensims_terms, note_needless, require_default
from w2v.compat.callbacks import CallbackAny2Vec
from w2v.compat.fitting import DocumentFit
from w2v.compat.keyed_vectors import ONE_KEY, KeyedVectors
from w2v.compat.scanning import Scanned, Tags, TrimRule, line_lengths, scan_documents
from w2v.compat.sentences import lines_of
from w2v.compat.word2vec import Word2Vec
from w2v.corpus.bags import Bags
from w2v.engines.cpu.arrays import Network, SoftmaxTree
from w2v.engines.cpu.doc2vec import infer
from w2v.engines.sampling import alias_table, keep_table, noise_probabilities
from w2v.engines.settings import Settings
from w2v.errors import plural, warn
from w2v.formats.gensim import MOST_WINDOW, tags_as_extras, tags_in_extras
from w2v.model.matrices import unit
from w2v.model.model import Model
from w2v.support.machine import require_memory
from w2v.training.weights import randomize

__all__ = ["Doc2Vec", "TaggedDocument", "TaggedLineDocument"]
_NO_CONCAT = "w2v has PV-DM with the mean, and PV-DBOW, which are faster and no worse"


class TaggedDocument(NamedTuple):
    """This is a list of words, and a list of tags. A tag is a string, or a number from 0 that is also its row."""

    words: Any
    tags: Any

    def __str__(self) -> str:
        return f"TaggedDocument<{self.words}, {self.tags}>"


class TaggedLineDocument:
    """This yields each line of a UTF-8 file, split at whitespace, and tagged with its number from 0."""

    def __init__(self, source: Any) -> None:
        self.source = source

    def __iter__(self) -> Iterator[TaggedDocument]:
        return (TaggedDocument(line.split(), [number]) for number, line in enumerate(lines_of(self.source)))


class Doc2Vec(Word2Vec):
    """Vectors for `TaggedDocument`s, which are in `dv`. To search or group documents, `w2v.docs` is far better.

    dm=1 is PV-DM, and dm=0 is PV-DBOW, which leaves the words untrained unless dbow_words=1. The other arguments are
    those of Word2Vec. `model[key]` is a word's vector, or else a tag's.
    """

    dbow_words, dm_concat, dm_tag_count = 0, 0, 1
    _tables: tuple[Any, np.ndarray, np.ndarray] | None = None  # for inference: what they are of, keep and alias

    def __init__(
        self,
        documents: Iterable[Any] | None = None,
        corpus_file: Any = None,
        vector_size: int = 100,
        dm_mean: int | None = None,
        dm: int = 1,
        dbow_words: int = 0,
        dm_concat: int = 0,
        dm_tag_count: int = 1,
        dv: KeyedVectors | None = None,
        dv_mapfile: None = None,
        comment: str | None = None,
        trim_rule: TrimRule = None,
        callbacks: Iterable[CallbackAny2Vec] = (),
        window: int = 5,
        epochs: int = 10,
        shrink_windows: bool = True,
        **others: Any,
    ) -> None:
        require_default("dm_concat", dm_concat if dm else 0, 0, _NO_CONCAT)
        require_default("dv_mapfile", dv_mapfile, None, "vectors are mapped only by load(path, mmap='r')")
        note_needless(dm_tag_count=(dm_tag_count, 1))
        if dm and dm_mean == 0:
            warn("dm_mean=0 has no effect, as in gensim 4: the context is always a mean. It can be left out.")
        self.dbow_words, self.dm_concat = int(dbow_words), 0
        self.dv = KeyedVectors(1) if dv is None else dv
        super().__init__(
            documents,
            corpus_file,
            vector_size,
            sg=int(not dm),
            comment=comment,
            trim_rule=trim_rule,
            callbacks=callbacks,
            window=window,
            epochs=epochs,
            shrink_windows=shrink_windows,
            **others,
        )

    def __repr__(self) -> str:
        """Describe the model as gensim does, since scripts tell their models apart by that."""
        parts = {
            f'"{self.comment}"': self.comment,
            "dbow+w" if self.dbow_words else "dbow": self.dbow,
            "dm/c" if self.dm_concat else "dm/m": self.dm,
            f"d{self.vector_size}": True,
            f"n{self.negative}": self.negative,
            "hs": self.hs,
            f"w{self.window}": self.dm or self.dbow_words,
            f"mc{self.min_count}": self.min_count > 1,
            f"s{self.sample:g}": self.sample,
            f"t{self.workers}": self.workers > 1,
        }
        return f"{type(self).__name__}<{','.join(part for part, applies in parts.items() if applies)}>"

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, ONE_KEY):
            return np.vstack([self[one] for one in key])
        return self.wv[key] if key in self.wv.key_to_index else self.dv[key]

    @property
    def dm(self) -> bool:
        """This is true for PV-DM."""
        return not self.sg

    @property
    def dbow(self) -> bool:
        """This is true for PV-DBOW."""
        return bool(self.sg)

    @property
    def docvecs(self) -> KeyedVectors:
        """This is gensim's old name for `dv`."""
        return self.dv

    def infer_vector(
        self,
        doc_words: Iterable[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.ndarray:
        """Return the vector of a new document.

        The same words always give the same one, and no known word gives zeros.
        """
        if isinstance(doc_words, str):
            raise TypeError("doc_words must be a list of tokens, not one string. Split it, as in text.split().")
        model, index = self._for_inference(), self.wv.key_to_index
        words = np.array([index[word] for word in doc_words if word in index], np.int32)
        if not len(words):
            warn("A document has no word that the model knows, so its vector is zeros.")
            return np.zeros(self.vector_size, np.float32)
        seed = zlib.crc32(words.tobytes(), int(self.seed or 0) % 2**32)
        randomize(start := np.empty((1, self.vector_size), np.float32), seed, 0.5 / self.vector_size)
        rates = np.linspace(alpha or self.alpha, min_alpha or self.min_alpha, epochs or self.epochs, dtype=np.float32)
        if not rates[0] > 0:
            raise ValueError(f"The model's alpha has fallen to {rates[0]:.3g}. Pass alpha=0.025 to infer_vector.")
        return infer(model, words, start[0], self.negative, rates.clip(0), seed)

    def similarity_unseen_docs(
        self,
        doc_words1: Iterable[Any],
        doc_words2: Iterable[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> np.float32:
        """Return the cosine of their inferred vectors."""
        one, other = (unit(self.infer_vector(words, alpha, min_alpha, epochs)) for words in (doc_words1, doc_words2))
        return np.float32(one @ other)

    def save_word2vec_format(
        self,
        fname: Any,
        doctag_vec: bool = False,
        word_vec: bool = True,
        prefix: str = "*dt_",
        fvocab: Any = None,
        binary: bool = False,
    ) -> None:
        """Write the words' vectors, the tags' or both to one file. Each tag has `prefix` before it."""
        if word_vec:
            self.wv.save_word2vec_format(fname, fvocab, binary, len(self.wv) + len(self.dv) if doctag_vec else None)
        if doctag_vec:
            order = "doc_count" if "doc_count" in self.dv.expandos else "count"  # numbers are not counted
            self.dv.allocate_vecattrs([order], [np.int64])
            self.dv.save_word2vec_format(fname, fvocab, binary, None, not word_vec, prefix, word_vec, order)

    def init_sims(self, replace: bool = False) -> None:
        """Call `dv.init_sims`. The words' vectors are left alone."""
        self.dv.init_sims(replace)

    def estimated_lookup_memory(self) -> int:
        """Return the bytes that the tags' keys take, as gensim counts them."""
        return 200 * len(self.dv)

    def estimate_memory(self, vocab_size: int | None = None, report: dict[str, int] | None = None) -> dict[str, int]:
        """Return the estimate that Word2Vec gives, with the tags added."""
        tags = {"doctag_lookup": self.estimated_lookup_memory(), "doctag_syn0": 4 * len(self.dv) * self.vector_size}
        return super().estimate_memory(vocab_size, (report or {}) | tags)

    def reset_from(self, other_model: Any) -> None:
        """Take another model's words and tags, with new random vectors."""
        super().reset_from(other_model)
        self.dv = KeyedVectors(self.vector_size)
        self._set_tags(other_model.dv.index_to_key)
        self._take_attributes(other_model.dv)

    def _window(self) -> int:
        """Let window=0 stand in PV-DBOW, which has no use for one unless it trains words too."""
        return 1 if self.window == 0 and self.dbow and not self.dbow_words else self.window

    def _scan(self, sentences: Any, corpus_file: Any) -> Scanned:
        with in_gensims_terms():
            return scan_documents(TaggedLineDocument(corpus_file) if sentences is None else sentences)

    def _build(self, scanned: Scanned, update: bool, keep_raw: bool, rule: TrimRule) -> None:
        assert scanned.tags
        super()._build(scanned, update, keep_raw, rule)
        old = self.dv
        self._set_tags([*old.index_to_key, *scanned.tags.keys] if update else scanned.tags.keys)
        if update:
            self._take_attributes(old)
        self._count_tags(scanned.tags, line_lengths(scanned.spool))

    def _take_attributes(self, other: KeyedVectors) -> None:
        """Copy what is known of the other table's tags, all of which are in `dv`."""
        rows = self._rows_of(other.index_to_key)
        for attr, column in other.expandos.items():
            self.dv.allocate_vecattrs([attr], [column.dtype])
            self.dv.expandos[attr][rows] = column

    def _count_tags(self, tags: Tags, lengths: np.ndarray) -> None:
        """Add to each tag's "word_count" and "doc_count". As in gensim, one that is a number is not counted."""
        if not self.dv.key_to_index:
            return
        rows = np.array([self.dv.key_to_index.get(tag, -1) for tag in tags.keys], np.int64)
        self.dv.allocate_vecattrs(["word_count", "doc_count"], [np.int64, np.int64])
        np.add.at(self.dv.expandos["word_count"], rows[rows >= 0], lengths.repeat(np.diff(tags.starts))[rows >= 0])
        np.add.at(self.dv.expandos["doc_count"], rows[rows >= 0], 1)

    def _set_tags(self, tags: list[Any]) -> None:
        """Give each tag a row.

        A whole number is its own row, so all below it have one too. Old tags keep their vectors.
        """
        named = [tag for tag in dict.fromkeys(tags) if not _is_row(tag)]
        numbered = int(max(filter(_is_row, tags), default=-1)) + 1
        with in_gensims_terms():
            if numbered > 2 * len(tags) + 1000:
                warn(f"The tag {numbered - 1:,} makes a row for every number below it. Use strings for such tags.")
            require_memory(numbered + len(named), self.vector_size, matrices=2)
        old, self.dv = self.dv, _table_of([*range(numbered), *named], self.vector_size)
        self.dv.resize_vectors(self._seed() + 7919)
        rows = self._rows_of(old.index_to_key)
        if len(rows):
            self.dv.vectors[rows[rows >= 0]] = old.vectors[rows >= 0]

    def _rows_of(self, tags: list[Any]) -> np.ndarray:
        """Return each tag's row, or -1 for one that has none."""
        index, numbered = self.dv.key_to_index, len(self.dv) - len(self.dv.key_to_index)
        return np.array([tag if _is_row(tag) and tag < numbered else index.get(tag, -1) for tag in tags], np.int64)

    def _fit(self, settings: Settings, scanned: Scanned, **options: Any) -> DocumentFit:
        assert scanned.tags
        require_default("dm_concat", self.dm_concat if self.dm else 0, 0, _NO_CONCAT)
        if (self.dv.vectors_lockf != 1).any():
            raise ValueError("dv.vectors_lockf cannot be honoured: the tags of the documents are always trained.")
        tags, with_words = self._known(scanned.tags), bool(self.dbow_words)
        return DocumentFit(settings, self._words(), scanned, tags=tags, with_words=with_words, **options)

    def _known(self, tags: Tags) -> Bags:
        rows = self._rows_of(tags.keys)
        if (rows < 0).any():
            warn(
                f"There is no vector for {plural((rows < 0).sum(), 'tag')}, such as {tags.keys[rows.argmin()]!r:.60}. "
                "Such tags are "
                "passed over. To add them, call build_vocab with update=True."
            )
        return Bags(np.append(0, np.cumsum(rows >= 0))[tags.starts], rows[rows >= 0, None])

    def _begin(self) -> None:
        super()._begin()
        self.dv.vectors = np.require(self.dv.vectors, requirements="W")

    def _take_back(self, fit: Any) -> None:
        super()._take_back(fit)
        self.dv._forget_norms()

    def _weights(self) -> dict[str, np.ndarray]:
        return super()._weights() | {"w_tags": self.dv.vectors}

    def _forget_words(self) -> None:
        super()._forget_words()
        if not len(self.dv):
            self.dv = KeyedVectors(self.vector_size)

    def _grow(self) -> None:
        super()._grow()
        self._tables = None

    def _for_inference(self) -> Network:
        """Return the weights for the kernel of inference, after checking that every row is there."""
        self._require_words()
        require_default("dm_concat", self.dm_concat if self.dm else 0, 0, _NO_CONCAT)
        shape, tree = (len(self.wv), self.vector_size), self._tree if self.hs else None
        used = [self.wv.vectors, *([self.syn1neg] if self.negative else []), *([self.syn1] if self.hs else [])]
        if any(matrix.shape != shape for matrix in used) or (self.hs and (not tree or len(tree.leaves) != shape[0])):
            raise RuntimeError("infer_vector needs the output weights of every word, and this model lacks some.")
        if not self._tables or self._tables[0] != (shape, self.ns_exponent):
            self.wv.allocate_vecattrs(["count", "sample_int"], [np.int64, np.int64])
            alias = alias_table(noise_probabilities(self.wv.expandos["count"].clip(1), self.ns_exponent))
            self._tables = (shape, self.ns_exponent), keep_table(self._keep_of(np.arange(len(self.wv)))), alias
        w_in, w_out, w_tree = (np.ascontiguousarray(w, np.float32) for w in super()._weights().values())
        return Network(
            w_in,
            w_out,
            *self._tables[1:],
            tiers=0,
            frozen=0,
            window=int(np.clip(self.window, 1, MOST_WINDOW)),
            skipgram=self.dbow,
            scalar=True,
            tree=SoftmaxTree(w_tree, *tree, 0) if tree else (),
            shrinks=bool(self.shrink_windows),
        )

    def _to_model(self, *, copy: bool) -> Model:
        stored = super()._to_model(copy=copy)
        tags = tags_as_extras(self.dv._to_model(copy=copy)) if len(self.dv) else {}
        return replace(stored, extras=stored.extras | tags)

    @classmethod
    def _blank(cls, dim: int) -> Self:
        model = cls.__new__(cls)
        Doc2Vec.__init__(model, vector_size=dim)
        return model

    @classmethod
    def _from_model(cls, stored: Model, *, mapped: bool) -> Self:
        model = super()._from_model(stored, mapped=mapped)
        if tags := tags_in_extras(stored.extras):
            model.dv._fill(tags, tags.vectors, mapped=mapped)
            _leave_numbers_out(model.dv)
        return model


def _is_row(tag: Any) -> bool:
    return isinstance(tag, int | np.integer) and bool(tag >= 0)


def _table_of(tags: list[Any], dim: int) -> KeyedVectors:
    table = KeyedVectors(dim)
    table._append(tags)
    _leave_numbers_out(table)
    return table


def _leave_numbers_out(table: KeyedVectors) -> None:
    """Take the tags that are their own rows out of `key_to_index`, as gensim does."""
    table.key_to_index = {tag: row for tag, row in table.key_to_index.items() if tag != row}
