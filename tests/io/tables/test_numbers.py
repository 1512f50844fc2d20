import pytest

from w2v.io.tables.delimited import best_split
from w2v.io.tables.values import number, numbers_in


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("1.5", 1.5),
        ("-1,5", -1.5),
        ("−２．５", -2.5),
        (".5E1", 5),
        *((cell, None) for cell in ["", "nan", "infinity", "1e999", "1,2,3", "1_0"]),
    ],
)
def test_a_number_is_finite_and_may_be_spelled_as_people_do(cell, value):
    assert number(cell) == value


@pytest.mark.parametrize(
    ("cell", "parts"),
    [("1,5", ["1.5"]), ("[1,5]", ["1", "5"]), ("array([1., ..., NA])", ["1.", "...", "nan"]), ("1 apple", [])],
)
def test_a_cell_of_a_vector_has_one_number_or_a_list(cell, parts):
    assert numbers_in(cell) == parts


def test_the_split_that_fits_best_is_taken_and_a_stray_quote_spoils_no_other_line():
    lines = [(1, '"a;b";c,d;1'), (2, '"e;f;2'), (3, "g;h;3")]
    split = best_split(lines, lambda rows, _: sum(len(cells) == 3 for _, cells in rows))
    assert split == (3, ";", [(1, ["a;b", "c,d", "1"]), (2, ['"e', "f", "2"]), (3, ["g", "h", "3"])])
