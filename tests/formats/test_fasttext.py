import gzip
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest

import w2v
from w2v.model.matrices import unit

pytestmark = pytest.mark.filterwarnings("ignore:.*subwords")
UNSEEN = ["unseenish", "The", "naïvety", "東京都", "a1"]


def model_bytes(*, version=12, buckets=3, sizes=(3, 3), model=2, pruned=-1, quantised=False, rows=None):
    """The words `</s>` and `ab`, and a label. Row n of the input matrix is (n, 1)."""
    data = struct.pack("<2i12id", 793712314, version, 2, 5, 5, 1, 5, 1, 2, model, buckets, *sizes, 100, 1e-4)
    data += struct.pack("<3iqq", 3, 2, 1, 99, pruned)
    data += b"".join(
        word + struct.pack("<xqb", 9 - n, n == 2) for n, word in enumerate([b"</s>", b"ab", b"__label__x"])
    )
    data += struct.pack("<?qq", quantised, 2 + buckets, 2)
    data += np.float32([(n, 1) for n in range(2 + buckets if rows is None else rows)]).tobytes()
    return data if rows else data + struct.pack("<xqq", 1, 2) + bytes(8)


@pytest.fixture(scope="module")
def gensims_files():
    return Path(pytest.importorskip("gensim").__file__).parent / "test" / "test_data"


def as_gensim_reads(path, words):
    from gensim.models.fasttext import load_facebook_vectors

    return load_facebook_vectors(str(path))[words]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_word_is_the_mean_of_its_row_and_its_ngrams_worked_by_hand(write, pack):
    vectors = w2v.load(write("m.bin", pack(model_bytes(buckets=1))))
    assert (vectors.words, vectors.counts.tolist(), vectors.dim) == (["</s>", "ab"], [9, 8], 2)
    assert vectors.vector("other").tolist() == [2, 1]
    np.testing.assert_allclose([vectors["</s>"], vectors["ab"]], [[0, 1], [(1 + 2 + 2) / 3, 1]], rtol=1e-6)
    assert np.array_equal([vectors["</s>"], vectors["ab"]], vectors.matrix)
    assert w2v.load(write("m.bin", pack(model_bytes())), limit=1).words == ["</s>"]


@pytest.mark.parametrize("options", [{"buckets": 0}, {"sizes": (0, 0)}, {"version": 11, "model": 3}])
def test_some_models_have_no_subwords(write, options):
    vectors = w2v.load(write("m.bin", model_bytes(**options)))
    assert (vectors.matrix.tolist(), vectors.info()["subwords"]) == ([[0, 1], [1, 1]], 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"quantised": True}, r"\.ftz"), ({"pruned": 7}, r"\.ftz"), ({"version": 13}, "version 13")],
)
def test_what_cannot_be_read_is_refused_by_name(write, options, message):
    with pytest.raises(w2v.W2VError, match=message):
        w2v.load(write("m", model_bytes(**options)))


def test_a_file_cut_anywhere_says_so(write):
    whole = model_bytes()
    for size in range(4, len(whole)):
        with pytest.raises(w2v.W2VError, match="fastText model that is cut short"):
            w2v.load(write("m", whole[:size]))


def test_a_file_of_seven_gigabytes_is_mapped(write, memory_within):
    path = write("m.bin", model_bytes(buckets=875_000_000, rows=2))
    with path.open("r+b") as file:
        file.seek(8 * 875_000_000, 2)  # a hole, which takes no room on the disk
        file.write(struct.pack("<xqq", 0, 2))
    with memory_within(20e6):
        assert w2v.load(path).vector("ab").tolist() == pytest.approx([1 / 3, 1 / 3])


@pytest.mark.filterwarnings("ignore:.*not valid UTF-8")
@pytest.mark.parametrize(
    "name", ["lee_fasttext", "lee_fasttext_new", "non_ascii_fasttext", "crime-and-punishment", "toy-model"]
)
def test_real_models_give_what_gensim_gives(gensims_files, tmp_path, name):
    vectors = w2v.load(gensims_files / f"{name}.bin")
    words = [word for word in vectors.words[:200] + UNSEEN if word != "</s>"]  # gensim gives that n-grams
    expected = as_gensim_reads(gensims_files / f"{name}.bin", words)
    vectors.save(tmp_path / "m.w2v")
    vectors.save(tmp_path / "m.bin", format="fasttext")
    for path in (gensims_files / f"{name}.bin", tmp_path / "m.w2v", tmp_path / "m.bin"):
        np.testing.assert_allclose(list(map(w2v.load(path).vector, words)), expected, atol=2e-5)


@pytest.fixture(scope="module")
def exported(language, tmp_path_factory):
    path, vectors = tmp_path_factory.mktemp("export") / "m.bin", language.vectors.with_subwords()
    vectors.save(path, format="fasttext")
    return path, vectors


def as_fasttext_reads(path, words):
    command = ["fasttext", "print-word-vectors", path]
    lines = subprocess.run(command, input="\n".join(words), capture_output=True, encoding="utf-8", check=True).stdout
    return np.float32([line.split()[1:] for line in lines.splitlines()])


@pytest.mark.parametrize("reader", ["w2v", "gensim", "fasttext"])
def test_an_export_has_our_vectors_for_known_words_and_nearly_for_unseen_ones(language, exported, reader):
    if reader == "gensim":
        pytest.importorskip("gensim")
    if reader == "fasttext" and not shutil.which("fasttext"):
        pytest.skip("needs the fasttext program")
    read = {"gensim": as_gensim_reads, "fasttext": as_fasttext_reads}.get(reader)
    (path, vectors), words = exported, exported[1].words + language.unseen
    found = read(path, words) if read else np.array(list(map(w2v.load(path).vector, words)))
    np.testing.assert_allclose(found[: len(vectors)], vectors.matrix, atol=1e-3)
    ours = np.array([vectors.vector(word) for word in language.unseen])
    assert (unit(ours) * unit(found[len(vectors) :])).sum(axis=1).mean() > 0.97
    assert np.linalg.norm(found[len(vectors) :]) == pytest.approx(np.linalg.norm(ours), rel=0.1)


def test_vectors_without_subwords_can_be_exported_too(tmp_path):
    with pytest.warns(w2v.W2VWarning, match="Renamed"):
        w2v.Vectors(["a b", "c"], [[1, 2], [3, 4]]).save(tmp_path / "m.bin", format="fasttext")
    vectors = w2v.load(tmp_path / "m.bin")
    assert (vectors.words, vectors.matrix.tolist()) == (["a_b", "c"], [[1, 2], [3, 4]])
