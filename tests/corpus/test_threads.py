"""Every number of threads gives the same ids."""

import re
import sys

import numpy as np
import pytest

from w2v.corpus.ingest import ingest
from w2v.corpus.options import Reading, Tokenizing
from w2v.corpus.tokenizing import open_corpus
from w2v.corpus.vocabulary import Cutoff
from w2v.text import splitting
from w2v.text.tokenizer import Tokenizer


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for module in ("io.decoding", "corpus.count"):
        monkeypatch.setattr(f"w2v.{module}.BLOCK_BYTES", 2000)
    for module in ("id_file", "phrases"):
        monkeypatch.setattr(f"w2v.corpus.{module}.BLOCK_IDS", 300)
    monkeypatch.setattr(splitting, "JOB_BYTES", 100)
    monkeypatch.setattr(splitting, "WORTH_HELPERS", 100)


def read(path, threads, **options):
    reader, plan = open_corpus(path, Reading(), Tokenizing(**options))
    counter, vocabulary, tokenizer, _ = ingest(reader.read(), plan, reader.reading, Cutoff(1), threads=threads)
    ids = np.concatenate([block.copy() for block in counter.spool.blocks()])
    return list(vocabulary.words), ids.tolist(), tokenizer.learned


@pytest.mark.filterwarnings("ignore:The corpus has over")
@pytest.mark.parametrize("most", [20_000_000, 500])
def test_words_and_phrases(write, monkeypatch, most):
    monkeypatch.setattr("w2v.corpus.count.MAX_DISTINCT", most)
    random = np.random.default_rng(1)
    forms = ["New York,", "a b c", "Éé{}", "w{}", "x-{}\n", "a-very-long-token-of-number-{}"]
    text = " ".join(
        forms[n].format("".join(random.choice(list("abcdefghijk"), 3))) for n in random.integers(6, size=5000)
    )
    path, options = write("a.txt", text), {"phrases": True, "phrase_list": write("list", "a b c\nc a b")}
    alone = read(path, 1, **options)
    assert {"new_york", "a_b_c"} <= set(alone[0]) and read(path, 2, **options) == read(path, 5, **options) == alone


def test_a_language_that_is_segmented(write):
    pytest.importorskip("fugashi", reason="needs the ja extra")
    path = write("a.txt", "".join(f"猫が{n}匹いる。犬も好きだ。\n" for n in range(400)))
    assert read(path, 3, tokenizer="ja") == read(path, 1, tokenizer="ja")


@pytest.mark.parametrize("broken", [False, True])
def test_helpers_do_the_splitting_unless_they_cannot_start(monkeypatch, broken):
    text, tokenizer, here = "Işık ab, c\n".encode() * 99, Tokenizer(language="tr"), []
    expected, words_of = splitting.words_of(text, tokenizer), splitting.words_of
    monkeypatch.setattr(splitting, "words_of", lambda *args: here.append(1) or words_of(*args))
    monkeypatch.setattr(sys, "executable", sys.executable + "-missing" * broken)
    split = splitting.Splitter(tokenizer, 2)
    (found,) = split([text])
    split.close()
    assert re.findall(b"\xfe|[^\xfe\xff]+", found) == re.findall(b"\xfe|[^\xfe\xff]+", expected)
    assert bool(here) == broken
