import gzip
import logging
import unicodedata
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2v
from w2v.corpus.options import Reading
from w2v.corpus.read import Reader
from w2v.errors import W2VError, W2VWarning
from w2v.text import paragraphs
from w2v.text.tokenizer import Tokenizer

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
    with caplog.at_level(logging.INFO, "w2v"), pytest.warns(W2VWarning, match=r"1 binary.*p\.png"):
        assert lines_of(tmp_path) == [["one"], ["two"], ["three"]]
    assert ".git" in caplog.text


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
    with pytest.raises(W2VError, match=r"no field 'text'.*leave out `field="):
        lines_of(write("b.txt", CLEAN), {"field": "text"})


def test_paragraphs_join_wrapped_lines(lines_of, write):
    paths = [write("a.txt", "a b\nc\n \t\nd\n  e\n"), write("b.txt", "f")]
    assert lines_of(paths, {"unit": "paragraph"}) == [["a", "b", "c"], ["d", "e"], ["f"]]
    assert b"".join(paragraphs.join_lines(["吾輩は東\n京".encode()])).decode() == "吾輩は東京"


@given(st.lists(st.text("a東 \n", max_size=5)))
def test_paragraphs_do_not_depend_on_the_edges_of_blocks(blocks):
    def joined(texts):
        return b"".join(paragraphs.join_lines(text.encode() for text in texts))

    assert joined(blocks) == joined(["".join(blocks)])


@given(st.text("a \n", max_size=30), st.integers(3, 9))
def test_running_text_has_the_lines_that_are_not_blank_however_long(write, monkeypatch, text, size):
    monkeypatch.setattr("w2v.io.decoding.BLOCK_BYTES", size)
    monkeypatch.setattr("w2v.io.decoding.MAX_LINE_BYTES", 1)
    expected = "".join(f"{line}\n" for line in text.split("\n") if line.strip())
    running_text = pytest.importorskip("w2v.gpt.pretraining.data", exc_type=(ImportError)).running_text
    assert "".join(running_text(Reader.of(write("a.txt", text), Reading()).read())) == expected


EARLIER = Tokenizer(version=2)


def test_paragraphs_mend_the_words_that_a_hyphen_broke(lines_of, write):
    path = write("a.txt", "an excel-\n\flent, well-\nknown Anglo-\nSaxon x -\ny ot\u00ad\nter, well-known")
    assert (
        " ".join(*lines_of(path, {"unit": "paragraph"})) == "an excellent well known anglo saxon x y otter well known"
    )


@given(st.lists(st.sampled_from(["excel", "-", "\n", "lent", " " * 99, "é"]), max_size=40))
def test_broken_words_are_mended_across_the_edges_of_blocks(pieces):
    pieces = [piece + "\n" * (piece == "-") for piece in pieces]  # so that there is no compound
    blocks = [character.encode() for character in "".join(pieces)]
    whole = b"".join(paragraphs.join_broken_words([b"".join(blocks)]))
    assert b"".join(paragraphs.join_broken_words(blocks)) == whole


def test_strip_removes_each_pattern_from_each_line(lines_of, write):
    assert lines_of(write("a.txt", "12 a 3\n> b\n4 c"), {"strip": [r"^\d+", "^>.*"]}) == [["a", "3"], ["c"]]
    assert lines_of(write("a.csv", 'text\n"1 a\n2 b"'), {"strip": r"^\d", "field": "text"}) == [["a"], ["b"]]
    for options, cause in [
        ({"strip": "["}, "no regular expression"),
        ({"strip": ".*"}, "No word is left after `strip="),
        ({"strip": "a", "lists": True}, "Leave out `strip="),
    ]:
        with pytest.raises(W2VError, match=cause):
            lines_of(write("b.txt", "a b"), options)


@pytest.mark.filterwarnings("ignore::w2v.W2VWarning")
@pytest.mark.parametrize(
    ("files", "options", "now", "earlier"),
    [
        ({"1.txt": "a b", "Desktop.ini": "[x]", "~$a.txt": "y"}, {}, "a b", "a b x y"),
        ({"a.csv": "id,text\n1,a b\n2,#N/A\n3,#DIV/0!"}, {"field": "text"}, "a b", "a b n a div 0"),
        ({"a.csv": "u,i\n1,a\n1,#N/A\n#REF!,b"}, {"field": "i", "group_by": "u"}, "a", "a #N/A b"),
        ({"a.csv": "u,i\n1,a|b\n1,#N/A"}, {"field": "i", "list_separator": "|"}, "a b", "a b #N/A"),
        ({"a.txt": "excel-\nlent"}, {"unit": "paragraph"}, "excellent", "excel lent"),
        (
            {"a.json": '{"t": ["a ", {"type": "b", "text": "her"}, "on"]}'},
            {"field": "t"},
            "a heron",
            "a type b text her on",
        ),
        (
            {"a.json": '{"t": [{"by": "x", "content": "a"}, {"content": "b"}]}'},
            {"field": "t"},
            "a b",
            "by x content a content b",
        ),
    ],
)
def test_what_is_no_text_is_left_out_but_for_earlier_models(lines_of, write, tmp_path, files, options, now, earlier):
    for name, content in files.items():
        write(name, content)
    assert " ".join(map(" ".join, lines_of(tmp_path, options))) == now
    assert " ".join(map(" ".join, lines_of(tmp_path, options, inherited=EARLIER))) == earlier


def test_the_systems_files_do_not_make_a_table_look_like_a_copy(lines_of, write, tmp_path, packed):
    write("desktop.ini", "[.ShellClassInfo]\n".encode("utf-16"))
    write("all.tar", packed({"a.txt": "a b", "desktop.ini": "c"}))
    assert lines_of(tmp_path) == [["a", "b"]]


@pytest.mark.filterwarnings("ignore::w2v.W2VWarning")
@pytest.mark.parametrize("options", [{}, {"group_by": "id"}, {"lists": True}])
def test_an_empty_column_is_named(write, options):
    with pytest.raises(W2VError, match=r"No row has a word in 'note'.*field="):
        w2v.count_words(write("a.csv", "id,note,text\n1,,a b\n2, ,c d\n"), field="note", **options)


def test_a_whole_file_or_cell_may_be_one_sequence(lines_of, write):
    assert lines_of([write("a.txt", "a\n\nb\n"), write("b.txt", "c")], {"unit": "file"}) == [["a", "b"], ["c"]]
    assert lines_of(write("a.csv", 't\n"a\nb"\nc'), {"unit": "file", "field": "t"}) == [["a", "b"], ["c"]]
