"""A loaded model, index, classifier or recommender gives the same answers from many threads as from one."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

import w2v
from w2v.model import matrices

QUICK = {"dim": 16, "threads": 1}
JOBS = {
    "vectors": (
        lambda data: w2v.train(texts=data.texts, **QUICK),
        w2v.load,
        lambda model, text: (model.similar(text.split()[0], exclude=text.split()[1]), model.embed([text]).tolist()),
    ),
    "index": (
        lambda data: w2v.docs.index(texts=data.texts, **QUICK),
        w2v.docs.load,
        lambda index, text: [(hit.id, hit.score, hit.passage) for hit in index.search(f"{text} harbuor")],
    ),
    "classifier": (
        lambda data: w2v.classify.train(texts=data.texts, label=data.topics, **QUICK),
        w2v.classify.load,
        lambda classifier, text: list(classifier.predictions([f"{text} vredict"], explain=True)),
    ),
    "recommender": (
        lambda data: w2v.recommend.train(map(str.split, data.texts), **QUICK),
        w2v.recommend.load,
        lambda recommender, text: recommender.predict([text.split()]),
    ),
}


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.filterwarnings("ignore::w2v.W2VWarning")
def test_many_threads_get_the_answers_of_one(job, topical, tmp_path, request):
    make, load, ask = JOBS[job]
    make(topical).save(tmp_path / "saved")
    alone, shared = load(tmp_path / "saved"), load(tmp_path / "saved")
    texts, gate = topical.texts[::5], threading.Barrier(8)
    expected = [ask(alone, text) for text in texts]
    request.addfinalizer(partial(sys.setswitchinterval, sys.getswitchinterval()))
    sys.setswitchinterval(1e-5)
    with ThreadPoolExecutor(8, initializer=gate.wait) as pool:  # all begin at once, while nothing is cached
        assert list(pool.map(lambda text: ask(shared, text), texts * 2)) == expected * 2


@pytest.mark.parametrize("bits", [16, 8, 4])
@pytest.mark.parametrize("dim", [3, 101, 300])
def test_the_kernel_for_a_quantized_matrix_equals_unpacking_it(bits, dim, monkeypatch):
    monkeypatch.setattr(matrices, "_PLAIN_PRODUCTS", 0)
    monkeypatch.setattr(matrices, "_WORTH_COMPILING", 0)
    monkeypatch.setattr("w2v.model.packed_products._SHARE", 1000)
    random = np.random.default_rng(dim)
    rows, vectors = random.normal(size=(50, dim)) * np.arange(50)[:, None], random.normal(size=(dim, 2)).astype("f")
    packed = matrices.Quantized.of(rows, bits)
    np.testing.assert_allclose(packed.times(vectors), np.asarray(packed) @ vectors, rtol=1e-3, atol=5e-3)
