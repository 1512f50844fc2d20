"""`w2v.train`: from sources to vectors."""

import os
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

from w2v.corpus.reading import make_text
from w2v.corpus.sources import Reading, Source
from w2v.errors import W2VError
from w2v.files.atomic import StrPath, check_output
from w2v.formats.model import is_model
from w2v.formats.reading import read_vectors
from w2v.training import trainer, weights
from w2v.training.checkpoint import Checkpoint, is_checkpoint
from w2v.training.job import Job
from w2v.training.local import Local
from w2v.training.machine import usable_cores
from w2v.training.settings import checked
from w2v.vectors import Vectors


def train(
    source: StrPath | Iterable[StrPath | Source] | Iterable[Iterable[str | int]],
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
        named = [file.path for file in text.files if file.named]
        named += [path for path in (phrase_list, start_from) if isinstance(path, str | os.PathLike)]
        checkpoint = Checkpoint(output, checkpoint_every)
        for path, is_ours in ((output, is_model), (checkpoint.path, is_checkpoint)):
            # An earlier run's files may lie in a folder of sources. They are binary, so they are not read.
            found = [] if is_ours(Path(path)) else [file.path for file in text.files]
            check_output(path, inputs=named + found, force=force, is_ours=is_ours)

    with closing(_site(engine, threads, workers, address, progress)) as site:
        options = (base.options(given) if base else given) | checked(workers=workers)
        return Vectors._of(Job(site, text, options, base, checkpoint, progress).run(resume=resume))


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
