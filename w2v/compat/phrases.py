"""This module finds phrases by gensim's rules: pairs of words, with any connector words between them, that pass a
score.
"""

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np

from w2v.compat.arguments import in_gensims_terms, note_needless, require_default
from w2v.compat.saving import write_to
from w2v.errors import W2VError
from w2v.formats import pickles
from w2v.formats.gensim import damaged
from w2v.formats.safetensors import parse_tensors, write_tensors
from w2v.io.open import open_bytes

ENGLISH_CONNECTOR_WORDS = frozenset("a an the and or at by for from in of on to with without".split())  # noqa: SIM905
FORMAT_VERSION = 1
_KEY = "w2v-phrases"
Sentence = Sequence[str]


def original_scorer(
    worda_count: int, wordb_count: int, bigram_count: int, len_vocab: int, min_count: int, corpus_word_count: int
) -> float:
    """Score a pair as Mikolov et al. 2013 do."""
    return (bigram_count - min_count) / (worda_count * wordb_count) * len_vocab


def npmi_scorer(
    worda_count: int, wordb_count: int, bigram_count: int, len_vocab: int, min_count: int, corpus_word_count: int
) -> float:
    """Score a pair by its normalised pointwise mutual information, from -1 to 1."""
    if bigram_count < min_count:
        return -math.inf
    a, b, both = (count / corpus_word_count for count in (worda_count, wordb_count, bigram_count))
    return math.log(both / (a * b)) / -math.log(both)


_SCORERS = {"default": original_scorer, "npmi": npmi_scorer}


class _Joiner:
    delimiter: str
    connector_words: frozenset[str]
    threshold: float

    def __getitem__(self, sentence: Any) -> Any:
        """Return a sentence with its phrases joined; or for a corpus, one that joins them as it is read."""
        if isinstance(sentence, str):
            raise TypeError("A sentence must be a list of tokens. Split it, as in text.split().")
        head = list(islice(items := iter(sentence), 1))
        whole = chain(head, items) if items is sentence else sentence
        if head and not isinstance(head[0], str):
            return _Joined(self, whole)
        return [token for token, _ in self.analyze_sentence(whole)]

    def score_candidate(self, word_a: str, word_b: str, in_between: Sentence) -> tuple[str, float] | tuple[None, None]:
        """Return the phrase and its score, if that is above the threshold."""
        phrase = self.delimiter.join([word_a, *in_between, word_b])
        score = self._score(word_a, word_b, phrase)
        return (phrase, score) if score > self.threshold else (None, None)

    def analyze_sentence(self, sentence: Iterable[str]) -> Iterator[tuple[str, float | None]]:
        """Yield each token, with its score if it is a phrase. Joining goes from the left."""
        held: list[str] = []  # a word, and the connectors after it
        for word in sentence:
            if word in self.connector_words:
                if held:
                    held.append(word)
                else:
                    yield word, None
            elif (
                held
                and (score := self._score(held[0], word, phrase := self.delimiter.join([*held, word]))) > self.threshold
            ):
                yield phrase, score
                held = []
            else:
                for waiting in held:
                    yield waiting, None
                held = [word]
        yield from ((waiting, None) for waiting in held)

    def find_phrases(self, sentences: Iterable[Sentence]) -> dict[str, float]:
        """Return the phrases that these sentences have, with their scores."""
        tokens = chain.from_iterable(map(self.analyze_sentence, sentences))
        return {token: score for token, score in tokens if score is not None}

    def save(
        self,
        fname_or_handle: Any,
        separately: Any = None,
        sep_limit: int | None = None,
        ignore: Any = (),
        pickle_protocol: int | None = None,
    ) -> None:
        """Write a safetensors file that holds JSON. It is no pickle, so gensim cannot open it."""
        note_needless(
            separately=(separately, None), sep_limit=(sep_limit, None), pickle_protocol=(pickle_protocol, None)
        )
        require_default("ignore", tuple(ignore or ()), (), "phrases are saved whole")
        state = {name: value for name, value in vars(self).items() if name in _FIELDS}
        state["connector_words"] = sorted(self.connector_words)
        if "scoring" in state:
            state["scoring"] = next((name for name, scorer in _SCORERS.items() if scorer is state["scoring"]), None)
            if state["scoring"] is None:
                raise ValueError("A scoring= function of your own cannot be saved. Save the result of freeze().")
        tensors = {"state": np.frombuffer(json.dumps(state, default=float).encode(), np.uint8)}
        with in_gensims_terms():
            write_to(
                fname_or_handle, lambda path: write_tensors(path, tensors, _KEY, {"format_version": FORMAT_VERSION})
            )

    @classmethod
    def load(cls, fname: Any, mmap: str | None = None) -> Any:
        """Open what `save` wrote, or gensim's own file, of which no code is run. The result has the saved class.

        Phrases have no arrays to map, so `mmap` changes nothing, as in gensim.
        """
        with in_gensims_terms():
            with open_bytes(fname) as file:
                content = file.read()
            try:
                state = (
                    _from_gensim(content, str(fname))
                    if content[:1] == b"\x80" and content[8:9] != b"{"
                    else _from_ours(content, str(fname))
                )
                model = Phrases(scoring="default") if "vocab" in state else FrozenPhrases(Phrases())
                vars(model).update(
                    {name: kind(state[name]) for name, kind in _FIELDS.items() if name in state and name in vars(model)}
                )
            except pickles.MALFORMED as error:
                raise damaged(str(fname), error) from None
        return model

    def _score(self, word_a: str, word_b: str, phrase: str) -> float:
        raise NotImplementedError


