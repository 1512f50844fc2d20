"""The arguments and flags that several commands have, and how they are opened or checked."""

import glob
import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Context, Option

from w2v.errors import W2VError

if TYPE_CHECKING:
    from w2v.io.output import Kind, Output
    from w2v.vectors import Vectors

DEFAULT_MODEL = "model.w2v"

Model = Annotated[
    str | None,
    Option(
        "--model", "-m", metavar="FILE", help="A model, or another tool's vectors.  [default: $W2V_MODEL, or model.w2v]"
    ),
]
Limit = Annotated[int | None, Option(min=1, metavar="N", help="Read only so many words, from the commonest on.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Top = Annotated[int, Option("--top", "-n", min=1, metavar="N", help="How many words to show.")]
Force = Annotated[bool, Option("--force", help="Replace an existing file, even if it is of another kind.")]
Encoding = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="That of the text files, or if there are none, of another tool's vectors. By default, it is detected.",
    ),
]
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


def claim_trained(
    ctx: Context, output: str, kind: "Kind", sources: Iterable[str], force: bool
) -> "AbstractContextManager[Output]":
    """Claim the output of a command that trains. If the user named none, the file that is there is kept as a backup."""
    from w2v.io.output import claim_file

    is_named = getattr(ctx.get_parameter_source("output"), "name", None) != "DEFAULT"
    return claim_file(output, kind, inputs=sources, force=force, backup=not is_named)


@contextmanager
def claim_vectors(path: str, format: str, *, inputs: list[str], force: bool) -> Iterator["Output"]:
    """Claim an output before the vectors for it are read. A file in another tool's format needs `force`.

    Which of w2v's own kinds is written is known only after the reading, and is checked then.
    """
    from w2v.formats.native import is_model
    from w2v.formats.writing import files_of
    from w2v.io.output import ALWAYS_NEW, check_file, claim_file

    for word_list in files_of(path, format)[1:]:
        check_file(word_list, ALWAYS_NEW, inputs=inputs, force=force)
    with claim_file(path, ALWAYS_NEW, inputs=inputs, force=force or (format == "w2v" and is_model(path))) as output:
        yield output


def expanded(paths: list[str]) -> list[str]:
    """Windows shells leave patterns such as *.txt to the program. Only files are expanded: * may be a word."""
    matches = ([] if os.path.lexists(path) else sorted(glob.glob(path)) for path in paths)  # noqa: PTH207
    return [found for path, matched in zip(paths, matches, strict=True) for found in matched or [path]]


def read_list(path: str | None, encoding: str | None, what: str = "word") -> list[str] | None:
    if path is None:
        return None
    from w2v.io.decoding import read_lines
    from w2v.io.paths import display_name

    lines = [line for line in map(str.strip, read_lines(path, encoding=encoding)) if line]
    if not lines:
        raise W2VError(f"{display_name(path)} is empty. Write one {what} on each line.")
    return lines


def saved_file(path: str) -> str:
    """Its name and its size."""
    size = Path(path).stat().st_size
    return f"{path} ({size / 1e6:,.1f} MB)" if size >= 100_000 else f"{path} ({size / 1e3:,.0f} kB)"
