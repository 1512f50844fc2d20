import json
import logging
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import w2v
from w2v import W2VError, W2VWarning
from w2v.docs import updating

QUICK = {"dim": 16, "threads": 1}


@pytest.fixture
def folder(topical, write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for n, (text, topic) in enumerate(zip(topical.texts[::4], topical.topics[::4], strict=True)):
        write(f"kb/{topic}/{n}.txt", text)
    return Path("kb")


def counts(changes):
    return tuple(changes.values())


def test_an_update_adds_replaces_and_removes_and_reads_no_unchanged_file(folder, write):
    index = w2v.docs.index("./kb/", **QUICK)
    gone, changed, touched, disguised = map(Path, index.ids[:4])
    gone.unlink()
    changed.write_text("A zebra at the tide.")
    os.utime(touched, ns=(1, 1))
    before, time = disguised.read_text(), disguised.stat().st_mtime_ns
    disguised.write_text("x" * len(before))
    os.utime(disguised, ns=(time, time))
    write("kb/new.md", "A quagga.")
    assert counts(index.update(folder.resolve())) == (1, 1, 1, 58)
    assert [index.search(word)[0].id for word in ("zebras", "quagga")] == [changed.as_posix(), "kb/new.md"]
    assert gone.as_posix() not in index.ids and index.text(disguised.as_posix()) == before
    os.chdir("kb")
    assert counts(index.update(".")) == (0, 0, 0, 60)
    with pytest.raises(W2VError, match=r"'kb/new\.md' is in the index already"):
        index.add("new.md")


def test_a_part_of_the_folder_does_not_remove_the_rest_unless_forced(folder):
    index = w2v.docs.index(folder, **QUICK)
    with pytest.raises(W2VError, match="only a part"):
        index.update("kb/law")
    assert len(index) == 60 and counts(index.update("kb/law", force=True)) == (0, 0, 45, 15)
    assert counts(index.update("kb/law")) == (0, 0, 0, 15)


def test_a_table_is_read_as_it_was_and_compared_by_its_ids(write):
    path = write("a.csv", "k,t,who\n1,a b,x\n2,b c,y\n3,c d,z\n")
    index = w2v.docs.index(path, field="t", id="k", keep=["who"], **QUICK)
    write("a.csv", "k,t,who\n4,d a,w\n2,b c,changed\n1,a b,x\n")
    assert counts(index.update(path)) == (1, 1, 1, 1)
    assert [hit.id for hit in index.search("b", where={"who": "changed"})] == ["2"]
    index.remove(1)
    assert counts(index.update(path)) == (1, 0, 0, 2)
    assert counts(index.update(path, keep=["k"])) == (0, 3, 0, 0) and index.search("a")[0].fields.keys() == {"k"}
    with pytest.raises(W2VError, match="keeps k"):
        index.update(texts=["a"])


TEXTS = st.lists(st.sampled_from(["otter", "otters", "heron", "tide", "?", "reed. " * 600]), min_size=1, max_size=3)


@settings(max_examples=12)
@given(st.lists(st.dictionaries(st.sampled_from("abcde"), TEXTS.map(" ".join), max_size=4), min_size=2, max_size=3))
def test_after_any_updates_words_score_as_in_a_new_index(monkeypatch, states):
    monkeypatch.setattr(updating, "MOST_WITHOUT_VECTOR", 1)
    first, *later = ({"z": "an otter swims"} | state for state in states)
    index = w2v.docs.index(texts=first.values(), id=first.keys(), language="en", **QUICK)
    for state in later:
        index.update(texts=state.values(), id=state.keys())
    fresh = w2v.docs.index(texts=state.values(), id=state.keys(), language="en", **QUICK)
    for query in ("otter", "heron tide", "reeds"):
        scores = [{hit.id: round(hit.score, 4) for hit in one.search(query, by="words")} for one in (index, fresh)]
        assert scores[0] == scores[1]


def test_vectors_are_learned_anew_only_once_many_words_have_none(topical, caplog):
    old = [text for text, topic in zip(topical.texts, topical.topics, strict=True) if topic != "law"]
    index = w2v.docs.index(texts=old, **QUICK)
    matrix = index.vectors.matrix
    with caplog.at_level(logging.INFO, "w2v"):
        index.update(texts=[*old, "a zebra and the tide"])
        assert (index.vectors.matrix == matrix).all() and "anew" not in caplog.text
        index.update(texts=topical.texts)
    assert "learned anew" in caplog.text and index.vectors.dim == 16
    assert {topical.topics[int(hit.id) - 1] for hit in index.search("judge", by="meaning")} == {"law"}


def test_a_file_in_another_script_does_not_stop_an_update(folder, write):
    index = w2v.docs.index(folder, **QUICK)
    write("kb/ja.txt", "川でカワウソが泳いでいます。東京の天気は晴れです。")
    with pytest.warns(W2VWarning, match="Japanese"):
        assert index.update(folder)["added"] == 1


def test_a_removed_document_leaves_no_trace_in_the_file(topical, tmp_path):
    texts, who = [*topical.texts, "The password is swordfish."], [*topical.topics, "mallory"]
    index = w2v.docs.index(texts=texts, keep={"who": who}, **QUICK)
    nearest = index.search("violin", by="meaning")
    with pytest.raises(W2VError, match="No document has the id 'x'"):
        index.remove([1, "x"])
    index.remove([len(texts)])
    index.save(tmp_path / "a.w2v")
    assert not any(word in (tmp_path / "a.w2v").read_bytes() for word in (b"swordfish", b"mallory"))
    assert w2v.docs.load(tmp_path / "a.w2v").search("violin", by="meaning") == nearest
    with pytest.raises(W2VError, match="no document"):
        index.remove(index.ids)


def test_an_index_of_version_1_gets_the_new_format_and_a_stop_leaves_it_whole(run, write, tmp_path, monkeypatch):
    path = Path(shutil.copy(Path(__file__).with_name("version-1.index"), tmp_path / "docs.w2v"))
    before, update = path.read_bytes(), ["docs", "index", "a.csv", "--update"]
    write("a.csv", "k,t\nb,The heron flies.\nd,An otter dives.\n")
    with monkeypatch.context() as patch:
        patch.setattr(updating, "learn", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        assert run(*update, "--field", "t", "--id", "k").returncode == 130 and path.read_bytes() == before
    assert "Added 1 document, replaced 0 and removed 2" in run(*update, "--field", "t", "--id", "k").stderr
    assert w2v.docs.load(path).search("dived", by="words")[0].id == "d"
    assert json.loads(run(*update, "--json").stdout)["unchanged"] == 2
    assert run("docs", "remove", "b").returncode == 0 and w2v.docs.load(path).ids == ["d"]


def test_a_quantized_index_stays_so_and_items_with_spaces_stay_whole(tmp_path):
    w2v.docs.index([["oat milk", "tea"], ["tea", "rye"]], **QUICK).save(tmp_path / "a.w2v", bits=4)
    index = w2v.docs.load(tmp_path / "a.w2v")
    index.add([["oat milk"]])
    assert index.like(3)[0].id == "1" and "oat" not in index.vectors and index.vectors.info()["bits"] == 4
