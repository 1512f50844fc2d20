import gzip
import json
import mmap
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st

import w2v
from w2v.formats.native import is_model, parse_model, read_model, write_model
from w2v.formats.safetensors import read_tensors, write_tensors
from w2v.model.model import Model
from w2v.model.words import Words

VERSION_1 = Path(__file__).with_name("version-1.w2v")
FULL = Model(
    words=["the", "new_york", "café", "東京"],
    matrix=np.array([[3, 4], [1, 0], [1, 1], [0, -2]], np.float32),
    counts=np.array([9, 7, 6, 5]),
    w_in=np.arange(8, dtype=np.float32).reshape(4, 2),
    w_out=-np.arange(8, dtype=np.float32).reshape(4, 2),
    losses=np.array([2.5, 1.25]),
    phrases=[("new", "york")],
    settings={"window": 5, "algorithm": "cbow"},
    tokenizer={"name": "words", "keep_case": False, "base_forms": False, "rules": 1},
)


def assert_same(found, expected):
    for part in ("vectors", "counts", "w_in", "w_out", "losses", "norms"):
        np.testing.assert_array_equal(getattr(found, part), getattr(expected, part))
    for part in ("words", "phrases", "settings", "tokenizer"):
        assert getattr(found, part) == getattr(expected, part)


def rewritten(tmp_path, tensors=(), **metadata):
    arrays, old, *_ = read_tensors(VERSION_1, "w2v")
    write_tensors(tmp_path / "m", arrays | dict(tensors), "w2v", old | metadata)
    return tmp_path / "m"


def test_a_model_of_format_version_1_opens_with_all_its_parts():
    assert_same(read_model(VERSION_1), FULL)
    assert w2v.load(VERSION_1).similar("New York", top=1) == [("café", pytest.approx(0.5**0.5))]


def test_equal_records_give_equal_bytes_whatever_their_layout_in_memory(tmp_path):
    padded = np.pad(FULL.vectors, ((0, 0), (0, 3)))[:, :2]
    write_model(tmp_path / "a", FULL)
    write_model(tmp_path / "b", replace(FULL, matrix=padded, settings=dict(reversed(FULL.settings.items()))))
    write_model(tmp_path / "c", read_model(tmp_path / "a"))
    assert len({(tmp_path / name).read_bytes() for name in "abc"}) == 1


def test_input_vectors_are_left_out_when_they_are_the_vectors(tmp_path):
    write_model(tmp_path / "m", replace(FULL, w_in=FULL.vectors.copy()))
    assert read_model(tmp_path / "m").w_in is None


def test_the_safetensors_package_reads_our_files_and_we_read_its(tmp_path):
    write_model(tmp_path / "ours", FULL)
    tensors = safetensors.numpy.load_file(tmp_path / "ours")
    assert tensors["norms"].tolist() == pytest.approx([5, 1, 2**0.5, 2])
    metadata = {"format_version": 1, "settings": FULL.settings, "tokenizer": FULL.tokenizer}
    safetensors.numpy.save_file(tensors, tmp_path / "theirs", {"w2v": json.dumps(metadata)})
    assert_same(read_model(tmp_path / "theirs"), FULL)


def is_mapped(array):
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(getattr(array, "obj", array), mmap.mmap)


def test_a_file_is_mapped_only_if_it_is_large_or_that_is_asked_for(monkeypatch):
    assert not is_mapped(w2v.load(VERSION_1).matrix) and is_mapped(w2v.load(VERSION_1, mmap=True).matrix)
    monkeypatch.setattr("w2v.formats.safetensors.MOST_READ", 100)
    assert is_mapped(w2v.load(VERSION_1).matrix) == (sys.platform != "win32")
    assert not is_mapped(w2v.load(VERSION_1, mmap=False).matrix)


@pytest.mark.parametrize("format", ["w2v", "fasttext", "npy"])
def test_loaded_vectors_outlast_a_copy_over_their_file(language, tmp_path, format):
    language.vectors.with_subwords().save(path := tmp_path / "m", format=format)
    vectors = w2v.load(path)
    before = vectors.matrix.copy()
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    assert np.array_equal(vectors.matrix, before)
    assert format == "npy" or vectors._model.subwords.table.any()


def test_an_open_model_can_be_saved_over_itself(tmp_path):
    write_model(tmp_path / "m", FULL)
    record = read_model(tmp_path / "m", mapped=sys.platform != "win32")
    write_model(tmp_path / "m", record.head(2))
    assert_same(record, FULL)
    assert read_model(tmp_path / "m").counts.tolist() == [9, 7]


def test_unknown_parts_are_ignored_and_a_newer_version_is_refused_by_name(tmp_path):
    assert_same(read_model(rewritten(tmp_path, {"extra": np.zeros(3)}, comment="new")), FULL)
    with pytest.raises(w2v.W2VError, match=r"format version 4.*Upgrade"):
        w2v.load(rewritten(tmp_path, format_version=4))


@pytest.mark.parametrize(
    "tensors",
    [
        {"counts": np.arange(3)},
        {"vectors": np.zeros(8, np.float32)},
        {"w_out": np.zeros((4, 2))},
        {"word_offsets": np.array([0, 9, 3, 12, 22])},
        {"norms": np.full(4, np.nan, np.float32)},
    ],
)
def test_parts_that_disagree_are_refused(tmp_path, tensors):
    with pytest.raises(w2v.W2VError, match="is damaged"):
        w2v.load(rewritten(tmp_path, tensors))


