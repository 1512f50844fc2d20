"""This module scores a model on analogies and word pairs, by gensim's rules, and always with the coverage."""

import os
import re
from collections.abc import Callable
from functools import cache
from itertools import chain, pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from w2v.errors import W2VError, plural, warn
from w2v.io.decoding import lines_of
from w2v.io.open import Part, open_one
from w2v.io.tables.columns import ROW_ID, ColumnGuesser, count_usual
from w2v.io.tables.delimited import best_split
from w2v.io.tables.detect import one_table
from w2v.io.tables.json_records import is_json
from w2v.io.tables.table import Cells, Layout, trimmed
from w2v.io.tables.values import number
from w2v.model.matrices import unit
from w2v.query.lexicon import Lexicon, Match, first_rows
from w2v.query.search import CosMul, nearest_rows
from w2v.results import Accuracy, AnalogyScores, Correlations, PairScores
from w2v.support.options import whole
from w2v.text.rules import DOTLESS

# Evaluation files as they are published: analogies or word pairs, told apart by content.


_BestRows = Callable[[Callable[[list[Cells]], int]], list[Cells]]  # by the delimiter that scores best
_SECTION = re.compile(r'"?:\s*([^\s,;":][^\t,;"]*?)"?[\s,;]*')

# These are the usual names of columns.
_STEM = "(word|w|term|item|text|concept|wort)"
_WORD = re.compile(f"{_STEM}[1-4a-d]")
_ANSWER = re.compile("target|answer|expected|solution")
_QUESTION = [*([re.compile(f"{_STEM}[{ends}]")] for ends in ("1a", "2b", "3c")), [_WORD, _ANSWER]]
_SCORE = re.compile(r".*score|sim(ilarity)?|relatedness|simlex999|human.*|gold.*|rating|.*mean|average.*|avg")
_GROUP = re.compile("(sub)?(type|category|section|relation|group|class)")


class Analogies(NamedTuple):
    sections: dict[str, list[list[str]]]  # each question is a, b, c, d
    columns: list[str]  # those that were read, if the file has others too
    skipped: int  # lines that hold no question


class Pairs(NamedTuple):
    pairs: list[tuple[str, str, float]]
    columns: list[str]
    skipped: int


class _Reading(NamedTuple):
    """A reading takes a file for analogies, or for pairs."""

    table: ColumnGuesser
    columns: list[int]  # the four words; or two, and their score
    rows: dict[int, list[str]]  # those that have all of these, by their lines
    doubt: bool = False  # another column could be the score


def read_testset(path: str | os.PathLike[str], *, encoding: str | None = None) -> Analogies | Pairs:
    with open_one(path) as part:
        name, (best_rows, headings) = part.name, _read(part, encoding)
    rows = best_rows(lambda rows: len(_read_questions(rows, bool(headings)).rows))
    questions = _read_questions(rows, bool(headings))
    has_questions = questions.rows and 2 * len(questions.rows) >= len(rows) - (4 if questions.table.header else 0)
    if not (has_questions and (headings or len(questions.table.named([_WORD, _ANSWER])) == 4)):
        pair_rows = best_rows(lambda rows: len(_read_pairs(rows).rows))
        pairs = _read_pairs(pair_rows)
        if pairs.rows and 2 * len(pairs.rows) >= len(rows) - 3:  # a short file may be mostly title and header
            return Pairs(_pairs(pairs, name), *_left_out(pair_rows, pairs, name, "pair"))
    if has_questions:
        return Analogies(_sections(questions, headings), *_left_out(rows, questions, name, "question of four words"))
    raise W2VError(
        f"{name} is not an evaluation file. Analogies have four words on each line, under headings such as "
        "': capitals'. Word pairs have two words and a score, and a column that counts the rows is none."
    )


def _read(part: Part, encoding: str | None) -> tuple[_BestRows, dict[int, str]]:
    """Return a way to get the file's rows, and its headings by their lines."""
    if part.kind or is_json(part.stream.peek()):
        table = one_table(part, Layout(header=False), encoding, None if part.kind else "json")
        rows = [(at, list(cells)) for at, (_, cells) in enumerate(table.rows, 1)]
        if table.header[0] != "1":  # then it has names, and not just numbers
            rows.insert(0, (0, table.header))
        headings = {at: match[1] for at, cells in rows if (match := _SECTION.fullmatch(",".join(cells)))}
        return lambda _: _trimmed([row for row in rows if row[0] not in headings]), headings
    numbered = enumerate((line.strip(" \xa0") for line in lines_of(part, encoding=encoding)), 1)
    lines = [(at, line) for at, line in numbered if line.strip('\t ,;"') and not line.startswith(("#", '"#'))]
    headings = {at: match[1] for at, line in lines if (match := _SECTION.fullmatch(line))}
    body = [(at, line) for at, line in lines if at not in headings]
    return lambda fit: _trimmed(best_split(body, lambda rows, _: fit(_trimmed(rows))).rows), headings


