"""This module trains on two corpora, and on random re-splits of them, which show how far a word moves by chance."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from w2v.analysis.compare import Comparison, Resplit, measured
from w2v.corpus.batches import Batch
from w2v.corpus.count import WordCounter
from w2v.corpus.id_file import END, IdFile
from w2v.corpus.ingest import count
from w2v.corpus.options import Reading, Tokenizing
from w2v.corpus.phrases import join_phrases
from w2v.corpus.tokenizing import TokenizerPlan, fitted, open_corpus
from w2v.corpus.vocabulary import Corpus, Vocabulary, commonest_first, encode
from w2v.engines.settings import Hyperparameters
from w2v.errors import W2VError, inform
from w2v.formats.kinds import kind_of_format
from w2v.formats.writing import check_name, format_of, write_vectors
from w2v.io.output import Output, claim_file
from w2v.io.paths import StrPath
from w2v.query.lexicon import Lexicon
from w2v.query.options import RESPLITS, Filter
from w2v.results import Differences
from w2v.support.machine import usable_cores
from w2v.support.options import Rank, grouped, takes, whole
from w2v.support.progress import progress_bars
from w2v.text.splitting import BREAK
from w2v.training.inner import fit_quietly
from w2v.training.options import DEFAULTS, Hardware
from w2v.training.presets import PLAIN_STEPS


@takes(Reading, Tokenizing, Hyperparameters)
def compare_corpora(
    a: Any,
    b: Any,
    *,
    top: int = 20,
    word: str | None = None,
    resplits: int = RESPLITS,
    rank: Rank | None = None,
    min_seen: int | None = None,
    threads: int | None = None,
    output: StrPath | None = None,
    force: bool = False,
    progress: bool = False,
    **options: Any,
) -> Differences:
    """Find the words whose use differs between two corpora by more than between random re-splits of them.

    The result is as that of `Vectors.compare`. `options` are those of `train` for reading and for learning.
    `output` is a file for the vectors of `b`, rotated onto those of `a`.

    Args:
        a: A corpus, as for train.
        b: The other corpus.
        top: How many words to show.
        word: Show only this word.
        resplits: How many random re-splits to train on.
        rank: reliable lists a rare word only if it is clearly near. cosine lists the nearest. The default is the
            model's own.
        min_seen: Answer only with words that the corpus had at least N times.
        threads: By default, one for each usable core.
        output: Save B, rotated onto A.
        force: Replace an existing file, even if it is of another kind.
        progress: Draw a progress bar.
        options: Those of train for reading, tokenizing and learning.
    """
    groups = grouped("compare_corpora", options, Reading, Tokenizing, Hyperparameters)
    word_filter, top = Filter(rank=rank, min_seen=min_seen), whole("top", top, least=1)
    with progress_bars(progress), nullcontext() if output is None else _claim(output, force) as claimed:
        comparison = _compared(a, b, *groups, resplits=resplits, word=word, threads=threads)
        report = comparison.report(top=top, word=word, word_filter=word_filter)
        if claimed:
            write_vectors(claimed, comparison.aligned(), format_of(claimed) or "w2v", force=force)
    return report


def _claim(output: StrPath, force: bool) -> AbstractContextManager[Output]:
    format = format_of(output) or "w2v"
    check_name(output, format, force=force)
    return claim_file(output, kind_of_format(format), force=force)


def _compared(
    a: Any,
    b: Any,
    reading: Reading,
    tokenizing: Tokenizing,
    hyperparameters: Hyperparameters,
    *,
    resplits: int,
    word: str | None,
    threads: int | None,
) -> Comparison:
    # Skip-gram learns rare words better than CBOW, and finds several times as many changes. A large random start
    # would add to the noise that a change must stand out from.
    given: dict[str, Any] = {"algorithm": "skipgram", "preset": "fast"} | PLAIN_STEPS | hyperparameters.given()
    resplits = whole("resplits", resplits, least=2)
    threads = Hardware(threads=threads).threads or usable_cores()
    opened = [open_corpus(source, reading, tokenizing) for source in (a, b)]
    if opened[0][1] != opened[1][1]:
        raise W2VError("One corpus is text and the other is token lists. Give both in the same form.")
    (plan, text_a), (other, text_b) = (fitted(plan, reader.read()) for reader, plan in opened)
    if plan != other:
        raise W2VError("The corpora seem to be in different languages. If they are not, pass `tokenizer=`.")
    splits = Splits(
        text_a, text_b, plan, given.get("min_count", DEFAULTS["min_count"]), given.get("max_vocab"), threads
    )
    random = np.random.default_rng(given.get("seed", DEFAULTS["seed"]))

    def trained(corpora: list[Corpus], what: str) -> list[Lexicon]:
        inform(f"Training on {what}: {' and '.join(f'{corpus.vocabulary.total:,}' for corpus in corpora)} words.")
        seeded = (given | {"seed": int(random.integers(2**63))} for _ in corpora)
        return [
            Lexicon(fit_quietly(*pair, opened[0][0], plan._replace(tokenizer=splits.tokenizer), threads))
            for pair in zip(corpora, seeded, strict=True)
        ]

    comparison = Comparison(*trained(splits.as_given(), "A and B"))
    words = comparison.words_for(word)  # an unknown word is found now
    found: list[Resplit] = []
    for number in range(1, resplits + 1):
        found.append(
            measured(words, comparison.size, *trained(splits.at_random(random), f"re-split {number} of {resplits}"))
        )
    comparison.resplits = found
    return comparison


# Two corpora read as one, and then split again: as they came, or at random by long stretches.
#
# Corpora differ by whole articles and books, each of which uses its words in its own way. A re-split by lines would put
# every article on both sides, and so understate chance. A few long stretches keep nearly all of them whole.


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
    ) -> None:
        counter = count(a, plan, WordCounter(plan.tokenizer, threads))
        counter.add([BREAK + _BOUNDARY + BREAK], are_tokens=True)
        counter.counts[-1] = 1 << 40  # so that pruning spares it
        self._counter, self._min_count, self._max_vocab = count(b, plan, counter), min_count, max_vocab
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
        spools, counts = (IdFile(), IdFile()), np.zeros((2, self._counter.words.size + 1), np.int64)
        for ids, places in self._blocks():
            to_a = np.searchsorted(edges, places, side="right") % 2 == 1
            for spool, tally, is_own in zip(spools, counts, (to_a, ~to_a), strict=True):
                kept = np.where(is_own, ids, END)[is_own | np.append(True, is_own[:-1])]  # an END where it breaks off
                spool.append(kept)
                tally += np.bincount(kept + 1, minlength=len(tally))
        return [self._corpus(spool, tally[1:], name) for spool, tally, name in zip(spools, counts, "AB", strict=True)]

    def _corpus(self, spool: IdFile, counts: np.ndarray, name: str) -> Corpus:
        words = self._counter.words
        counts[self._marker] = 0
        ids = commonest_first(words, counts, counts >= self._min_count)[: self._max_vocab]
        spool.append(np.array([END], np.int32))
        corpus = encode(self._counter, Vocabulary(words.packed(ids), counts[ids]), spool)
        if not corpus.pairs:
            raise W2VError(f"Corpus {name} has too little text: no two words on a line reach `min_count=`. Check it.")
        return corpus
