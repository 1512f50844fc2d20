import inspect
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import w2v
from w2v import compat
from w2v.compat import CallbackAny2Vec, FastText, KeyedVectors, LineSentence, Word2Vec, fitting
from w2v.engines.cpu.engine import CpuEngine

QUICK = {"vector_size": 16, "epochs": 2, "workers": 1}
OBJECTIVES = [{}, {"hs": 1, "negative": 0}, {"hs": 1, "sg": 1}]
pytestmark = pytest.mark.filterwarnings("error::w2v.W2VWarning")


def train(model, sentences, **options):
    return model.train(sentences, total_examples=len(sentences), **{"epochs": model.epochs} | options)


def renamed(sentences):
    return [["monarch" if word == "king" else word for word in line] for line in sentences[:2000]]


def test_the_names():
    names = """ENGLISH_CONNECTOR_WORDS CallbackAny2Vec Doc2Vec FastText FastTextKeyedVectors FrozenPhrases KeyedVectors
        LineSentence PathLineSentences Phraser Phrases TaggedDocument TaggedLineDocument Text8Corpus Word2Vec
        load_facebook_model load_facebook_vectors save_facebook_model simple_preprocess"""
    assert compat.__all__ == names.split()


@pytest.mark.parametrize("name", ["Word2Vec", "FastText", "KeyedVectors", "Phrases"])
def test_arguments_have_gensims_order_and_defaults(gensim, name):
    ours, theirs = getattr(compat, name), getattr(gensim.models, name)
    shared = [own for own in dir(ours) if own[0] != "_" and callable(getattr(theirs, own, None))]
    for method in ["__init__", *set(shared) - {"save", "load", "word_vec", "score"}]:
        a, b = (
            [(p.name, p.default) for p in inspect.signature(getattr(kind, method)).parameters.values() if p.kind < 2]
            for kind in (ours, theirs)
        )
        assert a == b, method


@pytest.mark.parametrize("options", [*OBJECTIVES, {"shrink_windows": False}])
def test_it_learns(sentences, solves_analogies, options):
    assert solves_analogies(Word2Vec(sentences, epochs=25, alpha=0.05, **options).to_w2v())


@pytest.mark.parametrize(
    "options",
    [
        {"min_count": 100},
        {"max_final_vocab": 50, "sorted_vocab": 0},
        {"max_vocab_size": 60, "min_count": 1},
        {"trim_rule": lambda word, count, least: len(word) % 3, "min_count": 150},
        {"sample": 40},
    ],
)
def test_it_chooses_and_updates_the_vocabulary_as_gensim_does(gensim, sentences, options):
    rule = options.pop("trim_rule", None)
    ours, theirs = (kind(**options) for kind in (Word2Vec, gensim.models.Word2Vec))
    for text, update in ((sentences, False), (renamed(sentences) * 3, True)):
        for model in (ours, theirs):
            model.build_vocab(text, update=update, trim_rule=rule)
        assert ours.wv.index_to_key == theirs.wv.index_to_key
        assert (ours.corpus_count, ours.corpus_total_words) == (theirs.corpus_count, theirs.corpus_total_words)
        for attr in ("count", "sample_int"):
            np.testing.assert_allclose(ours.wv.expandos[attr], theirs.wv.expandos[attr], rtol=1e-6)


def test_without_a_seed_each_run_differs():
    assert not np.array_equal(*(Word2Vec([["a", "b"]] * 9, seed=None, **QUICK).wv.vectors for _ in range(2)))


def test_tokens_stay_as_given():
    keys = ["The", "the", "", "new york", 7, "7", (1, 2), "\n"]
    model = Word2Vec([keys] * 9, sample=0, **QUICK)
    assert set(model.wv.index_to_key) == set(keys) and model.syn1neg.any(axis=1).all()


def test_lists_files_and_two_steps_give_the_same_model(sample, sentences):
    stepwise = Word2Vec(**QUICK)
    stepwise.build_vocab(sentences)
    train(stepwise, sentences)
    with sample.open() as file:
        sources = [sentences, iter(sentences), LineSentence(sample), LineSentence(file)]
        for model in [Word2Vec(corpus_file=sample, **QUICK), *(Word2Vec(source, **QUICK) for source in sources)]:
            assert np.array_equal(model.wv.vectors, stepwise.wv.vectors) and model.corpus_count == len(sentences)


def test_a_long_line_counts_as_the_sentences_that_it_is_cut_into(write):
    path = write("long.csv", "a b " * 140_001 + "\n\nc d")
    assert Word2Vec(corpus_file=path, **QUICK).corpus_count == len(list(LineSentence(path))) == 30


