import copy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import w2v
from w2v.compat import Doc2Vec, KeyedVectors, TaggedDocument, TaggedLineDocument

QUICK = {"vector_size": 16, "epochs": 10, "min_count": 1, "sample": 0, "workers": 1}
pytestmark = pytest.mark.filterwarnings("error::w2v.W2VWarning")


def about(topic, seed):
    return [f"t{topic}w{word}" for word in np.random.default_rng(seed).integers(30, size=40)]


DOCUMENTS = [TaggedDocument(about(number % 5, number), [number]) for number in range(200)]


@pytest.fixture(scope="module")
def model():
    return Doc2Vec(
        [TaggedDocument(words, [n, f"topic{n % 5}"]) for words, (n,) in DOCUMENTS], dm=0, dbow_words=1, **QUICK
    )


@pytest.mark.parametrize("mode", [{"dm": 0}, {"window": 2}, {"dm": 0, "hs": 1, "negative": 0}])
def test_documents_old_and_new_are_nearest_to_their_own_topic(mode):
    model = Doc2Vec(DOCUMENTS, **QUICK | mode)
    for topic in range(5):
        for query in (topic, model.infer_vector(about(topic, 999))):
            assert [tag % 5 for tag, _ in model.dv.most_similar([query], topn=5)] == [topic] * 5


def test_a_number_is_its_own_row_and_strings_follow():
    model = Doc2Vec([TaggedDocument(["a", "b"], ["x", 3]), TaggedDocument([], [np.int64(1), "a"])], **QUICK)
    assert (model.dv.index_to_key, model.dv.key_to_index) == ([0, 1, 2, 3, "x", "a"], {"x": 4, "a": 5})
    assert np.array_equal(model[["a", "x", 3]], [model.wv["a"], model.dv.vectors[4], model.dv.vectors[3]])
    before, more = model.dv["x"].copy(), [TaggedDocument(["a", "b"], [5, "y"])]
    with pytest.warns(w2v.W2VWarning, match="no vector for 2 tags, such as 5"):
        model.train(more, total_examples=1, epochs=1)
    model.build_vocab(more, update=True)
    assert model.dv.index_to_key == [*range(6), "x", "a", "y"] and np.array_equal(model.dv["x"], before)


def test_a_string_in_place_of_the_list_of_tags_is_one_tag():
    assert Doc2Vec([TaggedDocument(["a", "b"], "doc1")], **QUICK).dv.index_to_key == ["doc1"]


def test_init_sims_scales_the_documents_and_leaves_the_words(model):
    scaled = copy.deepcopy(model)
    scaled.init_sims(replace=True)
    assert np.allclose(scaled.dv.vectors, model.dv.get_normed_vectors())
    assert np.array_equal(scaled.wv.vectors, model.wv.vectors)


COUNTED = [TaggedDocument(["a", "b", "c"], ["x", 1]), TaggedDocument([], ["y"]), TaggedDocument(["a"], ["y", 0])]


def counts_of(model, tags="xy"):
    return [(model.dv.get_vecattr(tag, "doc_count"), model.dv.get_vecattr(tag, "word_count")) for tag in tags]


def test_a_tags_counts_are_saved_and_grow_with_an_update(tmp_path):
    Doc2Vec(COUNTED, **QUICK).save(tmp_path / "m")
    model, other = Doc2Vec.load(tmp_path / "m"), Doc2Vec(**QUICK)
    other.reset_from(model)
    assert counts_of(model) == counts_of(other) == [(1, 3), (2, 1)]
    model.build_vocab([TaggedDocument(["a", "b"], [4, "z", "x"])], update=True)
    assert counts_of(model, "xyz") == [(2, 5), (2, 1), (1, 2)]
    model.build_vocab(COUNTED)
    assert counts_of(model) == [(1, 3), (2, 1)]


def test_tags_are_counted_and_written_in_the_order_of_gensim(gensim, tmp_path):
    found = []
    for kind in (Doc2Vec, gensim.models.Doc2Vec):
        model = kind(COUNTED, **QUICK)
        model.save_word2vec_format(str(tmp_path / "v.txt"), doctag_vec=True, word_vec=False)
        order = KeyedVectors.load_word2vec_format(tmp_path / "v.txt").index_to_key
        found.append((counts_of(model, [0, 1, "x", "y"]), order, model.estimated_lookup_memory()))
    assert found[0] == found[1]


def test_dbow_needs_no_window(tmp_path):
    Doc2Vec(DOCUMENTS, dm=0, window=0, **QUICK).save(tmp_path / "m")
    model = Doc2Vec.load(tmp_path / "m")
    assert model.window == 0
    for query in (3, model.infer_vector(about(3, 999))):
        assert [tag % 5 for tag, _ in model.dv.most_similar([query], topn=5)] == [3] * 5


