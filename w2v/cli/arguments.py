"""The arguments and flags that several commands have, and how they are opened or checked."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from w2v.errors import W2VError
from w2v.parameters import HELP

if TYPE_CHECKING:
    from w2v.vectors import Vectors

DEFAULT_MODEL = "model.w2v"

Model = Annotated[
    str | None,
    Option(
        "--model", "-m", metavar="FILE", help="A model, or another tool's vectors.  [default: $W2V_MODEL, or model.w2v]"
    ),
]
Limit = Annotated[int | None, Option(min=1, metavar="N", help=HELP["limit"])]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Top = Annotated[int, Option("--top", "-n", min=1, metavar="N", help=HELP["top"])]
Force = Annotated[bool, Option("--force", help="Replace an existing file.")]
Encoding = Annotated[str | None, Option(metavar="NAME", help=HELP["encoding"])]
Sources = Annotated[
    list[str],
    Argument(metavar="SOURCE", help="Files, folders or pipes; - is standard input. Compression is told by content."),
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show only warnings and errors.")]


def model_path(model: str | None) -> str:
    if model is not None:
        return model
    if path := os.environ.get("W2V_MODEL"):
        if not Path(path).exists():
            raise W2VError(f"{path}, named by W2V_MODEL, does not exist. Correct that variable, or pass --model FILE.")
        return path
    if not Path(DEFAULT_MODEL).exists():
        raise W2VError(f"There is no {DEFAULT_MODEL} here. Name a model with --model FILE, or make one with w2v train.")
    return DEFAULT_MODEL


def open_model(
    model: str | None, limit: int | None = None, encoding: str | None = None, *, briefly: bool = True
) -> "Vectors":
    """A command that is over `briefly` maps even a small file, and so reads only what it needs."""
    from w2v.vectors import load

    return load(model_path(model), limit=limit, encoding=encoding, mmap=True if briefly else None)


def check_model_output(path: str, format: str, *, inputs: Iterable[str], force: bool) -> list[Path]:
    """The files that saving to `path` will write. Without `force`, only a model is replaced, and only by a model."""
    from w2v.files.atomic import check_output
    from w2v.formats.model import is_model
    from w2v.formats.writing import files_of

    if path == "-":
        raise W2VError("Vectors cannot be written to standard output. Give the name of a file.")
    files, inputs = files_of(path, format), list(inputs)
    for file in (path, *map(str, files[1:])):
        check_output(file, inputs=inputs, force=force, is_ours=lambda old: format == "w2v" and is_model(old))
    return files


def expanded(paths: list[str]) -> list[str]:
    """Windows shells leave patterns such as *.txt to the program. Only files are expanded: * may be a word."""
    matches = ([] if os.path.lexists(path) else sorted(glob.glob(path)) for path in paths)  # noqa: PTH207
    return [found for path, matched in zip(paths, matches, strict=True) for found in matched or [path]]


def read_list(path: str | None, encoding: str | None, what: str = "word") -> list[str] | None:
    if path is None:
        return None
    from w2v.files.decoding import read_lines
    from w2v.files.paths import display_name

    lines = [line for line in map(str.strip, read_lines(path, encoding=encoding, unless_utf8=True)) if line]
    if not lines:
        raise W2VError(f"{display_name(path)} is empty. Write one {what} on each line.")
    return lines


def saved_file(path: str) -> str:
    """Its name and its size."""
    size = Path(path).stat().st_size
    return f"{path} ({size / 1e6:,.1f} MB)" if size >= 100_000 else f"{path} ({size / 1e3:,.0f} kB)"
