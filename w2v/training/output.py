"""This module claims a job's output before any work is done, and saves the model to it afterwards."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from w2v.corpus.options import Tokenizing
from w2v.corpus.read import Reader
from w2v.errors import W2VError
from w2v.formats.kinds import MODEL
from w2v.formats.native import is_model, write_model
from w2v.formats.writing import check_name
from w2v.io.output import Kind, Output, check_file, claim_file, rescued
from w2v.io.paths import StrPath
from w2v.model.model import Model
from w2v.training.checkpoint import CHECKPOINT, Checkpoint, is_checkpoint
from w2v.training.options import Continuing


def claim_model(
    output: StrPath | None, kind: Kind, reader: Reader, others: list[object], force: bool
) -> AbstractContextManager[Output | None]:
    """Claim the output, if there is one, of a job that reads with `reader`, and also reads any paths among `others`."""
    if output is None:
        return nullcontext()
    inputs = _inputs(reader, others, is_model(output))
    check_name(output, "w2v", force=force)
    return claim_file(output, kind, inputs=inputs, force=force)


@contextmanager
def open_checkpoint(
    output: StrPath | None, reader: Reader, tokenizing: Tokenizing, continuing: Continuing, force: bool
) -> Iterator[Checkpoint | None]:
    """Claim a training run's output, and yield the checkpoint beside it. A run without an output has none."""
    others = [tokenizing.phrase_list, continuing.start_from]
    with claim_model(output, MODEL, reader, others, force) as claimed:
        if claimed is None:
            if continuing.resume:
                raise W2VError("The checkpoint to resume lies beside the output. Pass `output=` too.")
            yield None
            return
        checkpoint = Checkpoint(claimed, continuing.checkpoint_every)
        inputs = _inputs(reader, others, is_checkpoint(checkpoint.path))
        check_file(checkpoint.path, CHECKPOINT, inputs=inputs, force=force)
        checkpoint.open(resume=continuing.resume)
        # The run's own files may lie among the sources. Though never read, they would change how a cluster deals those.
        reader.sources = [file for file in reader.sources if not (file.folder and checkpoint.owns(file.path))]
        yield checkpoint


def save_or_rescue(output: Output, model: Model) -> None:
    """Save a model. If the output's disk has filled up during the run, save it on another, and raise."""
    try:
        with output.writing(model.stamps, is_updated_in_place=bool(model.attachment)):
            write_model(output, model)
    except W2VError as error:
        if not (spare := rescued(output, lambda path: write_model(path, model))):
            raise
        raise W2VError(f"{error} The new model was saved as {spare} instead.") from error


def _inputs(reader: Reader, others: list[object], only_named: bool) -> list[StrPath]:
    """List the paths that a job reads. With `only_named`, leave out the files that were found in a folder.

    An earlier run's output may lie in a folder of sources. It is binary, so it is not read, and may be replaced.
    """
    files = [file.path for file in reader.sources if not file.held and not (file.folder and only_named)]
    return [*files, *(path for path in others if isinstance(path, str | os.PathLike))]
