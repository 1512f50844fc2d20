"""w2v train"""

import logging
import os
import sys
from typing import Annotated

from typer import Option

from w2v.cli.arguments import DEFAULT_MODEL, Quiet, Sources, expanded
from w2v.cli.flags import with_flags
from w2v.cli.output import print_json
from w2v.corpus.settings import Reading, Tokenizing
from w2v.errors import W2VError
from w2v.training.settings import Continuing, Hardware, Hyperparameters


@with_flags
def train(
    *,
    sources: Sources,
    output: Annotated[str, Option("--output", "-o", metavar="FILE", help="Where to save the model.")] = DEFAULT_MODEL,
    hyperparameters: Hyperparameters,
    subwords: Annotated[
        bool, Option("--subwords", help="Fit character n-grams too, so that unseen words have vectors.")
    ] = False,
    tokenizing: Tokenizing,
    reading: Reading,
    continuing: Continuing,
    hardware: Hardware,
    force: Annotated[bool, Option("--force", help="Replace an output that is not a w2v model.")] = False,
    quiet: Quiet = False,
    as_json: Annotated[bool, Option("--json", help="Print the new model's facts as JSON, as info does.")] = False,
) -> None:
    """Train word vectors on text, and save them as a model.

    The settings in force are printed, and saved with the model. Ctrl-C keeps a checkpoint for --resume.
    """
    from w2v.corpus.sources import list_sources
    from w2v.formats.writing import format_of

    if output == "-":
        raise W2VError("A model cannot be written to standard output. Give the name of a file.")
    files, log = list_sources(expanded(sources)), logging.getLogger("w2v")
    if quiet:
        log.setLevel(logging.WARNING)
    from w2v.training.api import TrainingOptions, train_with

    options = TrainingOptions(hyperparameters, hardware, continuing, tokenizing, reading)
    try:
        model = train_with(
            options, files, subwords=subwords, output=output, force=force, progress=sys.stderr.isatty() and not quiet
        )
    except KeyboardInterrupt:  # all is cleaned up, but a kernel may be half compiled, and LLVM cannot be stopped
        sys.stderr.flush()
        os._exit(130)
    log.info(f"Saved {output}: {len(model):,} words, {model.dim} dimensions.")
    if format_of(output) not in (None, "w2v"):
        log.info("It is a w2v model, whatever its extension. For other tools' formats, use w2v convert.")
    if as_json:
        print_json(model.info())
