"""This module declares the options of every question that is answered by a list of words."""

from dataclasses import dataclass
from typing import get_args

from w2v.support.options import Options, Rank, option

RANKS = get_args(Rank)
RESPLITS = 5
NEAREST = 10  # how far down a list is searched for the second word of a pair
TRUSTED = 40  # a word's count at which half of its vector's variance is taken to be noise


@dataclass(frozen=True, kw_only=True)
class Filter(Options):
    """These options say which words may be in a list of neighbours."""

    rank: str | None = option(
        None,
        "reliable|cosine",
        "reliable lists a rare word only if it is clearly near. cosine lists the nearest.  [default: the model's own]",
        choices=RANKS,
    )
    min_seen: int | None = option(None, "N", "Answer only with words that the corpus had at least N times.")
