"""This module tells the user how the words of a query were read, and why one has no answer."""

from collections.abc import Iterable, Sequence

from w2v.errors import W2VError, inform, plural, warn
from w2v.query.lexicon import MAX_QUERY, Lexicon, Match, fold
from w2v.query.options import TRUSTED

FAMILIAR = 0.5  # a word with a smaller share of known n-grams is like no word
_SUGGEST_FOR = 5  # the first unknown words
_NAMED = 50  # the first unknown words


class UnknownWordError(W2VError, KeyError):
    """The model lacks a word that was asked for."""

    __str__ = Exception.__str__  # KeyError's would put the message in quotes


def quoted(text: str) -> str:
    """Put a text in quotes for a message, cut short if it is long."""
    return repr(text if len(text) <= 200 else text[:200] + "…")


def require_matches(lexicon: Lexicon, texts: Iterable[str]) -> list[Match]:
    """Match every text, and announce those that are not exact. Raise if any has no match."""
    found = [(text, lexicon.match(text)) for text in texts]
    if missing := [text for text, match in found if match is None]:
        raise unknown_error(lexicon, missing)
    matches = [match for _, match in found if match]
    announce(lexicon, matches)
    return matches


def refuse_zeros(lexicon: Lexicon, matches: Iterable[Match]) -> None:
    """Raise if a word has a vector of zeros, which some tools give to a word that their text lacks."""
    for match in matches:
        if lexicon.has_zeros(match):
            raise UnknownWordError(f"{quoted(match.text)} has a vector of zeros, so the model knows nothing of it.")


def announce(lexicon: Lexicon, matches: Iterable[Match]) -> None:
    """Say how inexact words were read. The normal form is how the corpus was read, so only a guess is warned of."""
    inexact = [match for match in dict.fromkeys(matches) if match.how != "exact"]
    for match in inexact[:5]:
        words = ", ".join(repr(lexicon.words[row]) for row in match.rows[:_NAMED])
        if match.how in ("normal", "content"):
            inform(f"Reading {quoted(match.text)} as {words}.")
            continue
        stand_in = f"the mean of its segments: {words}" if match.how == "segments" else words
        if match.how == "subwords":
            stand_in = "a vector composed from its subwords"
            if match.rows or len(match.unseen) > 1:
                stand_in = f"the mean of its segments, with {quoted(match.unseen[0])} composed from its subwords"
        warn(f"{quoted(match.text)} is not in the model. Using {stand_in}.{_doubt(lexicon, match)}")
    if len(inexact) > 5:
        composed = sum(match.how == "subwords" for match in inexact[5:])
        if others := len(inexact) - 5 - composed:
            warn(f"{others:,} more words were read as their normal form, another case or their segments.")
        if composed:
            warn(f"{composed:,} more words were composed from their subwords.")


def warn_of_unknown(unknown: Sequence[str], *, are_skipped: bool) -> None:
    """Warn of the words of some queries that the model lacks."""
    lacks = f"The model lacks {plural(len(unknown), 'word')}, such as {quoted(unknown[0])}."
    if are_skipped:
        warn(f"{lacks} Such words were skipped.")
    else:
        warn(f"{lacks} A query with one has no answers. To answer from its other words, pass `skip_unknown=True`.")


def note_rare(lexicon: Lexicon, matches: Iterable[Match]) -> None:
    """Tell the user which of the words of a query were seen too seldom to be trusted."""
    if (counts := lexicon.model.counts) is None:
        return
    rows = dict.fromkeys(match.rows[0] for match in matches if len(match.rows) == 1 and not match.unseen)
    for row in [row for row in rows if 0 < counts[row] < TRUSTED][:_SUGGEST_FOR]:
        runs = " Runs may agree on them all the same, since each read the same few sentences."
        inform(
            f"{quoted(lexicon.words[row])} was seen only {plural(counts[row], 'time')}, "
            "so its answers are partly chance." + ("" if lexicon.model.runs is None else runs)
        )


def _doubt(lexicon: Lexicon, match: Match) -> str:
    """Return a sentence if a composed word may be a typo, or is like no known word."""
    if not match.unseen or not (subwords := lexicon.model.subwords):
        return ""
    word = match.unseen[0]
    if (row := lexicon.composer.typos.meant(word)) is not None:
        return f" Did you mean {lexicon.words[row]!r}?"
    if subwords.buckets:  # every n-gram falls into one, so only the words can tell
        is_strange = not near_spellings(lexicon, word)
    else:
        is_strange = subwords.compose(word.lower())[1] < FAMILIAR * subwords.count_in(word)
    return " Its spelling is like no known word's, so the answers are only a guess." if is_strange else ""


def unknown_error(lexicon: Lexicon, texts: Sequence[str]) -> UnknownWordError:
    """Return the error for texts that the model lacks, with suggestions for the first few."""
    lexicon.model.verify("words", "word_offsets")  # or perhaps the word was there once
    texts = list(dict.fromkeys(texts))
    lines = [_explain(lexicon, text) for text in texts[:_SUGGEST_FOR]]
    if rest := texts[_SUGGEST_FOR:]:
        end = ", ..." if len(rest) > _NAMED else "."
        lines.append(f"Nor are these {len(rest):,}: {', '.join(map(quoted, rest[:_NAMED]))}{end}")
    if lexicon.model.has_ids and not lexicon.model.subwords:  # the spelling of an id says nothing of it
        return UnknownWordError("\n".join(lines))
    if not lexicon.model.subwords:
        lines.append("To give unseen words a vector, train with `subwords=True`, or use `Vectors.with_subwords`.")
    elif lexicon.composer.compose(texts[0]) is None:
        lines.append("No subword of it is known either.")
    return UnknownWordError("\n".join(lines))


def _explain(lexicon: Lexicon, text: str) -> str:
    message = f"{quoted(text)} is not in the model"
    if len(text) > MAX_QUERY:
        return f"{message}, and is past the limit of {MAX_QUERY:,} characters for a query. For texts, use embed."
    tokens = [text] if lexicon.model.has_ids else lexicon.tokenizer.split(text)
    missing = [token for token in tokens if str in map(type, lexicon.parts_of([token]))]
    near = near_spellings(lexicon, text)
    if len(tokens) > 1 and missing:
        message += f", nor is its segment {quoted(missing[0])}"
        near = near or near_spellings(lexicon, missing[0])
    if near:
        return f"{message}. Did you mean {', '.join(map(repr, near))}?"
    if (most := lexicon.model.settings.get("max_vocab")) == len(lexicon.words):
        return f"{message}, which has only the {most:,} commonest words (`max_vocab=`)."
    if (least := lexicon.model.settings.get("min_count", 1)) != 1:
        return f"{message}, which has only words seen at least {least} times (`min_count=`)."
    return f"{message}, whose words look like {', '.join(map(repr, lexicon.words[:3]))}."


def near_spellings(lexicon: Lexicon, text: str) -> list[str]:
    """Return up to four of the model's words that are spelt most like `text`."""
    from rapidfuzz import process
    from rapidfuzz.distance import OSA  # edits, of which a swap of neighbours is one

    wanted = fold(text)
    cutoff = 0.6 if wanted.isascii() else 0.5  # in a Japanese word of two characters, one is a good hint
    near = process.extract(wanted, lexicon.spellings, scorer=OSA.normalized_similarity, score_cutoff=cutoff, limit=4)
    return [lexicon.words[row] for _, _, row in near]