def _trimmed(rows: list[Cells]) -> list[Cells]:
    return [(at, trimmed(cells)) for at, cells in rows]


def _guesser(rows: list[Cells], least: int) -> ColumnGuesser:
    return ColumnGuesser("", [cells for _, cells in rows if len(cells) >= least], [_WORD, _ANSWER, _SCORE, _GROUP])


def _read_questions(rows: list[Cells], has_headings: bool) -> _Reading:
    table = _guesser(rows, 4)
    likely = [at for at in table.texts if at not in table.named([_GROUP])]
    if table.width == 4 and (has_headings or len(table.texts) == 4 or not (table.texts or table.header)):
        likely = [0, 1, 2, 3]  # ids are words too
    elif len(likely) == 5:  # a section's name comes in runs
        likely.remove(min(likely[0], likely[-1], key=lambda at: sum(a != b for a, b in pairwise(table.values[at]))))
    words = table.pick("four words", *_QUESTION, otherwise=likely)
    whole = {line: cells for line, cells in rows if words and len(cells) == table.width and cells != table.header}
    return _Reading(table, words, {line: cells for line, cells in whole.items() if all(cells[at] for at in words)})


def _read_pairs(rows: list[Cells]) -> _Reading:
    table = _guesser(rows, 3)
    likely = [at for at in table.texts if at not in table.named([ROW_ID]) or len(table.texts) < 3]
    if len(likely) > 2:  # one of them may be a part of speech, or a relation
        few = [at for at in likely if len(table.values[at]) > 50 and len(set(table.values[at])) <= 10]
        likely.sort(key=lambda at: at in few + table.named([_GROUP]))
    elif len(likely) < 2:  # ids are words too
        likely = [at for at in sorted(table.texts + table.numbers) if not table.counts_rows(at)]
    words = table.pick("two words", [_WORD], [_WORD], otherwise=likely[:2])
    numbers = [at for at in table.free(table.numbers) if not table.counts_rows(at)]
    numbers = [at for at in numbers if any(number(cell) is not None for cell in table.values[at])]  # not only NA
    after = [at for at in numbers if words and at > words[1]]
    columns = words + table.pick("a score", [_SCORE], among=table.numbers, otherwise=(after or numbers)[:1])
    if len(columns) < 3:
        return _Reading(table, [], {})
    a, b, score = columns
    found = {
        line: cells
        for line, cells in rows
        if len(cells) == table.width or table.width > 3  # in a plain file, a fourth cell means that something was split
        if len(cells) > max(columns) and cells[a] and cells[b] and number(cells[score]) is not None
        if cells != table.header
    }
    return _Reading(table, columns, found, doubt=len(after) > 1 and score not in table.named([_SCORE]))


def _sections(found: _Reading, headings: dict[int, str]) -> dict[str, list[list[str]]]:
    groups = found.table.free(found.table.named([_GROUP]))[-1:] or found.table.free(found.table.texts)
    sections: dict[str, list[list[str]]] = {}
    heading = "questions"
    for line in sorted({*headings, *found.rows}):
        heading = headings.get(line, heading)
        if cells := found.rows.get(line):
            sections.setdefault(cells[groups[0]] if groups else heading, []).append([cells[at] for at in found.columns])
    return sections


def _pairs(found: _Reading, name: str) -> list[tuple[str, str, float]]:
    a, b, score = found.columns
    if found.doubt:
        warn(f"{name} has several columns of numbers. Using {found.table.labels[score]}: name the right one 'score'.")
    return [(cells[a], cells[b], number(cells[score]) or 0.0) for cells in found.rows.values()]


def _left_out(rows: list[Cells], found: _Reading, name: str, wanted: str) -> tuple[list[str], int]:
    """Return the columns in use if the file has others too, and how many lines were skipped, with a warning."""
    table, first = found.table, min(found.rows)
    # What looks like a header of pairs may be a first pair with a broken score, so only its names excuse it.
    headers = [table.header, table.header[1:]] if len(found.columns) == 4 else []
    titles = [line for line, cells in rows if line < first and (len(cells) == 1 or count_usual(cells, [_WORD, _SCORE]))]
    if skipped := [line for line, cells in rows if not (line in found.rows or line in titles or cells in headers)]:
        warn(f"{name}: skipped {plural(len(skipped), 'line')} with no {wanted}. The first is line {skipped[0]}.")
    return [table.labels[at] for at in found.columns if table.width > len(found.columns)], len(skipped)


