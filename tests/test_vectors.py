import inspect
import subprocess
import sys

import numpy as np
import pytest

import w2v

FOR_BASKETS = "exclude=(), weights=None, skip_unknown=False"
SIGNATURES = {
    "aligned_to": "other",
    "analogy": "a, b, c, *, top=10, method='add', among=None, rank=None, min_seen=None, exclude=()",
    "axis": "*words, plus, minus, top=10, among=None, rank=None, min_seen=None",
    "evaluate_next_item": "log, *, top=10, rank=None, min_seen=None, **reading",
    "stability": "*words, minus=(), top=10, rank=None, min_seen=None",
    "cluster": "k, *, top=10, seed=1",
    "compare": "other, *, top=20, word=None, rank=None, min_seen=None",
    "centrality": "*words",
    "count": "word",
    "embed_file": "path, *, weighting=None, tokenizer=None, **reading",
    "neighbours": f"*words, minus=(), top=10, among=None, rank=None, min_seen=None, {FOR_BASKETS}",
    "neighbours_batch": "lines, *, minus=(), top=10, among=None, rank=None, min_seen=None, exclude=(), "
    "skip_unknown=False",
    "pair_stability": "a, b",
    "read_as": "*words",
    "tokenize": "text",
    "embed": "texts, *, weighting=None, tokenizer=None, field=None",
    "evaluate": "path, *, restrict=300000, case_sensitive=False, encoding=None",
    "index": "word",
    "info": "",
    "odd": "*words",
    "plot": "*words, top=8, path=None, rank=None, min_seen=None, force=False",
    "plot_loss": "*, path=None, force=False",
    "resolve": "word",
    "save": "path, format=None, *, min_count=None, normalize=False, slim=False, vocab=None, bits=None, force=False",
    "save_map": "path, *, size=10000, title='Word map', rank=None, min_seen=None, force=False",
    "similar": f"*words, minus=(), top=10, among=None, rank=None, min_seen=None, {FOR_BASKETS}",
    "similar_batch": f"queries, *, top=10, among=None, rank=None, min_seen=None, {FOR_BASKETS}",
    "similarity": "a, b",
    "vector": "word",
    "with_subwords": "*, keep_vectors=False, progress=False",
}


def parameters(function):
    bare = [
        parameter.replace(annotation=parameter.empty) for parameter in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(bare))[1:-1]


@pytest.fixture
def vectors():
    return w2v.Vectors(["b", 7, "007"], [[1, 0], [3, 4], [0, 1]])


def test_the_public_members_are_pinned(vectors):
    assert {name for name in dir(vectors) if name[0] != "_"} == {
        "words",
        "matrix",
        "counts",
        "dim",
        "runs",
        *SIGNATURES,
    }
    assert {name: parameters(getattr(vectors, name)) for name in SIGNATURES} == SIGNATURES
    assert parameters(w2v.Vectors) == "words, matrix"
    assert parameters(w2v.load) == "path, *, limit=None, format=None, vocab=None, encoding=None, mmap=None"


def test_vectors_are_a_collection_of_words(vectors):
    assert (len(vectors), vectors.dim, vectors.counts) == (3, 2, None)
    assert list(vectors) == vectors.words == ["b", "7", "007"]
    assert vectors[7].tolist() == vectors["7"].tolist() == vectors.matrix[vectors.index(np.int64(7))].tolist() == [3, 4]
    assert [word in vectors for word in ("b", "B", 7, None)] == [True, False, True, False]
    assert vectors.similar(7) == [("007", pytest.approx(0.8)), ("b", pytest.approx(0.6))]
    with pytest.raises(KeyError, match="Did you mean 'b'"):
        vectors["B"]


def test_the_matrix_cannot_be_changed_behind_its_norms():
    source = np.ones((1, 2), np.float32)
    vectors = w2v.Vectors(["a"], source)
    source *= 2
    with pytest.raises(ValueError, match="read-only"):
        vectors["a"][0] = 5
    assert vectors.matrix.tolist() == [[1, 1]]


@pytest.mark.parametrize(
    ("words", "matrix", "message"),
    [
        (["a", "b"], [[1, 2]], "a row for each of 2 words"),
        (["a", "b"], [1, 2], "a row for each"),
        ([], np.zeros((0, 3)), "a row for each"),
        (["a", "b"], [[1], [1, 2]], "equal length"),
        (["7", 7], [[1], [2]], "'7' is given more than once"),
        (["a", "b"], [[1], [np.nan]], "'b' holds NaN"),
        ([1.5], [[1]], "string or an integer"),
    ],
)
def test_words_and_rows_that_do_not_fit_are_refused(words, matrix, message):
    with pytest.raises(w2v.W2VError, match=message):
        w2v.Vectors(words, matrix)


def test_an_unknown_extension_saves_a_model(vectors, tmp_path):
    vectors.save(str(tmp_path / "my.model"))
    assert w2v.load(tmp_path / "my.model", format="w2v").words == vectors.words


def test_queries_and_help_import_neither_the_compiler_nor_an_extra(vectors, tmp_path):
    vectors.save(tmp_path / "v.w2v")
    vectors.save(tmp_path / "v.txt")
    script = """
import sys
from w2v.cli.app import main
for args in ("--help", "similar b -m v.w2v", "similar B -m v.txt", "cluster -k 2 -m v.txt", "convert v.txt v.bin"):
    assert main(args.split()) == 0
heavy = {"llvmlite", "scipy", "sklearn", "matplotlib", "pyarrow", "torch", "fugashi", "ray", "prompt_toolkit"}
print(sorted(heavy & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines()[-1] == "[]", done.stderr
