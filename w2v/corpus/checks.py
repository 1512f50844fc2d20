"""Notice text that the tokenizer would misread, and ids that only look the same."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np

from w2v.corpus.interning import Interner
from w2v.errors import W2VError, mention, warn
from w2v.system.importing import how_to_install
from w2v.text.segmenters import LANGUAGES
from w2v.text.tokenizer import Tokenizer

_DIGIT = re.compile(r"\d")
_KANA = re.compile("[\u3041-\u30fa\uff66-\uff9f]")
# Scripts written without spaces, and the length of run that real words in them stay under, on average.
_UNSPACED = (
    (re.compile("[\u3041-\u30fa\u30fc-\u30ff\u3005\u3400-\u9fff\uff66-\uff9f]+"), 4.5),  # kana and Han
    (re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+"), 12),  # Thai, Lao, Burmese and Khmer
)
_EARLY_BLOCKS = 32
_MAX_SAMPLES = 512


def checked(blocks: Iterable[bytes], tokenizer: Tokenizer) -> Iterator[bytes]:
    """Pass the text on, and judge samples taken from all over it."""
    samples: list[str] = []
    every = 1
    for number, block in enumerate(blocks):
        if number % every == 0:
            samples += [block[at : at + 512].decode(errors="ignore") for at in range(0, len(block), 1 << 18)]
        if number == 0:
            samples += [block[at : at + 512].decode(errors="ignore") for at in range(512, len(block), 1 << 12)][:64]
        if len(samples) > _MAX_SAMPLES:
            samples, every = samples[::2], 2 * every
        if number == _EARLY_BLOCKS:  # do not read gigabytes only to refuse them
            _check_spaces(" ".join(samples), tokenizer, least=0.3)
        yield block
    text = " ".join(samples)
    _check_spaces(text, tokenizer, least=0.02)
    tokens = text.split()
    ids = [token for token in tokens if _DIGIT.search(token)]
    if len(ids) > len(tokens) / 2:
        changed = next((token for token in ids if tokenizer.segments(token) != [token]), None)
        example = f" ({changed} is read as {' '.join(tokenizer.segments(changed))})" if changed else ""
        warn(
            f"The input looks like item ids, and the {tokenizer.name} tokenizer drops case and punctuation{example}. "
            f"Pass {mention('tokenizer', 'whitespace')} to keep ids as written."
        )


def warn_of_twins(ids: Interner, what: str) -> None:
    """They stay apart, since only the user knows whether they are one thing."""
    seen: dict[str, str] = {}
    for start in range(0, ids.size, 1 << 16):
        some = np.arange(start, min(start + (1 << 16), ids.size))
        data = ids.since(start, start + len(some)).replace(b"\xff", b"\n")
        if not data.isascii() and _look(text := data.decode(errors="replace")) != text:
            seen |= {token: look for token in ids.tokens(some) if (look := _look(token).strip()) != token}
    if not (seen := {token: look for token, look in seen.items() if look}):
        return
    first: dict[str, str] = {}
    exist = ids.subset(np.ones(ids.size, bool)).ids_of(seen.values())  # in a copy: looking up adds to the table
    twins = [
        (token, look if at < ids.size else first[look])
        for (token, look), at in zip(seen.items(), exist.tolist(), strict=True)
        if at < ids.size or first.setdefault(look, token) != token
    ]
    if twins:
        warn(
            f"{len(twins):,} pair(s) of {what} look the same, and are kept apart: {twins[0][0]!a:.80} and "
            f"{twins[0][1]!a:.80}. They differ in a kind of space, or in how an accent is stored. If they are one, "
            "normalise them first (to NFC)."
        )


def _look(text: str) -> str:
    visible = re.sub("[\u00ad\u200b\u200e\u200f\u2060\ufeff]", "", text)
    return unicodedata.normalize("NFC", re.sub("[\u00a0\u2000-\u200a\u202f\u3000]", " ", visible))


def _check_spaces(text: str, tokenizer: Tokenizer, least: float) -> None:
    """Refuse the text if much of it is unsegmented, and warn if over `least` of it is."""
    found = [] if text.isascii() else [(script.findall(text), longest) for script, longest in _UNSPACED]
    # The run that the average character is in.
    parts = ["".join(runs) for runs, most in found if sum(len(run) ** 2 for run in runs) > most * sum(map(len, runs))]
    if (size := sum(map(len, parts))) <= least * len(text):
        return
    main = max(parts, key=len)
    if len(re.findall("[\u0e00-\u0e7f]", main)) > len(main) / 2:
        code = "th"
    else:
        code = "ja" if len(_KANA.findall(main)) > len(main) / 20 else "zh" if max(main) > "\u3000" else ""
    fix = f"Segment it first, and pass {mention('tokenizer', 'whitespace')}."
    if code:
        option = mention("language" if tokenizer.name == "social" else "tokenizer", code)
        fix = f"Pass {option}, which needs the {code} extra. {how_to_install(code)}"
    message = (
        f"{LANGUAGES.get(code, 'Lao, Khmer or Burmese')} without spaces between the words, so whole clauses would be "
        f"taken for words. {fix}"
    )
    if size > 0.3 * len(text):
        raise W2VError(f"The text looks like {message}")
    warn(f"Part of the text is {message}")
