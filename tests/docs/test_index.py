import itertools
import json
import math
from pathlib import Path

import numpy as np
import pytest

import w2v
from w2v import W2VError, W2VWarning
from w2v.corpus.bags import bags_of
from w2v.corpus.id_file import END
from w2v.docs import building, contrast
from w2v.jit.simd import aligned
from w2v.layers import SoftmaxWithLoss, WeightedMean, adagrad

QUICK = {"dim": 16, "threads": 1}
RARE = "Afterwards everything darkened. " * 6 + "Zanzibar came into sight. " + "Afterwards everything darkened. " * 2


@pytest.fixture(scope="module")
def index(topical, few_steps):
    ids = [f"{topic}{n}" for n, topic in enumerate(topical.topics)]
    return w2v.docs.index(texts=[*topical.texts, RARE], id=[*ids, "rare"], **QUICK)


@pytest.mark.parametrize("dim", [5, 100])
def test_the_contrastive_step_equals_the_layers(dim):
    random = np.random.default_rng(1)
    exact, weights, table = random.normal(size=(30, dim)), random.uniform(1, 3, 30).astype(np.float32), aligned(30, dim)
    table[:, :dim], squares = exact, np.full(30, contrast.FIRST_SQUARES)
    learner = contrast.Learner(table, weights)
    for _ in range(3):
        texts = [random.integers(30, size=size) for size in random.integers(2, 12, 8)]
        learner.step(bags_of(np.concatenate([[*text, END] for text in texts]).astype(np.int32), 30))
        mean, loss = WeightedMean(exact), SoftmaxWithLoss()
        spans, rests = np.split(mean.forward(np.sqrt([np.bincount(text, minlength=30) for text in texts]) * weights), 2)
        loss.forward(spans @ rests.T / contrast.TEMPERATURE, np.eye(4))
        dh = np.concatenate([loss.backward() @ rests, loss.backward().T @ spans])
        adagrad(exact, squares, mean.backward(dh), contrast.RATE)
    np.testing.assert_allclose(table[:, :dim], exact, atol=2e-4)


def test_words_is_bm25_worked_by_hand():
    hits = w2v.docs.index(texts=["a a b", "b c", "c"], **QUICK).search("A", by="words")
    expected = math.log(1 + 2.5 / 1.5) * 2 * 2.5 / (2 + 1.5 * (0.25 + 0.75 * 3 / 2))
    assert [(hit.id, hit.text) for hit in hits] == [("1", "a a b")] and hits[0].score == pytest.approx(expected)


def test_meaning_finds_documents_that_lack_the_query_and_is_the_cosine_of_embed(index):
    hits = index.search("violin", top=60, by="meaning")
    assert all(hit.id.startswith("music") for hit in hits) and any("violin" not in hit.text for hit in hits)
    query, *found = index.embed(["violin", *(hit.text for hit in hits)])
    np.testing.assert_allclose(np.array(found) @ query, [hit.score for hit in hits], atol=1e-5)


def test_a_rare_name_finds_its_document_and_its_passage(index):
    hit = index.search("zanzibar sight tide")[0]
    assert hit.id == "rare" and "Zanzibar" in hit.passage and len(hit.passage) <= 160


def test_like_and_themes(index):
    assert all(hit.id.startswith("law") and hit.id != "law200" for hit in index.like("law200", top=20))
    themes = index.themes(4)
    assert sorted({name.rstrip("0123456789") for name in theme["ids"]} - {"rare"} == {"sea"} for theme in themes)[-1]
    assert all(theme["size"] in (60, 61) and not {"the", "of"} & set(theme["words"][:5]) for theme in themes)


@pytest.mark.parametrize(
    ("ask", "cause"),
    [
        (lambda index: index.search("a", by="luck"), "by=` cannot be"),
        (lambda index: index.like("x"), "No document has the id 'x'"),
        (lambda index: index.themes(999), "k=` must be"),
        (lambda _: w2v.docs.index(texts=["a", "b"], id=[7, 7]), "number 2: the id '7'"),
        (lambda _: w2v.docs.index(texts=["a", "b"], id=[7]), "more texts"),
        (lambda _: w2v.docs.index(texts=["a", "b"], id=[7, ""]), "Give each document an id"),
    ],
)
def test_what_cannot_be_answered_names_its_cause(index, ask, cause):
    with pytest.raises(W2VError, match=cause):
        ask(index)


