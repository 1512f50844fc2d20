"""`w2v shell` answers one question after another, from a terminal or a pipe."""

import os
import re
import sys
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import BadParameter

from w2v.cli.ask import show_analogy, show_similar
from w2v.cli.files import open_model
from w2v.cli.flags import Encoding, Json, Limit, Model, Top, with_flags
from w2v.cli.output import note, safe
from w2v.errors import W2VError
from w2v.query.options import Filter

if TYPE_CHECKING:
    from w2v.vectors import Vectors

HELP = """\
  king                   the nearest words
  king - man + woman     the words nearest to a sum
  man : king :: woman    an analogy
  :top 20                show more or fewer words
  :rank cosine           list the nearest words, however rare; or :rank reliable
  :min-seen 50           leave out rarer words
  :help                  show this
  :quit                  leave, as Ctrl-D does
Tab completes a word. The up arrow and Ctrl-R bring back earlier lines."""
_ANALOGY = re.compile(r"([^:]+):([^:]+)::([^:]+)(?::\s*\??)?")


@with_flags(Filter)
def shell(
    top: Top = 10,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
    **filters: Any,
) -> None:
    """Load a model once, and ask it one question after another.

    Type a word, or a sum such as: king - man + woman

    \b
      w2v shell -m books.w2v
    """
    if model == "-":
        raise BadParameter("the shell reads its questions from standard input, so the model must be a file.")
    Filter(**filters)  # a bad flag stops the shell now, and does not fail each question
    vectors = open_model(model, limit, encoding, mmap=None)
    options = {"top": top, **filters}
    for line in map(str.strip, _typed_lines(vectors) if sys.stdin.isatty() else _piped_lines()):
        if line in (":quit", ":q", ":exit"):
            break
        try:
            if line == ":help":
                note(HELP)
            elif setting := _parse_setting(line):
                options |= setting
            elif line:
                _answer(vectors, line, options, json)
        except W2VError as error:
            note(f"error: {error}")
        except KeyboardInterrupt:
            note("Stopped.")
        sys.stdout.flush()


def _parse_setting(line: str) -> dict[str, Any]:
    """Return the option that a line such as ":top 20" sets. Any other line sets none."""
    if found := re.fullmatch(r":top\s+([1-9]\d{0,8})", line):
        return {"top": int(found[1])}
    if found := re.fullmatch(r":rank\s+(\S+)", line):
        return {"rank": Filter(rank=found[1]).rank}  # which checks it
    if found := re.fullmatch(r":min-seen\s+(\d{1,18})", line):
        return {"min_seen": int(found[1])}
    return {}


def _answer(vectors: "Vectors", line: str, options: dict[str, Any], json: bool) -> None:
    """Print the answer to a word, a sum or an analogy."""
    from w2v.query.expression import parse

    if line not in vectors and re.match(r":[a-z]", line):
        raise W2VError(f"{line!r} is not a command. There are :top N, :rank NAME, :min-seen N, :help and :quit.")
    if line in ("quit", "exit", "help"):
        note(f"Looking up {line!r} as a word. The commands are :quit and :help.")
    if line not in vectors and (terms := _ANALOGY.fullmatch(line)):
        show_analogy(vectors, terms[1].strip(), terms[2].strip(), terms[3].strip(), json, **options)
    else:
        show_similar(vectors, parse(line, vectors), json, **options)


def _piped_lines() -> Iterator[str]:
    """Yield each line of standard input as soon as it comes, so that another program can hold a conversation."""
    from w2v.io.decoding import MAX_LINE_BYTES, too_long

    for number, line in enumerate(iter(lambda: sys.stdin.buffer.readline(MAX_LINE_BYTES + 2), b""), 1):
        if len(line.rstrip(b"\r\n")) > MAX_LINE_BYTES:
            raise too_long("standard input", number)
        yield line.decode("utf-8-sig", "replace")


def _typed_lines(vectors: "Vectors") -> Iterator[str]:
    """Yield the lines that are typed at a prompt, until Ctrl-D."""
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    session: PromptSession[str] = PromptSession(
        "w2v> ",
        history=_history(),
        completer=_word_completer(vectors),
        complete_while_typing=False,
        output=create_output(always_prefer_tty=True),
    )
    size = len(vectors)
    note(f"{size:,} words. Type a word, or a sum such as king - man + woman. :help says more; Ctrl-D leaves.")
    while True:
        try:
            yield session.prompt()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return


def _word_completer(vectors: "Vectors") -> Any:
    """Return a completer that offers the model's words."""
    from prompt_toolkit.completion import Completer, Completion

    class WordCompleter(Completer):
        def get_completions(self, document: Any, complete_event: Any) -> Iterator[Completion]:
            start = document.get_word_before_cursor(WORD=True)
            words = (word for word in vectors if word.startswith((start, start.lower())))  # commonest first
            return (Completion(word, -len(start), display=safe(word)) for word in islice(words, 50))

    return WordCompleter()


def _history() -> Any:
    """Return the history of typed lines. It is kept in a file that only the user can read, if one can be made."""
    from prompt_toolkit.history import FileHistory, InMemoryHistory

    try:
        path = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "w2v" / "history"
        path.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    except (OSError, RuntimeError):  # no home, or a read-only one
        return InMemoryHistory()
    return FileHistory(str(path))
