"""What counts as a label, and when two are the same."""

import csv
import json
import logging
from pathlib import Path

import numpy as np
import pytest

import w2v
from w2v import W2VError

QUICK = {"dim": 16, "threads": 1}
COLUMNS = {"field": "text", "label": "label"}
NEW = ["the tide and a gull", "Hay, in the barn!", "an opera", "the jury"]
TWINS = Path(__file__).with_name("twin-labels.classifier")  # has the labels Bird, bird and fish
pytestmark = pytest.mark.filterwarnings("error::w2v.W2VWarning")


@pytest.fixture(scope="module")
def classifier(topical):
    return w2v.classify.train(texts=topical.texts, label=topical.topics, **QUICK)


def as_csv(path, texts, labels):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "label"), *zip(texts, labels, strict=True)])
    return path


def source_of(kind, folder, texts, labels):
    """Return the arguments that give these rows as one kind of file or object."""
    if kind in ("list", "array"):
        return {"texts": texts, "label": labels if kind == "list" else np.array(labels)}
    path = folder / f"rows.{kind}"
    if kind == "csv":
        as_csv(path, texts, labels)
    elif kind == "jsonl":
        path.write_text("".join(json.dumps({"text": a, "label": b}) + "\n" for a, b in zip(texts, labels, strict=True)))
    else:
        frame = pytest.importorskip("pandas").DataFrame({"text": texts, "label": labels})
        if kind == "frame":
            return {"source": frame, **COLUMNS}
        pytest.importorskip("openpyxl" if kind == "xlsx" else "pyarrow")
        (frame.to_excel if kind == "xlsx" else frame.to_parquet)(path, index=False)
    return {"source": path, **COLUMNS}


def test_spellings_of_a_label_are_one_label_under_the_commonest(topical, caplog):
    ways = {
        "sea": ["1", "1.0", "1"],
        "farm": ["true", "True", "True"],
        "music": ["Top  up", "top up", "top\N{NO-BREAK SPACE}up", "top up"],
        "law": ["cafe\N{COMBINING ACUTE ACCENT}", "Café", "Café"],
    }
    labels = [ways[topic][n % len(ways[topic])] for n, topic in enumerate(topical.topics)]
    with caplog.at_level(logging.INFO, "w2v"):
        classifier = w2v.classify.train(texts=topical.texts, label=labels, **QUICK)
    assert classifier.labels == ["1", "Café", "True", "top up"] and classifier.report["accuracy"] > 0.95
    assert "'1.0' as '1'" in caplog.text

    caplog.clear()
    with caplog.at_level(logging.INFO, "w2v"):
        scores = classifier.evaluate(texts=NEW, label=[1.0, "TRUE", ["TOP UP", "top up"], "CAFÉ"])
    assert (scores["accuracy"], scores["micro_f1"]) == (1, None) and "'TRUE' as 'True'" in caplog.text
    assert sorted(entry["label"] for entry in scores["labels"]) == classifier.labels


@pytest.mark.parametrize("values", [(True, False), (1.0, 2.0)])
def test_labels_are_the_same_from_every_kind_of_file_and_object(topical, tmp_path, values):
    source = as_csv(tmp_path / "a.csv", topical.texts[:120], [values[0]] * 60 + [values[1]] * 60)
    classifier = w2v.classify.train(source, **COLUMNS, **QUICK)
    for kind in ("list", "array", "csv", "jsonl", "frame", "xlsx", "parquet"):
        assert classifier.evaluate(**source_of(kind, tmp_path, NEW[:2], list(values)))["accuracy"] == 1, kind


def test_a_stored_classifier_with_twin_labels_keeps_them_and_scores_them_as_one():
    classifier = w2v.classify.load(TWINS)
    assert classifier.predict(["heron", "gull", "pike"]) == classifier.labels == ["Bird", "bird", "fish"]
    scores = classifier.evaluate(texts=["heron", "gull", "pike"], label=["bird", "Bird", "FISH"])
    assert scores["accuracy"] == 1 and classifier.report["micro_f1"] is None
    assert [(entry["label"], entry["rows"]) for entry in scores["labels"]] == [("Bird", 2), ("fish", 1)]


def test_starting_from_a_classifier_may_not_lose_its_labels(classifier, topical, tmp_path):
    classifier.save(old := tmp_path / "old")
    for start in (old, w2v.load(old)):
        with pytest.raises(W2VError, match=r"lack 2 of the 4 labels.*'law'.*old and the new rows together"):
            w2v.classify.train(texts=topical.texts[:120], label=topical.topics[:120], start_from=start)
    labels = [topic.upper() for topic in topical.topics] + ["sky"] * 5
    texts = topical.texts + [f"a cloud of {word}" for word in ("rain", "snow", "hail", "mist", "fog")]
    found = w2v.classify.train(texts=texts, label=labels, start_from=old, threads=1)
    assert found.predict([*NEW, "cloud"]) == ["SEA", "FARM", "MUSIC", "LAW", "sky"]


