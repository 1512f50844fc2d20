import gzip
import logging
import unicodedata
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2v.corpus import sequences
from w2v.corpus.settings import Reading
from w2v.errors import W2VError, W2VWarning

CLEAN = "the café opens\nsecond line here\n"
WORDS = [line.split() for line in CLEAN.splitlines()]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n \r\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", "\u00a0"),
        CLEAN.encode("utf-16"),
        CLEAN.strip(),
    ],
    ids=ascii,
)
@pytest.mark.parametrize("name", ["words", "whitespace"])
def test_untidy_files_read_as_the_clean_one(lines_of, write, content, name):
    assert lines_of(write("a.txt", content), name=name) == WORDS


def test_decomposed_accents_are_composed_except_under_whitespace(lines_of, write):
    path = write("a.txt", unicodedata.normalize("NFD", CLEAN))
    assert lines_of(path) == WORDS
    assert lines_of(path, name="whitespace")[0][1] == "cafe\u0301"


def test_folders_are_read_in_order_and_skipped_files_are_named(lines_of, write, tmp_path, caplog):
    for name, content in {
        "b.txt": "three",
        "a/2.gz": gzip.compress(b"two"),
        "a/1": "one",
        ".git/x": "no",
        "p.png": Path(__file__).parents[2].joinpath("docs/images/map.png").read_bytes(),
    }.items():
        write(name, content)
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    with caplog.at_level(logging.INFO, "w2v"):
        assert lines_of(tmp_path) == [["one"], ["two"], ["three"]]
    assert ".git" in caplog.text and "p.png" in caplog.text


def test_a_zip_archive_is_a_folder(lines_of, tmp_path):
    with zipfile.ZipFile(tmp_path / "all", "w") as archive:
        for name, content in {"b.csv": "id,text\n1,two", "a.txt": "one", "__MACOSX/._a": "no", "c": bytes(99)}.items():
            archive.writestr(name, content)
    assert lines_of(tmp_path / "all", {"field": "text"}) == [["one"], ["two"]]


def test_a_table_needs_a_field_and_lists_them(lines_of, write):
    path = write("a.csv.gz", gzip.compress(b"Report\nid;Body\n1;hello there\n"))
    with pytest.raises(W2VError, match=r"id, Body.*field="):
        lines_of(path)
    assert lines_of(path, {"field": "body"}) == [["hello", "there"]]
    assert lines_of(path, {"format": "text"})[0] == ["report"]


def test_a_field_is_never_ignored(lines_of, write):
    path = write("a.txt", '{"text": "hello there"}\n{"text": null}')
    with pytest.warns(W2VWarning, match="1 row"):
        assert lines_of(path, {"field": "text"}) == [["hello", "there"]]
    with pytest.raises(W2VError, match=r"no field 'text'.*leave out field="):
        lines_of(write("b.txt", CLEAN), {"field": "text"})


def test_paragraphs_join_wrapped_lines(lines_of, write):
    paths = [write("a.txt", "a b\nc\n \t\nd\n  e\n"), write("b.txt", "f")]
    assert lines_of(paths, {"unit": "paragraph"}) == [["a", "b", "c"], ["d", "e"], ["f"]]
    assert b"".join(sequences._join_paragraphs(["吾輩は東\n京".encode()])).decode() == "吾輩は東京"


@given(st.lists(st.text("a東 \n", max_size=5)))
def test_paragraphs_do_not_depend_on_the_edges_of_blocks(blocks):
    def joined(texts):
        return b"".join(sequences._join_paragraphs(text.encode() for text in texts))

    assert joined(blocks) == joined(["".join(blocks)])


@given(st.text("a \n", max_size=30), st.integers(3, 9))
def test_running_text_has_the_lines_that_are_not_blank_however_long(write, monkeypatch, text, size):
    monkeypatch.setattr("w2v.files.decoding.BLOCK_BYTES", size)
    monkeypatch.setattr("w2v.files.decoding.MAX_LINE_BYTES", 1)
    expected = "".join(f"{line}\n" for line in text.split("\n") if line.strip())
    assert "".join(sequences.read_text([write("a.txt", text)], Reading())) == expected
