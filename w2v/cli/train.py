"""w2v train"""

import logging
import os
import sys
from typing import Annotated, Any

from typer import Option

from w2v.cli import reading
from w2v.cli.options import DEFAULT_MODEL
from w2v.cli.output import print_json
from w2v.errors import W2VError


def _option(metavar: str, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text)


def train(
    sources: reading.Sources,
    output: Annotated[str, _option("FILE", "Where to save the model.", "--output", "-o")] = DEFAULT_MODEL,
    preset: Annotated[str | None, _option("NAME", "fast, default or best. Other flags win over it.")] = None,
    algorithm: Annotated[str | None, _option("NAME", "cbow (the default) or skipgram.")] = None,
    dim: Annotated[int | None, _option("N", "Numbers in each vector.  [default: 100]")] = None,
    window: Annotated[int | None, _option("N", "The furthest context word on each side.")] = None,
    negatives: Annotated[int | None, _option("N", "Noise words for each example.")] = None,
    sample: Annotated[float | None, _option("SHARE", "Thin out words commoner than this; 0 keeps all.")] = None,
    noise_power: Annotated[float | None, _option("X", "Noise words are drawn by count to this power.")] = None,
    min_count: Annotated[int | None, _option("N", "Leave out words seen fewer times.  [default: 5]")] = None,
    epochs: Annotated[int | None, _option("N", "Passes over the corpus. By default, more for a small one.")] = None,
    lr: Annotated[float | None, _option("RATE", "The learning rate at the start. It falls to nearly 0.")] = None,
    vectors: Annotated[
        str | None, _option("KIND", "Answer from the input vectors, or combined: the centred sum of input and output.")
    ] = None,
    seed: Annotated[
        int | None,
        _option("N", "With --threads 1, the same seed gives the same bytes; more threads race.  [default: 1]"),
    ] = None,
    tokenizer: reading.Tokenizer = None,
    keep_case: reading.KeepCase = False,
    base_forms: reading.BaseForms = False,
    phrases: reading.Phrases = False,
    phrase_threshold: reading.PhraseThreshold = None,
    phrase_list: reading.PhraseList = None,
    format: reading.Format = None,
    field: reading.Field = None,
    encoding: reading.Encoding = None,
    errors: reading.Errors = "strict",
    unit: reading.Unit = "line",
    group_by: reading.GroupBy = None,
    order_by: reading.OrderBy = None,
    start_from: Annotated[
        str | None, _option("MODEL", "Continue from a model or another tool's vectors, adding new words.", "--from")
    ] = None,
    freeze: Annotated[bool, Option("--freeze", help="With --from: keep the old words' vectors exactly.")] = False,
    resume: Annotated[bool, Option("--resume", help="Carry on from the checkpoint beside the output.")] = False,
    checkpoint_every: Annotated[float, _option("SECONDS", "Time between checkpoints.")] = 300,
    engine: Annotated[
        str | None, _option("NAME", "cpu (the default), reference (NumPy), cuda (w2v[cuda12]) or ray (w2v[ray]).")
    ] = None,
    threads: Annotated[int | None, _option("N", "By default, one for each usable core.")] = None,
    workers: Annotated[
        int | None, _option("N", "With ray: how many workers.  [default: one for each node, or 2]")
    ] = None,
    address: Annotated[
        str | None, _option("HOST:PORT", "With ray: the cluster. Without it, a local one is started.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace an output that is not a w2v model.")] = False,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show only warnings and errors.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print the new model's facts as JSON, as info does.")] = False,
) -> None:
    """Train word vectors on text, and save them as a model.

    The settings in force are printed, and saved with the model. Ctrl-C keeps a checkpoint for --resume.
    """
    options = {name: value for name, value in locals().items() if name not in ("sources", "quiet", "as_json")}
    from w2v.corpus.sources import list_sources
    from w2v.formats.writing import format_of

    if output == "-":
        raise W2VError("A model cannot be written to standard output. Give the name of a file.")
    files, log = list_sources(sources), logging.getLogger("w2v")
    if quiet:
        log.setLevel(logging.WARNING)
    from w2v.training import api

    try:
        model = api.train(files, **options, progress=sys.stderr.isatty() and not quiet)
    except KeyboardInterrupt:  # all is cleaned up, but a kernel may be half compiled, and LLVM cannot be stopped
        sys.stderr.flush()
        os._exit(130)
    log.info(f"Saved {output}: {len(model):,} words, {model.dim} dimensions.")
    if format_of(output) not in (None, "w2v"):
        log.info("It is a w2v model, whatever its extension. For other tools' formats, use w2v convert.")
    if as_json:
        print_json(model.info())
