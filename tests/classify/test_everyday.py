"""The steps around a classifier: labelled tables, thresholds, several labels, checking rows, and scikit-learn."""

import csv
import datetime
import json

import numpy as np
import pytest

import w2v
from w2v import W2VError
from w2v.classify import TextClassifier

QUICK = {"dim": 16, "threads": 1}
NEW = 'id,text,Label\n007,"the tide,\nand a gull",x\n8,,y\n9,=jury+oath,z\n'


@pytest.fixture(scope="module")
def classifier(topical):
    return w2v.classify.train(texts=topical.texts, label=topical.topics, **QUICK)


@pytest.fixture
def predict(classifier, run, tmp_path):
    classifier.save(tmp_path / "classifier.w2v")
    return lambda *args: run("classify", "predict", *args)


def rows_of(path):
    if path.suffix == ".jsonl":
        return list(map(json.loads, path.read_text("utf-8").splitlines()))
    if path.suffix == ".parquet":
        return pytest.importorskip("pyarrow.parquet").read_table(path).to_pylist()
    if path.suffix == ".xlsx":
        header, *rows = pytest.importorskip("openpyxl").load_workbook(path).active.rows
        assert all(cell.data_type != "f" for row in rows for cell in row)
        return [{name.value: cell.value for name, cell in zip(header, row, strict=True)} for row in rows]
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="," if path.suffix == ".csv" else "\t"))


@pytest.mark.parametrize("kind", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_the_output_has_every_row_and_column_of_the_input(predict, write, tmp_path, kind):
    pytest.importorskip({"parquet": "pyarrow", "xlsx": "openpyxl"}.get(kind, "csv"))
    write("new.csv", NEW)
    done = predict("new.csv", "--field", "text", "-o", f"out.{kind}", "--threshold", 0.6, "--fallback", "other")
    rows = rows_of(tmp_path / f"out.{kind}")
    assert done.stdout == "" and list(rows[0]) == ["id", "text", "Label", "predicted_label", "predicted_probability"]
    assert [(row["id"], row["Label"], row["predicted_label"]) for row in rows] == [
        ("007", "x", "sea"),
        ("8", "y", "other"),
        ("9", "z", "law"),
    ]
    formula = "'=jury+oath" if kind in ("csv", "tsv") else "=jury+oath"
    assert (rows[0]["text"], rows[2]["text"]) == ("the tide,\nand a gull", formula)


def test_values_keep_their_types(classifier, tmp_path):
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    row = {"text": "a gull", "n": 2**60, "day": datetime.date(2020, 1, 2), "tags": ["a"], "none": None}
    parquet.write_table(arrow.Table.from_pylist([row]), tmp_path / "in.parquet")
    assert classifier.label_file(tmp_path / "in.parquet", tmp_path / "out.parquet", field="text") == 1
    assert rows_of(tmp_path / "out.parquet")[0].items() > row.items()


@pytest.mark.parametrize("layout", ["{}\n", "[{}]"])
def test_the_numbers_of_json_stay_numbers(classifier, write, tmp_path, layout):
    row = {"text": "a gull", "id": "007", "n": 2**60 + 1, "cost": 1.5, "paid": True, "user": {"ages": [3, 0.5, None]}}
    classifier.label_file(write("in.json", layout.format(json.dumps(row))), tmp_path / "out.jsonl", field="text")
    assert rows_of(tmp_path / "out.jsonl")[0].items() > row.items()


def test_a_blank_text_is_unknown_though_training_had_some(topical):
    trained = w2v.classify.train(texts=[*topical.texts, *[""] * 5], label=[*topical.topics, *["sea"] * 5], **QUICK)
    with pytest.warns(w2v.W2VWarning, match="2 of 3 texts"):
        assert trained.predict(["", " ", "a gull"], threshold=0.01) == [None, None, "sea"]


def test_neither_the_input_nor_an_earlier_output_is_replaced(predict, write):
    new, old = write("new.csv", NEW), write("old.csv", "edited by hand")
    assert predict("new.csv", "--field", "text", "-o", "new.csv", "--force").returncode == 1
    assert "--force" in predict("new.csv", "--field", "text", "-o", "old.csv").stderr
    assert (new.read_text(), old.read_text()) == (NEW, "edited by hand")


def test_a_fallback_needs_a_threshold(classifier):
    assert classifier.predict(["the of a", "hay barn"], threshold=0.8, fallback="other") == ["other", "farm"]
    with pytest.raises(W2VError, match="threshold="):
        classifier.predict(["hay"], fallback="other")


def test_the_table_of_thresholds_and_macro_f1(classifier):
    texts, labels = ["tide gull reef", "hay barn goat", "jury oath trial", "the"], ["sea", "farm", "sea", "music"]
    scores, found = classifier.evaluate(texts=texts, label=labels), classifier.probabilities(texts)
    is_right = np.array(classifier.predict(texts)) == labels
    for row in scores["thresholds"]:
        is_kept = found.max(axis=1) >= row["threshold"]
        assert (row["kept"], row["accuracy"]) == pytest.approx((is_kept.mean(), is_right[is_kept].mean()))
    assert {row["kept"] for row in scores["thresholds"]} >= {0.75}
    metrics = pytest.importorskip("sklearn.metrics")
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(labels, classifier.predict(texts), average="macro"))


