from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest

import w2v
from w2v import W2VError, W2VWarning
from w2v.analysis import plots as fonts

font_manager = pytest.importorskip("matplotlib.font_manager", reason="needs the plot extra")
pytest.importorskip("sklearn", reason="needs the plot extra")


def test_words_are_drawn_with_their_neighbours_and_no_label_covers_another(topics):
    texts = topics.plot("a1", "b1", "c1", top=10).axes[0].texts
    expected = {word for asked in ("a1", "b1", "c1") for word in (asked, *dict(topics.similar(asked)))}
    assert {text.get_text() for text in texts} == expected
    assert not any(a.overlaps(b) for a, b in combinations([text.get_window_extent() for text in texts], 2))


def test_words_stay_text_in_a_picture(tmp_path):
    words = ["$x$", r"$\nope{$", "[bold]", "</svg>&", "\x1b[31m"]
    w2v.Vectors(words, np.eye(5) + 1).plot("$x$", path=tmp_path / "p.svg")
    drawn = {text.text for text in ElementTree.parse(tmp_path / "p.svg").findall(".//{*}text")}
    assert drawn == {*words[:4], r"\x1b[31m"}


@pytest.mark.parametrize("matrix", [[[1]], [[1], [2]], [[1, 1]] * 4, [[0, 0], [1, 0], [0, 1]]])
def test_the_smallest_models_can_be_drawn(matrix):
    assert len(w2v.Vectors(range(len(matrix)), matrix).plot(0).axes[0].texts) == len(matrix)


@pytest.mark.filterwarnings("error::UserWarning")
def test_japanese_is_drawn_with_a_font_that_has_it():
    if fonts.families_for("東京")[1]:
        pytest.skip("no Japanese font is installed")
    w2v.Vectors(["東京", "大阪"], np.eye(2)).plot("東京").canvas.draw()  # warns of any glyph that is missing


def test_a_missing_font_is_named_once(monkeypatch, tmp_path):
    monkeypatch.setattr(font_manager, "findSystemFonts", list)
    with pytest.warns(W2VWarning, match="Noto Sans CJK") as caught:
        w2v.Vectors(["東京", "大阪"], np.eye(2)).plot("東京", path=tmp_path / "p.png")
    assert sum(issubclass(warning.category, UserWarning) for warning in caught) == 1


def test_the_loss_curve_has_a_point_for_each_epoch(model, topics):
    (line,) = model(["a"], losses=np.array([3, 2, 1.5])).plot_loss().axes[0].lines
    assert line.get_xydata().tolist() == [[1, 3], [2, 2], [3, 1.5]]
    with pytest.raises(W2VError, match="no record of their loss"):
        topics.plot_loss()


def test_a_plots_neighbours_follow_the_rank(model):
    vectors = model([f"w{n}" for n in range(300)], counts=3000 // np.arange(1, 301), rank="reliable")
    for options in ({}, {"rank": "cosine"}, {"min_seen": 400}):
        drawn = {text.get_text() for text in vectors.plot("w0", top=5, **options).axes[0].texts}
        assert drawn == {"w0", *dict(vectors.similar("w0", top=5, **options))}
