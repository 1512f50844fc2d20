"""One matrix as both the input and the output vectors: the flags, the file, and what builds on it."""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors

import w2v
from w2v import compat
from w2v.layers import Fading, Tied
from w2v.training import runs as ensemble
from w2v.training.presets import resolve

QUICK = {"dim": 48, "epochs": 10, "threads": 1}
COUNTS = 2_000_000 // np.arange(1, 100_000)


@pytest.mark.parametrize(
    ("given", "tied"),
    [
        ({}, True),
        ({"preset": "best"}, True),
        ({"tied": False}, False),
        ({"preset": "classic"}, False),
        ({"preset": "classic", "context": "ordered"}, False),
        ({"objective": "both"}, False),
        ({"algorithm": "skipgram"}, False),
        ({"context": "flat"}, False),
        ({"context": "flat", "tied": True}, True),
    ],
)
def test_only_an_ordered_context_is_tied_unless_the_user_says(given, tied):
    assert resolve(given, COUNTS).tied is tied


def test_the_flags_choose_and_what_cannot_be_is_refused(run, sample):
    def tensors():
        with safetensors.safe_open("model.w2v", "np") as file:
            return json.loads(file.metadata()["w2v"])["format_version"], {"w_in", "w_out", "tied_rows"} & set(
                file.keys()
            )

    assert " --untied " in run("train", sample, "--epochs", 1, "--untied", "-v").stderr
    assert tensors() == (1, {"w_in", "w_out"})
    assert "Leave out --tied" in run("train", sample, "--from", "model.w2v", "--tied", "-o", "b.w2v").stderr
    assert " --tied " in run("train", sample, "--epochs", 1, "-v").stderr
    assert tensors() == (3, {"tied_rows"})
    assert "Leave out --untied" in run("train", sample, "--from", "model.w2v", "--untied", "-o", "b.w2v").stderr
    assert "--tied is for negative sampling" in run("train", sample, "--tied", "--objective", "hierarchical").stderr
    with pytest.raises(w2v.W2VError, match="True or False"):
        w2v.train(sample, tied="no")


@pytest.mark.parametrize("given", [{"engine": "reference"}, {"context": "flat"}, {"algorithm": "skipgram"}], ids=str)
def test_every_kind_of_training_learns_with_one_matrix(sample, solves_analogies, given):
    assert solves_analogies(w2v.train(sample, tied=True, **QUICK | given))


def test_the_vectors_are_the_weights_centred_with_their_sides_played_down(sample):
    weights, vectors = (w2v.train(sample, vectors=kind, **QUICK) for kind in ("input", "combined"))
    power = 0.5 / 20**0.3  # for so small a corpus
    centred = weights.matrix - np.average(weights.matrix, axis=0, weights=vectors.counts**power)
    lengths = (vectors.counts / vectors.counts.mean())[:, None] ** -0.25
    assert np.allclose(vectors.matrix, lengths * centred * np.repeat([0.68, 1], [16, 32]), atol=1e-4)


def test_a_saved_model_gives_its_weights_back_even_when_it_is_cut_short(sample, tmp_path):
    weights = w2v.train(sample, vectors="input", **QUICK).matrix
    w2v.train(sample, output=tmp_path / "m.w2v", **QUICK)
    record = w2v.load(tmp_path / "m.w2v", limit=50)._model
    assert np.allclose(record.tying.weights(record.vectors), weights[:50], atol=1e-5)


def test_a_run_that_is_turned_onto_another_keeps_its_scores(sample):
    def loss(w):
        rows = np.random.default_rng(1).integers(len(w), size=(200, 8))
        return Tied(w, np.zeros(len(w)), 1, Fading(48, 20)).forward(rows[:, :4], rows[:, 4], rows[:, 5:])

    def weights(vectors):
        return vectors._model.tying.weights(vectors._model.w_in if vectors.runs else vectors.matrix)

    first, second = (w2v.train(sample, seed=ensemble.seed_of(1, run), **QUICK) for run in (0, 1))
    turned = 2 * weights(w2v.train(sample, runs=2, **QUICK)) - weights(first)
    assert loss(turned) == pytest.approx(loss(weights(second)), rel=1e-4)
    assert np.linalg.norm(turned - weights(first)) < 0.7 * np.linalg.norm(weights(second) - weights(first))


def test_gensims_class_opens_a_tied_model_and_trains_on(sample, tmp_path):
    vectors = w2v.train(sample, output=tmp_path / "m.w2v", **QUICK)
    model = compat.Word2Vec.load(tmp_path / "m.w2v")
    assert np.array_equal(model.wv["king"], vectors["king"])
    model.train([["king", "queen"] * 5] * 20, total_examples=20, epochs=2)
    assert model.syn1neg.any() and np.isfinite(model.wv.vectors).all()


def test_a_model_of_format_version_3_opens_and_continues():
    vectors = w2v.load(Path(__file__).parents[1] / "formats" / "version-3.w2v")
    assert vectors.odd("a", "b", "e") == "e"
    continued = w2v.train([list("abcx")] * 50, start_from=vectors, freeze=True, threads=1)
    assert continued.info()["settings"]["tied"] and continued.odd("a", "x", "e") == "e"
