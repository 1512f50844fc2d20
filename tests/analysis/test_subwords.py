from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import w2v
from w2v.analysis import subwords as solver
from w2v.analysis.subwords import _are_heads, add_subwords, design
from w2v.model.matrices import unit
from w2v.model.subwords import Subwords
from w2v.model.words import Words
from w2v.text.ngrams import ngrams

pytestmark = pytest.mark.filterwarnings("ignore:.*subwords")


@pytest.fixture(scope="module")
def fitted(language):
    return language.vectors.with_subwords()


def likeness(a, b):
    return (unit(np.float32(a)) * unit(np.float32(b))).sum(axis=1)


@pytest.mark.parametrize("dim", [1, 70])
def test_the_solver_equals_a_dense_solve_over_every_ngram(language, monkeypatch, dim):
    monkeypatch.setattr(solver, "PASSES", 40)
    monkeypatch.setattr("w2v.analysis.subwords._RUN", 50)
    words, random = Words.of([*language.vectors.words, "aaaaaaa", ""]), np.random.default_rng(1)
    y, diagonal = (
        random.normal(size=(len(words), dim)).astype(np.float32),
        random.uniform(0.5, 3, len(words)).astype(np.float32),
    )
    sparse, found = design(words, y), ngrams(words.data, words.offsets)
    a = np.zeros((len(words), len(sparse.keys)))
    a[found.words, np.searchsorted(sparse.keys, found.keys)] = 1
    a /= np.sqrt(a @ sparse.variance_of).clip(1e-9)[:, None]
    exact = np.linalg.solve(a * sparse.variance_of @ a.T + np.diag(diagonal), y)
    x, g = solver.solve(sparse, y, diagonal, 2, lambda _: None)
    assert len(g) < len(sparse.keys) / 2
    np.testing.assert_allclose(x[:-1], exact[:-1], atol=1e-3)
    np.testing.assert_allclose(g[sparse.column_of], a.T @ exact, atol=1e-3)


def test_letters_that_come_with_a_meaning_count_for_more_than_letters_that_do_not():
    words = Words.of([f"{start}{middle}{start}" for middle in ("qqq", "zzz") for start in "abcdef"])
    vectors = np.float32([*[np.eye(7)[6]] * 6, *np.eye(7)[:6]])
    sparse, alone = design(words, vectors), Words.of(["qqq", "zzz"])
    shared, chance = sparse.variance_of[
        np.searchsorted(sparse.keys, ngrams(alone.data, alone.offsets, (3, 3)).keys[1::3])
    ]
    assert shared > 2 * chance


def test_directions_that_the_ngrams_crowd_into_are_evened_out(language, monkeypatch):
    def share_of_the_first_directions(matrix):
        variances = np.linalg.svd(unit(matrix) - unit(matrix).mean(axis=0), compute_uv=False) ** 2
        return variances[:3].sum() / variances.sum()

    def shares():
        vectors = language.vectors.with_subwords()
        return np.array(
            [share_of_the_first_directions(rows) for rows in (vectors.matrix, vectors.vector(language.unseen))]
        )

    evened = shares()
    monkeypatch.setattr("w2v.analysis.subwords.EVENING", 0)
    assert (evened < 0.95 * shares()).all()


def test_rare_words_come_nearer_to_the_truth_and_keep_their_length(language, fitted):
    rare = language.vectors.words[-100:]
    truth = [language.truth[word] for word in rare]
    assert likeness(fitted.matrix[-100:], truth).mean() > likeness(language.vectors.matrix[-100:], truth).mean() + 0.15
    np.testing.assert_allclose(fitted._model.norms, language.vectors._model.norms, rtol=1e-5)


@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (2, 1e-4), (2, 1e5)])
@pytest.mark.parametrize("keep", [False, True])
def test_unseen_words_land_where_they_belong_whatever_the_vectors_mean_and_size(language, shift, scale, keep):
    plain = w2v.Vectors(language.vectors.words, scale * (language.vectors.matrix + shift))
    vectors = plain.with_subwords(keep_vectors=keep)
    composed = np.array([vectors.vector(word) for word in language.unseen])
    truth = np.array([language.truth[word] for word in language.unseen])
    assert (
        likeness(composed, truth + shift).mean() > 0.8
        and likeness(composed - composed.mean(axis=0), truth).mean() > 0.75
    )
    assert 0.6 < np.median(np.linalg.norm(composed, axis=1)) / np.median(plain._model.norms) < 1.5
    assert np.array_equal(vectors.matrix, plain.matrix) == keep


