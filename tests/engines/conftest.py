import numpy as np
import pytest

from w2v.engines import Task
from w2v.layers import NegativeSamplingLoss
from w2v.training.presets import resolve


@pytest.fixture(scope="session")
def make_task():
    def make(counts, **given):
        counts = np.array(counts)
        return Task(resolve(given, counts), counts, np.zeros((2, len(counts)), bool))

    return make


@pytest.fixture(scope="session")
def one_row_at_a_time():
    """The layers applied as the C tool applies them: each output row is scored after the one before has moved."""

    def step(w_in, w_out, contexts, outs, rate):
        h, dh, loss = w_in[contexts].mean(axis=0, keepdims=True), 0, 0
        layer = NegativeSamplingLoss(w_out)
        for k, word in enumerate(outs):
            if k == 0 or word != outs[0]:
                loss += layer.sigmoid.forward(layer.dot.forward(h, np.array([[word]])), np.array([[k == 0]])).item()
                dh += layer.dot.backward(layer.sigmoid.backward(1))
                layer.dot.embedding.grad.add_to(w_out, -rate)
        np.add.at(w_in, contexts, -rate * dh[0])
        return loss

    return step


@pytest.fixture(scope="session")
def dominated():
    """Ids of which one is 90%. The rest fall in two groups that never share a line."""
    random = np.random.default_rng(1)
    lines = random.integers(0, 10, (6000, 20)) + 10 * (np.arange(6000) % 2)[:, None]
    return np.where(random.random(lines.shape) < 0.9, 99, lines).tolist()
