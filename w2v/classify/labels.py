"""Labels that are written in several ways, such as Billing and billing, or 1 and 1.0, are one label."""

from collections import Counter
from collections.abc import Iterable

from w2v.errors import inform
from w2v.io.tables.values import caseless_key


class Spellings:
    """This counts how often each label is written in each way."""

    def __init__(self) -> None:
        self._counts, self._keys = Counter[str](), dict[str, str]()

    def add(self, labels: Iterable[str], count: int = 1) -> list[str]:
        """Count the labels of one row, and return their distinct keys."""
        keys = []
        for label in labels:
            if label not in self._keys:
                self._keys[label] = caseless_key(label)
            self._counts[label] += count
            keys.append(self._keys[label])
        return list(dict.fromkeys(keys))

    def commonest(self) -> dict[str, str]:
        """Return the commonest spelling for each key. A tie goes by the alphabet, so the rows' order does not count."""
        names: dict[str, str] = {}
        for label in sorted(self._counts, key=lambda label: (-self._counts[label], label)):
            names.setdefault(self._keys[label], label)
        return names

    def announce(self, names: dict[str, str]) -> None:
        """Tell the user which spellings are read as another, given the name for each key."""
        others = [label for label, _ in self._counts.most_common() if label != names[self._keys[label]]]
        if others:
            shown = ", ".join(f"{label[:40]!r} as {names[self._keys[label]][:40]!r}" for label in others[:3])
            more = f", and {len(others) - 3:,} more" if len(others) > 3 else ""
            inform(f"Spellings of the same label count as one: {shown}{more}.")