def test_questions_compose_and_say_so_but_look_ups_stay_exact(language, fitted):
    word = language.unseen[0]
    with pytest.warns(w2v.W2VWarning, match=f"'{word.upper()}' is not in the model. Using a vector composed"):
        assert fitted.similar(word.upper(), top=1, rank="cosine")[0][0][:6] == word[:6]
    assert fitted.analogy(fitted.words[0], fitted.words[1], word) and word not in fitted
    np.testing.assert_allclose(
        fitted.vector(f"{fitted.words[0]} {word}"), (fitted.matrix[0] + fitted.vector(word)) / 2, atol=1e-6
    )
    with pytest.raises(KeyError):
        fitted[word]
    with pytest.raises(KeyError, match="No subword of it is known"):
        fitted.vector("東京都")


def test_texts_take_in_composed_words(language, fitted, caplog):
    known, word = fitted.words[0], language.unseen[0]
    with caplog.at_level("INFO", "w2v"):
        rows = fitted.embed([f"{known} {word} {word} 東京都", word])
    np.testing.assert_allclose(rows, [(fitted[known] + 2 * fitted.vector(word)) / 3, fitted.vector(word)], atol=1e-6)
    assert "knows 1 of the 5 words (20.0%). 3 more were composed" in caplog.text


@pytest.mark.parametrize("case_sensitive", [False, True])
def test_evaluation_counts_composed_pairs_apart(language, fitted, write, case_sensitive):
    words = [*fitted.words[:40], *language.unseen[:10], "東京都"]
    pairs = [(word, other) for word in words for other in fitted.words[60:70]]
    gold = likeness([language.truth.get(a, np.ones(24)) for a, _ in pairs], [language.truth[b] for _, b in pairs])
    path = write("pairs.tsv", "".join(f"{a}\t{b}\t{score:.3f}\n" for (a, b), score in zip(pairs, gold, strict=True)))
    scores = fitted.evaluate(path, case_sensitive=case_sensitive)
    assert (scores["answered"], scores["segmented"], scores["composed"], scores["total"]) == (400, 0, 100, 510)
    assert scores["spearman"] == scores["with_segments"]["spearman"] != scores["with_subwords"]["spearman"] > 0.7


def test_subwords_go_through_saving_cutting_normalising_and_turning(language, fitted, tmp_path):
    word = language.unseen[0]
    fitted.save(tmp_path / "m")
    fitted.save(tmp_path / "unit", normalize=True)
    assert np.array_equal(w2v.load(tmp_path / "m", limit=5).vector(word), fitted.vector(word))
    np.testing.assert_allclose(w2v.load(tmp_path / "unit").vector(word), unit(fitted.vector(word)[None])[0], atol=1e-6)
    turned = fitted.aligned_to(w2v.Vectors(fitted.words, fitted.matrix[:, ::-1]))
    np.testing.assert_allclose(turned.vector(word), fitted.vector(word)[::-1], atol=0.01)


def test_the_number_of_threads_changes_nothing(language):
    wide = w2v.Vectors(language.vectors.words, np.tile(language.vectors.matrix, 7))._model
    one, three = (add_subwords(wide, threads=threads) for threads in (1, 3))
    assert np.array_equal(one.vectors, three.vectors) and np.array_equal(one.subwords.table, three.subwords.table)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("matrix", [[[1]], [[1, 2], [1, 2]], [[1, 0], [0, 0], [0, 3]], [[1e30, 0], [0, 1e-20]]])
def test_the_smallest_models_take_subwords(tmp_path, matrix):
    w2v.Vectors(["cat", "cats", ""][: len(matrix)], matrix).with_subwords().save(tmp_path / "m")
    vectors = w2v.load(tmp_path / "m")
    assert np.array_equal(vectors.matrix.any(axis=1), np.any(matrix, axis=1))
    assert np.isfinite(vectors.vector("catz")).all()


@pytest.mark.parametrize("kind", ["input", "combined"])
@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("tied", [False, True])
def test_a_model_with_subwords_continues_from_its_trained_weights(sample, write, kind, freeze, tied):
    quick = {"epochs": 3, "threads": 1, "tied": tied}
    plain, refined = (w2v.train(sample, dim=16, vectors=kind, subwords=wanted, **quick) for wanted in (False, True))
    text = write("new.txt", sample.read_text().replace(" king ", " monarch "))
    from_plain, continued = (w2v.train(text, start_from=start, freeze=freeze, **quick) for start in (plain, refined))
    assert np.array_equal(continued._model.w_out, from_plain._model.w_out)
    assert continued.info()["settings"]["vectors"] == kind
    assert continued.similar("monarchs", top=1)[0][0] == "monarch"
    assert np.array_equal([continued[word] for word in refined], refined.matrix) == freeze
    if freeze or tied:
        trained = from_plain.matrix if kind == "input" or tied else from_plain._model.w_in
        assert np.allclose(continued._model.w_in, trained, rtol=0, atol=1e-5 if tied else 0)


