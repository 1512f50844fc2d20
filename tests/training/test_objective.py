import numpy as np
import pytest

import w2v
from w2v.engines.cpu.engine import CpuEngine
from w2v.engines.task import Task
from w2v.huffman import huffman
from w2v.layers import HierarchicalSoftmaxLoss
from w2v.training.presets import resolve

TREES = ["hierarchical", "both"]


def surprise(vectors, context, targets):
    record = vectors._model
    h = np.array([(record.vectors if record.w_in is None else record.w_in)[vectors.index(context)]] * len(targets))
    layer = HierarchicalSoftmaxLoss(record.w_tree, record.tree)
    return layer.forward(h, np.array([vectors.index(word) for word in targets])) / len(targets)


@pytest.mark.parametrize("objective", TREES)
@pytest.mark.parametrize(("algorithm", "threads"), [("cbow", 1), ("skipgram", 2), ("cbow", 16)])
def test_a_tree_learns(sample, solves_analogies, objective, algorithm, threads):
    assert solves_analogies(w2v.train(sample, objective=objective, algorithm=algorithm, threads=threads, epochs=15))


@pytest.mark.parametrize("objective", TREES)
@pytest.mark.slow
def test_the_reference_engine_reaches_the_same_loss(sample, objective):
    options = {"objective": objective, "epochs": 2, "dim": 16, "threads": 1}
    losses = [w2v.train(sample, engine=engine, **options).info()["losses"][-1] for engine in ("cpu", "reference")]
    assert losses[0] == pytest.approx(losses[1], rel=0.03)


@pytest.mark.parametrize("threads", [1, 16])
def test_it_is_stable_when_one_word_is_most_of_the_corpus(threads):
    random = np.random.default_rng(1)
    lines = random.integers(0, 10, (6000, 20)) + 10 * (np.arange(6000) % 2)[:, None]
    lines = np.where(random.random(lines.shape) < 0.9, 99, lines).tolist()
    vectors = w2v.train(lines, objective="hierarchical", sample=0, epochs=5, threads=threads)
    assert np.mean([vectors.similar(n, top=1)[0][0] in map(str, range(10)) for n in range(10)]) >= 0.9


def test_a_single_word_can_be_trained():
    assert len(w2v.train([["a"] * 50], objective="hierarchical", sample=0, epochs=1)) == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"engine": "cuda"}, "cuda engine has no hier"),
        ({"engine": "ray"}, "ray engine has no hier"),
        ({"negatives": 3}, "negatives=` is for"),
        ({"vectors": "combined"}, "vectors=.combined.` is for"),
    ],
)
def test_what_a_tree_cannot_do_is_refused_before_reading(options, cause):
    with pytest.raises(w2v.W2VError, match=cause):
        w2v.train([["too", "little"]], objective="hierarchical", **options)


@pytest.mark.parametrize("objective", TREES)
def test_a_saved_tree_is_continued_with_new_words_grafted_on(sample, write, tmp_path, objective):
    old = w2v.train(sample, objective=objective, epochs=10, dim=24, threads=1, output=tmp_path / "old.w2v")
    text = write("new.txt", sample.read_text()[:100_000].rpartition("\n")[0].replace(" king ", " monarch "))
    barely = w2v.train(text, start_from=tmp_path / "old.w2v", lr=1e-9, epochs=1)
    some = old.words[::7]
    assert surprise(barely, "queen", some) == pytest.approx(surprise(old, "queen", some), abs=0.1)
    new = w2v.train(text, start_from=barely, epochs=20, threads=1)
    assert new.info()["settings"]["objective"] == objective
    assert "king" in dict(new.similar("monarch", top=3))
    with pytest.raises(w2v.W2VError, match=f"needs `objective=.{objective}"):
        w2v.train(text, start_from=old, objective="negative")


def test_a_tree_follows_its_words_when_a_model_is_cut_or_turned(sample, tmp_path):
    whole = w2v.train(sample, objective="hierarchical", epochs=2, dim=8, output=tmp_path / "m")
    other = w2v.train(sample, epochs=2, dim=8)
    for changed in (w2v.load(tmp_path / "m", limit=20), whole.aligned_to(other)):
        changed.save(tmp_path / "changed")
        some = whole.words[:20]
        assert surprise(w2v.load(tmp_path / "changed"), some[3], some) == pytest.approx(surprise(whole, some[3], some))


def test_threads_own_copies_of_common_words_have_those_words_paths():
    counts = 10**7 // np.arange(1, 200)
    task = Task(resolve({"objective": "hierarchical"}, counts), counts, np.zeros((2, 199), bool), huffman(counts))
    engine = CpuEngine(task, 3)
    for hot, _ in engine.hot_rows:
        assert hot.size > 1
        assert np.array_equal(engine.network.tree.leaves[hot.first :][: hot.size], task.tree.leaves[: hot.size])


def test_a_slim_model_answers_the_same_and_holds_only_its_vectors(sample, tmp_path):
    whole = w2v.train(sample, objective="both", epochs=1, output=tmp_path / "whole")
    whole.save(tmp_path / "slim", slim=True)
    assert w2v.load(tmp_path / "slim").similar("king") == whole.similar("king")
    assert (tmp_path / "slim").stat().st_size < 1.3 * whole.matrix.nbytes < (tmp_path / "whole").stat().st_size / 3
