import re

import pytest

from w2v import W2VError
from w2v.io.tables.columns import ColumnGuesser

USUAL = ["query", "doc", "grade", re.compile(r"word\d?")]


def guess(text):
    """Return the guesser of rows that are parted by slashes."""
    return ColumnGuesser("t.csv", [row.split(",") for row in text.split("/")], USUAL)


@pytest.mark.parametrize(
    ("text", "header", "start"),
    [
        ("left,right,value/a,b,1/c,d,2", "left,right,value", 1),
        ("query,doc/a,b", "query,doc", 1),
        ("a,b,c,d/man,king,woman,queen", "a,b,c,d", 1),
        ("word,0,1/a,5,7", "word,0,1", 1),
        (",2,0,1/0,9.5,a,b", ",2,0,1", 1),
        ("0,1/0.5,1.5", "0,1", 1),
        ("word1,word2,grade,71,85/a,b,1,1,1", "word1,word2,grade,71,85", 1),
        ("V1,V2/a,0.5,1.5", ",V1,V2", 1),
        ("My data,,/Saved in,2024/w,x,y/a,5,7/b,5,7/c,5,7", "w,x,y", 3),
        ("word1,word2,value/a,b,none/c,d,1/e,f,2", "word1,word2,value", 2),
        ("word,0,1/word,1,2/b,5,7/c,5,7", "word,0,1", 1),
    ],
)
def test_a_header_is_found(text, header, start):
    table = guess(text)
    assert (table.header, table.start) == (header.split(","), start)


@pytest.mark.parametrize(
    "text",
    [
        "a,5,1/7,8,2/7,9,3",
        "word1,word2,0.5/7,8,1.5",
        "query,doc,5/a,b,1",
        "query,doc,big,small/a,b,c,d",
        "a,b,c,d/e,f,g,h",
        "1,0,y,2/1,0,17,1",
        "1,2,3/1,3,4.5",
        "query,0,d,1/query,0,e,2",
        "a,b,c,d/e,f,g,h/query,doc,grade,word",
    ],
)
def test_a_first_row_of_data_is_no_header(text):
    table = guess(text)
    assert (table.header, table.start) == ([], 0)


def test_a_title_is_neither_header_nor_data():
    table = guess("My data,,/a,5,7/b,6,8")
    assert (table.header, table.values) == ([], [["a", "b"], ["5", "6"], ["7", "8"]])


def test_a_column_holds_what_most_of_its_filled_cells_do():
    table = guess("a,1,,,[1 2]/7,2,,,[3 4]/c,none,,3,[5 6]")
    assert (table.texts, table.numbers) == ([0], [1, 3, 4])


@pytest.mark.parametrize(
    ("text", "counters"),
    [
        ("2,a,1/5,b,2", [0]),
        ("word,id,value/a,9,1/b,4,2", [1]),
        ("1,7,0.5/2,8,0.5", []),
        ("1,7,8,0.5/2,8,9,0.5", [0]),
        ("/".join(f"a,b,{n}" for n in range(10)), [2]),
    ],
)
def test_columns_that_count_the_rows_are_told_from_ids_and_scores(text, counters):
    table = guess(text)
    assert [at for at in range(table.width) if table.counts_rows(at)] == counters


@pytest.fixture
def table():
    return ColumnGuesser("t.csv", [], header=["", "Body", "Text", "gold_label"])


def test_a_flag_comes_before_a_usual_name(table):
    assert table.pick("the text", ["text"], given=["body"], otherwise=[0]) == [1]


def test_the_likeliest_name_comes_before_a_place(table):
    assert table.pick("the text", ["story", "text", "body"], otherwise=[0]) == [2]


def test_a_name_may_count_only_among_some_columns(table):
    assert table.pick("the text", ["text", "body"], among=[0, 1]) == [1]


def test_a_role_of_two_columns_needs_both_names(table):
    assert table.pick("a pair", ["text"], ["text"], otherwise=[0, 1]) == [0, 1]


def test_a_role_may_take_several_numbers_of_columns(table):
    assert table.pick("the answers", otherwise=[1, 2, 3], counts=range(2, 9)) == [1, 2, 3]


def test_no_column_gets_two_roles(table):
    assert table.pick("the label", ["goldlabel"]) == [3]
    assert table.pick("the text", ["goldlabel"], otherwise=[2, 3]) == [2]


def test_a_choice_of_places_is_not_guessed(table):
    assert table.pick("the story", ["story"], otherwise=[1, 2]) == []
    with pytest.raises(W2VError, match=r"t.csv: cannot find the story.*'column 1', 'Body', 'Text', .*Name it\.$"):
        table.pick("the story", ["story"], otherwise=[1, 2], fix="Name it.")


@pytest.mark.parametrize(("name", "cause"), [("txet", "no column 'txet'"), ("a", "2 columns are called 'a'")])
def test_a_flag_must_name_one_column(name, cause):
    with pytest.raises(W2VError, match=cause):
        ColumnGuesser("t.csv", [], header=["text", "a", "a"]).pick("the text", ["text"], given=[name])
