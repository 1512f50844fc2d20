"""KeyedVectors: a table, its queries, and its files."""

import codecs
import shutil
from pathlib import Path
from typing import Any, Self

import numpy as np

from w2v.compat import evaluation
from w2v.compat.arguments import in_gensims_terms
from w2v.compat.queries import Queries
from w2v.compat.saving import Saved, fill, record_of
from w2v.files.archives import open_bytes
from w2v.formats.detect import read_vectors
from w2v.formats.record import Record
from w2v.formats.word2vec import read_counts, write_binary, write_counts, write_text
from w2v.formats.writing import as_fields, creating


class KeyedVectors(Queries, Saved):
    """Keys with their vectors. `count` sets rows aside for `add_vector`.

    `wv[key]` is a key's vector, or a matrix for a list of keys, and can be assigned. An unknown key raises KeyError.
    `index_to_key` and `key_to_index` relate keys and rows.
    """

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
            record = read_vectors(
                fname, limit=limit or None, format=format, decode=lambda word: word.decode(encoding, unicode_errors)
            )
            wv = cls(record.dim)
            fill(wv, record, record.vectors.astype(datatype, copy=False), mapped=record.vectors.flags.writeable)
            if fvocab is not None:
                with open_bytes(fvocab) as file:
                    lines = (line.decode(encoding, unicode_errors).removeprefix("\ufeff") for line in file)
                    wv.expandos["count"] = read_counts(fvocab, record.words, lines)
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
        rows = np.array(sorted(self.key_to_index.values()), np.int64)
        if sort_attr in self.expandos:
            rows = rows[np.argsort(-self.expandos[sort_attr][rows], kind="stable")]
        words = as_fields([f"{prefix}{self.index_to_key[row]}" for row in rows.tolist()], "word2vec")
        with in_gensims_terms():
            with creating(Path(fname)) as file:
                _copy_old(fname, file, append)
                file.write(b"%d %d\n" % (total_vec or len(rows), self.vector_size) * bool(write_header))
                for start in range(0, len(rows), 1 << 12):
                    run = slice(start, start + (1 << 12))
                    (write_binary if binary else write_text)(file, words[run], self.vectors[rows[run]], header=False)
            if fvocab is not None:
                with creating(Path(fvocab)) as file:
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
        """The accuracy, and each section's "correct" and "incorrect" questions, with the total last."""
        if similarity_function not in ("most_similar", "most_similar_cosmul"):
            raise ValueError("similarity_function must be 'most_similar' or 'most_similar_cosmul'.")
        cosmul = similarity_function != "most_similar"
        return evaluation.analogies(self, analogies, restrict_vocab, case_insensitive, dummy4unknown, cosmul=cosmul)

    def evaluate_word_pairs(
        self,
        pairs: Any,
        delimiter: str = "\t",
        encoding: str = "utf8",
        restrict_vocab: int = 300_000,
        case_insensitive: bool = True,
        dummy4unknown: bool = False,
    ) -> tuple[evaluation.Correlation, evaluation.Correlation, float]:
        """Pearson's and Spearman's (statistic, pvalue), and the percentage of pairs that have an unknown word."""
        if delimiter not in ("\t", ";", ",", "|", " ", None):
            raise ValueError(
                f"delimiter={delimiter!r} cannot be honoured. Use tabs, spaces, commas, semicolons or bars."
            )
        return evaluation.word_pairs(self, pairs, encoding, restrict_vocab, case_insensitive, dummy4unknown)

    def _record(self, *, copy: bool) -> Record:
        return record_of(self, copy=copy)

    @classmethod
    def _from_record(cls, record: Record, *, mapped: bool) -> Self:
        wv = cls(record.dim)
        fill(wv, record, record.vectors, mapped=mapped)
        return wv


def _copy_old(path: Any, file: Any, append: bool) -> None:
    if append and Path(path).exists():
        with open_bytes(path) as old:
            shutil.copyfileobj(old, file)
