"""This module adapts a run to a graph: its corpus is random walks, and its settings suit those."""

from typing import Any

from w2v.corpus.options import Walking
from w2v.corpus.read import Reader
from w2v.corpus.tokenizing import TokenizerPlan
from w2v.corpus.walks import WalkReader
from w2v.errors import W2VError
from w2v.text.tokenizer import Tokenizer
from w2v.training.continuing import StartingModel
from w2v.training.options import DEFAULTS

RECIPE: dict[str, Any] = {"algorithm": "skipgram", "window": 7, "epochs": 1, "weight_decay": 5.0}
DIM = 128
_OWN_WAY = {"preset", "algorithm", "objective", "context", "tied"}  # any of these sets the recipe aside


def as_graph(
    reader: Reader, plan: TokenizerPlan, given: dict[str, Any], walking: Walking, start: StartingModel | None
) -> tuple[Reader, TokenizerPlan, dict[str, Any]]:
    """Return the reader, the plan and the given settings for a graph. Every node is kept, under its own name."""
    if reader.reading.gives_ids or plan.phrase_threshold is not None or given.get("engine") == "ray":
        raise W2VError(
            "`edges=True` reads a whole graph on one machine. "
            'Leave out `group_by=`, `lists=True`, `phrases=True` and `engine="ray"`.'
        )
    walks = WalkReader(reader.sources, reader.reading, walking=walking, seed=given.get("seed", DEFAULTS["seed"]))
    tokenizer = start.tokenizer if start and start.tokenizer else Tokenizer("whitespace")
    usual = {} if start else {"dim": DIM} | ({} if _OWN_WAY & given.keys() else RECIPE)
    return walks, TokenizerPlan(tokenizer), {"min_count": 1} | usual | given