def test_inference_is_the_same_every_time_and_in_every_process(model, tmp_path):
    model.save(tmp_path / "m")
    first = model.infer_vector(about(1, 7))
    code = f"from w2v.compat import Doc2Vec; print(Doc2Vec.load('m').infer_vector({about(1, 7)}).tolist())"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.strip() == str(first.tolist()) == str(model.infer_vector([*about(1, 7), "unknown"]).tolist())
    assert model.similarity_unseen_docs(about(1, 7), about(1, 8)) > model.similarity_unseen_docs(
        about(1, 7), about(2, 8)
    )
    with pytest.warns(w2v.W2VWarning, match="no word that the model knows"):
        assert not model.infer_vector(["unknown"]).any()


def test_it_is_saved_whole(model, tmp_path):
    model.save(tmp_path / "m")
    loaded = Doc2Vec.load(tmp_path / "m", mmap="r")
    assert str(loaded) == str(model) == "Doc2Vec<dbow+w,d16,n5,w5>"
    assert (loaded.dv.index_to_key, loaded.dv.key_to_index) == (model.dv.index_to_key, model.dv.key_to_index)
    assert np.array_equal(loaded.dv.vectors, model.dv.vectors)
    loaded.train(DOCUMENTS[:1], total_examples=1, epochs=1)
    assert (loaded.dv.vectors != model.dv.vectors).any(axis=1).tolist() == [True] + [False] * 204
    with pytest.warns(w2v.W2VWarning, match="Only its word vectors"):
        assert len(w2v.load(tmp_path / "m")) == 150
    model.save_word2vec_format(tmp_path / "v.txt", doctag_vec=True)
    assert np.array_equal(KeyedVectors.load_word2vec_format(tmp_path / "v.txt")[["*dt_7", "t0w1"]], model[[7, "t0w1"]])


def test_word_vectors_that_were_never_trained_answer_no_query(tmp_path):
    Doc2Vec(DOCUMENTS, dm=0, vector_size=8, epochs=1).save(tmp_path / "m")
    with pytest.raises(w2v.W2VError, match="never trained"):
        w2v.load(tmp_path / "m")


def test_the_file_of_version_1_opens():
    model = Doc2Vec.load(Path(__file__).with_name("version-1.doc2vec"))
    assert (model.dv.index_to_key, model.dbow, model.infer_vector(["a"]).shape) == ([0, 1, "x"], True, (2,))


def test_a_file_has_a_document_on_each_line_blank_ones_too(write):
    path = write("lines.txt", "a b\n\nb c\n")
    assert list(TaggedLineDocument(path)) == [(["a", "b"], [0]), ([], [1]), (["b", "c"], [2])]
    assert len(Doc2Vec(corpus_file=path, **QUICK).dv) == 3


@pytest.mark.parametrize("options", [{"dm": 0}, {"dm": 0, "hs": 1, "negative": 0}])
def test_gensims_file_opens_with_its_documents(gensim, tmp_path, options):
    theirs = gensim.models.Doc2Vec([TaggedDocument(w, [n, f"s{n}"]) for w, (n,) in DOCUMENTS], **QUICK | options)
    theirs.save(str(tmp_path / "m"), sep_limit=0)
    ours = Doc2Vec.load(tmp_path / "m")
    assert (ours.dv.index_to_key, ours.dv.key_to_index) == (theirs.dv.index_to_key, theirs.dv.key_to_index)
    assert np.array_equal(ours.dv.vectors, theirs.dv.vectors)
    one, other = (model.infer_vector(about(3, 999)) for model in (ours, theirs))
    assert one @ other > 0.95 * np.linalg.norm(one) * np.linalg.norm(other)


@pytest.mark.parametrize("version", ["0.12.4", "1.0.1", "3.4.0"])
def test_older_gensims_files_open(gensim, version):
    model = Doc2Vec.load(gensim.test.utils.datapath(f"old_d2v_models/d2v_{version}.mdl"))
    assert model.dv.vectors.shape == (2, 4) and model.infer_vector(model.wv.index_to_key).any()


def test_what_cannot_be_done_is_named(model):
    with pytest.raises(ValueError, match="dm_concat=1"):
        Doc2Vec(dm_concat=1)
    with pytest.raises(TypeError, match="TaggedDocument"):
        Doc2Vec([["a", "b"]])
    with pytest.raises(TypeError, match="list of tokens"):
        model.infer_vector("a b")
    with pytest.raises(ValueError, match="window="):
        Doc2Vec(dm=0, dbow_words=1, window=0)
    cut = copy.deepcopy(model)
    cut.syn1neg = cut.syn1neg[:3]
    with pytest.raises(RuntimeError, match="output weights"):
        cut.infer_vector(["t0w1"])
