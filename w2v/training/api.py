"""`w2v.train`: from sources to vectors."""

import os
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing
from dataclasses import replace
from datetime import timedelta
from typing import Any, NamedTuple, get_type_hints

import numpy as np

from w2v.corpus.ingest import compile_reader
from w2v.corpus.options import Reading, Tokenizing
from w2v.corpus.read import Reader
from w2v.corpus.sources import Source
from w2v.corpus.tokenizing import open_corpus, with_phrase_list
from w2v.corpus.vocabulary import Cutoff
from w2v.engines.cpu.engine import compile_for
from w2v.errors import W2VError, inform, keyword, warn
from w2v.formats.detect import read_vectors
from w2v.formats.gensim_names import refusing_gensim_keywords
from w2v.formats.kinds import MODEL
from w2v.formats.native import is_model
from w2v.formats.writing import check_name
from w2v.io.output import Kind, Output, check_file, claim_file
from w2v.io.paths import StrPath
from w2v.query.options import TRUSTED
from w2v.support.machine import spare_address_space, usable_cores
from w2v.support.options import (
    Algorithm,
    ContextKind,
    EngineName,
    ErrorRule,
    Markup,
    Objective,
    Preset,
    TextFormat,
    TokenizerName,
    Unit,
    VectorKind,
)
from w2v.support.threads import submit
from w2v.training.checkpoint import CHECKPOINT, Checkpoint, is_checkpoint
from w2v.training.continuing import StartingModel
from w2v.training.job import Job
from w2v.training.local import LocalRunner
from w2v.training.options import Continuing, Hardware, Hyperparameters
from w2v.training.presets import resolve
from w2v.training.report import Report
from w2v.training.trainer import Runner
from w2v.vectors import Vectors

FEW_WORDS = 1000  # that can be trusted


@refusing_gensim_keywords
def train(
    source: StrPath | Iterable[StrPath | Source] | Iterable[Iterable[str | int]] | Any = None,
    *,
    texts: Iterable[str] | None = None,
    preset: Preset | None = None,
    algorithm: Algorithm | None = None,
    objective: Objective | None = None,
    dim: int | None = None,
    context: ContextKind | None = None,
    tied: bool | None = None,
    window: int | None = None,
    negatives: int | None = None,
    sample: float | None = None,
    noise_power: float | None = None,
    min_count: int | None = None,
    max_vocab: int | None = None,
    epochs: int | None = None,
    lr: float | None = None,
    weight_decay: float | None = None,
    vectors: VectorKind | None = None,
    seed: int | None = None,
    runs: int | None = None,
    subwords: bool = False,
    tokenizer: TokenizerName | None = None,
    language: str | None = None,
    keep_case: bool = False,
    base_forms: bool = False,
    phrases: bool = False,
    phrase_threshold: float | None = None,
    phrase_list: StrPath | None = None,
    format: TextFormat | None = None,
    field: str | int | Sequence[str | int] | None = None,
    no_header: bool = False,
    lists: bool = False,
    list_separator: str | None = None,
    include: str | Sequence[str] | None = None,
    exclude_files: str | Sequence[str] | None = None,
    markup: Markup | None = None,
    strip: str | Sequence[str] | None = None,
    encoding: str | None = None,
    errors: ErrorRule = "strict",
    unit: Unit | None = None,
    group_by: str | int | Sequence[str | int] | None = None,
    order_by: str | int | None = None,
    gap: str | float | timedelta | None = None,
    hold_out: bool = False,
    start_from: StrPath | Vectors | None = None,
    freeze: bool = False,
    keep_order: bool = False,
    output: StrPath | None = None,
    force: bool = False,
    resume: bool = False,
    checkpoint_every: float = 300,
    engine: EngineName | None = None,
    threads: int | None = None,
    workers: int | None = None,
    address: str | None = None,
    progress: bool = False,
) -> Vectors:
    """Train word vectors on paths, a pandas, Polars or Arrow table, token lists, or strings of text.

    Strings go in `texts`, and through the tokenizer as a file's lines do. A table takes `field`, `group_by` and
    `order_by`. Token lists and texts may be any iterable, which is read once.
    The options are the flags of `w2v train`, with `start_from` for --from. Those left at None follow the preset.
    With `output`, the model is saved there, and the run keeps a checkpoint beside it that `resume` carries on from.

    Args:
        source: Paths of files or folders, a pandas, Polars or Arrow table, or lists of tokens.
        texts: Any iterable of strings, such as a column of a data frame.
        subwords: Fit character n-grams too, so that unseen words have vectors.
        output: Where to save it.
        force: Replace an existing file, even if it is of another kind.
        progress: Draw a progress bar.
    """
    arguments = locals()
    options = TrainingOptions(*(group.among(arguments) for group in get_type_hints(TrainingOptions).values()))
    return train_with(options, source, texts, subwords=subwords, output=output, force=force, progress=progress)


class TrainingOptions(NamedTuple):
    hyperparameters: Hyperparameters
    hardware: Hardware
    continuing: Continuing
    tokenizing: Tokenizing
    reading: Reading


