import warnings

import numpy as np
import pytest

import w2v
from w2v.corpus import fingerprint
from w2v.errors import W2VError, W2VWarning

LOG = {"field": "item", "group_by": "user", "order_by": "time"}
QUICK = {"dim": 8, "epochs": 2, "min_count": 1, "threads": 1}
pytestmark = pytest.mark.filterwarnings("ignore:The corpus is small")


def random_sequences(seed, users=600, items=200, length=8):
    return [[f"sku{item}" for item in row] for row in np.random.default_rng(seed).integers(items, size=(users, length))]


@pytest.fixture
def log(write):
    def log(name, sequences):
        rows = (f"u{user},{item},{time}\n" for user, items in enumerate(sequences) for time, item in enumerate(items))
        return write(name, "user,item,time\n" + "".join(rows))

    return log


def scored_in_silence(vectors, *source, **options):
    with warnings.catch_warnings(action="error"):
        return vectors.evaluate_next_item(*source, **options)


@pytest.mark.filterwarnings("ignore:The model may have")
def test_a_question_that_cannot_be_answered_is_a_miss(model):
    angles = np.radians([0, 90, 100, 125])
    vectors = model(list("pabc"), np.c_[np.cos(angles), np.sin(angles)], tokenizer="whitespace")
    log = [list("pab"), list("acc"), list("ap"), list("az"), list("zp"), list("aa")]  # a's neighbours are b, c, p
    result = vectors.evaluate_next_item(log, top=2)
    assert (result["answered"], result["total"], result["hit_rate_of_answered"]) == (3, 5, pytest.approx(2 / 3))
    assert (result["hit_rate"], result["mrr"], result["catalogue"]) == pytest.approx((2 / 5, 1.5 / 5, 0.5))
    # The commonest items need not know the item before.
    assert (result["popularity"]["hit_rate"], result["popularity"]["mrr"]) == pytest.approx((3 / 5, 2.5 / 5))


def test_random_items_score_no_better_than_chance(log):
    path = log("log.csv", random_sequences(1))
    vectors = w2v.train(path, **LOG, **QUICK | {"epochs": 30}, hold_out=True)
    assert 0.02 < scored_in_silence(vectors, path, **LOG)["hit_rate"] < 0.08  # 10 of 200


@pytest.mark.parametrize("size", [fingerprint.SIZE, 1000])
def test_sequences_that_were_trained_on_are_refused_and_others_are_not(log, tmp_path, monkeypatch, size):
    monkeypatch.setattr(fingerprint, "SIZE", size)
    seen, unseen = random_sequences(1), random_sequences(2)
    w2v.train(log("log.csv", seen), **LOG, **QUICK, output=tmp_path / "m.w2v")
    vectors = w2v.load(tmp_path / "m.w2v")
    later = w2v.train(log("more.csv", random_sequences(3)), **LOG, epochs=1, start_from=vectors, hold_out=True)
    for trained in (vectors, later):
        for leaky in (
            seen,
            seen[1:],
            [items[2:] for items in seen],
            [items[:-2] for items in seen],
            seen[:300] + unseen,
        ):
            with pytest.raises(W2VError, match="has seen the answers"):
                trained.evaluate_next_item(leaky)
        assert scored_in_silence(trained, unseen)["total"] == 600


def test_steps_that_many_people_take_are_no_leak():
    def episodes(seed):
        starts = np.random.default_rng(seed).integers(300, size=400)
        return [list(range(start, start + 7)) for start in starts]

    with warnings.catch_warnings(action="ignore"):
        assert w2v.train(episodes(1), **QUICK).evaluate_next_item(episodes(2))["total"] == 400


def test_a_model_that_does_not_say_what_it_was_trained_on_gets_a_warning(model):
    with pytest.warns(W2VWarning, match="may have been trained"):
        model(["a", "b"], counts=[2, 1]).evaluate_next_item([["a", "b"]])
    with pytest.raises(W2VError, match="hold_out=True"):
        model(["a", "b"], counts=[1, 1]).evaluate_next_item([["a", "b"]])


def test_the_fingerprint_does_not_depend_on_where_blocks_are_cut():
    ids, words = np.random.default_rng(1).integers(-1, 6, 500), list("abcdef")
    whole = fingerprint.fingerprint_of([ids], words)
    assert len(whole) > 100 and (whole == fingerprint.fingerprint_of(np.array_split(ids, 170), words)).all()


def test_a_log_without_an_order_names_the_column_that_looks_like_time(log, run):
    path = log("log.csv", random_sequences(1, users=50))
    flags = [path, "--field", "item", "--group-by", "user"]
    for command in (["train", *flags, "--hold-out", "--min-count", "1", "--epochs", "1"], ["eval-next-item", *flags]):
        assert "order of the rows. If they are not sorted by 'time', pass --order-by time." in run(*command).stderr
        assert "order of the rows" not in run(*command, "--order-by", "time").stderr
    assert "pass --group-by COLUMN" in run("train", path, "--field", "item", "--min-count", "1").stderr


def test_item_ids_match_exactly(log, tmp_path):
    items = ["Pink", "Floyd", "aB3x", "The Wall", "17"]
    w2v.train(log("log.csv", [items] * 5), **LOG, **QUICK, output=tmp_path / "m.w2v")
    vectors = w2v.load(tmp_path / "m.w2v")
    for unknown in ("Pink Floyd", "Ab3X", "the wall"):
        with pytest.raises(KeyError, match="is not in the model"):
            vectors.similar(unknown)
    with pytest.warns(W2VWarning, match="1 of 1 lines"):
        vectors.embed([["Ab3X"]])
    assert [vectors.resolve(same) for same in ("17.0", "The\u00a0Wall")] == [["17"], ["The Wall"]]


def test_one_id_is_one_item_and_one_user_however_it_is_written(write):
    rows = "user,item,time\n7,17,1\n7.0,cafe\u0301,2\n8,17.0,1\n8 ,caf\u00e9,2\n8,017,3\n"
    baskets = write("baskets.txt", "17,cafe\u0301\n17.0,caf\u00e9,017\n")
    for vectors in (w2v.train(write("log.csv", rows), **LOG, **QUICK), w2v.train(baskets, list_separator=",", **QUICK)):
        assert dict(zip(vectors.words, vectors.counts, strict=True)) == {"17": 2, "caf\u00e9": 2, "017": 1}
