import numpy as np
import pytest

from w2v.engines.reference import batches, pairs, windows
from w2v.layers import NONE

_ = NONE
IDS = np.array([1, 2, 3, 4, _, 5, _, 6, 7])


def test_windows_worked_by_hand():
    contexts, targets = windows(IDS, np.arange(9), np.array([2, 1, 2, 1, 2, 2, 2, 2, 1]))
    assert targets.tolist() == [1, 2, 3, 4, 6, 7]
    assert contexts.tolist() == [[_, _, 2, 3], [_, 1, 3, _], [1, 2, 4, _], [_, 3, _, _], [_, _, 7, _], [_, 6, _, _]]


def test_skipgram_pairs():
    contexts, targets = pairs(*windows(IDS, np.array([1, 7]), np.array([2, 2])))
    assert list(zip(contexts, targets, strict=True)) == [(1, 2), (3, 2), (4, 2), (7, 6)]


def test_batches_hold_each_example_once():
    parts = list(batches(np.arange(7) * 10, np.arange(7), 3, np.random.default_rng(1)))
    assert [len(targets) for _, targets in parts] == [3, 3, 1]
    assert sorted((c, t) for part in parts for c, t in zip(*part, strict=True)) == [(10 * n, n) for n in range(7)]


@pytest.mark.parametrize("frozen", [False, True])
def test_an_ordered_context_with_rates_and_decay_equals_the_layers(assert_ordered_as_the_layers, frozen):
    assert_ordered_as_the_layers("reference", dim=12, window=5, frozen=frozen)
