"""Archives, JSON, Parquet, workbooks and tables in memory give what the plain file gives."""

import gzip
import json
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2v
from w2v import W2VError, W2VWarning

pytestmark = pytest.mark.filterwarnings("error::w2v.W2VWarning")
TEXTS = ["the otter swims", "the café opens"]
WORDS = [text.split() for text in TEXTS]
RECORDS = [{"id": n, "text": text} for n, text in enumerate(TEXTS)]
LOG = {"user": [7, 8, 7, 8], "item": [10.0, 30.0, 20.0, 10.0], "when": [datetime(2024, 1, d) for d in (9, 2, 1, 3)]}
BY_USER, SESSIONS = {"field": "item", "group_by": "user", "order_by": "when"}, [["20", "10"], ["30", "10"]]


@pytest.mark.parametrize("kind", ["tar", "tar.gz", "zip"])
def test_an_archive_is_read_and_nothing_is_unpacked(lines_of, write, packed, tmp_path, kind):
    files = {"/a/1.txt": TEXTS[0], "a/._1.txt": "no", "b.gz": gzip.compress(TEXTS[1].encode()), "../out": "no"}
    path = write("in/all", packed(files, kind))
    assert lines_of(path) == WORDS
    assert lines_of(path / "a") == lines_of(f"{path}/1.txt") == WORDS[:1]
    assert [own.name for own in tmp_path.rglob("*")] == ["in", "all"]
    with pytest.raises(W2VError, match=r"has no file 'c'.*a/1.txt"):
        lines_of(path / "c")


def test_tar_archives_that_were_joined_are_read_to_the_end(lines_of, write, packed):
    assert lines_of(write("a", packed({"a": TEXTS[0]}) + packed({"b": TEXTS[1]}))) == WORDS


@pytest.mark.parametrize("damage", [lambda d: d[:1024], lambda d: d[:1100], lambda d: d[:1024] + b"x" + d[1025:]])
def test_a_tar_archive_that_is_damaged_between_its_files_is_refused(lines_of, write, packed, damage):
    with pytest.raises(W2VError, match="cut or damaged tar"):
        lines_of(write("a.tar", damage(packed({"a": TEXTS[0], "b": TEXTS[1]}))))


def test_an_archive_among_text_files_is_read_too(lines_of, write, packed, tmp_path):
    write("old.tar", packed({"a": TEXTS[1]}))
    write("a.txt", TEXTS[0])
    assert lines_of(tmp_path) == WORDS


def test_an_output_never_replaces_the_archive_that_is_read(write, packed):
    path = write("a.tar", packed({"a": TEXTS[0]}))
    with pytest.raises(W2VError, match="also an input"):
        w2v.train(f"{path}/a", output=path, force=True, min_count=1)


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        "\n".join(map(json.dumps, RECORDS)),
        "".join(json.dumps(record, indent=1) for record in RECORDS),
        json.dumps({"version": 1, "data": RECORDS}, indent=1),
        json.dumps({"id": {"0": 0, "1": 1}, "text": dict(enumerate(TEXTS))}),
        json.dumps(dict(enumerate(RECORDS))),
        json.dumps({"columns": ["id", "text"], "data": list(enumerate(TEXTS))}),
        "id\ttext\n7\tthe otter swims\n8\tthe café opens",
        "id::text\n7::the otter swims\n8::the café opens",
    ],
)
def test_a_field_is_enough_whatever_the_name_of_the_file(lines_of, write, content):
    assert lines_of(write("wiki_00", content), {"field": "text"}) == WORDS


def test_an_array_of_strings_needs_no_field(lines_of, write):
    assert lines_of(write("a.json", json.dumps(TEXTS))) == WORDS
    assert lines_of(write("b.json", json.dumps(WORDS)), {"lists": True}) == WORDS


@given(st.lists(st.text('ab"\\é],{', min_size=1, max_size=5), min_size=1, max_size=5), st.integers(1, 20))
def test_an_array_does_not_depend_on_the_edges_of_blocks(lines_of, write, monkeypatch, texts, size):
    monkeypatch.setattr("w2v.io.decoding.BLOCK_BYTES", size)
    path = write("a.json", json.dumps([{"n": 1.5e3, "text": ["x", text]} for text in texts]))
    assert lines_of(path, {"field": "text", "lists": True}) == [["x", text] for text in texts]


def test_an_array_on_one_line_may_be_longer_than_any_line(lines_of, write, monkeypatch):
    monkeypatch.setattr("w2v.io.decoding.BLOCK_BYTES", 100)
    monkeypatch.setattr("w2v.io.decoding.MAX_LINE_BYTES", 500)
    assert lines_of(write("a.json", json.dumps(RECORDS * 100)), {"field": "text"}) == WORDS * 100


