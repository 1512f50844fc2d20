"""Which rows a model has seen before. It keeps short hashes of them, and never their text."""

import base64
import hashlib
from dataclasses import dataclass

from w2v.errors import W2VError
from w2v.gpt.finetuning.examples import Example
from w2v.io.tables.values import caseless_key

HASH_BYTES = 8


@dataclass(frozen=True)
class Seen:
    """The hashes of some rows, and of their single texts. Labels, case, spaces and the texts' order do not count."""

    hashes: frozenset[bytes]

    @classmethod
    def of(cls, examples: list[Example]) -> "Seen":
        return cls(frozenset(_hash(texts) for example in examples for texts in [example.texts, *_parts(example)]))

    @classmethod
    def unpack(cls, packed: str) -> "Seen":
        data = base64.b64decode(packed, validate=True)
        return cls(frozenset(data[at : at + HASH_BYTES] for at in range(0, len(data), HASH_BYTES)))

    def pack(self) -> str:
        return base64.b64encode(b"".join(sorted(self.hashes))).decode()

    def has_row(self, example: Example) -> bool:
        return _hash(example.texts) in self.hashes

    def has_a_text(self, example: Example) -> bool:
        return any(_hash(texts) in self.hashes for texts in _parts(example))

    def new_rows(self, examples: list[Example]) -> list[Example]:
        """Leave out the rows that were seen, and refuse if that leaves none."""
        new = [example for example in examples if not self.has_row(example)]
        if examples and not new:
            raise W2VError(
                f"{examples[0].place}: this row and all the others are training rows too, so their score would say "
                "nothing about new ones. Score rows that are kept out of training."
            )
        return new


def _parts(example: Example) -> list[list[str]]:
    """List each text of a pair, or the context and the question. Answers such as "none" recur, and are left out."""
    return [[text] for text in example.texts[:2] if text]


def _hash(texts: list[str]) -> bytes:
    key = "\n".join(sorted(caseless_key(text).replace(" ", "") for text in texts))
    return hashlib.blake2b(key.encode(errors="surrogatepass"), digest_size=HASH_BYTES).digest()
