"""What gensim's scripts do, beyond its documented calls."""

import copy
import pickle
import zipfile

import numpy as np
import pytest

import w2v
from w2v.compat import CallbackAny2Vec, Doc2Vec, FastText, KeyedVectors, Phrases, TaggedDocument, Word2Vec

QUICK = {"vector_size": 16, "epochs": 2, "workers": 1}
pytestmark = pytest.mark.filterwarnings("error::w2v.W2VWarning")
IMPORTS = """import gensim; gensim.models.Word2Vec, gensim.utils.simple_preprocess, gensim.models.doc2vec.TaggedDocument
import gensim; gensim.models.word2vec.Text8Corpus, gensim.parsing.preprocessing.STOPWORDS, gensim.models.phrases.Phraser
from gensim import models, utils
from gensim.models import Doc2Vec, FastText, KeyedVectors, Phrases, Word2Vec, word2vec, doc2vec, fasttext
from gensim.models.word2vec import LineSentence, PathLineSentences, Word2Vec
from gensim.models.doc2vec import TaggedDocument, TaggedLineDocument
from gensim.models.keyedvectors import KeyedVectors
from gensim.models.fasttext import FastTextKeyedVectors, load_facebook_model, load_facebook_vectors, save_facebook_model
from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, FrozenPhrases
from gensim.models.callbacks import CallbackAny2Vec
from gensim.utils import RULE_KEEP, simple_preprocess, tokenize
from gensim.scripts.glove2word2vec import glove2word2vec"""


def with_our_import(line):
    line = line.replace("import gensim;", "import w2v.compat as gensim;").replace("from gensim", "from w2v.compat")
    exec(line, names := {})
    return names


@pytest.mark.parametrize("line", IMPORTS.splitlines())
def test_changing_the_import_is_enough(line):
    assert len(with_our_import(line)) > 1


def test_the_helpers_answer_as_gensims(gensim, write, tmp_path):
    from gensim.parsing import preprocessing

    ours, text = w2v.compat, "The Café of  the 3 naïve_ones"
    assert ours.parsing.STOPWORDS == preprocessing.STOPWORDS
    assert ours.parsing.remove_stopwords(text) == preprocessing.remove_stopwords(text)
    assert list(ours.utils.tokenize(text, deacc=True)) == list(gensim.utils.tokenize(text, deacc=True))
    assert Word2Vec(hs=1).estimate_memory(70) == gensim.models.Word2Vec(hs=1).estimate_memory(70)
    glove2word2vec = with_our_import("from gensim.scripts.glove2word2vec import glove2word2vec")["glove2word2vec"]
    assert glove2word2vec(write("g.txt", "a 1 2\nb 3 4\nc 5 6\n"), tmp_path / "w.txt") == (3, 2)
    assert gensim.models.KeyedVectors.load_word2vec_format(str(tmp_path / "w.txt"))["b"].tolist() == [3, 4]


def test_a_huge_window_is_the_whole_basket():
    baskets = [[f"first{n % 4}", *["filler"] * 8, f"last{n % 4}"] for n in range(2000)]
    huge = Word2Vec(baskets, window=9999999, **QUICK)
    assert np.array_equal(huge.wv.vectors, Word2Vec(baskets, window=10, shrink_windows=False, **QUICK).wv.vectors)


def test_a_rate_that_has_fallen_below_zero_unlearns_nothing(sentences):
    model = Word2Vec(sentences, **QUICK)
    before, model.alpha, model.min_alpha = model.wv.vectors.copy(), -0.001, -0.001
    with pytest.warns(w2v.W2VWarning, match="alpha is -0.001, so nothing was trained"):
        model.train(sentences, total_examples=len(sentences), epochs=1)
    assert np.array_equal(model.wv.vectors, before)


def test_a_second_vocabulary_keeps_what_was_learned(sentences):
    model = Word2Vec(sentences, **QUICK)
    king, output = model.wv["king"].copy(), model.syn1neg[model.wv.get_index("king")].copy()
    with pytest.warns(w2v.W2VWarning, match="lacks [0-9]+ trained word"):
        model.build_vocab([["new", "new", "king"]] * 5)
    assert model.wv.index_to_key == ["new", "king"]
    assert np.array_equal([model.wv["king"], model.syn1neg[1]], [king, output])


def test_a_callback_can_ask_for_an_unseen_word(sentences):
    class Ask(CallbackAny2Vec):
        def on_epoch_end(self, model):
            found.append(model.wv["kingg"].copy())

    found = []
    FastText(sentences, callbacks=[Ask()], **QUICK)
    assert all(map(np.any, found)) and not np.array_equal(*found)


def test_tables_change_as_gensims_do(write):
    wv = KeyedVectors.load_word2vec_format(write("v.txt", "2 2\na 0.1234567890123 1\nb 3 4\n"), datatype=np.float64)
    assert wv["a"].tolist() == [0.1234567890123, 1]
    assert wv.add_vector("b", [9, 9]) == 1 and wv["b"].tolist() == [3, 4]
    matrix, twin = wv.vectors, copy.deepcopy(wv)
    wv.unit_normalize_all()
    assert matrix[1].tolist() == wv["b"].tolist() == pytest.approx([0.6, 0.8])
    twin.vectors[1] = 7
    assert twin["b"].tolist() == [7, 7] and not twin["b"].flags.writeable
    twin.vectors = twin.vectors + 1
    assert twin["b"].tolist() == [8, 8]


@pytest.mark.parametrize("options", [{}, {"pre_normalize": False}, {"post_normalize": True}, {"weights": [1, 5, -2]}])
def test_the_mean_is_gensims(gensim, options):
    ours, theirs = KeyedVectors(2), gensim.models.KeyedVectors(2)
    for wv in (ours, theirs):
        wv.add_vectors(["a", "b"], [[3, 4], [-1, 7]])
    keys = ["a", "unknown", "b"]
    assert ours.get_mean_vector(keys, **options) == pytest.approx(theirs.get_mean_vector(keys, **options))


