"""The linear part: its kernel, its features, and what it adds to the vectors."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import w2v
from w2v.classify import linear
from w2v.classify.tfidf import BETWEEN, ngram_keys
from w2v.corpus.bags import Bags
from w2v.jit.simd import aligned
from w2v.layers import dual_step

QUICK = {"dim": 16, "threads": 1}
HERE = Path(__file__).parent


@pytest.fixture(scope="module")
def classifier(topical):
    return w2v.classify.train(texts=topical.texts, label=topical.topics, **QUICK)


def problem(labels):
    """Return 30 texts of 40 features as a dense matrix and a sparse one, and each text's labels both ways too."""
    random = np.random.default_rng(labels)
    dense = (random.random((30, 40)) * (random.random((30, 40)) < 0.3)).astype(np.float32)
    is_label = random.random((30, labels)) < 0.3
    starts, columns = np.append(0, (dense > 0).sum(axis=1).cumsum()), np.nonzero(dense)[1].astype(np.int32)
    own = np.nonzero(is_label)[1].astype(np.int32)
    targets = Bags(np.append(0, is_label.sum(axis=1).cumsum()), np.stack([own, np.ones_like(own)], axis=1))
    return dense, linear.Sparse(starts, columns, dense[dense > 0]), is_label, targets


@pytest.mark.parametrize(("labels", "first"), [(3, 0), (40, 16)])
def test_the_steps_equal_the_layers(labels, first):
    dense, x, is_label, targets = problem(labels)
    order, width = np.tile(np.random.default_rng(1).permutation(30), 2), labels - first
    weights, alphas = aligned(40, width), aligned(30, width)
    linear.ascend(order, np.arange(30), x, targets, first, weights, alphas, aligned(1, width), 0.5 / 0.7)
    plain, plain_alphas = np.zeros((40, width)), np.zeros((30, width))
    for text in order:
        dual_step(plain, plain_alphas[text], dense[text], np.where(is_label[text, first:], 1.0, -1.0), 0.7)
    np.testing.assert_allclose(weights[:, :width], plain, atol=1e-5)
    np.testing.assert_allclose(alphas[:, :width], plain_alphas, atol=1e-5)


def test_the_margins_are_those_of_scikit_learns_svm_on_any_number_of_threads(monkeypatch):
    svm = pytest.importorskip("sklearn.svm")
    monkeypatch.setattr(linear, "EPOCHS", 100)
    monkeypatch.setattr(linear, "LEAST_WEIGHT", 0)
    dense, x, is_label, targets = problem(40)
    one, three = (linear.fit(x, np.arange(30), targets, (40, 40), 1, threads, print) for threads in (1, 3))
    assert all(np.array_equal(a, b) for a, b in zip(one, three, strict=True))
    peer = svm.LinearSVC(C=linear.COST_OF_SEVERAL, fit_intercept=False).fit(dense, is_label[:, 35])
    margins, _ = linear.margins_of(x, np.arange(30), one, 40)
    np.testing.assert_allclose(margins[:, 35], peer.decision_function(dense), atol=5e-3)


def test_the_ngrams_stay_inside_a_word_and_its_spaces():
    words = [" abab ", " ab ", " x! "]
    plain = Counter(
        word[at : at + size] for word in words for size in range(2, 6) for at in range(len(word) - size + 1)
    )
    keys = ngram_keys(["ABab \t ab\nx!"])
    assert keys[-1] == BETWEEN and sorted(Counter(keys[:-1].tolist()).values()) == sorted(plain.values())


def test_a_typo_or_another_form_of_a_word_is_understood(classifier):
    assert classifier.predict(["harbuor", "tractors", "violinists", "the vredict"]) == ["sea", "farm", "music", "law"]
    np.testing.assert_allclose(*classifier.probabilities(["melody", "melodyy"]), atol=0.1)


def test_a_strange_text_is_less_sure_than_one_of_its_own_kind(classifier):
    strange = "Meine Karte ist seit gestern Abend spurlos verschwunden, tide"
    own, other = classifier.probabilities(["the wave of a tide", strange]).max(axis=1)
    assert other < 0.9 < 0.98 < own


def test_balanced_gives_a_rare_label_its_share():
    random = np.random.default_rng(1)

    def some(word, count):
        return [" ".join(random.choice([word, word, "red", "green", "blue", "grey"], 3)) for _ in range(count)]

    texts, labels, new = some("cat", 400) + some("dog", 8), ["cat"] * 400 + ["dog"] * 8, some("dog", 200)
    plain, balanced = (
        w2v.classify.train(texts=texts, label=labels, balanced=flag, **QUICK).predict(new).count("dog")
        for flag in (False, True)
    )
    assert balanced > plain + 10


def test_each_word_has_a_weight_for_the_label_or_against_it(classifier):
    (found,) = classifier.predictions(["tide, wave and a gull: jury"], explain=True)
    weights = {one["word"]: one["weight"] for one in found["weights"]}
    assert found["labels"][0]["label"] == "sea" and list(weights)[-1] == "jury"
    assert weights["jury"] < -0.5 and min(weights["tide"], weights["wave"], weights["gull"]) > 3 * abs(weights["and"])


def test_a_limit_shrinks_the_linear_part_too(classifier, tmp_path):
    classifier.save(tmp_path / "whole")
    classifier.save(tmp_path / "small", limit=40, bits=8)
    assert (tmp_path / "small").stat().st_size < (tmp_path / "whole").stat().st_size / 4


def test_a_classifier_of_format_version_2_opens():
    classifier = w2v.classify.load(HERE / "version-2.classifier")
    assert classifier.predict_labels(["herons", "a pike and a heron"]) == [["bird"], ["bird", "fish"]]


def test_a_classifier_of_format_version_1_answers_as_it_did():
    found = w2v.classify.load(HERE / "version-1.classifier").probabilities(["A heron!", "a pike flies"])
    np.testing.assert_allclose(found, [[0.598805, 0.401195], [0.627135, 0.372865]], atol=1e-5)
