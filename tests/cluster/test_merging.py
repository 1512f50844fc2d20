import numpy as np
import pytest

from w2v.cluster import merging
from w2v.cluster.exchange import Broken, Inbox
from w2v.cluster.plan import make_plan, round_edges, rounds_for
from w2v.cluster.replica import Replica
from w2v.engines import Task
from w2v.training.presets import resolve


def halves(values):
    return (np.float32(values).view(np.uint32) >> 16).astype(np.uint16)


def floats(halves):
    return (halves.astype(np.uint32) << 16).view(np.float32)


def test_the_merge_sums_independent_changes_and_averages_alike_or_stiff_ones():
    first, second = (
        halves([[1, 0, 0], [2, 0, 0], [0, 0, 0], [1, 0, 4]]),
        halves([[0, 3, 0], [4, 0, 0], [5, 6, 0], [0, 1, 2]]),
    )
    total = floats(merging.merged([first, second], np.float32([0, 0, 1]))) / [1 + merging.GAIN, 1 + merging.GAIN, 1]
    assert np.allclose(total, [[1, 3, 0], [3, 0, 0], [5, 6, 0], [1, 1, 3]], rtol=0.004)


def test_the_stiff_direction_is_the_main_one_of_the_rows_in_use():
    rows, uses = np.eye(8, dtype=np.float32) * np.arange(1, 9, dtype=np.float32), np.array([1, 900, 1, 1, 1, 1, 1, 1])
    assert not merging.stiff_direction(0 * rows, uses, None).any()
    assert np.allclose(merging.stiff_direction(rows, uses, np.zeros(8, np.float32)), np.eye(8)[1], atol=1e-4)


def test_a_replica_loses_nothing_to_rounding_or_to_training_meanwhile():
    replica = Replica(np.zeros((7, 4), np.float32), 5, 3)
    replica.weights[:] = 1.001
    shares = replica.cut(4, 3)
    assert [len(share) for share in shares] == [2, 1, 1] and (floats(shares[0]) == 1).all()
    replica.weights += 10
    replica.take_in([halves(floats(share) * 3) for share in shares])
    assert replica.agreed[:, 0].tolist() == [3, 3, 3, 3, 0]
    assert np.allclose(replica.weights[:, 0], [13.001] * 4 + [11.001])


@pytest.mark.parametrize(("is_behind", "expected"), [(True, 110), (False, 111)])
def test_after_a_loss_a_replica_keeps_just_what_was_not_merged(is_behind, expected):
    replica = Replica(np.ones((2, 2), np.float32), 2, 2)
    replica.cut(2, 2)
    replica.weights += 10
    replica.rebase(np.full((2, 2), 100, np.float32), is_behind=is_behind)
    assert (replica.weights == expected).all() and (replica.agreed == 100).all()


def test_an_exchange_of_an_earlier_team_waits_for_nothing():
    inbox = Inbox()
    inbox.put((2, 0, "changes", 0), "new")
    inbox.give_up(2)
    with pytest.raises(Broken):
        inbox.take([(1, 0, "changes", 0)])
    assert inbox.take([(2, 0, "changes", 0)]) == ["new"]


@pytest.mark.parametrize(("workers", "most"), [(8, 20), (32, 35)])
def test_the_plan_keeps_to_its_traffic_and_merges_rare_rows_seldom(workers, most):
    counts = 1_400_000 // np.arange(1, 70_001)
    task = Task(resolve({}, counts), counts, np.zeros((2, len(counts)), bool))
    plan = make_plan(task, workers, rounds_for(task, workers))
    due = np.array([plan.rows(number) for number in range(1, len(plan.edges))])
    assert 0.9 * most < due.sum() / (2 * len(counts)) * (workers - 1) / workers + 1 / workers < most
    assert due.min() >= 200 and due[-1].min() == len(counts) and (due[:, 0] == len(counts)).sum() < len(due) / 20


def test_rounds_grow_longer_and_end_with_each_epoch():
    edges = round_edges(88, 5, 576)
    assert set(range(0, 5 * 576 + 1, 576)) <= set(edges) and abs(len(edges) - 88) < 4
    assert 4 * np.diff(edges)[0] < np.diff(edges)[-1]
