"""`w2v.train`: from sources to vectors."""

import logging
import os
import tempfile
import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from w2v.corpus.reading import Text, make_text
from w2v.corpus.sources import Reading
from w2v.corpus.vocabulary import Vocabulary
from w2v.errors import W2VError, warn
from w2v.files.atomic import StrPath, check_output
from w2v.formats.model import is_model, write_model
from w2v.formats.reading import read_vectors
from w2v.formats.record import Record
from w2v.text.tokenizer import Tokenizer
from w2v.training import trainer, weights
from w2v.training.checkpoint import Checkpoint, State
from w2v.training.engines import Task
from w2v.training.local import Local
from w2v.training.machine import require_memory, usable_cores
from w2v.training.settings import DEFAULTS, checked, flag, resolve
from w2v.vectors import Vectors

log = logging.getLogger("w2v")


def train(
    source: StrPath | Iterable[StrPath] | Iterable[Iterable[str | int]],
    *,
    preset: str | None = None,
    algorithm: str | None = None,
    dim: int | None = None,
    window: int | None = None,
    negatives: int | None = None,
    sample: float | None = None,
    noise_power: float | None = None,
    min_count: int | None = None,
    epochs: int | None = None,
    lr: float | None = None,
    vectors: str | None = None,
    seed: int | None = None,
    tokenizer: str | None = None,
    keep_case: bool = False,
    base_forms: bool = False,
    phrases: bool = False,
    phrase_threshold: float | None = None,
    phrase_list: StrPath | None = None,
    format: str | None = None,
    field: str | None = None,
    encoding: str | None = None,
    errors: str = "strict",
    unit: str = "line",
    group_by: str | None = None,
    order_by: str | None = None,
    start_from: StrPath | Vectors | None = None,
    freeze: bool = False,
    output: StrPath | None = None,
    force: bool = False,
    resume: bool = False,
    checkpoint_every: float = 300,
    engine: str | None = None,
    threads: int | None = None,
    workers: int | None = None,
    address: str | None = None,
    progress: bool = False,
) -> Vectors:
    """Train word vectors on paths, or on any iterable of token lists, which is read once.

    The options are the flags of `w2v train`, with `start_from` for --from. Those left at None follow the preset.
    With `output`, the model is saved there, and the run keeps a checkpoint beside it that `resume` carries on from.
    """
    given = checked(
        preset=preset,
        algorithm=algorithm,
        dim=dim,
        window=window,
        negatives=negatives,
        sample=sample,
        noise_power=noise_power,
        min_count=min_count,
        epochs=epochs,
        lr=lr,
        vectors=vectors,
        seed=seed,
        engine=engine,
    )
    checked(threads=threads, workers=workers, phrase_threshold=phrase_threshold, checkpoint_every=checkpoint_every)
    if freeze and start_from is None:
        raise W2VError("--freeze keeps the vectors of an earlier model. Name that model with --from.")
    if resume and output is None:
        raise W2VError("The checkpoint to resume lies beside the output. Pass output= too.")
    if (workers or address) and engine != "ray":
        raise W2VError("--workers and --address are for --engine ray. On one machine, use --threads.")

    base = None if start_from is None else _open_base(start_from, freeze)
    text = make_text(
        source,
        Reading(
            format=format,
            field=field,
            encoding=encoding,
            errors=errors,
            unit=unit,
            group_by=group_by,
            order_by=order_by,
        ),
        name=tokenizer,
        keep_case=keep_case,
        base_forms=base_forms,
        phrases=phrases,
        phrase_threshold=phrase_threshold,
        phrase_list=phrase_list,
        inherited=base.tokenizer if base else None,
        cased=bool(base and base.cased),
    )
    checkpoint = None
    if output is not None:
        inputs = [file.path for file in text.files] + ([phrase_list] if phrase_list else [])
        inputs += [start_from] if isinstance(start_from, str | os.PathLike) else []
        check_output(output, inputs=inputs, force=force, is_ours=is_model)
        checkpoint = Checkpoint(output, inputs=inputs, force=force)

    with closing(_site(engine, threads, workers, address, progress)) as site:
        options = (base.options(given) if base else given) | checked(workers=workers)
        record, state = _train(site, text, options, base, checkpoint, resume, checkpoint_every, progress)
    if output is not None and checkpoint:
        _save(output, record)
        checkpoint.discard(state)
    return Vectors._of(record)


