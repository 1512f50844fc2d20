"""Every score is one that new texts will get."""

import json
from pathlib import Path

import numpy as np
import pytest

import w2v
from w2v import W2VError
from w2v.classify import fitting

QUICK = {"dim": 16, "threads": 1}
COLUMNS = ["--field", "text", "--label", "label", "--label-separator", "|"]
pytestmark = pytest.mark.filterwarnings("error::w2v.W2VWarning")


def noise(rows, *, seed=1, labels_each=1):
    """Return texts that can be learned by heart, with labels that are drawn at random from eight."""
    random = np.random.default_rng(seed)
    words = [a + b + c for a in "bdfgklmnprst" for b in "aeiou" for c in "bdfgklmnprst"]
    texts = [" ".join(random.choice(words, 8)) for _ in range(rows)]
    return texts, [list(random.choice(list("abcdefgh"), labels_each, replace=False)) for _ in texts]


def table(texts, labels):
    return "text\tlabel\n" + "".join(f"{text}\t{'|'.join(own)}\n" for text, own in zip(texts, labels, strict=True))


@pytest.mark.parametrize("labels_each", [1, 2])
def test_random_labels_score_near_chance_though_rows_are_repeated(run, write, labels_each):
    texts, labels = noise(300, labels_each=labels_each)
    copies = [text.upper().replace(" ", " ,  ") + "!" for text in texts]
    write("a.tsv", table(texts + copies + texts, labels * 3))
    done = run("classify", "train", "a.tsv", *COLUMNS, "--dim", 16, "--threads", 1, "--json")
    assert "Copies of an earlier text: 600." in done.stderr

    new_texts, new_labels = noise(300, seed=2, labels_each=labels_each)
    write("b.tsv", table(copies + new_texts + texts, labels + new_labels + labels))
    evaluated = json.loads(run("classify", "eval", "b.tsv", *COLUMNS, "--json").stdout)
    for scores in (json.loads(done.stdout)["held_out"], evaluated):
        assert (scores["rows"], scores["copies"]) == (300, 600)
        assert scores["accuracy"] == pytest.approx(labels_each / 8, abs=0.07)
        assert labels_each == 1 or (scores["micro_f1"] < 0.45 and scores["exact_match"] < 0.1)
    assert "trained on their text: 600." in run("classify", "eval", "b.tsv", *COLUMNS).stdout


def test_trials_do_not_train_on_the_rows_that_they_hold_out():
    texts, labels = noise(300)
    classifier = w2v.classify.train(texts=texts, label=labels, **QUICK)
    assert np.mean([[said] == own for said, own in zip(classifier.predict(texts), labels, strict=True)]) > 0.5
    assert classifier.report["accuracy"] == pytest.approx(1 / 8, abs=0.06)


def test_copies_do_not_make_the_probabilities_too_sure():
    texts, labels = noise(200)
    classifier = w2v.classify.train(texts=texts * 2, label=labels * 2, **QUICK)
    assert classifier.probabilities(noise(200, seed=2)[0]).max(axis=1).mean() < 0.3


@pytest.mark.parametrize("options", [{"keep_case": True}, {"tokenizer": "whitespace"}])
def test_a_copy_in_other_case_is_one_even_where_case_is_kept(options):
    texts = noise(50)[0]
    classifier = w2v.classify.train(texts=texts + [t.title() for t in texts], label=["a", "b"] * 50, **options, **QUICK)
    assert (classifier.report["rows"], classifier.report["copies"]) == (50, 50)


def test_the_same_words_in_another_order_are_no_copy():
    texts = noise(50)[0]
    turned = [" ".join([a, c, b, *rest]) for a, b, c, *rest in map(str.split, texts)]
    assert w2v.classify.train(texts=texts + turned, label=["a", "b"] * 50, **QUICK).report["rows"] == 100


def test_a_word_that_only_a_held_out_text_has_is_unknown_as_in_a_new_text():
    """No two of these texts share a word, or even a letter."""
    texts = [f"{letter * 3} {letter * 4}" for letter in map(chr, range(0x1100, 0x1100 + 60))]
    report = w2v.classify.train(texts=texts, label=["sea"] * 30 + ["music"] * 30, **QUICK).report
    assert (report["unknown_texts"], report["accuracy"]) == (60, 0.5)


def test_the_recipe_that_can_learn_the_labels_is_chosen():
    """Only the order of two common words tells the label, among many rarer words. The other recipes get under 0.95."""
    random, labels = np.random.default_rng(1), ["a b", "b a"] * 350
    texts = [" ".join([*(f"w{n}" for n in random.integers(300, size=20)), label, "h"]) for label in labels]
    classifier = w2v.classify.train(texts=texts[:300], label=labels[:300], tokenizer="whitespace", **QUICK)
    assert classifier.evaluate(texts=texts[300:], label=labels[300:])["accuracy"] > 0.96


