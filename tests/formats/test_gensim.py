import os
import pickle
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import w2v
from w2v.compat import Phrases, Word2Vec
from w2v.formats import pickles

gensim = pytest.importorskip("gensim")
SAMPLES = Path(gensim.__file__).parent / "test" / "test_data"
LINES = [["für", "b", 7, np.int64(8), np.str_("c"), (1, "x")][: 2 + n % 5] for n in range(50)]


def trained(kind=gensim.models.Word2Vec, lines=LINES, **options):
    return kind(lines, vector_size=4, sample=0, workers=1, **options)


def assert_same_vectors(ours, wv):
    assert len(ours) == len(wv) and (np.diff(ours.counts) <= 0).all()
    for key in wv.index_to_key:
        np.testing.assert_allclose(ours[str(key)], wv.get_vector(key), atol=1e-6)
        assert ours.counts[ours.index(str(key))] == wv.get_vecattr(key, "count")


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize(("name", "limit"), [("m", 10**7), ("m", 0), ("m.gz", 0), ("m.bz2", 10**7)])
def test_a_model_opens_however_it_was_saved(tmp_path, protocol, name, limit):
    model = trained(hs=1)
    model.build_vocab([["late", "b"]] * 99, update=True)
    for saved in (model.wv, model):
        saved.save(str(tmp_path / name), sep_limit=limit, pickle_protocol=protocol)
        assert_same_vectors(vectors := w2v.load(tmp_path / name), model.wv)
    assert np.array_equal(vectors._model.w_out[vectors.index("für")], model.syn1neg[model.wv.get_index("für")])
    assert Word2Vec.load(tmp_path / name).wv.index_to_key == model.wv.index_to_key


def test_fasttext_opens_with_its_vectors_for_unseen_words(tmp_path):
    model = trained(gensim.models.FastText, [["käse", "kasten", "x"]] * 9 + [["x", "x"]], bucket=50)
    model.save(str(tmp_path / "m"), sep_limit=0)
    assert_same_vectors(vectors := w2v.load(tmp_path / "m"), model.wv)
    np.testing.assert_allclose(vectors.vector("käsig"), model.wv["käsig"], atol=1e-6)


@pytest.mark.parametrize(
    "path",
    [
        *SAMPLES.glob("old_w2v_models/w2v_[123]*.mdl"),
        *(SAMPLES / name for name in ["word2vec_3.3", "word2vec_old_sep", "model-from-gensim-3.8.0.w2v"]),
    ],
    ids=lambda path: path.name,
)
def test_files_of_older_versions_open_as_gensim_opens_them(path):
    vectors, theirs = w2v.load(path), gensim.models.Word2Vec.load(str(path))
    assert_same_vectors(vectors, theirs.wv)
    assert vectors.info()["settings"]["window"] == theirs.window
    assert (vectors._model.w_out is not None, vectors._model.tree is not None) == (
        bool(theirs.negative),
        bool(theirs.hs),
    )


@pytest.mark.parametrize("options", [{"negative": 3}, {"hs": 1, "negative": 0}, {"hs": 1, "sg": 1}])
def test_training_goes_on_from_the_loss_that_it_had_reached(sample, tmp_path, options):
    gensim.models.Word2Vec(corpus_file=str(sample), vector_size=16, window=3, epochs=9, **options).save(
        str(tmp_path / "m")
    )
    continued = {"start_from": tmp_path / "m", "epochs": 1, "threads": 1}
    held, moving = (w2v.train(sample, **continued, lr=lr).info() for lr in (1e-9, 0.003))
    assert held["settings"]["window"] == 3
    assert held["losses"] == pytest.approx(moving["losses"], rel=0.05)
    untrained = w2v.train(
        sample, epochs=1, lr=1e-9, **{key: held["settings"].get(key) for key in ("objective", "negatives")}
    )
    assert held["losses"][0] < 0.9 * untrained.info()["losses"][0]