@pytest.mark.parametrize("cut", [1, 2, 9])
def test_an_array_that_is_cut_short_is_refused(lines_of, write, cut):
    with pytest.raises(W2VError, match="bad JSON"):
        lines_of(write("a.json", json.dumps(RECORDS)[:-cut]), {"field": "text"})


def test_beside_a_csv_file_a_file_is_a_table_only_if_it_has_the_field(lines_of, write):
    paths = [write("a.csv", "text\nx y"), write("b.txt", "id\ttext\n1\tz z\n"), write("c.txt", "some\ntext\nhere")]
    assert lines_of(paths, {"field": "text"}) == [["x", "y"], ["z", "z"], ["some"], ["text"], ["here"]]


@pytest.mark.parametrize(
    "cell",
    [
        "['otter', 'new york']",
        '["otter","new york"]',
        "['otter'\n 'new york']",
        "[otter, new york]",
        '{otter,"new york"}',
        'c("otter", "new york")',
        "(u'otter', u'new\\x20york')",
    ],
)
def test_a_list_in_a_cell_keeps_its_items(lines_of, write, cell):
    path = write("a.csv", 'id,tags\n1,"{}"'.format(cell.replace('"', '""')))
    assert lines_of(path, {"field": "tags", "lists": True}) == [["otter", "new york"]]


@pytest.mark.parametrize(
    ("cell", "fix"), [("a|b", "list_separator="), ("['a' ... 'z']", "cut short"), ("[{'a': 1}]", "not plain")]
)
def test_a_cell_that_is_no_whole_list_is_refused(lines_of, write, cell, fix):
    with pytest.raises(W2VError, match=f"line 2.*{fix}"):
        lines_of(write("a.csv", f"id,tags\n1,{cell}"), {"field": "tags", "lists": True})


def test_lists_of_json_and_of_lines(lines_of, write):
    path = write(
        "a.jsonl", '{"u": 1, "tracks": ["Blue Train", "So What"], "events": [{"id": 15, "t": 2}, {"id": 9, "t": 1}]}'
    )
    assert lines_of(path, {"field": "tracks", "lists": True}) == [["Blue Train", "So What"]]
    assert lines_of(path, {"field": "events.id"}, name="whitespace") == [["15", "9"]]
    assert lines_of(path, {"field": "events.id", "lists": True, "group_by": "u", "order_by": "events.t"}) == [
        ["9", "15"]
    ]
    assert lines_of(write("b", "whole milk, tea\n"), {"list_separator": ","}) == [["whole milk", "tea"]]
    with pytest.raises(W2VError, match=r"objects.*id, t"):
        lines_of(path, {"field": "events", "lists": True})
    with pytest.raises(W2VError, match=r"Blue Train.*lists=True.*markup=.none"):
        lines_of(path, {"field": "tracks"})
    assert lines_of(path, {"field": "tracks", "markup": "none"}) == [["blue", "train", "so", "what"]]


@pytest.mark.parametrize("gap", ["\t", "::", ",", ";", "|", " "])
def test_a_log_with_no_header_is_read_by_number(lines_of, write, gap):
    path = write("u.data", "7 10 4 9\n8 30 1 2\n7 20 2 1\n8 10 5 3\n".replace(" ", gap))
    assert lines_of(path, {"field": 2, "group_by": 1, "order_by": "4", "no_header": True}) == SESSIONS
    with pytest.warns(W2VWarning, match="no_header=True"):
        lines_of(path, {"field": "2", "group_by": "1"})


def test_a_columns_name_wins_over_its_number(lines_of, write):
    assert lines_of(write("a.csv", "0,1\na b,c d"), {"field": "1"}) == [["c", "d"]]
    assert lines_of(write("b.csv", "x,y\na b,c d"), {"field": "1"}) == [["a", "b"]]
    assert lines_of(write("c.csv", "a, b\nc d\ne f\n"), {"field": "1", "no_header": True})[0] == ["a", "b"]


