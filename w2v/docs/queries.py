"""This module reads a query: its syntax, and which of the index's terms each of its words stands for."""

import re
from collections import Counter
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from w2v.docs.documents import Documents
from w2v.errors import W2VError
from w2v.model.words import Words
from w2v.query.lexicon import MAX_QUERY, Lexicon
from w2v.text.stems import plain, stems_of, stop_words

SHORT = 4  # words. In a query of no more, a code decides the order
LONGEST_VERBATIM = 8  # words. A query of no more is also looked for as it stands
MOST_FIXED = 20  # typos in one query
_FIXED_AMONG = 200_000  # the commonest terms
_QUOTES = '"“”„«»'
_OPERATOR = re.compile(rf"(?<!\S)(-?)[{_QUOTES}]([^{_QUOTES}]+)[{_QUOTES}]|(?<!\S)-([^\W\d_]\S*)")
# A heading is the query alone on its line, or with a few more words after a # or before an empty line.
_HEADING = r"(?m)^(?:[\W\d]{0,12}QUERY[^\w\n]*\n\s*\S|#[^\n]{0,30}QUERY|[^\n.]{0,25}QUERY[^\n.]{0,25}\n\s*\n)"
# A code has signs that the tokenizer drops, as C++, ERR-4012 and v2.1-rc do.
_CODE = re.compile(r"(?a)(?<![\w./:-])(?:\w++[+#]++(?!\w)|(?=[\w./:-]*\d)\w++(?:[-./:]\w++)+)")


class Word(NamedTuple):
    """This is a word of a query, with what it stands for in the index."""

    text: str
    repeats: int
    stems: list[int]  # none if no document has any form of it
    terms: np.ndarray  # all the forms of those stems
    exact: int | None  # the term that is spelt as the query has it
    row: int | None  # in the model


class Literal(NamedTuple):
    """This is a text that is looked for as it stands. Only a stretch that has all of its `words` can have it."""

    pattern: Any
    words: list[Word]


class Query(NamedTuple):
    """A query is scored by its words. The rest narrows the documents, or brings some forward."""

    words: list[Word]
    fixed: dict[str, str]  # typos, and the words that they were read as
    required: list[Literal]
    forbidden: list[Literal]
    excluded: list[Word]
    deciding: list[Literal]  # what comes first
    favoured: list[Literal]  # what scores a little higher
    headings: list[Literal]  # the query as a heading or a file's name, which also comes first