def test_ids_are_numbers_or_paths_and_empty_documents_are_named(write, tmp_path):
    assert w2v.docs.index(write("a.txt", "a b\n\n?\nc d"), **QUICK).ids == ["1", "3", "4"]
    with pytest.warns(W2VWarning, match="1 empty document.*'y'"):
        assert w2v.docs.index(write("a.csv", "k,t\nx,a b\ny,\nz,c"), field="t", id="k", **QUICK).ids == ["x", "z"]
    paths = [str(write(f"pile/{n}.txt", f"a {n}\nb c")) for n in range(5)]
    index = w2v.docs.index(tmp_path / "pile", **QUICK)
    assert index.ids == paths and index.text(paths[1]) == "a 1\nb c"
    assert w2v.docs.index(tmp_path / "pile", unit="line", **QUICK).ids[:2] == [f"{paths[0]}:1", f"{paths[0]}:2"]


def test_added_documents_score_as_if_they_had_always_been_there(topical, tmp_path):
    texts = [*topical.texts[::4], "a quagga of the barn"]
    whole, grown = (w2v.docs.index(texts=some, **QUICK) for some in (texts, texts[:40]))
    grown.add(texts=texts[40:])
    grown.save(tmp_path / "i")
    grown = w2v.docs.load(tmp_path / "i")
    for query in ("quagga", "barn judge"):
        assert grown.search(query, by="words") == whole.search(query, by="words")
    assert grown.search("quagga")[0].id == "61" and "61" in [hit.id for hit in grown.search("barn", 16, "meaning")]
    with pytest.raises(W2VError, match="in the index already"):
        grown.add(texts=["a"], id=[5])


def test_it_starts_from_other_vectors_and_keeps_their_words(topical, model):
    start = model(["ocean", "tide", "barn"], [[1, 0, 0], [1, 0.1, 0], [0, 0, 1]])
    assert w2v.docs.index(texts=topical.texts, start_from=start, threads=1).search("ocean", top=1)


def test_both_beats_each_half(topical):
    """By words, a document that only mentions the name is first. By meaning, those without the name are."""
    right, off_topic = "zanzibar wave sail reef gull salt anchor", "zanzibar judge oath jury trial appeal"
    index = w2v.docs.index(texts=topical.texts, **QUICK)
    index.add(texts=[right, off_topic, *topical.texts[60:70]], id=["right", "off topic", *"abcdefghij"])
    first = {by: index.search("zanzibar tide", 1, by)[0].id for by in ("both", "meaning", "words")}
    assert first["both"] == "right" and first["words"] == "off topic" and first["meaning"] != "right"


@pytest.mark.parametrize("by", ["both", "meaning", "words"])
@pytest.mark.parametrize("others", [0, 41])
def test_equal_documents_get_equal_scores_and_keep_their_order(topical, by, others):
    index = w2v.docs.index(texts=[*topical.texts[:others], *["my card"] * 30], threads=1)
    copies = index.ids[others:]
    hits = index.search("card", 30, by)
    assert [hit.id for hit in hits] == copies and len({hit.score for hit in hits}) == 1
    assert [hit.id for hit in index.search("card", 3, by)] == copies[:3]
    assert len({hit.score for hit in index.like(copies[0], 29)}) == 1


def test_documents_that_differ_only_by_rounding_are_not_told_apart():
    texts = [" ".join(words) for words in itertools.permutations(["my", "card", "is", "lost"])]
    index = w2v.docs.index(texts=texts, threads=1)
    assert {hit.score for hit in index.search("card", 24)} == {0}
    assert [theme["size"] for theme in index.themes(3)] == [24]


def test_an_id_is_found_in_any_spelling_and_is_shown_as_it_was_written(write):
    index = w2v.docs.index(write("a.csv", "k,t\n17.0,a b\n18,b c\n007,c d\nCafe\u0301,d a"), field="t", id="k", **QUICK)
    assert index.ids == ["17.0", "18", "007", "Cafe\u0301"]
    assert [index.text(id) for id in (17, "17", 17.0, np.float32(18), "18.0")] == ["a b"] * 3 + ["b c"] * 2
    assert index.text("Caf\xe9") == "d a" and index.like(17) == index.like("17.0")
    for other in (7, "caf\xe9"):
        with pytest.raises(W2VError, match="No document has"):
            index.text(other)


