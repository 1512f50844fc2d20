"""Open a model of either kind."""

import os

from w2v.gpt import folder
from w2v.gpt.devices import choose_device
from w2v.gpt.language_model import LanguageModel, is_published, locate, read_pretrained
from w2v.gpt.task_model import Predictor, TaskModel


def load(model: str | os.PathLike[str], *, device: str = "auto") -> LanguageModel | TaskModel:
    """Open a folder saved by `pretrain` or `finetune`, or a GPT-2 checkpoint: its folder, or its name on the Hub."""
    where, path = choose_device(device), locate(model)
    record = {} if is_published(path) else folder.read_record(path)
    if record.get("kind") == folder.FINETUNED:
        predictor = Predictor.read(path, record)
        predictor.network.to(where)
        return TaskModel(predictor, record.get("report", {}))
    decoder, tokenizer = read_pretrained(path, os.fspath(model))
    return LanguageModel(decoder.to(where), tokenizer, record.get("report", {}))
