"""Divide a corpus among several readers, so that each word is read by exactly one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice

from w2v.corpus.batches import Batch, packed, texts_in
from w2v.corpus.count import whole_tokens
from w2v.corpus.read import Reader
from w2v.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class Shard:
    """A shard is one reader's part of the corpus."""

    index: int
    readers: int
    whole: tuple[int, ...]  # the files that this reader has to itself
    split: tuple[int, ...]  # those that all readers open, to take a slice of each block

    def read(self, reader: Reader, tokenizer: Tokenizer) -> Iterator[Batch]:
        """Yield this reader's part of the corpus."""
        whole, split = (
            replace(reader, sources=[reader.sources[n] for n in numbers], is_share=len(numbers) < len(reader.sources))
            for numbers in (self.whole, self.split)
        )
        if reader.gives_tokens:
            lists = (text.content for text in texts_in(split.read()))
            yield from (Batch(data, are_tokens=True) for data in packed(islice(lists, self.index, None, self.readers)))
            return
        yield from whole.read()
        yield from map(Batch, self.slices(whole_tokens(chain(split.read(), [Batch(b"\n")]), tokenizer)))

    def slices(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """Yield this reader's slice of each block, cut at line ends, or between words if one line fills the block.

        The blocks must end between words.
        """
        for block in blocks:
            start, stop = (_cut(block, len(block) * n // self.readers) for n in (self.index, self.index + 1))
            yield block[start:stop] + b"\n"


def deal(sizes: Sequence[int], readers: int, *, split_all: bool = False) -> list[Shard]:
    """Give each file to the reader that has least so far. A file too large to deal out evenly is split."""
    split = tuple(n for n, size in enumerate(sizes) if split_all or size > sum(sizes) / readers / 4)
    whole: list[list[int]] = [[] for _ in range(readers)]
    loads = [0] * readers
    for n in sorted(set(range(len(sizes))) - set(split), key=lambda n: (-sizes[n], n)):
        least = loads.index(min(loads))
        whole[least].append(n)
        loads[least] += sizes[n]
    return [Shard(index, readers, tuple(sorted(files)), split) for index, files in enumerate(whole)]


def _cut(block: bytes, near: int) -> int:
    """Return the first offset from `near` on at which the block may be cut."""
    if near in (0, len(block)):
        return near
    one_line = len(block) > 1 << 16 and b"\n" not in block.strip()
    return block.find(b" " if one_line else b"\n", near - 1) + 1 or len(block)