@pytest.mark.parametrize("count", [2, 4])
@pytest.mark.parametrize("kind", [int, float, bool])
def test_a_one_hot_matrix_is_refused(classifier, topical, tmp_path, count, kind):
    texts, matrix = topical.texts[: 60 * count], np.eye(count, dtype=kind).repeat(60, axis=0)
    sources = [{"texts": texts, "label": matrix}, source_of("jsonl", tmp_path, texts, matrix.tolist())]
    for source in [*sources, source_of("csv", tmp_path, texts, matrix.tolist())]:
        for job in (w2v.classify.train, classifier.evaluate):
            with pytest.raises(W2VError, match="one-hot"):
                job(**source)


def test_a_sparse_matrix_of_labels_is_refused():
    with pytest.raises(W2VError, match="one-hot"):
        w2v.classify.train(texts=["a", "b"], label=pytest.importorskip("scipy.sparse").csr_matrix(np.eye(2)))


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        *((one, ["1", "2"]) for one in ["[1, 2]", "[1,2]", "[1 2]", "(1, 2)", "{1, 2}", "['1', '2']", "('1', '2')"]),
        ("[0, 1]", ["0", "1"]),
        ("[1]", ["1"]),
        *((one, [one]) for one in ["[other]", "[18-25]", "(0, 10]", "(1)"]),
    ],
)
def test_a_list_in_a_cell_gives_its_labels(topical, tmp_path, written, labels):
    source = as_csv(tmp_path / "a.csv", topical.texts[50:70], [written] * 10 + ["x"] * 10)
    assert w2v.classify.train(source, **COLUMNS, **QUICK).labels == [*labels, "x"]


def test_a_set_gives_its_labels(topical):
    labels = [{"a", "b"}] * 10 + [frozenset("c")] * 10 + [set()] * 10
    assert w2v.classify.train(texts=topical.texts[:30], label=labels, **QUICK).labels == ["a", "b", "c"]


@pytest.mark.parametrize("label", ["text", "Text", 1])
def test_the_texts_cannot_be_their_own_labels(classifier, topical, tmp_path, label):
    source = as_csv(tmp_path / "a.csv", topical.texts, topical.topics)
    for job in (w2v.classify.train, classifier.evaluate):
        with pytest.raises(W2VError, match="same column"):
            job(source, field="text", label=label)


def test_a_missing_text_is_answered_as_an_empty_cell_is(classifier, tmp_path):
    source = as_csv(tmp_path / "a.csv", ["", "tide", ""], ["a"] * 3)
    with pytest.warns(w2v.W2VWarning, match="2 of 3 texts"):
        expected = list(classifier.predict_file(source, field="text"))
        found = list(classifier.predictions([None, "tide", float("nan")]))
    assert found[::2] == expected[::2] and found[1]["labels"][0]["label"] == expected[1]["labels"][0]["label"]


@pytest.mark.parametrize("marks", ["__label__a, __label__b", "__label__a__label__b"])
def test_marked_labels_may_have_commas_between_them_or_nothing(write, marks):
    path = write("a.txt", f"{marks} one two\n__label__c three four\n" * 5)
    assert w2v.classify.train(path, dim=4).labels == ["a", "b", "c"]


def test_labels_that_are_made_of_others_need_their_separator(write):
    def table(*labels):
        return write("a.csv", "text,label\n" + "".join(f"word{n} more,{label}\n" for n, label in enumerate(labels * 5)))

    options = {"field": "text", "label": "label", "dim": 4}
    with pytest.raises(w2v.W2VError, match='label_separator="#"'):
        w2v.classify.train(path := table("a", "b", "a#b", "b#a"), **options)
    assert w2v.classify.train(path, label_separator="#", **options).labels == ["a", "b"]
    assert len(w2v.classify.train(table("C", "C#", "pay", "pay/late", "pay late", "late pay"), **options).labels) == 6


@pytest.mark.parametrize("kind", ["folder", "zip"])
def test_the_labels_are_the_folders_at_the_one_level_that_varies(write, packed, tmp_path, kind):
    def source(name, folders):
        files = {f"{name}/{folder}/{n}.txt": f"word{n}\n{folder[-3:]}" for folder in folders for n in range(5)}
        for path, content in files.items():
            write(path, content)
        return tmp_path / name if kind == "folder" else write(f"{name}.zip", packed(files, "zip"))

    assert w2v.classify.train(source("dated", ["good/2023", "bad/2023"]), dim=4).labels == ["bad", "good"]
    split = source("split", ["train/good", "train/bad", "test/good", "test/bad"])
    with pytest.raises(w2v.W2VError, match=r"several levels.*label=2` for bad, good") as caught:
        w2v.classify.train(split, dim=4)
    advised = str(caught.value).partition("such as ")[2].partition(". Or")[0]
    assert (
        w2v.classify.train(advised, dim=4).labels == w2v.classify.train(split, label=2, dim=4).labels == ["bad", "good"]
    )
