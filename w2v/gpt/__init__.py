"""GPT-1 (Radford et al. 2018): pre-train a decoder on plain text, then fine-tune it on a task."""

import importlib
from typing import TYPE_CHECKING, Any

from w2v.errors import require

if TYPE_CHECKING:
    from w2v.gpt.finetuning import finetune
    from w2v.gpt.language_model import LanguageModel
    from w2v.gpt.loading import load
    from w2v.gpt.pretraining import pretrain
    from w2v.gpt.task_model import TaskModel

__all__ = ["LanguageModel", "TaskModel", "finetune", "load", "pretrain"]

# Imported on first use, so that `--help` never pays for PyTorch.
_HOMES = {
    "LanguageModel": "language_model",
    "TaskModel": "task_model",
    "finetune": "finetuning",
    "load": "loading",
    "pretrain": "pretraining",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'w2v.gpt' has no attribute {name!r}")
    for module in ("torch", "tokenizers"):
        require(module, "gpt")
    return getattr(importlib.import_module(f"w2v.gpt.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