@pytest.fixture(params=["pandas", "indexed", "polars", "lazy", "arrow", "parquet", "xlsx"])
def table(request, tmp_path):
    pandas, polars, arrow = (pytest.importorskip(name) for name in ("pandas", "polars", "pyarrow"))
    pytest.importorskip("openpyxl")

    def make(columns):
        frame, path = pandas.DataFrame(columns), tmp_path / f"table.{request.param}"
        if request.param == "parquet":
            frame.to_parquet(path, row_group_size=1)
        elif request.param == "xlsx":
            with pandas.ExcelWriter(path) as book:
                pandas.DataFrame({"note": ["none"]}).to_excel(book, sheet_name="About")
                frame.to_excel(book, sheet_name="Data", startrow=2)
                book.sheets["Data"]["A1"] = "A title"
        made = {"pandas": frame, "indexed": frame.set_index(frame.columns[0]), "arrow": arrow.table(columns)}
        return (made | {"polars": polars.DataFrame(columns), "lazy": polars.LazyFrame(columns)}).get(
            request.param, path
        )

    return make


def test_any_table_is_a_corpus_or_a_log(lines_of, table):
    with pytest.warns(W2VWarning, match="1 row"):
        assert lines_of(table({"id": [1, 2, 3], "Text": [TEXTS[0], None, TEXTS[1]]}), {"field": "text"}) == WORDS
    assert lines_of(table(LOG), BY_USER) == SESSIONS
    with pytest.raises(W2VError, match="field="):
        lines_of(table(LOG))


@pytest.mark.parametrize("table", ["pandas", "polars", "arrow", "parquet"], indirect=True)
def test_a_table_may_hold_lists_and_objects(lines_of, table):
    columns = {"tags": [["a b", "c"]], "events": [[{"id": 1}, {"id": 2}]]}
    assert lines_of(table(columns), {"field": "tags", "lists": True}) == [["a b", "c"]]
    assert lines_of(table(columns), {"field": "events.id", "lists": True}) == [["1", "2"]]


@pytest.mark.parametrize("table", ["parquet", "xlsx"], indirect=True)
def test_a_folder_of_binary_tables_is_read_and_damage_is_named(lines_of, table, write, tmp_path):
    path = table(LOG)
    write("README", "Not a table.")
    with pytest.warns(W2VWarning, match="Skipped 1 .*README"):
        assert lines_of(tmp_path, BY_USER) == SESSIONS
    with pytest.raises(W2VError, match="damaged"):
        lines_of(write("cut", path.read_bytes()[:-30]), BY_USER)


@pytest.mark.parametrize("table", ["xlsx"], indirect=True)
def test_a_sheet_can_be_named(lines_of, table):
    assert lines_of(table(LOG) / "about", {"field": "note"}) == [["none"]]
    with pytest.raises(W2VError, match="About, Data"):
        lines_of(table(LOG) / "Other", BY_USER)


def test_texts_are_read_as_the_lines_of_a_file(sample):
    lines = sample.read_text().upper().splitlines()
    ours, files = (w2v.train(**source, epochs=1, threads=1) for source in ({"texts": iter(lines)}, {"source": sample}))
    assert ours.words == files.words and (ours.matrix == files.matrix).all()


def test_texts_may_be_a_column_with_missing_values(lines_of):
    pandas, arrow = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    for column in (pandas.Series, arrow.array, list):
        with pytest.warns(W2VWarning, match="1 of the 3 texts"):
            assert lines_of(None, texts=column([TEXTS[0], None, TEXTS[1]])) == WORDS
    with pytest.raises(W2VError, match="texts="):
        w2v.train(pandas.Series(TEXTS))


@pytest.mark.parametrize("given", [{"texts": "a b"}, {"texts": WORDS}, {"texts": TEXTS, "source": WORDS}, {}])
def test_other_things_are_no_texts(given):
    with pytest.raises(W2VError, match=r"texts=|first argument"):
        w2v.train(**given)


def test_ids_that_only_look_the_same_stay_apart_with_a_warning(lines_of, write):
    for one, other in (("a b", "a\xa0b"), ("é", "e\u0301"), ("a\u2009b", "a\xa0b")):
        with pytest.warns(W2VWarning, match="1 pair.* of ids that look the same"):
            assert lines_of([[one, other]]) == [[one, other]]
    with pytest.warns(W2VWarning, match="values of 'user' that look the same"):
        lines_of(write("a.csv", "user,item\nAnn,1\nann,2"), {"field": "item", "group_by": "user"})
    assert lines_of([["a\xa0b", "e\u0301"]])


def test_each_sheet_of_a_workbook_has_its_own_width(tmp_path, lines_of):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in (["id", "note", "text"], [1, "x", "a b"], [2, "y", "c d"]):
        book.active.append(row)
    book.create_sheet("Notes").append(["Exported on Monday"])
    book.save(tmp_path / "a.xlsx")
    assert lines_of(tmp_path / "a.xlsx", {"field": "text"}) == [["a", "b"], ["c", "d"]]