class QueryReader:
    """This finds the words of queries in one index. An index of version 1 matches only their exact forms."""

    def __init__(self, lexicon: Lexicon, documents: Documents) -> None:
        self._lexicon, self._documents, self._tokenizer = lexicon, documents, lexicon.tokenizer
        self._is_lenient = not documents.is_version_1 and self._tokenizer.name != "whitespace"

    def read(self, text: str, *, has_operators: bool = True) -> Query:
        """Read a query, in which "a phrase" must match and -word must not, unless it is only plain words."""
        if not isinstance(text, str) or len(text) > MAX_QUERY:
            raise W2VError(f"A query is one string of up to {MAX_QUERY:,} characters.")
        operators = _OPERATOR.findall(text) if has_operators else []
        loose = _OPERATOR.sub(" ", text) if has_operators else text
        phrases = [phrase for minus, phrase, _ in operators if phrase and not minus]
        unwanted = [phrase or word for minus, phrase, word in operators if minus or word]
        words, fixed = self._telling_words(" ".join([loose, *phrases])), {}
        if self._is_lenient:
            typed = set(self._tokenizer.split(loose))
            unknown = [word.text for word in words if word.text in typed and not word.stems and word.row is None]
            fixed = {typo: meant for typo in unknown[:MOST_FIXED] if (meant := self._meant(typo))}
            words = [self._word(fixed[word.text], word.repeats) if word.text in fixed else word for word in words]
        single = [one for one in unwanted if len(self._tokenizer.segments(one)) == 1 and not _CODE.search(one)]
        forbidden = self.literals([one for one in unwanted if one not in single])
        excluded = [self._word(word, 1) for word in self._tokenizer.split(" ".join(single))]
        deciding, favoured, headings = self._preferences(loose, phrases, fixed)
        return Query(words, fixed, self.literals(phrases), forbidden, excluded, deciding, favoured, headings)

    def stems_in(self, text: str) -> list[int]:
        """Return the stem of each word of one of the index's own texts."""
        stems = map(self._documents.stems.find, stems_of(self._tokenizer.split(text), self._lexicon.stemmer))
        return [stem for stem in stems if stem is not None]

    def row_of_stem(self, stem: int) -> int | None:
        if self._documents.is_version_1:
            return self._lexicon.row_in_any_case(self._documents.stems[stem])
        return row if (row := int(self._documents.rows[stem])) >= 0 else None

    def searchable(self, text: str) -> str:
        """Return a text as literals are looked for in it."""
        return plain(self._tokenizer.rules.normalize(text))

    def _telling_words(self, text: str) -> list[Word]:
        """Return a query's words without its stop words. One in capitals, such as IT, stays, and so do one or two."""
        counts, idle = Counter(self._tokenizer.split(text)), stop_words(self._lexicon.stemmer)
        if not text.isupper():
            idle -= {word.lower() for word in re.findall(r"\b[A-Z]{2,}\b", text)}
        telling = [word for word in counts if word.lower() not in idle]
        return [self._word(word, counts[word]) for word in (telling if telling and len(counts) > 2 else counts)]

    def _preferences(self, loose: str, phrases: list[str], fixed: dict[str, str]) -> tuple[list[Literal], ...]:
        """Return the literals that decide the order, those that only raise a score, and the headings."""
        if not self._is_lenient:
            return [], [], []
        import regex

        for typo, meant in fixed.items():
            loose = re.sub(rf"(?i)\b{re.escape(typo)}\b", meant, loose)
        codes, size = _CODE.findall(loose)[:LONGEST_VERBATIM], len(self._tokenizer.segments(loose))
        if len(loose.strip()) == 1 and loose.isascii():  # C is neither C++ nor C#
            codes = [loose]
        exact, whole = self.literals(codes, are_codes=True), self.literals([loose] * (1 < size <= LONGEST_VERBATIM))
        headings = [
            one._replace(pattern=regex.compile(_HEADING.replace("QUERY", one.pattern.pattern))) for one in whole
        ]
        favoured = whole + self.literals(phrases)
        return (exact, favoured, headings) if len(loose.split()) <= SHORT else ([], exact + favoured, headings)

    def literals(self, texts: list[str], *, are_codes: bool = False) -> list[Literal]:
        """Make a pattern for each text, which allows any punctuation between its words, unless it is a code."""
        import regex

        found, is_unspaced = [], bool(self._tokenizer.segmenter)
        for text in texts:
            if parts := regex.findall(r"\S+" if are_codes else r"\w+(?:[+#]+(?!\w))?", self.searchable(text)):
                pattern = (r"\W*" if is_unspaced else r"\W+").join(map(regex.escape, parts))
                if not is_unspaced or "".join(parts).isascii():
                    letter = "[0-9a-z]" if is_unspaced else r"\w"
                    goes_on = rf"|[-.]{letter}" if are_codes else ""  # v2.1 is not v2.1.5
                    pattern = rf"(?<!{letter}){pattern}(?!{letter}|[+#]+(?!{letter}){goes_on})"
                # Where a text is cut into words depends on what is around it, if there are phrases or no spaces.
                words = [] if is_unspaced or self._tokenizer.phrases else self._telling_words(text)
                found.append(Literal(regex.compile(pattern), words))
        return found

    def _word(self, text: str, repeats: int) -> Word:
        documents = self._documents
        exact = documents.terms.find(text)
        stem = documents.stems.find(stems_of([text], self._lexicon.stemmer)[0]) if exact is None else None
        forms = [] if exact is None else [exact]
        if self._is_lenient and (exact is None or text == plain(text)):
            forms += np.flatnonzero(self._plain_terms.matching(plain(text))).tolist()
        stems = list(dict.fromkeys([*documents.stem_of[forms].tolist(), *([] if stem is None else [stem])]))
        if self._is_lenient and not stems and self._lexicon.stemmer:  # another form of it, and without its accents
            stem_text = plain(stems_of([text.lower()], self._lexicon.stemmer)[0])
            stems = np.flatnonzero(self._plain_stems.matching(stem_text)).tolist()
        terms = np.flatnonzero(np.logical_or.reduce([documents.stem_of == stem for stem in stems]))
        if stems:
            row = self.row_of_stem(stems[0])
        else:  # only a model that the index started from has words that no document has
            has_others = documents.is_version_1 or documents.learning["has_start"]
            row = self._lexicon.rows_in_text([text])[0] if has_others else None
        return Word(text, repeats, stems, terms, forms[0] if forms else None, row)

    def _meant(self, typo: str) -> str | None:
        """Return the term that is one edit away, or two for a long word. Of several, the nearest and commonest wins."""
        if len(typo) < 4 or not typo.isalpha() or self._tokenizer.segmenter:
            return None
        from rapidfuzz import process
        from rapidfuzz.distance import OSA  # edits, of which a swap of neighbours is one

        most, starts = 1 if len(typo) < 9 else 2, self._documents.starts
        near = process.extract(plain(typo), self._spellings, scorer=OSA.distance, score_cutoff=most, limit=None)
        ranked = [
            (edits, starts[term] - starts[term + 1], term) for spelling, edits, term in near if spelling.isalpha()
        ]
        return self._documents.terms[min(ranked)[2]] if ranked else None

    @cached_property
    def _plain_terms(self) -> Words:
        return self._documents.terms.mapped(plain)

    @cached_property
    def _plain_stems(self) -> Words:
        return self._documents.stems.mapped(plain)

    @cached_property
    def _spellings(self) -> list[str]:
        return self._plain_terms[:_FIXED_AMONG]
