"""This module indexes a collection: word2vec on its stems, then `contrast`, and then its vectors and postings."""

from array import array
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from w2v.corpus.bags import COUNT, ROW, Bags, bags_of, spooled_bags
from w2v.corpus.batches import Batch, batches_of
from w2v.corpus.id_file import DROP, END, IdFile
from w2v.corpus.ingest import Ingested, ingest
from w2v.corpus.read import Reader
from w2v.corpus.token_table import TokenTable
from w2v.corpus.tokenizing import TokenizerPlan
from w2v.corpus.vocabulary import Cutoff, choose_words
from w2v.docs.contrast import contrast
from w2v.docs.documents import Collection, Documents
from w2v.docs.passages import stretches_of
from w2v.docs.reading import TOKEN_END
from w2v.docs.searching import idf
from w2v.errors import inform, keyword, plural
from w2v.formats.kinds import identify
from w2v.io.output import Kind
from w2v.jit.code import Array, Code, Value
from w2v.jit.simd import aligned
from w2v.jit.tracing import traced
from w2v.model.matrices import Quantized, unit
from w2v.model.model import Model
from w2v.model.words import Words
from w2v.query.lexicon import Lexicon
from w2v.query.means import weighted_means
from w2v.support.machine import require_memory, usable_cores
from w2v.support.progress import share_bar
from w2v.text.stems import STEMMERS, choose_stemmer, stems_of, stop_words
from w2v.training.continuing import StartingModel
from w2v.training.inner import vectors_for
from w2v.training.options import WordVectors

INDEX = Kind("an index", identify)
# Search wants a word's topic, so the context is wide, and has no sides.
RECIPE: dict[str, Any] = {"context": "flat", "window": 20, "preset": "fast"}
DIM, LARGE_DIM, LARGE = 192, 128, 200_000  # so many stretches are many: a query must read all their vectors
MOST_WORDS = 200_000  # stems that get a vector. Rarer ones are still matched by their words
WORD_BITS = 8  # of each number in a word's vector. They would otherwise be half of the file
_RUN = 1 << 13  # stretches


class Stretches:
    """These are a collection's stretches, as word ids. A file's name is read with its first stretch."""

    def __init__(self, collection: Collection, reader: Reader, plan: TokenizerPlan, threads: int | None) -> None:
        self._firsts, self._places = array("q", [0]), array("i")
        batches, threads = self._batches(collection), threads or usable_cores()
        self.read = ingest(batches, plan, reader.reading, Cutoff(1), threads=threads, keep_texts=True)
        self.firsts, self.places = np.array(self._firsts, np.int64), np.array(self._places, np.int32)
        ends = (np.flatnonzero(ids == END) for ids in self.read.blocks())
        self.lengths = np.concatenate([np.diff(some, prepend=-1) - 1 for some in ends]).astype(np.int32)
        self.terms = self.read.vocabulary.words  # commonest first
        self._ids = self.read.counter.words.ids_of(self.terms)

    def by_id(self, values: np.ndarray) -> np.ndarray:
        """Turn a value for each term into a table by word id. END, which is -1, finds itself at the end."""
        table = np.append(np.full(self.read.counter.words.size, DROP, np.int32), np.int32(END))
        table[self._ids] = np.where(values < 0, DROP, values)
        return table

    def _batches(self, collection: Collection) -> Iterator[Batch]:
        return batches_of(chain.from_iterable(map(self._cut, collection.names, collection.texts)))

    def _cut(self, name: str, text: str) -> list[Any]:
        parts = [text] if text.endswith(TOKEN_END) else stretches_of(text)
        self._places.append(0)
        for part in parts[:-1]:
            self._places.append(self._places[-1] + len(part.encode()))
        self._firsts.append(len(self._places))
        if text.endswith(TOKEN_END):
            return [text.split(TOKEN_END)]
        return [f"{name}\n{parts[0]}", *parts[1:]] if name else parts


def learn(
    collection: Collection,
    reader: Reader,
    plan: TokenizerPlan,
    options: WordVectors,
    start: StartingModel | None,
    language: str | None,
) -> tuple[Model, Documents]:
    """Learn vectors from a collection, and index it with them."""
    stretches = Stretches(collection, reader, plan, options.threads)
    inform(f"Read {plural(len(collection), 'document')}, of {stretches.lengths.sum():,} words. Learning their vectors.")
    stemmer = _stemmer_for(stretches, language)
    given = RECIPE | {"dim": DIM if len(stretches.lengths) < LARGE else LARGE_DIM}
    model = vectors_for(_stemmed(stretches, stemmer, start), reader, given, options, start)
    model = replace(model, settings=model.settings | ({"stemmer": stemmer} if stemmer else {}))
    model = _tuned(model, stretches, options.seed)
    learning = {"language": language, "dim": options.dim, "seed": options.seed, "has_start": bool(start)}
    documents = indexed(collection, stretches, model, _no_documents(model.dim))
    return model, replace(
        documents, learning=learning | {"words_without_vector": words_without_vector(model, documents)}
    )


