"""How well an item's neighbours foretell what comes after it, beside simply offering the commonest items."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import numpy as np

from w2v.corpus.prose import ProseCheck
from w2v.corpus.sequences import read_blocks, read_ids
from w2v.corpus.settings import Reading, Tokenizing
from w2v.errors import W2VError, mention, warn
from w2v.files.decoding import split_lines
from w2v.query.lexicon import Lexicon
from w2v.query.neighbours import candidates, check_top, in_batches
from w2v.query.search import unit
from w2v.query.settings import Listing
from w2v.results import NextItemScores, Offers


def next_item(lexicon: Lexicon, log: Any, reading: Reading, top: int, listing: Listing) -> NextItemScores:
    """Each sequence asks one question: from the item before its last, is the last among the `top` offered?"""
    top, words, counts = check_top(top), lexicon.words, lexicon.record.counts
    steps, known_events = _last_steps(_sequences(lexicon, log, reading), lexicon)
    if not steps:
        raise W2VError(
            f"No sequence of the log has two different items. Check {mention('group_by')}, and {mention('gap')}."
        )
    if counts is not None and known_events == counts.sum():
        warn(
            "The model seems to be trained on this very log, so it has seen the answers. "
            f"Train it with {mention('hold_out', True, elsewhere=True)}."
        )
    asked = {(before, last): times for (before, last), times in steps.items() if before in words and last in words}
    if not asked:
        warn(f"The model knows the last two items of none of the {steps.total():,} sequences, so there is no score.")

    queries = list(dict.fromkeys(before for before, _ in asked))
    vectors = unit(lexicon.record.take([words.find(item) or 0 for item in queries]))
    found = in_batches(candidates(lexicon, listing), vectors.__getitem__, [{item} for item in queries], top)
    offered = {item: [word for word, _ in ranking] for item, ranking in zip(queries, found, strict=True)}
    commonest = [words[row] for row in np.argsort(-lexicon.record.seen(), kind="stable")[: top + 1].tolist()]
    popular = {item: [word for word in commonest if word != item][:top] for item in queries}
    return {
        "kind": "next_item",
        "top": top,
        **_scores(asked, offered, len(words)),
        "answered": sum(asked.values()),
        "total": steps.total(),
        "words": len(words),
        "popularity": _scores(asked, popular, len(words)),
    }


def _sequences(lexicon: Lexicon, log: Any, reading: Reading) -> Iterator[Iterable[Any]]:
    from w2v.corpus.spec import make_spec

    if reading.hold_out:
        raise W2VError(
            f"{mention('hold_out', True)} is for training. Here, the last items are what is asked for: leave it out."
        )
    spec, reading = make_spec(log, reading, Tokenizing()), reading.under_rules(lexicon.tokenizer.version)
    if spec.sentences is not None:
        for sequence in spec.sentences:
            if isinstance(sequence, str) or not isinstance(sequence, Iterable):
                raise W2VError(f"Each sequence must be a list of items, not a {type(sequence).__name__}.")
            yield map(str, sequence)
    elif reading.gives_ids:
        yield from read_ids(spec.files, reading)
    else:
        blocks = read_blocks(spec.files, reading, ProseCheck(lexicon.tokenizer.name, reading))
        yield from map(lexicon.tokenizer.stream, split_lines(blocks, "The log"))


def _last_steps(sequences: Iterator[Iterable[str]], lexicon: Lexicon) -> tuple[Counter[tuple[str, str]], int]:
    """How many sequences end with each step, and how many of all their events the model knows. A repeat is no step."""
    steps: Counter[tuple[str, str]] = Counter()
    known, events = set(lexicon.words), 0
    for sequence in sequences:
        last: deque[str] = deque(maxlen=2)
        for item, run in groupby(sequence):
            last.append(item)
            if item in known:
                events += len(list(run))
        if len(last) == 2:
            steps[last[0], last[1]] += 1
    return steps, events


def _scores(asked: dict[tuple[str, str], int], offered: dict[str, list[str]], items: int) -> Offers:
    total = sum(asked.values())
    hits = [
        (times, offered[before].index(last) + 1) for (before, last), times in asked.items() if last in offered[before]
    ]
    return {
        "hit_rate": sum(times for times, _ in hits) / total if total else None,
        "mrr": sum(times / place for times, place in hits) / total if total else None,
        "catalogue": len({item for items in offered.values() for item in items}) / items,
    }