_TAGGED = re.compile(r"(.+?)[-_./|#](?i:[nvjars]|noun|verb|adj|adv|propn|nn[ps]*|vb[dgnpz]?|jj|rb)(?:[.#]\d\d?)?")
_LOOK_AT = 5  # answers, for one that is no other case of an input


def evaluate(
    lexicon: Lexicon, path: str | os.PathLike[str], *, restrict: int, case_sensitive: bool, encoding: str | None
) -> AnalogyScores | PairScores:
    restrict = whole("restrict", restrict, least=0)
    testset = read_testset(path, encoding=encoding)
    lexicon.model.verify("vectors")
    lexicon = lexicon if lexicon.model.is_by_count else Lexicon(lexicon.model.by_count())
    scorer = _Scorer(lexicon, restrict, case_sensitive)
    testset = _without_tags(testset, scorer, path)
    scores = scorer.analogies(testset) if isinstance(testset, Analogies) else scorer.pairs(testset)
    if scorer.zeros:
        warn(
            f"{path} has {plural(len(scorer.zeros), 'word')} with a vector of zeros, such as {scorer.zeros[0]!r}. "
            "They count as unknown."
        )
    if not scores["answered"] and not scores.get("segmented") and not scores.get("composed"):
        warn(f"{path}: the model knows the words of none of its {scores['total']:,} lines, so there is no score.")
    columns = {"columns": testset.columns} if testset.columns else {}
    result = {"file": str(path), **scores, **columns, "words": scorer.size, "case_sensitive": case_sensitive}
    return cast(AnalogyScores | PairScores, result)


def _without_tags(testset: Analogies | Pairs, scorer: "_Scorer", path: object) -> Analogies | Pairs:
    """Drop the part of speech that some sets put after each word, as in sun-n, unless the model has it too."""
    rows = testset.pairs if isinstance(testset, Pairs) else list(chain.from_iterable(testset.sections.values()))
    words = {word for row in rows for word in row if isinstance(word, str)}
    bare = {word: found[1] for word in words if (found := _TAGGED.fullmatch(word))}
    known = [sum(scorer.key(word) in scorer.rows for word in forms) for forms in (bare, bare.values())]
    if len(bare) <= 0.9 * len(words) or known[0] >= max(known[1], 1):
        return testset
    warn(f"{path}: its words end in a part of speech, which was dropped, as in {min(bare)!r:.60}.")
    if isinstance(testset, Pairs):
        return testset._replace(pairs=[(bare.get(a, a), bare.get(b, b), score) for a, b, score in testset.pairs])
    sections = {
        name: [[bare.get(w, w) for w in row] for row in questions] for name, questions in testset.sections.items()
    }
    return testset._replace(sections=sections)


