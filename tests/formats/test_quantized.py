import json
from pathlib import Path

import numpy as np
import pytest
import safetensors

import w2v
from w2v.model.matrices import unit


@pytest.mark.parametrize(("bits", "error"), [(16, 5e-4), (8, 0.01), (4, 0.13)])
@pytest.mark.parametrize("dim", [33, 100])
def test_rows_keep_their_lengths_and_nearly_their_directions(tmp_path, bits, error, dim):
    random = np.random.default_rng(1)
    matrix = (random.normal(size=(5000, dim)) * 10.0 ** random.integers(-9, 9, (5000, 1))).astype(np.float32)
    matrix[7] = 0
    w2v.Vectors(range(5000), matrix).save(path := tmp_path / "m", bits=bits)
    small = w2v.load(path)
    assert np.linalg.norm(unit(small.matrix) - unit(matrix), axis=1).mean() < error and not small[7].any()
    np.testing.assert_allclose(np.linalg.norm(small.matrix, axis=1), np.linalg.norm(matrix, axis=1), rtol=1e-4)
    assert path.stat().st_size < 5000 * (dim * bits / 8 + 17) + 1000
    with safetensors.safe_open(path, "np") as file:
        assert json.loads(file.metadata()["w2v"])["format_version"] == 2  # which earlier releases refuse


def test_it_is_queried_without_being_unpacked_whole(tmp_path, memory_within):
    w2v.Vectors(range(40_000), np.random.default_rng(1).normal(size=(40_000, 200))).save(tmp_path / "m", bits=4)
    small, whole = w2v.load(tmp_path / "m", limit=39_000), w2v.load(tmp_path / "m", limit=39_000)
    whole = w2v.Vectors(whole.words, whole.matrix)
    for ask in (lambda v: v.similar(1, rank="reliable"), lambda v: v.analogy(1, 2, 3, method="mul")):
        with memory_within(16e6):
            found = dict(ask(small))
        assert found == pytest.approx(dict(ask(whole)), abs=1e-5)


@pytest.mark.filterwarnings("ignore::w2v.W2VWarning")
def test_subwords_and_an_index_are_packed_too(language, topical, tmp_path):
    (vectors := language.vectors.with_subwords()).save(tmp_path / "m", bits=8)
    assert unit(w2v.load(tmp_path / "m").vector(language.unseen[0])) @ unit(vectors.vector(language.unseen[0])) > 0.999
    (index := w2v.docs.index(texts=topical.texts[::4], dim=16)).save(tmp_path / "i", bits=8)
    small = w2v.docs.load(tmp_path / "i")
    small.add(texts=["tide"])
    assert small.search("jury")[0].id == index.search("jury")[0].id and len(small.themes(4)) == 4
    assert small._model.attachment.tensors["vectors"].bits == 8


def test_only_w2vs_own_format_has_bits(topics, tmp_path):
    for name, bits in [("m.txt", 8), ("m.w2v", 3)]:
        with pytest.raises(w2v.W2VError, match="bits="):
            topics.save(tmp_path / name, bits=bits)


def test_a_model_of_format_version_2_opens():
    vectors = w2v.load(Path(__file__).with_name("version-2.w2v"))
    np.testing.assert_allclose(vectors.matrix, [[3.058, 3.932, 0.437], [0.142, -0.995, 0.995]], atol=1e-3)
