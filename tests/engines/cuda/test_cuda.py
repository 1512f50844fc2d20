import numpy as np
import pytest

import w2v
from w2v.corpus.id_file import END, IdFile
from w2v.engines.cuda import engine as cuda
from w2v.engines.task import Chunking
from w2v.layers import CBOW, NegativeSamplingLoss
from w2v.training.schedule import Schedule

pytestmark = pytest.mark.slow  # each test compiles the kernel
BOTH = ({"engine": "cuda"}, {"engine": "cpu", "threads": 1})  # the loss of more threads depends on their timing


@pytest.mark.parametrize("architecture", [cuda.OLDEST_CARD, 75, 90])
@pytest.mark.parametrize("given", [{}, {"algorithm": "skipgram", "dim": 300}, {"dim": 4096, "negatives": 40}])
def test_the_kernel_compiles(make_task, architecture, given):
    nvrtc = pytest.importorskip("cuda.bindings.nvrtc", reason="needs NVRTC, from the dev extra")
    options = [f"--gpu-architecture=sm_{architecture}", *cuda.compiler_options(make_task([9] * 5000, **given))]
    _, program = nvrtc.nvrtcCreateProgram(cuda.source().encode(), b"kernel.cu", 0, [], [])
    (status,) = nvrtc.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    log, ptx = bytearray(nvrtc.nvrtcGetProgramLogSize(program)[1]), bytearray(nvrtc.nvrtcGetPTXSize(program)[1])
    nvrtc.nvrtcGetProgramLog(program, log)
    assert status == nvrtc.nvrtcResult.NVRTC_SUCCESS, log.decode()
    nvrtc.nvrtcGetPTX(program, ptx)
    assert (b"add.v4.f32" in ptx) == (architecture == 90)


@pytest.mark.parametrize(
    ("dim", "architecture", "careful"), [(1, 900, False), (102, 750, False), (128, 900, False), (300, 900, True)]
)
def test_an_example_equals_the_layers(gpu, make_task, one_row_at_a_time, dim, architecture, careful):
    cupy = gpu(32, architecture)
    task = make_task(
        [1000] + [1] * 6 if careful else [1] * 999, dim=dim, negatives=5, sample=0, preset="classic", lr=0.05
    )
    exact = np.random.default_rng(1).normal(size=(2, 7, dim)) / dim**0.25
    weights = cupy.asarray(np.pad(exact, ((0, 0), (0, 0), (0, -dim % 8))).astype(np.float32))
    run = cupy.RawKernel(cuda.source(), "train_example", cuda.compiler_options(task))
    for contexts, outs in [([1, 2, 1, 1], [3, 0, 3, 6, 6, 2]), ([4], [1, 5, 5, 5, 0, 1])]:
        model = weights[0], weights[1], cupy.zeros(14, np.uint8), cupy.asarray(np.ones(7, np.float32)), np.int32(7)
        example = cupy.asarray(np.int32(contexts)), np.int32(len(contexts)), cupy.asarray(np.int32(outs))
        run((1,), (32,), (*model, *example, np.float32(0.1), total := cupy.zeros(1, np.float64)))
        if careful:
            loss = one_row_at_a_time(*exact, contexts, outs, 0.1)
        else:
            layers = CBOW(exact[0], NegativeSamplingLoss(exact[1]))
            loss = layers.forward(np.array([contexts]), np.array(outs[:1]), np.array([outs[1:]]))
            for matrix, grad in zip(exact, layers.step(), strict=True):
                grad.add_to(matrix, -0.1)
        assert total.get()[0] == pytest.approx(loss, rel=1e-3)
        assert np.allclose(weights.get()[:, :, :dim], exact, atol=1e-4)


@pytest.mark.parametrize(("dim", "window", "frozen"), [(13, 1, False), (100, 18, False), (150, 5, True)])
def test_an_ordered_context_with_rates_and_decay_equals_the_layers(
    gpu, assert_ordered_as_the_layers, dim, window, frozen
):
    gpu(32)
    assert_ordered_as_the_layers("cuda", dim=dim, window=window, frozen=frozen)


