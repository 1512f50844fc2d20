"""This module exports a model as a table of tokens, whose plain mean points where `embed`'s vector of a text does.

Other programs only look a token up. So all that `embed` falls back on, such as another case, gets a row of its own.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from w2v.errors import inform
from w2v.formats.model2vec import write_folder
from w2v.io.paths import StrPath
from w2v.model.model import Model
from w2v.query.embed import tokenizer_for
from w2v.query.lexicon import Lexicon, fold
from w2v.text.tokenizer import Tokenizer
from w2v.text.tokenizer_json import check_exportable, tokenizer_json


def export_model2vec(path: StrPath, model: Model, whole: Model, *, force: bool) -> None:
    """Write model2vec's folder. `whole` is the model before any words were dropped, with any attachment."""
    lexicon = Lexicon(model)
    tokenizer, words = tokenizer_for(lexicon, None), list(model.words)
    check_exportable(tokenizer)
    whole.verify()
    if tokenizer.name == "words" and tokenizer.keep_case and all(word == word.lower() for word in words):
        tokenizer = replace(tokenizer, keep_case=False)
    forms = dict.fromkeys(whole.attachment.terms() if whole.attachment else [])
    forms |= dict.fromkeys([] if model.has_ids or lexicon.stemmer else _other_spellings(words, tokenizer))
    forms = dict.fromkeys(form for form in forms if form not in lexicon and len(form.split()) == 1)
    others = {form: row for form, row in zip(forms, lexicon.rows_in_text(list(forms)), strict=True) if row is not None}
    phrases = [phrase for phrase in _phrase_texts(tokenizer) if phrase not in lexicon]

    vectors = model.vectors if model.weights is None else model.vectors * model.weights[:, None]
    sums = np.zeros((len(phrases) + 1, model.dim), np.float32)  # the last is for unknown words
    for at, phrase in enumerate(phrases):
        tokens = tokenizer.split(phrase)
        parts = lexicon.parts_of(tokens) if model.weights is None else lexicon.rows_in_text(tokens)
        sums[at] = vectors[[part for part in parts if isinstance(part, int)]].sum(axis=0)
    table = np.concatenate([vectors, vectors[list(others.values())], sums])
    write_folder(path, table, tokenizer_json(tokenizer, [*words, *others], phrases), model, force=force)

    if model.subwords:
        inform("The model2vec format has no place for subwords, so a word that the model lacks is skipped there.")
    if whole.attachment:
        inform(f"The model2vec format has only what makes a text's vector, and no place for {whole.attachment.kind}.")


def _other_spellings(words: Sequence[str], tokenizer: Tokenizer) -> Iterator[str]:
    """Yield the usual spellings that fold to the same as a word: its other cases, and ß for ss."""
    for word in words:
        yield fold(word)
        parts = word.split("ss")
        yield from ("ss".join(parts[:at]) + "ß" + "ss".join(parts[at:]) for at in range(1, len(parts)))
        if tokenizer.keep_case or tokenizer.name == "whitespace":
            yield from (word.lower(), word.capitalize(), word.upper())


def _phrase_texts(tokenizer: Tokenizer) -> list[str]:
    """Return the runs of words that must be looked up whole, with spaces between them.

    A listed phrase is joined before a learned one that begins earlier. So where the two overlap, they make one run.
    """
    listed, starting = {tokenizer.spell(phrase): phrase for phrase in tokenizer.listed}, defaultdict(list)
    for phrase in tokenizer.listed:
        starting[phrase[0]].append(phrase)
    learned = [tuple(word for token in phrase for word in listed.get(token, (token,))) for phrase in tokenizer.learned]
    overlaps = [phrase[:-1] + later for phrase in learned for later in starting.get(phrase[-1], ())]
    return list(dict.fromkeys(map(" ".join, [*tokenizer.listed, *learned, *overlaps])))
