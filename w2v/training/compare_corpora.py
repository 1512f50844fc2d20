"""`w2v.compare_corpora`: train on two corpora, and on random re-splits of them, which show what chance does."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from w2v.choices import Rank
from w2v.comparison.models import Comparison
from w2v.comparison.resplits import Resplit, measured
from w2v.corpus.options import Reading, Tokenizing
from w2v.corpus.splits import Splits
from w2v.corpus.tokenizing import fitted, open_corpus
from w2v.corpus.vocabulary import Corpus
from w2v.errors import W2VError, inform
from w2v.files.output import Output, claim_file
from w2v.files.paths import StrPath
from w2v.formats.kinds import kind_of_format
from w2v.formats.writing import check_name, format_of, write_vectors
from w2v.options import grouped, whole
from w2v.query.lexicon import Lexicon
from w2v.query.settings import RESPLITS, Listing
from w2v.results import Differences, brief
from w2v.system.machine import usable_cores
from w2v.training.inner import fit_quietly
from w2v.training.presets import PLAIN_STEPS
from w2v.training.settings import DEFAULTS, Hardware, Hyperparameters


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
    """The words whose use differs between two sources of `train` by more than between random re-splits of them.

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
    listing, top = Listing(rank=rank, min_seen=min_seen), whole("top", top, least=1)
    with nullcontext() if output is None else _claim(output, force) as claimed:
        comparison = _compared(a, b, *groups, resplits=resplits, word=word, threads=threads, progress=progress)
        report = comparison.report(top=top, word=word, listing=listing)
        if claimed:
            write_vectors(claimed, comparison.aligned(), format_of(claimed) or "w2v", force=force)
    return brief(report)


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
    progress: bool,
) -> Comparison:
    # Skip-gram learns rare words better than CBOW, and finds several times as many changes. A large random start
    # would add to the noise that a change must stand out from.
    given: dict[str, Any] = {"algorithm": "skipgram", "preset": "fast"} | PLAIN_STEPS | hyperparameters.given()
    resplits = whole("resplits", resplits, least=2)
    threads = Hardware(threads=threads).threads or usable_cores()
    opened = [open_corpus(source, reading, tokenizing) for source in (a, b)]
    if opened[0][1] != opened[1][1]:
        raise W2VError("One corpus is text and the other is token lists. Give both in the same form.")
    (plan, text_a), (other, text_b) = (fitted(plan, reader.read(progress=progress)) for reader, plan in opened)
    if plan != other:
        raise W2VError("The corpora seem to be in different languages. If they are not, pass `tokenizer=`.")
    splits = Splits(
        text_a, text_b, plan, given.get("min_count", DEFAULTS["min_count"]), given.get("max_vocab"), threads, progress
    )
    random = np.random.default_rng(given.get("seed", DEFAULTS["seed"]))

    def trained(corpora: list[Corpus], what: str) -> list[Lexicon]:
        inform(f"Training on {what}: {' and '.join(f'{corpus.vocabulary.total:,}' for corpus in corpora)} words.")
        seeded = (given | {"seed": int(random.integers(2**63))} for _ in corpora)
        return [
            Lexicon(fit_quietly(*pair, reading, plan._replace(tokenizer=splits.tokenizer), threads, progress))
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
