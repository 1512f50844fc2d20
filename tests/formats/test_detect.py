import bz2
import contextlib
import gzip
import lzma
import pickle
import struct
import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2v
from w2v import W2VError, W2VWarning
from w2v.formats import detect

pytestmark = pytest.mark.filterwarnings("error::w2v.W2VWarning")


def f(*values):
    return struct.pack(f"<{len(values)}f", *values)


TEXT = b"2 2\na 1 2\nb 3 4\n"
BINARY = b"2 2\na " + f(1, 2) + b"\nb " + f(3, 4) + b"\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Load these bytes, and give the words with their numbers."""
    path = tmp_path_factory.mktemp("reading") / "file"

    def read(content, **options):
        path.write_bytes(content)
        vectors = w2v.load(path, **options)
        return dict(zip(vectors.words, vectors.matrix.tolist(), strict=True))

    return read


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        TEXT[4:],
        TEXT.rstrip(),
        TEXT.replace(b"\n", b"\r\n"),
        TEXT.replace(b"\n", b"\r"),
        TEXT.replace(b"\n", b" \n\n"),
        TEXT.replace(b" ", b"\t"),
        TEXT.replace(b" ", b"  "),
        b"\xef\xbb\xbf" + TEXT,
        b"\xef\xbb\xbf" + TEXT[4:],
        TEXT.decode().encode("utf-16"),
        b"2 2\na 1e0 +2.\nb 30E-1 .4e+01\n",
        BINARY,
        b"2 2\na " + f(1, 2) + b"b " + f(3, 4),
        gzip.compress(TEXT, mtime=0),
        bz2.compress(TEXT[4:]),
        lzma.compress(BINARY),
    ],
)
def test_every_spelling_of_one_file_gives_the_same_vectors(read, content):
    assert read(content) == {"a": [1, 2], "b": [3, 4]}
    assert read(content, limit=1) == {"a": [1, 2]}


def test_a_compressed_model_opens(read, tmp_path):
    w2v.Vectors(["a", "b"], [[1, 2], [3, 4]]).save(tmp_path / "m.w2v")
    assert read(gzip.compress((tmp_path / "m.w2v").read_bytes()), limit=1) == {"a": [1, 2]}


def test_binary_values_may_look_like_spaces_and_newlines(read):
    value = struct.unpack("<f", b"\n \n ")[0]
    assert read(b"2 2\nab \n \n " + f(1) + b"cd " + f(2) + b"\n \n ") == {"ab": [value, 1], "cd": [2, value]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"2 2\na 1 2\nb 3", r"file, line 3: 'b' should have 2 numbers, and has 1.*limit=1"),
        (b"a 1 2\nb 3\nc 5 6\n", r"line 2: 'b' should have 2 numbers, and has 1"),
        (b"1 2\na " + f(1), r"file, row 1 of 1: 'a' should have 2 numbers, and has 1"),
        (b"1 2\na 1 x\n", r"line 2: 'a' should have 2 numbers, and has 'x'"),
        (b"1 2\na 0,5 1,5\n", r"has '0,5'"),
        (b"2 2\na 1 2\n", r"promises 2 rows, but the file ends after 1.*limit=1"),
        (BINARY[:-11], r"promises 2 rows, but the file ends after 1.*limit=1"),
        (b"2 2\na 1 2 3\nb 4 5 6\n", r"says 2 dimensions.* have 3 numbers"),
        (b"1 0\na\n", "claims 0 dimensions"),
        (b"1 99999999999\na 1\n", "claims 99,999,999,999 dimensions"),
        (b"0 5\n", "no vectors"),
        (b"1 2\na -nan inf\n", "NaN or infinity"),
        (gzip.compress(TEXT, mtime=0)[:-9], "cut or damaged gzip"),
        (b"", "is empty"),
        (b"\n \n", "is empty"),
        (b"\xba\x16\x4f\x2f", r"fastText model.*\.vec"),
        (b"<!DOCTYPE html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 12\n", "Git LFS"),
        (b"\x93NUMPY\x01\x00", "NumPy array"),
        (b'{"a": [1, 2]}', "JSON"),
        (b"word,x,y\na,0.5,1\nb,2,1\nc,1\n", "line 4: .c. should have 2 numbers"),
        (b"w,d1,d2\na,n/a,1.5\nb,2.5,1\nc,1.5,1\n", "line 2: .a. should have 2 numbers"),
        (b"0.5\t1.5\n2.5\t3.5\n", "a matrix with no words"),
        (b"0,1\n0.5,1.5\n2.5,3.5\n", "a matrix with no words"),
        (b'w,v\na,"[1. 2. ... 3.]"\n', "cut short"),
        (b"It was a dark\nand stormy night.\n", r"w2v\.train"),
        (BINARY[3:], "without its header"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(read, content, message):
    with pytest.raises(W2VError, match=message):
        read(content)


def test_the_limit_that_an_error_suggests_loads_what_is_there(read):
    for cut in (b"2 2\na 1 2\n", b"2 2\na 1 2\nb 3", BINARY[:-3]):
        assert read(cut, limit=1) == {"a": [1, 2]}


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
def test_a_pickle_is_named_and_never_opened(read, tmp_path, protocol):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "opened"), "w")

    with pytest.raises(W2VError, match=r"is a Python pickle, but not"):
        read(pickle.dumps({"model": Trap()}, protocol))
    assert not (tmp_path / "opened").exists()