@pytest.mark.parametrize("options", OBJECTIVES)
def test_an_update_keeps_old_rows_in_place_and_its_file_goes_by_counts(sentences, tmp_path, options):
    model = Word2Vec(sentences, vector_size=24, epochs=15, workers=1, **options)
    keys, before = list(model.wv.index_to_key), model.wv.vectors.copy()
    model.build_vocab(renamed(sentences) * 9, update=True)
    assert model.wv.index_to_key == [*keys, "monarch"] and np.array_equal(model.wv.vectors[:-1], before)
    train(model, renamed(sentences), epochs=30)
    assert "king" in dict(model.wv.most_similar("monarch", topn=3))
    train(model, sentences[:500])
    assert model.wv.most_similar(model.wv["king"])[0] == ("king", pytest.approx(1))

    model.save(tmp_path / "m")
    vectors, back = w2v.load(tmp_path / "m"), Word2Vec.load(tmp_path / "m")
    assert (np.diff(vectors.counts) <= 0).all() and vectors.words[-1] != "monarch"
    assert np.array_equal(vectors["monarch"], model.wv["monarch"])
    if model.hs:
        saved = vectors._model.tree.leaves[vectors.index("monarch")]
        assert saved == 2 * model.wv.get_vecattr("monarch", "point")[-1] + model.wv.get_vecattr("monarch", "code")[-1]
    for own in (model, back):
        train(own, sentences[:500])
    assert back.wv.index_to_key == model.wv.index_to_key and np.array_equal(back.wv.vectors, model.wv.vectors)


def test_callbacks_see_each_epoch_and_can_change_the_model(sentences):
    events, losses, seen = [], [0], []

    class Spy(CallbackAny2Vec):
        def __getattribute__(self, name):
            events.append(name)
            return super().__getattribute__(name)

        def on_epoch_end(self, model):
            losses.append(model.get_latest_training_loss())
            seen.append(model.wv.vectors.copy())

    class Reset(CallbackAny2Vec):
        def on_epoch_begin(self, model):
            model.wv.vectors[:], model.alpha, model.min_alpha = 0.5, 1e-12, 1e-12

    model = Word2Vec(sentences, compute_loss=True, callbacks=[Spy()], **QUICK)
    assert events == ["on_train_begin", *["on_epoch_begin", "on_epoch_end"] * 2, "on_train_end"]
    assert losses[1] > losses[2] - losses[1] > 0 and not np.array_equal(*seen)
    assert np.array_equal(seen[1], Word2Vec(sentences, **QUICK).wv.vectors)
    train(model, sentences, callbacks=[Reset()])
    assert np.allclose(model.wv.vectors, 0.5) and model.get_latest_training_loss() == 0


def test_a_callback_that_queries_gets_the_cosines_of_that_epoch(sentences):
    answers = []

    class Ask(CallbackAny2Vec):
        def on_epoch_end(self, model):
            word, cosine = model.wv.most_similar("king")[0]
            a, b = model.wv["king"], model.wv[word]
            answers.append((cosine, a @ b / np.linalg.norm(a) / np.linalg.norm(b)))

    Word2Vec(sentences, callbacks=[Ask()], **QUICK)
    assert len(answers) == 2
    np.testing.assert_allclose(*zip(*answers, strict=True), rtol=1e-5)


def test_the_rate_falls_from_alpha_to_min_alpha(sentences, monkeypatch):
    rates, plain = [], CpuEngine.train
    monkeypatch.setattr(CpuEngine, "train", lambda *given: rates.extend(given[1].rates) or plain(*given))
    Word2Vec(sentences, alpha=0.03, min_alpha=0.01, **QUICK)
    np.testing.assert_allclose(rates, np.linspace(0.03, 0.01, len(rates)), atol=2e-4)


def test_a_short_text_touches_few_rows_and_draws_its_noise_from_all_words():
    model = Word2Vec(sample=0, **QUICK)
    model.build_vocab_from_freq(dict.fromkeys(range(5000), 10))
    before = model.wv.vectors.copy()
    assert train(model, [[3, 4000, "unknown", 5] * 9]) == (54, 72)
    assert np.flatnonzero((model.wv.vectors != before).any(axis=1)).tolist() == sorted(
        map(model.wv.get_index, [3, 4000, 5])
    )
    assert 10 < model.syn1neg.any(axis=1).sum() < 300


