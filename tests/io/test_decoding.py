import bz2
import gzip
import io
import lzma
import random
import sys
import zipfile
from array import array
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2v.errors import W2VError, W2VWarning
from w2v.io import decoding
from w2v.io.decoding import decode, read_lines

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

LINES = [f"café {n} Привет 東京" for n in range(300)]
TEXT = "\n".join(LINES) + "\n"


def zipped(data):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inner.txt", data)
    return buffer.getvalue()


PACKERS = [gzip.compress, bz2.compress, lzma.compress, zstd.compress, zipped]


@pytest.mark.parametrize("pack", PACKERS)
def test_compression_is_told_by_content_and_a_cut_archive_is_an_error(write, pack):
    data = pack(TEXT.encode())
    assert list(read_lines(write("renamed.txt", data))) == LINES
    for size in (12, len(data) // 2, len(data) - 1):
        with pytest.raises(W2VError, match="cut or damaged"):
            list(read_lines(write("cut.txt", data[:size])))


@pytest.mark.parametrize("pack", PACKERS[:4])
def test_archives_joined_end_to_end_are_read_whole(write, pack):
    assert list(read_lines(write("two", pack(b"a\n") + pack(b"b\n")))) == ["a", "b"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_unicode_encodings_and_line_ends_need_no_flag(write, encoding, end):
    assert list(read_lines(write("a.txt", TEXT.replace("\n", end).encode(encoding)))) == LINES


@pytest.mark.parametrize(
    ("text", "encoding", "guess"),
    [
        ("café x", "latin-1", "cp1252"),
        ("Le garçon était déjà là, près de la fenêtre. " * 20, "cp1252", "cp1252"),
        ("Он вышел на улицу и медленно пошёл к мосту. " * 20, "cp1251", "cp1251"),
        ("吾輩は猫である。名前はまだ無い。どこで生れたか見当がつかぬ。" * 20, "shift_jis", "cp932"),
    ],
    ids=["short", "french", "russian", "japanese"],
)
def test_another_encoding_is_detected_and_named(write, text, encoding, guess, caplog):
    path = write("old.txt", f"one\r\ntwo\r\n{text}\r\n".encode(encoding))
    with caplog.at_level("INFO", "w2v"):
        assert list(read_lines(path))[2] == text
    assert f"old.txt as {guess}" in caplog.text


def test_the_first_accent_may_come_far_into_a_file(write):
    assert list(read_lines(write("a.txt", b"abc\r\n" * 500_000 + b"caf\xe9 x")))[-1] == "café x"


def test_a_broken_byte_does_not_make_utf8_another_encoding(write):
    with pytest.raises(W2VError, match=r"line 2: byte 0xe9 is not valid UTF-8"):
        list(read_lines(write("a.txt", "un été\n".encode() + b"caf\xe9 x")))
    with pytest.raises(W2VError, match="line 500002:"):
        list(read_lines(write("a.txt", "é\n".encode() + b"abc\r\n" * 500_000 + b"caf\xe9 x")))


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Yağmur yağıyordu, kapıyı açtı ve dışarı çıktı. ", "cp1254"), ("Ve městě už bylo pozdě a sněžilo. ", "cp1250")],
)
def test_a_latin_encoding_that_cannot_be_told_is_never_taken_for_cp1252(write, text, encoding):
    try:
        assert list(read_lines(write("a.txt", (text * 9).encode(encoding)))) == [text * 9]
    except W2VError as error:
        assert encoding in str(error)


def test_the_flag_is_never_overruled(write):
    assert list(read_lines(write("a.txt", "café"), encoding="cp1252")) == ["cafÃ©"]


def test_broken_bytes_can_be_replaced_and_are_counted(write):
    with pytest.warns(W2VWarning, match="replaced 2 broken"):
        assert list(read_lines(write("a.txt", b"a\xff \xef\xbf\xbd\nb\xc3"), errors="replace")) == ["a� �", "b�"]


@pytest.mark.parametrize(
    "data",
    [
        random.Random(1).randbytes(5000),
        bytes(100),
        b"%PDF-1.4\ntext",
        array("h", range(9999)).tobytes(),
    ],
    ids=range(4),
)
def test_binary_files_are_refused(write, data):
    with pytest.raises(W2VError, match="not text"):
        list(read_lines(write("a.txt", data)))


@pytest.mark.parametrize(
    "line", ["the cat\0 sat", "ab\0cd efgh ijk", "a|b||;;,,--__ $$", "\x1b[31mred\x1b[0m", "id\x01id"]
)
@pytest.mark.parametrize("lines", [1, 2, 9000])
def test_a_stray_nul_or_a_mess_of_symbols_is_still_utf8(write, line, lines):
    assert list(read_lines(write("a.txt", f"{line}\n" * lines))) == [line] * lines


def test_text_with_both_a_nul_and_a_broken_byte_is_not_binary(write):
    path = write("a.txt", b"\0\n\xff\n" + TEXT.encode())
    with pytest.raises(W2VError, match="line 2: byte 0xff"):
        list(read_lines(path))
    with pytest.warns(W2VWarning):
        assert list(read_lines(path, errors="replace"))[2:] == LINES


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("shift", range(4))
def test_unmarked_utf16_is_known_wherever_its_head_is_cut(write, encoding, shift):
    lines = ["x" * (1 + shift), *["we like it 🙂🙂🙂🙂"] * 5000]
    assert list(read_lines(write("a.txt", "\n".join(lines).encode(encoding)))) == lines


@given(st.text("ab é東🙂\r\n"), st.integers(1, 5), st.sampled_from(["utf-8", "utf-16", "gb18030"]))
def test_the_edges_of_blocks_change_nothing(text, size, encoding):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(decoding, "BLOCK_BYTES", size)
        blocks = decode(
            io.BufferedReader(io.BytesIO(text.encode(encoding)), 4), "x", encoding=encoding, check_binary=False
        )
        assert "".join(block.decode() for block in blocks) == text.replace("\r\n", "\n").replace("\r", "\n")


@given(st.sampled_from([bytes, *PACKERS]), st.integers(0, 400), st.binary(max_size=8))
def test_damage_gives_lines_or_a_clear_error(tmp_path_factory, pack, at, noise):
    data, path = pack(TEXT[:400].encode()), tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(data[: at % len(data)] + noise + data[at % len(data) + len(noise) :])
    with suppress(W2VError):
        assert all("\n" not in line for line in read_lines(path))


@pytest.mark.filterwarnings("error")
def test_padding_between_xz_streams_is_passed_over(write):
    data = lzma.compress(b"a\n") + bytes(4) + lzma.compress(b"b\n") + bytes(200_000) + lzma.compress(b"c") + bytes(8)
    assert list(read_lines(write("padded", data))) == ["a", "b", "c"]


@pytest.mark.parametrize("pack", PACKERS[:4])
@pytest.mark.parametrize("start", [b"\0\0\0\0", b"XX"])
@pytest.mark.filterwarnings("ignore:.*zero bytes")
def test_a_damaged_later_stream_is_not_taken_for_the_end(write, pack, start):
    with pytest.raises(W2VError, match="cut or damaged"):
        list(read_lines(write("two", pack(b"a\n") + start + pack(b"b\n")[len(start) :])))


def test_zeros_after_a_bzip2_stream_may_be_a_lost_one(write):
    with pytest.warns(W2VWarning, match="40 zero bytes"):
        assert list(read_lines(write("two", bz2.compress(b"a\n") + bytes(40)))) == ["a"]


@pytest.mark.parametrize(
    ("field", "value", "message"), [(10, 9, "Deflate64"), (8, 1, "password"), (10, 98, "method 98")]
)
def test_a_zip_archive_that_cannot_be_read_is_not_called_damaged(write, field, value, message):
    data = bytearray(zipped(b"text"))
    data[data.index(b"PK\x01\x02") + field] = value
    with pytest.raises(W2VError, match=f"{message}.*Unpack it first"):
        list(read_lines(write("a.zip", bytes(data))))


def test_a_closed_standard_input_is_named(monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    with pytest.raises(W2VError, match="Standard input is closed"):
        list(read_lines("-"))
