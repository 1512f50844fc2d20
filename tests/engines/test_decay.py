from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2v.engines.decay import WeightDecay


def shrunk(decay, edges, length):
    """The log of what is left of each row."""
    weights = np.ones((2, decay.words, 1))
    for start, stop in pairwise(edges):
        for shrink in decay.between(start, stop, length):
            shrink.apply(weights, np.zeros((2, decay.words), bool))
    return np.log(weights)


@given(st.floats(0, 12), st.integers(1, 50), st.sets(st.integers(1, 999), max_size=30))
def test_every_row_shrinks_by_the_whole_amount_however_the_run_is_cut(amount, words, cuts):
    assert np.allclose(shrunk(WeightDecay(amount, words), [0, *sorted(cuts), 1000], 1000), -amount, atol=1e-4)


def test_it_falls_with_the_learning_rate():
    assert shrunk(WeightDecay(4, 100), [0, 500], 1000).mean() == pytest.approx(-3, abs=1e-3)
