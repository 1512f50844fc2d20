"""The four input transformations (section 3.3 of the paper): an example's texts become sequences of ids."""

from dataclasses import dataclass

from tokenizers import Tokenizer

from w2v.gpt.model import bpe

SPECIAL_TOKENS = 3

Ids = list[int]


@dataclass(frozen=True)
class Transformation:
    task: str
    start: int  # ⟨s⟩, $ and ⟨e⟩ take the three ids after the vocabulary, so no text can spell them
    max_length: int

    def encode(self, tokenizer: Tokenizer, examples: list[list[str]]) -> tuple[list[list[Ids]], list[int]]:
        """Each example's sequences, and the indices of the examples that had to be cut."""
        # BPE joins a space to the word after it, so with one the first word is spelled like any other.
        ids = iter(bpe.encode(tokenizer, [f" {text}" if text else "" for texts in examples for text in texts]))
        sequences, cut = [], []
        for index, texts in enumerate(examples):
            whole = [next(ids) for _ in texts]
            fitted = self.fit(whole)
            sequences.append(self.sequences(fitted))
            if fitted != whole:
                cut.append(index)
        return sequences, cut

    def sequences(self, texts: list[Ids]) -> list[Ids]:
        start, delimiter, extract = range(self.start, self.start + SPECIAL_TOKENS)
        match self.task, texts:
            case "classify", [text]:
                return [[start, *text, extract]]
            case "entail", [premise, hypothesis]:
                return [[start, *premise, delimiter, *hypothesis, extract]]
            case "similarity", [a, b]:
                return [[start, *a, delimiter, *b, extract], [start, *b, delimiter, *a, extract]]
            case "choice", [context, question, *answers]:
                return [[start, *context, *question, delimiter, *answer, extract] for answer in answers]
        raise ValueError(f"{len(texts)} texts do not make an example of {self.task}")

    def fit(self, texts: list[Ids]) -> list[Ids]:
        """Cut the ends off the longest texts, all to one length, until every sequence fits.

        One length for all keeps similarity symmetric, and gives every answer the same context.
        """
        lengths = [len(text) for text in texts]
        if self.task == "choice":
            lengths[2:] = [max(lengths[2:])]
        room = self.max_length - (2 if self.task == "classify" else 3)
        for left, length in zip(range(len(lengths), 0, -1), sorted(lengths), strict=True):
            if length * left > room:
                return [text[: room // left] for text in texts]
            room -= length
        return texts