def words_without_vector(model: Model, documents: Documents) -> int:
    """Count the words of all the documents that have no vector, other than stop words."""
    uses = np.add.reduceat(documents.counts, documents.starts[:-1], dtype=np.int64)
    idle = map(documents.terms.find, stop_words(model.settings.get("stemmer")))
    uses[[term for term in idle if term is not None]] = 0
    return int(uses[documents.rows[documents.stem_of] < 0].sum())


def _stemmer_for(stretches: Stretches, language: str | None) -> str | None:
    """Return the stemmer of the language that the user named, or else choose one. Tell the user which it is."""
    tokenizer = stretches.read.tokenizer
    if tokenizer.name == "whitespace" or tokenizer.segmenter:
        return None
    stemmer = STEMMERS.get(language) if language else choose_stemmer(stretches.terms)
    if stemmer:
        advice = "" if language else " If that is the wrong language, pass `language=CODE`."
        inform(f"The forms of a word are matched by the {stemmer.title()} stemmer.{advice}")
    elif language:
        inform(f"There is no stemmer for {keyword('language', language)}, so words are matched as they are.")
    return stemmer


def _stemmed(stretches: Stretches, stemmer: str | None, start: StartingModel | None) -> Ingested:
    """Replace each word by one form of its stem: the starting model's commonest, or else the documents' own.

    Stop words are dropped, unless there is nothing else.
    """
    counter, known = stretches.read.counter, start.words if start else []
    if stemmer:
        words, idle = [*known, *stretches.terms], stop_words(stemmer)
        stems, forms = stems_of([word.lower() for word in words], stemmer), dict[str, str]()
        chosen = [forms.setdefault(stem, word) for stem, word in zip(stems, words, strict=True)][len(known) :]
        ids, is_idle = counter.words.ids_of(chosen), np.array([word in idle for word in words[len(known) :]])
        counter.spool.renumber(stretches.by_id(ids if is_idle.all() else np.where(is_idle, DROP, ids))[:-1])
        counter.recount()
    return stretches.read._replace(vocabulary=choose_words(counter, Cutoff(1, len(known) + MOST_WORDS, known)))


def _rows_of(terms: Any, model: Model) -> np.ndarray:
    """Return each term's row in the model, or -1."""
    return np.array([-1 if row is None else row for row in Lexicon(model).rows_in_text(list(terms))], np.int32)


def _tuned(model: Model, stretches: Stretches, seed: int) -> Model:
    """Give the words their weights, and tune their vectors for search."""
    size, lengths, read = len(model.words), stretches.lengths, stretches.read
    require_memory(size, model.dim, matrices=2)
    rows = stretches.by_id(_rows_of(stretches.terms, model))
    having = sum(bags_of(rows[ids], size).texts_with(size) for ids in read.blocks())
    weights, table = idf(np.maximum(having, 1), len(lengths)), aligned(size, model.dim)
    table[:, : model.dim] = unit(model.vectors)
    with share_bar("tuning") as bar:
        contrast(table, weights, lambda start, stop: rows[read.spool[start:stop]], lengths, seed, bar.update)
    return replace(model, matrix=Quantized.of(table[:, : model.dim], WORD_BITS), weights=weights)


