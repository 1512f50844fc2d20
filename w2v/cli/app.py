"""The `w2v` program: its commands, and how errors, warnings and signals reach the user."""

import atexit
import errno
import gc
import importlib
import logging
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from w2v import __version__
from w2v.cli.helping import write_commands
from w2v.cli.output import note, notes
from w2v.cli.parsing import Command, WordCommand
from w2v.cli.streams import is_closed_pipe, standard_streams
from w2v.errors import W2VError, W2VWarning

# Each command, in the order of the help, and the module of `w2v.cli` that has a function of its name.
COMMANDS = {
    "train": "train",
    "similar": "ask",
    "analogy": "ask",
    "similarity": "ask",
    "odd": "ask",
    "axis": "ask",
    "vector": "ask",
    "shell": "shell",
    "eval": "eval",
    "eval-next-item": "eval",
    "info": "info",
    "vocab": "vocab",
    "convert": "convert",
    "subwords": "subwords",
    "embed": "embed",
    "cluster": "cluster",
    "compare": "compare",
    "compare-corpora": "compare",
    "plot": "pictures",
    "map": "pictures",
    "docs": "docs",
    "classify": "classify",
    "gpt": "gpt",
}
_FUNCTIONS = {"eval": "eval_", "map": "map_"}  # which spare the built-ins
_NO_ROOM = {errno.ENOSPC, errno.EFBIG, errno.EDQUOT}
_TAKE_WORDS = {"similar", "analogy", "similarity", "odd", "axis", "vector", "plot"}


def main(args: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status: 0, 1 for bad input, 2 for bad usage, 130 after Ctrl-C."""
    atexit.register(gc.freeze)  # or Python's last look for garbage takes up to half a second
    if args is None:  # the process is w2v's own. Its imports make many objects, and next to no garbage
        gc.set_threshold(100_000)
    args = list(sys.argv[1:] if args is None else args)
    with standard_streams(), _notes_on_stderr():
        try:
            # Only the command that was asked for is imported: a query is mostly start-up time.
            app = build_app(args[:1] if args and args[0] in COMMANDS else COMMANDS)
            typer.main.get_command(app).main(args, prog_name="w2v")
        except SystemExit as end:
            return int(end.code or 0)
        except KeyboardInterrupt:
            return 130
        except (W2VError, OSError, MemoryError) as error:
            note(f"error: {describe(error)}")
            return 1
    return 0


def build_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    """The typer application, with all the commands or only those named."""
    app = typer.Typer(
        cls=_Group,
        callback=_root,
        rich_markup_mode=None,  # rich help would swallow the brackets of .[ja]
        add_completion=False,
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in names:
        module = importlib.import_module(f"w2v.cli.{COMMANDS[name]}")
        if hasattr(module, "app"):  # it has commands of its own
            app.add_typer(module.app, name=name)
        else:
            function = getattr(module, _FUNCTIONS.get(name, name.replace("-", "_")))
            app.command(name, cls=WordCommand if name in _TAKE_WORDS else Command)(function)
    return app


def describe(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}".strip()
    if isinstance(error, OSError) and error.errno == errno.EBADF:
        return "Standard input or output is closed. Run the command without <&- or >&-."
    if isinstance(error, OSError) and error.errno in _NO_ROOM and not error.filename:  # any other writer names its file
        return (
            f"Cannot write to standard output: {error.strerror}. The file that it goes to is incomplete. "
            "Free some space, or send the output to another disk."
        )
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"w2v {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Train word2vec vectors on your own text, and ask them questions.

    \b
      w2v train corpus.txt
      w2v similar king
      w2v analogy man king woman

    For a command's flags and examples, run w2v COMMAND --help.
    """


class _Group(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        write_commands(dict(self.commands), formatter)

    def invoke(self, ctx: Any) -> None:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except OSError as error:
            if not is_closed_pipe(error):  # then the reader has what it wanted, as after `| head`
                raise


@contextmanager
def _notes_on_stderr() -> Iterator[None]:
    """Show the library's warnings and its log as plain lines."""
    logger, handler = logging.getLogger("w2v"), notes
    level, propagate = logger.level, logger.propagate
    notes.shows_details = False
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", W2VWarning)
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message!s}")
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        logger.propagate = propagate