def test_pretrained_vectors_can_be_locked(sentences, tmp_path):
    w2v.Vectors(["king", "absent"], np.ones((2, 16))).save(tmp_path / "v.txt")
    model = Word2Vec(hs=1, **QUICK)
    model.build_vocab(sentences)
    model.wv.intersect_word2vec_format(tmp_path / "v.txt")
    train(model, sentences)
    assert (model.wv["king"] == 1).all() and np.abs(model.wv["queen"]).max() > 1 / 16


def test_ctrl_c_keeps_what_was_learned_and_divergence_does_not(sentences, monkeypatch):
    model = Word2Vec(sentences, **QUICK)
    before, plain = model.wv.vectors.copy(), fitting.Fit.train
    with pytest.raises(ValueError, match=r"alpha=0\.025"):
        train(model, sentences, start_alpha=1e4)
    assert np.array_equal(model.wv.vectors, before)

    def one_epoch(self, _, *rates):
        plain(self, range(1), *rates)
        raise KeyboardInterrupt

    monkeypatch.setattr(fitting.Fit, "train", one_epoch)
    with pytest.raises(KeyboardInterrupt):
        train(model, sentences, start_alpha=0.025)
    assert not np.array_equal(model.wv.vectors, before)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"colour": 5}, "colour"),
        ({"cbow_mean": 0}, "cbow_mean=0"),
        ({"null_word": 1}, "null_word"),
        ({"vector_size": 0}, "^`vector_size=` must"),
        ({"negative": -1}, "^`negative=` must"),
        ({"workers": 0}, "^`workers=` must"),
        ({"alpha": 0}, "^alpha= must"),
        ({"negative": 0}, "hs=0 and negative=0"),
        ({"batch_words": 5}, "batch_words= has no effect"),
        ({"callbacks": [CallbackAny2Vec()]}, "callbacks="),
        ({"sentences": "corpus.txt"}, "corpus_file="),
        ({"sentences": ["the cat", "a dog"]}, "letters"),
        ({"sentences": [["too", "few"]]}, "min_count=5"),
        ({"sentences": [["alone"]] * 9}, "nothing was trained"),
    ],
)
@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_no_argument_is_ignored_in_silence(kind, options, cause):
    with pytest.raises((TypeError, ValueError, RuntimeError, w2v.W2VWarning), match=cause) as raised:
        kind(**options)
    assert "--" not in str(raised.value)


def test_a_spent_generator_is_named(sentences):
    model, once = Word2Vec(**QUICK), iter(sentences)
    model.build_vocab(once)
    with pytest.raises(w2v.W2VWarning, match="only once"):
        model.train(once, total_examples=model.corpus_count, epochs=1)


@pytest.mark.parametrize("sg", [0, 1])
def test_gensims_own_model_scores_and_predicts_as_it_did(gensim, sentences, tmp_path, sg):
    theirs = gensim.models.Word2Vec(sentences, hs=1, sg=sg, **QUICK)
    theirs.save(str(tmp_path / "m"))
    ours = Word2Vec.load(tmp_path / "m")
    assert (ours.sg, ours.epochs, ours.corpus_count) == (sg, 2, len(sentences))
    np.testing.assert_allclose(ours.score(sentences[:20]), theirs.score(sentences[:20], 20), rtol=0.03)
    a, b = (dict(model.predict_output_word(["king", "no such", "crown"])) for model in (ours, theirs))
    assert a == pytest.approx(b, rel=1e-4)
    assert ours.wv.get_vecattr("king", "code").tolist() == theirs.wv.get_vecattr("king", "code").tolist()


def test_each_kind_of_file_opens_as_its_class(sample, sentences, tmp_path):
    w2v.train(sample, epochs=1, window=3, output=tmp_path / "native")
    assert Word2Vec.load(tmp_path / "native").window == 3
    assert np.array_equal(KeyedVectors.load(tmp_path / "native").vectors, w2v.load(tmp_path / "native").matrix)
    (model := Word2Vec(sentences, **QUICK)).save(tmp_path / "m")
    mapped = KeyedVectors.load(tmp_path / "m", mmap="r")
    assert type(mapped) is Word2Vec and not mapped.wv.vectors.flags.writeable
    train(mapped, sentences[:99])
    model.wv.save(tmp_path / "kv")
    with pytest.raises(AttributeError, match=r"KeyedVectors\.load"):
        Word2Vec.load(tmp_path / "kv")
    assert len(w2v.train(sample, start_from=tmp_path / "m", epochs=1)) == len(model.wv)


