"""The engine and inference against the layers, at so low a rate that the order of the steps cannot matter."""

from dataclasses import replace

import numpy as np
import pytest

from w2v.corpus.bags import Bags
from w2v.corpus.id_file import END, IdFile
from w2v.engines.cpu.arrays import Network, SoftmaxTree
from w2v.engines.cpu.doc2vec import infer
from w2v.engines.reference import pairs, windows
from w2v.engines.sampling import alias_table, keep_table
from w2v.engines.task import Task
from w2v.huffman import huffman
from w2v.layers import NONE, DistributedBagOfWords, DistributedMemory, HierarchicalSoftmaxLoss, NegativeSamplingLoss
from w2v.training.doc2vec import Doc2VecRunner

WORDS, DIM, WINDOW, RATE = 200, 20, 3, 1e-4
COUNTS = 10**5 // np.arange(1, WORDS + 1)
TREE, NOISE = huffman(COUNTS), np.eye(WORDS)[0]  # word 0 is all the noise


def losses_of(w_out, w_tree):
    return NegativeSamplingLoss(w_out), HierarchicalSoftmaxLoss(w_tree, TREE)


def steps_for(words, tags, weights, *, dm, with_words=False):
    """The summed steps of one document in each matrix. The tags' rows follow the words'."""
    ids, changes = np.array([END, *words, END]), [np.zeros(matrix.shape) for matrix in weights]
    contexts, targets = windows(ids, np.arange(len(ids)), np.full(len(ids), WINDOW))
    if dm:
        if len(words) == 1 and tags:  # it has no context, but it has tags
            contexts, targets = np.full((1, 1), NONE), np.array(words)
        layer = DistributedMemory(weights[0], *losses_of(*weights[1:]))
        inputs = contexts, np.tile(WORDS + np.array(tags, int), (len(targets), 1))
    else:
        contexts, targets = pairs(contexts, targets) if with_words else np.zeros((2, 0), int)
        layer = DistributedBagOfWords(weights[0], *losses_of(*weights[1:]))
        inputs = (np.append(contexts, np.repeat(WORDS + np.array(tags, int), len(words))),)
        targets = np.append(targets, np.tile(words, len(tags))).astype(int)
    if len(targets):
        layer.forward(*inputs, targets, np.zeros((len(targets), 2), int))
        for change, step in zip(changes, layer.step(), strict=True):
            step.add_to(change, -RATE)
    return changes


def random_weights(tags):
    random = np.random.default_rng(1)
    return [(random.normal(size=(rows, DIM)) / DIM).astype(np.float32) for rows in (WORDS + tags, WORDS, WORDS - 1)]


@pytest.mark.parametrize(
    ("dm", "with_words", "frozen"),
    [(True, False, False), (False, False, False), (False, True, False), (True, False, True)],
)
def test_an_epoch_is_the_sum_of_the_layers_steps(make_task, monkeypatch, dm, with_words, frozen):
    monkeypatch.setattr(Task, "noise", NOISE)
    random = np.random.default_rng(2)
    documents = [random.integers(1, WORDS, size).tolist() for size in (1, 0, 2, 32, 33, 700, 5, 64)]
    tags = [[0], [1], [2, 0], [3], [4, 5, 0], [6], [], [6]]
    spool = IdFile()
    spool.append(np.array([END] + [word for words in documents for word in [*words, END]], np.int32))
    bags = Bags(np.cumsum([0, *map(len, tags)]), np.array([[tag] for some in tags for tag in some], np.int32))
    given = {"algorithm": "cbow" if dm else "skipgram", "objective": "both", "preset": "classic", "lr": RATE}
    task = make_task(COUNTS, **given, dim=DIM, window=WINDOW, negatives=2, sample=0, epochs=1)
    task.frozen[0, 5:50] = frozen
    runner = Doc2VecRunner(replace(task, tree=TREE, shrinks=False), 1, spool, bags, with_words=with_words)
    start, (w_in, w_out, w_tree, w_tags) = random_weights(7), runner.weights()
    w_in[:], w_tags[:], w_out[:], w_tree[:] = start[0][:WORDS], start[0][WORDS:], *start[1:]
    list(runner.epochs(range(1), RATE, RATE))

    steps = [
        steps_for(*document, start, dm=dm, with_words=with_words) for document in zip(documents, tags, strict=True)
    ]
    expected = [sum(of_documents) for of_documents in zip(*steps, strict=True)]
    expected[0][5:50] *= not frozen
    for end, before, change in zip((np.concatenate([w_in, w_tags]), w_out, w_tree), start, expected, strict=True):
        errors, sizes = np.linalg.norm([end - before - change, change], axis=2)
        assert (errors <= 0.15 * (sizes + sizes.mean())).all() and errors.sum() < 0.1 * sizes.sum()
        assert not errors[sizes == 0].any()


@pytest.mark.parametrize("dm", [True, False])
def test_inference_takes_the_layers_steps_on_the_new_row_alone(dm):
    weights, words = [8 * matrix for matrix in random_weights(1)], np.random.default_rng(3).integers(1, WORDS, 40)
    tables = keep_table(np.ones(WORDS)), alias_table(NOISE)
    tree = SoftmaxTree(weights[2], *TREE, 0)
    model = Network(weights[0][:WORDS], weights[1], *tables, 0, 0, WINDOW, not dm, True, tree, shrinks=False)
    found = infer(model, words, weights[0][-1], 2, np.array([RATE, 2 * RATE], np.float32) / 10, 1)
    expected = 0.3 * steps_for(words.tolist(), [0], weights, dm=dm)[0][-1]
    np.testing.assert_allclose(found - weights[0][-1], expected, atol=0.002 * np.abs(expected).max())
    assert all(np.array_equal(now, 8 * before) for now, before in zip(weights, random_weights(1), strict=True))
