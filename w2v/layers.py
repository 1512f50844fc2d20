"""These layers define word2vec, in plain NumPy. Every fast engine is tested against them.

Each layer has `forward`, and a `backward` that takes the gradient of the loss with respect to its output.
Shapes are in the comments: n examples, k negatives, c contexts and d dimensions.
"""

import math
from dataclasses import dataclass

import numpy as np

from w2v.huffman import ROOT, Tree

NONE = -1  # among the contexts, an empty place

# These shape an ordered context. See Fading.
NEAR_FADE = 0.4  # in the one-sided dimensions
SIDE_GAIN = 0.685  # the nearest word's weight there, over the root of a wide dimension's total
MOST_TIED_SIDE = 32  # dimensions. With tied weights, the rest of a long vector does more good as wide ones
FAINTEST = 0.02  # the share of that total which an engine may leave out


@dataclass
class RowGradient:
    """This is the gradient of a matrix of which only a few rows were used. A row may be named more than once."""

    rows: np.ndarray  # (m,)
    values: np.ndarray  # (m, d)

    def __add__(self, other: "RowGradient") -> "RowGradient":
        return RowGradient(np.append(self.rows, other.rows), np.concatenate([self.values, other.values]))

    def at_rates(self, rates: np.ndarray) -> "RowGradient":  # (words,)
        """Return the gradient with each row multiplied by its word's own rate."""
        return RowGradient(self.rows, self.values * rates[self.rows, None])

    def add_to(self, matrix: np.ndarray, scale: float = 1.0) -> None:
        # The scatter-add. `matrix[rows] += values` would keep only the last value of a repeated row.
        np.add.at(matrix, self.rows, scale * self.values)


class Embedding:
    """This layer picks rows: Y = W[idx]. That is X·W for the one-hot X, so dW = Xᵀ·dY."""

    grad: RowGradient

    def __init__(self, w: np.ndarray) -> None:
        self.w = w

    def forward(self, idx: np.ndarray) -> np.ndarray:
        self.idx = idx
        return self.w[idx]

    def backward(self, dout: np.ndarray) -> None:
        self.grad = RowGradient(self.idx.ravel(), dout.reshape(-1, self.w.shape[1]))


class EmbeddingDot:
    """This layer scores words against h: y = W[idx]·h."""

    def __init__(self, w: np.ndarray) -> None:
        self.embedding = Embedding(w)

    def forward(self, h: np.ndarray, idx: np.ndarray) -> np.ndarray:  # (n, d), (n, k) -> (n, k)
        self.h, self.rows = h, self.embedding.forward(idx)
        return np.einsum("nkd,nd->nk", self.rows, h)

    def backward(self, dout: np.ndarray) -> np.ndarray:  # (n, k) -> (n, d)
        self.embedding.backward(dout[:, :, None] * self.h[:, None, :])
        return np.einsum("nk,nkd->nd", dout, self.rows)


