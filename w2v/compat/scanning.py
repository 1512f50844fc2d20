"""This module makes one pass over a corpus, and chooses a vocabulary from it by gensim's rules."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count, islice, repeat
from typing import Any, NamedTuple

import numpy as np

from w2v.compat.sentences import LONGEST, LineSentence
from w2v.compat.utils import RULE_DISCARD, RULE_KEEP
from w2v.corpus import ingest
from w2v.corpus.count import WordCounter
from w2v.corpus.id_file import BLOCK_IDS, END, IdFile
from w2v.corpus.options import Reading, Tokenizing
from w2v.corpus.token_table import grown
from w2v.corpus.tokenizing import open_corpus
from w2v.errors import warn

TrimRule = Callable[[Any, int, int], int] | None  # from a word, its count and min_count, to a RULE_ of `utils`
_END = "\ud800 end of sentence"  # no text decodes to this


class Scanned(NamedTuple):
    keys: list[Any]  # in order of first appearance
    counts: np.ndarray
    spool: IdFile  # of places in `keys`
    sentences: int
    tags: "Tags | None" = None  # of documents


class Tags(NamedTuple):
    """These are the documents' tags. Document d has those from starts[d] up to starts[d + 1]."""

    keys: list[Any]
    starts: np.ndarray


def check_source(sentences: Any, corpus_file: Any) -> None:
    if (sentences is None) == (corpus_file is None):
        raise TypeError("Pass either the sentences or corpus_file=, and not both.")
    if isinstance(sentences, str | bytes | os.PathLike):
        raise TypeError("The sentences must be lists of tokens, not one string. For a path, pass corpus_file=.")
    if sentences is not None and not (isinstance(sentences, Iterable) or hasattr(sentences, "__getitem__")):
        raise TypeError(f"The sentences must be lists of tokens, not {sentences!r:.60}.")
    if corpus_file is not None and not isinstance(corpus_file, str | os.PathLike):
        raise TypeError("corpus_file must be a path. Pass lists of tokens as the first argument.")


def scan(sentences: Iterable[Iterable[Any]] | None, corpus_file: Any) -> Scanned:
    if type(sentences) is LineSentence and (sentences.max_sentence_length, sentences.limit) == (LONGEST, None):
        corpus_file = sentences.source if isinstance(sentences.source, str | os.PathLike) else None
    if corpus_file is None and sentences is not None:
        return _scan_lists(iter(sentences))
    os.stat(corpus_file)  # noqa: PTH116 (for the usual error)
    reader, plan = open_corpus(corpus_file, Reading(format="text"), Tokenizing(tokenizer="whitespace"))
    counter = ingest.count(reader.read(), plan, WordCounter(plan.tokenizer))
    lines = sum(int((-(-lengths // LONGEST)).sum()) for lengths in _line_lengths(counter.spool))
    return Scanned(counter.words.tokens(np.arange(counter.words.size)), counter.counts, counter.spool, lines)


def _scan_lists(sentences: Iterator[Iterable[Any]]) -> Scanned:
    """Number and count any hashable tokens. Python's own iterators do all the work for each one, with no bytecode."""
    head = list(islice(sentences, 1))
    if head and isinstance(head[0], str):
        warn("The sentences are strings, so their letters are taken for words. Split each, as in text.split().")
    places: dict[Any, int] = defaultdict(count().__next__, {_END: END})
    tokens = chain.from_iterable(chain.from_iterable(zip(chain(head, sentences), repeat([_END]))))
    spool, counts = IdFile(), np.zeros(1, np.int64)  # of the ends, and then of each key
    while len(ids := np.fromiter(map(places.__getitem__, islice(tokens, BLOCK_IDS)), np.int32)):
        np.add.at(counts := grown(counts, len(places)), ids + 1, 1)
        spool.append(ids)
    return Scanned(list(places)[1:], counts[1 : len(places)], spool, int(counts[0]))


def scan_documents(documents: Iterable[Any]) -> Scanned:
    """Scan documents, each of which has `words` and `tags`."""
    tags: list[Any] = []
    starts = [0]

    def words_of(document: Any) -> Any:
        if not hasattr(document, "tags") or not hasattr(document, "words"):
            raise TypeError(f"A document must be a TaggedDocument(words, tags), not {document!r:.60}.")
        tags.extend([document.tags] if isinstance(document.tags, str) else document.tags)
        starts.append(len(tags))
        return document.words

    return _scan_lists(map(words_of, documents))._replace(tags=Tags(tags, np.array(starts, np.int64)))


def line_lengths(spool: IdFile) -> np.ndarray:
    return np.concatenate([np.zeros(0, np.int64), *_line_lengths(spool)])


def longest_line(spool: IdFile) -> int:
    return max((int(lengths.max(initial=0)) for lengths in _line_lengths(spool)), default=0)


def _line_lengths(spool: IdFile) -> Iterator[np.ndarray]:
    before = -1  # where the last line ended, counted from this block's start
    for block in spool.blocks():
        ends = np.append(before, np.flatnonzero(block == END))
        yield np.diff(ends) - 1
        before = ends[-1] - len(block)


def pruned(scanned: Scanned, most: int, rule: TrimRule) -> tuple[list[Any], np.ndarray]:
    """Count as max_vocab_size has it: whenever a sentence ends with over `most` words held, forget the rarest."""
    held: Counter[int] = Counter()
    floor = 1
    for block in scanned.spool.blocks():
        for word in block.tolist():
            if word != END:
                held[word] += 1
            elif len(held) > most:
                kept = wanted([scanned.keys[place] for place in held], np.array(list(held.values())), floor, rule)
                held, floor = (
                    Counter(dict(pair for pair, stays in zip(held.items(), kept, strict=True) if stays)),
                    floor + 1,
                )
    return [scanned.keys[place] for place in held], np.array(list(held.values()), np.int64)


def wanted(keys: list[Any], counts: np.ndarray, min_count: int, rule: TrimRule) -> np.ndarray:
    enough = (counts >= min_count) & (counts > 0)
    if rule is None:
        return enough
    verdicts = np.array([n and rule(key, n, min_count) for key, n in zip(keys, counts.tolist(), strict=True)])
    return (verdicts == RULE_KEEP) | (enough & (verdicts != RULE_DISCARD))