class _Scorer:
    def __init__(self, lexicon: Lexicon, restrict: int, case_sensitive: bool) -> None:
        self.lexicon = lexicon
        self.size = min(restrict or len(lexicon.words), len(lexicon.words))
        self.case_sensitive = case_sensitive
        dotless = (lexicon.model.tokenizer or {}).get("language") in DOTLESS  # then i and ı have a capital each
        self._upper = (lambda word: word.replace("i", "İ").upper()) if dotless else str.upper
        self.keys = [self.key(word) for word in lexicon.words[: self.size]]
        self.rows = first_rows(self.keys)
        self.zeros: list[str] = []  # words that were asked for, and have a row of those
        self.match = cache(self._match)

    def key(self, word: str) -> str:
        return word if self.case_sensitive else self._upper(word)

    def _match(self, text: str) -> Match | None:
        match = self._in_the_model(text)
        if match and self.lexicon.has_zeros(match):
            self.zeros.append(text)
            return None
        return match

    def _in_the_model(self, text: str) -> Match | None:
        if (row := self.rows.get(self.key(text))) is not None:
            return Match(text, (row,), "exact")
        if self.case_sensitive:
            return None if text in self.lexicon else self.lexicon.by_subwords(text)
        match = self.lexicon.match(text)
        return match if match and max(match.rows, default=0) < self.size else None

    def analogies(self, testset: Analogies) -> dict[str, Any]:
        asked = [
            (section, [match.rows[0] for match in matches if match])
            for section, questions in enumerate(testset.sections.values())
            for matches in ([self.match(word) for word in question] for question in questions)
            if all(match and match.is_word for match in matches)
        ]
        sections = np.array([section for section, _ in asked], np.int64)
        model = self.lexicon.model
        word_of = np.array([self.rows[key] for key in self.keys])
        rows = np.array([rows for _, rows in asked], np.int64).reshape(-1, 4)
        right = solves_analogies(model.vectors[: self.size], model.norms[: self.size], word_of, rows)
        tallies = [
            {"name": name, **_tally(right[sections == section], len(questions))}
            for section, (name, questions) in enumerate(testset.sections.items())
        ]
        total = sum(map(len, testset.sections.values())) + testset.skipped
        return {"kind": "analogies", **_tally(right, total), "sections": tallies}

    def pairs(self, testset: Pairs) -> dict[str, Any]:
        matched = ((self.match(first), self.match(second), score) for first, second, score in testset.pairs)
        known = [(first, second, score) for first, second, score in matched if first and second]
        firsts = unit(self.lexicon.vectors([first for first, _, _ in known]))
        seconds = unit(self.lexicon.vectors([second for _, second, _ in known]))
        cosines, gold = (firsts * seconds).sum(axis=1), np.array([score for _, _, score in known])
        intact = np.array([first.is_word and second.is_word for first, second, _ in known], bool)
        seen = np.array([not first.unseen and not second.unseen for first, second, _ in known], bool)
        composed = {"composed": int((~seen).sum()), "with_subwords": _agreement(cosines, gold)}
        return {
            "kind": "pairs",
            **_agreement(cosines[intact], gold[intact]),
            "answered": int(intact.sum()),
            "total": len(testset.pairs) + testset.skipped,
            "segmented": int((seen & ~intact).sum()),
            "with_segments": _agreement(cosines[seen], gold[seen]),
            **(composed if self.lexicon.model.subwords else {}),
        }


def solves_analogies(
    matrix: np.ndarray, norms: np.ndarray, word_of: np.ndarray, questions: np.ndarray, *, method: str = "add"
) -> np.ndarray:
    """Return whether d is the best answer that is no input, for each question's rows of a, b, c and d.

    `word_of` has, for each row, the first row of the same word in any case.
    """
    a, b, c = (unit(matrix[rows]) for rows in questions.T[:3])
    has_variants = (word_of != np.arange(len(word_of))).any()
    top = min(3 + (_LOOK_AT if has_variants else 1), len(matrix))
    if method == "add":
        found, _ = nearest_rows(matrix, norms, unit(b - a + c), top)
    else:
        measures = map(CosMul, np.stack([b, c], axis=1), a[:, None])
        found = np.array([measure.best(matrix, norms, top)[0] for measure in measures], np.int64).reshape(-1, top)

    inputs = questions[:, None, :3]
    is_other_row = (found[:, :, None] != inputs).all(axis=2)
    is_other_word = (word_of[found][:, :, None] != word_of[inputs]).all(axis=2)
    usable = is_other_word & (is_other_row.cumsum(axis=1) <= _LOOK_AT)
    answers = found[np.arange(len(found)), usable.argmax(axis=1)]
    return usable.any(axis=1) & (word_of[answers] == word_of[questions[:, 3]])


def _tally(right: np.ndarray, total: int) -> Accuracy:
    accuracy = float(right.mean()) if len(right) else None
    return {"accuracy": accuracy, "correct": int(right.sum()), "answered": len(right), "total": total}


def _agreement(cosines: np.ndarray, gold: np.ndarray) -> Correlations:
    """Correlate, unless the cosines differ only by rounding."""
    if not len(cosines) or np.ptp(cosines) < 1e-6:
        return {"spearman": None, "pearson": None}
    return correlations(cosines, gold)


def correlations(x: np.ndarray, y: np.ndarray) -> Correlations:
    """Return Pearson's and Spearman's correlation, or None where there is nothing to correlate."""
    if len(x) < 2 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return {"spearman": None, "pearson": None}
    return {"spearman": float(np.corrcoef(_ranks(x), _ranks(y))[0, 1]), "pearson": float(np.corrcoef(x, y)[0, 1])}


def _ranks(values: np.ndarray) -> np.ndarray:
    """Rank the values. Equal ones share the mean of their ranks."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (sizes.cumsum() - (sizes - 1) / 2)[group]
