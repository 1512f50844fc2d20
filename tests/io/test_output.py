"""Every command and every `save` writes in one way, which loses nothing."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import w2v
from w2v import classify, compat, docs
from w2v.errors import W2VError
from w2v.support.locks import claimed

COMMANDS = {
    "model.w2v": ["train", "t.txt", "--min-count", "1", "--epochs", "1", "--dim", "8"],
    "docs.w2v": ["docs", "index", "t.txt", "--dim", "8"],
    "classifier.w2v": ["classify", "train", "t.csv", "--field", "text", "--label", "label", "--dim", "8"],
}


@pytest.fixture(scope="module")
def made(topical):
    return {
        "model.w2v": w2v.train(texts=topical.texts, min_count=1, epochs=1, dim=8),
        "docs.w2v": docs.index(texts=topical.texts, dim=8),
        "classifier.w2v": classify.train(texts=topical.texts, label=topical.topics, dim=8),
    }


@pytest.fixture
def files(made, topical, run):
    """The bytes of a model, an index and a classifier, which lie in the current folder under their default names."""
    Path("t.txt").write_text("\n".join(topical.texts))
    Path("t.csv").write_text("text,label\n" + "\n".join(map(",".join, zip(topical.texts, topical.topics, strict=True))))
    for name, thing in made.items():
        thing.save(name)
    return {name: Path(name).read_bytes() for name in made}


@pytest.mark.parametrize("name", COMMANDS)
def test_no_command_or_save_replaces_a_file_of_another_kind(files, made, run, name):
    for other in files.keys() - {name}:
        for result in (run(*COMMANDS[name], "-o", other), run("convert", name, other)):
            assert result.returncode == 1 and "would be lost" in result.stderr and "--force" in result.stderr
        with pytest.raises(W2VError, match="would be lost"):
            made[name].save(other)
        assert Path(other).read_bytes() == files[other]
    made[name].save(other, force=True)
    assert Path(other).read_bytes() == files[name]


@pytest.mark.parametrize("name", COMMANDS)
def test_a_file_under_a_name_that_nobody_chose_is_kept_as_a_backup(files, run, name):
    said = run(*COMMANDS[name], "--seed", "2").stderr
    assert f"Replaced {name}. The one before is kept as {name}.bak." in said
    assert Path(f"{name}.bak").read_bytes() == files[name] != Path(name).read_bytes()
    assert f"Replaced {name}.\n" in run(*COMMANDS[name], "-o", name).stderr
    assert Path(f"{name}.bak").read_bytes() == files[name]


def test_a_run_that_fails_leaves_the_backup_alone(files, run, monkeypatch):
    run(*COMMANDS["docs.w2v"])
    newer = Path("docs.w2v").read_bytes()

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    result = run(*COMMANDS["docs.w2v"], "--seed", "2")
    assert result.returncode == 1 and "Replaced" not in result.stderr
    assert (Path("docs.w2v.bak").read_bytes(), Path("docs.w2v").read_bytes()) == (files["docs.w2v"], newer)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_read_only_file_is_never_replaced(files, made, run, name):
    Path(name).chmod(0o444)
    assert "is read-only" in run(*COMMANDS[name], "--force").stderr
    with pytest.raises(W2VError, match="read-only"):
        made[name].save(name)
    assert Path(name).read_bytes() == files[name]


FORMATS = [("v.txt", None), ("v.bin", None), ("v.txt.gz", None), ("v.npy", None), ("v.tsv", None), ("v.parquet", None)]


@pytest.mark.parametrize(("name", "format"), [*FORMATS, ("v.txt", "glove"), ("v.bin", "fasttext"), ("v.w2v", None)])
def test_a_save_replaces_its_own_format_and_nothing_else(made, tmp_path, name, format):
    if name.endswith("parquet"):
        pytest.importorskip("pyarrow")
    path, vectors = tmp_path / name, made["model.w2v"]
    for _ in range(2):
        vectors.save(path, format=format, vocab=tmp_path / "counts")
    fresh = w2v.Vectors(["a", "b"], np.eye(2))
    for mine in ("the cat sat\non the mat\n", "17 23\n4 8 15\n16 23 42\n", "1 2 3\n4 5 6\n", "price\t1.5\nsize\t2.5\n"):
        path.write_text(mine)
        with pytest.raises(W2VError, match="would be lost"):
            fresh.save(path, format=format)
        assert path.read_text() == mine


def test_a_second_file_of_an_output_is_checked_before_any_is_written(made, write, tmp_path):
    notes = write("v.words.txt", "my notes\n")
    for path, options in [("v.npy", {}), ("v.txt", {"vocab": notes})]:
        with pytest.raises(W2VError, match=r"v\.words\.txt exists"):
            made["model.w2v"].save(tmp_path / path, **options)
    assert list(tmp_path.iterdir()) == [notes] and notes.read_text() == "my notes\n"


def test_an_extension_that_names_another_format_is_refused(files, made, run):
    for thing, name in [
        ("model.w2v", "v.csv"),
        ("model.w2v", "v.PKL"),
        ("docs.w2v", "v.txt"),
        ("classifier.w2v", "v.bin"),
    ]:
        with pytest.raises(W2VError, match="End the name in"):
            made[thing].save(name)
        assert "End the name in" in run(*COMMANDS[thing], "-o", name).stderr
        assert not Path(name).exists()
    made["model.w2v"].save("v.model")
    made["model.w2v"].save("v.csv", format="w2v")
    assert Path("v.model").read_bytes() == Path("v.csv").read_bytes() == files["model.w2v"]


def test_pictures_replace_only_their_own_kind(topics, write):
    pytest.importorskip("matplotlib")
    photo, page = write("photo.png", "a photo"), write("index.html", "<p>my site")
    for save in (lambda: topics.plot("a1", path=photo), lambda: topics.save_map(page)):
        with pytest.raises(W2VError, match="would be lost"):
            save()
    assert (photo.read_text(), page.read_text()) == ("a photo", "<p>my site")


def test_saving_cannot_undo_what_another_has_saved_since(files):
    one, other = docs.load("docs.w2v"), docs.load("docs.w2v")
    for word in ("first", "second"):
        one.add(texts=["the sail"], id=[word])
        one.save("docs.w2v")
    other.add(texts=["the barn"], id=["other"])
    with pytest.raises(W2VError, match="has changed since it was loaded"):
        other.save("docs.w2v")
    assert docs.load("docs.w2v").ids[-2:] == ["first", "second"]


def test_every_writer_takes_the_lock(files, made, run):
    keyed = compat.KeyedVectors(2)
    keyed.add_vectors(["a"], np.ones((1, 2)))
    made["docs.w2v"].save("copy.w2v")
    with claimed("docs.w2v"):
        assert "Another run is writing" in run("convert", "copy.w2v", "docs.w2v").stderr
        for save in (made["docs.w2v"].save, keyed.save):
            with pytest.raises(W2VError, match="Another run is writing"):
                save("docs.w2v")
    keyed.save("t.txt")  # gensim overwrites whatever is there
    assert w2v.load("t.txt").words == ["a"]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ([*COMMANDS["docs.w2v"], "--add"], "docs.w2v is unchanged"),
        ([*COMMANDS["docs.w2v"], "-o", "new.w2v"], "new.w2v was not written"),
        (COMMANDS["classifier.w2v"], "classifier.w2v is unchanged"),
        (["convert", "model.w2v", "v.txt"], "v.txt was not written"),
    ],
)
def test_a_stop_says_what_became_of_the_file(files, run, monkeypatch, command, said):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    before = sorted(Path().iterdir())
    monkeypatch.setattr(os, "fsync", interrupt)
    result = run(*command)
    assert result.returncode == 130 and f"Stopped. {said}." in result.stderr and "Added" not in result.stderr
    assert sorted(Path().iterdir()) == before and all(Path(name).read_bytes() == files[name] for name in files)


@pytest.mark.posix
def test_a_termination_says_so_too_and_still_ends_the_process(files):
    code = "import os, signal, sys; from w2v.cli.app import main\n"
    code += "os.fsync = lambda _: signal.raise_signal(signal.SIGTERM); main(['convert', 'model.w2v', 'v.txt'])"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (-signal.SIGTERM, "Stopped. v.txt was not written.\n")
    assert not list(Path().glob(".w2v*"))


def test_the_words_of_an_index_go_without_its_texts(files, made, run, topical):
    secret = topical.texts[0].encode()
    made["docs.w2v"].vectors.save("out.w2v")
    assert secret not in Path("out.w2v").read_bytes()
    for flags in (["--slim"], ["--limit", "3"], ["--limit", "9999"], ["--slim", "--bits", "8"]):
        assert run("convert", "docs.w2v", "out.w2v", *flags).returncode == 0
        assert secret not in Path("out.w2v").read_bytes()
    assert "holds the whole text" in run("convert", "docs.w2v", "small.w2v", "--bits", "8").stderr
    assert docs.load("small.w2v").text(1) == topical.texts[0]
