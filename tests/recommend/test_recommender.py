import csv
import json
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import w2v
from w2v import W2VError, W2VWarning
from w2v.analysis import item_knn
from w2v.corpus.sequences import Sequences
from w2v.jit.simd import aligned
from w2v.layers import NextItem, adagrad
from w2v.recommend import descent

LOG = ["--field", "item", "--group-by", "user", "--order-by", "time"]
QUICK = {"dim": 16, "threads": 1}


def episodes(seed, users=300):
    """Each user watches five episodes in a row, of 60 that lie in a circle."""
    starts = np.random.default_rng(seed).integers(60, size=users)
    return [[f"e{(start + n) % 60}" for n in range(5)] for start in starts]


def noise(seed, users=600):
    random = np.random.default_rng(seed)
    return [[f"i{item}" for item in random.choice(200, 8, replace=False)] for _ in range(users)]


def as_csv(sequences):
    rows = [f"u{user},{item},{time}\n" for user, items in enumerate(sequences) for time, item in enumerate(items)]
    return "user,item,time\n" + "".join(reversed(rows))


def packed(lists):
    return Sequences(np.cumsum([0, *map(len, lists)]), np.concatenate(lists).astype(np.int32))


def items_of(offers):
    return [item for item, _ in offers]


@pytest.fixture(scope="module")
def recommender():
    return w2v.recommend.train(episodes(1), **QUICK)


@pytest.mark.parametrize("dim", [5, 40])
def test_a_step_equals_the_layers(dim):
    random, batch = np.random.default_rng(dim), descent.BATCH
    log, fades = packed(random.integers(30, size=(20, 6))), np.float32([1, 0.5, 0.3])
    targets = random.choice(np.flatnonzero(log.places()), batch)
    candidates = np.append(log.items[targets], random.integers(30, size=batch)).astype(np.int32)
    w_in, w_out = random.normal(size=(2, 30, dim))
    biases, corrections = random.normal(size=(2, 30))
    tables = [aligned(30, dim), aligned(30, dim), biases.astype(np.float32)]
    tables[0][:, :dim], tables[1][:, :dim] = w_in, w_out
    w = descent.Weights(*(descent.Table(rows, np.ones(30, np.float32)) for rows in tables))
    events = descent.Events(log.items, log.places(), fades, corrections.astype(np.float32))
    scratch, steps = descent.Scratch.of(2 * batch, dim), descent.Steps(0.5, 0.1, 0, 1)
    descent.descend(targets[None], candidates[None], events, w, scratch, steps)

    network, backs = NextItem(w_in, w_out, descent.SCALE), np.arange(3)
    weights = fades * (backs < log.places()[targets, None])
    network.forward(log.items[targets[:, None] - 1 - backs], weights, candidates, (biases + corrections)[candidates])
    d_biases = network.backward()[:, None]
    for plain, rows, gradients, rate, found in [
        (w_in, *vars(network.contexts.grad).values(), 0.5, tables[0][:, :dim]),
        (w_out, *vars(network.candidates.grad).values(), 0.5, tables[1][:, :dim]),
        (biases[:, None], candidates, d_biases, 0.1, tables[2][:, None]),
    ]:
        squares = np.ones(30)
        for row, gradient in zip(rows, gradients, strict=True):
            adagrad(plain[row : row + 1], squares[row : row + 1], gradient[None], rate)
        np.testing.assert_allclose(found, plain, atol=1e-4)


def test_item_knn_equals_plain_counting(monkeypatch):
    monkeypatch.setattr(item_knn, "NEAREST", 4)
    lists = [np.random.default_rng(n).choice(25, n, replace=False) for n in range(1, 20)]
    near = np.zeros((25, 25))
    for items in lists:
        for gap in range(1, 11):
            np.add.at(near, (items[:-gap], items[gap:]), gap**-0.5)
    near += near.T / 2
    scales = (near.sum(axis=1) + item_knn.SHRINK) ** -0.25
    near *= scales[:, None] ** 2 * scales
    starts, items, weights = item_knn.neighbours_in(packed(lists), 25, 2, in_order=True)
    np.testing.assert_allclose(weights.reshape(25, 4), -np.sort(-near)[:, :4], rtol=1e-5)
    np.testing.assert_allclose(near[np.arange(25).repeat(np.diff(starts)), items], weights, rtol=1e-5)


def test_it_offers_what_comes_next_and_not_what_was_had(recommender):
    (offers,) = recommender.predict([["e3", "e4", "e5"]], top=4)
    assert offers[0][0] == "e6" and offers[0][1] > 0.3 and not {"e3", "e4", "e5"} & set(items_of(offers))
    assert len(recommender.predict([["e5"]], top=1000)[0]) == 59
    assert len(recommender.predict([["e5"]], top=1000, repeats=True)[0]) == 60
    assert recommender.report["mrr"] > 0.9 > 0.2 > recommender.report["popularity"]["mrr"]


def test_every_history_gets_a_full_list(recommender):
    commonest = Counter(item for items in episodes(1) for item in items)
    with pytest.warns(W2VWarning, match="1 unknown item.*commonest: 2"):
        known, unknown, empty = recommender.predict([["e5", "new"], ["new"], []], top=3)
    assert items_of(known) == items_of(recommender.predict([["e5"]], top=3)[0]) and unknown == empty
    assert [commonest[item] for item in items_of(unknown)] == [count for _, count in commonest.most_common(3)]
    assert recommender.predict([]) == []
    with pytest.raises(W2VError, match="must be a list of items"):
        recommender.predict(["e5"])


