import tracemalloc

import numpy as np
import pytest

import w2v
from w2v.formats.record import row_norms
from w2v.query import search


@pytest.mark.parametrize("queries", [1, 3, 50, 301])
@pytest.mark.parametrize("top", [1, 7, 40, 1000])
def test_the_tiled_search_equals_a_full_sort(monkeypatch, queries, top):
    monkeypatch.setattr(search, "_TILE", 16)
    rng = np.random.default_rng(1)
    matrix = rng.standard_normal((333, 7), np.float32) * rng.uniform(0.1, 9, (333, 1)).astype(np.float32)
    asked = search.unit(rng.standard_normal((queries, 7), np.float32))
    rows, cosines = search.nearest(matrix, row_norms(matrix), asked, top)
    plain = asked.astype(float) @ (matrix / np.linalg.norm(matrix, axis=1, keepdims=True)).T
    np.testing.assert_allclose(cosines, -np.sort(-plain)[:, :top], atol=1e-6)
    np.testing.assert_allclose(cosines, np.take_along_axis(plain, rows, axis=1), atol=1e-6)
    assert all(len(set(found)) == len(found) for found in rows.tolist())


def test_ties_go_to_the_commoner_word_and_zero_vectors_have_cosine_zero(monkeypatch):
    monkeypatch.setattr(search, "_TILE", 2)
    matrix = np.array([[0, 0], [-1, 0]] * 5 + [[2, 0]], np.float32)
    rows, cosines = search.nearest(matrix, row_norms(matrix), np.eye(1, 2, dtype=np.float32), 4)
    assert (rows.tolist(), cosines.tolist()) == ([[10, 0, 2, 4]], [[1, 0, 0, 0]])


def test_a_query_makes_no_copy_of_the_matrix_and_no_dictionary_of_words(tmp_path):
    w2v.Vectors(range(40_000), np.random.default_rng(1).random((40_000, 200), np.float32)).save(tmp_path / "m.w2v")
    tracemalloc.start()
    try:
        w2v.load(tmp_path / "m.w2v").similar(39_999)
        assert tracemalloc.get_traced_memory()[1] < 2e6
    finally:
        tracemalloc.stop()
