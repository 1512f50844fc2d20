"""Notice words or ids that only look different or the same."""

import re
import unicodedata

import numpy as np

from w2v.corpus.counting import WordCounter
from w2v.corpus.interning import Interner
from w2v.corpus.options import Reading
from w2v.corpus.vocabulary import Vocabulary
from w2v.errors import W2VError, keyword, warn
from w2v.text.rules import LETTERS
from w2v.text.tokenizer import Tokenizer

_COMMON_WORDS = 10_000


def check_words(counter: WordCounter, reading: Reading) -> None:
    """Raise if the options have left no word, and warn of ids that differ only in case or spacing."""
    if reading.field and not counter.tokens:
        group = f", and something in {' and '.join(map(repr, reading.group_by))}" if reading.group_by else ""
        fields = " or ".join(map(repr, reading.field))
        raise W2VError(f"No row has a word in {fields}{group}. Choose another column with `field=`.")
    if reading.strip and not counter.tokens:
        raise W2VError("No word is left after `strip=`. Make its pattern match less of each line.")
    if counter.tokenizer.name == "whitespace":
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
            f"{other!r}. To make them one, pass {keyword('language', best)}{rest}."
        )


def _look(text: str) -> str:
    if text.isascii():
        return text
    visible = re.sub("[\u00ad\u200b\u200e\u200f\u2060\ufeff]", "", text)
    return unicodedata.normalize("NFC", re.sub("[\u00a0\u2000-\u200a\u202f\u3000]", " ", visible))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", _look(text)).lower()