def test_fasttext_gives_unseen_words_a_vector_and_trains_on_from_its_own_weights(sentences, tmp_path):
    options = {"vector_size": 24, "epochs": 15, "workers": 1}
    model, plain = FastText(sentences, min_n=2, max_n=4, **options), Word2Vec(sentences, **options)
    assert "kittens" in model.wv and "kittens" not in model.wv.key_to_index
    assert model.wv.most_similar("kittens")[0][0] == "kitten" and not model.wv["猫"].any()
    model.save(tmp_path / "m")
    back = Word2Vec.load(tmp_path / "m")
    assert (type(back), back.max_n) == (FastText, 4) and np.array_equal(back.wv["kittens"], model.wv["kittens"])
    with pytest.warns(w2v.W2VWarning, match="composed"):
        assert w2v.load(tmp_path / "m").similar("kittens")[0][0] == "kitten"
    for own in (back, plain):
        own.build_vocab(renamed(sentences), update=True)
        train(own, renamed(sentences), epochs=1)
    assert np.array_equal(back.syn1neg, plain.syn1neg)
    assert "kittens" not in FastText(sentences, bucket=0, **QUICK).wv


def test_a_model_of_format_version_1_opens_whole():
    model = Word2Vec.load(Path(__file__).with_name("version-1.model"))
    assert model.wv.index_to_key == [7, "b", "a", "new"] and (model.hs, model.window, model.comment) == (1, 2, "tiny")
    assert model.wv.expandos["count"].tolist() == [15, 10, 5, 40]
    assert model.score([["a", "b", 7, "new"]])[0] == pytest.approx(-9.29653, 1e-5)
    assert model.predict_output_word(["a"])[0][1] == pytest.approx(0.656304, 1e-5)


def cut(model):
    wv = model.wv
    wv.index_to_key, wv.vectors = wv.index_to_key[1:4], wv.vectors[1:4]
    wv.key_to_index = {key: row for row, key in enumerate(wv.index_to_key)}


def narrow(model):
    model.wv.vectors, model.wv.vector_size = model.wv.vectors[:, :3], 3


def swap(model):
    model.wv = KeyedVectors(5)
    model.wv.add_vectors(["x", "y"], np.eye(2, 5))


def extend(model):
    model.wv.add_vectors([f"new{len(model.wv)}"], np.ones((1, model.wv.vectors.shape[1])))


@settings(max_examples=25)
@given(
    edits=st.lists(st.sampled_from([cut, narrow, swap, extend]), max_size=3, unique=True),
    options=st.sampled_from(OBJECTIVES),
    odd=st.sampled_from(["z", None, 7]),
)
def test_a_model_that_a_script_has_edited_is_saved_and_opens(tmp_path, edits, options, odd):
    model = Word2Vec([["a", odd, "b", "c", "d"]] * 9, **QUICK, **options)
    for edit in edits:
        edit(model)
    for saved in (model, model.wv):
        saved.save(tmp_path / "m")
        loaded = type(saved).load(tmp_path / "m")
        wv = getattr(loaded, "wv", None) if saved is model else loaded
        assert wv.index_to_key == model.wv.index_to_key and np.array_equal(wv.vectors, model.wv.vectors)


def test_two_threads_that_train_both_leave_their_work():
    texts = [[[f"{letter}{n % 5}" for n in range(50)]] * 300 for letter in "ab"]
    model = Word2Vec(sample=0, **QUICK | {"epochs": 20})
    model.build_vocab(texts[0] + texts[1])
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda text: train(model, text), texts))
    before = Word2Vec(sample=0, **QUICK)
    before.build_vocab(texts[0] + texts[1])
    assert (model.wv.vectors != before.wv.vectors).any(axis=1).all()


def test_a_query_during_training_leaves_no_stale_norms(sentences, monkeypatch):
    model, give = Word2Vec(sentences[:2000], **QUICK), fitting.Fit.give
    monkeypatch.setattr(fitting.Fit, "give", lambda *args: model.wv.most_similar("king") and give(*args))
    train(model, sentences[:2000])
    word, cosine = model.wv.most_similar("king")[0]
    assert cosine == pytest.approx(model.wv.similarity("king", word), abs=1e-5)


def test_fasttext_honours_edits_locks_and_a_reset(sentences):
    text = sentences[:500]
    model = FastText(text, **QUICK)
    model.wv.vectors_lockf = np.arange(len(model.wv)) != 3
    locked, model.wv.vectors[5] = model.wv.vectors[3].copy(), 7
    train(model, text, start_alpha=1e-6, end_alpha=1e-6)
    assert np.array_equal(model.wv.vectors[3], locked)
    assert model.wv.vectors[5].std() < 0.2 * model.wv.vectors[5].mean()
    model.reset_from(FastText(sentences[:20], min_count=1, **QUICK))
    assert train(model, sentences[:20])[0] > 0