def test_two_spellings_of_an_id_are_a_duplicate():
    with pytest.raises(W2VError, match="earlier document"):
        w2v.docs.index(texts=["a", "b"], id=[17, "17.0"])
    index = w2v.docs.index(texts=["a b", "b c"], id=["1.0", 2], **QUICK)
    for id in (1, "2.0"):
        with pytest.raises(W2VError, match="in the index already"):
            index.add(texts=["a"], id=[id])


def test_files_whose_names_differ_only_in_spacing_are_two_documents(write):
    paths = [str(write("a b.txt", "a b")), str(write("a  b.txt", "b c"))]
    index = w2v.docs.index(paths, unit="file", **QUICK)
    assert list(map(index.text, paths)) == ["a b", "b c"]


def test_a_stored_index_with_two_spellings_of_an_id_keeps_both(write):
    index = w2v.docs.load(Path(__file__).with_name("two-spellings.index"))
    index.add(texts=["otters wade"], id=[19])
    assert index.ids == ["17.0", "17", "18", "19"]
    assert [index.text(id) for id in ("17.0", "17", 19)] == ["otters swim", "herons wade", "otters wade"]
    scores = index.evaluate(write("q.csv", "id,text\nq,otters herons"), write("j.txt", "q 0 17 1"))
    assert scores["by"]["words"]["recall"] == scores["by"]["words"]["mrr"] == 1


def test_the_commands(run, write, topical, tmp_path, monkeypatch):
    write(
        "a.csv",
        "url,text\n" + "".join(f"u{n},{text}\n" for n, text in enumerate(topical.texts)) + "=1+1,\x1b[31m zebra",
    )
    assert run("docs", "index", "a.csv", "--field", "text", "--id", "url", "--dim", 16).returncode == 0
    assert r"=1+1  \x1b[31m zebra" in run("docs", "search", "zebra", "-n", 1).stdout
    batch = run("docs", "search", "--batch", "-", "-n", 1, input="qqq\nzebra")
    assert batch.stdout.splitlines()[1].split("\t")[3] == "'=1+1" and "No document matches" in batch.stderr
    hits = json.loads(run("docs", "like", "u0", "--json").stdout)["hits"]
    assert list(hits[0]) == ["rank", "score", "id", "passage", "text"]
    assert len(json.loads(run("docs", "themes", "--json").stdout)["themes"]) == 6
    assert run("similar", "tide", "-m", "docs.w2v").returncode == 0
    assert run("docs", "index", write("b.txt", "tide"), "--add").returncode == 0
    before = (tmp_path / "docs.w2v").read_bytes()
    monkeypatch.setattr(building, "contrast", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
    assert run("docs", "index", "b.txt").returncode == 130 and (tmp_path / "docs.w2v").read_bytes() == before


def test_an_index_of_format_version_1_opens():
    index = w2v.docs.load(Path(__file__).with_name("version-1.index"))
    assert [(hit.id, hit.text) for hit in index.search("heron", top=1)] == [("b", "The heron flies.")]
    assert index.search("heron", by="meaning")[0].id == "b" and len(index) == 3
    assert [hit.score for hit in index.search("the heron")] == pytest.approx([2.124254, -0.388438, -1.735815], abs=1e-5)


def test_an_index_of_format_version_2_opens():
    index = w2v.docs.load(Path(__file__).with_name("version-2.index"))
    (hit,) = index.search("herons", where={"kind": "bird"})
    assert (hit.id, hit.fields, hit.line, len(index)) == ("b", {"kind": "bird"}, 1, 3)
    assert index.search("burrow")[0].line == 301


@pytest.mark.slow
def test_it_beats_bm25_on_real_documents(shared):
    folder = shared / "retrieval" / "cranfield"
    with pytest.warns(W2VWarning):
        index = w2v.docs.index(folder / "docs.tsv.gz", field="text", id="id")
        scores = index.evaluate(folder / "queries.tsv", folder / "qrels.tsv")["by"]
    assert scores["both"]["ndcg"] > scores["words"]["ndcg"] + 0.03 > 0.39
