import gzip
from pathlib import Path

import numpy as np
import pytest

import w2v
from w2v.training.local import LocalRunner

QUICK = {"dim": 16, "epochs": 3, "threads": 1}


@pytest.fixture
def new_text(sample, write):
    return write("new.txt", sample.read_text()[:100_000].rpartition("\n")[0].replace(" king ", " monarch "))


def weights_of(vectors, word):
    """Its row of each matrix that was trained."""
    record = vectors._model
    matrices = [record.tying.weights(record.vectors)] if record.tying else [record.w_in, record.w_out]
    return np.array(matrices)[:, vectors.index(word)]


@pytest.mark.parametrize("name", ["old.w2v", "old.bin"])
@pytest.mark.parametrize("kind", ["input", "combined"])
@pytest.mark.parametrize("freeze", [False, True])
def test_new_words_join_the_old(sample, new_text, tmp_path, name, kind, freeze):
    old = w2v.train(sample, vectors=kind, dim=24, epochs=10, threads=1)
    old.save(tmp_path / name)
    new = w2v.train(new_text, start_from=tmp_path / name, freeze=freeze, threads=1, epochs=20)
    assert set(new.words) == {*old.words, "monarch"}
    assert new.similarity("king", "monarch") > 0.6
    assert "king" in dict(new.similar("monarch", top=3 if name == "old.w2v" else 6))  # or its five associates
    assert np.array_equal([new[word] for word in old.words], old.matrix) == freeze
    if name == "old.w2v":
        assert (np.diff(new.counts) <= 0).all()
        assert new.counts.sum() == old.counts.sum() + len(new_text.read_text().split())


@pytest.mark.parametrize("context", ["ordered", "flat"])
def test_the_context_and_its_window_are_the_models(sample, new_text, context):
    old = w2v.train(sample, context=context, window=3, **QUICK)
    settings = w2v.train(new_text, start_from=old, epochs=1).info()["settings"]
    assert settings["context"] == context and (context == "flat" or settings["window"] == 3)
    with pytest.raises(w2v.W2VError, match=f"needs `context=.{context}"):
        w2v.train(new_text, start_from=old, context="flat" if context == "ordered" else "ordered")


def test_vectors_that_no_step_has_moved_are_made_as_before(sample):
    old = w2v.train(sample, **QUICK)
    assert np.allclose(w2v.train(sample, start_from=old, lr=1e-9, epochs=1).matrix, old.matrix, atol=1e-4)


def test_a_model_of_the_first_release_continues_with_a_flat_context(sample):
    old = Path(__file__).parents[1] / "formats" / "version-1.w2v"
    assert w2v.train(sample, start_from=old, epochs=1).info()["settings"]["context"] == "flat"


@pytest.mark.parametrize("freeze", [False, True])
@pytest.mark.parametrize("tied", [False, True])
def test_decay_spares_frozen_words_and_those_that_the_new_text_lacks(sample, new_text, freeze, tied):
    old = w2v.train(sample, tied=tied, **QUICK)
    new = w2v.train(new_text, start_from=old, freeze=freeze, weight_decay=2, lr=1e-9, epochs=1)
    kept = (1 - old.count("crown") / new.count("crown")) ** 0.25  # of the way that training has moved it
    for word, left in {"king": 1, "crown": 1 if freeze else 1 - kept * (1 - np.exp(-2))}.items():
        assert np.allclose(weights_of(new, word), left * weights_of(old, word), atol=1e-5)


@pytest.mark.parametrize("tied", [False, True])
def test_the_reference_engine_freezes_too(sample, new_text, tied):
    old = w2v.train(sample, tied=tied, **QUICK)
    new = w2v.train(new_text, start_from=old, freeze=True, engine="reference", epochs=2)
    assert np.allclose(weights_of(new, "crown"), weights_of(old, "crown"), rtol=0, atol=1e-6)


@pytest.mark.parametrize("options", [{"dim": 5}, {"tokenizer": "whitespace"}, {"keep_case": True}])
def test_what_cannot_change_is_refused(sample, options):
    with pytest.raises(w2v.W2VError, match="Leave out"):
        w2v.train(sample, start_from=w2v.train(sample, **QUICK), **options)


def test_new_words_are_placed_among_another_tools_vectors_by_their_output_vectors():
    """Eight topics of 40 words. The old vectors tell them apart, but on a scale that training does not reach."""
    random = np.random.default_rng(1)
    topics = random.integers(0, 8, (4000, 1))
    lines = (topics + 8 * random.integers(0, 40, (4000, 10))).tolist()
    centres = 6 * random.normal(size=(8, 8))
    old = w2v.Vectors(range(8, 320), centres[np.arange(8, 320) % 8] + 0.1 * random.normal(size=(312, 8)))
    new = w2v.train(lines, start_from=old, freeze=True, epochs=5, lr=0.002, threads=1)
    errors = np.linalg.norm([new[topic] for topic in range(8)] - centres, axis=1)
    assert (errors < 0.3 * np.linalg.norm(centres, axis=1)).all()


def test_new_words_beside_frozen_ones_are_centred_as_those_were(sample):
    old = w2v.train(sample, context="flat", **QUICK)
    lines = [[f"new{n % 300}", "king", f"new{(n + 1) % 300}", "crown"] for n in range(3000)]
    record = w2v.train(lines, start_from=old, freeze=True, epochs=2)._model
    centres = record.w_in + record.w_out - record.vectors
    assert np.allclose(centres, centres[0], atol=1e-4)


def test_a_small_text_gets_few_epochs_and_noise_from_the_old_text_too(sample, monkeypatch):
    old, tasks, start = w2v.train(sample, **QUICK), [], LocalRunner.start
    monkeypatch.setattr(LocalRunner, "start", lambda self, task, pace: tasks.append(task) or start(self, task, pace))
    new = w2v.train([["king", "tsar"] * 10] * 20, start_from=old, threads=1)
    assert tasks[0].settings.epochs == 13
    np.testing.assert_allclose(sorted(tasks[0].noise), sorted(new.counts**0.5 / (new.counts**0.5).sum()))
    assert np.allclose(weights_of(new, "dog"), weights_of(old, "dog"), atol=1e-6)


@pytest.mark.slow
def test_a_novel_does_not_undo_a_general_model(shared, write):
    with (
        gzip.open(shared / "corpora/en-wiki-100m.txt.gz") as wiki,
        gzip.open(shared / "corpora/en-books.txt.gz") as books,
    ):
        old, emma = (
            w2v.train(write("wiki.txt", wiki.read(20_000_000)), preset="fast"),
            write("emma.txt", books.read(880_000)),
        )
    new, common = w2v.train(emma, start_from=old), old.words[:10_000]
    before, after = (
        w2v.Vectors(common, one.vector(common)).evaluate(shared / "eval/questions-words.txt")["accuracy"]
        for one in (old, new)
    )
    assert after > before - 0.02 and new.similarity("carriage", "horses") > old.similarity("carriage", "horses")
    assert {"elton", "weston", "woodhouse"} & dict(new.similar("knightley")).keys()


def test_texts_of_one_word_keep_the_vectors_that_they_start_from(topics):
    from w2v import classify, docs

    texts, asked = ["a0", "b0", "c0", "unseen"], ["a7", "b7", "c7"]
    index = docs.index(texts=texts, start_from=topics)
    assert [index.search(word)[0].text for word in asked] == texts[:3]
    assert classify.train(texts=texts * 5, label=texts * 5, start_from=topics).predict(asked) == texts[:3]
