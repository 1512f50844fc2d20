"""Train word2vec vectors on your own text, and ask them questions."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from w2v.errors import W2VError, W2VWarning
    from w2v.training.api import train
    from w2v.vectors import Vectors, load

__all__ = ["Vectors", "W2VError", "W2VWarning", "load", "train"]
__version__ = "0.1.0"

# Imported on first use, so that a query never pays for the trainer's compiler.
_HOMES = {
    "Vectors": "w2v.vectors",
    "W2VError": "w2v.errors",
    "W2VWarning": "w2v.errors",
    "load": "w2v.vectors",
    "train": "w2v.training.api",
}


def __getattr__(name: str) -> Any:
    if name == "gpt":
        return importlib.import_module("w2v.gpt")
    if name not in _HOMES:
        raise AttributeError(f"module 'w2v' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
