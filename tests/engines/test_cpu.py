import itertools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import w2v
from w2v.corpus.id_file import END, IdFile
from w2v.engines.cpu import engine as engine_module
from w2v.engines.cpu import loop
from w2v.engines.cpu.arrays import SHARING, Network, Scratch, SoftmaxTree, TiedWeights
from w2v.engines.cpu.engine import CpuEngine
from w2v.engines.cpu.examples import draw_noise, first_place, list_examples, subsample
from w2v.engines.cpu.hot_rows import HotRows, merge_copies, merge_tiers
from w2v.engines.cpu.loop import damp_alike_steps, train_pieces
from w2v.engines.cpu.steps import ExampleBatch, batch_step, read_loss, scalar_step, start_loss, tree_step
from w2v.engines.sampling import alias_table, thresholds
from w2v.engines.task import Chunking
from w2v.huffman import huffman
from w2v.jit.code import random_bits
from w2v.jit.simd import Row, aligned
from w2v.jit.tracing import traced
from w2v.layers import CBOW, NONE, HierarchicalSoftmaxLoss, NegativeSamplingLoss, SkipGram, Tied
from w2v.training.local import train_chunks
from w2v.training.schedule import Schedule
from w2v.training.weights import randomize

WORDS = np.array([1, 2, 1, 3, 1, 0, 4, 2, 5, 0, 0, 0], np.int32)  # word 1 is three times in the first window
CBOW_EXAMPLES = [(3, 3, 0, 6), (2, 1, 0, 2), (3, 3, 2, 3), (5, 8, 5, 8)]
SKIPGRAM_EXAMPLES = [(3, 3, 2, 3), (3, 3, 3, 4), (2, 1, 1, 2), (5, 8, 7, 8)]
DIMS, NO_HOT_ROWS = [1, 100, 500], HotRows(0, 0)
run_step, run_scalar, run_cbow, run_skipgram = map(
    traced, [batch_step, scalar_step, loop.train_cbow, loop.train_skipgram]
)


@traced
def run_examples(code, network, scratch, hot, ids, start, stop):
    subsample(code, network, scratch.words, hot, ids, start, stop, random_bits(start, 1), code.value(0))
    centre = code.variable(first_place(network, code.value(0)))
    return list_examples(code, network, scratch, centre, scratch.words[0].get(), start * 7)


def setting(dim, negatives, *, words=7, skipgram=False, keep=(1,), window=5):
    """A network with random weights, its scratch, and the same weights in float64."""
    exact = np.random.default_rng(dim).normal(size=(2, words, dim)).astype(np.float32).astype(np.float64) / dim**0.25
    fast = aligned(words, dim), aligned(words, dim)
    for matrix, values in zip(fast, exact, strict=True):
        matrix[:, :dim] = values
    network = Network(
        *fast, thresholds(np.array(keep)), 0, 0, np.zeros((words, 2), bool), window, skipgram, scalar=False
    )
    start_loss(scratch := Scratch.of(dim, window, negatives))
    return network, scratch, exact


def contexts_of(words, example):
    _, centre, low, high = example
    return np.delete(words, centre)[low:high]


def step_layers(layers, weights, contexts, targets, negatives, rate):
    loss = layers.forward(contexts, targets, np.tile(negatives, (len(targets), 1)))
    for matrix, grad in zip(weights, layers.step(), strict=True):
        grad.add_to(matrix, -rate)
    return loss


def assert_same_weights(network, exact, atol=2e-5):
    fast, dim = np.array(network[:2]), exact.shape[2]
    np.testing.assert_allclose(fast[:, :, :dim], exact, atol=atol)
    assert not fast[:, :, dim:].any()


@pytest.mark.parametrize("dim", DIMS)
@pytest.mark.parametrize("negatives", [[6], [6, 6], [0, 3, 6, 6, 2], [0, 1, 2, 3, 4, 5, 6, 6, 6, 1, 2, 3]])
def test_a_batch_of_skipgram_equals_the_layers(dim, negatives):
    network, scratch, exact = setting(dim, len(negatives), skipgram=True)
    for count in (4, 1, 3):
        examples = np.array(SKIPGRAM_EXAMPLES[:count])
        scratch.examples[:count], scratch.negatives[0], scratch.words[: len(WORDS)] = examples, negatives, WORDS
        start_loss(scratch)
        run_step(network, scratch, ExampleBatch(0, count, 1, 0, 0, 0.1, 0))
        contexts = np.concatenate([contexts_of(WORDS, example) for example in examples])
        loss = step_layers(
            SkipGram(exact[0], NegativeSamplingLoss(exact[1])), exact, contexts, examples[:, 0], negatives, 0.1
        )
        assert read_loss(scratch) == pytest.approx(loss, rel=1e-4, abs=1e-5)
        assert_same_weights(network, exact)


