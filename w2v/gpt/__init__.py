"""GPT-1 (Radford et al. 2018): pre-train a decoder on plain text, then fine-tune it on a task."""

from types import ModuleType
from typing import TYPE_CHECKING

from w2v.support.importing import lazy_names, require

if TYPE_CHECKING:
    from w2v.gpt.finetuning.api import finetune
    from w2v.gpt.finetuning.task_model import TaskModel
    from w2v.gpt.loading import load
    from w2v.gpt.model.language_model import LanguageModel
    from w2v.gpt.pretraining.api import pretrain

__all__ = ["LanguageModel", "TaskModel", "finetune", "load", "pretrain"]

# Imported on first use, so that `--help` never pays for PyTorch.
_HOMES = {
    "LanguageModel": "model.language_model",
    "TaskModel": "finetuning.task_model",
    "finetune": "finetuning.api",
    "load": "loading",
    "pretrain": "pretraining.api",
}


def _load(home: str) -> ModuleType:
    for module in ("torch", "tokenizers"):
        require(module, "gpt")
    return require(home, "gpt")


__getattr__, __dir__ = lazy_names(globals(), _HOMES, _load)
