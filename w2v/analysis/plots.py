"""This module draws words among their neighbours, and the training curve."""

import re
import unicodedata
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from w2v.errors import W2VError, warn
from w2v.io.output import Kind, claim_file, replacing
from w2v.io.paths import StrPath
from w2v.model.matrices import unit
from w2v.query.lexicon import Lexicon
from w2v.query.messages import require_matches
from w2v.query.nearest import candidates, rank
from w2v.query.options import Filter
from w2v.support.importing import require
from w2v.support.options import whole

# Fonts that can draw the users' words, in whatever script.


_DEFAULT = "DejaVu Sans"  # comes with matplotlib
_PREFERRED = re.compile(r"sans|gothic|meiryo|hiragino", re.IGNORECASE)
_AVOIDED = re.compile(r"bold|italic|oblique|black|thin|light|mono", re.IGNORECASE)
_UNUSABLE = re.compile(r"color ?emoji|last ?resort", re.IGNORECASE)


def families_for(text: str) -> tuple[list[str], str]:
    """Return font families that between them have the characters of `text`, and the characters that none has."""
    manager = require("matplotlib.font_manager", "plot")
    families = [_DEFAULT]
    missing = _not_in(manager.get_font(manager.findfont(_DEFAULT)), set(text))
    # The system is asked afresh, since matplotlib's own list lacks fonts that were installed after it.
    paths = [path for path in manager.findSystemFonts() if not _UNUSABLE.search(path)] if missing else []
    for path in sorted(paths, key=lambda path: (bool(_AVOIDED.search(path)), not _PREFERRED.search(path), path)):
        with suppress(OSError, RuntimeError, ValueError):  # a font that matplotlib cannot use
            font = manager.get_font(path)
            if (left := _not_in(font, missing)) != missing:
                manager.fontManager.addfont(path)
                families.append(font.family_name)
                missing = left
        if not missing:
            break
    return families, "".join(sorted(missing))


def _font_advice(missing: str) -> str:
    """Return a sentence that says which font to install for these characters."""
    script = unicodedata.name(missing[0], "?").split()[0]
    if script in ("CJK", "HIRAGANA", "KATAKANA", "KATAKANA-HIRAGANA", "HANGUL", "IDEOGRAPHIC"):
        font, package = "Noto Sans CJK", "fonts-noto-cjk"
    elif unicodedata.category(missing[0]).startswith("S"):
        font, package = "Symbola", "fonts-symbola"
    else:
        font, package = f"Noto Sans {script.title()}", "fonts-noto-core"
    return (
        f"No installed font has {missing[:10]}, so the picture shows boxes for them. "
        f"Install {font} (on Debian and Ubuntu: apt install {package})."
    )


def _not_in(font: Any, characters: set[str]) -> set[str]:
    return {character for character in characters if not font.get_char_index(ord(character))}


if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_LABELS = 400
_MAKER = "w2v plot"
_COLOURS = ("#1f5fa8", "#c2410c", "#15803d", "#9333ea", "#be123c", "#0e7490", "#854d0e", "#475569")
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)])


def plot_words(
    lexicon: Lexicon, texts: Sequence[str], top: int, word_filter: Filter, path: StrPath | None, force: bool
) -> "Figure":
    top = whole("top", top, least=0)
    if not texts:
        raise W2VError("Give at least one word.")
    if len(texts) * (1 + top) > MAX_LABELS:
        raise W2VError(
            f"Over {MAX_LABELS} labels cannot be read. Give fewer words or a lower `top=`, or use `Vectors.save_map`."
        )
    matches = {lexicon.label(match): match for match in require_matches(lexicon, texts)}
    asked = lexicon.vectors(list(matches.values()))
    rankings = rank(candidates(lexicon, word_filter), asked, [set(matches)] * len(asked), top) if top else []
    near = list(dict.fromkeys(word for ranking in rankings for word, _ in ranking))
    vectors = unit(np.concatenate([asked, lexicon.vectors(require_matches(lexicon, near))]))
    groups = (vectors @ vectors[: len(asked)].T).argmax(axis=1)  # each takes the colour of its nearest given word

    labels = [_printable(word) for word in [*matches, *near]]
    families, missing = families_for("".join(labels))
    if missing:
        warn(_font_advice(missing))
    scale = max(1.0, (len(labels) / 60) ** 0.5)
    figure = _figure(9 * scale, 6.5 * scale)
    axes = figure.add_axes((0.02, 0.02, 0.96, 0.96))
    axes.set_axis_off()
    axes.margins(0.12, 0.06)
    points, colours = _flatten(vectors), [_COLOURS[group % len(_COLOURS)] for group in groups]
    axes.scatter(points[:, 0], points[:, 1], c=colours, s=[48 if at < len(asked) else 14 for at in range(len(labels))])
    styles = [
        {"color": colour, "fontfamily": families, "fontsize": 10}
        | ({"fontsize": 13, "fontweight": "bold"} if at < len(asked) else {})
        for at, colour in enumerate(colours)
    ]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")  # said above
        _place_labels(axes, labels, points, styles)
        return _saved(figure, path, force)


