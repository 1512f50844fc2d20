"""Hierarchical softmax uses a binary tree. Words are its leaves, and each inner node owns a row of `w_tree`."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from w2v.errors import W2VError

ROOT = -1  # the root's link
MAX_DEPTH = 128  # no Huffman tree of 64-bit counts is deeper


class Tree(NamedTuple):
    """A tree is stored as a *link* from each node to its parent: 2 * parent + bit, where the bit names the branch.

    The most used inner nodes come first.
    """

    leaves: np.ndarray  # (words,) int32: each word's link
    inner: np.ndarray  # (nodes,) int32: each inner node's link

    def of_words(self, rows: np.ndarray) -> "Tree":
        return Tree(self.leaves[rows], self.inner)

    def paths(self, words: np.ndarray) -> np.ndarray:
        """Return (words, depth): each word's links from its own upwards, and then ROOT as padding."""
        levels = list(self._climb(self.leaves[words]))
        paths = np.full((len(words), len(levels)), ROOT)
        for level, (climbers, links) in enumerate(levels):
            paths[climbers, level] = links
        return paths

    def uses(self, counts: np.ndarray) -> np.ndarray:
        """Return the summed counts of the words below each inner node."""
        total = np.zeros(len(self.inner))
        for climbers, links in self._climb(self.leaves):
            total += np.bincount(links >> 1, counts[climbers], len(total))
        return total

    def check(self) -> None:
        """Raise unless every link leads to the root. The kernels do not check."""
        links = np.concatenate(self)
        inside = self.leaves.min(initial=0) >= 0 and links.min() >= ROOT and links.max() < 2 * len(self.inner)
        if not inside or self._depths().max() > MAX_DEPTH:
            raise W2VError("The model's tree for hierarchical softmax is damaged. Copy it again, or train it anew.")

    def grafted(self, counts: np.ndarray) -> tuple["Tree", np.ndarray]:
        """Return a tree with leaves for new words, where they lengthen the paths least, and each old node's new index.

        `counts` are of all words, old ones first. The old nodes keep their meaning, and so do their rows of `w_tree`.
        """
        words, nodes = len(self.leaves), len(self.inner)
        self.check()
        if len(counts) == words:
            return self, np.arange(nodes)
        old, new = counts[:words], counts[words:]
        spot = np.argmin(np.append(old, self.uses(old)) + new.sum() * self._depths())
        twig = huffman(np.append(new, new.sum() + 1))  # the last leaf is a child of the root, and stands for the spot
        links, leaves, inner = np.concatenate(self), twig.leaves + 2 * nodes, twig.inner + 2 * nodes
        inner[0], links[spot] = links[spot], leaves[-1]
        tree = Tree(np.append(links[:words], leaves[:-1]), np.append(links[words:], inner))
        tree.check()
        places = np.argsort(np.argsort(-tree.uses(counts), kind="stable"))
        return tree.renumbered(places), places[:nodes]

    def renumbered(self, places: np.ndarray) -> "Tree":
        """Return the same tree, in which inner node j has become places[j]."""
        leaves, inner = (
            np.where(links == ROOT, ROOT, 2 * places[links >> 1] + links % 2).astype(np.int32) for links in self
        )
        return Tree(leaves, inner[np.argsort(places)])

    def _depths(self) -> np.ndarray:
        """Return the depths of the leaves, and then of the inner nodes."""
        depths = np.zeros(len(self.leaves) + len(self.inner), np.int64)
        for climbers, _ in self._climb(np.concatenate(self)):
            depths[climbers] += 1
        return depths

    def _climb(self, links: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield, for each level upwards, which of these links are still below the root, and where they have got to."""
        climbers = np.arange(len(links))
        for _ in range(MAX_DEPTH + 1):
            climbers, links = climbers[links != ROOT], links[links != ROOT]
            if not len(links):
                return
            yield climbers, links
            links = self.inner[links >> 1]


def huffman(counts: np.ndarray) -> Tree:
    """Join the two rarest again and again, so that common words get short paths. A single word hangs from a root."""
    order, nodes = np.argsort(counts, kind="stable"), max(len(counts) - 1, 1)
    waiting = [*counts[order].tolist(), np.inf]
    sums, leaves, inner = [np.inf] * nodes, [0] * len(counts), [ROOT] * nodes
    leaf, node = 0, nodes - 1  # nodes are made from the last row back, each at least as busy as the one before
    for parent in reversed(range(len(counts) - 1)):
        total = 0.0
        for link in (2 * parent, 2 * parent + 1):
            if waiting[leaf] <= sums[node]:
                leaves[leaf], total, leaf = link, total + waiting[leaf], leaf + 1
            else:
                inner[node], total, node = link, total + sums[node], node - 1
        sums[parent] = total
    return Tree(np.array(leaves, np.int32)[np.argsort(order)], np.array(inner, np.int32))
