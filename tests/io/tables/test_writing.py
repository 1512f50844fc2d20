import pytest

from w2v import W2VError
from w2v.io.tables import writing
from w2v.io.tables.detect import open_table
from w2v.io.tables.table import Layout
from w2v.io.tables.writing import table_output

ROWS = [["=1+1", 1, 0.5], ['a, "b"\n\tc é', None, 2.25], ["#N/A _x0041_ \x07", 3, None]]


@pytest.mark.parametrize("suffix", [".csv", ".TSV", ".jsonl", ".parquet", ".xlsx"])
def test_a_table_reads_back_and_no_text_becomes_a_formula(tmp_path, suffix):
    for module in {".parquet": ["pyarrow"], ".xlsx": ["openpyxl"]}.get(suffix, ()):
        pytest.importorskip(module, reason="needs an extra")
    with table_output(path := tmp_path / f"a{suffix}") as write:
        assert write((dict(zip("abc", row, strict=True)) for row in ROWS), ["c"]) == 3
    with open_table(path, Layout()) as table:
        rows = [list(cells) for _, cells in table.rows]
    formula = "'=1+1" if suffix.lower() in (".csv", ".tsv") else "=1+1"
    assert rows == [[formula, "1", "0.5"], [ROWS[1][0], "", "2.25"], [ROWS[2][0], "3", ""]]


def test_a_table_that_cannot_be_finished_leaves_the_old_file(tmp_path, monkeypatch, write):
    pytest.importorskip("openpyxl", reason="needs the xlsx extra")
    monkeypatch.setattr(writing, "MOST_SHEET_ROWS", 3)
    path = write("a.xlsx", "old")
    with pytest.raises(W2VError, match="over 3 rows"), table_output(path, force=True) as write_rows:
        write_rows([{"a": 1}] * 3, [])
    assert path.read_text() == "old"
    with pytest.raises(W2VError, match=r"one of: \.csv"), table_output(tmp_path / "a.txt"):
        pass