def _open_base(model: StrPath | Vectors, freeze: bool) -> weights.Base:
    if isinstance(model, Vectors):
        return weights.Base(model._record, "these vectors", freeze=freeze)
    return weights.Base(read_vectors(model), str(model), freeze=freeze)


def _site(engine: str | None, threads: int | None, workers: int | None, address: str | None, bar: bool) -> trainer.Site:
    if engine == "ray":
        from w2v.training.engines.ray.cluster import Cluster

        return Cluster(workers, threads, address)
    if engine == "cuda":
        from w2v.training.engines.cuda.engine import require_device

        require_device()  # now, not after the corpus has been read
    return Local(int(threads or usable_cores()), progress=bar)


def _train(
    site: trainer.Site,
    text: Text,
    given: dict[str, Any],
    base: weights.Base | None,
    checkpoint: Checkpoint | None,
    resume: bool,
    every: float,
    progress: bool,
) -> tuple[Record, State]:
    saved, saved_weights = checkpoint.load() if checkpoint and resume else (None, None)
    if checkpoint and not resume:
        checkpoint.start_afresh()
    began = time.monotonic()
    vocabulary, tokenizer = site.read(text, (DEFAULTS | given)["min_count"], base.words if base else ())
    words = vocabulary.words
    _describe_corpus(vocabulary, tokenizer, time.monotonic() - began)

    state = State(given | text.options(), resolve(given, vocabulary.counts), {})
    if checkpoint:
        state.inputs = {"corpus": site.checksum(), "model given by --from": base.checksum() if base else None}
        state = checkpoint.adopt(saved, state) if saved else state
    settings = state.settings
    require_memory(len(words) + (2 * len(base.words) if base else 0), settings.dim, matrices=3)
    frozen = base.frozen(words) if base else np.zeros((2, len(words)), bool)
    state.pace = site.start(Task(settings, vocabulary.counts, frozen), state.pace)
    in_force = {name: value for name, value in asdict(settings).items() if value is not None} | {
        "threads": site.threads
    }
    log.info("Settings: " + " ".join(f"{flag(name)} {value}" for name, value in in_force.items()))

    w_in, w_out = site.weights()
    if saved_weights:
        w_in[:], w_out[:] = saved_weights.pop("w_in"), saved_weights.pop("w_out")
        log.info(f"Resuming at {state.position / (settings.epochs * site.per_epoch):.0%}.")
    else:
        weights.randomize(w_in, settings.seed)
        if base:
            base.fill(words, w_in, w_out)
    trainer.run(site, state, vocabulary.total, checkpoint, every, progress)

    record = (base.merged if base else weights.trained)(vocabulary, *site.weights(), settings)
    losses = np.array([loss / max(examples, 1) for loss, examples in state.tally])
    return replace(
        record, losses=losses, phrases=tokenizer.phrases, settings=in_force, tokenizer=tokenizer.saved()
    ), state


def _describe_corpus(vocabulary: Vocabulary, tokenizer: Tokenizer, seconds: float) -> None:
    with_phrases = f", with {len(tokenizer.phrases):,} phrases" if tokenizer.phrases else ""
    log.info(
        f"Read {vocabulary.total:,} words in {seconds:.1f} s: a vocabulary of {len(vocabulary.words):,}{with_phrases}."
    )
    if tokenizer.listed and (missing := sorted(set(map(tokenizer.spell, tokenizer.listed)) - set(vocabulary.words))):
        warn(f"{len(missing):,} listed phrase(s) do not reach --min-count, and get no vector: {', '.join(missing[:5])}")


def _save(output: StrPath, record: Record) -> None:
    """If the output's disk has filled up during the run, another may still have room for its result."""
    try:
        write_model(output, record)
    except W2VError as error:
        spare = Path(tempfile.gettempdir()) / f"rescued-{os.urandom(4).hex()}-{Path(output).name}"
        try:
            write_model(spare, record)
        except W2VError:
            raise error from None
        raise W2VError(f"{error} The new model was saved as {spare} instead.") from error
