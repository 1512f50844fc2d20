"""This package implements GPT-1 (Radford et al. 2018): pre-train a decoder on text, then fine-tune it on a task."""

from typing import TYPE_CHECKING, Any

import lazy_loader

from w2v.support.importing import require

if TYPE_CHECKING:
    from w2v.gpt.finetuning.api import finetune
    from w2v.gpt.finetuning.task_model import TaskModel
    from w2v.gpt.loading import load
    from w2v.gpt.model.language_model import LanguageModel
    from w2v.gpt.pretraining.api import pretrain

__all__ = ["LanguageModel", "TaskModel", "finetune", "load", "pretrain"]

# Each name is imported on first use, so that `--help` never pays for PyTorch.
_import_name, __dir__, _ = lazy_loader.attach(
    __name__,
    submod_attrs={
        "finetuning.api": ["finetune"],
        "finetuning.task_model": ["TaskModel"],
        "loading": ["load"],
        "model.language_model": ["LanguageModel"],
        "pretraining.api": ["pretrain"],
    },
)


def __getattr__(name: str) -> Any:
    """Import a public name, or say how to install the extra that it needs."""
    if name in __all__:
        for module in ("torch", "tokenizers", "safetensors"):
            require(module, "gpt")
    return _import_name(name)