def test_windows_stop_at_line_ends_but_not_at_the_edges_of_pieces(gpu, make_task, monkeypatch):
    """With w_out fixed at one value, a word's input row counts the times that it was a context."""
    gpu(32)
    ids = np.arange(1500, dtype=np.int32)
    ids[[100, 101, 1023, 1400, 1402, -1]] = END
    stays = np.random.default_rng(1).random(1500) < 0.3
    stays[450:600] = False  # a gap wider than a warp, across the edge of a piece
    task = make_task([10**4] * 1500, preset="classic", algorithm="skipgram", window=1, negatives=1, dim=1)
    monkeypatch.setattr(type(task), "keep", stays * 1.0)
    monkeypatch.setattr(type(task), "noise", np.eye(1500)[100])
    task.frozen[1] = True
    engine, spool = cuda.CudaEngine(task), IdFile()
    spool.append(ids)
    engine.weights()[1][ids[ids != END]] = 1e-3
    (chunk,) = Schedule(spool, epochs=1, lr=1, seed=1, margin=500, chunking=Chunking(10**6)).chunks()
    chunk.rates[:] = 1
    _, examples = engine.train(chunk, 0)
    expected = np.zeros(1500)
    for line in np.split(ids, np.flatnonzero(ids == END)):
        kept = [word for word in line if word != END and stays[word]]
        expected[kept[1:]] += 1
        expected[kept[:-1]] += 1
    assert examples == expected.sum()
    assert np.allclose(engine.weights()[0][:, 0] / 0.5e-3, expected, atol=0.01)


@pytest.mark.parametrize("algorithm", ["cbow", "skipgram"])
def test_it_learns_from_a_corpus_streamed_in_blocks(gpu, sample, solves_analogies, monkeypatch, algorithm):
    gpu(1)
    monkeypatch.setattr(cuda, "BLOCK_IDS", 20_000)
    vectors = w2v.train(sample, engine="cuda", algorithm=algorithm, dim=32, epochs=10)
    on_cpu = w2v.train(sample, algorithm=algorithm, dim=32, epochs=10, threads=1)
    assert solves_analogies(vectors)
    assert vectors.info()["losses"][-1] == pytest.approx(on_cpu.info()["losses"][-1], rel=0.05)


def test_it_is_stable_when_one_word_is_most_of_the_corpus(gpu, dominated):
    gpu(1)
    options = {
        "sample": 0,
        "negatives": 15,
        "lr": 0.05,
        "noise_power": 0.75,
        "dim": 16,
        "epochs": 5,
        "vectors": "input",
    }
    vectors, on_cpu = (w2v.train(dominated[:1500], **engine, **options) for engine in BOTH)
    assert vectors.info()["losses"][-1] == pytest.approx(on_cpu.info()["losses"][-1], rel=0.05)
    assert np.mean([vectors.similar(n, top=1)[0][0] in map(str, range(10)) for n in range(10)]) >= 0.9


def test_it_is_stable_when_lines_keep_to_a_few_words(gpu, assert_stable_on_topics):
    gpu(1)
    assert_stable_on_topics(engine="cuda", context="ordered")


def test_it_trains_on_the_callers_device(gpu, sample):
    cupy = gpu(1)
    with cupy.cuda.Device(cupy.cuda.runtime.getDeviceCount() - 1):
        losses = w2v.train(sample, engine="cuda", dim=8, epochs=2).info()["losses"]
    assert losses[1] < losses[0]


def test_a_small_vocabulary_does_not_diverge_however_large_the_corpus(gpu, monkeypatch):
    gpu(1)
    monkeypatch.setattr(cuda, "WORDS_PER_WARP", 1)
    random = np.random.default_rng(1)
    lines = (random.integers(0, 50, (60_000, 10)) * 4 + random.integers(0, 4, (60_000, 1))).tolist()  # four topics
    losses = [w2v.train(lines, **engine, dim=16, epochs=2).info()["losses"][-1] for engine in BOTH]
    assert losses[0] == pytest.approx(losses[1], rel=0.05)
