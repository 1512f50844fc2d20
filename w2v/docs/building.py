"""Make an index: word2vec on the documents, then `contrast`, and then each document's vector and postings."""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from w2v.corpus.bags import bags_of
from w2v.corpus.id_file import DROP
from w2v.corpus.ingest import Ingested, ingest
from w2v.corpus.options import Reading, Tokenizing
from w2v.corpus.tokenizing import open_corpus
from w2v.corpus.vocabulary import Cutoff
from w2v.docs.contrast import contrast
from w2v.docs.documents import Documents
from w2v.docs.pile import Collection, lengths_of
from w2v.docs.searching import idf
from w2v.errors import W2VError, inform, warn
from w2v.formats.kinds import identify
from w2v.io.output import Kind
from w2v.io.paths import StrPath
from w2v.jit.simd import aligned
from w2v.model.matrices import unit
from w2v.model.model import Model
from w2v.query.lexicon import Lexicon
from w2v.support.machine import require_memory, usable_cores
from w2v.support.progress import share_bar
from w2v.training.continuing import open_corpus_for
from w2v.training.inner import rows_by_id, start_of, vectors_for
from w2v.training.options import WordVectors
from w2v.training.output import claim_model, save_or_rescue

INDEX = Kind("an index", identify)
# Search wants a word's topic, so the context is wide, and has no sides.
RECIPE: dict[str, Any] = {"context": "flat", "window": 20, "preset": "fast"}
DIM, LARGE_DIM, LARGE = 256, 128, 200_000  # a pile of so many documents is large: a query must read all their vectors
MOST_WORDS = 200_000  # that get a vector. Rarer ones are still matched exactly


def build(
    source: Any,
    texts: Iterable[str] | None,
    ids: Any,
    reading: Reading,
    tokenizing: Tokenizing,
    options: WordVectors,
    *,
    output: StrPath | None,
    force: bool,
) -> Model:
    start = start_of(options)
    reader, plan = open_corpus_for(start, source, reading, tokenizing, texts)
    column, began = reader.column_for("id", ids), time.monotonic()
    with claim_model(output, INDEX, reader, [options.start_from], force) as claimed:
        pile, known = Collection(reader, column), start.words if start else ()
        cutoff = Cutoff(1, len(known) + MOST_WORDS, known)
        threads = options.threads or usable_cores()
        read = ingest(pile.read(), plan, reading, cutoff, threads=threads, keep_texts=True)
        lengths = lengths_of(read)
        inform(f"Read {len(lengths):,} documents, of {lengths.sum():,} words. Learning their vectors.")
        given = RECIPE | {"dim": DIM if len(lengths) < LARGE else LARGE_DIM}
        model = vectors_for(read, reader, given, options, start)
        rows = rows_by_id(read, model)
        model = _tuned(model, read, rows, lengths, options.seed)
        model = replace(model, attachment=pile.documents(read, model, rows).attachment())
        if claimed:
            save_or_rescue(claimed, model)
    inform(f"Indexed {len(lengths):,} documents in {time.monotonic() - began:.1f} s.")
    return model


def extended(
    model: Model,
    documents: Documents,
    source: Any,
    texts: Iterable[str] | None,
    ids: Any,
    reading: Reading,
    tokenizing: Tokenizing,
    *,
    threads: int | None,
) -> Model:
    """With further documents, and the same word vectors."""
    model.verify()
    if tokenizing.threshold is not None or tokenizing.phrase_list:
        raise W2VError(
            "New documents are read with the phrases that the index has. To add phrases, index them all anew."
        )
    reader, plan = open_corpus(source, reading, tokenizing, texts=texts, inherited=Lexicon(model).tokenizer)
    was_of_files = not documents.numbered and not _is_numbered(documents.ids[0])
    pile = Collection(reader, reader.column_for("id", ids), documents, as_files=was_of_files)
    threads = threads or usable_cores()
    read = ingest(pile.read(), plan, reading, Cutoff(1), threads=threads, keep_texts=True)
    rows, counts = rows_by_id(read, model), read.counter.counts
    if (share := counts[rows[:-1] == DROP].sum() / counts.sum()) > 0.1:
        warn(
            f"{share:.0%} of the new documents' words have no vector, so they are only matched exactly. "
            "To learn them, index all the documents anew."
        )
    return replace(model, attachment=pile.documents(read, model, rows).attachment())


def _is_numbered(name: str) -> bool:
    return name.rpartition(":")[2].isdigit()


def _tuned(model: Model, texts: Ingested, rows: np.ndarray, lengths: np.ndarray, seed: int) -> Model:
    size = len(model.words)
    require_memory(size, model.dim, matrices=2)
    having = sum(bags_of(rows[ids], size).texts_with(size) for ids in texts.blocks())
    weights, table = idf(np.maximum(having, 1), len(lengths)), aligned(size, model.dim)
    table[:, : model.dim] = unit(model.vectors)
    with share_bar("tuning") as bar:
        contrast(table, weights, lambda start, stop: rows[texts.spool[start:stop]], lengths, seed, bar.update)
    return replace(model, matrix=np.ascontiguousarray(table[:, : model.dim]), weights=weights)
