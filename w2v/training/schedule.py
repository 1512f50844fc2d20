"""Cut a corpus into chunks of work, each with its rates and its seed.

The spool is read in *spans*, taken in random order, a *block* of them at a time. A block is cut into *pieces*
and shuffled, since vectors come out better when the topic changes often. A *chunk* is a run of those pieces.
Each span is read with a margin, so that the windows of the words at its edges are whole.
"""

from collections.abc import Iterator
from itertools import chain, islice

import numpy as np

from w2v.corpus.id_file import END, IdFile
from w2v.engines.decay import WeightDecay
from w2v.engines.task import PIECE, Chunk, Chunking
from w2v.support.threads import ahead

SPAN = 16 * PIECE
FINAL_RATE = 1e-4  # as a share of the first


class Schedule:
    """A schedule follows from (seed, epoch, chunk) alone, so training can go on from any chunk."""

    def __init__(
        self,
        spool: IdFile,
        *,
        epochs: int,
        lr: float,
        seed: int,
        margin: int,
        chunking: Chunking,
        last_lr: float = 0,
        decay: WeightDecay | None = None,
        readers: int = 0,
    ) -> None:
        self._readers = readers  # threads that read the next blocks meanwhile
        self._spool, self._epochs, self._seed, self._decay = spool, epochs, seed, decay
        self._last_lr, self._fall = last_lr, lr - last_lr
        spans = -(-spool.size // SPAN)
        self._blocks = -(-spool.size // chunking.block)
        self._margin = min(margin, spool.size)
        if self._blocks > 1 and self._margin > SPAN // 2:  # keep the margins from swelling a block
            self._blocks = min(spans, -(-spans * (SPAN + 2 * self._margin) // (2 * chunking.block)))
        self._chunks_in_block = max(1, -(-spool.size // max(chunking.chunk, PIECE) // max(self._blocks, 1)))
        self.per_epoch = self._blocks * self._chunks_in_block
        self.length = epochs * self.per_epoch
        self._whole: tuple[np.ndarray, np.ndarray] | None = None

    def chunks(self, first: int = 0, stop: int | None = None) -> Iterator[Chunk]:
        stop, size = self.length if stop is None else stop, self._chunks_in_block
        wanted = self._spans(range(first // size, -(-stop // size)))
        is_worth_it = self._readers and self._blocks > 1
        blocks = (
            ahead(self._block, wanted, self._readers, most=self._readers) if is_worth_it else map(self._block, wanted)
        )
        return islice(chain.from_iterable(blocks), first % size, first % size + max(stop - first, 0))

    def _spans(self, numbers: range) -> Iterator[tuple[int, np.ndarray]]:
        """Yield each of these blocks of the run, with where its spans start."""
        for number in numbers:
            epoch, block = divmod(number, self._blocks)
            if block == 0 or number == numbers.start:
                spans = np.random.default_rng([self._seed, epoch]).permutation(
                    np.arange(0, self._spool.size, SPAN, dtype=np.int64)
                )
            yield number, np.sort(spans[block :: self._blocks])

    def _block(self, wanted: tuple[int, np.ndarray]) -> Iterator[Chunk]:
        (epoch, block), size = divmod(wanted[0], self._blocks), self._chunks_in_block
        ids, pieces = self._read(wanted[1])
        random = np.random.default_rng([self._seed, epoch, block + 1])
        pieces, seeds = pieces[random.permutation(len(pieces))], random.integers(2**63, size=size).tolist()
        done = (epoch + (block + np.arange(len(pieces)) / len(pieces)) / self._blocks) / self._epochs
        rates = (self._last_lr + self._fall * np.maximum(1 - done, FINAL_RATE)).astype(np.float32)

        def chunk(part: int) -> Chunk:
            share, number = slice(len(pieces) * part // size, len(pieces) * (part + 1) // size), wanted[0] * size + part
            decay = self._decay.between(number, number + 1, self.length) if self._decay else ()
            return Chunk(ids, pieces[share], rates[share], seeds[part], decay)

        return map(chunk, range(size))

    def _read(self, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        size = self._spool.size
        if self._blocks > 1:
            return self._read_spans(starts, np.minimum(starts + SPAN, size))
        self._whole = self._whole or self._read_spans(np.array([0]), np.array([size]))
        return self._whole

    def _read_spans(self, starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lows, highs = np.maximum(starts - self._margin, 0), np.minimum(stops + self._margin, self._spool.size)
        ends = np.cumsum(highs - lows + 1)  # where the END after each span goes
        ids = np.empty(ends[-1] + 1, np.int32)
        ids[0] = ids[ends] = END
        self._spool.read_runs(ids, ends - (highs - lows), lows, highs - lows)
        edges = np.minimum(starts[:, None] + np.arange(0, (stops - starts).max() + PIECE, PIECE), stops[:, None])
        edges += (ends - highs)[:, None]
        pieces = np.stack([edges[:, :-1].ravel(), edges[:, 1:].ravel()], axis=1)
        return ids, pieces[pieces[:, 0] < pieces[:, 1]]
