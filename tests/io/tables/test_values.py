import numpy as np
import pytest

from w2v.io.tables.delimited import best_split
from w2v.io.tables.values import caseless_key, id_key, number, numbers_in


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


SAME = [
    [17, 17.0, np.int64(17), np.float32(17), "17", "17.0", "17.00", " 17 "],
    [True, np.True_, "True", "TRUE", "true"],
    ["Pink Floyd", "Pink  Floyd", "Pink\xa0Floyd", "Pink Floyd\n"],
    ["caf\xe9", "cafe\u0301"],
]


@pytest.mark.parametrize("key", [id_key, caseless_key])
@pytest.mark.parametrize("spellings", SAME)
def test_every_way_to_write_a_value_has_one_key(key, spellings):
    assert len(set(map(key, spellings))) == 1


@pytest.mark.parametrize("key", [id_key, caseless_key])
@pytest.mark.parametrize("pair", [("007", "7"), ("1.1", "1.10"), ("1e3", "1000"), ("a b", "ab"), ("1", "true")])
def test_different_values_stay_apart(key, pair):
    assert key(pair[0]) != key(pair[1])


@pytest.mark.parametrize("pair", [("aB3x", "Ab3X"), ("Straße", "STRASSE"), ("ＶＩＰ", "VIP")])
def test_case_and_width_count_in_an_id_but_not_in_a_label(pair):
    assert id_key(pair[0]) != id_key(pair[1])
    assert caseless_key(pair[0]) == caseless_key(pair[1])
