import numpy as np
import pytest

from w2v.io.tables.names import id_key, label_key

SAME = [
    [17, 17.0, np.int64(17), np.float32(17), "17", "17.0", "17.00", " 17 "],
    [True, np.True_, "True", "TRUE", "true"],
    ["Pink Floyd", "Pink  Floyd", "Pink\xa0Floyd", "Pink Floyd\n"],
    ["caf\xe9", "cafe\u0301"],
]


@pytest.mark.parametrize("key", [id_key, label_key])
@pytest.mark.parametrize("spellings", SAME)
def test_every_way_to_write_a_value_has_one_key(key, spellings):
    assert len(set(map(key, spellings))) == 1


@pytest.mark.parametrize("key", [id_key, label_key])
@pytest.mark.parametrize("pair", [("007", "7"), ("1.1", "1.10"), ("1e3", "1000"), ("a b", "ab"), ("1", "true")])
def test_different_values_stay_apart(key, pair):
    assert key(pair[0]) != key(pair[1])


@pytest.mark.parametrize("pair", [("aB3x", "Ab3X"), ("Straße", "STRASSE"), ("ＶＩＰ", "VIP")])
def test_case_and_width_count_in_an_id_but_not_in_a_label(pair):
    assert id_key(pair[0]) != id_key(pair[1])
    assert label_key(pair[0]) == label_key(pair[1])
