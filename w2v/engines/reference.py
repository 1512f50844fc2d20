"""The reference engine trains with the NumPy layers. It is slow, and easy to follow."""

from collections.abc import Iterator

import numpy as np

from w2v.engines.task import PIECE, Chunk, Chunking, Task
from w2v.layers import (
    CBOW,
    NONE,
    HierarchicalSoftmaxLoss,
    Loss,
    NegativeSamplingLoss,
    OrderedCBOW,
    RowGradient,
    SkipGram,
    Tied,
)

MAX_BATCH = 64


class ReferenceEngine:
    threads = 1
    chunking = Chunking(chunk=PIECE)

    def __init__(self, task: Task) -> None:
        self.task = task
        self._weights = w = {name: np.zeros((rows, task.settings.dim), np.float32) for name, rows in task.rows.items()}
        self.model = _model(task, w)
        crowding = max(task.crowding, task.settings.lr if task.tree else 0)  # every example moves the root
        self.batch_size = int(np.clip(0.3 / crowding, 1, MAX_BATCH))
        self._frozen = dict(zip(("w_in", "w_out"), task.frozen, strict=True))
        self._keep, self._margin = np.append(task.keep, 1), task.margin  # a line's end always stays
        self._noise, self._rates = np.cumsum(task.noise), task.rates

    def settle(self) -> None:
        """Do nothing: every step goes straight to the weights."""

    def weights(self) -> tuple[np.ndarray, ...]:
        return tuple(self._weights.values())

    def train(self, chunk: Chunk, thread: int) -> tuple[float, int]:
        random = np.random.default_rng(chunk.seed)
        loss, examples = 0.0, 0
        for shrink in chunk.decay:
            shrink.apply(self.weights(), self.task.frozen)
        for (start, stop), rate in zip(chunk.pieces, chunk.rates, strict=True):
            for contexts, targets in batches(*self._examples(chunk.ids, start, stop, random), self.batch_size, random):
                draws = random.uniform(0, self._noise[-1], (len(targets), self.task.settings.negatives))
                loss += self.step(contexts, targets, np.searchsorted(self._noise, draws), rate)
                examples += len(targets)
        return loss, examples

    def step(self, contexts: np.ndarray, targets: np.ndarray, negatives: np.ndarray, rate: float) -> float:
        """Take one step of gradient descent on a batch, and return its loss."""
        with np.errstate(all="ignore"):  # the trainer sees divergence in the loss
            loss = self.model.forward(contexts, targets, negatives)
            for (name, matrix), grad in zip(self._weights.items(), self.model.step(), strict=True):
                if name != "w_tree":  # whose rows are no words
                    free = ~self._frozen[name][grad.rows]
                    grad = RowGradient(grad.rows[free], grad.values[free]).at_rates(self._rates)
                grad.add_to(matrix, -rate)
        return loss

    def _examples(
        self, ids: np.ndarray, start: int, stop: int, random: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """Subsample ids[start:stop], and return the contexts and targets of the words that stay."""
        places = np.arange(max(start - self._margin, 0), min(stop + self._margin, len(ids)))
        places = places[random.random(len(places)) < self._keep[ids[places]]]  # subsampling: the gaps close
        centres = np.flatnonzero((start <= places) & (places < stop) & (ids[places] != NONE))
        if self.task.fading:
            radii = np.full(len(centres), self.task.reach)
        else:
            radii = random.integers(1, self.task.settings.window + 1, len(centres))
        examples = windows(ids[places], centres, np.minimum(radii, len(places)))
        return pairs(*examples) if self.task.settings.skipgram else examples


def _model(task: Task, w: dict[str, np.ndarray]) -> SkipGram | CBOW | OrderedCBOW | Tied:
    s, w_in = task.settings, w["w_in"]
    if s.tied:
        return Tied(w_in, task.offsets, s.context_rate, task.fading, skipgram=s.skipgram)
    losses: list[Loss] = [NegativeSamplingLoss(w["w_out"])] if "w_out" in w else []
    losses += [HierarchicalSoftmaxLoss(w["w_tree"], task.tree)] if task.tree else []
    if s.skipgram:
        return SkipGram(w_in, *losses)
    return OrderedCBOW(w_in, task.fading, *losses) if task.fading else CBOW(w_in, *losses)


def windows(ids: np.ndarray, centres: np.ndarray, radii: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the contexts and the target at each centre that has a context. NONE ends a line of `ids`.

    With ids [7, 8, 9, NONE, 5], every centre and a radius of 1, the targets are [7, 8, 9], and
    their contexts are [[NONE, 8], [7, 9], [8, NONE]]. No window crosses the line's end, so 5 has none.
    """
    widest = int(radii.max(initial=1))
    offsets = np.delete(np.arange(-widest, widest + 1), widest)
    padded = np.pad(ids, widest, constant_values=NONE)
    lines = np.cumsum(padded == NONE)
    places = widest + centres[:, None] + offsets
    inside = (lines[places] == lines[widest + centres, None]) & (np.abs(offsets) <= radii[:, None])
    contexts = np.where(inside, padded[places], NONE)
    usable = (ids[centres] != NONE) & (contexts != NONE).any(axis=1)
    return contexts[usable], ids[centres][usable]


def pairs(contexts: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return skip-gram's examples: each context word on its own, beside its target."""
    rows, columns = np.nonzero(contexts != NONE)
    return contexts[rows, columns], targets[rows]


def batches(
    contexts: np.ndarray, targets: np.ndarray, size: int, random: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the examples in a random order, `size` at a time."""
    order = random.permutation(len(targets))
    for start in range(0, len(order), size):
        yield contexts[order[start : start + size]], targets[order[start : start + size]]