class SigmoidWithLoss:
    """This loss is the cross-entropy of sigmoid(score) against a label of 1 or 0. Its gradient is their difference."""

    def forward(self, scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
        softplus = np.logaddexp(0, scores)  # log(1 + exp(score)), without overflow
        self.error = np.exp(scores - softplus) - labels
        return softplus - labels * scores

    def backward(self, dout: np.ndarray) -> np.ndarray:
        return dout * self.error


class NegativeSamplingLoss:
    """This loss tells the target (label 1) from k noise words (label 0). A noise word equal to the target is skipped.

    `offsets` has a fixed number for each word, which is added to its score. Tied weights need them: see Tied.
    """

    def __init__(self, w_out: np.ndarray, offsets: np.ndarray | None = None) -> None:
        self.dot, self.sigmoid = EmbeddingDot(w_out), SigmoidWithLoss()
        self.offsets = np.zeros(len(w_out), w_out.dtype) if offsets is None else offsets

    def forward(self, h: np.ndarray, targets: np.ndarray, negatives: np.ndarray) -> float:  # (n, d), (n,), (n, k)
        idx = np.column_stack([targets, negatives])
        labels = np.zeros(idx.shape, h.dtype)
        labels[:, 0] = 1
        self.counted = np.maximum(labels, idx != targets[:, None])
        scores = self.dot.forward(h, idx) + self.offsets[idx]
        return float((self.counted * self.sigmoid.forward(scores, labels)).sum())

    def backward(self) -> np.ndarray:  # -> (n, d)
        return self.dot.backward(self.sigmoid.backward(self.counted))


class HierarchicalSoftmaxLoss:
    """This loss is -log P(target), the product of the choices on its path. Branch 0 of a node has sigmoid(score)."""

    def __init__(self, w_tree: np.ndarray, tree: Tree) -> None:
        self.dot, self.sigmoid, self.tree = EmbeddingDot(w_tree), SigmoidWithLoss(), tree

    def forward(self, h: np.ndarray, targets: np.ndarray, negatives: object = None) -> float:  # (n, d), (n,)
        links = self.tree.paths(targets)
        nodes, bits = np.divmod(links, 2)
        self.counted = (links != ROOT).astype(h.dtype)
        return float((self.counted * self.sigmoid.forward(self.dot.forward(h, nodes), 1 - bits.astype(h.dtype))).sum())

    def backward(self) -> np.ndarray:  # -> (n, d)
        return self.dot.backward(self.sigmoid.backward(self.counted))


class SwappedSides:
    """This layer exchanges the first `side` dimensions of h with the next `side`, and hands h to a loss. See Tied."""

    def __init__(self, loss: NegativeSamplingLoss, side: int) -> None:
        self.loss, self.dot = loss, loss.dot
        self.order = np.r_[side : 2 * side, :side, 2 * side : loss.dot.embedding.w.shape[1]]  # it is its own inverse

    def forward(self, h: np.ndarray, targets: np.ndarray, negatives: np.ndarray) -> float:
        return self.loss.forward(h[:, self.order], targets, negatives)

    def backward(self) -> np.ndarray:
        return self.loss.backward()[:, self.order]


Loss = NegativeSamplingLoss | HierarchicalSoftmaxLoss | SwappedSides


class SkipGram:
    """Skip-gram predicts the target from one word of its context. The objective is the sum of the losses."""

    def __init__(self, w_in: np.ndarray, *losses: Loss) -> None:
        self.embedding, self.losses = Embedding(w_in), losses

    def forward(self, contexts: np.ndarray, targets: np.ndarray, negatives: np.ndarray) -> float:  # (n,), (n,), (n, k)
        h = self.embedding.forward(contexts)
        return sum(loss.forward(h, targets, negatives) for loss in self.losses)

    def backward(self) -> list[RowGradient]:
        """Return the gradients of w_in, and of each loss's matrix."""
        self.embedding.backward(np.sum([loss.backward() for loss in self.losses], axis=0))
        return [self.embedding.grad, *(loss.dot.embedding.grad for loss in self.losses)]

    def step(self) -> list[RowGradient]:
        """Return the directions that training descends, which for skip-gram are the gradients."""
        return self.backward()


class CBOW:
    """CBOW predicts the target from the mean of its context. The objective is the sum of the losses."""

    def __init__(self, w_in: np.ndarray, *losses: Loss) -> None:
        self.embedding, self.losses = Embedding(w_in), losses

    def forward(self, contexts: np.ndarray, targets: np.ndarray, negatives: np.ndarray) -> float:
        """Return the loss. The shapes are (n, c), (n,) and (n, k)."""
        present = contexts != NONE
        rows = np.zeros((*contexts.shape, self.embedding.w.shape[1]), self.embedding.w.dtype)
        rows[present] = self.embedding.forward(contexts[present])
        self.owners = np.nonzero(present)[0]  # the example that each context word belongs to
        self.sizes = present.sum(axis=1, keepdims=True).astype(rows.dtype)
        h = rows.sum(axis=1) / self.sizes
        return sum(loss.forward(h, targets, negatives) for loss in self.losses)

    def backward(self) -> list[RowGradient]:
        """Return the gradients of w_in, and of each loss's matrix. Each context word has its share of dh."""
        dh = np.sum([loss.backward() for loss in self.losses], axis=0)
        self.embedding.backward((dh / self.sizes)[self.owners])
        return [self.embedding.grad, *(loss.dot.embedding.grad for loss in self.losses)]

    def step(self) -> list[RowGradient]:
        """Return the directions that training descends. Each context word gets the whole of dh, as in the C tool.

        That is a longer step for the input rows, and gives better vectors than the true gradient does.
        """
        grad_in, *others = self.backward()
        return [RowGradient(grad_in.rows, grad_in.values * self.sizes[self.owners]), *others]


@dataclass(frozen=True)
class Fading:
    """A fading says how much each word of an ordered context counts, in each dimension.

    The word j places to the left has the weight left * fade^(j - 1), and likewise on the right. The first sixth of the
    dimensions see only the nearest words on the left, and the next sixth only those on the right. The others are
    *wide*: they see far, and both sides alike.
    """

    dim: int
    window: int
    tied: bool = False

    @property
    def side(self) -> int:
        """Return how many dimensions each side has to itself. A short vector can spare only a twelfth."""
        side = self.dim // (6 if self.dim >= 48 else 12)
        return min(side, MOST_TIED_SIDE) if self.tied else side

    @property
    def wide_fade(self) -> float:
        """Return the fade whose mean distance, 1 / (1 - fade), is that of a flat window: (window + 2) / 3."""
        return (self.window - 1) / (self.window + 2)

    @property
    def total(self) -> float:
        """Return the summed weight of a whole context, in a wide dimension."""
        return 2 / (1 - self.wide_fade)

    @property
    def reach(self) -> int:
        """Return the distance beyond which so little of the weight lies that an engine need not look there."""
        return math.ceil(math.log(FAINTEST, self.wide_fade)) if self.window > 1 else 1

    def by_dimension(self) -> np.ndarray:  # -> (3, d): fade, left and right
        near_fade, gain = min(NEAR_FADE, self.wide_fade), SIDE_GAIN * math.sqrt(self.total)
        kinds = [(near_fade, gain, 0), (near_fade, 0, gain), (self.wide_fade, 1, 1)]
        return np.repeat(kinds, [self.side, self.side, self.dim - 2 * self.side], axis=0).T

    def by_place(self, radius: int) -> np.ndarray:  # -> (2 * radius, d), from the furthest word on the left
        fade, left, right = self.by_dimension()
        faded = fade ** np.arange(radius)[:, None]
        return np.concatenate([left * faded[::-1], right * faded])


class OrderedCBOW:
    """This model predicts the target from a weighted mean of its context. A word's weight depends on its place."""

    def __init__(self, w_in: np.ndarray, fading: Fading, *losses: Loss) -> None:
        self.embedding, self.fading, self.losses = Embedding(w_in), fading, losses

    def forward(self, contexts: np.ndarray, targets: np.ndarray, negatives: np.ndarray) -> float:
        """Return the loss, with CBOW's shapes. The first half of a row of contexts lies left of the target."""
        present = contexts != NONE
        weights = self.fading.by_place(contexts.shape[1] // 2).astype(self.embedding.w.dtype)  # (c, d)
        self.owners, places = np.nonzero(present)  # of each context word: its example, and its place there
        self.weights = weights[places]
        self.totals = present @ weights[:, -1:]  # (n, 1): every dimension is divided by a wide one's total
        rows = np.zeros((*contexts.shape, weights.shape[1]), weights.dtype)
        rows[present] = self.weights * self.embedding.forward(contexts[present])
        h = rows.sum(axis=1) / self.totals
        return sum(loss.forward(h, targets, negatives) for loss in self.losses)

    def backward(self) -> list[RowGradient]:
        """Return the gradients of w_in, and of each loss's matrix. Each context word has its weighted share of dh."""
        dh = np.sum([loss.backward() for loss in self.losses], axis=0)
        self.embedding.backward(self.weights * (dh / self.totals)[self.owners])
        return [self.embedding.grad, *(loss.dot.embedding.grad for loss in self.losses)]

    def step(self) -> list[RowGradient]:
        """Return the directions that training descends. As in CBOW, dh is not divided on its way back."""
        grad_in, *others = self.backward()
        return [RowGradient(grad_in.rows, grad_in.values * self.totals[self.owners]), *others]


class Tied:
    """One matrix is both w_in and w_out, as in GPT-1, so every step trains the vectors that queries use.

    Two matrices do three things by themselves that one must be given:

    - They make most scores negative, by pointing apart. So each word's score gets a fixed offset.
    - They let what a word shows to its right meet what the next word shows to its left. So the sides of h are swapped.
    - They grow to the lengths that suit their two steps. So the context's step is multiplied by `context_rate`.
    """

    def __init__(
        self, w: np.ndarray, offsets: np.ndarray, context_rate: float, fading: Fading | None, *, skipgram: bool = False
    ) -> None:
        loss, self.context_rate = NegativeSamplingLoss(w, offsets), context_rate
        self.model: SkipGram | CBOW | OrderedCBOW
        if fading:
            self.model = OrderedCBOW(w, fading, SwappedSides(loss, fading.side))
        else:
            self.model = SkipGram(w, loss) if skipgram else CBOW(w, loss)

    def forward(self, contexts: np.ndarray, targets: np.ndarray, negatives: np.ndarray) -> float:
        return self.model.forward(contexts, targets, negatives)

    def backward(self) -> list[RowGradient]:
        """Return the gradient of the one matrix. A row that was both a context and an output is named for each role."""
        as_context, as_output = self.model.backward()
        return [as_context + as_output]

    def step(self) -> list[RowGradient]:
        """Return the direction that training descends."""
        as_context, as_output = self.model.step()
        return [RowGradient(as_context.rows, self.context_rate * as_context.values) + as_output]


class DistributedBagOfWords(SkipGram):
    """Doc2Vec's PV-DBOW predicts each word of a document from one of its tags. So a tag is skip-gram's context.

    `w_in` has a row for each word, and then one for each tag.
    """


class DistributedMemory:
    """Doc2Vec's PV-DM is CBOW, with the document's tags added to every context. `w_in` is as in PV-DBOW."""

    def __init__(self, w_in: np.ndarray, *losses: Loss) -> None:
        self.cbow = CBOW(w_in, *losses)

    def forward(self, contexts: np.ndarray, tags: np.ndarray, targets: np.ndarray, negatives: np.ndarray) -> float:
        """Return the loss. The shapes are CBOW's, and `tags` is (n, t), with NONE in its empty places."""
        return self.cbow.forward(np.column_stack([contexts, tags]), targets, negatives)

    def step(self) -> list[RowGradient]:
        return self.cbow.step()


class Normalize:
    """This layer scales each row to length 1: h = s / |s|."""

    def forward(self, sums: np.ndarray) -> np.ndarray:
        self._length = np.linalg.norm(sums, axis=1, keepdims=True)
        self._h = sums / self._length
        return self._h

    def backward(self, dh: np.ndarray) -> np.ndarray:
        """Return the gradient of s. Only the part of dh that is orthogonal to h can turn it."""
        return (dh - self._h * (dh * self._h).sum(axis=1, keepdims=True)) / self._length


class WeightedMean:
    """This layer gives each text a vector of length 1, for an index or a classifier: h = s / |s|, where s = X · W.

    A row of X has a weight for each word of its text. It is Embedding, for many words at once.
    """

    def __init__(self, weights: np.ndarray) -> None:
        self.weights, self._normalize = weights, Normalize()

    def forward(self, x: np.ndarray) -> np.ndarray:  # (n, words) -> (n, dim)
        self._x = x
        return self._normalize.forward(x @ self.weights)

    def backward(self, dh: np.ndarray) -> np.ndarray:  # (n, dim) -> (words, dim)
        return self._x.T @ self._normalize.backward(dh)


def softmax(scores: np.ndarray) -> np.ndarray:
    """Turn each row of scores into probabilities that add up to 1."""
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def sigmoid(scores: np.ndarray) -> np.ndarray:
    """Turn each score into a probability of its own."""
    return 1 / (1 + np.exp(-scores.clip(-80, 80)))


class SoftmaxWithLoss:
    """This loss is -sum of target * log(softmax(scores)), where each row of targets adds up to 1."""

    def forward(self, scores: np.ndarray, targets: np.ndarray) -> float:  # both (n, classes)
        self._probabilities, self._targets = softmax(scores), targets
        return float(-(targets * np.log(self._probabilities.clip(1e-30))).sum())

    def backward(self) -> np.ndarray:
        return self._probabilities - self._targets


class NextItem:
    """This is the recommender's CBOW, for a batch. A context is the items before, and a softmax picks the next one.

    A score is `scale` times a cosine, plus the candidate's offset. All the examples share their candidates, of which
    the nth is the nth example's target.
    """

    def __init__(self, w_in: np.ndarray, w_out: np.ndarray, scale: float) -> None:
        self.contexts, self.candidates, self._scale = Embedding(w_in), Embedding(w_out), scale
        self._loss = SoftmaxWithLoss()

    def forward(self, contexts: np.ndarray, weights: np.ndarray, candidates: np.ndarray, offsets: np.ndarray) -> float:
        """Return the loss, for contexts and their weights of (n, reach), and candidates and their offsets of (k,)."""
        self._weights, self._h, self._outputs = weights[:, :, None], Normalize(), Normalize()
        h = self._h.forward((self._weights * self.contexts.forward(contexts)).sum(axis=1))
        self._dot = EmbeddingDot(self._outputs.forward(self.candidates.forward(candidates)))
        cosines = self._dot.forward(h, np.tile(np.arange(len(candidates)), (len(h), 1)))
        return self._loss.forward(self._scale * cosines + offsets, np.eye(*cosines.shape))

    def backward(self) -> np.ndarray:
        """Set the gradients of both Embeddings, and return that of the offsets."""
        errors, d_outputs = self._loss.backward(), np.zeros_like(self._dot.embedding.w)
        self.contexts.backward(self._weights * self._h.backward(self._dot.backward(self._scale * errors))[:, None])
        self._dot.embedding.grad.add_to(d_outputs)
        self.candidates.backward(self._outputs.backward(d_outputs))
        return errors.sum(axis=0)


def dual_step(weights: np.ndarray, alphas: np.ndarray, x: np.ndarray, signs: np.ndarray, cost: float) -> None:
    """Take one text's step of dual coordinate descent, for a linear SVM with the squared hinge loss for each label.

    `weights` is (features, labels), and always the sum over the texts of x * alpha * sign. A sign is 1 for the text's
    own labels and -1 for the others. The step sets this text's `alphas` to their best, with all others as they are.
    """
    ridge = 1 / (2 * cost)
    gradient = signs * (x @ weights) - 1 + ridge * alphas
    change = np.maximum(alphas - gradient / (x @ x + ridge), 0) - alphas
    alphas += change
    weights += np.outer(x, change * signs)


def adagrad(weights: np.ndarray, squares: np.ndarray, gradient: np.ndarray, rate: float) -> None:
    """Take a step, in which each row is divided by the root of its squared gradients so far. `squares` sums those."""
    squares += (gradient * gradient).sum(axis=1)
    weights -= rate * gradient / np.sqrt(squares)[:, None]
