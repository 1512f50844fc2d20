"""This module opens a saved model, whether it is pre-trained or fine-tuned."""

import os

from w2v.gpt.finetuning.task_model import TaskModel, TaskPipeline
from w2v.gpt.model import folder
from w2v.gpt.model.devices import choose_device, explaining_memory_errors
from w2v.gpt.model.language_model import LanguageModel


@explaining_memory_errors()
def load(model: str | os.PathLike[str], *, device: str = "auto") -> LanguageModel | TaskModel:
    """Open a model that `pretrain` or `finetune` saved, or a published GPT-1 or GPT-2.

    Args:
        model: The model's folder, or the name of a published model on the Hugging Face Hub.
        device: Where the model runs: "cpu", "cuda", "cuda:N" or "mps". "auto" prefers a GPU.
    """
    torch_device, path = choose_device(device), folder.locate(model)
    record = {} if folder.is_published(path) else folder.read_record(path)
    if record.get("kind") == folder.FINETUNED:
        pipeline = TaskPipeline.read(path, record)
        pipeline.network.to(torch_device)
        return TaskModel(pipeline, record.get("report", {}))
    decoder, tokenizer = folder.read_pretrained(path, os.fspath(model))
    return LanguageModel(decoder.to(torch_device), tokenizer, record.get("report", {}))
