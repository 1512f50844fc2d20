"""Notice text that the `words` tokenizer would misread."""

import re
from collections.abc import Iterable, Iterator

from w2v.errors import W2VError, warn
from w2v.text.rules import split_words

_DIGIT = re.compile(r"\d")
# Scripts written without spaces, and the length of run that real words in them stay under, on average.
_UNSPACED = (
    (re.compile("[\u3041-\u30fa\u30fc-\u30ff\u3005\u3400-\u9fff\uff66-\uff9f]+"), 4.5),  # kana and Han
    (re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+"), 12),  # Thai, Lao, Burmese and Khmer
)
_SEGMENT = (
    "Japanese, Chinese or Thai without spaces between the words, so whole clauses would be taken for words. "
    'For Japanese, pass --tokenizer ja (in a clone of w2v, run: pip install ".[ja]"). Segment other languages first, '
    "and pass --tokenizer whitespace."
)
_EARLY_BLOCKS = 32
_MAX_SAMPLES = 512


def checked(blocks: Iterable[bytes]) -> Iterator[bytes]:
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
            _refuse_unsegmented(" ".join(samples))
        yield block
    text = " ".join(samples)
    if _refuse_unsegmented(text) > 0.02:
        warn(f"Part of the text is {_SEGMENT}")
    tokens = text.split()
    ids = [token for token in tokens if _DIGIT.search(token)]
    if len(ids) > len(tokens) / 2:
        changed = next((token for token in ids if split_words(token) != [token]), None)
        example = f" ({changed} is read as {' '.join(split_words(changed))})" if changed else ""
        warn(
            f"The input looks like item ids, and the words tokenizer drops case and punctuation{example}. "
            "Pass --tokenizer whitespace to keep ids as written."
        )


def _refuse_unsegmented(text: str) -> float:
    """The share of the characters that are unsegmented, if it is small enough to go on."""
    if text.isascii():
        return 0.0
    unsegmented = 0
    for script, longest in _UNSPACED:
        runs = list(map(len, script.findall(text)))
        if sum(run * run for run in runs) > longest * sum(runs):  # the run that the average character is in
            unsegmented += sum(runs)
    if unsegmented > 0.3 * len(text):
        raise W2VError(f"The text looks like {_SEGMENT}")
    return unsegmented / len(text)
