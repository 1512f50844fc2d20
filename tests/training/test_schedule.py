import threading
from types import SimpleNamespace

import numpy as np
import pytest

from w2v.corpus.id_file import END, IdFile
from w2v.engines.sampling import alias_table, keep_probabilities, noise_probabilities, word_rates
from w2v.engines.task import Chunking
from w2v.training.local import train_chunks
from w2v.training.schedule import Schedule


def schedule_of(size, chunking):
    spool = IdFile()
    spool.append(np.arange(size, dtype=np.int32))
    return Schedule(spool, epochs=2, lr=0.1, seed=1, margin=40, chunking=chunking)


@pytest.mark.parametrize("size", [2, 513, 100_001])
@pytest.mark.parametrize("chunking", [Chunking(1), Chunking(5000, 30_000), Chunking(10**9)])
def test_an_epoch_has_each_word_once_with_its_neighbours(size, chunking):
    schedule, targets = schedule_of(size, chunking), []
    for chunk in schedule.chunks(0, schedule.per_epoch):
        assert chunk.ids[0] == chunk.ids[-1] == END
        for start, stop in chunk.pieces:
            targets += chunk.ids[start:stop].tolist()
            before, after = min(chunk.ids[start], 40), min(size - 1 - chunk.ids[stop - 1], 40)
            assert (np.diff(chunk.ids[start - before : stop + after]) == 1).all()
    assert sorted(targets) == list(range(size))


def test_the_rate_falls_in_a_line_and_any_chunk_can_come_first():
    schedule = schedule_of(100_001, Chunking(5000, 30_000))
    chunks = list(schedule.chunks())
    rates = np.concatenate([chunk.rates for chunk in chunks])
    assert np.allclose(rates, np.linspace(0.1, 0, len(rates)), atol=0.005)
    assert len({chunk.seed for chunk in chunks}) == len(chunks)
    for number, chunk in enumerate(chunks):
        again = next(schedule.chunks(number))
        assert (
            again.seed == chunk.seed
            and np.array_equal(again.pieces, chunk.pieces)
            and np.array_equal(again.ids, chunk.ids)
        )


def test_subsampling_is_the_c_tools_rule():
    assert np.allclose(keep_probabilities(np.array([900, 99, 1]), 0.009), [0.11, 0.30151 + 0.09091, 1], atol=1e-4)


@pytest.mark.parametrize("power", [0.75, 0, -0.5])
def test_the_alias_table_gives_the_noise_distribution(power):
    counts = 10**6 // np.arange(1, 1000)
    table = alias_table(noise_probabilities(counts, power))
    own = table[:, 0] / 2**31
    assert np.allclose((own + np.bincount(table[:, 1], 1 - own, 999)) / 999, counts**power / (counts**power).sum())


def test_rare_words_take_longer_steps_up_to_a_limit():
    kept = np.append([16e-4, 1e-4, 1e-4 / 16, 1e-9], np.full(20_000, (1 - 17.0625e-4) / 20_000))
    assert np.allclose(word_rates(kept, 0.25)[:4], [0.5, 1, 2, 4])
    assert np.allclose(word_rates(np.ones(50), 0.25), 1)  # in a small vocabulary, every word is common


def test_blocks_that_are_read_ahead_give_the_same_chunks():
    alone, helped = (schedule_of(100_001, Chunking(5000, 30_000)) for _ in range(2))
    helped._readers = 3
    for one, other in zip(alone.chunks(7, 40), helped.chunks(7, 40), strict=True):
        assert one.seed == other.seed and all(map(np.array_equal, one[:3], other[:3]))


def test_a_slow_core_holds_up_no_other_and_results_stay_in_order():
    others_are_done = threading.Event()

    def train(chunk, thread):
        if chunk == 199:
            others_are_done.set()
        return chunk, chunk > 0 or others_are_done.wait(5)

    engine = SimpleNamespace(threads=2, train=train, settle=lambda: None)
    assert list(train_chunks(engine, range(200))) == [(n, True) for n in range(200)]