def test_exclude_and_among(recommender):
    (offers,) = recommender.predict([["e5"]], exclude=["e6", "gone"], among=["e6", "e7", "e40"])
    assert items_of(offers) == ["e7", "e40"]
    with pytest.raises(W2VError, match="No item"):
        recommender.predict([["e5"]], among=["gone"])


def test_where_people_take_items_again_their_own_are_offered():
    random = np.random.default_rng(1)
    habits = [random.choice(random.choice(300, 3, replace=False), 12).tolist() for _ in range(300)]
    recommender = w2v.recommend.train(habits, **QUICK)
    history = recommender.items[100:103]
    assert recommender.repeats and set(items_of(recommender.predict([history], top=5)[0])) > set(history)
    assert not set(items_of(recommender.predict([history], repeats=False)[0])) & set(history)
    assert recommender.report["hit_rate"] > 0.9


def test_baskets_are_completed_in_any_order(write):
    path = write("baskets.csv", "".join(",".join(basket) + "\n" for basket in episodes(1)))
    recommender = w2v.recommend.train(path, list_separator=",", **QUICK)
    one, other = recommender.predict([["e5", "e6", "e8", "e9"], ["e9", "e5", "e8", "e6"]], top=1)
    assert one[0][0] == "e7" and one[0][1] == pytest.approx(other[0][1], rel=1e-4)


def test_random_items_score_no_better_than_chance_and_the_last_ones_are_learned_too():
    recommender = w2v.recommend.train([*noise(1), ["only", "last"]], **QUICK)
    assert all(0.02 < one["hit_rate"] < 0.09 for one in (recommender.report, recommender.report["item_knn"]))
    assert recommender.predict([["only"]])[0][0][0] == "last"


def test_a_later_log_is_scored_without_the_users_who_have_nothing_new(write):
    old, columns = noise(1), {"field": "item", "group_by": "user", "order_by": "time"}
    recommender = w2v.recommend.train(write("old.csv", as_csv(old)), **columns, **QUICK)
    later = [[*items, "i7" if user else "new"] if user < 200 else items for user, items in enumerate(old)]
    scores = recommender.evaluate(write("later.csv", as_csv(later)))
    assert 190 < scores["total"] <= 200 and scores["answered"] == scores["total"] - 1
    for seen in (write("same.csv", as_csv(old)), [items[:-2] for items in old]):
        with pytest.raises(W2VError, match="has seen the answers"):
            recommender.evaluate(seen)


def test_the_commands(run, write, tmp_path):
    write("log.csv", as_csv(episodes(1)).replace("u0,", "=u0,"))
    assert "item-kNN" in run("recommend", "train", "log.csv", *LOG, "--dim", 16).stdout
    run("recommend", "predict", "log.csv", "-o", "offers.csv", "-n", 2)
    with (tmp_path / "offers.csv").open() as file:
        header, *rows = csv.reader(file)
    firsts = {user: item for user, rank, item, _ in rows if rank == "1"}
    expected = [f"e{(int(items[-1][1:]) + 1) % 60}" for items in episodes(1)]
    assert header == ["user", "rank", "item", "score"] and len(rows) == 600
    assert [firsts[f"u{n}" if n else "'=u0"] for n in range(300)] == expected
    write("gone.txt", "e6\n")
    done = run("recommend", "predict", "--history", "e4", "--history", "e5", "--exclude-from", "gone.txt", "--json")
    assert json.loads(done.stdout)["offers"][0]["item"] == "e7"
    assert run("similar", "e5", "-m", "recommender.w2v", "-n", 1).stdout.split()[3] in ("e4", "e6")
    write("later.csv", as_csv(episodes(2)))
    (scores,) = json.loads(run("eval-next-item", "later.csv", "--json").stdout)["results"]
    assert scores["mrr"] > 0.9 and scores["item_knn"]["mrr"] > 0.8
    assert "--group-by" in run("recommend", "train", "log.csv", "--field", "item").stderr


def test_items_that_look_alike_and_an_empty_column_are_named(write):
    columns = {"field": "item", "group_by": "user", "order_by": "time"}
    with pytest.warns(W2VWarning, match="'E7' and 'e7'"):
        w2v.recommend.train(write("a.csv", as_csv([*episodes(1), ["e6", "E7"]])), **columns, **QUICK)
    with pytest.raises(W2VError, match="No row has a word in 'item'"):
        w2v.recommend.train(write("b.csv", as_csv([["", ""]] * 3)), **columns)


def test_groups_of_several_columns_keep_their_names(recommender, write):
    path = write("log.csv", "shop,client,item\nb,1,e4\na,1,e20\nb,1,e5\n")
    found = recommender.predict_file(path, top=1, field="item", group_by="shop,client")
    assert [list(one.values())[:4] for one in found] == [["b", "1", 1, "e6"], ["a", "1", 1, "e21"]]


def test_one_thread_and_a_seed_give_the_same_bytes(recommender, tmp_path):
    recommender.save(tmp_path / "a")
    w2v.recommend.train(episodes(1), **QUICK, output=tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    recommender.save(tmp_path / "small", bits=8)
    assert w2v.recommend.load(tmp_path / "small").predict([["e5"]])[0][0][0] == "e6"


def test_a_recommender_of_format_version_1_opens():
    recommender = w2v.recommend.load(Path(__file__).with_name("version-1.recommender"))
    assert items_of(recommender.predict([["tent"]], top=2)[0]) == ["stove", "gas"]
