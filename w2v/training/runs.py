"""This module makes one model of several runs on a corpus: their mean, and what each of them found."""

from dataclasses import replace
from typing import Any

import numpy as np

from w2v.analysis.compare import procrustes
from w2v.layers import Fading
from w2v.model.matrices import row_norms, unit
from w2v.model.model import Model

_ALIGNED_BY = 20_000  # the commonest words
_ITERATIONS = 10
_MATRICES = ("vectors", "w_in", "w_out", "w_tree")
Finished = dict[str, np.ndarray]  # the mean of each matrix so far, and under "runs", each run's vectors


def seed_of(seed: int, run: int) -> int:
    """Return a run's seed. With seed + run, the results of two seeds would share most of their runs."""
    return int(np.random.SeedSequence([seed, run]).generate_state(1, np.uint64)[0]) if run else seed


def with_run(finished: Finished, model: Model, vectors: np.ndarray, *, rotate: bool) -> Finished:
    """Add a run to the mean. `vectors` are what it would answer from by itself.

    All of its matrices are turned alike, which keeps their scores. Runs from one starting model need no turning.
    """
    matrices = {name: matrix for name in _MATRICES if (matrix := getattr(model, name)) is not None}
    matrices |= {"centre": model.tying.centre} if model.tying else {}
    scaled = (
        (vectors / (np.linalg.norm(vectors[:_ALIGNED_BY], axis=1).mean() or 1)).clip(-6e4, 6e4)[None].astype(np.float16)
    )
    if not finished:
        return {name: matrix.copy() for name, matrix in matrices.items()} | {"runs": scaled}
    rotation = _rotation(model, finished["vectors"])
    means = {"runs": np.concatenate([finished["runs"], scaled])}
    for name, matrix in matrices.items():
        mean = means[name] = matrix @ rotation if rotate else matrix.copy()
        mean -= finished[name]  # in this form, rows that were frozen stay exact
        mean /= len(means["runs"])
        mean += finished[name]
    return means


def _rotation(model: Model, mean: np.ndarray) -> np.ndarray:
    """Return the rotation onto the mean.

    Each kind of dimension turns within itself, so that the mean can be trained further.

    With tied weights, the left side is scored against the right, so those two are turned alike.
    """
    source, target = unit(model.vectors[:_ALIGNED_BY]), unit(mean[:_ALIGNED_BY])
    is_ordered = model.settings.get("context") == "ordered"
    side = Fading(model.dim, model.settings["window"], bool(model.tying)).side if is_ordered else 0
    rotation = np.zeros((model.dim, model.dim), np.float32)
    for kind in (slice(side), slice(side, 2 * side), slice(2 * side, None)):
        rotation[kind, kind] = procrustes(source[:, kind], target[:, kind])
    if model.tying and side:
        both = procrustes(*(vectors[:, : 2 * side].reshape(-1, side) for vectors in (source, target)))
        rotation[: 2 * side, : 2 * side] = np.kron(np.eye(2), both)
    return rotation


def mean_of(finished: Finished, last: Model, *, sharpen: bool) -> Model:
    means: dict[str, Any] = dict(finished)
    if last.tying:
        means["tying"] = last.tying._replace(centre=means.pop("centre"))
    model = replace(last, matrix=means.pop("vectors"), **means)
    if not sharpen:
        return model
    trained = model.vectors if model.w_in is None else model.w_in  # kept, for further training
    return replace(model, matrix=_consensus(finished["runs"], model.vectors), w_in=trained)


def _consensus(runs: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Return the mean again, with each run turned so that they agree most, and in the frame of the plain `mean`.

    With the runs side by side as one wide matrix, that is its projection on its leading singular vectors, which
    subspace iteration finds from the plain mean. The other directions hold only noise. They tell how much of each
    leading one is noise too, and it is scaled down by that share.
    """
    count, dim, common = len(runs), mean.shape[1], runs[:, :_ALIGNED_BY]
    if common.shape[1] < 5 * dim:  # too few words to tell noise by
        return mean
    lengths = np.sqrt(sum(row_norms(run.astype(np.float32)) ** 2 for run in common)).clip(1e-9)[:, None]
    shared = unit(mean[:_ALIGNED_BY])
    for _ in range(_ITERATIONS):
        turns = np.linalg.qr(np.concatenate([(run / lengths).T @ shared for run in common]))[0].reshape(count, dim, dim)
        shared = sum(run / lengths @ turn for run, turn in zip(common, turns, strict=True))  # type: ignore[assignment]
    variances, directions = np.linalg.eigh(shared.T @ shared)
    noise = max(len(shared) - variances.sum(), 0) / ((count - 1) * dim)
    weighing = directions * (1 - noise / variances.clip(1e-9)).clip(0.05)
    turns = turns @ (weighing @ procrustes(shared @ weighing, unit(mean[:_ALIGNED_BY])))
    result = np.zeros_like(mean)
    for run, turn in zip(runs, turns, strict=True):
        result += run.astype(np.float32) @ turn
    result *= np.linalg.norm(mean[:_ALIGNED_BY]) / (np.linalg.norm(result[:_ALIGNED_BY]) or 1)
    return result
