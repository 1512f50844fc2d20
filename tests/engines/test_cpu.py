import itertools
import os
import subprocess
import sys

import numpy as np
import pytest

import w2v
from w2v.corpus.spool import END, Spool
from w2v.engines import Chunking
from w2v.engines.cpu.batch_step import Batch, batch_step, read_loss, start_loss
from w2v.engines.cpu.engine import CpuEngine
from w2v.engines.cpu.examples import draw_noise, list_examples, subsample
from w2v.engines.cpu.hot_rows import HotRows
from w2v.engines.cpu.loop import train_piece
from w2v.engines.cpu.scalar_step import scalar_step
from w2v.engines.cpu.scratch import Scratch
from w2v.engines.sampling import alias_table, thresholds
from w2v.layers import CBOW, NONE, SkipGram
from w2v.native.compiling import kernel
from w2v.native.simd import aligned
from w2v.training.schedule import Schedule
from w2v.training.weights import randomize

WORDS = np.array([1, 2, 1, 3, 1, 0, 4, 2, 5, 0, 0, 0], np.int32)  # word 1 is three times in the first window
CBOW_EXAMPLES = [(3, 3, 0, 6), (2, 1, 0, 2), (3, 3, 2, 3), (5, 8, 5, 8)]
SKIPGRAM_EXAMPLES = [(3, 3, 2, 3), (3, 3, 3, 4), (2, 1, 1, 2), (5, 8, 7, 8)]
DIMS = [1, 7, 100, 102, 300]


@kernel
def run_step(w_in, w_out, count, rate, scratch):
    start_loss(scratch.loss)
    batch_step(w_in, w_out, scratch, Batch(first=0, stop=count, stride=1, draw=0), rate)
    return read_loss(scratch.loss)


@kernel
def run_scalar(w_in, w_out, words, example, negatives, rate, frozen, hidden):
    return scalar_step(w_in, w_out, words, example, negatives, rate, frozen, hidden)


@kernel
def run_examples(ids, start, stop, keep, window, skipgram, scratch):
    first, last = subsample(ids, start, stop, keep, window, 1, HotRows(0, 0), scratch.words)
    return list_examples(scratch.words, first, last, window, skipgram, start * 7, scratch.examples)[1]


@kernel
def run_piece(model, scratch, hot, chunk, piece):
    return train_piece(model, scratch, hot, chunk, piece)


@kernel
def run_noise(alias, out):
    draw_noise(alias, 1, 0, len(out), HotRows(0, 0), out)


def matrices(dim):
    exact = np.random.default_rng(dim).normal(size=(2, 7, dim)).astype(np.float32).astype(np.float64) / dim**0.25
    fast = aligned(7, dim), aligned(7, dim)
    for matrix, values in zip(fast, exact, strict=True):
        matrix[:, :dim] = values
    return fast, exact


def contexts_of(words, example):
    _, centre, low, high = example
    return np.delete(words, centre)[low:high]


@pytest.mark.parametrize("dim", DIMS)
@pytest.mark.parametrize("negatives", [[6], [6, 6], [0, 3, 6, 6, 2], [0, 1, 2, 3, 4, 5, 6, 6, 6, 1]])
@pytest.mark.parametrize("kind", [CBOW, SkipGram])
def test_a_step_equals_the_layers(dim, negatives, kind):
    (w_in, w_out), exact = matrices(dim)
    scratch, model = Scratch.of(dim, 5, len(negatives)), kind(*exact)
    for count in (4, 1, 3):
        examples = (CBOW_EXAMPLES if kind is CBOW else SKIPGRAM_EXAMPLES)[:count]
        scratch.examples[:count], scratch.negatives[0], scratch.words[: len(WORDS)] = examples, negatives, WORDS
        loss = run_step(w_in, w_out, count, np.float32(0.1), scratch)
        contexts = np.array([np.append(contexts_of(WORDS, example), [NONE] * 6)[:6] for example in examples])
        batch = contexts if kind is CBOW else contexts[:, 0], np.array(examples)[:, 0], np.tile(negatives, (count, 1))
        assert loss == pytest.approx(model.forward(*batch), rel=1e-4, abs=1e-5)
        for matrix, grad in zip(exact, model.step(), strict=True):
            grad.add_to(matrix, -0.1)
        assert np.allclose([w_in[:, :dim], w_out[:, :dim]], exact, atol=2e-5)
    assert not w_in[:, dim:].any() and not w_out[:, dim:].any()


@pytest.mark.parametrize("dim", DIMS)
def test_a_scalar_step_equals_the_layers(dim, one_row_at_a_time):
    (w_in, w_out), exact = matrices(dim)
    negatives, frozen = np.array([0, 3, 6, 6, 2], np.int32), np.zeros((2, 7), bool)
    for example in np.array(CBOW_EXAMPLES + SKIPGRAM_EXAMPLES, np.int32):
        loss = run_scalar(w_in, w_out, WORDS, example, negatives, np.float32(0.1), frozen, aligned(2, dim))
        expected = one_row_at_a_time(*exact, contexts_of(WORDS, example), [example[0], *negatives], 0.1)
        assert loss == pytest.approx(expected, rel=1e-4)
    assert np.allclose([w_in[:, :dim], w_out[:, :dim]], exact, atol=2e-5)


