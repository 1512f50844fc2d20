"""Notice text that the tokenizer would misread, and words or ids that only look different or the same."""

import re
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np

from w2v.corpus.counting import WordCounter
from w2v.corpus.interning import Interner
from w2v.corpus.spec import CorpusSpec
from w2v.corpus.vocabulary import Vocabulary
from w2v.errors import W2VError, mention, warn
from w2v.system.importing import how_to_install
from w2v.text.rules import LETTERS
from w2v.text.segmenters import LANGUAGES, is_installed
from w2v.text.tokenizer import Tokenizer

_DIGIT = re.compile(r"\d")
_KANA = re.compile("[\u3041-\u30fa\uff66-\uff9f]")
# Scripts written without spaces, and the length of run that real words in them stay under, on average.
_UNSPACED = (
    (re.compile("[\u3041-\u30fa\u30fc-\u30ff\u3005\u3400-\u9fff\uff66-\uff9f]+"), 4.5),  # kana and Han
    (re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+"), 12),  # Thai, Lao, Burmese and Khmer
)
_MOSTLY = 0.3  # of the characters
_EARLY_BLOCKS = 32
_MAX_SAMPLES = 512
_COMMON_WORDS = 10_000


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
            _check_spaces(" ".join(samples), tokenizer, least=_MOSTLY)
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


def check_words(counter: WordCounter, spec: CorpusSpec) -> None:
    """Once all are counted."""
    reading = spec.reading
    if reading.field and not counter.tokens:
        group = f", and something in {' and '.join(map(repr, reading.group_by))}" if reading.group_by else ""
        raise W2VError(f"No row has a word in {reading.field!r}{group}. Choose another column with {mention('field')}.")
    if reading.strip and not counter.tokens:
        raise W2VError(f"No word is left after {mention('strip')}. Make its pattern match less of each line.")
    if spec.tokenizer.name == "whitespace":
        warn_of_twins(counter.words, "ids", in_any_case=reading.gives_ids)


def warn_of_twins(ids: Interner, what: str, *, in_any_case: bool) -> None:
    """They stay apart, since only the user knows whether they are one thing."""
    look_of = _folded if in_any_case else _look
    if (everything := ids.since(0).replace(b"\xff", b"")).isascii() and everything.isupper():
        return  # as many catalogues are, whose millions of ids then need no look
    seen: dict[str, str] = {}
    for start in range(0, ids.size, 1 << 16):
        some = np.arange(start, min(start + (1 << 16), ids.size))
        text = ids.since(start, start + len(some)).replace(b"\xff", b"\n").decode(errors="replace")
        if look_of(text) != text:
            seen |= {token: look for token in ids.tokens(some) if (look := look_of(token).strip()) != token}
    if not (seen := {token: look for token, look in seen.items() if look}):
        return
    first: dict[str, str] = {}
    exist = ids.subset(np.ones(ids.size, bool)).ids_of(seen.values())  # in a copy: looking up adds to the table
    twins = [
        (token, look if at < ids.size else first[look])
        for (token, look), at in zip(seen.items(), exist.tolist(), strict=True)
        if at < ids.size or first.setdefault(look, token) != token
    ]
    if not twins:
        return
    one, other = twins[0]
    if _look(one).strip() == _look(other).strip():
        how = f"{one!a:.80} and {other!a:.80}. They differ in a kind of space, or in how an accent is stored"
        fix = "to NFC"
    else:
        how, fix = f"{one!r:.80} and {other!r:.80}. They differ only in case or width", "to NFKC and one case"
    warn(
        f"{len(twins):,} pair(s) of {what} look the same, and are kept apart: {how}. "
        f"If they are one, normalise them first ({fix})."
    )


def warn_of_two_spellings(vocabulary: Vocabulary, tokenizer: Tokenizer) -> None:
    """A few such pairs are different words, as все and всё are. Many are a sign of text from different keyboards."""
    if tokenizer.name == "whitespace" or tokenizer.language or tokenizer.version < 3:
        return
    words = [word for word in vocabulary.words[:_COMMON_WORDS] if not word.isascii()]
    known, found = set(words), {}
    for language in ("fa", "ur", "ar", "ru", "ro"):
        respelt = {word: plain for word in words if (plain := word.translate(LETTERS[language])) != word}
        twins = [(word, plain) for word, plain in respelt.items() if plain in known]
        if 20 * len(twins) > len(respelt):
            found[language] = twins
    if found:
        best, *others = sorted(found, key=lambda language: -len(found[language]))
        one, other = found[best][0]
        rest = f" (or {', '.join(others)})" if others else ""
        warn(
            f"{len(found[best]):,} word(s) have two spellings that differ in the form of a letter, such as {one!r} and "
            f"{other!r}. To make them one, pass {mention('language', best)}{rest}."
        )


def _look(text: str) -> str:
    if text.isascii():
        return text
    visible = re.sub("[\u00ad\u200b\u200e\u200f\u2060\ufeff]", "", text)
    return unicodedata.normalize("NFC", re.sub("[\u00a0\u2000-\u200a\u202f\u3000]", " ", visible))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", _look(text)).lower()


def unspaced_language(start: bytes) -> str | None:
    """ja, zh or th, if a text that starts so is plainly in one of them."""
    text = " ".join(start[at : at + 512].decode(errors="ignore") for at in range(0, len(start), 1 << 12))
    share, code = _unspaced(text)
    return code if share > _MOSTLY else None


def _unspaced(text: str) -> tuple[float, str | None]:
    """How much of the text has no spaces between its words, and its language, if w2v has a tokenizer for that."""
    found = [] if text.isascii() else [(script.findall(text), longest) for script, longest in _UNSPACED]
    # The run that the average character is in.
    parts = ["".join(runs) for runs, most in found if sum(len(run) ** 2 for run in runs) > most * sum(map(len, runs))]
    if not parts:
        return 0, None
    main, share = max(parts, key=len), sum(map(len, parts)) / len(text)
    if len(re.findall("[\u0e00-\u0e7f]", main)) > len(main) / 2:
        return share, "th"
    return share, "ja" if len(_KANA.findall(main)) > len(main) / 20 else "zh" if max(main) > "\u3000" else None


def _check_spaces(text: str, tokenizer: Tokenizer, least: float) -> None:
    """Refuse the text if much of it is unsegmented, and warn if over `least` of it is."""
    share, code = _unspaced(text)
    if share <= least:
        return
    fix = f"Segment it first, and pass {mention('tokenizer', 'whitespace')}."
    if code:
        option = mention("language" if tokenizer.name == "social" else "tokenizer", code)
        needs = "." if is_installed(code) else f", which needs the {code} extra. {how_to_install(code)}"
        fix = f"Pass {option}{needs}"
    message = (
        f"{LANGUAGES.get(code or '', 'Lao, Khmer or Burmese')} without spaces between the words, so whole clauses "
        f"would be taken for words. {fix}"
    )
    if share > _MOSTLY:
        raise W2VError(f"The text looks like {message}")
    warn(f"Part of the text is {message}")
