"""How a share of the changes goes to another worker, and its answer comes back.

Ray puts an object of up to 100 KB into the call itself, and a larger one into its object store. From another node's
store, an object takes several more messages to fetch. So a middling share is cut into pieces that go with the call.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

Share = Sequence[np.ndarray]  # of w_in, and of w_out unless they are tied
MESSAGE_BYTES = 95_000  # the most that goes with a call
STORED = 1_000_000  # bytes of a share that goes whole through the store
ENVELOPE, STORED_ENVELOPE = 800, 4500  # bytes that Ray adds to each, as measured between nodes


def send(peer: Any, *heading: Any, share: Share) -> list[Any]:
    """Ask a worker to merge. Returns references to the pieces of its answer, which has the same shape."""
    pieces = split(share)
    answer = peer.merge.options(num_returns=len(pieces)).remote(*heading, *pieces)
    return answer if len(pieces) > 1 else [answer]


def split(share: Share) -> list[Share]:
    count = _count_pieces(share)
    return list(zip(*(np.array_split(part, count) for part in share), strict=True))


def joined(pieces: Sequence[Share]) -> Share:
    return pieces[0] if len(pieces) == 1 else [np.concatenate(parts) for parts in zip(*pieces, strict=True)]


def bytes_on_the_wire(share: Share) -> int:
    return _size(share) + (STORED_ENVELOPE if _size(share) >= STORED else ENVELOPE * _count_pieces(share))


def _count_pieces(share: Share) -> int:
    return 1 if _size(share) >= STORED else max(1, math.ceil(_size(share) / MESSAGE_BYTES))


def _size(share: Share) -> int:
    return sum(part.nbytes for part in share)