@pytest.mark.parametrize("skipgram", [False, True])
def test_windows_stop_at_line_ends_but_not_at_the_edges_of_pieces(skipgram):
    ids = np.arange(3000, dtype=np.int32)
    ids[[0, 40, 41, 1200, 1202, -1]] = END
    stays = np.random.default_rng(1).random(3000) < 0.3
    keep, scratch, radii = thresholds(np.append(1.0, stays)), Scratch.of(1, 5, 1), []
    found = {}
    for start in range(1, 2999, 37):
        for example in scratch.examples[
            : run_examples(ids, start, min(start + 37, 3000 - 1), keep, 5, skipgram, scratch)
        ]:
            found.setdefault(example[0], []).extend(contexts_of(scratch.words, example))
    for line in np.split(ids, np.flatnonzero(ids == END)):
        kept = [word for word in line[1:] if stays[word]]
        for at, word in enumerate(kept if len(kept) > 1 else []):
            choices = [kept[max(at - radius, 0) : at] + kept[at + 1 : at + 1 + radius] for radius in range(1, 6)]
            radii.append(choices.index(found.pop(word)))
    assert not found
    assert np.allclose(np.bincount(radii) / len(radii), 0.2, atol=0.03)


def test_noise_follows_its_distribution():
    probabilities, drawn = np.array([0.6, 0.25, 0.1, 0.05, 0]), np.zeros(200_000, np.int32)
    run_noise(alias_table(probabilities), drawn)
    assert np.allclose(np.bincount(drawn, minlength=5) / len(drawn), probabilities, atol=0.004)


def test_it_is_right_without_avx2(tmp_path):
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-qx",
        "-p",
        "no:cacheprovider",
        __file__,
        "-k",
        "layers or both_algorithms",
    ]
    env = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("algorithm", ["cbow", "skipgram"])
def test_both_algorithms_learn(sample, solves_analogies, algorithm):
    assert solves_analogies(w2v.train(sample, algorithm=algorithm, epochs=10))


@pytest.mark.parametrize("algorithm", ["cbow", "skipgram"])
@pytest.mark.parametrize("threads", [1, 16])
def test_it_is_stable_when_one_word_is_most_of_the_corpus(dominated, algorithm, threads):
    options = {"sample": 0, "negatives": 15, "lr": 0.05, "noise_power": 0.75, "epochs": 5, "vectors": "input"}
    vectors = w2v.train(dominated, algorithm=algorithm, threads=threads, **options)
    assert np.abs(vectors.matrix).max() < 10
    assert np.mean([vectors.similar(n, top=1)[0][0] in map(str, range(10)) for n in range(10)]) >= 0.9


def test_every_word_of_a_long_line_is_trained():
    line = ["a", "b"] * 50_000 + ["x", "y"] * 5
    vectors = w2v.train([line], sample=0, epochs=1, threads=1)
    assert vectors._record.w_out[vectors.index("y")].any()
    assert np.abs(vectors._record.w_in[vectors.index("y")]).max() > 0.011  # it began within 0.01


@pytest.mark.parametrize("threads", [16, 64])
def test_many_threads_that_take_turns_learn_as_well_as_one(make_task, threads):
    random = np.random.default_rng(1)
    ranks = np.minimum(random.zipf(1.2, (40_000, 15)), 100) - 1
    ids = np.where(ranks < 5, ranks, 5 + (ranks - 5) * 20 + random.integers(0, 20, (40_000, 1)))  # 20 topics
    spool = Spool()
    spool.append(np.pad(ids, (HotRows(0, 0), (0, 1)), constant_values=END).astype(np.int32).ravel())
    task = make_task(np.bincount(ids.ravel()), dim=24, epochs=4, sample=1e-3, lr=0.05)

    def final_loss(count):
        engine = CpuEngine(task, count)
        randomize(engine.weights()[0], 1)
        schedule = Schedule(spool, epochs=4, lr=0.05, seed=1, margin=task.margin, chunking=Chunking(8192))
        chunks = schedule.chunks()
        turns = [
            (run_piece(engine.model, *own, c, p) for c in chunks for p in range(len(c.pieces)))
            for own in zip(engine.scratches, engine.hot_rows, strict=True)
        ]
        list(itertools.zip_longest(*turns))
        last = next(schedule.chunks(schedule.length - 1))
        loss, examples = engine.train(last, 0)
        return loss / examples

    assert final_loss(threads) < 1.02 * final_loss(1)


def test_frozen_rows_do_not_move_and_all_others_do(make_task):
    task, spool = make_task([500] * 8, dim=8, sample=0), Spool()
    task.frozen[0, :3] = task.frozen[1, 2:6] = True
    spool.append(np.arange(4000, dtype=np.int32) % 8)
    engine = CpuEngine(task, 1)
    for seed, matrix in enumerate(engine.weights()):
        randomize(matrix, seed)
    before = np.array(engine.weights())
    engine.train(next(Schedule(spool, epochs=1, lr=0.05, seed=1, margin=9, chunking=Chunking(4000)).chunks()), 0)
    assert np.array_equal((before == engine.weights()).all(axis=2), task.frozen)
