"""These functions find, open and claim the files that a command line names."""

import glob
import os
import shlex
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from typer import Context

import w2v
from w2v.cli.flags import was_typed
from w2v.errors import W2VError

if TYPE_CHECKING:
    from w2v.corpus.sources import Source
    from w2v.io.output import Kind, Output

DEFAULT_MODEL = "model.w2v"


def model_path(model: str | None) -> str:
    """Return the path that --model gives, or else $W2V_MODEL, or else the default."""
    if model is not None:
        return model
    if path := os.environ.get("W2V_MODEL"):
        if not Path(path).exists():
            raise W2VError(f"{path}, named by W2V_MODEL, does not exist. Correct that variable, or pass --model FILE.")
        return path
    require_default(DEFAULT_MODEL, made_by="w2v train")
    return DEFAULT_MODEL


def require_default(path: str, *, made_by: str) -> None:
    """Raise if the file that a command opens by default is missing, and name the command that makes it."""
    if not Path(path).exists():
        raise W2VError(f"There is no {path} here. Name another file with --model FILE, or make it with {made_by}.")


def open_model(
    model: str | None, limit: int | None = None, encoding: str | None = None, *, mmap: bool | None = True
) -> "w2v.Vectors":
    """Open the vectors. Even a small file is mapped by default, so that one question reads only what it needs."""
    if encoding is not None:  # w2v's own format ignores it, but a name that means nothing is still a mistake
        from w2v.io.decoding import check_encoding

        check_encoding(encoding)
    return w2v.load(model_path(model), limit=limit, encoding=encoding, mmap=mmap)


def expand_patterns(paths: list[str]) -> list[str]:
    """Replace each pattern such as *.txt with the files that it matches. Windows shells leave that to the program."""
    expanded = []
    for path in paths:
        matches = [] if os.path.lexists(path) else sorted(glob.glob(path))  # noqa: PTH207
        expanded += matches or [path]
    return expanded


def find_sources(paths: list[str]) -> "list[Source]":
    """Return the files of a corpus. A missing one raises here, where the message has no advice for Python."""
    from w2v.corpus.sources import list_sources

    return list_sources(expand_patterns(paths))


def read_list(path: str | None, encoding: str | None, what: str = "word") -> list[str] | None:
    """Return the lines of a file that are not blank, or None if no file is named."""
    if path is None:
        return None
    from w2v.io.decoding import read_lines
    from w2v.io.paths import display_name

    lines = [line for line in map(str.strip, read_lines(path, encoding=encoding)) if line]
    if not lines:
        raise W2VError(f"{display_name(path)} is empty. Write one {what} on each line.")
    return lines


def claim_trained(
    ctx: Context, output: str, kind: "Kind", sources: list[str], force: bool
) -> "AbstractContextManager[Output]":
    """Claim the output of a command that trains. If the user named none, the file that is there is kept as a backup."""
    from w2v.io.output import claim_file

    return claim_file(output, kind, inputs=expand_patterns(sources), force=force, backup=not was_typed(ctx, "output"))


@contextmanager
def claim_vectors(path: str, format: str, *, inputs: list[str], force: bool) -> Iterator["Output"]:
    """Claim an output before the vectors for it are read. Replacing a file in another tool's format needs `force`.

    Whether a model, an index or a classifier will be written is known only after the reading, so saving checks that.
    """
    from w2v.formats.native import is_model
    from w2v.formats.writing import files_of
    from w2v.io.output import ALWAYS_NEW, check_file, claim_file

    for word_list in files_of(path, format)[1:]:
        check_file(word_list, ALWAYS_NEW, inputs=inputs, force=force)
    with claim_file(path, ALWAYS_NEW, inputs=inputs, force=force or (format == "w2v" and is_model(path))) as output:
        yield output


def name_and_size(path: str) -> str:
    """Describe a file, as in "model.w2v (1.5 MB)"."""
    size = Path(path).stat().st_size
    return f"{path} ({size / 1e6:,.1f} MB)" if size >= 100_000 else f"{path} ({size / 1e3:,.0f} kB)"


def model_flag(path: str, default: str | None) -> str:
    """Return what a suggested command needs at its end to open this file: " -m PATH", or nothing for the default."""
    return "" if path == default else f" -m {shlex.quote(path)}"
