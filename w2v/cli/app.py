"""`main` runs the `w2v` program: it finds the command, and turns errors, warnings and signals into messages."""

import atexit
import errno
import gc
import importlib
import io
import logging
import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, suppress
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from w2v import __version__
from w2v.cli.output import log, note, note_handler
from w2v.cli.parsing import Command, WordCommand, write_sections
from w2v.errors import W2VError, W2VWarning
from w2v.support.progress import Forgiving

# Each command, in the order of the help, with its module in `w2v.cli` and its function or its group of commands.
COMMANDS = {
    "train": "train:train",
    "subwords": "train:subwords",
    "vocab": "train:vocab",
    "similar": "ask:similar",
    "analogy": "ask:analogy",
    "similarity": "ask:similarity",
    "odd": "ask:odd",
    "axis": "ask:axis",
    "vector": "ask:vector",
    "shell": "shell:shell",
    "eval": "evaluate:evaluate",
    "eval-next-item": "evaluate:evaluate_next_item",
    "compare": "evaluate:compare",
    "compare-corpora": "evaluate:compare_corpora",
    "info": "explore:info",
    "cluster": "explore:cluster",
    "plot": "explore:plot",
    "map": "explore:save_map",
    "convert": "export:convert",
    "embed": "export:embed",
    "docs": "docs:app",
    "classify": "classify:app",
    "recommend": "recommend:app",
    "gpt": "gpt:app",
}
# The heading in `w2v --help` of each module's commands.
_HEADINGS = {
    "train": "Make word vectors",
    "ask": "Ask them",
    "shell": "Ask them",
    "evaluate": "Score and compare them",
    "explore": "Explore them",
    "export": "Use them elsewhere",
    "docs": "Do a whole job",
    "classify": "Do a whole job",
    "recommend": "Do a whole job",
    "gpt": "Do a whole job",
}
_TAKE_WORDS = {"similar", "analogy", "similarity", "odd", "axis", "vector", "plot"}
_DISK_FULL = {errno.ENOSPC, errno.EFBIG, errno.EDQUOT}


def main(args: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status: 0, 1 for bad input, 2 for bad usage, 130 after Ctrl-C."""
    atexit.register(gc.freeze)  # or the garbage collection at exit takes up to half a second
    if args is None:  # the process is w2v's own. Its imports make many objects, and next to no garbage
        gc.set_threshold(100_000)
    args = list(sys.argv[1:] if args is None else args)
    with _standard_streams(), _notes_on_stderr():
        try:
            # Only the command that was asked for is imported: a query is mostly start-up time.
            app = build_app(args[:1] if args and args[0] in COMMANDS else COMMANDS)
            typer.main.get_command(app).main(args, prog_name="w2v")
        except SystemExit as end:
            return int(end.code or 0)
        except KeyboardInterrupt:
            return 130
        except (W2VError, OSError, MemoryError) as error:
            note(f"error: {_describe(error)}")
            return 1
    return 0


def build_app(names: Iterable[str] = COMMANDS) -> typer.Typer:
    """Build the typer application, with all the commands or only those named."""
    app = typer.Typer(
        cls=_RootGroup,
        callback=_root,
        rich_markup_mode=None,  # rich's help keeps a docstring's line breaks, and leaves half the width for the text
        add_completion=False,
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in names:
        module, attribute = COMMANDS[name].split(":")
        command = getattr(importlib.import_module(f"w2v.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, rich_help_panel=_HEADINGS[module])
        else:
            kind = WordCommand if name in _TAKE_WORDS else Command
            app.command(name, cls=kind, rich_help_panel=_HEADINGS[module])(command)
    return app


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


class _RootGroup(TyperGroup):
    """This group lists the commands by task, and ends quietly when the reader of its output has gone."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        commands: dict[str, Any] = dict(self.commands)
        width = max(map(len, commands))
        rows = [
            (command.rich_help_panel, (name.ljust(width), command.help.splitlines()[0]))
            for name, command in commands.items()
        ]
        write_sections(formatter, rows)

    def invoke(self, ctx: Any) -> None:
        try:
            super().invoke(ctx)
            sys.stdout.flush()
        except OSError as error:
            if not _is_closed_pipe(error):  # after `| head`, the reader has what it wanted
                raise


def _is_closed_pipe(error: OSError) -> bool:
    on_windows = sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or on_windows


def _describe(error: BaseException) -> str:
    """Return the message for an error. The system's own errors are put into words."""
    if isinstance(error, MemoryError):
        return f"Out of memory. {error}".strip()
    if isinstance(error, OSError) and error.errno == errno.EBADF:
        return "Standard input or output is closed. Run the command without <&- or >&-."
    if isinstance(error, OSError) and error.errno in _DISK_FULL and not error.filename:  # other writers name the file
        return (
            f"Cannot write to standard output: {error.strerror}. The file that it goes to is incomplete. "
            "Free some space, or send the output to another disk."
        )
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


@contextmanager
def _notes_on_stderr() -> Iterator[None]:
    """Show the library's warnings and its log as plain lines."""
    level, propagate = log.level, log.propagate
    note_handler.shows_details = False
    log.addHandler(note_handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", W2VWarning)
            warnings.showwarning = lambda message, *_, **__: note(f"warning: {message!s}")
            yield
    finally:
        log.removeHandler(note_handler)
        log.setLevel(level)
        log.propagate = propagate


@contextmanager
def _standard_streams() -> Iterator[None]:
    """Write UTF-8 to files and pipes whatever the locale, and ignore any failure to write to stderr."""
    _replace_closed_streams()
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a terminal gets escapes for what it cannot show
            stream.reconfigure(encoding=stream.encoding if stream.isatty() else "utf-8", errors="backslashreplace")
    try:
        with redirect_stderr(Forgiving(sys.stderr)):
            yield
    finally:
        _flush_or_discard()


def _replace_closed_streams() -> None:
    """Put the null device in the place of each closed standard stream, or the next file opened would take its number.

    Stdin is opened for writing and stdout for reading, so that using either is still an error.
    """
    for name, access, mode in (("stdin", os.O_WRONLY, "r"), ("stdout", os.O_RDONLY, "w"), ("stderr", os.O_WRONLY, "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, access), mode))


def _flush_or_discard() -> None:
    """Keep Python from complaining at exit about output that has nowhere to go."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
