"""The commands that read or write whole files."""

import numpy as np
import pytest

import w2v

pytestmark = pytest.mark.usefixtures("royal")


def test_info_shows_the_size_and_the_settings(run):
    facts = dict(line.split(None, 1) for line in run("info").stdout.splitlines())
    expected = {"words": "14", "dim": "3", "tokenizer": "words", "sample": "0.0001", "loss": "2.0000 1.5000"}
    assert facts.items() >= expected.items()


def test_eval_prints_coverage_the_cap_and_the_case_rule(run, tmp_path):
    (tmp_path / "q").write_text(": royal\nman king woman queen\n: none\nw x y z\n")
    (tmp_path / "p").write_text("king,queen,5\nman,woman,1\nking man,queen,3\n")
    lines = [" ".join(line.split()) for line in run("eval", "q", "p", "--restrict", 5).stdout.splitlines()]
    assert lines[0] == "q (the commonest 5 words, case ignored)"
    assert lines[2:5] == ["royal 100.0% 1 1/1 100.0%", "none - 0 0/1 0.0%", "total 100.0% 1 1/2 50.0%"]
    assert lines[8] == "whole words 1.000 1.000 1.000 2/3 66.7%"
    assert lines[9].startswith("with 1 from segments")


def test_convert_goes_by_extension_or_by_name(run, royal, tmp_path):
    assert "Pass --to" in run("convert", royal, "v.out").stderr
    run("convert", royal, "v.out", "--to", "glove", "--limit", 2)
    assert (tmp_path / "v.out").read_text() == "man 1.0 0.0 0.0\nwoman 0.0 1.0 0.0\n"
    run("convert", royal, "unit.w2v", "--normalize")
    np.testing.assert_allclose(np.linalg.norm(w2v.load("unit.w2v").matrix, axis=1), 1, rtol=1e-6)
    assert w2v.load("unit.w2v").info() == w2v.load(royal).info()


def test_embed_keeps_rows_in_step_with_lines_and_reports_coverage(run):
    done = run("embed", "-", input="King, queen!\n\nzzz\r\nNew\u2028York zzz")
    assert np.load("embeddings.npy").tolist() == [[0.5, 0.5, 1], [0, 0, 0], [0, 0, 0], [-1, -1, 0.5]]
    assert "knows 3 of the 5 words (60.0%)" in done.stdout
    assert "2 of 4 lines" in done.stderr


def test_cluster_shows_central_words(run):
    rows = [line.replace(",", "").split() for line in run("cluster", "-k", 2, "--limit", 4).stdout.splitlines()[1:]]
    assert [set(row[2:]) for row in rows] == [{"man", "king"}, {"woman", "queen"}]


def test_compare_shows_one_word_and_saves_the_aligned_model(run, royal):
    original = w2v.load(royal)
    w2v.Vectors(original.words, original.matrix[:, ::-1]).save("turned.txt")
    lines = run("compare", royal, "turned.txt", "--word", "King", "-o", "aligned.w2v").stdout.splitlines()
    assert lines[-2].split()[:2] == ["king", "undecided"]
    assert "A: man, queen" in lines[-2]
    assert "B: man, queen" in lines[-1]
    np.testing.assert_allclose(w2v.load("aligned.w2v").matrix, original.matrix, atol=1e-5)


@pytest.mark.parametrize(
    ("args", "name", "replaces_its_own"),
    [
        ("convert model.w2v out.txt", "out.txt", False),
        ("convert model.w2v out.npy", "out.words.txt", False),
        ("convert model.w2v out.w2v", "out.w2v", True),
        ("compare model.w2v model.w2v -o out.w2v", "out.w2v", True),
        ("embed - -o out.npy", "out.npy", False),
        ("plot king -n 2 -o out.svg", "out.svg", True),
        ("plot --loss", "plot.png", True),
        ("map --size 4", "map.html", True),
    ],
)
def test_someone_elses_file_is_replaced_only_with_force(run, tmp_path, args, name, replaces_its_own):
    if args.startswith(("plot", "map")):
        pytest.importorskip("sklearn", reason="needs the plot extra")
        pytest.importorskip("matplotlib", reason="needs the plot extra")
    (tmp_path / name).write_text("precious")
    assert "--force" in run(*args.split(), input="king").stderr
    assert (tmp_path / name).read_text() == "precious"
    assert run(*args.split(), "--force", input="king").returncode == 0
    assert (tmp_path / name).read_bytes() != b"precious"
    assert (run(*args.split(), input="king").returncode == 0) == replaces_its_own


@pytest.mark.parametrize(
    "args", ["convert model.w2v ./model.w2v", "convert v.words.txt v.npy", "compare model.w2v model.w2v -o model.w2v"]
)
def test_an_input_is_never_replaced(run, tmp_path, args):
    (tmp_path / "v.words.txt").write_text("a 1 2\n")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert "also an input" in run(*args.split(), "--force").stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
