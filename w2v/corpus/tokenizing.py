"""Choose a corpus's tokenizer: by the options, by the model that it is read for, or else by the start of its text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from w2v.corpus.batches import Batch
from w2v.corpus.options import Reading, Tokenizing
from w2v.corpus.read import Reader
from w2v.errors import W2VError, inform, keyword, warn
from w2v.io.decoding import read_lines
from w2v.support.importing import how_to_install
from w2v.text.segmenters import LANGUAGES, is_installed
from w2v.text.tokenizer import Tokenizer

_KANA = re.compile("[\u3041-\u30fa\uff66-\uff9f]")
# Scripts written without spaces, and the length of run that real words in them stay under, on average.
_UNSPACED = (
    (re.compile("[\u3041-\u30fa\u30fc-\u30ff\u3005\u3400-\u9fff\uff66-\uff9f]+"), 4.5),  # kana and Han
    (re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]+"), 12),  # Thai, Lao, Burmese and Khmer
)
_ID = re.compile(r"(?=.*?(?:\d|\w[-/:|]\w))[\w./:|#@+=-]+")  # as SKU-9, 154 and otter/NN are
_OF_A_POST = re.compile(r"^[@#][^\W\d]\w|^https?://|[\U0001f300-\U0001faff\u2764]")
_MOSTLY = 0.3  # a share of the characters
_SAMPLE_BYTES = 1 << 19  # how much text the tokenizer is chosen by
_EARLY_BLOCKS, _MAX_SAMPLES = 32, 512


class TokenizerPlan(NamedTuple):
    """A plan holds the tokenizer to start with, and says what reading the corpus may still change in it."""

    tokenizer: Tokenizer
    phrase_threshold: float | None = None  # if phrases are to be learned
    is_open: bool = False  # nobody has named a tokenizer, so the text may choose
    is_addition: bool = False  # the text joins a larger one, so another script in it is only warned of

    def options(self) -> dict[str, Any]:
        """Return the options that decide what a word is, as a checkpoint records them."""
        t = self.tokenizer
        options = {"tokenizer": t.name, "keep_case": t.keep_case, "base_forms": t.base_forms}
        later = {"language": t.language, "rules": t.version if t.version > 1 else None}  # absent from old checkpoints
        return options | {"phrases": self.phrase_threshold} | {name: value for name, value in later.items() if value}


def open_corpus(
    source: Any,
    reading: Reading,
    tokenizing: Tokenizing,
    *,
    texts: Iterable[str] | None = None,
    inherited: Tokenizer | None = None,
    cased: bool = False,
) -> tuple[Reader, TokenizerPlan]:
    """Check a job's options against each other, and return its reader and its plan for a tokenizer.

    `inherited` is the tokenizer of a model that the text is for. `cased` keeps case, for a model that has no tokenizer
    of its own but has capitals in its words.
    """
    reader = Reader.of(source, reading, texts)
    name, language = tokenizing.tokenizer, tokenizing.language
    keep_case, base_forms = bool(tokenizing.keep_case), bool(tokenizing.base_forms)
    if reading.gives_ids and name not in (None, "whitespace"):
        raise W2VError(
            "With `group_by=` or `lists=True`, each item is one id, kept as written. Leave out `tokenizer=`."
        )
    if reading.gives_ids and reading.unit not in (None, "line"):
        warn("`unit=` has no effect on ids: each group or list is one sequence.")
    if inherited and (
        (name or inherited.name) != inherited.name
        or language not in (None, inherited.language, inherited.segmenter)
        or keep_case > inherited.keep_case
        or base_forms > inherited.base_forms
    ):
        raise W2VError(
            f"New text must be read as the model's own was, with the {inherited.name} tokenizer and its options. "
            f"Leave out `tokenizer=`, `language=`, `keep_case=True` and "
            f"`base_forms=True`."
        )
    usual = "whitespace" if reader.gives_tokens else language if language in LANGUAGES else "ja" * base_forms
    tokenizer = inherited or Tokenizer(name or usual or "words", keep_case or cased, base_forms, language=language)
    tokenizer.segments("")  # a missing extra is found now
    is_open = tokenizer.name == "words" and not (inherited or name or language or tokenizing.phrase_list)
    plan = TokenizerPlan(with_phrase_list(tokenizer, tokenizing), tokenizing.threshold, is_open)
    return reader.for_tokenizer(tokenizer), plan


def with_phrase_list(tokenizer: Tokenizer, tokenizing: Tokenizing) -> Tokenizer:
    """Return the tokenizer with the phrases of `phrase_list=` added."""
    if (path := tokenizing.phrase_list) is None:
        return tokenizer
    phrases = [phrase for line in read_lines(path) if len(phrase := tuple(tokenizer.segments(line))) > 1]
    if not phrases:
        warn(f"{path} has no line of two or more words, so it adds no phrase.")
    return replace(tokenizer, listed=tuple(dict.fromkeys([*tokenizer.listed, *phrases])))


def fitted(plan: TokenizerPlan, batches: Iterator[Batch]) -> tuple[TokenizerPlan, Iterator[Batch]]:
    """Choose the tokenizer from the first batches, if nobody has named one. Return the plan, and all the batches."""
    if not plan.is_open:
        return plan, batches
    start, size = [], 0
    while size < _SAMPLE_BYTES and (batch := next(batches, None)) is not None:
        start.append(batch)
        size += len(batch.data)
    data = b"".join(batch.data for batch in start)
    text = " ".join(data[at : at + 512].decode(errors="ignore") for at in range(0, len(data), 1 << 12))
    (share, code), tokens, name = _unspaced(text), text.split(), plan.tokenizer.name
    if share > _MOSTLY and code and is_installed(code):
        name = code
        tip = " To give all forms of a verb or adjective one vector, add `base_forms=True`." if code == "ja" else ""
        inform(f"The text is {LANGUAGES[code]}, so it is read with {keyword('tokenizer', code)}.{tip}")
    elif not share and plan.tokenizer.version >= 4:
        signs_of_posts = sum(bool(_OF_A_POST.search(token)) for token in tokens)
        if _share_of_ids(tokens) > 0.5:
            name = "whitespace"
            inform('The text is mostly ids, so each is kept as written, by `tokenizer="whitespace"`.')
        elif 20 * (signs_of_posts - 1) > len(tokens):
            name = "social"
            inform('The text is posts, so emoji and hashtags are kept, by `tokenizer="social"`.')
    return plan._replace(tokenizer=replace(plan.tokenizer, name=name)), chain(start, batches)


def check_tokenizer(blocks: Iterable[bytes], plan: TokenizerPlan) -> Iterator[bytes]:
    """Pass the text on, and raise if samples from all over it show that the tokenizer misreads it."""
    tokenizer, samples, every = plan.tokenizer, list[str](), 1
    needs_no_spaces = tokenizer.name == "whitespace" or bool(tokenizer.segmenter)
    for number, block in enumerate(blocks):
        if number % every == 0:
            samples += [block[at : at + 512].decode(errors="ignore") for at in range(0, len(block), 1 << 14)]
        while len(samples) > _MAX_SAMPLES:
            samples, every = samples[::2], 2 * every
        if number == _EARLY_BLOCKS and not needs_no_spaces:  # do not read gigabytes only to refuse them
            _check_spaces(" ".join(samples), plan, least=_MOSTLY)
        yield block
    if not needs_no_spaces:
        _check_spaces(" ".join(samples), plan, least=0.02)
    if plan.is_open and tokenizer.version >= 4 and not tokenizer.segmenter and len(samples) > 32:
        share = _share_of_ids(" ".join(samples).split())
        if share < 0.3 if tokenizer.name == "whitespace" else share > 0.7:
            raise W2VError(
                'Some of the text is prose, and some is ids. Pass `tokenizer="words"` to read it as '
                'prose, or `tokenizer="whitespace"` to keep each token as written.'
            )


def _share_of_ids(tokens: list[str]) -> float:
    return sum(map(bool, map(_ID.fullmatch, tokens))) / max(len(tokens), 1)


def _unspaced(text: str) -> tuple[float, str | None]:
    """Return the share of a text that has no spaces between its words, and its language if w2v can segment that."""
    found = [] if text.isascii() else [(script.findall(text), longest) for script, longest in _UNSPACED]
    # The run that the average character is in.
    parts = ["".join(runs) for runs, most in found if sum(len(run) ** 2 for run in runs) > most * sum(map(len, runs))]
    if not parts:
        return 0, None
    main, share = max(parts, key=len), sum(map(len, parts)) / len(text)
    if len(re.findall("[\u0e00-\u0e7f]", main)) > len(main) / 2:
        return share, "th"
    return share, "ja" if len(_KANA.findall(main)) > len(main) / 20 else "zh" if max(main) > "\u3000" else None


def _check_spaces(text: str, plan: TokenizerPlan, least: float) -> None:
    """Raise if much of a text has no spaces between its words, and warn if a share of over `least` has none."""
    share, code = _unspaced(text)
    if share <= least:
        return
    fix = 'Segment it first, and pass `tokenizer="whitespace"`.'
    if code:
        option = keyword("language" if plan.tokenizer.name == "social" else "tokenizer", code)
        needs = "." if is_installed(code) else f", which needs the {code} extra. {how_to_install(code)}"
        fix = f"Pass {option}{needs}"
    message = (
        f"{LANGUAGES.get(code or '', 'Lao, Khmer or Burmese')} without spaces between the words, so whole clauses "
        f"would be taken for words. {fix}"
    )
    if share > _MOSTLY and not plan.is_addition:
        raise W2VError(f"The text looks like {message}")
    warn(f"Part of the text is {message}")
