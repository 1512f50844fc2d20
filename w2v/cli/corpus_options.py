"""What the commands that train on a corpus have in common, beside the library's own options."""

import glob
import os
from typing import Annotated

import typer

Sources = Annotated[
    list[str],
    typer.Argument(
        metavar="SOURCE...", help="Files, folders or pipes; - is standard input. Compression is told by content."
    ),
]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show only warnings and errors.")]


def expanded(paths: list[str]) -> list[str]:
    """Windows shells leave patterns such as *.txt to the program. Only files are expanded: * may be a word."""
    matches = ([] if os.path.lexists(path) else sorted(glob.glob(path)) for path in paths)  # noqa: PTH207
    return [found for path, own in zip(paths, matches, strict=True) for found in own or [path]]
