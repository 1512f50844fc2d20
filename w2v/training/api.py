"""This module has `w2v.train`, which goes in a straight line from sources to saved vectors."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from w2v.corpus.options import Reading, Tokenizing, Walking
from w2v.corpus.read import Reader
from w2v.corpus.tokenizing import TokenizerPlan, with_phrase_list
from w2v.engines.settings import Hyperparameters
from w2v.errors import inform, warn
from w2v.io.paths import StrPath
from w2v.query.options import TRUSTED
from w2v.support.options import grouped, takes
from w2v.support.progress import progress_bars
from w2v.support.signals import Interruption
from w2v.training.checkpoint import Checkpoint
from w2v.training.continuing import StartingModel, open_corpus_for, open_start
from w2v.training.graphs import as_graph
from w2v.training.job import Job
from w2v.training.options import Continuing, Hardware
from w2v.training.output import open_checkpoint
from w2v.training.presets import resolve
from w2v.training.reading import read_corpus
from w2v.training.trainer import Report
from w2v.vectors import Vectors

OPTIONS = (Hyperparameters, Tokenizing, Reading, Walking, Continuing, Hardware)
FEW_WORDS = 1000  # a corpus with fewer words that can be trusted is called small


@takes(*OPTIONS)
def train(
    source: Any = None,
    *,
    texts: Iterable[str] | None = None,
    subwords: bool = False,
    output: StrPath | None = None,
    force: bool = False,
    progress: bool = False,
    **options: Any,
) -> Vectors:
    """Train word vectors on files, a table, lists of tokens, or strings of text.

    Args:
        source: Paths of files or folders, a pandas, Polars or Arrow table, or any iterable of lists of tokens.
        texts: Any iterable of strings, in place of `source`. They are split into words as a file's lines are.
        subwords: Fit character n-grams too, so that unseen words have vectors.
        output: Where to save the model. The run then keeps a checkpoint beside it, which `resume` carries on from.
        force: Replace an existing file, even if it is of another kind.
        progress: Draw a progress bar.
        options: The flags of `w2v train`, with `start_from` for --from. Those left at None follow the preset.
    """
    hyperparameters, tokenizing, reading, walking, continuing, hardware = grouped("w2v.train", options, *OPTIONS)
    start = open_start(continuing)
    reader, plan = open_corpus_for(start, source, reading, tokenizing, texts)
    given = _given_settings(hyperparameters, hardware, start)
    if walking.edges:
        reader, plan, given = as_graph(reader, plan, given, walking, start)
    expected = resolve(given, np.ones(1), are_ids=reader.gives_ids)  # options that cannot go together stop here

    with progress_bars(progress), open_checkpoint(output, reader, tokenizing, continuing, force) as checkpoint:
        reader, plan, hardware = _as_resumed(checkpoint, start, tokenizing, reader, plan, hardware)
        with read_corpus(reader, plan, expected, hardware, start) as corpus, closing(Report(corpus.words)) as report:
            job = Job.resolve(corpus, given, report, start, checkpoint, subwords=subwords)
            job.initialize()
            with Interruption() as interruption:  # signals wait for a checkpoint, or until the model is saved
                job.fit(interruption)
                model = job.finish()
                job.save(model)

    if start:
        inform(start.describe(model))
    elif not walking.edges:
        _say_how_many_to_trust(corpus.vocabulary.counts)
    return Vectors._of(model)


def _given_settings(
    hyperparameters: Hyperparameters, hardware: Hardware, start: StartingModel | None
) -> dict[str, Any]:
    """Return the settings that the user has chosen, and those that a starting model brings."""
    given = start.options(hyperparameters.given()) if start else hyperparameters.given()
    return given | {name: value for name, value in hardware.given().items() if name in ("engine", "workers")}


def _as_resumed(
    checkpoint: Checkpoint | None,
    start: StartingModel | None,
    tokenizing: Tokenizing,
    reader: Reader,
    plan: TokenizerPlan,
    hardware: Hardware,
) -> tuple[Reader, TokenizerPlan, Hardware]:
    """Give a resumed run the tokenizer's rules and the number of workers that it began with."""
    if not (checkpoint and checkpoint.saved):
        return reader, plan, hardware
    saved = checkpoint.saved
    if saved.pace and hardware.engine == "ray":
        hardware = replace(hardware, workers=hardware.workers or saved.pace.workers or None)
    if not (start and start.tokenizer):
        tokenizer = replace(plan.tokenizer, version=saved.given.get("rules", 1), listed=())
        reader = reader.for_tokenizer(tokenizer)
        plan = plan._replace(tokenizer=with_phrase_list(tokenizer, tokenizing))
    return reader, plan, hardware


def _say_how_many_to_trust(counts: np.ndarray) -> None:
    """Tell the user how many words were seen often enough, and warn if those are few."""
    trusted = int((counts >= TRUSTED).sum())
    found = f"{trusted:,} of the {len(counts):,} words were seen {TRUSTED} times or more, which is enough to trust"
    if trusted >= min(FEW_WORDS, len(counts) / 2):
        inform(f"{found}.")
    else:
        warn(
            f"The corpus is small: only {found}. The others' neighbours are partly chance. Add more text. "
            "Or continue from a general model, with `start_from=MODEL`."
        )
