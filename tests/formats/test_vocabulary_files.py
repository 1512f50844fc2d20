import numpy as np
import pytest

import w2v

WORDS = ["</s>", "für", "1,5", "12"]


@pytest.fixture
def load(tmp_path, write):
    w2v.Vectors(WORDS, np.eye(4)).save(tmp_path / "v.bin")
    return lambda text: w2v.load(tmp_path / "v.bin", vocab=write("counts", text))


@pytest.mark.parametrize(
    "text",
    [
        "</s> 2\nfür 9\n1,5 7\n12 5\nother 1\n",
        "\ufeff12\t5 \r\n\r\n</s>  2\r\nfür\t9\r\n1,5\t7",
        'My words\nWord,Count\n</s>,2\nfür,9.0\n"1,5",7\n,\n"12","5.0E+00"\n',
        "word;count\n</s>;2\nfür;9\n1,5;7\n12;5\n".encode("utf-16"),
    ],
)
def test_counts_are_read_and_put_the_words_in_order(load, text):
    vectors = load(text)
    assert (vectors.words, vectors.counts.tolist()) == (["für", "1,5", "12", "</s>"], [9, 7, 5, 2])
    assert vectors["</s>"].tolist() == [1, 0, 0, 0]


def test_a_file_that_does_not_fit_is_named(load):
    with pytest.warns(w2v.W2VWarning, match="'12'"):
        load("</s> 2\nfür 9\n1,5 7\n")
    with pytest.raises(w2v.W2VError, match="other vectors"):
        load("a 1\nfür 2\n")
    with pytest.raises(w2v.W2VError, match="line 2"):
        load("für 2\n12 many\n")


def test_counts_survive_an_export(cli, model, tmp_path):
    model(["a", "new york", "c"], counts=[9, 4, 4]).save(tmp_path / "m.w2v")
    assert cli("convert", "m.w2v", "v.txt", "--save-vocab", "counts").returncode == 0
    assert (tmp_path / "counts").read_text() == "a 9\nnew_york 4\nc 4\n"
    assert cli("convert", "v.txt", "back.w2v", "--read-vocab", "counts").returncode == 0
    assert w2v.load(tmp_path / "back.w2v").counts.tolist() == [9, 4, 4]
    assert "no counts" in cli("convert", "v.txt", "v.bin", "--save-vocab", "none").stderr
    assert cli("convert", "m.w2v", "w.txt", "--save-vocab", "counts").returncode == 1
    assert not (tmp_path / "v.bin").exists() and not (tmp_path / "w.txt").exists()
