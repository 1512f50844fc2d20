import json
from pathlib import Path

import numpy as np
import pytest

import w2v
from w2v import W2VError, W2VWarning
from w2v.classify import calibration, descent
from w2v.corpus.bags import bags_of
from w2v.corpus.id_file import END
from w2v.jit.simd import aligned
from w2v.layers import SoftmaxWithLoss, WeightedMean, adagrad

QUICK = {"dim": 16, "threads": 1}
ASKED = ["the tide and a gull", "Hay, in the barn!", "an opera", "the jury"]
pytestmark = pytest.mark.filterwarnings("error::w2v.W2VWarning")


@pytest.fixture(scope="module")
def classifier(topical):
    return w2v.classify.train(texts=topical.texts, label=topical.topics, **QUICK)


def bags(lists, size):
    return bags_of(np.concatenate([[*one, END] for one in lists]).astype(np.int32), size)


@pytest.mark.parametrize(("dim", "labels"), [(5, 3), (100, 21)])
def test_the_steps_equal_the_layers(dim, labels):
    random = np.random.default_rng(1)
    texts, targets = [random.integers(20, size=6) for _ in range(4)], [[0], [1, 2], [2], [0]]
    table, outputs, biases = (
        random.normal(size=(20, dim)),
        random.normal(size=(labels, dim)) / 40,
        random.normal(size=(labels, 1)),
    )
    values, fast = random.uniform(1, 2, 20).astype(np.float32), aligned(20, dim)
    fast[:, :dim] = table
    w, scratch = descent.fresh(fast, outputs, biases[:, 0]), descent.Scratch.of(dim, labels)
    descent.descend(
        np.arange(4), bags(texts, 20), bags(targets, labels), values, w, scratch, descent.Steps(0.05, 0.3, 0, 1)
    )

    squares = [np.ones(len(matrix)) for matrix in (table, outputs, biases)]
    for text, own in zip(texts, targets, strict=True):
        mean, loss = WeightedMean(table), SoftmaxWithLoss()
        h = mean.forward(np.sqrt(np.bincount(text, minlength=20))[None] * values)
        loss.forward(descent.SCALE * h @ outputs.T + biases.T, np.bincount(own, minlength=labels)[None] / len(own))
        errors = loss.backward()
        gradients = mean.backward(descent.SCALE * errors @ outputs), descent.SCALE * errors.T @ h, errors.T
        for step in zip((table, outputs, biases), squares, gradients, (0.05, 0.05, 0.3), strict=True):
            adagrad(*step)
    for found, expected in [(w.table[:, :dim], table), (w.outputs[:, :dim], outputs), (w.biases, biases[:, 0])]:
        np.testing.assert_allclose(found, expected, atol=1e-3)


def test_it_labels_explains_and_reports(classifier):
    assert classifier.predict(ASKED) == ["sea", "farm", "music", "law"]
    found = classifier.probabilities(ASKED)
    assert np.allclose(found.sum(axis=1), 1) and classifier.labels[found[0].argmax()] == "sea"
    (first,) = classifier.predictions(["the zebra of a violin"], top=4, threshold=0.3, explain=True)
    assert [answer["label"] for answer in first["labels"]] == ["music"] and first["words"][0] == "violin"
    assert classifier.report["accuracy"] > 0.95 and classifier.report["rows"] == 240


def test_a_text_with_no_known_word_gets_the_prior(topical):
    classifier = w2v.classify.train(texts=topical.texts[:80], label=topical.topics[:80], **QUICK)
    with pytest.warns(W2VWarning, match="2 of 3 texts have no word.*prior"):
        np.testing.assert_allclose(classifier.probabilities(["", "tide", "zzz"])[::2], [[0.25, 0.75]] * 2)


def test_the_order_of_words_can_decide():
    random = np.random.default_rng(1)
    fillers, labels = (" ".join(random.choice(list("cdefg"), 3)) for _ in range(200)), ["a b", "b a"] * 100
    texts = [f"{filler} {label} h" for filler, label in zip(fillers, labels, strict=True)]
    assert w2v.classify.train(texts=texts, label=labels, **QUICK).predict(["c a b h", "c b a h"]) == labels[:2]


def test_rows_without_a_label_teach_words_that_no_labelled_row_has(topical):
    labels = [
        topic if n % 60 < 30 and "reef" not in text else None
        for n, (text, topic) in enumerate(zip(*vars(topical).values(), strict=True))
    ]
    assert w2v.classify.train(texts=topical.texts, label=labels, **QUICK).predict(["reef"]) == ["sea"]


def test_every_layout_gives_the_same_classifier(classifier, topical, write, tmp_path):
    rows = list(zip(topical.texts, topical.topics, strict=True))
    for number, (text, topic) in enumerate(rows):
        write(f"folder/{number // 60}{topic}/{number:03}.txt", text.replace(" ", "\n", 1))
    sources = [
        (
            write("a.csv", "Text;Team\n" + "".join(f"{text}; {topic}\n" for text, topic in rows)),
            {"field": "text", "label": "team"},
        ),
        (write("a.txt", "".join(f"__label__{topic} {text}\n" for text, topic in rows)), {}),
    ]
    stranger = w2v.classify.train(texts=[f"{text} too" for text in topical.texts], label=topical.topics, **QUICK)
    for source, options in sources:
        found = w2v.classify.train(source, **options, **QUICK)
        assert np.array_equal(found.probabilities(ASKED), classifier.probabilities(ASKED))
        assert stranger.evaluate(source, **options)["accuracy"] == 1
    assert w2v.classify.train(tmp_path / "folder", **QUICK).predict(ASKED) == ["0sea", "1farm", "2music", "3law"]