def test_a_missing_or_damaged_side_file_is_named(tmp_path):
    trained().save(str(tmp_path / "m"), sep_limit=0)
    (tmp_path / "m.syn1neg.npy").unlink()
    with pytest.warns(w2v.W2VWarning, match=r"m\.syn1neg\.npy is missing"):
        w2v.load(tmp_path / "m")
    np.save(tmp_path / "m.wv.vectors.npy", np.array([[Trap(tmp_path / "made")]]))
    with pytest.raises(w2v.W2VError, match=r"m\.wv\.vectors\.npy is cut short or damaged"):
        w2v.load(tmp_path / "m")
    assert not (tmp_path / "made").exists()


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_no_code_runs_and_nothing_is_imported(tmp_path, protocol, monkeypatch):
    model = trained()
    model.comment, model.wv.hook = Trap(tmp_path / "made"), __import__("colorsys").rgb_to_hls
    (tmp_path / "m").write_bytes(pickle.dumps(model, protocol))
    monkeypatch.delitem(sys.modules, "colorsys")
    assert len(w2v.load(tmp_path / "m")) == len(Word2Vec.load(tmp_path / "m").wv) == 6
    assert not (tmp_path / "made").exists() and "colorsys" not in sys.modules


@pytest.mark.parametrize("source", ["new", "old", "fasttext", "phrases"])
def test_a_changed_file_opens_or_gets_a_clear_error(tmp_path, memory_within, source):
    made = {
        "new": lambda: pickle.dumps(trained(hs=1), 4),
        "old": (SAMPLES / "model-from-gensim-3.8.0.w2v").read_bytes,
        "fasttext": lambda: pickle.dumps(trained(gensim.models.FastText, [["ab", "cd"]] * 9, bucket=9), 2),
        "phrases": lambda: pickle.dumps(gensim.models.Phrases([["a", "b"]], connector_words={"c"}), 4),
    }
    whole, random, refused = made[source](), np.random.default_rng(1), 0
    with memory_within(30e6), warnings.catch_warnings(action="ignore"):
        for _ in range(int(os.environ.get("W2V_MUTATIONS", 120))):
            data, at = bytearray(whole), random.integers(2, len(whole))
            data[at : at + random.choice([0, 1, 1, 1, 4])] = random.choice([random.bytes(1), b"\xff\xff\xff\x7f", b"N"])
            (tmp_path / "m").write_bytes(data)
            try:
                Phrases.load(tmp_path / "m") if source == "phrases" else w2v.load(tmp_path / "m").info()
            except w2v.W2VError:
                refused += 1
    assert refused > 10


@pytest.mark.parametrize(
    "program",
    [
        b"Nr\xff\xff\xff\x7f.",  # a memo of two billion places
        b"\x8e" + (2**40).to_bytes(8, "little") + b".",  # a terabyte of bytes
        b"})" + b"\x85" * 100_000 + b"Ns.",  # a key too deep to hash
        b"})" + b"q\x00h\x00\x86" * 80 + b"Ns.",  # a key that would take for ever to hash
    ],
    ids=["memo", "bytes", "deep", "doubling"],
)
def test_a_small_file_cannot_ask_for_much(write, memory_within, program):
    with memory_within(30e6), pytest.raises(w2v.W2VError, match="pickle"):
        w2v.load(write("m", b"\x80\x04" + program))


@pytest.mark.parametrize("protocol", range(6))
def test_arrays_of_any_layout_are_read(protocol):
    arrays = [np.arange(6, dtype=kind).reshape(2, 3, order=order) for kind in (">f4", "<i8") for order in "CF"]
    for array, thing in zip(arrays, pickles.parse(pickle.dumps(arrays, protocol)), strict=True):
        assert np.array_equal(pickles.plain(thing), array)


def test_fasttext_that_kept_only_the_buckets_in_use_composes_its_own_words():
    record = w2v.load(path := SAMPLES / "compatible-hash-true.model")._model
    own_rows = gensim.models.FastText.load(str(path)).wv
    for word, vector in zip(record.words, record.vectors, strict=True):
        mean, count = record.subwords.compose(word)
        own = own_rows.vectors_vocab[own_rows.get_index(word)]
        np.testing.assert_allclose((own + count * mean) / (count + 1), vector, atol=1e-5)