def train_with(
    options: TrainingOptions,
    source: Any,
    texts: Iterable[str] | None = None,
    *,
    subwords: bool,
    output: StrPath | None,
    force: bool,
    progress: bool,
) -> Vectors:
    """What `w2v.train` and the command both call."""
    hyperparameters, hardware, continuing, tokenizing, reading = options
    if continuing.resume and output is None:
        raise W2VError("The checkpoint to resume lies beside the output. Pass `output=` too.")
    start = None if continuing.start_from is None else open_start(continuing)
    inherited, cased = (start.tokenizer, start.cased) if start else (None, False)
    reader, plan = open_corpus(source, reading, tokenizing, texts=texts, inherited=inherited, cased=cased)
    given = start.options(hyperparameters.given()) if start else hyperparameters.given()
    given |= {name: value for name, value in hardware.given().items() if name in ("engine", "workers")}
    sizes = resolve(given, np.ones(1), are_ids=reading.gives_ids)  # settings that cannot go together are found now

    with ExitStack() as stack:
        checkpoint = None
        if output is not None:
            others: list[object] = [tokenizing.phrase_list, continuing.start_from]
            claimed = stack.enter_context(claim_model(output, MODEL, reader, others, force))
            checkpoint = Checkpoint(claimed, continuing.checkpoint_every)
            inputs = _inputs(reader, others, is_checkpoint(checkpoint.path))
            check_file(checkpoint.path, CHECKPOINT, inputs=inputs, force=force)
            checkpoint.open(resume=continuing.resume)
            # They may lie among the sources. Though never read, they would change how a cluster deals out the files.
            reader.sources = [file for file in reader.sources if not (file.folder and checkpoint.owns(file.path))]
            if checkpoint.saved and checkpoint.saved.pace and hardware.engine == "ray":
                hardware = replace(hardware, workers=hardware.workers or checkpoint.saved.pace.workers or None)
            if checkpoint.saved and not inherited:  # a run keeps the rules that it began with
                tokenizer = replace(plan.tokenizer, version=checkpoint.saved.given.get("rules", 1), listed=())
                reader = reader.for_tokenizer(tokenizer)
                plan = plan._replace(tokenizer=with_phrase_list(tokenizer, tokenizing))
        spare_address_space()
        runner = stack.enter_context(closing(_runner(hardware, progress)))
        if hardware.engine in (None, "cpu") and not continuing.freeze:  # compile while the corpus is read
            compiler = stack.enter_context(ThreadPoolExecutor(1))
            submit(compiler, compile_reader, runner.threads)  # first, since LLVM does one thing at a time
            submit(compiler, compile_for, sizes)
        job = Job.prepare(runner, reader, plan, Cutoff(sizes.min_count, sizes.max_vocab), start)
        if checkpoint:
            checkpoint.advice = reader.advice_for_resuming()
        report = stack.enter_context(closing(Report(job.vocabulary.total, progress)))
        model = job.fit(given, report, checkpoint, subwords=subwords, progress=progress)
        if not start:
            _say_how_many_to_trust(job.vocabulary.counts)
        return Vectors._of(model)


def _say_how_many_to_trust(counts: np.ndarray) -> None:
    trusted = int((counts >= TRUSTED).sum())
    found = f"{trusted:,} of the {len(counts):,} words were seen {TRUSTED} times or more, which is enough to trust"
    if trusted >= min(FEW_WORDS, len(counts) / 2):
        inform(f"{found}.")
    else:
        warn(
            f"The corpus is small: only {found}. The others' neighbours are partly chance. Add more text. "
            f"Or continue from a general model, with `start_from=MODEL`."
        )


def open_start(continuing: Continuing) -> StartingModel:
    given = continuing.start_from
    if isinstance(given, Vectors):
        model, name = given._model, "these vectors"
    else:
        model, name = read_vectors(given), str(given)
    return StartingModel(model, name, freeze=continuing.freeze, keep_order=continuing.keep_order)


def claim_model(
    output: StrPath, kind: Kind, reader: Reader, others: list[object], force: bool
) -> AbstractContextManager[Output]:
    """Claim the output of a job that has this reader, and also reads any paths among `others`."""
    inputs = _inputs(reader, others, is_model(output))
    check_name(output, "w2v", force=force)
    return claim_file(output, kind, inputs=inputs, force=force)


def _inputs(reader: Reader, others: list[object], only_named: bool) -> list[StrPath]:
    """An earlier run's files may lie in a folder of sources. They are binary, so they are not read."""
    files = [file.path for file in reader.sources if not file.held and not (file.folder and only_named)]
    return [*files, *(path for path in others if isinstance(path, str | os.PathLike))]


def _runner(hardware: Hardware, progress: bool) -> Runner:
    if hardware.engine == "ray":
        if sys.platform == "win32":
            raise W2VError("A cluster needs Linux or macOS. On Windows, use WSL, or leave out `engine=`.")
        from w2v.training.ray.driver import RayDriver

        return RayDriver(hardware.workers, hardware.threads, hardware.address)
    if hardware.engine in ("reference", "cuda") and (hardware.threads or 1) > 1:
        warn(f"`threads=` has no effect with {keyword('engine', hardware.engine)}.")
    if hardware.engine == "cuda":
        from w2v.engines.cuda.engine import require_device

        require_device()  # now, not after the corpus has been read
    return LocalRunner(hardware.threads or usable_cores(), progress=progress)
