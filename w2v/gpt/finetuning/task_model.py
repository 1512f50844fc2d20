"""This module defines a fine-tuned model, from the paper's input transformations to its predictions.

`Transformation` turns texts into ids, `TaskNetwork` turns ids into logits, and `TaskPipeline` joins them with the
tokenizer and the target. `TaskModel` is the public interface.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional as F

from w2v.errors import warn
from w2v.gpt.finetuning.examples import Example, RowHashes, TaskColumns, TaskRows, read_examples
from w2v.gpt.finetuning.targets import KINDS, Prediction, Target, count_unknown_labels, output_count
from w2v.gpt.model import bpe, folder
from w2v.gpt.model.decoder import INIT_STD, Decoder, PackedBatch, micro_batches
from w2v.gpt.model.devices import micro_batch_tokens, mixed_precision
from w2v.gpt.settings import DecoderConfig
from w2v.support.progress import progress_bar, progress_bars

SPECIAL_TOKENS = 3  # start ⟨s⟩, delimiter $ and extract ⟨e⟩

Ids = list[int]


@dataclass(frozen=True)
class Transformation:
    """A transformation turns an example's texts into sequences of ids, as in section 3.3 of the paper."""

    task: str
    start: int  # the id of ⟨s⟩; the special tokens follow the vocabulary, so no text can spell them
    max_length: int

    def encode(self, tokenizer: Tokenizer, examples: list[list[str]]) -> tuple[list[list[Ids]], list[int]]:
        """Return each example's sequences, and the indices of the examples that had to be cut."""
        # BPE joins a space to the word after it, so a leading space makes the first word like any other.
        ids = iter(bpe.encode(tokenizer, [f" {text}" if text else "" for texts in examples for text in texts]))
        sequences, cut = [], []
        for index, texts in enumerate(examples):
            whole = [next(ids) for _ in texts]
            fitted = self.truncate(whole)
            sequences.append(self.sequences(fitted))
            if fitted != whole:
                cut.append(index)
        return sequences, cut

    def sequences(self, texts: list[Ids]) -> list[Ids]:
        """Join one example's texts with the special tokens, in the way that the task needs."""
        start, delimiter, extract = range(self.start, self.start + SPECIAL_TOKENS)
        match self.task, texts:
            case "classify", [text]:
                return [[start, *text, extract]]
            case "entail", [premise, hypothesis]:
                return [[start, *premise, delimiter, *hypothesis, extract]]
            case "similarity", [a, b]:
                return [[start, *a, delimiter, *b, extract], [start, *b, delimiter, *a, extract]]
            case "choice", [context, question, *answers]:
                return [[start, *context, *question, delimiter, *answer, extract] for answer in answers]
        raise ValueError(f"{len(texts)} texts do not make an example of {self.task}")

    def truncate(self, texts: list[Ids]) -> list[Ids]:
        """Cut the ends off the longest texts, all to one length, until every sequence fits.

        One length for all keeps similarity symmetric, and gives every answer the same context.
        """
        lengths = [len(text) for text in texts]
        if self.task == "choice":
            lengths[2:] = [max(lengths[2:])]
        room = self.max_length - (2 if self.task == "classify" else 3)
        for left, length in zip(range(len(lengths), 0, -1), sorted(lengths), strict=True):
            if length * left > room:
                return [text[: room // left] for text in texts]
            room -= length
        return texts


class TaskNetwork(nn.Module):
    """A task network adds a linear layer to the decoder, as in section 3.2 of the paper.

    It computes P(y|x) = softmax(h·Wy), where h is the last block's state at the extract token.
    """

    def __init__(self, decoder: Decoder, task: str, outputs: int) -> None:
        super().__init__()
        self.decoder, self.task = decoder, task
        self.dropout = nn.Dropout(0.0)
        self.w_y = nn.Linear(decoder.config.width, outputs)
        nn.init.normal_(self.w_y.weight, std=INIT_STD)
        nn.init.zeros_(self.w_y.bias)

    def forward(self, examples: list[list[Ids]]) -> Tensor:
        """Return the logits, (examples, classes or answers). A single column is the input of a sigmoid."""
        batch = self._pack(examples)
        return self._logits(self.decoder(batch, batch.ends()), examples)

    def loss(self, examples: list[list[Ids]], targets: Tensor, lm_weight: float, whole: list[list[Ids]]) -> Tensor:
        """Return what `examples` contribute to the loss of the `whole` batch, which is -L3 = -(L2 + λ·L1).

        L2 is a mean over the batch's examples, and L1 a mean over its predicted tokens.
        """
        if not lm_weight:
            return self._task_loss(self(examples), targets) / len(whole)
        batch = self._pack(examples)
        h = self.decoder(batch)
        l2 = self._task_loss(self._logits(h[batch.ends()], examples), targets) / len(whole)
        before, following, counts = batch.transitions()
        l1 = (self.decoder.next_token_losses(h.index_select(0, before), following) * counts).sum()
        return l2 + lm_weight * l1 / sum(len(sequence) - 1 for example in whole for sequence in example)

    def _pack(self, examples: list[list[Ids]]) -> PackedBatch:
        return PackedBatch.pack([sequence for example in examples for sequence in example]).to(self.decoder.device)

    def _logits(self, h: Tensor, examples: list[list[Ids]]) -> Tensor:
        if self.task == "similarity":
            h = h[0::2] + h[1::2]
        with torch.autocast(h.device.type, enabled=False):  # 16 bits are too coarse for a score
            logits = self.w_y(self.dropout(h.float()))
        if self.task == "choice":
            scores = logits[:, 0].split([len(example) for example in examples])
            return nn.utils.rnn.pad_sequence(list(scores), batch_first=True, padding_value=-torch.inf)
        return logits

    @staticmethod
    def _task_loss(logits: Tensor, targets: Tensor) -> Tensor:
        if logits.shape[1] == 1:
            return F.binary_cross_entropy_with_logits(logits[:, 0], targets.float(), reduction="sum")
        return F.cross_entropy(logits, targets.long(), reduction="sum")


def grid_size(example: list[Ids]) -> int:
    """Return how many cells the example takes in a batch's grid."""
    return len(example) * max(map(len, example))


class TaskPipeline:
    """A pipeline holds all that a fine-tuned folder stores, and turns examples into logits."""

    def __init__(
        self,
        network: TaskNetwork,
        tokenizer: Tokenizer,
        target: Target,
        columns: TaskColumns,
        max_length: int,
        seen: dict[str, RowHashes],
    ) -> None:
        self.network, self.tokenizer, self.target, self.columns = network, tokenizer, target, columns
        self.seen = seen  # the "train" rows, and the "dev" rows if they chose the epoch
        start = network.decoder.config.vocab_size - SPECIAL_TOKENS
        self.transformation = Transformation(network.task, start, max_length)

    def encode(self, examples: list[Example]) -> tuple[list[list[Ids]], int]:
        """Return each example's sequences, and how many examples were cut. Warn of text that is cut or lost."""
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
    def logits(self, inputs: list[list[Ids]]) -> list[Tensor]:
        """Return each example's logits, in the order of `inputs`."""
        self.network.eval()
        device = self.network.decoder.device
        found: dict[int, Tensor] = {}
        with progress_bar(total=len(inputs), unit="row") as bar, mixed_precision(device):
            for indices in micro_batches([grid_size(example) for example in inputs], micro_batch_tokens(device)):
                found.update(zip(indices, self.network([inputs[index] for index in indices]).cpu(), strict=True))
                bar.update(len(indices))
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
    def read(cls, path: Path, record: dict[str, Any]) -> "TaskPipeline":
        with folder.reading(path):
            task, target = record["task"], folder.from_record(KINDS[record["target_kind"]], record["target"])
            with torch.device("meta"):
                network = TaskNetwork(
                    Decoder(folder.from_record(DecoderConfig, record["config"])), task, output_count(task, target)
                )
            network.load_state_dict(folder.read_weights(path / folder.WEIGHTS), assign=True)
            seen = {name: RowHashes.unpack(packed) for name, packed in dict(record.get("seen", {})).items()}
            columns = folder.from_record(TaskColumns, record["columns"])
            return cls(network, bpe.read(path), target, columns, record["max_length"], seen)


class TaskModel:
    """A task model predicts labels or scores for rows. `finetune` returns one, and `load` opens a saved one.

    Its `report` says how training went. A row's columns are found as in training, unless `text`, `choices` or `label`
    name them.
    """

    def __init__(self, pipeline: TaskPipeline, report: dict[str, Any]) -> None:
        self._pipeline = pipeline
        self.report = report

    def __repr__(self) -> str:
        return f"<TaskModel: {self._pipeline.network.task}>"

    def predict(
        self,
        rows: TaskRows,
        *,
        text: str | Sequence[str] = (),
        choices: Sequence[str] = (),
        encoding: str | None = None,
        progress: bool = False,
    ) -> list[Prediction]:
        """Return a (value, probability) for each row, in the labels or on the scale of the training data.

        Args:
            rows: The rows to predict for: the path of a task file, or dictionaries.
            text: The text's column, or the two columns of a pair, or those of the context and the question.
            choices: The answers' columns, in order, for multiple choice.
            encoding: The encoding of the task file. By default, it is detected.
            progress: Draw a progress bar.
        """
        examples = self._read(rows, TaskColumns.named(text, choices, None), encoding, labelled=False)
        inputs, _ = self._pipeline.encode(examples)
        with progress_bars(progress):
            logits = self._pipeline.logits(inputs)
        return list(map(self._pipeline.target.decode, logits, examples))

    def evaluate(
        self,
        rows: TaskRows,
        *,
        text: str | Sequence[str] = (),
        choices: Sequence[str] = (),
        label: str | None = None,
        encoding: str | None = None,
        progress: bool = False,
    ) -> dict[str, Any]:
        """Return the `scores` on labelled rows, and the `baseline` of always giving training's commonest label.

        Copies of training rows are left out. A row whose label training lacked counts as wrong.

        Args:
            rows: The labelled rows to score: the path of a task file, or dictionaries.
            text: The text's column, or the two columns of a pair, or those of the context and the question.
            choices: The answers' columns, in order, for multiple choice.
            label: The column of labels or scores.
            encoding: The encoding of the task file. By default, it is detected.
            progress: Draw a progress bar.
        """
        pipeline, target = self._pipeline, self._pipeline.target
        given = self._read(rows, TaskColumns.named(text, choices, label), encoding, labelled=True)
        train, dev = pipeline.seen.get("train"), pipeline.seen.get("dev")
        if not train:
            warn("This model does not record its training rows, so any that are here raise the score. Fine-tune anew.")
        examples = train.new_rows(given) if train else given
        truth = target.encode(examples)
        inputs, cut = pipeline.encode(examples)
        with progress_bars(progress):
            logits = pipeline.logits(inputs)
        new = [at for at, example in enumerate(examples) if not (train and train.shares_text(example))]
        some_are_new = 0 < len(new) < len(examples)
        return {
            "rows": len(examples),
            "cut": cut,
            "copies": len(given) - len(examples) if train else None,
            "unknown_labels": count_unknown_labels(target, truth),
            "shared_text": len(examples) - len(new) if train else None,
            "chose_epoch": sum(map(dev.has_row, examples)) if dev else 0,
            **target.score(logits, truth),
            "new_texts": target.score([logits[at] for at in new], truth[new])["scores"] if some_are_new else None,
        }

    def _read(self, rows: TaskRows, given: TaskColumns, encoding: str | None, *, labelled: bool) -> list[Example]:
        task, known = self._pipeline.network.task, self._pipeline.columns
        return read_examples(rows, task, given, known=known, labelled=labelled, encoding=encoding)[0]