def test_a_model_cut_anywhere_says_so(tmp_path):
    whole = VERSION_1.read_bytes()
    for size in range(9, len(whole), 13):
        (tmp_path / "m").write_bytes(whole[:size])
        with pytest.raises(w2v.W2VError, match="cut short"):
            w2v.load(tmp_path / "m")


def test_another_programs_safetensors_file_is_named_as_such(tmp_path):
    safetensors.numpy.save_file({"vectors": FULL.vectors}, tmp_path / "m", {"format": "pt"})
    assert is_model(VERSION_1)
    assert not any(map(is_model, [tmp_path / "m", tmp_path, tmp_path / "missing", __file__]))
    with pytest.raises(w2v.W2VError, match="safetensors file from another program"):
        w2v.load(tmp_path / "m")


def test_vectors_that_are_not_finite_never_replace_a_model(tmp_path):
    write_model(tmp_path / "m", FULL)
    with pytest.raises(w2v.W2VError, match="NaN"):
        write_model(tmp_path / "m", replace(FULL, matrix=FULL.vectors * np.nan))
    assert_same(read_model(tmp_path / "m"), FULL)


@given(st.lists(st.text("ab é東\0\ud800", max_size=4), min_size=1, unique=True), st.text(max_size=2))
def test_words_behave_as_a_list_before_and_after_they_are_indexed(monkeypatch, words, other):
    monkeypatch.setattr("w2v.model.words._SCANS_BEFORE_INDEX", len(words) + 1)
    packed = Words.of(words)
    assert (list(packed), packed[-1], packed[1:3], packed[::-2]) == (words, words[-1], words[1:3], words[::-2])
    for word in [*words, other] * 2:
        assert packed.find(word) == (words.index(word) if word in words else None)


def test_a_damaged_model_gives_a_result_or_an_error_of_ours():
    whole, rng = VERSION_1.read_bytes(), np.random.default_rng(1)
    outcomes = set()
    for _ in range(3000):
        damaged = bytearray(whole)
        damaged[rng.integers(len(whole))] = rng.choice([*b'0129-"{}[],:. a', 0, 0x7F, 0xFF])
        try:
            vectors = w2v.Vectors._of(parse_model(bytes(damaged), name="m"))
            vectors.info(), vectors.resolve("New York"), vectors.similar(vectors.words[0])
            outcomes.add("result")
        except w2v.W2VError:
            outcomes.add("error")
    assert outcomes == {"result", "error"}


@pytest.mark.parametrize(
    "use", [lambda v, _: v.info(), lambda v, path: v.save(path), lambda v, _: w2v.train([["a", "b"]], start_from=v)]
)
def test_a_change_to_any_part_is_found_before_the_model_is_described_or_passed_on(tmp_path, use):
    write_model(tmp_path / "m", FULL)
    whole = (tmp_path / "m").read_bytes()
    start = 8 + int.from_bytes(whole[:8], "little")
    for at in [whole.index(b"cbow"), *range(start, len(whole), 4)]:
        damaged = whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
        with pytest.raises(w2v.W2VError, match="is damaged"):
            use(w2v.Vectors._of(parse_model(damaged, name="m")), tmp_path / "copy.txt")


@pytest.mark.parametrize("checksums", [True, False])
def test_a_zeroed_tail_is_not_blamed_on_the_word(tmp_path, checksums):
    write_model(tmp_path / "m", FULL)
    (tmp_path / "m").write_bytes((tmp_path / "m" if checksums else VERSION_1).read_bytes()[:-9] + bytes(9))
    with pytest.raises(w2v.W2VError, match="is damaged"):
        w2v.load(tmp_path / "m")["東京"]


def test_the_vectors_of_a_model_without_checksums_are_held_to_their_norms():
    damaged = VERSION_1.read_bytes().replace(FULL.vectors.tobytes(), bytes(FULL.vectors.nbytes))
    assert w2v.load(VERSION_1).info()["words"] == 4
    with pytest.raises(w2v.W2VError, match="is damaged"):
        parse_model(damaged, name="m").verify()


def test_a_stray_write_to_the_matrix_neither_crashes_nor_reaches_the_file(tmp_path):
    write_model(tmp_path / "m", FULL)
    code = "import ctypes, w2v; v = w2v.load('m'); ctypes.memset(v.matrix.ctypes.data, 0, 8)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0
    assert_same(read_model(tmp_path / "m"), FULL)


def test_on_windows_a_loaded_model_does_not_hold_its_file(monkeypatch):
    monkeypatch.setattr("w2v.formats.detect.sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr("w2v.formats.safetensors.MOST_READ", 100)
    monkeypatch.setattr(mmap, "mmap", None)
    assert w2v.load(VERSION_1).words == FULL.words


def test_a_compressed_model_is_read_no_further_than_its_end(write, memory_within):
    path = write("m.gz", gzip.compress(VERSION_1.read_bytes()) + gzip.compress(bytes(10**7)) * 10)
    with memory_within(20e6), pytest.raises(w2v.W2VError, match=r"m\.gz is damaged: it goes on"):
        w2v.load(path)
