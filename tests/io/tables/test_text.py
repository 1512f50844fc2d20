import csv
import io
import json
from contextlib import suppress
from itertools import chain, islice, repeat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from w2v.errors import W2VError
from w2v.io.decoding import read_lines
from w2v.io.tables.detect import text_table
from w2v.io.tables.table import Layout


def parse_table(lines, name, kind, wanted=(), header=True):
    blocks = iter(lambda: "".join(f"{line}\n" for line in islice(lines, 3)).encode(), b"")
    lines = iter(lines)
    return text_table(blocks, name, kind, Layout(wanted, header))


def column(text, kind="csv", name="text"):
    table = parse_table(iter(text.split("\n")), "t", kind, [name])
    return [cells[table.column(name)] for _, cells in table.rows]


@pytest.mark.parametrize(
    "text",
    [
        'id,text\n1,"a, b"\n2,"c\nd"',
        'id;text\n1;a, b\n2;"c\nd"',
        'sep=;\nid;text\n1;a, b\n2;"c\nd"',
        'Export of 2024,\n,\n ID , TEXT \n1,"a, b"\n,\n\n2,"c\nd"\n',
        'Text\n\nid,text\n1,"a, b"\n2,"c\nd"',
        'id\ttext\n1\ta, b\n2\t"c\nd"',
        ',text\n0,"a, b"\n1,"c\nd"',
        'text\na, b\n"c\nd"',
        'id,text\n1,"a, b"\nid,text\n2,"c\nd"',
    ],
)
def test_csv_as_spreadsheets_save_it(text):
    assert column(text) == ["a, b", "c\nd"]


def test_bare_quotes_in_tsv_merge_no_rows():
    cells = ['"open', "plain", 'close"', 'say "hi" now', '"whole"']
    assert column("id\ttext\n" + "\n".join(f"1\t{cell}" for cell in cells), "tsv") == cells


def test_the_shared_tasks_are_read_line_for_line(shared):
    for path in (shared / "tasks").glob("*/*.tsv"):
        assert [cells for _, cells in parse_table(read_lines(path), "t", "tsv").rows] == [
            line.split("\t") for line in path.read_text("utf-8").split("\n")[1:-1]
        ]


def test_json_values_stay_as_written():
    lines = ['{"text": 1.50}', '{"text": ["a", 7]}', "", '{"other": 1}', '{"text": "\\ud83d"}']
    assert column("\n".join(lines), "jsonl") == ["1.50", "a 7", "", "\ufffd"]
    assert column('{"a": {"text": "x"}}', "jsonl", "a.text") == ["x"]


def test_a_json_key_may_change_its_case():
    assert column('{"text": "a"}\n{"Text": "b"}', "jsonl") == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ('id,text\n1,ok\n2,"never closed\n3,x', "csv", "line 3"),
        ("id,text\n1,a\n2,b,c\n3,d", "csv", "line 3: 3 cells"),
        ("id,body\n1,a", "csv", "fields are: id, body"),
        ("text,text\n1,a", "csv", "2 columns"),
        ('{"text": "a"}\n{"text": ', "jsonl", "line 2"),
    ],
)
def test_a_bad_table_is_named_with_its_line(text, kind, message):
    with pytest.raises(W2VError, match=message):
        column(text, kind)


CELLS = st.lists(st.text('ab,;"\n é', min_size=1).map(lambda cell: f"x{cell}"), min_size=1, max_size=6)


@given(CELLS, st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_comes_back(cells, delimiter):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows([("id", "text"), *enumerate(cells)])
    assert column(out.getvalue()) == cells


@given(CELLS)
def test_json_lines_come_back(cells):
    assert column("\n".join(json.dumps({"text": cell}) for cell in cells), "jsonl") == cells


@given(
    st.lists(st.sampled_from([*',;\t"\n{}[]:\0 1', "text", '"text"'])).map("".join),
    st.sampled_from(["csv", "tsv", "jsonl", None]),
)
def test_anything_gives_rows_or_a_clear_error(text, kind):
    with suppress(W2VError):
        assert all(isinstance(cell, str) for cell in column(text, kind))


def test_the_hosts_limit_on_csv_cells_is_neither_changed_nor_felt():
    before = csv.field_size_limit(10)
    try:
        assert column(f'id,text\n1,"{"x" * 200_000}"') == ["x" * 200_000]
        assert csv.field_size_limit() == 10
    finally:
        csv.field_size_limit(before)


def test_a_quote_that_never_closes_is_refused_at_the_limit():
    with pytest.raises(W2VError, match=r"t, line 2: a quoted cell is not closed .* 100 MB"):
        list(parse_table(chain(["id,text", '1,"open'], repeat("x" * 99_999, 4000)), "t", "csv").rows)


def test_a_row_of_json_costs_only_its_own_keys(memory_within):
    lines = [json.dumps({"text": "a", "more": {f"k{row}_{n}": 1 for n in range(50)}}) for row in range(300)]
    with memory_within(8e6):
        rows = list(parse_table(iter(lines), "t", "jsonl").rows)
    assert [cells[0] for _, cells in rows] == ["a"] * 300


def test_the_head_of_a_table_of_long_lines_is_not_held(memory_within):
    with memory_within(60e6):
        table = parse_table(('{"text": "' + "x" * 10**6 + str(n) + '"}' for n in range(150)), "t", "jsonl")
        assert sum(1 for _ in table.rows) == 150


@given(
    st.lists(
        st.lists(st.sampled_from(["a", "é b", " c", "", "id", '"d"', '"e\nf"']), min_size=1, max_size=2), max_size=9
    ),
    st.sampled_from(",\t"),
    st.integers(1, 4),
)
def test_whole_runs_of_rows_are_split_as_single_rows_are(monkeypatch, rows, delimiter, size):
    monkeypatch.setattr("w2v.io.tables.delimited._CHUNK_ROWS", size)
    lines = "\n".join(map(delimiter.join, [["id", "a"], *[["x", "y"]] * 12, *rows])).split("\n")
    one, other = (parse_table(iter(lines), "t", "csv", ["id", "a"]) for _ in range(2))
    runs = [(line, row) for run in one.chunks([1, 0]) for line, *row in zip(run.lines, *run.columns, strict=True)]
    assert runs == [(line, cells[::-1]) for line, cells in other.rows]