class Phrases(_Joiner):
    """Learns which words belong together. `phrases[sentence]` joins them, and takes a whole corpus too.

    `scoring` is "default", "npmi" or a function. Past `max_vocab_size` counts, the rarest are forgotten.
    """

    def __init__(
        self,
        sentences: Iterable[Sentence] | None = None,
        min_count: int = 5,
        threshold: float = 10.0,
        max_vocab_size: int = 40_000_000,
        delimiter: str = "_",
        progress_per: int = 10_000,
        scoring: str | Callable[..., float] = "default",
        connector_words: Iterable[str] = frozenset(),
    ) -> None:
        note_needless(progress_per=(progress_per, 10_000))
        if not callable(scoring) and scoring not in _SCORERS:
            raise ValueError(f"scoring must be 'default', 'npmi' or a function, not {scoring!r}.")
        if min_count < 1 or (scoring == "default" and threshold <= 0) or (scoring == "npmi" and abs(threshold) > 1):
            raise ValueError("min_count must be at least 1, and threshold above 0, or from -1 to 1 with npmi.")
        if not isinstance(delimiter, str):
            raise TypeError("Since gensim 4.0, delimiter= is a string, not bytes.")
        self.min_count, self.threshold, self.max_vocab_size, self.delimiter = (
            min_count,
            threshold,
            max_vocab_size,
            delimiter,
        )
        self.scoring = scoring if callable(scoring) else _SCORERS[scoring]
        self.connector_words, self.corpus_word_count, self.min_reduce = frozenset(connector_words), 0, 1
        self.vocab: Counter[str] = Counter()
        if sentences is not None:
            self.add_vocab(sentences)

    def add_vocab(self, sentences: Iterable[Sentence]) -> None:
        """Count the words and pairs of more sentences."""
        join, connectors = self.delimiter.join, self.connector_words
        for sentence in map(list, sentences):
            self.corpus_word_count += len(sentence)
            if connectors:
                places = [at for at, word in enumerate(sentence) if word not in connectors]
                self.vocab.update(
                    [sentence[at] for at in places] + [join(sentence[a : b + 1]) for a, b in pairwise(places)]
                )
            else:
                self.vocab.update(chain(sentence, map(join, pairwise(sentence))))
            if len(self.vocab) > self.max_vocab_size:
                self.vocab = Counter({token: n for token, n in self.vocab.items() if n >= self.min_reduce})
                self.min_reduce += 1

    def export_phrases(self) -> dict[str, float]:
        """Return every phrase that passes the threshold, with its score."""
        split = ((token, token.split(self.delimiter)) for token in self.vocab)
        scores = ((token, self._score(words[0], words[-1], token)) for token, words in split if len(words) > 1)
        return {token: score for token, score in scores if score > self.threshold}

    def freeze(self) -> "FrozenPhrases":
        """Return only the phrases, which is far smaller, and cannot learn any more."""
        return FrozenPhrases(self)

    def _score(self, word_a: str, word_b: str, phrase: str) -> float:
        count = self.vocab.get
        if not ((both := count(phrase)) and (a := count(word_a)) and (b := count(word_b))):
            return -math.inf
        return self.scoring(
            worda_count=a,
            wordb_count=b,
            bigram_count=both,
            len_vocab=len(self.vocab),
            min_count=self.min_count,
            corpus_word_count=self.corpus_word_count,
        )