def indexed(collection: Collection, stretches: Stretches, model: Model, earlier: Documents) -> Documents:
    """Return the earlier documents followed by a collection's, which are indexed with the model as it is."""
    terms, stems = TokenTable(), TokenTable()
    terms.ids_of(earlier.terms)
    stems.ids_of(earlier.stems)
    numbers = terms.ids_of(stretches.terms)
    new_terms = terms.tokens(np.arange(len(earlier.terms), terms.size))
    stems_of_new = stems.ids_of(stems_of(new_terms, model.settings.get("stemmer")))
    stem_of = np.append(earlier.stem_of, stems_of_new)
    distinct, first_terms = np.unique(stems_of_new, return_index=True)
    named = [new_terms[at] for at in first_terms[distinct >= len(earlier.stems)].tolist()]
    rows = np.append(earlier.rows, _rows_of(named, model))

    vectors, wholes = _vectors(stretches, stretches.by_id(rows[stem_of[numbers]]), model)
    starts, postings, counts = _postings(stretches, stretches.by_id(numbers), terms.size, earlier)
    return Documents(
        **earlier.joined(collection).collected(),
        firsts=np.append(earlier.firsts, earlier.firsts[-1] + stretches.firsts[1:]),
        places=np.append(earlier.places, stretches.places),
        lengths=np.append(earlier.lengths, stretches.lengths),
        vectors=stacked(earlier.vectors, vectors),
        wholes=stacked(earlier.wholes, wholes),
        terms=terms.packed(np.arange(terms.size)),
        starts=starts,
        postings=postings,
        counts=counts,
        stem_of=stem_of,
        stems=stems.packed(np.arange(stems.size)),
        rows=rows,
        learning=earlier.learning,
    )


def _no_documents(dim: int) -> Documents:
    none, numbers, zero, matrix = Words.of([]), np.zeros(0, np.int32), np.zeros(1, np.int64), np.zeros((0, dim), "f")
    collection = Collection(none, none, none, [], none, zero[:0], 0, {})
    by_stretch = {"firsts": zero, "places": numbers, "lengths": numbers, "vectors": matrix, "wholes": matrix}
    by_term = {"terms": none, "starts": zero, "postings": numbers, "counts": numbers.astype(np.uint8)}
    rest: dict[str, Any] = by_stretch | by_term | {"stem_of": numbers, "stems": none, "rows": numbers, "learning": {}}
    return Documents(**collection.collected(), **rest)


def _vectors(stretches: Stretches, rows: np.ndarray, model: Model) -> tuple[np.ndarray, np.ndarray]:
    """Return the vector of each stretch, and that of each long document, which is the mean of its stretches'."""
    assert model.weights is not None
    file = IdFile(np.float32)
    table = model.vectors if stretches.lengths.sum() > len(model.words) else model.matrix  # unpacked once, or as needed
    for ids in stretches.read.blocks():
        bags = bags_of(rows[ids], len(model.words))
        for start in range(0, bags.size, _RUN):
            file.append(weighted_means(bags.part(start, start + _RUN), model.weights, table).ravel())
    vectors, firsts = file.mapped().reshape(-1, model.dim), stretches.firsts
    sums = [vectors[firsts[row] : firsts[row + 1]].sum(axis=0) for row in np.flatnonzero(np.diff(firsts) > 1)]
    return vectors, unit(np.array(sums, np.float32).reshape(-1, model.dim))


def stacked(old: Any, new: np.ndarray) -> Any:
    """Put rows under a matrix, with as many bits as it has."""
    if isinstance(old, Quantized):
        packed = Quantized.of(new, old.bits)
        return replace(old, codes=np.concatenate([old.codes, packed.codes]), norms=np.append(old.norms, packed.norms))
    return np.concatenate([old, new]) if len(old) else new


def _postings(
    stretches: Stretches, term_of: np.ndarray, terms: int, earlier: Documents
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return where each term's postings start, their stretches and their counts. The earlier ones come first."""
    bags = spooled_bags((term_of[ids] for ids in stretches.read.blocks()), terms)
    old_sizes = np.pad(np.diff(earlier.starts), (0, terms - len(earlier.terms)))
    new_sizes = bags.texts_with(terms)
    starts = np.append(0, (old_sizes + new_sizes).cumsum())
    postings, counts = np.empty(starts[-1], np.int32), np.empty(starts[-1], np.uint8)
    is_old = np.tile([True, False], terms).repeat(np.stack([old_sizes, new_sizes], axis=1).ravel())
    postings[is_old], counts[is_old] = earlier.postings, earlier.counts
    _post(bags, len(earlier.lengths), starts[:-1] + old_sizes, postings, counts)
    return starts, postings, counts


@traced
def _post(code: Code, bags: Bags, first: Value, ends: Array, postings: Array, counts: Array) -> None:
    """Write each stretch's terms into their postings, of which `ends` has the next free place."""
    with code.loop(0, bags.starts.rows - 1) as text, code.loop(bags.starts[text], bags.starts[text + 1]) as at:
        term = bags.entries[at, ROW].get()
        postings[ends[term]], counts[ends[term]] = first + text, code.min(bags.entries[at, COUNT], 255)
        ends[term].add(1)
