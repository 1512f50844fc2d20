"""Two corpora read as one, and then split again: as they came, or at random by long stretches.

Corpora differ by whole articles and books, each of which uses its words in its own way. A re-split by lines would put
every article on both sides, and so understate chance. A few long stretches keep nearly all of them whole.
"""

from collections.abc import Iterator

import numpy as np

from w2v.corpus.batches import Batch
from w2v.corpus.counting import WordCounter
from w2v.corpus.ingest import count
from w2v.corpus.phrases import join_phrases
from w2v.corpus.spool import DROP, END, Spool
from w2v.corpus.tokenizing import TokenizerPlan
from w2v.corpus.vocabulary import MAX_WORD_BYTES, Corpus, Vocabulary
from w2v.errors import W2VError
from w2v.text.splitting import BREAK

STRETCHES = 8  # of each corpus
_BOUNDARY = b"\x00the end of A\x00"


class Splits:
    def __init__(
        self,
        a: Iterator[Batch],
        b: Iterator[Batch],
        plan: TokenizerPlan,
        min_count: int,
        max_vocab: int | None,
        threads: int,
        progress: bool,
    ) -> None:
        counter = count(a, plan, WordCounter(plan.tokenizer, threads), progress=progress)
        counter.add([BREAK + _BOUNDARY + BREAK], are_tokens=True)
        counter.counts[-1] = 1 << 40  # so that pruning spares it
        self._counter, self._min_count, self._max_vocab = (
            count(b, plan, counter, progress=progress),
            min_count,
            max_vocab,
        )
        self._marker = int(counter.words.ids_of([_BOUNDARY.decode()])[0])
        counter.counts[self._marker] = 1
        self.tokenizer = join_phrases(counter, plan.tokenizer, plan.phrase_threshold, min_count)
        self._boundary = sum(int(places[ids == self._marker].sum()) for ids, places in self._blocks())

    def as_given(self) -> list[Corpus]:
        """Return A and B."""
        return self._split(np.array([0, self._boundary]))

    def at_random(self, random: np.random.Generator) -> list[Corpus]:
        """Return two parts as large as A and B. Both mix A and B in the same shares, so a real change cancels."""
        size, chosen = self._counter.spool.size, []
        for start, stop in ((0, self._boundary), (self._boundary, size)):
            length = (stop - start) / STRETCHES
            starts = start + length * random.permutation(STRETCHES)
            taken = (STRETCHES * self._boundary / size - np.arange(STRETCHES)).clip(0, 1)  # the last may be a fraction
            chosen += [starts, starts + length * taken]
        return self._split(np.sort(np.concatenate(chosen)))

    def _blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        done = 0
        for ids in self._counter.spool.blocks():
            yield ids, done + np.arange(len(ids))
            done += len(ids)

    def _split(self, edges: np.ndarray) -> list[Corpus]:
        """Give the first part the words from edges[0] up to edges[1], from edges[2] up to edges[3], and so on."""
        spools, counts = (Spool(), Spool()), np.zeros((2, self._counter.words.size + 1), np.int64)
        for ids, places in self._blocks():
            to_a = np.searchsorted(edges, places, side="right") % 2 == 1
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
            raise W2VError(f"Corpus {name} has too little text: no two words on a line reach `min_count=`. Check it.")
        return Corpus(Vocabulary(words.packed(ids), counts[ids]), spool, pairs)
