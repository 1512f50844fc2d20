"""This module measures how well an item's neighbours foretell the next item, beside offering the commonest items."""

from array import array
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from w2v.corpus.batches import texts_in
from w2v.corpus.fingerprint import LONGEST, verdict
from w2v.corpus.id_file import END
from w2v.corpus.options import Reading
from w2v.corpus.read import Reader
from w2v.errors import W2VError, warn
from w2v.io.tables.cells import cell
from w2v.model.matrices import unit
from w2v.query.lexicon import Lexicon, first_rows
from w2v.query.nearest import candidates, check_top, in_batches
from w2v.query.options import Filter
from w2v.results import NextItemScores, Offers


class _Questions(NamedTuple):
    steps: Counter[tuple[str, str]]  # how many sequences end with each two items
    ends: np.ndarray  # for each sequence that can be answered, the rows of its last known ones
    counts: np.ndarray  # how often the log has each of the model's items


def next_item(lexicon: Lexicon, log: Any, reading: Reading, top: int, word_filter: Filter) -> NextItemScores:
    """Score one question for each sequence: from the item before its last, is the last among the `top` offered?

    A question about an item that the model lacks is a miss.
    """
    top, words = check_top(top), lexicon.words
    questions = _questions(_sequences(lexicon, log, reading), lexicon)
    if not (steps := questions.steps):
        raise W2VError("No sequence of the log has two different items. Check `group_by=`, and `gap=`.")
    _refuse_a_leak(lexicon, questions)
    answered = Counter({step: times for step, times in steps.items() if step[0] in words and step[1] in words})
    if not answered:
        warn(f"The model knows the last two items of none of the {steps.total():,} sequences. Check that it is theirs.")

    queries = list(dict.fromkeys(before for before, _ in steps if before in words))
    vectors = unit(lexicon.model.matrix[[words.find(item) or 0 for item in queries]])
    found = in_batches(candidates(lexicon, word_filter), vectors.__getitem__, [{item} for item in queries], top)
    offered = {item: [word for word, _ in ranking] for item, ranking in zip(queries, found, strict=True)}
    commonest = [words[row] for row in np.argsort(-lexicon.model.seen(), kind="stable")[: top + 1].tolist()]
    popular = {item: [word for word in commonest if word != item][:top] for item, _ in steps}
    return {
        "kind": "next_item",
        "top": top,
        **_scores(steps, answered, offered, len(words)),
        "answered": answered.total(),
        "total": steps.total(),
        "words": len(words),
        "popularity": _scores(steps, answered, popular, len(words)),
    }


def _refuse_a_leak(lexicon: Lexicon, questions: _Questions) -> None:
    """Raise if the model was surely trained on the answers, and warn if that cannot be ruled out."""
    model, found = lexicon.model, "unknown"
    if model.fingerprint is not None:
        found = verdict(model.fingerprint, questions.ends, lexicon.words)
    fix = "Train it with `hold_out=True`, or score only events that came after its own."
    if found == "seen" or np.array_equal(model.counts, questions.counts):  # type: ignore[arg-type]
        raise W2VError(f"The model was trained on sequences of this log, so it has seen the answers. {fix}")
    if found == "unknown" and not model.settings.get("hold_out"):
        warn(f"The model may have been trained on these sequences. If so, the score is too high. {fix}")


def _sequences(lexicon: Lexicon, log: Any, reading: Reading) -> Iterator[Iterable[Any]]:
    if reading.hold_out:
        raise W2VError("`hold_out=True` is for training. Here, the last items are what is asked for: leave it out.")
    reader = Reader.of(log, reading).for_tokenizer(lexicon.tokenizer)
    if not reader.has_token_lists:
        for text in texts_in(reader.read()):
            yield lexicon.tokenizer.stream(text.content) if isinstance(text.content, str) else text.content
        return
    for sequence in reader.sources[0].held:  # whose ids may be floats, as those of pandas are
        if isinstance(sequence, str) or not isinstance(sequence, Iterable):
            raise W2VError(f"Each sequence must be a list of items, not a {type(sequence).__name__}.")
        yield map(cell, sequence)


def _questions(sequences: Iterator[Iterable[str]], lexicon: Lexicon) -> _Questions:
    """Read the end of each sequence. A repeat is no step."""
    steps: Counter[tuple[str, str]] = Counter()
    rows, ends, counts = first_rows(lexicon.words), array("i"), [0] * len(lexicon.words)
    for sequence in sequences:
        last: deque[str] = deque(maxlen=2)
        known = deque([END] * LONGEST, LONGEST)
        for item, run in groupby(sequence):
            last.append(item)
            if (row := rows.get(item)) is not None:
                counts[row] += sum(1 for _ in run)
                if row != known[-1]:
                    known.append(row)
        if len(last) == 2:
            steps[last[0], last[1]] += 1
            ends.extend(known if last[0] in rows and last[1] in rows else ())
    return _Questions(steps, np.array(ends).reshape(-1, LONGEST), np.array(counts))


def _scores(
    steps: Counter[tuple[str, str]], answered: Counter[tuple[str, str]], offered: dict[str, list[str]], items: int
) -> Offers:
    hit_rate, mrr = _rates(steps, offered)
    return {
        "hit_rate": hit_rate,
        "mrr": mrr,
        "hit_rate_of_answered": _rates(answered, offered)[0] if answered else None,
        "catalogue": len({item for items in offered.values() for item in items}) / items,
    }


def _rates(steps: Counter[tuple[str, str]], offered: dict[str, list[str]]) -> tuple[float, float]:
    """Return the hit rate and the mean reciprocal rank."""
    hits = [
        (times, offered[item].index(last) + 1) for (item, last), times in steps.items() if last in offered.get(item, ())
    ]
    return sum(times for times, _ in hits) / steps.total(), sum(times / place for times, place in hits) / steps.total()
