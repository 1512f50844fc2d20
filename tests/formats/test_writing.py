import os
import signal
import warnings
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2v
from w2v import W2VError, W2VWarning
from w2v.formats import writing
from w2v.formats.native import write_model
from w2v.model.model import Model

WORDS = ["007", "NA", "-5", "東京", "a\xa0b", '"q"', "x" * 300]
NUMBERS = st.floats(-(2.0**100), 2.0**100, width=32)


@pytest.fixture
def vectors():
    scales = np.array([1, 1e-7, 1e9])
    return w2v.Vectors(WORDS, np.random.default_rng(1).standard_normal((len(WORDS), 3)) * scales)


@pytest.mark.parametrize("name", ["v.txt", "v.vec", "v.bin", "v.txt.gz", "v.bin.bz2", "v.vec.xz", "glove"])
def test_gensim_reads_back_equal_words_and_values(tmp_path, vectors, name):
    gensim = pytest.importorskip("gensim.models")
    vectors.save(tmp_path / name, format="glove" if name == "glove" else None)
    theirs = gensim.KeyedVectors.load_word2vec_format(tmp_path / name, binary="bin" in name, no_header=name == "glove")
    assert theirs.index_to_key == WORDS
    np.testing.assert_array_equal(theirs.vectors, vectors.matrix)


@pytest.mark.parametrize("binary", [False, True])
def test_we_read_what_gensim_writes(tmp_path, vectors, binary):
    theirs = pytest.importorskip("gensim.models").KeyedVectors(3)
    theirs.add_vectors(WORDS, vectors.matrix)
    theirs.save_word2vec_format(tmp_path / "v", binary=binary)
    assert w2v.load(tmp_path / "v").words == WORDS
    np.testing.assert_array_equal(w2v.load(tmp_path / "v").matrix, vectors.matrix)


@pytest.mark.parametrize("format", ["w2v", "text", "binary", "glove"])
@given(data=st.data(), words=st.lists(st.text(st.characters(), max_size=5), min_size=1, max_size=5, unique=True))
def test_a_round_trip_keeps_every_value_and_renames_no_word_silently(tmp_path, format, data, words):
    dim = data.draw(st.integers(1, 4))
    vectors = w2v.Vectors(words, [data.draw(st.lists(NUMBERS, min_size=dim, max_size=dim)) for _ in words])
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        vectors.save(tmp_path / "v", format=format, force=True)
    loaded = w2v.load(tmp_path / "v", format=format)
    assert (loaded.words == words) != bool(caught)
    np.testing.assert_array_equal(loaded.matrix, vectors.matrix)


def test_binary_rows_end_in_a_newline(tmp_path):
    w2v.Vectors(["a"], [[1]]).save(tmp_path / "v.bin")
    assert (tmp_path / "v.bin").read_bytes() == b"1 1\na \x00\x00\x80\x3f\n"


def test_words_that_a_format_cannot_hold_are_visibly_renamed_and_stay_distinct(tmp_path):
    vectors = w2v.Vectors(["new york", "new_york", "a\nb", ""], np.eye(4))
    with pytest.warns(W2VWarning, match=r"Renamed 3 word.*'new york' to 'new_york_2'"):
        vectors.save(tmp_path / "v.txt")
    assert w2v.load(tmp_path / "v.txt").words == ["new_york_2", "new_york", "a_b", "_"]


def test_the_projector_gets_one_label_for_each_row_and_no_header(tmp_path):
    with pytest.warns(W2VWarning, match="Renamed 2"):
        w2v.Vectors(["a\tb", "\u3000", "new york"], [[1, 0.5], [2, 3], [4, 5]]).save(tmp_path / "v.tsv")
    assert (tmp_path / "v.tsv").read_text() == "1.0\t0.5\n2.0\t3.0\n4.0\t5.0\n"
    assert (tmp_path / "v.words.tsv").read_text() == "a_b\n_\nnew york\n"


def test_npy_comes_with_its_words_and_can_be_normalised(tmp_path):
    w2v.Vectors(["007", "zero"], [[3, 4], [0, 0]]).save(tmp_path / "v.npy", normalize=True)
    np.testing.assert_allclose(np.load(tmp_path / "v.npy"), [[0.6, 0.8], [0, 0]], rtol=1e-6)
    assert (tmp_path / "v.words.txt").read_text() == "007\nzero\n"


