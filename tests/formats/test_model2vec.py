"""model2vec's folder gives the vectors that `embed` does, in the real libraries."""

import gzip
import json
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import w2v
from w2v import W2VError
from w2v.text.tokenizer import Tokenizer
from w2v.text.tokenizer_json import tokenizer_json

QUICK = {"dim": 16, "min_count": 1, "epochs": 1, "threads": 1}
TEXTS = [
    "In New York City, don’t pay $1,000.50 for a ﬁne café!",
    "New York's well-known Straße; _her_ 3 m² flat in new_york",
    "ΟΔΟΣ İstanbul Росси́я Ｗｉｄｅ soft\u00adhyphen, Los Angeles New York",
]
pytestmark = pytest.mark.filterwarnings("ignore::w2v.W2VWarning")


def cosines(folder, vectors, texts):
    with warnings.catch_warnings(action="ignore"):
        theirs = pytest.importorskip("model2vec").StaticModel.from_pretrained(folder).encode(texts)
    ours = vectors.embed(texts)
    lengths = np.linalg.norm(ours, axis=1)
    return np.where(lengths > 0, (ours * theirs).sum(axis=1) / lengths.clip(1e-20), ~theirs.any(axis=1))


@pytest.fixture(scope="module")
def prose(tmp_path_factory):
    (listed := tmp_path_factory.mktemp("phrases") / "list.txt").write_text("New York\nNew York City\nLos Angeles\n")
    return w2v.train(texts=[*TEXTS, "dass", "brand new"] * 20, phrase_list=listed, phrases=True, **QUICK)


def test_text_is_split_as_by_the_models_tokenizer(prose, tmp_path):
    prose.save(tmp_path / "m", "model2vec")
    others = ["DAß", "brand New York", "anew york city", "", "unknown", "dass " * 600 + "café " * 600]
    assert "brand_new" in prose and prose.tokenize(others[1]) == ["brand", "new_york"]
    assert cosines(tmp_path / "m", prose, TEXTS + others).min() > 0.99999


@pytest.mark.parametrize("options", [{}, {"keep_case": True}, {"language": "tr"}, {"language": "ru"}])
def test_any_text_gives_the_same_words(options):
    tokenizer, letters = Tokenizer(**options), "aIİё1²ßé\u0301 \n.,'’_-ﬁ™!\u00ad"
    described = json.dumps(tokenizer_json(tokenizer, ["²"], []))
    normalize = pytest.importorskip("tokenizers").Tokenizer.from_str(described).normalizer.normalize_str

    @given(st.text(letters, max_size=12).filter(lambda text: not text.count("\u0301") or "a\u0301" in text[:2]))
    @settings(derandomize=True, max_examples=300, deadline=None)
    def check(text):
        assert normalize(text).split() == tokenizer.split(text)

    check()


def test_ids_stay_as_they_are_written(tmp_path):
    vectors = w2v.train([["SKU-1", "sku-1", "007", "a,b"]] * 20, **QUICK)
    vectors.save(tmp_path / "m", "model2vec")
    assert cosines(tmp_path / "m", vectors, ["SKU-1", "sku-1\t007", "a,b Sku-1"]).min() > 0.99999


def test_other_tools_vectors_are_found_in_any_case(tmp_path):
    vectors = w2v.Vectors(["Paris", "paris", "city"], np.eye(3))
    vectors.save(tmp_path / "m", "model2vec")
    assert cosines(tmp_path / "m", vectors, ["Paris!", "paris", "PARIS, City"]).min() > 0.99999


def test_an_index_has_its_weights_and_every_form_but_no_documents(topical, tmp_path):
    index = w2v.docs.index(texts=[*topical.texts, "Waves and sailing judges, zebra quagga"], dim=16, threads=1)
    index.save(tmp_path / "m", "model2vec")
    assert cosines(tmp_path / "m", index, ["the waves, a judges zebra", "sailing in hay"]).min() > 0.9999
    assert not any(b"zebra quagga" in file.read_bytes() for file in (tmp_path / "m").iterdir())


@pytest.mark.slow
def test_sentence_transformers_loads_it(prose, tmp_path):
    prose.save(tmp_path / "m", "model2vec")
    library = pytest.importorskip("sentence_transformers")
    theirs, ours = library.SentenceTransformer(str(tmp_path / "m"), device="cpu").encode(TEXTS), prose.embed(TEXTS)
    np.testing.assert_allclose(theirs, ours / np.linalg.norm(ours, axis=1, keepdims=True), atol=1e-5)


@pytest.mark.parametrize("name", ["en-books", "de-novels"])
def test_real_text(shared, name, tmp_path):
    with gzip.open(shared / "corpora" / f"{name}.txt.gz", "rt", encoding="utf-8") as file:
        lines = file.read(600_000).splitlines()
    vectors = w2v.train(texts=lines, phrases=True, **QUICK | {"min_count": 2})
    vectors.save(tmp_path / "m", "model2vec")
    assert (cosines(tmp_path / "m", vectors, lines) > 0.999).mean() >= 0.999


def test_w2v_opens_the_folder_again(prose, tmp_path):
    prose.save(tmp_path / "m", "model2vec")
    again = w2v.load(tmp_path / "m")
    assert again.words == prose.words and np.array_equal(again.embed(TEXTS), prose.embed(TEXTS))
    described = json.loads((path := tmp_path / "m" / "tokenizer.json").read_text("utf-8"))
    path.write_text(json.dumps(described | {"model": described["model"] | {"type": "WordPiece"}}))
    with pytest.raises(W2VError, match="pieces of words"):
        w2v.load(tmp_path / "m")


def test_a_tokenizer_that_cannot_be_described_is_refused(tmp_path):
    with pytest.raises(W2VError, match="would give wrong vectors"):
        w2v.train(texts=["so good :) #otters"] * 20, tokenizer="social", **QUICK).save(tmp_path / "m", "model2vec")
    assert not list(tmp_path.iterdir())


def test_the_command_replaces_only_an_earlier_export(prose, run, write, tmp_path):
    prose.with_subwords().save(tmp_path / "model.w2v")
    mine = write("mine/config.json", "mine")
    assert "--force" in run("convert", "model.w2v", "mine", "--to", "model2vec").stderr and mine.read_text() == "mine"
    assert "no place for subwords" in run("convert", "model.w2v", "m", "--to", "model2vec").stderr
    notes = write("m/README.md", "notes")
    assert "Replaced m." in run("convert", "model.w2v", "m", "--to", "model2vec").stderr and notes.exists()


def test_an_older_format_says_what_it_lacks_and_can_drop_rare_words(run, tmp_path):
    w2v.train([["a", "b"]] * 30 + [["a", "rare"]], **QUICK, output=tmp_path / "model.w2v")
    notice, _ = run("convert", "model.w2v", "all.txt").stderr.splitlines()
    assert "the tokenizer or the counts" in notice and "--min-count 20" in notice
    assert "Wrote 2 words" in run("convert", "model.w2v", "common.txt", "--min-count", 30).stderr
    assert w2v.load(tmp_path / "common.txt").words == ["a", "b"]
    assert "have no counts" in run("convert", "all.txt", "other.txt", "--min-count", 2).stderr
