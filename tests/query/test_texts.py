from dataclasses import replace

import numpy as np
import pytest

import w2v
from w2v import W2VError, W2VWarning


def test_a_text_is_the_mean_of_its_known_words_and_rows_stay_in_step(model):
    vectors = model(["a", "b", "new_york", "new"], [[3, 0], [0, 3], [5, 5], [-1, -1]], phrases=[("new", "york")])
    with pytest.warns(W2VWarning, match="2 of 4 lines"):
        found = vectors.embed(["A, a; b? zzz", "", "zzz", "New York"])
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, [[2, 1], [0, 0], [0, 0], [5, 5]])


def test_sif_weighs_by_frequency_and_takes_out_the_common_direction(model):
    vectors = model(["the", "up", "down"], [[1, 0], [0, 1], [0, -1]], counts=[998, 1, 1])
    # "up" is 0.001 of the corpus, so its weight is 1/2. The common direction is that of "the".
    np.testing.assert_allclose(vectors.embed(["the up"], weighting="sif"), [[0, 0.25]], atol=1e-6)


def test_a_row_depends_on_its_own_line_alone(topics):
    alone, together = (topics.embed(texts, weighting="sif") for texts in (["a1 b1"], ["a1 b1", "c1", "c2 d2"]))
    np.testing.assert_array_equal(alone[0], together[0])


def test_other_tools_vectors_are_taken_for_ordinary_words_unless_told_otherwise():
    vectors = w2v.Vectors(["hello", "Paris", "SKU-1"], np.eye(3))
    assert vectors.embed(["Hello, Paris!"]).tolist() == [[0.5, 0.5, 0]]
    assert vectors.embed(["SKU-1"], tokenizer="whitespace").tolist() == [[0, 0, 1]]


@pytest.mark.parametrize("texts", ["a1 b1", [[1.5]], [b"a1"], [1.5]])
def test_only_a_list_of_strings_is_taken(topics, texts):
    with pytest.raises(W2VError, match="Pass a list"):
        topics.embed(texts)


@pytest.mark.parametrize("gap", [" ", ","])
@pytest.mark.slow
def test_a_long_text_takes_little_more_memory_than_itself(model, memory_within, gap):
    vectors, text = model(["ab", "cd"]), f"ab{gap}cd{gap}cd{gap}" * 1_200_000
    with memory_within(70e6):
        np.testing.assert_allclose(vectors.embed([text]), vectors.embed(["ab cd cd"]), atol=1e-6)


def test_token_lists_are_taken_as_they_are(model):
    vectors = model(["new york", "7", "a_b"], phrases=[("a", "b")])
    expected = [vectors.matrix[:2].mean(axis=0), vectors["a_b"]]
    np.testing.assert_allclose(vectors.embed([["new york", 7], vectors.tokenize("A, b!")]), expected, atol=1e-6)


def test_a_tables_rows_keep_their_places(topics, cli, write, tmp_path):
    pandas = pytest.importorskip("pandas")
    topics.save(tmp_path / "model.w2v")
    path = write("t.csv", 'id,text\n1,"a1\nb1"\n,\n\n3,c1\n')
    assert cli("embed", path, "--field", "text").returncode == 0
    with pytest.warns(W2VWarning, match="1 of 3"):
        expected = topics.embed(["a1 b1", "", "c1"])
        assert np.array_equal(topics.embed(pandas.read_csv(path), field="text"), expected)
    assert np.array_equal(np.load(tmp_path / "embeddings.npy"), expected)
    with pytest.raises(W2VError, match="field="):
        topics.embed(pandas.read_csv(path))


@pytest.mark.filterwarnings("ignore::w2v.W2VWarning")
@pytest.mark.parametrize("end", ["", "\n"])
def test_a_file_in_small_blocks_gives_each_lines_mean_with_phrases_and_subwords(language, write, monkeypatch, end):
    for module in ("io.decoding", "corpus.count"):
        monkeypatch.setattr(f"w2v.{module}.BLOCK_BYTES", 200)
    record, random = language.vectors.with_subwords()._model, np.random.default_rng(1)
    a, b = record.words[:2]
    vectors = w2v.Vectors._of(replace(record, words=[*record.words[:-1], f"{a}_{b}"], phrases=[(a, b), (b, "123")]))

    def vector_of(word):
        return vectors._lexicon.vectors([vectors._lexicon.match(word)])[0]

    pool = [a, b, a.upper(), "123", *record.words[2:9], *language.unseen[:5]]
    lines = ["", *(" ".join(random.choice(pool, size)) for size in random.integers(40, size=50)), a]
    matrix, coverage = vectors.embed_file(write("a.txt", "\n".join(lines) + end))
    for row, line in zip(matrix, lines, strict=True):
        words = [
            word for token in vectors.tokenize(line) for word in token.replace("_123", "").split() if word != "123"
        ]
        np.testing.assert_allclose(row, np.mean([vector_of(word) for word in words] or [0], axis=0), atol=1e-5)
    assert coverage["composed_tokens"] == sum(word in language.unseen for line in lines for word in line.split())
