import re

from hypothesis import given
from hypothesis import strategies as st

from w2v.model.words import Words


@given(st.lists(st.text("abé", max_size=5), max_size=8), st.text("abé**", max_size=5))
def test_a_pattern_matches_as_a_regular_expression_would(words, pattern):
    expected = [bool(re.fullmatch(pattern.replace("*", ".*"), word)) for word in words]
    assert Words.of(words).matching(pattern).tolist() == expected