@pytest.mark.parametrize("dim", DIMS)
def test_a_tied_row_that_is_context_target_and_noise_in_one_batch_gets_all_three_steps(dim):
    negatives = [0, 1, 2, 3, 1, 6]  # word 1 is also a context, and word 2 a context and a target
    network, scratch, exact = setting(dim, len(negatives), skipgram=True)
    offsets, rates = np.linspace(-2, 0, 7, dtype=np.float32), np.linspace(0.5, 2, 7, dtype=np.float32)
    network = network._replace(w_out=network.w_in, rates=rates, tying=TiedWeights(offsets, 0.3))
    examples = np.array([*SKIPGRAM_EXAMPLES[:3], (1, 2, 1, 2)])
    scratch.examples[:4], scratch.negatives[0], scratch.words[: len(WORDS)] = examples, negatives, WORDS
    run_step(network, scratch, ExampleBatch(0, 4, 1, 0, 0, 0.1, 0))
    contexts = np.concatenate([contexts_of(WORDS, example) for example in examples])
    layers = Tied(exact[0], offsets, 0.3, None, skipgram=True)
    assert read_loss(scratch) == pytest.approx(
        layers.forward(contexts, examples[:, 0], np.tile(negatives, (4, 1))), rel=1e-4
    )
    layers.step()[0].at_rates(rates).add_to(exact[0], -0.1)
    assert_same_weights(network, exact[[0, 0]])


def a_piece(network, scratch, size, words):
    """Lines of every length, with their examples and negatives."""
    random = np.random.default_rng(size)
    ids = np.where(random.random(size + 2) < 0.1, END, random.integers(words, size=size + 2)).astype(np.int32)
    ids[[0, -1]], ids[1:3] = END, 0
    scratch.negatives[:] = random.integers(len(network.w_in), size=scratch.negatives.shape)
    return scratch.examples[: run_examples(network, scratch, NO_HOT_ROWS, ids, 1, size + 1)]


