"""A fine-tuned model: it predicts, and scores its predictions."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor

from w2v.errors import warn
from w2v.gpt.finetuning.columns import Columns
from w2v.gpt.finetuning.examples import Example, Rows, read_examples
from w2v.gpt.finetuning.head import TaskNetwork, size
from w2v.gpt.finetuning.overlap import Seen
from w2v.gpt.finetuning.targets import KINDS, Prediction, Target, outputs, unknown_labels
from w2v.gpt.finetuning.transformations import SPECIAL_TOKENS, Ids, Transformation
from w2v.gpt.model import bpe, folder
from w2v.gpt.model.config import Config
from w2v.gpt.model.decoder import Decoder
from w2v.gpt.model.devices import mixed_precision, tokens_at_once
from w2v.gpt.model.packing import pieces
from w2v.support.progress import progress_bar


class Predictor:
    """Everything between a task's examples and its answers."""

    def __init__(
        self,
        network: TaskNetwork,
        tokenizer: Tokenizer,
        target: Target,
        columns: Columns,
        max_length: int,
        seen: dict[str, Seen],
    ) -> None:
        self.network, self.tokenizer, self.target, self.columns = network, tokenizer, target, columns
        self.seen = seen  # under "train", and under "dev" where dev rows chose the epoch
        start = network.decoder.config.vocab_size - SPECIAL_TOKENS
        self.transformation = Transformation(network.task, start, max_length)

    def encode(self, examples: list[Example]) -> tuple[list[list[Ids]], int]:
        """Each example's sequences, and how many examples were cut."""
        inputs, cut = self.transformation.encode(self.tokenizer, [example.texts for example in examples])
        if cut:
            warn(
                f"{len(cut):,} of {len(examples):,} rows were cut to fit {self.transformation.max_length} tokens "
                f"(the first: {examples[cut[0]].place})."
            )
        if (unknown := self.tokenizer.token_to_id(bpe.UNKNOWN)) is not None:
            texts = [example[0] for example in inputs]
            if (share := sum(ids.count(unknown) for ids in texts) / sum(map(len, texts))) > 0.02:
                warn(f"The model has no token for {share:.0%} of this text. Other scripts need one such as GPT-2.")
        return inputs, len(cut)

    @torch.no_grad()
    def logits(self, inputs: list[list[Ids]], progress: bool = False) -> list[Tensor]:
        self.network.eval()
        device = self.network.decoder.device
        found: dict[int, Tensor] = {}
        with progress_bar(progress, total=len(inputs), unit="row", leave=False) as bar, mixed_precision(device):
            for piece in pieces([size(example) for example in inputs], tokens_at_once(device)):
                found.update(zip(piece, self.network([inputs[index] for index in piece]).cpu(), strict=True))
                bar.update(len(piece))
        return [found[index] for index in range(len(inputs))]

    def save(self, path: Path, report: dict[str, Any]) -> None:
        record = {
            "kind": folder.FINETUNED,
            "config": asdict(self.network.decoder.config),
            "task": self.network.task,
            "target_kind": next(name for name, kind in KINDS.items() if isinstance(self.target, kind)),
            "target": asdict(self.target),
            "columns": asdict(self.columns),
            "max_length": self.transformation.max_length,
            "report": report,
            "seen": {name: rows.pack() for name, rows in self.seen.items()},
        }
        folder.write(path, record, self.tokenizer, {folder.WEIGHTS: self.network.state_dict()})

    @classmethod
    def read(cls, path: Path, record: dict[str, Any]) -> "Predictor":
        with folder.reading(path):
            task, target = record["task"], folder.build(KINDS[record["target_kind"]], record["target"])
            with torch.device("meta"):
                network = TaskNetwork(Decoder(folder.build(Config, record["config"])), task, outputs(task, target))
            network.load_state_dict(folder.read_weights(path / folder.WEIGHTS), assign=True)
            seen = {name: Seen.unpack(packed) for name, packed in dict(record.get("seen", {})).items()}
            columns = folder.build(Columns, record["columns"])
            return cls(network, bpe.read(path), target, columns, record["max_length"], seen)


class TaskModel:
    """What `finetune` returns, and `load` for its folder. `report` tells how training went.

    Rows are the path of a task file, or dictionaries. Their columns are found as in training, unless
    `text`, `choices` or `label` name them.
    """

    def __init__(self, predictor: Predictor, report: dict[str, Any]) -> None:
        self._predictor = predictor
        self.report = report

    def __repr__(self) -> str:
        return f"<TaskModel: {self._predictor.network.task}>"

    def predict(
        self,
        rows: Rows,
        *,
        text: str | Sequence[str] = (),
        choices: Sequence[str] = (),
        encoding: str | None = None,
        progress: bool = False,
    ) -> list[Prediction]:
        """A (value, probability) for each row, in the training data's own labels or scale.

        Args:
            rows: A path, or dictionaries.
            text: The text's column, or two for a pair, or for context and question.
            choices: The answers' columns, in order.
            encoding: That of the text files, or if there are none, of another tool's vectors. By default, it is
                detected.
            progress: Draw a progress bar.
        """
        examples = self._read(rows, Columns.named(text, choices, None), encoding, labelled=False)
        inputs, _ = self._predictor.encode(examples)
        return list(map(self._predictor.target.decode, self._predictor.logits(inputs, progress), examples))

    def evaluate(
        self,
        rows: Rows,
        *,
        text: str | Sequence[str] = (),
        choices: Sequence[str] = (),
        label: str | None = None,
        encoding: str | None = None,
        progress: bool = False,
    ) -> dict[str, Any]:
        """Give the `scores` on labelled rows, and the `baseline` of always giving training's commonest label.

        Copies of training rows are left out. A row whose label training lacked counts as wrong.

        Args:
            rows: A path, or dictionaries.
            text: The text's column, or two for a pair, or for context and question.
            choices: The answers' columns, in order.
            label: The column of labels or scores.
            encoding: That of the text files, or if there are none, of another tool's vectors. By default, it is
                detected.
            progress: Draw a progress bar.
        """
        predictor, target = self._predictor, self._predictor.target
        given = self._read(rows, Columns.named(text, choices, label), encoding, labelled=True)
        train, dev = predictor.seen.get("train"), predictor.seen.get("dev")
        if not train:
            warn("This model does not record its training rows, so any that are here raise the score. Fine-tune anew.")
        examples = train.new_rows(given) if train else given
        truth = target.encode(examples)
        inputs, cut = predictor.encode(examples)
        logits = predictor.logits(inputs, progress)
        new = [at for at, example in enumerate(examples) if not (train and train.has_a_text(example))]
        some_are_new = 0 < len(new) < len(examples)
        return {
            "rows": len(examples),
            "cut": cut,
            "copies": len(given) - len(examples) if train else None,
            "unknown_labels": unknown_labels(target, truth),
            "shared_text": len(examples) - len(new) if train else None,
            "chose_epoch": sum(map(dev.has_row, examples)) if dev else 0,
            **target.score(logits, truth),
            "new_texts": target.score([logits[at] for at in new], truth[new])["scores"] if some_are_new else None,
        }

    def _read(self, rows: Rows, given: Columns, encoding: str | None, *, labelled: bool) -> list[Example]:
        task, known = self._predictor.network.task, self._predictor.columns
        return read_examples(rows, task, given, known=known, labelled=labelled, encoding=encoding)[0]
