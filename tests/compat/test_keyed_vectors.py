import copy
import io
import pickle

import numpy as np
import pytest

import w2v
from w2v.compat import KeyedVectors

WORDS = [f"w{n}" for n in range(60)] + ["W3", 1000, 2]
MATRIX = np.random.default_rng(1).normal(size=(len(WORDS), 12)).astype(np.float32)


def made(kind=KeyedVectors):
    wv = kind(12)
    wv.add_vectors(WORDS, MATRIX)
    wv.expandos["count"] = np.arange(len(WORDS)) * 7 % 64 + 1
    return wv


def assert_alike(ours, theirs):
    if isinstance(theirs, dict):
        assert ours.keys() == theirs.keys()
        ours, theirs = list(ours.values()), [theirs[key] for key in ours]
    if isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs)
        for a, b in zip(ours, theirs, strict=True):
            assert_alike(a, b)
    elif isinstance(theirs, str):
        assert ours == theirs
    else:
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-6)


@pytest.mark.parametrize(
    "call",
    [
        lambda wv: [wv[0], wv[2], wv[1000], wv[["w1", 5]], wv.get_vector("w4", norm=True)],
        lambda wv: ["w1" in wv, "W1" in wv, 7 in wv, 999 in wv, wv.get_index("no", -3)],
        lambda wv: wv.most_similar(["w1", ("w2", 0.3), MATRIX[9]], "w3", topn=70),
        lambda wv: wv.most_similar("w1", topn=None, restrict_vocab=9),
        lambda wv: wv.most_similar("w21", clip_start=20, clip_end=26),
        lambda wv: wv.most_similar_cosmul(["w1", "w2"], ["w3"]),
        lambda wv: [wv.similar_by_vector(MATRIX[4], 3), wv.similar_by_word("w4", 3, 20)],
        lambda wv: [wv.n_similarity(["w1", "w2", "no"], ["w3"]), wv.distance("w1", 5), wv.rank("w1", "w7")],
        lambda wv: [wv.distances("w1"), wv.distances(MATRIX[0], ["w5", "w6"]), wv.closer_than("w1", "w2")],
        lambda wv: [wv.doesnt_match(WORDS[:5]), wv.rank_by_centrality(WORDS[:5], use_norm=False)],
        lambda wv: [wv.most_similar_to_given("w0", WORDS[1:9]), wv.relative_cosine_similarity("w1", "w2", 4)],
        lambda wv: wv.get_mean_vector(["w1", "no", "w2"], [2, 1, -1], pre_normalize=False),
        lambda wv: [wv.get_normed_vectors(), wv.cosine_similarities(MATRIX[0], MATRIX[:4])],
        lambda wv: [wv.wmdistance(["w1", "w1", "w2", "no"], ["w3", "w2"]), wv.wmdistance(["no"], ["w1"])],
        lambda wv: [wv.add_vectors(["w1", "x"], MATRIX[5:7]), wv.vectors, wv.most_similar("x")][1:],
        lambda wv: [wv.sort_by_descending_frequency(), wv.index_to_key, wv["w5"], wv.get_vecattr("w5", "count")][1:],
    ],
)
def test_it_answers_as_gensim_does(gensim, call):
    pytest.importorskip("ot")
    assert_alike(call(made()), call(made(gensim.models.KeyedVectors)))


@pytest.mark.parametrize("options", [{}, {"dummy4unknown": True}, {"case_insensitive": False, "restrict_vocab": 40}])
def test_it_evaluates_as_gensim_does(gensim, write, options):
    ours, theirs, random = made(), gensim.models.KeyedVectors(12), np.random.default_rng(1)
    theirs.add_vectors(WORDS[:61], MATRIX[:61])
    asked = [random.choice([*WORDS[:61]], 3, replace=False).tolist() for _ in range(200)]
    lines = [" ".join([a, b, c, theirs.most_similar([b, c], [a])[n % 2][0]]) for n, (a, b, c) in enumerate(asked)]
    path = write("q.txt", "\n".join([": one", *lines[:90], "w1 w2 w3 no", ": two", *lines[90:]]))
    options = {"restrict_vocab": 61} | options
    assert_alike(ours.evaluate_word_analogies(path, **options), theirs.evaluate_word_analogies(path, **options))
    pairs = [f"{a}\t{b}\t{theirs.similarity(a, b) + random.normal():.1f}" for a, b, _ in asked]
    path = write("p.txt", "\n".join([*pairs, "w1\tno\t3"]))
    assert_alike(ours.evaluate_word_pairs(path, **options), theirs.evaluate_word_pairs(path, **options))


