import numpy as np
import pytest

from w2v import layers
from w2v.huffman import huffman
from w2v.layers import (
    CBOW,
    NONE,
    Embedding,
    EmbeddingDot,
    Fading,
    HierarchicalSoftmaxLoss,
    NegativeSamplingLoss,
    OrderedCBOW,
    RowGradient,
    SigmoidWithLoss,
    SkipGram,
    Tied,
)

TREE = huffman(np.array([9, 5, 3, 2, 1]))
RANDOM = np.random.default_rng(1)


def dense(grad, shape):
    matrix = np.zeros(shape)
    grad.add_to(matrix)
    return matrix


def test_the_worked_example_a_repeated_index_adds():
    w, (l1, l2, l3, l4) = np.arange(21.0).reshape(7, 3), RANDOM.normal(size=(4, 3))
    layer = Embedding(w)
    assert layer.forward(np.array([1, 0, 3, 0])).tolist() == [[3, 4, 5], [0, 1, 2], [9, 10, 11], [0, 1, 2]]
    layer.backward(np.array([l1, l2, l3, l4]))
    zero = np.zeros(3)
    assert np.allclose(dense(layer.grad, w.shape), [l2 + l4, l1, zero, l3, zero, zero, zero])


def test_embedding_is_the_one_hot_product():
    w, idx, dout = RANDOM.normal(size=(6, 4)), RANDOM.integers(0, 6, 20), RANDOM.normal(size=(20, 4))
    layer, one_hot = Embedding(w), np.eye(6)[idx]
    assert np.allclose(layer.forward(idx), one_hot @ w)
    layer.backward(dout)
    assert np.allclose(dense(layer.grad, w.shape), one_hot.T @ dout)


def test_embedding_dot_by_hand():
    layer = EmbeddingDot(np.array([[1.0, 2], [3, 4]]))
    assert layer.forward(np.array([[1.0, -1]]), np.array([[1, 1, 0]])).tolist() == [[-1, -1, -1]]
    assert layer.backward(np.array([[1.0, 2, 4]])).tolist() == [[13, 20]]
    assert dense(layer.embedding.grad, (2, 2)).tolist() == [[4, -4], [3, -3]]


def test_sigmoid_with_loss_does_not_overflow():
    layer = SigmoidWithLoss()
    assert np.allclose(layer.forward(np.array([0, 1000, -1000.0]), np.array([1, 0, 0])), [np.log(2), 1000, 0])
    assert np.allclose(layer.backward(1), [-0.5, 1, 0])


def assert_matches_finite_differences(grads, weights, model, batch):
    for place in np.ndindex(weights.shape):
        weights[place] += 1e-6
        above = model.forward(*batch)
        weights[place] -= 2e-6
        assert grads[place] == pytest.approx((above - model.forward(*batch)) / 2e-6, abs=1e-6)
        weights[place] += 1e-6


def ordered_cbow(w_in, *losses):
    return OrderedCBOW(w_in, Fading(w_in.shape[1], window=4), *losses)


@pytest.mark.parametrize(
    ("kind", "contexts"),
    [(CBOW, [[0, 1, 1], [NONE, 2, 0]]), (SkipGram, [1, 1]), (ordered_cbow, [[0, 1, 1, 2], [NONE, 2, 0, NONE]])],
)
def test_gradients_match_finite_differences(kind, contexts):
    weights = RANDOM.normal(size=(3, 5, 12))
    model = kind(weights[0], NegativeSamplingLoss(weights[1]), HierarchicalSoftmaxLoss(weights[2], TREE))
    batch = (np.array(contexts), np.array([3, 4]), np.array([[0, 0, 3], [3, 1, 2]]))
    model.forward(*batch)
    grads = np.array([dense(grad, (5, 12)) for grad in model.backward()])
    assert_matches_finite_differences(grads, weights, model, batch)


@pytest.mark.parametrize(
    ("fading", "contexts"),
    [(Fading(12, 4), [[0, 3, 1, 2], [NONE, 2, 4, NONE]]), (None, [[0, 3, 3], [NONE, 2, 0]]), (None, [3, 1])],
    ids=["ordered", "flat", "skipgram"],
)
def test_the_gradient_of_tied_weights_matches_finite_differences(fading, contexts):
    """Word 3 is a context, a target and a negative at once."""
    w = RANDOM.normal(size=(5, 12))
    model = Tied(w, RANDOM.normal(size=5), 0.2, fading, skipgram=np.ndim(contexts) == 1)
    batch = (np.array(contexts), np.array([3, 4]), np.array([[0, 0, 3], [3, 1, 2]]))
    model.forward(*batch)
    (grad,) = (dense(grad, w.shape) for grad in model.backward())
    assert_matches_finite_differences(grad, w, model, batch)


