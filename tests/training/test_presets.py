import itertools

import numpy as np
import pytest

import w2v
from w2v.training.presets import resolve

COUNTS = 2_000_000 // np.arange(1, 100_000)
NAMES = ["".join(letters) for letters in itertools.product("abcdefghijklmnop", repeat=3)]


def test_defaults_fit_the_corpus_and_flags_win():
    assert resolve({}, COUNTS // 30).epochs > resolve({}, COUNTS).epochs
    assert resolve({}, COUNTS // 30).weight_decay > resolve({}, COUNTS).weight_decay > 0
    assert resolve({}, np.full(50, 1000)).sample > resolve({}, COUNTS).sample
    settings = resolve({"preset": "best", "epochs": 2, "sample": 0.0, "weight_decay": 0.0}, COUNTS)
    assert (settings.epochs, settings.sample, settings.weight_decay) == (2, 0, 0)
    assert settings.negatives == resolve({"preset": "best"}, COUNTS).negatives


@pytest.mark.parametrize("counts", [COUNTS, np.full(50, 10)], ids=["large", "tiny"])
def test_classic_is_gensims_defaults_on_any_corpus(counts):
    expected = {"window": 5, "negatives": 5, "sample": 1e-3, "noise_power": 0.75, "lr": 0.025, "epochs": 5}
    expected |= {"vectors": "input", "context": "flat", "weight_decay": 0, "rate_power": 0, "start_range": None}
    assert expected.items() <= vars(resolve({"preset": "classic"}, counts)).items()
    assert (expected | {"window": 9}).items() <= vars(resolve({"preset": "classic", "window": 9}, counts)).items()


@pytest.mark.parametrize("objective", ["hierarchical", "both"])
def test_a_tree_is_trained_as_published(objective):
    settings = resolve({"objective": objective}, COUNTS)
    assert (settings.context, settings.weight_decay, settings.rate_power, settings.start_range) == ("flat", 0, 0, None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"context": "ordered", "algorithm": "skipgram"}, "is for CBOW"),
        ({"context": "ordered", "objective": "hierarchical"}, "with negative sampling"),
        ({"weight_decay": 1, "objective": "both"}, "for negative sampling alone"),
        ({"weight_decay": -1}, "weight_decay="),
        ({"context": "wide"}, "ordered, flat"),
    ],
)
def test_what_cannot_go_together_is_refused(sample, options, message):
    with pytest.raises(w2v.W2VError, match=message):
        w2v.train(sample, **options)


@pytest.mark.parametrize(
    ("tokens", "power", "length", "context"),
    [
        (NAMES, 1, 10, "ordered"),
        ([f"sku{n}" for n in range(len(NAMES))], 1, 10, "flat"),
        (NAMES, 0.3, 10, "flat"),
        (NAMES, 1, 3, "flat"),
    ],
    ids=["words", "numbered", "used evenly", "short lines"],
)
def test_only_what_looks_like_text_gets_an_ordered_context(tokens, power, length, context):
    weights = 1 / np.arange(1, len(tokens) + 1) ** power
    lines = np.random.default_rng(1).choice(tokens, (60_000 // length, length), p=weights / weights.sum()).tolist()
    assert w2v.train(lines, epochs=1, dim=8).info()["settings"]["context"] == context


def test_grouped_items_get_a_flat_context_unless_told_otherwise(write):
    log = write("log.csv", "user,item\n" + "".join(f"{n // 10},{NAMES[n % 7]}\n" for n in range(500)))
    for context in (None, "ordered"):
        vectors = w2v.train(log, field="item", group_by="user", context=context, epochs=1, dim=8)
        assert vectors.info()["settings"]["context"] == (context or "flat")


@pytest.mark.parametrize(("context", "sees_order"), [("ordered", True), ("flat", False)])
def test_an_ordered_context_tells_words_apart_by_the_side_that_they_stand_on(context, sees_order):
    """Words 0 to 9 come before a word of the middle, and 10 to 19 after it. Each line reads alike from both ends."""
    random = np.random.default_rng(1)
    sides, middles = random.integers(20, size=4000), random.integers(20, 25, size=4000)
    lines = [[side, middle] if side < 10 else [middle, side] for side, middle in zip(sides, middles, strict=True)]
    vectors = w2v.train(lines, context=context, dim=48, epochs=10, threads=1)
    nearest = [int(vectors.similar(word, top=1, among=range(20))[0][0]) for word in range(20)]
    assert all((word < 10) == (other < 10) for word, other in enumerate(nearest)) == sees_order