def test_several_labels_may_each_be_likely(topical):
    labels = [f"{topic}|outdoors" if topic in ("sea", "farm") else topic for topic in topical.topics]
    classifier = w2v.classify.train(texts=topical.texts, label=labels, label_separator="|", **QUICK)
    (found,) = classifier.predictions([topical.texts[0]], top=5, threshold=0.7)
    assert {answer["label"] for answer in found["labels"]} == {"sea", "outdoors"}


@pytest.mark.parametrize("several", [False, True])
def test_scores_are_calibrated(several):
    random = np.random.default_rng(1)
    true = 2 * random.normal(size=(6000, 3))
    is_label = np.eye(3, dtype=bool)[(true + random.gumbel(size=true.shape)).argmax(axis=1)]
    margins = true / 5 - 0.3
    fitted = calibration.fitted(margins, is_label, is_label.sum(axis=0), several=several, balanced=False)
    found = fitted.probabilities(margins)
    assert is_label[np.abs(found - 0.9) < 0.04].mean() == pytest.approx(0.9, abs=0.03)


def test_the_scores_worked_by_hand(classifier):
    scores = classifier.evaluate(texts=["tide", "gull", "barn", "jury"], label=["sea", "farm", "farm", ""])
    assert (scores["rows"], scores["accuracy"]) == (3, pytest.approx(2 / 3))
    assert {entry["label"]: (entry["precision"], entry["recall"]) for entry in scores["labels"]} == {
        "sea": (0.5, 1),
        "farm": (1, 0.5),
    }
    assert scores["confusions"] == [{"label": "farm", "said": "sea", "rows": 1}]


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("t,l\na b,x\nc d,x", {"label": "l"}, "Every labelled text has the label 'x'"),
        ("t,l\na b,\nc d,", {"label": "l"}, "No row has a label in 'l'"),
        ("t,l\na b,x\nc d,y", {"label": "team"}, "no field 'team'. Its fields are: t, l"),
        ("t,l\na b,x\nc d,y", {}, "Name the column of labels with `label="),
    ],
)
def test_labels_that_cannot_be_learned_are_refused(write, content, options, cause):
    with pytest.raises(W2VError, match=cause):
        w2v.classify.train(write("a.csv", content), field="t", **options)


def test_labels_with_few_rows_are_named_and_a_thousand_labels_work():
    texts, labels = [f"w{n % 1000} x" for n in range(3000)], [n % 1000 for n in range(3000)]
    with pytest.warns(W2VWarning, match="1,000 of the 1,000 labels have fewer than 5 rows"):
        classifier = w2v.classify.train(texts=texts, label=labels, dim=32)
    assert np.mean(np.array(classifier.predict(texts[:1000])) == list(map(str, range(1000)))) > 0.9


@pytest.mark.parametrize("bits", [None, 16, 4])
def test_a_small_file_keeps_the_most_useful_rows(classifier, tmp_path, bits):
    classifier.save(tmp_path / "c", bits=bits, limit=40)
    small = w2v.classify.load(tmp_path / "c")
    assert (
        small.predict(ASKED) == classifier.predict(ASKED)
        and len(small._weights.keys) == 40 < len(classifier._weights.keys) / 2
    )
    assert "tide" in w2v.load(tmp_path / "c")


def test_the_commands(run, write, topical):
    write("a.tsv", "text\tteam\n" + "".join(f"{a}\t={b}\n" for a, b in zip(topical.texts, topical.topics, strict=True)))
    columns = ["--field", "text", "--label", "team"]
    assert "held-out rows" in run("classify", "train", "a.tsv", *columns, "--dim", 16).stdout
    lines = run(
        "classify", "predict", "-k", 2, "--threshold", 0.4, input="tide\n\n__label__x jury\n"
    ).stdout.splitlines()
    assert [line.split("\t")[::2] for line in lines] == [["label", "label_2"], ["'=sea", ""], ["", ""], ["'=law", ""]]
    found = json.loads(run("classify", "predict", "a.tsv", "--field", "text", "--json").stdout)["predictions"]
    assert [one["labels"][0]["label"][1:] for one in found] == topical.topics
    write("b.tsv", "text\tteam\ntide\t=sea\njury\t=law\n")
    assert "Accuracy: 100.0% of 2 rows" in run("classify", "eval", "b.tsv", *columns).stdout
    assert "no documents" in run("docs", "search", "a", "-m", "classifier.w2v").stderr


def test_a_classifier_of_format_version_1_opens():
    classifier = w2v.classify.load(Path(__file__).with_name("version-1.classifier"))
    assert classifier.labels == ["bird", "fish"] and classifier.predict(["A heron!", "a pike"]) == classifier.labels
    assert next(classifier.predictions(["heron flies"], explain=True))["words"].count("heron flies") == 1


def test_a_mark_inside_a_word_is_no_label(write):
    lines = "__label__a x y see__label__c\n__label__b z w\n" * 10
    assert w2v.classify.train(write("a.txt", lines), **QUICK).labels == ["a", "b"]


def test_the_mean_of_several_fits_is_as_large_as_one(topical, classifier, monkeypatch):
    monkeypatch.setattr("w2v.classify.deep.MOST_FITS", 1)
    one = w2v.classify.train(texts=topical.texts, label=topical.topics, **QUICK)._weights.outputs
    assert 0 < np.linalg.norm(classifier._weights.outputs - one) < 0.5 * np.linalg.norm(one)


def test_info_shows_the_least_count_that_was_used(tmp_path, topical):
    w2v.classify.train(
        texts=[*topical.texts, "a zebra"], label=[*topical.topics, "farm"], output=tmp_path / "c", **QUICK
    )
    vectors = w2v.load(tmp_path / "c")
    assert "zebra" in vectors and vectors.info()["settings"]["min_count"] == 1
