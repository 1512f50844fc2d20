"""The `social` tokenizer: emoji, emoticons, hashtags and mentions are words, and addresses are not."""

import html
import re
from collections.abc import Callable
from functools import cache
from typing import Any

from w2v.text.rules import Rules

_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,30};)")
_SPECIAL = r"""(?x)
    (?: (?i: https?:// | (?<![A-Za-z0-9]) www\. )
      | (?<![A-Za-z0-9.-]) (?:[A-Za-z0-9-]{1,63}+\.){1,4} [a-z]{2,6} /(?=\w)             # bit.ly/x
    ) [^\s<>"，。\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Extended_Pictographic}]*+
  | (?<![A-Za-z0-9._+@-]) [A-Za-z0-9._+-]{1,64}+ @ [A-Za-z0-9-]++ (?:\.[A-Za-z0-9-]++)++  # e-mail
  | (?P<emoji> (?= [^\P{Extended_Pictographic}©®™] | \p{Regional_Indicator} | [0-9\#*]\ufe0f?\u20e3 ) \X )
  | (?<![A-Za-z0-9]) (?P<tag>
        [@＠] [A-Za-z0-9_]++ (?![\p{Latin}\p{M}]) (?:[@.][A-Za-z0-9_]++)*+
      | [@＠] \w++
      | [\#＃] (?=\d*+[^\W\d]) \w++
    )
  | (?P<emoticon> (?: [:;=] ['-]? [()DPp] | (?<!\w) <3 | \^_?\^ | -_- ) (?![\w]) )
"""
# The selector that keyboards put after a character which is not an emoji by default, as in ❤️.
_NEEDS_SELECTOR = r"(?V1)([[\p{Emoji}--\p{Emoji_Presentation}]])(?!\p{Emoji_Modifier})"


def split_post(text: str, rules: Rules, split: Callable[[str], list[str]]) -> list[str]:
    """`split` finds the words of the plain text in between."""
    if text.isalnum():
        return split(text)
    if "&" in text:
        text = _ENTITY.sub(lambda found: html.unescape("&" + found[1]), text)
    (special, needs_selector), start = _patterns(), 0
    words: list[str] = []
    for found in special.finditer(text):
        words += split(text[start : found.start()])
        start = found.end()
        if found["emoji"]:
            words.append(needs_selector.sub("\\1\ufe0f", re.sub("[\ufe0e\ufe0f]", "", found[0]).rstrip("\u200d")))
        elif found["tag"]:
            words += rules.cased(rules.normalize(found[0])).split()
        elif found["emoticon"]:
            words.append(found[0])
    return words + split(text[start:])


@cache
def _patterns() -> tuple[Any, Any]:
    import regex

    return regex.compile(_SPECIAL), regex.compile(_NEEDS_SELECTOR)