def test_a_text_gets_every_label_that_passes(topical, run, write):
    pairs = np.random.default_rng(1).integers(240, size=(300, 2))
    rows = [(f"{topical.texts[a]} {topical.texts[b]}", f"{topical.topics[a]};{topical.topics[b]}") for a, b in pairs]
    rows += zip(topical.texts, topical.topics, strict=True)
    write("a.csv", "text,tags\n" + "".join(f"{text},{tags}\n" for text, tags in rows))
    run("classify", "train", "a.csv", "--field", "text", "--label", "tags", "--label-separator", ";", "--dim", 16)
    classifier, texts = w2v.classify.load("classifier.w2v"), ["tide gull reef and a jury oath trial", "hay barn goat"]
    found = classifier.predict_labels(texts)
    assert list(map(sorted, found)) == [["law", "sea"], ["farm"]]
    assert classifier.predict(texts) == [labels[0] for labels in found]
    assert run("classify", "predict", "--text", texts[0]).stdout.split()[-1] == ";".join(found[0])


def test_check_lists_the_mislabelled_rows(topical, run, write):
    labels = [*topical.topics]
    labels[4], labels[130] = "law", "farm"
    write("a.csv", "text,team\n,\n" + "".join(f"{a},{b}\n" for a, b in zip(topical.texts, labels, strict=True)))
    done = run("classify", "check", "a.csv", "--field", "text", "--label", "team", "--dim", 16)
    header, *rows = (line.split("\t") for line in done.stdout.splitlines())
    assert header == ["row", "label", "suggested", "probability", "text"]
    assert {(row[1], row[2], row[4]) for row in rows} == {
        ("law", "sea", topical.texts[4]),
        ("farm", "music", topical.texts[130]),
    }
    found = w2v.classify.check(texts=topical.texts, label=labels, **QUICK)
    assert {one["row"] for one in found} == {5, 131}


def test_the_estimator_keeps_the_labels_type_and_order(topical):
    numbers = [{"sea": 10, "farm": 9, "music": -1, "law": 100}[topic] for topic in topical.topics]
    estimator = TextClassifier(**QUICK).fit(topical.texts, numbers)
    assert estimator.classes_.tolist() == [-1, 9, 10, 100]
    assert estimator.predict(["tide gull", "jury"]).tolist() == [10, 100]
    assert estimator.predict_proba(["violin", "barn"]).argmax(axis=1).tolist() == [0, 1]
    cases = TextClassifier(**QUICK).fit(topical.texts[:120], ["A"] * 60 + ["a"] * 60)
    assert cases.predict(["tide", "barn"]).tolist() == ["A", "a"]


def test_the_estimator_works_in_scikit_learn(topical, tmp_path):
    selection, joblib = pytest.importorskip("sklearn.model_selection"), pytest.importorskip("joblib")
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    texts, topics = topical.texts, topical.topics
    assert selection.cross_val_score(TextClassifier(**QUICK), texts, topics, cv=2, scoring="roc_auc_ovr").min() > 0.99
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), TextClassifier(**QUICK))
    search = selection.GridSearchCV(pipeline, {"textclassifier__balanced": [False, True]}, cv=2).fit(texts, topics)
    joblib.dump(search, tmp_path / "search")
    assert joblib.load(tmp_path / "search").predict(["tide"]).tolist() == ["sea"]
    with pytest.raises(ValueError, match="Every text has the label 7"):
        TextClassifier().fit(["a", "b"], [7, 7])
    with pytest.raises(W2VError, match="not fitted"):
        TextClassifier().predict(["tide"])
