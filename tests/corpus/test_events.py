import re
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import w2v
from w2v.corpus import events
from w2v.corpus.batches import texts_in
from w2v.corpus.options import Reading
from w2v.corpus.read import Reader
from w2v.errors import W2VError

BY_USER = Reading(field="item", group_by="user", order_by="when")


def read_ids(paths, reading):
    return (text.content for text in texts_in(Reader.of(paths, reading).read()))


@pytest.mark.parametrize(
    "times",
    [
        ["9", "10", "100"],
        ["1700000000000000001", "1700000000000000002", "1700000000000000003"],
        ["2024-01-01T12:00+05:00", "2024-01-01T08:00Z", "2024-01-02"],
        ["2024/1/9 9:05", "2024/1/9 10:00", "2024/1/10"],
        ["1/9/2024 11:00 AM", "1/9/2024 1:00 PM", "1/13/2024"],
        ["13.01.2024", "02.02.2024", "01.03.2024"],
        ["9 Jan 2024", "February 1, 2024 9:00", "01-Feb-2024 10:00"],
        ["9:30", "10:00", "10:00:01"],
        ["Tue, 09 Jan 2024 12:00:00 +0500", "Tue Jan 09 2024 09:00:00 GMT+0100", "Tue Jan 9 08:30:00 2024"],
        ["9th January 2024", "Jan 10, 2024 12:05 a.m.", "10 January 2024 at 1:00 PM"],
        ["31/12/99", "02/01/00 9:00:00,5", "01/02/00"],
        ["1,5", "2", "10,25"],
    ],
)
def test_events_are_grouped_and_ordered_with_each_cell_one_id(lines_of, write, times):
    rows = [("u", "New York", times[2]), ("v", "x", times[0]), ("u", "007", times[0]), ("u", "SKU-1", times[1])]
    path = write("log.csv", "User;Item;When\n" + "\n".join(map(";".join, rows)))
    reading = {"field": "item", "group_by": "user"}
    assert lines_of(path, reading | {"order_by": "when"}) == [["007", "SKU-1", "New York"], ["x"]]
    assert lines_of(path, reading) == [["New York", "007", "SKU-1"], ["x"]]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("02/01/2024", "ambiguous"),
        ("soon", "line 3"),
        ("Monday", "line 3"),
        ("9 Jan 2024 9:00 IST", "line 3"),
        ("", "line 3"),
    ],
)
def test_an_order_is_never_guessed(lines_of, write, second, message):
    path = write("log.csv", f"user,item,when\nu,a,01/02/2024\nu,b,{second}")
    with pytest.raises(W2VError, match=message):
        lines_of(path, {"field": "item", "group_by": "user", "order_by": "when"})


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 5)), min_size=1, max_size=60), st.integers(1, 9))
def test_buckets_and_batches_change_nothing(write, monkeypatch, log, size):
    monkeypatch.setattr(events, "BUCKET", size)
    monkeypatch.setattr("w2v.io.tables.delimited._CHUNK_ROWS", 1 + size // 2)
    expected = {user: [] for user, _ in log}
    for item, (user, _) in sorted(enumerate(log), key=lambda event: event[1][1]):
        expected[user].append(str(item))
    path = write("log.csv", "user,item,when\n" + "".join(f"{user},{n},{when}\n" for n, (user, when) in enumerate(log)))
    assert list(map(list, read_ids([path], BY_USER))) == list(expected.values())


@pytest.mark.slow
def test_memory_follows_the_groups_and_not_the_rows(write, monkeypatch, memory_within):
    monkeypatch.setattr(events, "BUCKET", 4096)
    monkeypatch.setattr("w2v.io.tables.delimited._CHUNK_ROWS", 512)
    monkeypatch.setattr("w2v.io.decoding.BLOCK_BYTES", 4096)
    path = write("log.csv", "user,item,when\n" + "".join(f"{n % 999},{n % 77},{-n}\n" for n in range(100_000)))
    list(read_ids([write("warm.csv", "user,item,when\n" + "".join(f"{n},1,1\n" for n in range(3000)))], BY_USER))
    with memory_within(1.5e6):
        assert sum(len(list(group)) for group in read_ids([path], BY_USER)) == 100_000


def test_the_bar_counts_rows(write, capsys):
    w2v.count_words(
        write("log.csv", "user,item,when\nu,a,1"), min_count=1, progress=True, field="item", group_by="user"
    )
    assert re.search(r"(?s)events.* rows.*grouping", capsys.readouterr().err)


def sessions(write, times, **options):
    rows = "".join(
        f"{user},{shop},{item},{time}\n" for user, shop, item, time in zip("1111", "xxyx", "abcd", times, strict=True)
    )
    reading = Reading(**{"field": "item", "group_by": "user", "order_by": "when"} | options)
    return ["".join(own) for own in read_ids([write("log.csv", f"user,shop,item,when\n{rows}")], reading)]


@pytest.mark.parametrize("columns", [["user", "shop"], "user, shop", (1, 2)])
def test_a_group_may_take_several_columns(write, columns):
    assert sessions(write, range(4), group_by=columns) == ["abd", "c"]


@pytest.mark.parametrize(
    ("times", "gap"),
    [
        (["2024-01-31 09:00", "2024-01-31 09:30", "2024-01-31 10:01", "2024-01-31 10:02"], "30m"),
        ([1_700_000_000 + n for n in (0, 1800, 3660, 3720)], "0.5 hours"),
        ([1_700_000_000_000 + 1000 * n for n in (0, 1800, 3660, 3720)], "29min60s"),
        ([1_700_000_000_000 + n for n in (0, 500, 1001, 1002)], "500ms"),
        ([1_700_000_000 + n for n in (0, 1800, 3660, 3720)], timedelta(minutes=30)),
        ([0, 5, 11, 12], 5),
    ],
)
def test_a_longer_pause_than_the_gap_starts_a_session(write, times, gap):
    assert sessions(write, times, gap=gap) == ["ab", "cd"]


@pytest.mark.parametrize(
    ("times", "gap", "message"),
    [
        ([20240131] * 4, "30m", "no Unix times"),
        (["2024-01-31"] * 4, "30", "needs a unit"),
        (["01/01/2024", "01/02/2024", "01/03/2024", "01/04/2024"], "2d", "ambiguous"),
        *((range(4), gap, "such as 90s") for gap in ["soon", "1:30", "-5m", "0s", "1h30", "1.2.3m"]),
    ],
)
def test_a_gap_is_never_guessed(write, times, gap, message):
    with pytest.raises(W2VError, match=message):
        sessions(write, times, gap=gap)


def test_holding_out_takes_the_last_item_with_its_repeats(write):
    found = read_ids([write("a", "a b a c c\nd")], Reading(list_separator=" ", hold_out=True))
    assert list(map(list, found)) == [["a", "b", "a"], []]


@pytest.mark.parametrize("odd", ["1700000060000", "1700000060000000"])
def test_a_gap_needs_every_time_in_one_unit(write, odd):
    log = write("a.csv", f"user,item,when\nu,a,1700000000\nu,b,{odd}\nu,c,1700000120\n")
    reading = Reading(field="item", group_by="user", order_by="when", gap="30m")
    with pytest.raises(W2VError, match="'when'"):
        list(map(list, read_ids([log], reading)))


@pytest.mark.parametrize("twin", ["INK", "ｉｎｋ"])
def test_ids_that_differ_in_case_or_width_stay_apart_with_a_warning(write, twin):
    log = write("a.csv", f"user,item\nu,ink\nu,{twin}\n")
    with pytest.warns(w2v.W2VWarning, match=f"ids that look the same.*{twin}.*case or width"):
        assert list(w2v.count_words(log, field="item", group_by="user", min_count=1)) == ["ink", twin]
    with pytest.warns(w2v.W2VWarning, match="values of 'item' that look the same"):
        w2v.count_words(log, field="user", group_by="item", min_count=1)
