import random
from collections import Counter

import numpy as np
import pytest

import w2v
from w2v.corpus.options import Reading
from w2v.corpus.read import Reader
from w2v.corpus.tokenizing import TokenizerPlan
from w2v.text.tokenizer import Tokenizer
from w2v.training.compare_corpora import Splits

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
    assert chance["changed"] <= 1


def articles(seed, count=64):
    """Yield articles on five of 20 topics. Each gives 25 of 200 loose words the sense of one of its topics."""
    rng = np.random.default_rng(seed)
    for number in range(count):
        loose = rng.choice(200, 25, replace=False).reshape(5, 5)
        for line in range(100):
            topic = (5 * number + line % 5) % 20
            words = [f"t{topic}_{n}" for n in rng.integers(10, size=8)] + [
                f"w{n}" for n in rng.choice(loose[line % 5], 2)
            ]
            yield rng.permutation(words).tolist()


def test_corpora_that_differ_only_in_their_articles_show_just_the_planted_changes_in_order_of_score():
    swapped = [[{"t0_0": "t1_0", "t1_0": "t0_0"}.get(word, word) for word in line] for line in articles(2)]
    report = w2v.compare_corpora(articles(1), swapped, top=50, **QUICK | {"dim": 32, "epochs": 5, "resplits": 5})
    assert {own["word"] for own in report["words"][:2] if not own["within_noise"]} == {"t0_0", "t1_0"}
    assert report["changed"] <= 4 and report["threshold"] == pytest.approx(3.76, abs=0.05)  # for nearly 400 words
    scores = [own["score"] for own in report["words"]]
    assert scores == sorted(scores, reverse=True)


def test_random_text_changes_and_keeps_neighbours_as_chance_would():
    a, b = np.random.default_rng(1).integers(300, size=(2, 2000, 10)).tolist()
    report = w2v.compare_corpora(a, b, top=300, **QUICK | {"epochs": 3})
    assert report["changed"] == 0 and report["overlap"] == pytest.approx(10 * 10 / 299, abs=0.3)
    assert np.mean([own["score"] for own in report["words"]]) == pytest.approx(0, abs=0.5)


def test_a_resplit_keeps_the_sizes_and_nearly_every_line_whole_and_mixes_the_corpora_evenly():
    a, b = ([[f"{side}{n}"] * 50 for n in range(size)] for side, size in (("a", 300), ("b", 100)))
    splits = Splits(*(Reader.of(own, Reading()).read() for own in (a, b)), TokenizerPlan(Tokenizer()), 1, None, 1)
    assert [Counter(word[0] for word in own.vocabulary.words) for own in splits.as_given()] == [{"a": 300}, {"b": 100}]
    first, second = (own.vocabulary for own in splits.at_random(np.random.default_rng(1)))
    assert first.total + second.total == 20_000 and second.total == pytest.approx(5000, abs=10)
    assert len(set(first.words) & set(second.words)) <= 8
    assert Counter(word[0] for word in second.words) == pytest.approx({"a": 75, "b": 25}, abs=3)


def test_the_command(cli, sample):
    done = cli("compare-corpora", sample, sample, "--word", "king", "--resplits", 2, "--epochs", 1)
    assert "by chance" in done.stdout and "undecided" in done.stdout
