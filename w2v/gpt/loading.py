"""Open a model of either kind."""

import os

from w2v.gpt.finetuning.task_model import Predictor, TaskModel
from w2v.gpt.model import folder
from w2v.gpt.model.devices import choose_device, within_memory
from w2v.gpt.model.language_model import LanguageModel, is_published, locate, read_pretrained


@within_memory()
def load(model: str | os.PathLike[str], *, device: str = "auto") -> LanguageModel | TaskModel:
    """Open a folder saved by `pretrain` or `finetune`, or a GPT-1 or GPT-2: its folder, or its name on the Hub.

    Args:
        model: A model's folder, or a GPT-1 or GPT-2's name on the Hub.
        device: cpu, cuda, cuda:N or mps; auto prefers a GPU.
    """
    where, path = choose_device(device), locate(model)
    record = {} if is_published(path) else folder.read_record(path)
    if record.get("kind") == folder.FINETUNED:
        predictor = Predictor.read(path, record)
        predictor.network.to(where)
        return TaskModel(predictor, record.get("report", {}))
    decoder, tokenizer = read_pretrained(path, os.fspath(model))
    return LanguageModel(decoder.to(where), tokenizer, record.get("report", {}))
