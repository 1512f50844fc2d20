import numpy as np
import pytest

import w2v
from w2v import layers
from w2v.corpus.id_file import END, IdFile
from w2v.engines import make_engine
from w2v.engines.decay import Shrink
from w2v.engines.reference import windows
from w2v.engines.task import Chunking, Task
from w2v.layers import NegativeSamplingLoss, OrderedCBOW, Tied
from w2v.training.presets import resolve
from w2v.training.schedule import Schedule


@pytest.fixture(scope="session")
def make_task():
    def make(counts, **given):
        counts = np.array(counts)
        return Task(resolve(given, counts), counts, np.zeros((2, len(counts)), bool))

    return make


@pytest.fixture(params=[True, False], ids=["tied", "untied"])
def assert_ordered_as_the_layers(make_task, monkeypatch, request):
    """Train one chunk at so low a rate that the order of its steps cannot matter, and compare their sum.

    Its lines have every length from one word up, and some cross the edge of a piece. Word 0 is all the noise.
    """
    monkeypatch.setattr(layers, "FAINTEST", 1e-5)  # engines differ in how much they see beyond their reach
    monkeypatch.setattr(Task, "noise", np.eye(300)[0])
    monkeypatch.setattr(Task, "offsets", np.random.default_rng(2).uniform(-2, 0, 300).astype(np.float32))
    tied = request.param

    def check(name, *, dim, window, frozen=False, rate=3e-5):
        random = np.random.default_rng(1)
        ids = random.integers(1, 300, 1200).astype(np.int32)
        ids[[3, 5, 6, 9, 40, 530, 1020, -1]] = END
        task = make_task(10**6 // np.arange(1, 301), dim=dim, window=window, negatives=2, sample=0, lr=rate, tied=tied)
        task.frozen[0, 5:9] = task.frozen[1, slice(5, 9) if tied else slice(7, 20)] = frozen
        is_frozen = task.frozen[: 1 if tied else 2]
        engine, spool = make_engine(name, task, 1), IdFile()
        spool.append(ids)
        (chunk,) = Schedule(spool, epochs=1, lr=rate, seed=1, margin=task.margin, chunking=Chunking(10**6)).chunks()
        chunk.rates[:] = rate
        start = (random.normal(size=(len(is_frozen), 300, dim)) / dim**0.5).astype(np.float32)
        start[-1, 0] /= 5  # or all of w_in would move one way, enough to change the later steps
        for matrix, values in zip(engine.weights(), start, strict=True):
            matrix[:] = values
        loss, examples = engine.train(chunk._replace(decay=(Shrink(slice(6, 100), 0.5),)), 0)

        start[:, 6:100] *= np.where(is_frozen[:, 6:100, None], 1, 0.5)
        contexts, targets = windows(ids, np.arange(len(ids)), np.full(len(ids), task.reach))
        if tied:
            model = Tied(start[0], task.offsets, task.settings.context_rate, task.fading)
        else:
            model = OrderedCBOW(start[0], task.fading, NegativeSamplingLoss(start[1]))
        assert examples == len(targets)
        assert loss == pytest.approx(model.forward(contexts, targets, np.zeros((examples, 2), int)), rel=0.005)
        expected = np.zeros(start.shape)
        for change, grad in zip(expected, model.step(), strict=True):
            grad.at_rates(task.rates).add_to(change, -rate)
        expected[is_frozen] = 0
        changes = np.array(engine.weights()) - start
        errors, sizes = np.linalg.norm([changes - expected, expected], axis=3)
        errors /= sizes + np.median(sizes, axis=1, keepdims=True)
        assert errors.max() < 0.02 and not changes[is_frozen].any()

    return check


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


@pytest.fixture(params=[(10, 4, 500, 0.12), (30, 20, 60, 0.2), (100, 8, 150, 0.2)], ids=str)
def assert_stable_on_topics(request):
    """Each line has the words of one topic alone, so that all its steps pull one way."""
    words, topics, length, lr = request.param
    random, lines = np.random.default_rng(1), 60_000 // length
    corpus = (random.integers(words, size=(lines, length)) * topics + np.arange(lines)[:, None] % topics).tolist()

    def check(**options):
        vectors = w2v.train(corpus, dim=48, epochs=5, lr=lr, sample=0, threads=1, **options)
        assert np.abs(vectors.matrix).max() < 10
        assert all(int(vectors.similar(word, top=1)[0][0]) % topics == int(word) % topics for word in vectors.words)

    return check


@pytest.fixture(scope="session")
def dominated():
    """Ids of which one is 90%. The rest fall in two groups that never share a line."""
    random = np.random.default_rng(1)
    lines = random.integers(0, 10, (6000, 20)) + 10 * (np.arange(6000) % 2)[:, None]
    return np.where(random.random(lines.shape) < 0.9, 99, lines).tolist()
