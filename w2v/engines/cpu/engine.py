"""Lay out the weights for the traced code, and call it."""

from dataclasses import replace

import numpy as np

from w2v.corpus.id_file import END
from w2v.engines.cpu.arrays import BATCH, Network, OrderedContext, Scratch, SoftmaxTree, TiedWeights
from w2v.engines.cpu.hot_rows import USES, HotRows, merge_tiers
from w2v.engines.cpu.loop import train_pieces
from w2v.engines.cpu.steps import read_loss, start_loss
from w2v.engines.sampling import alias_table, keep_table
from w2v.engines.settings import Settings
from w2v.engines.task import PIECE, Chunk, Chunking, Task
from w2v.errors import inform
from w2v.huffman import huffman
from w2v.jit.simd import aligned

MAX_CROWDING = 0.3  # half of where batches diverge
CHUNK_WORK = 3e8  # floats of rows that a chunk trains: about 30 ms, so that Ctrl-C is answered at once
FEWEST_CHUNKS = 32  # of a run, for each of several threads
_EMPTY_CHUNK = Chunk(np.full(1, END, np.int32), np.zeros((0, 2), np.int64), np.zeros(0, np.float32), 0)


def needs_scalar_steps(task: Task) -> bool:
    """Return whether rows must be trained one at a time: some are frozen, or batches would diverge."""
    return bool((task.settings.negatives and BATCH * task.crowding > MAX_CROWDING) or task.frozen.any())


def announce_steps(task: Task) -> None:
    """Tell the user if the slow, scalar steps will be taken, and why."""
    if needs_scalar_steps(task):
        reason = (
            "Some vectors are frozen" if task.frozen.any() else "One word is very common for this rate and subsampling"
        )
        inform(f"{reason}, so rows are trained one at a time, which is several times slower.")


def chunk_size(task: Task, threads: int = 1) -> int:
    """Choose the number of ids in a chunk. The rate falls, so the chunks in flight must be a small part of the run."""
    size = min(CHUNK_WORK / task.work / (4 if needs_scalar_steps(task) else 1), 1 << 18)
    share = int(task.counts.sum()) * task.settings.epochs / (threads * FEWEST_CHUNKS)
    return int(min(size, max(share, 8 * PIECE)) if threads > 1 else size)


def compile_for(settings: Settings) -> None:
    """Compile the kernels on a toy corpus. An engine of the same sizes starts at once, unless it takes scalar steps."""
    counts = np.ones(1, np.int64)
    tree = huffman(counts) if settings.hierarchical else None
    CpuEngine(Task(replace(settings, lr=0), counts, np.zeros((2, 1), bool), tree), 1)


class CpuEngine:
    def __init__(self, task: Task, threads: int, *, more_inputs: int = 0) -> None:
        """Allocate the weights. w_in gets `more_inputs` extra rows, after the words and the threads' copies."""
        s, words = task.settings, len(task.counts)
        self.threads, self._dim, self._rows, self._frozen = threads, s.dim, task.rows, task.frozen
        self.chunking = Chunking(chunk_size(task, threads))
        announce_steps(task)
        uses = USES // 2 if s.skipgram else USES  # in skip-gram, each is several examples
        sharing = 1 if task.frozen.any() else threads, int(task.counts.sum()) * s.epochs, s.dim, uses
        tiers = merge_tiers(task.kept_shares, *sharing)
        hot, scalar = int(tiers[-1]), needs_scalar_steps(task)
        rows, keep = words + 2 * hot * threads, task.keep
        tree, nodes, hot_nodes = None, 0, 0
        if task.tree:
            (leaves, inner), node_tiers = task.tree, merge_tiers(task.node_shares, *sharing)
            nodes, hot_nodes = len(inner), int(node_tiers[-1])
            leaves = _with_copies(leaves, hot, threads)
            tree = SoftmaxTree(aligned(nodes + 2 * hot_nodes * threads, s.dim), leaves, inner.copy(), node_tiers)
        w_in = aligned(rows + more_inputs, s.dim)
        self.network = Network(
            w_in=w_in,
            w_out=w_in if s.tied else aligned(rows if s.negatives else 0, s.dim),
            keep=keep_table(keep),
            alias=alias_table(task.noise),
            tiers=tiers,
            frozen=_by_row(task.frozen, rows + more_inputs) if scalar else np.zeros((0, 2), bool),
            window=task.reach,
            skipgram=s.skipgram,
            scalar=scalar,
            tree=tree or (),
            shrinks=task.shrinks and not s.ordered,
            order=OrderedContext.of(task.fading, swaps=s.tied) if task.fading else (),
            rates=_with_copies(task.rates, hot, threads) if s.rate_power or s.tied else (),
            tying=TiedWeights(_with_copies(task.offsets, hot, threads), float(s.context_rate)) if s.tied else (),
        )
        self.matrices = (w_in,) if s.tied else (w_in, self.network.w_out)  # with their padding and their copies
        self.scratches = [self._scratch(task) for _ in range(threads)]
        caution = _caution(s, threads)
        self.hot_rows = [
            (HotRows(hot, words + 2 * hot * n, caution), HotRows(hot_nodes, nodes + 2 * hot_nodes * n, caution))
            for n in range(threads)
        ]
        self.train(_EMPTY_CHUNK, 0)  # compile once, before the threads start

    def settle(self) -> None:
        for thread, scratch in enumerate(self.scratches):
            if scratch.age[0]:
                self._loop(thread, _EMPTY_CHUNK, 0, -1)

    def weights(self) -> tuple[np.ndarray, ...]:
        owners = {"w_in": self.network, "w_out": self.network, "w_tree": self.network.tree}
        return tuple(getattr(owners[name], name)[:rows, : self._dim] for name, rows in self._rows.items())

    def train(self, chunk: Chunk, thread: int, pieces: range | None = None) -> tuple[float, int]:
        """Train a chunk, or only these `pieces` of it. Its pieces must be trained in order."""
        scratch, pieces = self.scratches[thread], pieces or range(len(chunk.pieces))
        if pieces.start == 0:
            for shrink in chunk.decay:
                shrink.apply(self.matrices, self._frozen)
        start_loss(scratch)
        examples = self._loop(thread, chunk._replace(decay=()), pieces.start, pieces.stop)
        return read_loss(scratch), examples

    def _scratch(self, task: Task) -> Scratch:
        return Scratch.of(self._dim, task.reach, task.settings.negatives)

    def _loop(self, thread: int, chunk: Chunk, first: int, stop: int) -> int:
        return train_pieces(self.network, self.scratches[thread], *self.hot_rows[thread], chunk, first, stop)


def _caution(settings: Settings, threads: int) -> float:
    """Choose how far threads' changes to a hot row are averaged, and not summed. See HotRows."""
    if settings.tied and settings.ordered:  # a common word's steps are short, and averaged it would lag behind the rest
        return min(max(threads / 128, 0.1), 1.0)
    return 1.0 if settings.ordered else max(1 - 2 / threads, 0.0)  # two ordered matrices overshoot even on two threads


def _by_row(frozen: np.ndarray, rows: int) -> np.ndarray:
    """Turn (2, words) into (rows, 2). The rows after the words are not frozen."""
    return np.pad(frozen.T, ((0, rows - frozen.shape[1]), (0, 0))).copy("C")


def _with_copies(of_words: np.ndarray, hot: int, threads: int) -> np.ndarray:
    """Extend a value for each word to one for each row. The threads' copies of the hot rows follow the words."""
    return np.append(of_words, np.tile(of_words[:hot], 2 * threads))
