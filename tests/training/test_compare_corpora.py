import random
from collections import Counter

import numpy as np
import pytest

import w2v
from w2v.corpus.settings import Reading, Tokenizing
from w2v.corpus.spec import make_spec
from w2v.corpus.splits import Splits

QUICK = {"dim": 16, "epochs": 15, "threads": 1, "resplits": 3}


@pytest.fixture(scope="module")
def halves(sample):
    lines = [line.split() for line in sample.read_text().splitlines()]
    random.Random(1).shuffle(lines)
    return lines[::2], lines[1::2]


def test_words_that_swap_their_use_are_found_and_chance_finds_next_to_none(halves):
    a, b = halves
    swapped = [[{"king": "paris", "paris": "king"}.get(word, word) for word in line] for line in b]
    found = w2v.compare_corpora(a, swapped, top=2, **QUICK)["words"]
    assert {own["word"] for own in found if not own["within_noise"]} == {"king", "paris"}
    assert all(own["change"] > 2 * own["baseline"] for own in found)
    chance = w2v.compare_corpora(a, b, **QUICK)
    assert chance["changed"] <= 0.02 * chance["compared"]


def test_a_resplit_deals_out_whole_lines_in_the_same_shares():
    a, b = ([[f"{side}{n}"] * 50 for n in range(size)] for side, size in (("a", 300), ("b", 100)))
    splits = Splits(*(make_spec(own, Reading(), Tokenizing()) for own in (a, b)), 1, None, 1, False)
    assert [Counter(word[0] for word in own.vocabulary.words) for own in splits.as_given()] == [{"a": 300}, {"b": 100}]
    first, second = splits.at_random(np.random.default_rng(1))
    assert {*first.vocabulary.counts, *second.vocabulary.counts} == {50}
    assert len(first.vocabulary.words) + len(second.vocabulary.words) == 400
    assert 90 < len(second.vocabulary.words) < 110 and sum(word[0] == "a" for word in second.vocabulary.words) > 50


def test_the_command(cli, sample):
    done = cli("compare", "--corpora", sample, sample, "--word", "king", "--resplits", 2, "--epochs", 1)
    assert "by chance" in done.stdout and "undecided" in done.stdout
    assert "compare-corpora" in cli("compare", sample, sample, "--epochs", 1).stderr
