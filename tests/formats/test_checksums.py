"""Damage inside a file must never become a wrong answer."""

import json

import pytest

import w2v
from w2v import classify, docs
from w2v.errors import W2VError
from w2v.formats import native as model
from w2v.formats import safetensors


def each_damaged(path):
    """Flip one bit in the middle of each tensor in turn, and yield that tensor's name."""
    whole = path.read_bytes()
    start = 8 + int.from_bytes(whole[:8], "little")
    for name, entry in json.loads(whole[8:start]).items():
        first, last = entry.get("data_offsets", (0, 0))
        if last > first:
            at = start + (first + last) // 2
            path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
            yield name


@pytest.mark.parametrize("bits", [None, 8])
def test_a_file_with_any_damage_that_a_query_could_meet_is_refused(topical, tmp_path, bits):
    vectors = w2v.train(texts=topical.texts, min_count=1, epochs=1, dim=8, subwords=True)
    index, labels = (
        docs.index(texts=topical.texts, dim=8),
        classify.train(texts=topical.texts, label=topical.topics, dim=8),
    )
    for number, (thing, load) in enumerate([(vectors, w2v.load), (index, docs.load), (labels, classify.load)]):
        thing.save(path := tmp_path / f"{number}.w2v", bits=bits)
        for name in each_damaged(path):
            if name in ("w_in", "w_out"):
                assert load(path, mmap=False).similar("sail") == vectors.similar("sail")
                continue
            with pytest.raises(W2VError, match="damaged"):
                load(path, mmap=False)


def test_a_large_matrix_is_verified_when_it_is_read_whole(topical, write, tmp_path, monkeypatch):
    monkeypatch.setattr(model, "LARGE", 0)
    monkeypatch.setattr(safetensors, "_SHARED_BYTES", 100)
    docs.index(texts=topical.texts, dim=8).save(path := tmp_path / "docs.w2v")
    pairs = write("pairs.tsv", "sail\twave\t9\nsail\tgoat\t1\nhay\tgoat\t8\n")
    questions = {
        "vectors": [
            lambda v: v.vectors.similar("sail"),
            lambda v: v.vectors.matrix,
            lambda v: v.vectors.cluster(2),
            lambda v: v.vectors.compare(v.vectors),
            lambda v: v.vectors.embed(["sail"], weighting="sif"),
            lambda v: v.vectors.evaluate(pairs),
        ],
        "index_vectors": [lambda v: v.search("sail"), lambda v: v.like(1), lambda v: v.themes(2)],
    }
    for name in filter(questions.__contains__, each_damaged(path)):
        for ask in questions.pop(name):
            index = docs.load(path, mmap=False)
            assert index.vectors["sail"].shape == (8,)
            with pytest.raises(W2VError, match=f"checksum of its {name}"):
                ask(index)
    assert not questions
