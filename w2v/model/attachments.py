"""A job that stands on word vectors keeps its own tensors in their file, as an attachment.

The core reads, carries, quantizes and writes an attachment without knowing what it means. The job declares it as a
dataclass that derives from `Attached`, and so that class's fields are its file format.
"""

from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

from w2v.errors import DamagedFileError, W2VError
from w2v.model.matrices import Quantized
from w2v.model.words import Words


@dataclass(frozen=True, eq=False)
class Attachment:
    """In the file, `facts` lie in the metadata under `name`, and each tensor's name starts with `name` and "_"."""

    name: str
    facts: dict[str, Any]  # what JSON can hold, with a "format_version"
    tensors: dict[str, Any]

    @property
    def kind(self) -> str:
        """Return what messages call a file with this attachment, such as "an index"."""
        return kind_named(self.name)

    def terms(self) -> list[str]:
        """Return the words that the job has met, if it keeps them. They may be other forms of the model's words."""
        return list(Words(self.tensors["terms"], self.tensors["terms_offsets"])) if "terms" in self.tensors else []

    def quantized(self, bits: int) -> "Attachment":
        """Quantize each float32 matrix but `outputs`, which is small, and whose errors no sum would even out."""
        packed = {
            name: Quantized.of(tensor, bits)
            for name, tensor in self.tensors.items()
            if len(tensor.shape) == 2 and tensor.dtype == np.float32 and name != "outputs"
        }
        return replace(self, tensors=self.tensors | packed)


def attachment_name(metadata: dict[str, Any]) -> str | None:
    """Return the name of the attachment that a model file's metadata describes: it has a version of its own."""
    versioned = (name for name, facts in metadata.items() if isinstance(facts, dict) and "format_version" in facts)
    return next((name for name in versioned if name not in ("settings", "extras")), None)


def kind_named(name: str) -> str:
    """Put the article before an attachment's name."""
    return f"{'an' if name[0] in 'aeiou' else 'a'} {name}"


class Attached:
    """This is the base of a dataclass that is saved as an attachment: arrays and `Words` as tensors, others as JSON."""

    NAME: ClassVar[str]
    VERSION: ClassVar[int] = 1

    def attachment(self) -> Attachment:
        tensors: dict[str, Any] = {}
        facts: dict[str, Any] = {"format_version": self.VERSION}
        for field in fields(self):  # type: ignore[arg-type]
            value = getattr(self, field.name)
            if isinstance(value, Words):
                tensors |= {field.name: value.data, f"{field.name}_offsets": value.offsets}
            elif hasattr(value, "shape"):
                tensors[field.name] = value
            else:
                facts[field.name] = value
        return Attachment(self.NAME, facts, tensors)

    @classmethod
    def read(cls, attachment: Attachment, shape: tuple[int, ...], path: object) -> Self:
        """Rebuild the dataclass, and raise unless it fits a model of this shape. `path` is for the message."""
        facts, tensors = attachment.facts, attachment.tensors
        with suppress(KeyError, TypeError, ValueError, AttributeError, IndexError):
            if (version := facts["format_version"]) > cls.VERSION:
                raise W2VError(f"{path} has {cls.NAME} format version {version}. Upgrade w2v to open it.")
            values = {}
            for field in fields(cls):  # type: ignore[arg-type]
                if field.type is Words:
                    values[field.name] = Words(tensors[field.name], tensors[f"{field.name}_offsets"])
                elif field.name in facts or field.name in tensors:  # one that is later than the file has a default
                    values[field.name] = (facts | tensors)[field.name]
            if (found := cls(**values)).fits(*shape):
                return found
        raise DamagedFileError(f"{path} is damaged: its {cls.NAME} cannot be read. Copy it again, or make it anew.")

    def fits(self, words: int, dim: int) -> bool:
        """Return whether the shapes and types are right, which can be told without reading the large arrays."""
        raise NotImplementedError