@pytest.mark.parametrize(
    ("content", "message", "expected"),
    [
        (b"3 2\na 1 2\na 3 4\nb 5 6\n", "repeats a word in 1 row", {"a": [1, 2], "b": [5, 6]}),
        (b"1 2\na 1 2\nb 3 4\n", "promises 1 rows, but there are more. Loaded 2", {"a": [1, 2], "b": [3, 4]}),
        (b"1" + BINARY[1:], "Loaded 2", {"a": [1, 2], "b": [3, 4]}),
        (b"1 2\nnew york 1 2\n", "words with spaces", {"new york": [1, 2]}),
        (b". . . 1 2\nb 3 4\n", "words with spaces", {". . .": [1, 2], "b": [3, 4]}),
        (b"2 2\na\xd0 1 2\na\xd1 3 4\n", "2 words in broken UTF-8", {r"a\xd0": [1, 2], r"a\xd1": [3, 4]}),
        (b"2 2\na\xd0 1 2\na\\xd0 3 4\n", "broken UTF-8", {r"a\xd0_": [1, 2], r"a\xd0": [3, 4]}),
        (b"3 2\na -nan inf\nb 3 4\nc -nan(ind) 1e99\n", "infinity in 2 rows", {"b": [3, 4]}),
    ],
)
def test_a_flawed_file_loads_with_one_warning(read, content, message, expected):
    with pytest.warns(W2VWarning, match=message) as caught:
        assert read(content) == expected
    assert len(caught) == 1


@pytest.mark.parametrize(
    "word", [".\xa0.", "\xa0", "\u3000", "a\x85b", "a\u2028b", "#", "007", "nan", "<html>", "", " "]
)
def test_a_word_is_taken_as_it_stands(read, word):
    assert read(f"2 2\n{word} 1 2\nb 3 4\n".encode()) == {word: [1, 2], "b": [3, 4]}
    assert read(f"{word} 1.0 2\nb 3 4\nc 5 6\n".encode())[word] == [1, 2]


def test_a_first_line_that_may_be_a_row_needs_the_format_named(read):
    with pytest.raises(W2VError, match=r"format=.glove"):
        read(b"7 3\n8 4\n9 5\n")
    assert read(b"7 3\n8 4\n9 5\n", format="glove") == {"7": [3], "8": [4], "9": [5]}


def test_text_is_not_taken_for_binary_even_when_its_size_fits(read):
    assert read(b"1 2\na 0.25 0.7\n") == {"a": [0.25, pytest.approx(0.7)]}


def test_binary_of_another_size_than_its_header_says_is_refused(read):
    rows = np.random.default_rng(1).standard_normal((300, 20))
    with pytest.raises(W2VError):
        read(b"300 20\n" + b"".join(b"w%d %b\n" % (at, row.tobytes()) for at, row in enumerate(rows)), limit=200)


@pytest.mark.parametrize("row", [b"a 1 2\n", b"a " + f(1, 2)])
@pytest.mark.parametrize(("copies", "message"), [(1, "ends after 1"), (200_000, "can hold")])
def test_a_header_that_claims_too_much_is_refused_without_allocating(read, row, copies, message):
    tracemalloc.start()
    try:
        with pytest.raises(W2VError, match=f"promises 9,000,000,000,000 rows.*{message}"):
            read(b"9000000000000 2\n" + row * copies)
        assert tracemalloc.get_traced_memory()[1] < 15e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("format", ["text", "binary", "glove"])
def test_rows_may_straddle_the_blocks_that_are_read(tmp_path, monkeypatch, format):
    vectors = w2v.Vectors(range(500), np.random.default_rng(1).standard_normal((500, 3)))
    vectors.save(tmp_path / "v", format=format)
    monkeypatch.setattr(detect, "_BLOCK_BYTES", 101)
    for limit in (None, 333):
        loaded = w2v.load(tmp_path / "v", limit=limit)
        assert loaded.words == vectors.words[:limit]
        np.testing.assert_array_equal(loaded.matrix, vectors.matrix[:limit])


PIECES = [b" ", b"\n", b"\r", b"\t", b"0", b"7", b"-", b".", b"e", b"nan", b"\0", b"\xff", b"\xa0", b"9" * 40, b""]
EDITS = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 5), st.sampled_from(PIECES) | st.binary(max_size=4)))


@pytest.mark.parametrize("whole", [TEXT, TEXT[4:], BINARY, gzip.compress(TEXT, mtime=0)])
@pytest.mark.parametrize("format", [None, "text", "binary", "glove"])
@given(edits=EDITS)
def test_a_damaged_file_gives_a_result_or_an_error_of_ours(read, whole, format, edits):
    damaged = bytearray(whole)
    for start, length, piece in edits[:4]:
        damaged[start : start + length] = piece
    with warnings.catch_warnings(), contextlib.suppress(W2VError):
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", W2VWarning)
        assert np.isfinite(list(read(bytes(damaged), format=format).values())).all()


@pytest.mark.parametrize(
    ("name", "shape", "word", "value"),
    [
        ("w2v-text.txt", (1750, 10), "the", -0.561106),
        ("w2v-text-exponent.txt", (20, 300), "one", -0.016713),
        ("w2v-text-de.txt", (41, 100), "Berlin", 1.472429),
        ("w2v-binary-newline-de.bin", (41, 100), "Berlin", 1.472429),
        ("w2v-binary-newline-de.bin.gz", (41, 100), "Berlin", 1.472429),
        ("w2v-binary-no-newline.bin", (2747, 10), "the", 0.421453),
        ("glove-no-header.txt", (76, 50), "the", 0.418),
        ("fasttext-en.vec", (1762, 10), "the", -0.65992),
        ("fasttext-ru.vec.gz", (291, 5), "и", -0.11189),
    ],
)
def test_real_files_of_other_tools_open(shared, name, shape, word, value):
    vectors = w2v.load(shared / "formats" / name)
    assert (vectors.matrix.shape, vectors.words[0]) == (shape, word)
    assert vectors.matrix[0, 0] == pytest.approx(value, abs=1e-6)
