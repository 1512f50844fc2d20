import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import w2v
from w2v.model.matrices import row_norms
from w2v.query import search
from w2v.support.threads import one_blas_thread


@pytest.mark.parametrize("queries", [1, 3, 50, 301])
@pytest.mark.parametrize("top", [1, 7, 40, 1000])
def test_the_tiled_search_equals_a_full_sort(monkeypatch, queries, top):
    monkeypatch.setattr(search, "_TILE", 16)
    rng = np.random.default_rng(1)
    matrix = rng.standard_normal((333, 7), np.float32) * rng.uniform(0.1, 9, (333, 1)).astype(np.float32)
    asked = search.unit(rng.standard_normal((queries, 7), np.float32))
    rows, cosines = search.nearest_rows(matrix, row_norms(matrix), asked, top)
    plain = asked.astype(float) @ (matrix / np.linalg.norm(matrix, axis=1, keepdims=True)).T
    np.testing.assert_allclose(cosines, -np.sort(-plain)[:, :top], atol=1e-6)
    np.testing.assert_allclose(cosines, np.take_along_axis(plain, rows, axis=1), atol=1e-6)
    assert all(len(set(found)) == len(found) for found in rows.tolist())


def test_ties_go_to_the_commoner_word_and_zero_vectors_come_last(monkeypatch):
    monkeypatch.setattr(search, "_TILE", 2)
    matrix = np.array([[0, 0], [-1, 0]] * 5 + [[2, 0]], np.float32)
    rows, cosines = search.nearest_rows(matrix, row_norms(matrix), np.eye(1, 2, dtype=np.float32), 4)
    assert (rows.tolist(), cosines.tolist()) == ([[10, 1, 3, 5]], [[1, -1, -1, -1]])


def test_a_query_makes_no_copy_of_the_matrix_and_no_dictionary_of_words(tmp_path):
    w2v.Vectors(range(40_000), np.random.default_rng(1).random((40_000, 200), np.float32)).save(tmp_path / "m.w2v")
    tracemalloc.start()
    try:
        w2v.load(tmp_path / "m.w2v", mmap=True).similar(39_999)
        assert tracemalloc.get_traced_memory()[1] < 2e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("method", ["add", "mul"])
def test_a_row_of_zeros_is_no_answer(method):
    vectors = w2v.Vectors(["pad", "a", "b", "c", "far"], [[0, 0], [1, 0], [1, 1], [1, 2], [-1, -3]])
    assert [word for word, _ in vectors.analogy("a", "b", "c", method=method, top=1)] == ["far"]
    assert [word for word, _ in vectors.similar("a")] == ["b", "c", "far"]


def test_batches_from_several_threads_leave_blas_as_it_was(monkeypatch):
    def overlapping(matrix, norms, top, stop, queries):  # the first to begin is the first to end
        begun[top].set()
        begun[2].wait(1) if top == 1 else first.result()
        return np.zeros((len(queries), top), int), np.zeros((len(queries), top))

    monkeypatch.setattr(search, "_search", overlapping)
    begun, matrix = {1: threading.Event(), 2: threading.Event()}, np.ones((300, 2), np.float32)
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(2) as pool:
        before = threadpool_info()
        first = pool.submit(search.nearest_rows, matrix, row_norms(matrix), matrix, 1)
        begun[1].wait()
        pool.submit(search.nearest_rows, matrix, row_norms(matrix), matrix, 2).result()
        assert threadpool_info() == before


@pytest.mark.parametrize(
    "ask",
    [
        lambda v: v.cluster(2),
        lambda v: v.vector("b"),
        lambda v: v.similarity("a", "b"),
        lambda v: v.embed(["a b"]),
        lambda v: v.analogy("a", "c", "d", method="mul"),
    ],
)
def test_nan_in_a_damaged_model_is_named(model, ask):
    vectors = model(list("abcd"))
    vectors._model.with_norms(vectors._model.norms).vectors[1, 0] = np.nan
    with pytest.raises(w2v.W2VError, match="damaged"):
        ask(vectors)


def test_search_takes_every_core_where_blas_cannot_be_seen(monkeypatch):
    monkeypatch.setattr("threadpoolctl.ThreadpoolController.info", lambda _: [])
    monkeypatch.setattr("w2v.support.machine.usable_cores", lambda: 7)
    with one_blas_thread() as threads:
        assert threads == 7