class FrozenPhrases(_Joiner):
    """These are the phrases that a `Phrases` has found, in `phrasegrams`. `Phraser` is its old name."""

    def __init__(self, phrases_model: Phrases) -> None:
        self.threshold, self.delimiter = phrases_model.threshold, phrases_model.delimiter
        self.connector_words, self.phrasegrams = phrases_model.connector_words, phrases_model.export_phrases()

    def _score(self, word_a: str, word_b: str, phrase: str) -> float:
        return self.phrasegrams.get(phrase, -math.inf)


Phraser = FrozenPhrases


class _Joined:
    def __init__(self, joiner: _Joiner, corpus: Any) -> None:
        self._joiner, self._corpus = joiner, corpus

    def __iter__(self) -> Iterator[list[str]]:
        return map(self._joiner.__getitem__, self._corpus)

    def __len__(self) -> int:
        return len(self._corpus)

    def __getitem__(self, index: Any) -> Any:
        return self._joiner[self._corpus[index]]


_FIELDS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("min_count", "max_vocab_size", "min_reduce", "corpus_word_count"), int),
    "threshold": float,
    "delimiter": str,
    "connector_words": frozenset,
    "scoring": _SCORERS.__getitem__,
    "vocab": Counter,
    "phrasegrams": dict,
}


def _from_ours(content: bytes, name: str) -> dict[str, Any]:
    file = parse_tensors(content, _KEY, name=name)
    if file.metadata["format_version"] > FORMAT_VERSION:
        raise W2VError(f"{name} has a newer format than this w2v reads. Upgrade w2v to open it.")
    file.verify()
    return dict(json.loads(file.arrays["state"].tobytes()))


def _from_gensim(content: bytes, name: str) -> dict[str, Any]:
    """Read gensim's saved phrases. Before version 4, words were bytes, and a frozen phrase was a tuple of them."""

    def text(value: Any) -> str:
        value = pickles.plain(value)
        return value.decode() if isinstance(value, bytes) else str.__str__(value)

    def number(value: Any) -> Any:
        value = pickles.plain(value[-1] if isinstance(value, tuple) else value)
        return value if type(value) is int else float(value)

    saved = pickles.attributes(pickles.parse(content))
    if not saved.keys() & {"vocab", "phrasegrams"} or "threshold" not in saved:
        raise W2VError(f"{name} is a pickle, but not of gensim's Phrases.")
    state = {key: number(saved[key]) for key, kind in _FIELDS.items() if kind in (int, float) and key in saved}
    state["delimiter"] = delimiter = text(saved["delimiter"])
    if connectors := saved.get("connector_words", saved.get("common_terms")):
        state["connector_words"] = [
            text(word) for word in (connectors.args[0] if connectors.args else connectors.items)
        ]
    if "phrasegrams" in saved:
        found = (
            (key if isinstance(key, tuple) else [key], score) for key, score in pickles.pairs(saved["phrasegrams"])
        )
        return state | {"phrasegrams": {delimiter.join(map(text, words)): number(score) for words, score in found}}
    scorer = saved.get("scoring", "default")
    scorer = (
        scorer.name.removesuffix("_scorer").replace("original", "default")
        if isinstance(scorer, pickles.Thing)
        else text(scorer)
    )
    if scorer not in _SCORERS:
        raise W2VError(
            f"{name} has a scoring= function of its own, which w2v will not run. Save its freeze() in gensim."
        )
    return state | {
        "scoring": scorer,
        "vocab": {text(word): int(number(n)) for word, n in pickles.pairs(saved["vocab"])},
    }
