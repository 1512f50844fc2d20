"""Two corpora read as one, and then parted again: as they came, or at random by paragraphs."""

from collections.abc import Callable, Iterator

import numpy as np

from w2v.corpus.ingest import count
from w2v.corpus.phrases import join_phrases
from w2v.corpus.spec import CorpusSpec
from w2v.corpus.spool import DROP, END, Spool
from w2v.corpus.vocabulary import MAX_WORD_BYTES, Corpus, Vocabulary
from w2v.errors import W2VError, mention
from w2v.text.splitting import BREAK

# Lines that begin within so many words stay together, which keeps a hard-wrapped paragraph whole. A long one is cut.
PARAGRAPH, LONGEST = 100, 1000
_BOUNDARY = b"\x00the end of A\x00"
Side = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from words' places and paragraphs, whether they go to A


class Splits:
    def __init__(
        self, a: CorpusSpec, b: CorpusSpec, min_count: int, max_vocab: int | None, threads: int, progress: bool
    ) -> None:
        counter = count(a, threads=threads, progress=progress)
        counter.add([BREAK + _BOUNDARY + BREAK], are_tokens=True)
        counter.counts[-1] = 1 << 40  # so that pruning spares it
        self._counter, self._min_count, self._max_vocab = (
            count(b, progress=progress, counter=counter),
            min_count,
            max_vocab,
        )
        self._marker = int(counter.words.ids_of([_BOUNDARY.decode()])[0])
        counter.counts[self._marker] = 1
        self.tokenizer = join_phrases(counter, a.tokenizer, a.phrase_threshold, min_count)
        self._boundary = sum(int(places[ids == self._marker].sum()) for ids, places, _ in self._blocks())

    def as_given(self) -> list[Corpus]:
        return self._parted(lambda places, _: places < self._boundary)

    def at_random(self, random: np.random.Generator) -> list[Corpus]:
        """Into parts of the same sizes."""
        size = self._counter.spool.size
        to_a = random.permutation(size // PARAGRAPH + 1) < self._boundary / PARAGRAPH
        return self._parted(lambda _, paragraphs: to_a[paragraphs])

    def _blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        done = start = 0
        for ids in self._counter.spool.blocks():
            places = done + np.arange(len(ids))
            after_ends = np.maximum.accumulate(np.append(start, (places + 1) * (ids == END)))
            starts = places - (places - after_ends[:-1]) % LONGEST
            yield ids, places, starts // PARAGRAPH
            done, start = done + len(ids), after_ends[-1]

    def _parted(self, side: Side) -> list[Corpus]:
        spools, counts = (Spool(), Spool()), np.zeros((2, self._counter.words.size + 1), np.int64)
        for ids, places, paragraphs in self._blocks():
            to_a = side(places, paragraphs)
            for spool, tally, is_own in zip(spools, counts, (to_a, ~to_a), strict=True):
                kept = np.where(is_own, ids, END)[is_own | np.append(True, is_own[:-1])]  # an END where it breaks off
                spool.append(kept)
                tally += np.bincount(kept + 1, minlength=len(tally))
        return [self._corpus(spool, tally[1:], name) for spool, tally, name in zip(spools, counts, "AB", strict=True)]

    def _corpus(self, spool: Spool, counts: np.ndarray, name: str) -> Corpus:
        words = self._counter.words
        counts[self._marker] = 0
        ids = np.flatnonzero((counts >= self._min_count) & (words.lengths() <= MAX_WORD_BYTES))
        ids = ids[np.argsort(-counts[ids], kind="stable")][: self._max_vocab]
        mapping = np.full(words.size, DROP, np.int32)
        mapping[ids] = np.arange(len(ids))
        spool.append(np.array([END], np.int32))
        if not (pairs := spool.renumber(mapping)):
            raise W2VError(
                f"Corpus {name} has too little text: no two words on a line reach {mention('min_count')}. Check it."
            )
        return Corpus(Vocabulary(words.packed(ids), counts[ids]), spool, pairs)