def test_tied_weights_by_hand():
    """What word 0 shows to its right, in the first dimension, meets what word 1 shows to its left, in the second."""
    w = np.zeros((3, 12))
    w[0, 0], w[1, 1] = 2, 3
    model = Tied(w, np.array([0, -1, -50.0]), 0.25, Fading(12, 4))
    score = 0.685 * 2 * 2 * 3 - 1
    assert model.forward(np.array([[0, NONE]]), np.array([1]), np.array([[2]])) == pytest.approx(
        np.logaddexp(0, -score)
    )
    step, grad = (dense(*rows, w.shape) for rows in (model.step(), model.backward()))
    assert np.allclose(step, [[0.25], [1], [1]] * grad) and grad[0, 0] < 0 and grad[1, 1] < 0
    assert model.forward(np.array([[NONE, 0]]), np.array([1]), np.array([[2]])) == pytest.approx(np.logaddexp(0, 1))


def test_the_cbow_step_gives_each_context_the_whole_of_dh():
    model = CBOW(RANDOM.normal(size=(5, 3)), NegativeSamplingLoss(RANDOM.normal(size=(5, 3))))
    model.forward(np.array([[0, 1, NONE, 2]]), np.array([3]), np.array([[4]]))
    assert np.allclose(model.step()[0].values, 3 * model.backward()[0].values)


def test_an_ordered_context_by_hand():
    """Window 4 fades by a half. Of twelve dimensions, the first sees only the left, and the second only the right."""
    loss = NegativeSamplingLoss(RANDOM.normal(size=(4, 12)))
    model = ordered_cbow(np.array([[1.0], [10], [100], [0]]).repeat(12, axis=1), loss)
    model.forward(np.array([[0, 1, 2, NONE]]), np.array([3]), np.array([[0]]))
    gain, total = 0.685 * 2, 0.5 + 1 + 1
    assert np.allclose(loss.dot.h * total, [gain * (0.4 * 1 + 10), gain * 100, *[0.5 * 1 + 10 + 100] * 10])
    assert np.allclose(model.step()[0].values, total * model.backward()[0].values)


@pytest.mark.parametrize("window", [1, 2, 5, 18, 100])
def test_an_ordered_context_sees_as_far_on_average_as_a_flat_window(window):
    distances = np.arange(1, 2001)
    flat = (window + 1 - distances).clip(0)  # how many of the radii from 1 to the window take in each distance
    fading = Fading(100, window)
    ordered = fading.by_place(2000)[2000:, -1]
    assert np.average(distances, weights=ordered) == pytest.approx(np.average(distances, weights=flat))
    assert 2 * ordered.sum() == pytest.approx(fading.total)
    assert ordered[fading.reach :].sum() <= 0.02 * ordered.sum() < ordered[fading.reach - 1 :].sum()


def test_each_row_steps_at_its_own_rate():
    grad = RowGradient(np.array([2, 0, 2]), np.ones((3, 1))).at_rates(np.array([0.5, 9, 4]))
    assert dense(grad, (3, 1)).tolist() == [[0.5], [0], [8]]


def test_the_tree_gives_probabilities_that_sum_to_one_and_branch_zero_has_the_sigmoid():
    layer, h = HierarchicalSoftmaxLoss(RANDOM.normal(size=(4, 3)), TREE), RANDOM.normal(size=(1, 3))
    chances = [np.exp(-layer.forward(h, np.array([word]))) for word in range(5)]
    assert sum(chances) == pytest.approx(1)
    assert TREE.leaves[0] == 0 and chances[0] == pytest.approx(1 / (1 + np.exp(-layer.dot.embedding.w[0] @ h[0])))


def test_the_weighted_means_gradient_through_a_softmax():
    random = np.random.default_rng(1)
    weights, x, targets = random.normal(size=(6, 4)), random.uniform(size=(3, 6)), np.eye(3, 4)
    mean, loss = layers.WeightedMean(weights), layers.SoftmaxWithLoss()
    before, step = loss.forward(mean.forward(x), targets), 1e-6 * random.normal(size=weights.shape)
    expected = (mean.backward(loss.backward()) * step).sum()
    weights += step
    assert loss.forward(mean.forward(x), targets) - before == pytest.approx(expected, rel=1e-3)