def test_queries_see_edits():
    wv = made()
    wv.most_similar("w1")
    wv["w2"] = 0.01 * wv["w1"]
    assert wv.most_similar("w1")[0] == ("w2", pytest.approx(1))
    wv.vectors[5] = 0.001 * wv["w3"]
    wv.fill_norms(force=True)
    assert wv.most_similar("w3")[0] == ("w5", pytest.approx(1))
    wv.vectors = wv.vectors[::-1].copy()
    assert wv.most_similar(wv[7])[0] == ("w7", pytest.approx(1))


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_keys_of_any_kind_and_their_attributes_survive_saving(tmp_path, dtype):
    keys = ["a b", "", "7", -3, np.int64(12), (1, "x"), 2.5]
    wv = KeyedVectors(3, count=9, dtype=dtype)
    for n, key in enumerate(keys):
        wv.add_vector(key, np.full(3, 1 / (n + 3)))
        wv.set_vecattr(key, "count", [3, 9, 1, 20, 7, 7, 8][n])
        wv.set_vecattr(key, "tag", "noun" * n)
    wv.save(file := io.BytesIO())
    (tmp_path / "kv").write_bytes(file.getvalue())
    back = KeyedVectors.load(tmp_path / "kv")
    assert back.index_to_key == keys and back.vectors.dtype == dtype
    assert np.array_equal(back.vectors, wv.vectors[:7]) and back.vectors.flags.writeable
    assert (back.get_vecattr(12, "count"), back.get_vecattr(-3, "tag")) == (7, "nounnounnoun")
    assert w2v.load(tmp_path / "kv", limit=2).words == ["-3", ""]


@pytest.mark.parametrize(("keys", "cause"), [([1, "1"], "both written"), ([object(), "a"], "cannot be saved")])
def test_keys_that_a_file_cannot_tell_apart_are_refused(tmp_path, keys, cause):
    wv = KeyedVectors(12)
    wv.add_vectors(keys, MATRIX[:2])
    with pytest.raises(ValueError, match=cause):
        wv.save(tmp_path / "kv")


def test_made_up_counts_are_not_passed_on_as_real(tmp_path):
    w2v.Vectors(WORDS, MATRIX).save(tmp_path / "v.txt")
    wv = KeyedVectors.load_word2vec_format(tmp_path / "v.txt")
    assert wv.get_vecattr("w0", "count") == len(WORDS)
    wv["new"] = MATRIX[0]
    assert wv.to_w2v().counts is None and made().to_w2v().counts[0] == 64


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("name", ["v", "v.gz"])
def test_exports_move_both_ways_with_their_counts(gensim, tmp_path, binary, name):
    paths, kinds = [str(tmp_path / name), str(tmp_path / "counts")], (KeyedVectors, gensim.models.KeyedVectors)
    for writer, reader in (kinds, kinds[::-1]):
        made(writer).save_word2vec_format(*paths, binary, total_vec=2 * len(WORDS))
        made(writer).save_word2vec_format(*paths, binary, write_header=False, prefix="é", append=True)
        back = reader.load_word2vec_format(*paths, binary)
        assert back.index_to_key[0] == "w9" and back.get_vecattr("éw9", "count") == 64
        assert np.array_equal(back[["w5", "éw6"]], MATRIX[5:7])


def test_errors_have_the_usual_kinds_and_name_arguments(tmp_path, write):
    for load in (KeyedVectors.load, KeyedVectors.load_word2vec_format):
        with pytest.raises(FileNotFoundError):
            load(tmp_path / "nothing")
    with pytest.raises(EOFError, match="limit=1` "):
        KeyedVectors.load_word2vec_format(write("cut", "2 2\na 1 2\n"))
    assert "für" in KeyedVectors.load_word2vec_format(write("l", b"1 2\nf\xfcr 1 2\n"), encoding="latin-1")
    with pytest.raises(KeyError, match="nope"):
        made().most_similar("nope")


def test_it_can_be_copied_and_sent_to_another_process():
    for twin in (copy.deepcopy(made()), pickle.loads(pickle.dumps(made()))):  # noqa: S301
        assert twin.most_similar("w1") == made().most_similar("w1")


@pytest.mark.parametrize("function", ["most_similar", "most_similar_cosmul"])
def test_analogies_are_scored_by_the_answers_of_the_function_that_is_named(function, write):
    """gensim takes the argument and ignores it, so it is no guide here."""
    wv, random = KeyedVectors(MATRIX.shape[1]), np.random.default_rng(1)
    wv.add_vectors([f"w{n}" for n in range(len(MATRIX))], MATRIX)
    asked = [tuple(random.choice(wv.index_to_key, 3, replace=False)) for _ in range(40)]
    right = [(a, b, c, getattr(wv, function)([b, c], [a])[0][0]) for a, b, c in asked]
    wrong = [(a, b, c, getattr(wv, function)([b, c], [a])[1][0]) for a, b, c in asked[:10]]
    path = write("questions.txt", ": all\n" + "".join(" ".join(question) + "\n" for question in right + wrong))
    accuracy, (section, _) = wv.evaluate_word_analogies(path, case_insensitive=False, similarity_function=function)
    assert (accuracy, section["correct"], section["incorrect"]) == (0.8, right, wrong)