def test_the_luckiest_of_many_recipes_does_not_raise_the_score(monkeypatch):
    random = np.random.default_rng(1)

    def guesses(problem, *rest):
        logits = 3 * random.normal(size=(100, len(problem.labelled), 2))
        return fitting.Trials(0 * logits[0], list(logits), np.ones(len(problem.labelled), bool))

    monkeypatch.setattr(fitting, "trials", guesses)
    monkeypatch.setattr(fitting, "RECIPES", fitting.RECIPES[:1] * 100)
    texts = noise(40)[0]
    reports = [w2v.classify.train(texts=texts, label=["a", "b"] * 20, **QUICK).report for _ in range(8)]
    assert np.mean([report["accuracy"] for report in reports]) == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("is_recorded", [True, False])
def test_a_starting_classifier_does_not_give_away_the_held_out_labels(tmp_path, is_recorded):
    texts, labels = noise(300)
    first = w2v.classify.train(texts=texts, label=labels, **QUICK)
    if not is_recorded:
        first._model.extras.clear()
    first.save(tmp_path / "first")
    again = w2v.classify.train(texts=texts, label=labels, start_from=tmp_path / "first", threads=1)
    assert again.report["rows"] == 300 and again.report["accuracy"] == pytest.approx(1 / 8, abs=0.06)


def test_evaluating_on_the_training_texts_alone_is_refused_after_any_saving(tmp_path):
    (texts, labels), (later, later_labels) = noise(100), noise(100, seed=2)
    w2v.classify.train(texts=texts, label=labels, **QUICK).save(tmp_path / "first", bits=8)
    second = w2v.classify.train(texts=later, label=later_labels, start_from=tmp_path / "first", threads=1)
    for classifier in (w2v.classify.load(tmp_path / "first"), second):
        with pytest.raises(W2VError, match="trained on all of these texts"):
            classifier.evaluate(texts=texts, label=labels)


def test_a_text_that_training_read_without_its_label_is_scored():
    texts, labels = noise(120)
    classifier = w2v.classify.train(texts=texts, label=labels[:100] + [None] * 20, **QUICK)
    assert classifier.evaluate(texts=texts[100:], label=labels[100:])["rows"] == 20


def test_several_labels_are_scored_as_a_set(run, write, topical):
    labels = [[topic, "outdoors"] if topic in ("sea", "farm") else [topic] for topic in topical.topics]
    write("a.tsv", table(topical.texts, labels))
    assert "micro-F1" in run("classify", "train", "a.tsv", *COLUMNS, "--dim", 16, "--threads", 1).stdout
    # It says sea and outdoors, then farm and outdoors, then music, then law: 6 labels, of which 5 are among the 7.
    texts = ["the tide of a gull reef sail", "the hay of a barn goat wheat", "an opera choir", "the jury trial"]
    write("b.tsv", table(texts, [["sea", "outdoors"], ["farm", "outdoors", "law"], ["music"], ["sea"]]))
    scores = json.loads(run("classify", "eval", "b.tsv", *COLUMNS, "--json").stdout)
    assert (scores["accuracy"], scores["exact_match"], scores["micro_f1"]) == pytest.approx((3 / 4, 2 / 4, 10 / 13))
    assert {"label": "outdoors", "rows": 2, "precision": 1, "recall": 1} in scores["labels"]
    shown = run("classify", "eval", "b.tsv", *COLUMNS).stdout
    assert "Accuracy" not in shown and "micro-F1 is 76.9%, and 50.0% of the rows are wholly right" in shown


def test_unknown_labels_and_texts_count_and_are_shown(run, write, topical):
    w2v.classify.train(texts=topical.texts[:80], label=topical.topics[:80], output="classifier.w2v", **QUICK)
    write("b.tsv", table(["tide", "gull", "zzz", "", "hay"], [["sea"], ["birds"], ["farm"], ["farm"], []]))
    done = run("classify", "eval", "b.tsv", *COLUMNS)
    assert "Accuracy: 25.0% of 4 rows" in done.stdout and "not scored: 1." in done.stderr
    assert "counts as missed: 1." in done.stdout and "its guess is scored: 2." in done.stdout


def test_a_classifier_without_a_record_of_its_texts_says_so(run, write):
    write("a.txt", "__label__bird a heron\n")
    done = run("classify", "eval", "a.txt", "-m", Path(__file__).with_name("version-1.classifier"))
    assert "100.0% of 1 rows" in done.stdout and "no record of its training texts" in done.stderr


def test_the_hashes_in_a_stored_classifier_still_match_its_texts():
    classifier = w2v.classify.load(Path(__file__).with_name("with-hashes.classifier"))
    scores = classifier.evaluate(texts=["A heron flies.", "a heron"], label=["bird", "bird"])
    assert (scores["rows"], scores["copies"]) == (1, 1)
