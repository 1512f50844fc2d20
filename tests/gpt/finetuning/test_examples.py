import json

import pytest

from w2v import W2VError, W2VWarning
from w2v.gpt.finetuning.examples import TaskColumns, read_examples


@pytest.fixture
def read(tmp_path):
    def run(content, task="classify", name="task.tsv", given=None, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        examples, _ = read_examples(tmp_path / name, task, given or TaskColumns(), **options)
        return [[*example.texts, example.label] for example in examples]

    return run


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.tsv", 'text\tlabel\nsay "hi, café\t1\nno\t0\n'),
        ("a.csv", '\ufeffText,Label\r\n"say ""hi, café",1\r\nno,0\r\n\r\n'),
        ("a.csv", 'My data;;\n;;\nid;label;sentence\n7; 1 ;"say ""hi, café"\n8;0;no\n'),
        ("a.txt", 'review\tlabel\r\n"say ""hi, café"\t1\r\nno\t0'.encode("utf-16")),
        ("a.jsonl", '{"text": "say \\"hi, caf\\u00e9", "label": 1}\n{"label": 0, "text": "no", "extra": []}\n'),
    ],
)
def test_files_are_read_as_people_save_them(read, name, content):
    assert read(content, name=name) == [['say "hi, café', "1"], ["no", "0"]]


def test_bare_quotes_merge_no_rows(read):
    assert read('text\tlabel\n"open\ta\nplain\tb\nshut"\ta\n') == [['"open', "a"], ["plain", "b"], ['shut"', "a"]]


@pytest.mark.parametrize(
    ("name", "task", "rows"),
    [
        ("sst2", "classify", 6920),
        ("sick-e", "entail", 4500),
        ("stsb", "similarity", 5749),
        ("mrpc", "similarity", 3669),
        ("openbookqa", "choice", 4957),
    ],
)
def test_every_row_of_real_tasks_is_read_unchanged(shared, name, task, rows):
    path = shared / "tasks" / name / "train.tsv"
    examples, _ = read_examples(path, task, TaskColumns())
    assert len(examples) == rows
    lines = path.read_text(encoding="utf-8").split("\n")[1:-1]
    assert ["\t".join([*example.texts, example.label]) for example in examples] == lines


def test_columns_are_found_by_name_not_by_place(read):
    assert read("label\thypothesis\tpremise\nyes\th\tp\n", "entail") == [["p", "h", "yes"]]
    given = TaskColumns(text=["b", "a"], label="y")
    assert read("a\tb\ty\tlabel\n1\t2\t3\t4\n", "entail", given=given) == [["2", "1", "3"]]


def test_the_only_column_left_is_the_text(read):
    assert read("id\treview\tlabel\n7\tfine\t1\n") == [["fine", "1"]]


def test_a_context_that_training_had_is_missed_aloud(read):
    with pytest.warns(W2VWarning, match="no column 'story'"):
        read("question\tA\tB\tlabel\nq\tx\ty\tA\n", "choice", known=TaskColumns(["story", "question"], ["A", "B"]))


def test_a_model_finds_the_columns_that_it_was_trained_with(read):
    assert read("text\tbody\nno\tyes\n", known=TaskColumns(["body"], [], "stars"), labelled=False) == [["yes", ""]]


@pytest.mark.parametrize(
    "record",
    [
        {"question": "q", "choice_2": "y", "choice_1": "x", "choice_3": "", "label": "B"},
        {"question": "q", "A": "x", "B": "y", "answer": "B"},
        {"question": "q", "choices": ["x", "y"], "label": "B"},
        {"id": 3, "question_stem": "q", "choices": {"text": ["x", "y"], "label": ["A", "B"]}, "answerKey": "B"},
        {"question": {"stem": "q", "choices": [{"text": "x", "label": "A"}, {"text": "y"}]}, "answerKey": "B"},
    ],
)
def test_the_usual_layouts_of_multiple_choice(read, record):
    assert read(json.dumps(record), "choice", "a.jsonl") == [["", "q", "x", "y", "B"]]


@pytest.mark.parametrize(
    ("task", "content", "message"),
    [
        ("classify", "text\tlabel\ngood\t1\n\n\t0\nbad\n", r"line 4: 'text' is empty; .*line 5: 'label' is empty"),
        ("classify", "text\tlabel\ngood\t1\nbad\tfilm\t0\n", "line 3: 3 cells"),
        ("classify", "text\tlabel\n", "has no rows"),
        ("classify", "good\t1\nbad\t0\n", r"columns are 'good', '1'.*text="),
        ("classify", "text\tstars\ngood\t1\n", "no label column.*label="),
        ("classify", "title\tbody\tlabel\na\tb\t1\n", "one text column.*text="),
        ("classify", "text\ttext\tlabel\na\tb\t1\n", "2 columns are called 'text'"),
        ("entail", "text\tlabel\ngood\t1\n", "two text columns"),
        ("choice", "question\tA\tB\tC\tlabel\nq\tx\t\tz\tA\n", "line 2: 'B' is empty"),
        ("choice", "question\tlabel\nq\tA\n", "choices="),
    ],
)
def test_bad_files_are_refused_by_line_or_column(read, task, content, message):
    with pytest.raises(W2VError, match=message):
        read(content, task)


def test_rows_may_be_dictionaries_but_not_strings():
    [example], _ = read_examples([{"text": "a\nb", "label": 3}], "classify", TaskColumns())
    assert (example.texts, example.label) == (["a\nb"], "3")
    with pytest.raises(W2VError, match="line 1: 'label' is empty"):
        read_examples([{"text": "a", "label": float("nan")}], "classify", TaskColumns())
    with pytest.raises(W2VError, match="dictionaries"):
        read_examples(["a fine film"], "classify", TaskColumns())
