"""This module changes an index's documents, and learns its vectors anew once too many words have none."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from w2v.corpus.options import Reading, Tokenizing
from w2v.corpus.read import Reader
from w2v.corpus.tokenizing import TokenizerPlan, open_corpus
from w2v.docs.building import Stretches, indexed, learn, stacked, words_without_vector
from w2v.docs.documents import NO_STAMP, Collection, Documents, renumbered
from w2v.docs.reading import Collector, chosen
from w2v.errors import W2VError, inform
from w2v.io.tables.values import id_key
from w2v.model.model import Model
from w2v.query.lexicon import Lexicon
from w2v.results import IndexChanges
from w2v.text.segmenters import LANGUAGES
from w2v.training.continuing import StartingModel
from w2v.training.options import WordVectors

MOST_WITHOUT_VECTOR = 0.02  # the share of all the words that may have come without a vector, before learning anew


def collector_for(
    model: Model,
    documents: Documents,
    source: Any,
    texts: Iterable[str] | None,
    id: Any,
    keep: Any,
    reading: Reading,
    tokenizing: Tokenizing,
    *,
    is_addition: bool = False,
) -> Collector:
    """Open a source for an index. In an update, what the user leaves open is as it was when the index was made."""
    if tokenizing.threshold is not None or tokenizing.phrase_list:
        raise W2VError("New documents are read with the index's own phrases. To add phrases, index them all anew.")
    tokenizer = Lexicon(model).tokenizer
    if tokenizing.language not in LANGUAGES:  # the index's tokenizer stays, so this is for the stemmer alone
        tokenizing = replace(tokenizing, language=None)
    if texts is None and not is_addition:
        reading = Reading(**documents.source.get("reading", {}) | chosen(reading))
        id = documents.source.get("id") if id is None else id
    if keep is None and texts is not None and documents.columns and not is_addition:
        raise W2VError(f"The index keeps {', '.join(documents.columns)}. Give their values in keep=, or keep={{}}.")
    if keep is None and texts is None and reading.field:
        keep = documents.columns
    reader, _ = open_corpus(source, reading, tokenizing, texts=texts, inherited=tokenizer)
    return Collector(reader, id, keep, documents, is_addition=is_addition)


def differences(
    documents: Documents, collector: Collector, *, force: bool
) -> tuple[Documents, np.ndarray, Collection, IndexChanges]:
    """Read what has changed. Return the documents with their new stamps, which of them stay, and those to add."""
    stays = collector.pass_over(documents)
    read = collector.collect(taken=documents.ids.subset(stays))
    others = np.flatnonzero(~stays).tolist()
    key = id_key if read.source["id"] is not None else str
    rows = dict(zip(map(key, documents.ids.subset(~stays)), others, strict=True))
    stamps, is_new, replaced = documents.stamps.copy(), np.ones(len(read), bool), 0
    for at, name in enumerate(read.ids):
        if (row := rows.pop(key(name), None)) is None:
            continue
        if _content(documents, row) == _content(read, at):
            stays[row], stamps[row], is_new[at] = True, read.stamps[at], False
        else:
            replaced += 1
    added = int(is_new.sum()) - replaced
    changes = IndexChanges(
        added=added, replaced=replaced, removed=int((~stays).sum()) - replaced, unchanged=int(stays.sum())
    )
    if changes["removed"] and not force and (folder := collector.folder_above()):
        raise W2VError(
            f"The index is of the folder {folder}, and this is only a part of it, so the other documents would be "
            f"removed. Update from the whole folder, which reads only what has changed. Or pass `force=True`."
        )
    read = read if len(read) else replace(read, numbered=documents.numbered)
    return replace(documents, stamps=stamps), stays, read.only(is_new), changes


def _content(collection: Collection, row: int) -> tuple[object, ...]:
    return collection.ids[row], collection.texts[row], collection.fields_of(row)


def without(documents: Documents, rows: list[int]) -> tuple[Documents, np.ndarray, Collection]:
    """Return what `differences` would if these documents were gone. Their files are read again at the next update."""
    stays = np.ones(len(documents), bool)
    stays[rows] = False
    stamps = np.where(np.isin(documents.stamps, documents.stamps[rows]), NO_STAMP, documents.stamps)
    return replace(documents, stamps=stamps), stays, Collection.only(documents, np.zeros(len(documents), bool))


def changed(
    model: Model, documents: Documents, stays: np.ndarray, new: Collection, threads: int | None, language: str | None
) -> tuple[Model, Documents]:
    """Return the index with the documents that stay, and then the new ones. A `language` may change its stemmer."""
    if not (stays.any() or len(new)):
        raise W2VError("That would leave the index with no document. To be rid of them all, delete its file.")
    model.verify()
    tokenizer = Lexicon(model).tokenizer
    reader, plan = Reader([], Reading()), TokenizerPlan(tokenizer)
    if documents.is_version_1:
        inform("The index has an earlier format, so its vectors are learned anew.")
    elif language in (None, documents.learning["language"]):
        kept = documents.only(stays)
        if any(map(tokenizer.segments, new.texts)):
            result = indexed(new, Stretches(new, reader, plan._replace(is_addition=True), threads), model, kept)
        else:
            result = _with_wordless(kept, new)
        lacking = words_without_vector(model, result) - documents.learning["words_without_vector"]
        if (share := lacking / max(int(result.lengths.sum()), 1)) <= MOST_WITHOUT_VECTOR:
            return (model, result) if documents.learning["has_start"] else _without_unused_words(model, result)
        inform(f"{share:.0%} of the words have no vector, so the vectors are learned anew.")

    learning = documents.learning or {"dim": model.dim, "seed": 1, "has_start": len(model.words) > len(documents.terms)}
    start = StartingModel(model.detached(), "the index", freeze=False) if learning["has_start"] else None
    options = WordVectors(dim=learning["dim"], seed=learning["seed"], threads=threads)
    language = language or learning.get("language") or tokenizer.language
    learned, result = learn(Collection.only(documents, stays).joined(new), reader, plan, options, start, language)
    return replace(learned, stamps=model.stamps), result


def _with_wordless(documents: Documents, new: Collection) -> Documents:
    """Add documents that have no word, of which there may be none. Each is one stretch, with a vector of zeros."""
    zeros = np.zeros(len(new), np.int32)
    return replace(
        documents,
        **documents.joined(new).collected(),
        firsts=np.append(documents.firsts, documents.firsts[-1] + 1 + np.arange(len(new))),
        places=np.append(documents.places, zeros),
        lengths=np.append(documents.lengths, zeros),
        vectors=stacked(documents.vectors, np.zeros((len(new), documents.vectors.shape[1]), np.float32)),
    )


def _without_unused_words(model: Model, documents: Documents) -> tuple[Model, Documents]:
    """Drop the vectors of the words that no document has any more, so that a removed document leaves no trace."""
    rows = documents.rows
    is_used = np.bincount(rows[rows >= 0], minlength=len(model.words)) > 0
    if is_used.all() or not is_used.any():
        return model, documents
    rows = np.where(rows >= 0, renumbered(rows, is_used), rows)
    return model.of_rows(np.flatnonzero(is_used)), replace(documents, rows=rows)
