"""What to say beside a score about the rows behind it. Free of heavy imports, because the commands read it."""

from collections.abc import Mapping
from typing import Any

_REMARKS = {
    "copies": "Left out as copies of training rows: {:,} more.",
    "unknown_labels": "Counted as wrong, for a label that training lacked: {:,}.",
    "cut": "Cut to fit: {:,}.",
    "shared_text": "With one text that a training row has too: {:,}.",
    "chose_epoch": "Used to choose the best epoch, so that new rows may score a little lower: {:,}.",
}


def remarks(counts: Mapping[str, Any]) -> list[str]:
    """Give a sentence for each count that is above zero."""
    return [remark.format(counts[name]) for name, remark in _REMARKS.items() if counts.get(name)]
