"""Fonts that can draw the users' words, in whatever script."""

import re
import unicodedata
from contextlib import suppress
from typing import Any

from w2v.system.importing import require

_DEFAULT = "DejaVu Sans"  # comes with matplotlib
_PREFERRED = re.compile(r"sans|gothic|meiryo|hiragino", re.IGNORECASE)
_AVOIDED = re.compile(r"bold|italic|oblique|black|thin|light|mono", re.IGNORECASE)
_UNUSABLE = re.compile(r"color ?emoji|last ?resort", re.IGNORECASE)


def families_for(text: str) -> tuple[list[str], str]:
    """Font families that between them have the characters of `text`, and the characters that none has."""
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


def advice(missing: str) -> str:
    """Which font to install for these characters."""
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