def plot_loss(losses: np.ndarray | None, path: StrPath | None, force: bool) -> "Figure":
    if losses is None or len(losses) == 0:
        raise W2VError("These vectors have no record of their loss. Only a model that w2v trained has one.")
    figure = _figure(7, 4.2, layout="constrained")
    axes = figure.add_subplot(xlabel="epoch", ylabel="mean loss of an example", title="Training loss")
    axes.plot(np.arange(1, len(losses) + 1), losses, marker="o" if len(losses) <= 50 else None, color=_COLOURS[0])
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    return _saved(figure, path, force)


def picture_format(path: StrPath) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in (".png", ".svg"):
        raise W2VError(f"Cannot tell the kind of picture from the name {path}. End it in .png or .svg.")
    return suffix[1:]


def _is_plot(path: Path) -> bool:
    """Return whether `plot` made this file."""
    with path.open("rb") as file:
        head = file.read(2048)
    return f"Software\0{_MAKER}".encode() in head or f"<dc:title>{_MAKER}</dc:title>".encode() in head


PLOT = Kind("a plot", lambda path: "a plot" if _is_plot(path) else None)


def _figure(width: float, height: float, **options: Any) -> "Figure":
    """Make a figure without pyplot, so that no window opens and the caller's own figures are left alone."""
    figure = require("matplotlib.figure", "plot").Figure((width, height), dpi=150, **options)
    require("matplotlib.backends.backend_agg", "plot").FigureCanvasAgg(figure)
    return figure


def _saved(figure: "Figure", path: StrPath | None, force: bool) -> "Figure":
    if path is not None:
        format = picture_format(path)
        metadata = {"Software": _MAKER} if format == "png" else {"Creator": _MAKER, "Date": None}
        keep_text = require("matplotlib", "plot").rc_context({"svg.fonttype": "none", "svg.hashsalt": _MAKER})
        with keep_text, claim_file(path, PLOT, force=force) as output, output.writing(), replacing(path) as temporary:
            figure.savefig(temporary, format=format, metadata=metadata, bbox_inches="tight")
    return figure


def _printable(word: str) -> str:
    text = "".join(c if c.isprintable() or c in "\u200c\u200d" else ascii(c)[1:-1] for c in word)
    return text if len(text) <= 40 else text[:39] + "…"


def _flatten(vectors: np.ndarray) -> np.ndarray:
    """Return two dimensions that keep the distances best, by metric MDS from the principal components."""
    left, sizes, _ = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    start = np.pad(left * sizes, ((0, 0), (0, 2)))[:, :2].astype(np.float64)
    if len(vectors) < 3 or sizes[0] < 1e-5:
        return start
    distances = np.sqrt((2 - 2 * vectors.astype(np.float64) @ vectors.T).clip(0))
    np.fill_diagonal(distances, 0)
    return require("sklearn.manifold", "plot").smacof(distances, init=start, n_init=1, eps=1e-6)[0]


def _place_labels(axes: Any, labels: list[str], points: np.ndarray, styles: list[dict[str, Any]]) -> None:
    """Put each label at the nearest spot that covers no dot and no earlier label, with a line if that is far."""
    axes.autoscale_view()
    pixels = axes.transData.transform(points)
    taken = np.hstack([pixels - 6, pixels + 6])  # boxes: left, bottom, right, top
    for label, point, pixel, style in zip(labels, points, pixels, styles, strict=True):
        text = axes.text(*point, label, ha="center", va="center", parse_math=False, usetex=False, **style)
        half = text.get_window_extent().size / 2 + 2
        spots = np.concatenate([pixel + _SIDES * (half + gap) for gap in (8, 22, 45, 75, 110)])
        boxes = np.hstack([spots - half, spots + half])
        shared = np.minimum(boxes[:, None, 2:], taken[:, 2:]) - np.maximum(boxes[:, None, :2], taken[:, :2])
        best = shared.clip(0).prod(axis=2).sum(axis=1).argmin()
        taken = np.vstack([taken, boxes[best]])
        to_data = axes.transData.inverted().transform
        text.set_position(to_data(spots[best]))
        if best >= len(_SIDES):
            edge = to_data(pixel.clip(boxes[best, :2], boxes[best, 2:]))
            axes.plot(*np.transpose([point, edge]), color=style["color"], linewidth=0.5, scalex=False, scaley=False)