def test_parquet_keeps_ids_as_strings(tmp_path, vectors):
    parquet = pytest.importorskip("pyarrow.parquet", reason="needs the parquet extra")
    vectors.save(tmp_path / "v.parquet")
    assert parquet.read_table(tmp_path / "v.parquet").to_pydict() == {"word": WORDS, "vector": vectors.matrix.tolist()}


@pytest.mark.parametrize(("name", "format"), [("v.txt", "csv"), ("v.npy.gz", None), ("v.txt.zip", None)])
def test_what_cannot_be_written_is_refused(tmp_path, vectors, name, format):
    with pytest.raises(W2VError, match="Cannot write"):
        vectors.save(tmp_path / name, format=format)
    assert not list(tmp_path.iterdir())


def test_a_failed_write_leaves_both_earlier_files(tmp_path, vectors, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    w2v.Vectors(["old"], [[1, 2]]).save(tmp_path / "v.tsv")
    monkeypatch.setattr(writing, "decimals", full_disk)
    with pytest.raises(W2VError, match="No space left"):
        vectors.save(tmp_path / "v.tsv")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "v.tsv": "1.0\t2.0\n",
        "v.words.tsv": "old\n",
    }


AWKWARD = st.sampled_from(
    ["=1+1", " b", "b ", "1", "2.5", "word", "NA", "a,b", "a\tb", "\n", "#", '"', "</s>", "\ufeff"]
)


@pytest.mark.parametrize("format", writing.WRITABLE)
@given(words=st.lists(AWKWARD | st.text(max_size=4), min_size=1, max_size=5, unique=True), seed=st.integers(0, 99))
def test_whatever_is_saved_opens_with_its_words_counts_and_numbers(tmp_path, format, words, seed):
    if format == "parquet":
        pytest.importorskip("pyarrow", reason="needs the parquet extra")
    random = np.random.default_rng(seed)
    matrix = (random.standard_normal((len(words), 2 + seed % 4)) * 10.0 ** random.integers(-8, 8)).astype(np.float32)
    counts, path = (
        np.sort(random.integers(1, 2**40, len(words)))[::-1],
        tmp_path / f"v.{format}".replace("projector", "tsv"),
    )
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        w2v.Vectors._of(Model(words, matrix, counts.copy())).save(path, format=format)
        loaded = w2v.load(path, format="glove" if format == "glove" else None)
    renamed = sum(before != after for before, after in zip(words, loaded.words, strict=True))
    assert not renamed or (format != "w2v" and f"Renamed {renamed} word" in str(said[0].message))
    np.testing.assert_array_equal(loaded.matrix, matrix)
    if format in ("w2v", "parquet", "fasttext"):
        np.testing.assert_array_equal(loaded.counts, counts)


@pytest.mark.parametrize("change", [{"counts": np.ones(3, np.int64)}, {"w_out": np.ones((2, 5), np.float32)}])
def test_a_model_that_could_not_be_opened_is_never_written(write, change):
    path = write("m.w2v", "old")
    with pytest.raises(W2VError, match="could not be opened"):
        write_model(path, replace(Model(["a", "b"], np.eye(2, dtype=np.float32)), **change))
    assert path.read_text() == "old"


def test_the_projectors_words_that_a_spreadsheet_would_run_are_named(tmp_path):
    with pytest.warns(W2VWarning, match=r"spreadsheet would run 1 word.*=1\+1"):
        w2v.Vectors(["=1+1", "-5"], np.eye(2)).save(tmp_path / "v.tsv", format="projector")


@pytest.mark.parametrize("rename", [1, 2])
def test_a_stop_between_the_renames_of_a_pair_leaves_a_pair(tmp_path, monkeypatch, rename):
    w2v.Vectors(["a", "b"], np.eye(2)).save(path := tmp_path / "v.npy", format="npy")
    done, real = [], os.replace

    def stopped(*names):
        real(*names)
        done.append(names)
        if len(done) == rename == 1:  # where a kill would leave it
            with pytest.raises(W2VError, match="words"):
                w2v.load(path)
        if len(done) == rename:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(os, "replace", stopped)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        w2v.Vectors(["c", "d"], 2 * np.eye(2)).save(path, format="npy")
    signal.signal(signal.SIGINT, before)
    assert w2v.load(path)["c"].tolist() == [2, 0]
