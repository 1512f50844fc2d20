"""This module measures how well some offers foretell the last item of each sequence, beside two baselines."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from w2v.analysis.offers import Counting, Offering, baselines
from w2v.corpus.fingerprint import LONGEST, verdict
from w2v.corpus.options import Reading
from w2v.corpus.read import Reader
from w2v.corpus.sequences import Sequences, read_log, rows_of
from w2v.errors import W2VError, warn
from w2v.model.matrices import unit
from w2v.query.lexicon import Lexicon, first_rows
from w2v.query.nearest import candidates, check_top, in_batches
from w2v.query.options import Filter
from w2v.results import NextItemScores, Offers
from w2v.support.machine import usable_cores


class Questions(NamedTuple):
    """Each question gives a sequence without its last item, and asks for that item."""

    rows: np.ndarray  # of the sequences
    histories: Sequences
    answers: np.ndarray

    @classmethod
    def of(cls, log: Sequences, rows: np.ndarray | None = None) -> "Questions":
        """Ask about these sequences, or about all that have two items. The log must be collapsed."""
        rows = np.flatnonzero(log.lengths > 1) if rows is None else rows
        if not len(rows):
            raise W2VError(
                "No sequence of the log has two different items. If each row is one event, pass `group_by=COLUMN`, "
                "and check any `gap=`. If each has a list of items, pass `list_separator=`."
            )
        return cls(rows, log.take(rows).without_last(np.arange(len(rows))), log.tails(1)[rows, 0])


def next_item(lexicon: Lexicon, source: Any, reading: Reading, top: int, word_filter: Filter) -> NextItemScores:
    """Score the neighbours of the item before each sequence's last. A question about an unknown item is a miss."""
    top, words, model = check_top(top), lexicon.words, lexicon.model
    log = read_log(Reader.of(source, reading), lexicon.tokenizer)
    sequences, rows = log.sequences.collapsed(), rows_of(log.names, row_of := first_rows(words))
    asked = Questions.of(sequences)
    before, answers = rows[asked.histories.tails(1)[:, 0]], rows[asked.answers]
    is_answered = (before >= 0) & (answers >= 0)
    counts = np.bincount(log.sequences.renumbered(rows).items, minlength=len(words))
    ends = sequences.take(asked.rows[is_answered]).renumbered(rows).collapsed()
    _refuse_a_leak(lexicon, ends, has_its_counts=np.array_equal(model.counts, counts))  # type: ignore[arg-type]
    if not is_answered.any():
        warn(f"The model knows the last two items of none of the {len(answers):,} sequences. Check that it is theirs.")

    queries = np.unique(before[before >= 0])
    vectors, left_out = unit(model.matrix[queries]), [{words[row]} for row in queries.tolist()]
    offers = np.full((len(queries) + 1, min(top, len(words))), -1)  # the last row is for an unknown item
    for at, found in enumerate(in_batches(candidates(lexicon, word_filter), vectors.__getitem__, left_out, top)):
        offers[at, : len(found)] = [row_of[word] for word, _ in found]
    offers = offers[np.where(before >= 0, np.searchsorted(queries, before), -1)]

    commonest = np.argsort(-model.seen(), kind="stable")[: top + 1]
    popular = commonest[np.argsort(commonest == before[:, None], axis=1, kind="stable")[:, :top]]
    # The model has no counts of pairs, so item-kNN takes them from this log, without its answers.
    known = sequences.without_last(asked.rows)
    counting = Counting.of(known, len(log.names), usable_cores(), in_order=True)
    _, by_knn = baselines(counting, asked.histories, Offering(top, counting.repeats))
    own, popularity = (scores_of(lists, answers, is_answered, len(words)) for lists in (offers, popular))
    return report(
        own, popularity, scores_of(by_knn, asked.answers, is_answered, len(log.names)), top, is_answered, words
    )


def _refuse_a_leak(lexicon: Lexicon, ends: Sequences, *, has_its_counts: bool) -> None:
    """Raise if the model was surely trained on the answers, and warn if that cannot be ruled out."""
    model, found = lexicon.model, "unknown"
    if model.fingerprint is not None:
        found = verdict(model.fingerprint, ends.tails(LONGEST), lexicon.words)
    fix = "Train it with `hold_out=True`, or score only events that came after its own."
    if found == "seen" or has_its_counts:
        raise W2VError(f"The model was trained on sequences of this log, so it has seen the answers. {fix}")
    if found == "unknown" and not model.settings.get("hold_out"):
        warn(f"The model may have been trained on these sequences. If so, the score is too high. {fix}")


def places_of(offers: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Return each answer's place in its row of offers, from 1, or infinity. -1 is no item."""
    is_hit = (offers == answers[:, None]) & (offers >= 0)
    return np.where(is_hit.any(axis=1), is_hit.argmax(axis=1) + 1, np.inf)


def scores_of(offers: np.ndarray, answers: np.ndarray, is_answered: np.ndarray, items: int) -> Offers:
    places = places_of(offers, answers)
    return {
        "hit_rate": float(np.isfinite(places).mean()),
        "mrr": float((1 / places).mean()),
        "ndcg": float((1 / np.log2(places + 1)).mean()),
        "hit_rate_of_answered": float(np.isfinite(places[is_answered]).mean()) if is_answered.any() else None,
        "catalogue": len(np.unique(offers[offers >= 0])) / items,
    }


def report(
    own: Offers, popularity: Offers, item_knn: Offers, top: int, is_answered: np.ndarray, words: Sequence[str]
) -> NextItemScores:
    return {
        "kind": "next_item",
        "top": top,
        **own,
        "answered": int(is_answered.sum()),
        "total": len(is_answered),
        "words": len(words),
        "popularity": popularity,
        "item_knn": item_knn,
    }