def test_a_saved_model_with_subwords_and_a_rank_still_opens():
    vectors = w2v.load(Path(__file__).parents[1] / "formats" / "version-1-subwords.w2v")
    assert (vectors.info()["rank"], vectors.info()["subwords"]) == ("reliable", 19)
    np.testing.assert_allclose(vectors.vector("catz"), [0.84393, -0.25219, 0.66114], atol=1e-5)


def test_a_words_beginning_counts_for_more_than_its_middle_and_its_end_for_less():
    word = Words.of(["abcdef"])
    sparse, found = design(word, np.ones((1, 4), np.float32), (3, 3)), ngrams(word.data, word.offsets, (3, 3))
    variances = sparse.variance_of[np.searchsorted(sparse.keys, found.keys)]
    assert variances[found.first] > variances[~found.first & ~found.last].mean() > variances[found.last]


def test_any_number_of_threads_fits_the_same_subwords(language, monkeypatch):
    monkeypatch.setattr("w2v.analysis.subwords._RUN", 50)
    one, many = (add_subwords(language.vectors._model, threads=threads) for threads in (1, 5))
    assert np.array_equal(one.vectors, many.vectors) and np.array_equal(one.subwords.table, many.subwords.table)


def test_a_well_known_word_moves_less_than_a_rare_one(language):
    moved = [
        likeness(*(one.vectors for one in (record, add_subwords(record))))[100]
        for count in (3, 3000)
        for record in [replace(language.vectors._model, counts=np.full(len(language.vectors), count))]
    ]
    assert 1 - moved[0] > 1.5 * (1 - moved[1])


def test_a_typo_finds_the_word_that_was_meant_but_not_in_an_earlier_model(language, tmp_path):
    counts = np.full(len(language.vectors), 50)
    w2v.Vectors._of(add_subwords(replace(language.vectors._model, counts=counts))).save(tmp_path / "m.w2v")
    vectors, words = w2v.load(tmp_path / "m.w2v"), language.vectors.words[60:100]
    typos = [word[0] + word[2] + word[1] + word[3:] for word in words if word[1] != word[2]]
    with pytest.warns(w2v.W2VWarning, match=f"Did you mean '{words[0]}'"):
        assert [vectors.similar(typo)[0][0] for typo in typos] == [word for word in words if word[1] != word[2]]
    np.testing.assert_allclose(vectors.embed([[typo] for typo in typos]), vectors.vector(typos), atol=1e-5)
    subwords = replace(vectors._model.subwords, mends_typos=False)
    earlier = w2v.Vectors._of(replace(vectors._model, subwords=subwords))
    np.testing.assert_allclose(earlier.vector(typos[0]), subwords.compose(typos[0])[0], atol=1e-6)


def test_nonsense_is_called_a_guess(language, fitted):
    with pytest.warns(w2v.W2VWarning) as said:
        fitted.vector(["zzzzzzzzito", language.unseen[0]])
    assert ["only a guess" in str(one.message) for one in said] == [True, False]


@pytest.mark.parametrize("sizes", [(3, 6), (1, 4), (0, 2), (5, 9)])
def test_a_words_ngrams_are_counted_without_being_cut(sizes):
    for word in ("a", "猫が", "language"):
        alone = Words.of([word])
        assert Subwords(sizes, None).count_in(word) == len(ngrams(alone.data, alone.offsets, sizes).keys)


def test_short_korean_words_share_their_stem():
    vectors = w2v.Vectors(
        ["먹고", "먹는", "가고", "가는"], [[1, 0.1], [1, -0.1], [-1, 0.1], [-1, -0.1]]
    ).with_subwords()
    assert {word for word, _ in vectors.similar("먹다", top=2)} == {"먹고", "먹는"}


def test_an_unseen_form_follows_its_stem_more_than_its_ending(language, monkeypatch):
    def by_ending():
        vectors = language.vectors.with_subwords()
        alike = [word for word in language.unseen if word.endswith("esta")]
        return likeness(vectors.vector(alike[1:]), vectors.vector(alike[:-1])).mean()

    now = by_ending()
    monkeypatch.setattr("w2v.analysis.subwords.ENDING", 1)
    assert now < by_ending()


def test_the_commonest_word_of_a_stem_is_its_head():
    words = ["doctor", "big", "doctorate", "document", "doctors", "bigger"]
    assert _are_heads(words) == [True, True, False, True, False, True]
