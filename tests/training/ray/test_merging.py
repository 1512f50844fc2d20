import numpy as np
import pytest

from w2v.engines.task import Task
from w2v.training.presets import resolve
from w2v.training.ray import exchange, merging
from w2v.training.ray.exchange import ExchangeBroken, Inbox, make_plan, round_edges, rounds_for
from w2v.training.ray.merging import Replica, row_bytes


def packed(values):
    values = np.float32(values)
    return Replica(values, *values.shape).pack_changes(np.arange(len(values)), 1)[0]


def floats(rows):
    return rows[:, :4].copy().view(np.float32) * rows[:, 4:]


@pytest.mark.parametrize("dim", [1, 3, 16, 17, 100])
def test_packing_rounds_each_row_at_its_own_scale(dim):
    values = np.random.default_rng(dim).normal(size=(5, dim)) * np.c_[[1e-12, 1, 0, -1e6, 1]]
    rows = packed(values)
    assert rows.nbytes == 5 * (dim + 4)
    assert (abs(floats(rows) - values) <= abs(values).max(axis=1, keepdims=True) / 253).all()


def test_the_merge_sums_independent_changes_and_averages_alike_or_stiff_ones():
    first = packed([[1, 0, 0], [2, 0, 0], [0, 0, 0], [1, 0, 4]])
    second = packed([[0, 3, 0], [4, 0, 0], [5, 6, 0], [0, 1, 2]])
    total = floats(merging.merge_changes([first, second], np.float32([1, 1, 1, 2]), np.float32([0, 0, 1])))
    assert np.allclose(total, [[1, 3, 0], [3, 0, 0], [5, 6, 0], [2, 2, 3]], rtol=0.02)


def test_rare_rows_are_stretched_and_common_ones_damped():
    assert np.allclose(merging.row_gains(np.array([0, 1000, 10**12])), [1.4, 1, 0.6])


@pytest.mark.parametrize("workers", [3, 5, 8, 13])
def test_the_merge_leaves_out_no_worker_and_no_row(workers):
    lengths = np.arange(1.0, 9001)[:, None]  # more rows than one block
    parts = [packed(lengths * own) for own in np.eye(workers, 21)]
    total = floats(merging.merge_changes(parts, np.float32(1 / lengths.ravel()), np.zeros(21, np.float32)))
    assert np.allclose(total, np.arange(21) < workers)


def test_the_stiff_direction_is_the_main_one_of_the_rows_in_use():
    rows, uses = np.eye(8, dtype=np.float32) * np.arange(1, 9, dtype=np.float32), np.array([1, 900, 1, 1, 1, 1, 1, 1])
    assert not merging.stiff_direction(0 * rows, uses, None).any()
    assert np.allclose(merging.stiff_direction(rows, uses, np.zeros(8, np.float32)), np.eye(8)[1], atol=1e-4)


def test_a_replica_loses_nothing_to_rounding_or_to_training_meanwhile():
    w = np.zeros((7, 4), np.float32)
    replica, due = Replica(w, 5, 3), [0, 1, 3, 4]
    replica.weights[:] = [127, 1.25, 0]
    shares = replica.pack_changes(np.array(due), 3)
    assert [len(share) for share in shares] == [2, 1, 1] and (floats(shares[0]) == [127, 1, 0]).all()
    replica.weights += 10
    replica.apply_merged([packed(floats(share) * 3) for share in shares])
    assert (replica.agreed[due] == [381, 3, 0]).all() and (replica.weights[due] == [391, 13.25, 10]).all()
    assert not replica.agreed[2].any() and w[2].tolist() == [137, 11.25, 10, 0] and not w[5:].any() | w[:, 3].any()


@pytest.mark.parametrize(("is_behind", "expected"), [(True, 110), (False, 111)])
def test_after_a_loss_a_replica_keeps_just_what_was_not_merged(is_behind, expected):
    replica = Replica(np.ones((2, 2), np.float32), 2, 2)
    replica.pack_changes(np.arange(2), 2)
    replica.weights += 10
    replica.rebase(np.full((2, 2), 100, np.float32), is_behind=is_behind)
    assert (replica.weights == expected).all() and (replica.agreed == 100).all()


def test_an_exchange_of_an_earlier_team_waits_for_nothing():
    inbox = Inbox()
    old = inbox.put((1, 0), 0, "old")
    inbox.put((2, 0), 1, "second")
    inbox.give_up(2)
    for call in (lambda: old.result(0), lambda: inbox.take((1, 0), 2), lambda: inbox.put((1, 1), 0, "late")):
        with pytest.raises(ExchangeBroken):
            call()
    inbox.put((2, 0), 0, "first")
    assert [request.changes for request in inbox.take((2, 0), 2)] == ["first", "second"]


@pytest.mark.parametrize(("rows", "count"), [(0, 1), (400, 1), (1001, 3), (4000, 9), (5000, 1)])
def test_a_middling_share_travels_in_pieces_that_fit_in_a_call(rows, count):
    share = [np.random.default_rng(n).integers(99, size=(rows + n, 104), dtype=np.int8) for n in (0, 1)]
    pieces = exchange.split_share(share)
    assert len(pieces) == count and (count == 1 or all(a.nbytes + b.nbytes < 100_000 for a, b in pieces))
    assert all(map(np.array_equal, exchange.join_pieces(pieces), share))
    assert 0 < exchange.bytes_on_the_wire(share) - (2 * rows + 1) * 104 < 10_000


def plan_for(workers):
    counts = 1_400_000 // np.arange(1, 70_001)
    task = Task(resolve({}, counts), counts, np.zeros((2, len(counts)), bool))
    return make_plan(task, workers, rounds_for(task, workers))


@pytest.mark.parametrize(("workers", "most"), [(8, 20), (32, 35)])
def test_the_plan_keeps_to_its_traffic_and_merges_rare_rows_seldom(workers, most):
    plan = plan_for(workers)
    rounds, merges, sizes = len(plan.edges) - 1, np.zeros((len(plan.rates), plan.size)), []
    for number in range(1, rounds + 1):
        for matrix, rows in enumerate(plan.rows(number)):
            merges[matrix, rows] += 1
        sizes.append(merges.sum())
    assert merges.mean() * 2 * (workers - 1) / workers * row_bytes(100) / 400 + 1 / workers < most
    assert (merges[:, :150] == rounds).all() and 4 <= merges.min() <= merges[:, -1].max() < rounds / 8
    *usual, last = np.diff(sizes)
    assert max(usual) < 1.3 * min(usual) and last == merges.size


def test_rounds_grow_longer_and_end_with_each_epoch():
    edges = round_edges(88, 5, 576)
    assert set(range(0, 5 * 576 + 1, 576)) <= set(edges) and abs(len(edges) - 88) < 4
    assert 4 * np.diff(edges)[0] < np.diff(edges)[-1]


def test_the_first_rows_are_merged_in_every_round_even_if_no_word_stands_out():
    counts = np.full(70_000, 200)
    task = Task(resolve({}, counts), counts, np.zeros((2, len(counts)), bool))
    rates = make_plan(task, 8, rounds_for(task, 8)).rates
    assert (rates[:, 0] == 1).all() and (rates[:, -1] < 0.2).all()
