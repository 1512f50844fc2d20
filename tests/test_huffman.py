import heapq

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2v
from w2v.huffman import ROOT, Tree, huffman

COUNTS = st.lists(st.integers(0, 1000), min_size=1, max_size=40).map(np.array)


def lengths(tree):
    return (tree.paths(np.arange(len(tree.leaves))) != ROOT).sum(axis=1)


@given(COUNTS.filter(lambda counts: len(counts) > 1))
def test_the_paths_are_as_short_as_can_be(counts):
    tree, heap, least = huffman(counts), sorted(counts), 0
    while len(heap) > 1:
        least += (joined := heapq.heappop(heap) + heapq.heappop(heap))
        heapq.heappush(heap, joined)
    assert lengths(tree) @ counts == least
    assert sorted(np.concatenate(tree)) == list(range(ROOT, 2 * len(tree.inner)))
    assert (np.diff(tree.uses(counts)) <= 0).all()


def test_words_that_were_never_seen_make_a_balanced_tree():
    assert set(lengths(huffman(np.zeros(1024, np.int64)))) == {10}


@given(COUNTS, COUNTS)
def test_grafting_keeps_every_old_choice_on_every_old_path(old, new):
    before, words = huffman(old), np.arange(len(old))
    after, places = before.grafted(np.append(old, new))
    assert len(set(np.concatenate(after))) == len(old) + len(new) + len(after.inner)
    for was, now in zip(before.paths(words), after.paths(words), strict=True):
        kept = [link for link in now if link != ROOT and link >> 1 in places]
        assert kept == [2 * places[link >> 1] + link % 2 for link in was if link != ROOT]


def test_many_grafts_leave_the_paths_short():
    counts = 1000 // np.arange(1, 101)
    tree = huffman(counts)
    for _ in range(300):
        tree, _ = tree.grafted(counts := np.append(counts, [5, 6]))
    assert lengths(tree) @ counts < 1.05 * lengths(huffman(counts)) @ counts


@pytest.mark.parametrize(("leaves", "inner"), [([0, 2], [2, 1]), ([0, 4], [ROOT, 1]), ([0, ROOT], [ROOT]), ([0], [-2])])
def test_a_tree_with_a_loop_or_a_loose_end_is_refused(leaves, inner):
    with pytest.raises(w2v.W2VError, match="damaged"):
        Tree(np.array(leaves), np.array(inner)).grafted(np.ones(len(leaves)))