def rounds_of_cbow(count, depth):
    """Each round's batches, as a draw and its examples."""
    length = -(-count // SHARING)
    if depth == 0:
        return [[(e % length, [e])] for e in range(count)]
    draws = [[(n, list(range(n + turn * length, count, 4 * length))) for turn in range(4)] for n in range(length)]
    return [[batch for draw in draws[n : n + depth] for batch in draw if batch[1]] for n in range(0, length, depth)]


@pytest.mark.parametrize("dim", DIMS)
@pytest.mark.parametrize(
    ("size", "words", "rate", "depth"), [(2, 60, 0.02, 99), (300, 60, 0.02, 99), (300, 3, 0.006, 7), (99, 1, 0.02, 0)]
)
def test_a_piece_of_cbow_equals_the_layers_in_rounds_that_shrink_as_its_words_repeat(dim, size, words, rate, depth):
    network, scratch, exact = setting(dim, 3, words=60)
    examples, loss = a_piece(network, scratch, size, words), 0
    run_cbow(network, scratch, len(examples), rate, 0)
    contexts = np.array([np.append(contexts_of(scratch.words, example), [NONE] * 10)[:10] for example in examples])
    for batches_of_round in rounds_of_cbow(len(examples), depth):
        w_in = exact[0].copy()  # a round's examples all see it as it was
        for draw, own in batches_of_round:
            layers = CBOW(w_in, NegativeSamplingLoss(exact[1]))
            loss += step_layers(layers, exact, contexts[own], examples[own, 0], scratch.negatives[draw], rate)
    assert read_loss(scratch) == pytest.approx(loss, rel=1e-4)
    assert_same_weights(network, exact, 1e-4)


@pytest.mark.parametrize(("dim", "window"), [(5, 5), (13, 1), (100, 18), (500, 5)])
@pytest.mark.parametrize("frozen", [False, True])
def test_an_ordered_context_with_rates_and_decay_equals_the_layers(assert_ordered_as_the_layers, dim, window, frozen):
    assert_ordered_as_the_layers("cpu", dim=dim, window=window, frozen=frozen)


@pytest.mark.parametrize("most_steps", [1e-9, 0.0005])
def test_an_ordered_context_is_the_same_in_short_rounds(assert_ordered_as_the_layers, monkeypatch, most_steps):
    monkeypatch.setattr(loop, "MOST_STEPS", most_steps)
    monkeypatch.setattr(loop, "MOST_DAMPING", 1)
    monkeypatch.setattr(engine_module, "train_pieces", traced(train_pieces.__wrapped__))
    assert_ordered_as_the_layers("cpu", dim=24, window=18)


def test_a_piece_of_skipgram_trains_each_example_once_and_sixteen_on_each_draw():
    network, scratch, exact = setting(100, 5, words=60, skipgram=True)
    examples = a_piece(network, scratch, 100, 60)
    run_skipgram(network, scratch, len(examples), 0.02, 0)
    for n in range(length := -(-len(examples) // 4)):
        contexts = np.concatenate([contexts_of(scratch.words, example) for example in examples[n::length]])
        step_layers(
            SkipGram(exact[0], NegativeSamplingLoss(exact[1])),
            exact,
            contexts,
            examples[n::length, 0],
            scratch.negatives[n // 4],
            0.02,
        )
    assert_same_weights(network, exact, 1e-4)


@pytest.mark.parametrize("dim", DIMS)
def test_a_scalar_step_equals_the_layers(dim, one_row_at_a_time):
    (network, scratch, exact), negatives = setting(dim, 5), [0, 3, 6, 6, 2]
    scratch.negatives[0], scratch.words[: len(WORDS)], network = negatives, WORDS, network._replace(scalar=True)
    for example in CBOW_EXAMPLES + SKIPGRAM_EXAMPLES:
        scratch.examples[2] = example
        start_loss(scratch)
        run_scalar(network, scratch, 2, 0.1)
        expected = one_row_at_a_time(*exact, contexts_of(WORDS, example), [example[0], *negatives], 0.1)
        assert read_loss(scratch) == pytest.approx(expected, rel=1e-4)
    assert_same_weights(network, exact)


@pytest.mark.parametrize("dim", DIMS)
def test_a_tree_step_equals_the_layers(dim):
    network, scratch, exact = setting(dim, 0, words=40)
    tree = huffman(2 ** np.append([39, 38, 37, 0, 36, 23], np.arange(1, 35)))  # paths from 1 node to over 32
    network, scratch.words[: len(WORDS)] = network._replace(tree=SoftmaxTree(network.w_out, *tree, 0)), WORDS
    layers, run = CBOW(exact[0], HierarchicalSoftmaxLoss(exact[1], tree)), traced(tree_step)
    for example in CBOW_EXAMPLES + SKIPGRAM_EXAMPLES:
        scratch.examples[2] = example
        start_loss(scratch)
        run(network, scratch, NO_HOT_ROWS, 2, 0.02)
        loss = step_layers(layers, exact, contexts_of(WORDS, example)[None], np.array(example[:1]), [], 0.02)
        assert read_loss(scratch) == pytest.approx(loss, rel=1e-4)
    assert_same_weights(network, exact)


def test_a_window_that_does_not_shrink_is_always_whole():
    network, scratch, _ = setting(1, 1, window=3)
    ids = np.pad(np.arange(50, dtype=np.int32), 1, constant_values=END)
    examples = scratch.examples[: run_examples(network._replace(shrinks=False), scratch, NO_HOT_ROWS, ids, 1, 51)]
    assert [len(contexts_of(scratch.words, example)) for example in examples] == [3, 4, 5, *[6] * 44, 5, 4, 3]


@pytest.mark.parametrize("skipgram", [False, True])
def test_windows_stop_at_line_ends_but_not_at_the_edges_of_pieces(skipgram):
    ids = np.arange(3000, dtype=np.int32)
    ids[[0, 40, 41, 1200, 1202, -1]] = END
    stays = np.random.default_rng(1).random(3000) < 0.3
    network, scratch, _ = setting(1, 1, skipgram=skipgram, keep=np.append(1.0, stays))
    found, radii = {}, []
    for start in range(1, 2999, 37):
        for example in scratch.examples[
            : run_examples(network, scratch, NO_HOT_ROWS, ids, start, min(start + 37, 2999))
        ]:
            found.setdefault(example[0], []).extend(contexts_of(scratch.words, example))
    for line in np.split(ids, np.flatnonzero(ids == END)):
        kept = [word for word in line[1:] if stays[word]]
        for at, word in enumerate(kept if len(kept) > 1 else []):
            choices = [kept[max(at - radius, 0) : at] + kept[at + 1 : at + 1 + radius] for radius in range(1, 6)]
            radii.append(choices.index(found.pop(word)))
    assert not found
    assert np.allclose(np.bincount(radii) / len(radii), 0.2, atol=0.03)


def test_words_stay_as_often_as_subsampling_says(make_task):
    task = make_task([6000, 3000, 900, 100], dim=1, sample=0.02, lr=0.001)
    network, scratch, random = CpuEngine(task, 1).network, Scratch.of(1, 8, 1), np.random.default_rng(1)
    ids = np.pad(random.integers(4, size=100_000), 1, constant_values=END).astype(np.int32)
    targets = [
        scratch.examples[: run_examples(network, scratch, NO_HOT_ROWS, ids, start, start + 500), 0].copy()
        for start in range(1, 100_000, 500)
    ]
    assert task.keep[2] < task.keep[3] == 1
    np.testing.assert_allclose(np.bincount(np.concatenate(targets)) / np.bincount(ids[1:-1]), task.keep, atol=0.01)


def test_noise_follows_its_distribution():
    probabilities, drawn = np.array([0.6, 0.25, 0.1, 0.05, 0]), np.zeros(200_000, np.int32)
    traced(draw_noise)(alias_table(probabilities), NO_HOT_ROWS, 1, len(drawn), drawn)
    assert np.allclose(np.bincount(drawn, minlength=5) / len(drawn), probabilities, atol=0.004)


def test_a_merge_stays_small_though_another_thread_changes_the_row_meanwhile():
    @traced
    def merge_often(code, w, hot, most):
        with code.loop(0, 300_000):
            w[1, 0], w[2, 0] = 1.0, 0.0
            merge_copies(code, w, hot, hot.size, Row(w, 3))
            most[0] = code.max(most[0], w[1, 0] * w[1, 0])

    w, most = aligned(4, 400), np.zeros(1, np.float32)
    with ThreadPoolExecutor(1) as pool:
        merging = pool.submit(merge_often, w, HotRows(1, 1), most)
        while not merging.done():
            w[0, 0] = 1e-6
            w[0, 0] = 1
    merging.result()
    assert 0.2 < most[0] < 100


@pytest.mark.slow
def test_it_is_right_without_avx2():
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-qx",
        "-p",
        "no:cacheprovider",
        __file__,
        "-k",
        "layers or both_algorithms or each_example",
    ]
    env = os.environ | {"W2V_CPU_NAME": "generic"}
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


@pytest.mark.parametrize("threads", [1, 2, 16])
def test_tied_weights_are_stable_when_one_word_is_most_of_the_corpus(dominated, threads):
    vectors = w2v.train(dominated, context="ordered", threads=threads, epochs=5)
    assert vectors.info()["settings"]["tied"] and np.abs(vectors.matrix).max() < 10
    assert np.mean([vectors.similar(n, top=1)[0][0] in map(str, range(10)) for n in range(10)]) >= 0.9


def test_it_is_stable_when_rare_items_come_in_long_runs():
    random = np.random.default_rng(1)
    lines = (random.integers(100, size=(1000, 100)) * 20 + random.integers(20, size=(1000, 1))).tolist()
    vectors = w2v.train(lines + [[item] * 600 for item in range(10)], window=30, epochs=3, sample=0, lr=0.02, threads=1)
    assert np.linalg.norm(vectors.matrix, axis=1).max() < 30
    assert np.mean([int(vectors.similar(n, top=1)[0][0]) % 20 == n % 20 for n in range(10, 110)]) > 0.9


@pytest.mark.parametrize("context", ["ordered", "flat"])
def test_it_is_stable_when_lines_keep_to_a_few_words(assert_stable_on_topics, context):
    assert_stable_on_topics(context=context)


def test_tied_weights_are_stable_when_long_lines_repeat_ten_words():
    lines = (np.random.default_rng(1).integers(10, size=(400, 500)) * 4 + np.arange(400)[:, None] % 4).tolist()
    vectors = w2v.train(lines, context="ordered", epochs=5, lr=0.25, threads=1)
    assert all(int(vectors.similar(word, top=1)[0][0]) % 4 == int(word) % 4 for word in vectors.words)


def test_alike_steps_are_damped_and_unrelated_ones_are_not():
    steps = aligned(70, 200)
    steps[:32], steps[32:64], steps[64:] = 1, np.random.default_rng(1).normal(size=(32, steps.shape[1])), 1
    before = steps.copy()
    traced(damp_alike_steps)(steps, 70, 0.1)
    assert np.allclose(steps, before * np.repeat([0.1, 1, 2 / 6], [32, 32, 6])[:, None])


def test_every_word_of_a_long_line_is_trained():
    line = ["a", "b"] * 50_000 + ["x", "y"] * 5
    vectors = w2v.train([line], sample=0, epochs=1, threads=1, tied=False)
    assert vectors._model.w_out[vectors.index("y")].any()
    assert np.abs(vectors._model.w_in[vectors.index("y")]).max() > 0.011  # it began within 0.01


@pytest.mark.parametrize("threads", [16, 64])
@pytest.mark.slow
def test_many_threads_that_take_turns_learn_as_well_as_one(make_task, threads):
    random = np.random.default_rng(1)
    ranks = np.minimum(random.zipf(1.2, (40_000, 15)), 100) - 1
    ids = np.where(ranks < 5, ranks, 5 + (ranks - 5) * 20 + random.integers(0, 20, (40_000, 1)))  # 20 topics
    spool = IdFile()
    spool.append(np.pad(ids, ((0, 0), (0, 1)), constant_values=END).astype(np.int32).ravel())
    task = make_task(np.bincount(ids.ravel()), dim=24, epochs=4, sample=1e-3, lr=0.05)

    def turns_of(engine, chunks, thread):
        return (engine.train(c, thread, range(p, p + 1)) for c in chunks for p in range(len(c.pieces)))

    def final_loss(count):
        engine = CpuEngine(task, count)
        randomize(engine.weights()[0], 1)
        schedule = Schedule(spool, epochs=4, lr=0.05, seed=1, margin=task.margin, chunking=Chunking(8192))
        chunks = schedule.chunks()
        turns = [turns_of(engine, chunks, thread) for thread in range(count)]
        list(itertools.zip_longest(*turns))
        engine.settle()
        last = next(schedule.chunks(schedule.length - 1))
        loss, examples = engine.train(last, 0)
        return loss / examples

    assert final_loss(threads) < 1.02 * final_loss(1)


def test_frozen_rows_do_not_move_and_all_others_do(make_task):
    task, spool = make_task([500] * 8, dim=8, sample=0, tied=False), IdFile()
    task.frozen[0, :3] = task.frozen[1, 2:6] = True
    spool.append(np.arange(4000, dtype=np.int32) % 8)
    engine = CpuEngine(task, 1)
    for seed, matrix in enumerate(engine.weights()):
        randomize(matrix, seed)
    before = np.array(engine.weights())
    engine.train(next(Schedule(spool, epochs=1, lr=0.05, seed=1, margin=9, chunking=Chunking(4000)).chunks()), 0)
    assert np.array_equal((before == engine.weights()).all(axis=2), task.frozen)


@pytest.mark.parametrize("given", [{"preset": "classic"}, {"dim": 24, "epochs": 5}], ids=["untied", "tied"])
def test_a_threads_own_rows_reach_the_weights_when_training_pauses_and_later_writes_are_seen(make_task, given):
    task, spool = make_task([10**6] * 200, **{"dim": 8, "sample": 0} | given), IdFile()
    spool.append(np.arange(1400, dtype=np.int32) % 200)
    (chunk,) = Schedule(spool, epochs=1, lr=0.05, seed=1, margin=9, chunking=Chunking(4000)).chunks()
    engines = [CpuEngine(task, threads) for threads in (1, 2)]
    assert engines[1].network.tiers.tolist()[::8] == [0, 200]
    for seed in (1, 2):
        for engine in engines:
            for matrix in engine.weights():
                randomize(matrix, seed, 0.5)
            list(train_chunks(engine, [chunk]))
        np.testing.assert_allclose(*(engine.weights() for engine in engines), atol=1e-5)


@pytest.mark.parametrize("threads", [2, 16, 64])
def test_the_threads_own_rows_add_at_most_a_quarter_to_a_large_model(threads):
    shares = np.full(400_000, 1e-3)
    assert 0.2 < 2 * threads * merge_tiers(shares, threads, 10**10, 100, 32)[-1] / len(shares) <= 0.25