def test_a_name_that_ends_in_gz_is_compressed(sentences, tmp_path):
    for saved in (Word2Vec(sentences, **QUICK), Phrases(sentences)):
        saved.save(tmp_path / "m.gz")
        assert (tmp_path / "m.gz").read_bytes()[:2] == b"\x1f\x8b"
        assert type(saved).load(tmp_path / "m.gz", mmap="r").min_count == 5


@pytest.mark.parametrize("kind", [Word2Vec, FastText, Doc2Vec])
def test_a_model_that_a_script_pickled_opens_as_data(sentences, tmp_path, kind):
    corpus = [TaggedDocument(words, [n]) for n, words in enumerate(sentences)] if kind is Doc2Vec else sentences
    model = kind(corpus, hs=1, **QUICK)
    (tmp_path / "m.pkl").write_bytes(pickle.dumps(model))
    loaded = Word2Vec.load(tmp_path / "m.pkl")
    assert type(loaded) is kind and loaded.wv.index_to_key == model.wv.index_to_key
    assert np.array_equal(loaded.score(sentences[:5]), model.score(sentences[:5]))
    if kind is not Word2Vec:
        assert np.array_equal(*(one.wv["kingg"] if kind is FastText else one.dv[7] for one in (loaded, model)))


def test_gensims_model_opens_however_it_was_packed(gensim, sentences, tmp_path):
    joblib, theirs = pytest.importorskip("joblib"), gensim.models.Word2Vec(sentences, hs=1, **QUICK)
    joblib.dump(theirs, tmp_path / "m.joblib")
    joblib.dump(theirs, tmp_path / "small.joblib", compress=3)
    theirs.save(str(tmp_path / "m.model"), sep_limit=0)
    with zipfile.ZipFile(tmp_path / "m.zip", "w") as archive:
        for path in tmp_path.glob("m.model*"):
            archive.write(path, f"folder/{path.name}")
    for name in ("m.joblib", "m.zip"):
        ours = Word2Vec.load(tmp_path / name)
        assert np.array_equal([ours.wv.vectors, ours.syn1neg], [theirs.wv.vectors, theirs.syn1neg])
    with pytest.raises(ValueError, match="joblib has compressed"):
        Word2Vec.load(tmp_path / "small.joblib")
    with pytest.raises(w2v.W2VError, match=r"gensim saved\. Give .*m\.model, and"):
        w2v.load(tmp_path / "m.model.wv.vectors.npy")


def test_fasttexts_files_pass_to_gensim_and_back(gensim, sentences, tmp_path):
    ours, path, words = FastText(sentences, bucket=50_000, **QUICK), str(tmp_path / "m.bin"), ["king", "kingg"]
    w2v.compat.save_facebook_model(ours, path)
    theirs, back = gensim.models.fasttext.load_facebook_model(path), w2v.compat.load_facebook_model(path)
    for wv in (back.wv, w2v.compat.load_facebook_vectors(path)):
        np.testing.assert_allclose(wv[words], theirs.wv[words], atol=1e-5)
        np.testing.assert_allclose(wv.get_sentence_vector(words), theirs.wv.get_sentence_vector(words), atol=1e-5)
    np.testing.assert_allclose(ours.wv["king"], theirs.wv["king"], atol=1e-5)
    np.testing.assert_allclose(ours.wv.vectors_ngrams, theirs.wv.vectors_ngrams)
    assert np.array_equal(back.syn1neg, ours.syn1neg) and back.wv.bucket == 50_000
    back.train(sentences, total_examples=len(sentences), epochs=1)
    assert 0.9 < back.wv.cosine_similarities(back.wv["king"], ours.wv[["king"]])[0] < 1
    with pytest.raises(NotImplementedError, match=r"w2v\.classify\.load"), pytest.warns(w2v.W2VWarning, match="UTF-8"):
        w2v.compat.load_facebook_model(gensim.test.utils.datapath("pang_lee_polarity_fasttext.bin"))


@pytest.mark.parametrize("options", [{}, {"min_n": 1, "max_n": 2, "hs": 1}, {"max_n": 0}, {"min_n": 5, "max_n": 4}])
def test_fasttexts_sizes_and_memory_are_gensims_also_after_loading(gensim, sentences, tmp_path, options):
    def facts(wv):
        return wv.bucket, wv.min_n, wv.max_n, "kingg" in wv

    ours, theirs = (kind(sentences[:300], bucket=999, **QUICK | options) for kind in (FastText, gensim.models.FastText))
    assert ours.estimate_memory() == theirs.estimate_memory()
    ours.save(tmp_path / "model")
    ours.wv.save(tmp_path / "vectors")
    for wv in (ours.wv, FastText.load(tmp_path / "model").wv, type(ours.wv).load(tmp_path / "vectors")):
        assert facts(wv) == facts(theirs.wv)


def test_arguments_can_be_passed_under_gensims_names(sentences, tmp_path):
    model = FastText(sentences[:300], hs=1, **QUICK)
    for get in (model.wv.get_vector, model.wv.word_vec):
        assert np.array_equal(get(word="kingg"), model.wv["kingg"]) and get(word="kingg").any()
    assert model.score(sentences[:1], chunksize=100, queue_factor=2, report_delay=1) == model.score(sentences[:1])
    phrases = Phrases(sentences[:300])
    phrases.save(tmp_path / "p", separately=None, ignore=frozenset())
    assert Phrases.load(tmp_path / "p").export_phrases() == phrases.export_phrases()
