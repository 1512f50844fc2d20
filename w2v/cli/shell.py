"""w2v shell"""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from typer import BadParameter

from w2v.cli.arguments import Encoding, Json, Limit, Model, Top, open_model
from w2v.cli.flags import with_flags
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


@with_flags
def shell(
    *,
    top: Top = 10,
    listing: Filter,
    model: Model = None,
    limit: Limit = None,
    encoding: Encoding = None,
    json: Json = False,
) -> None:
    """Load a model once, and ask it one question after another.

    Type a word, or a sum such as: king - man + woman

    \b
      w2v shell -m books.w2v
    """
    if model == "-":
        raise BadParameter("the shell reads its questions from standard input, so the model must be a file.")
    vectors = open_model(model, limit, encoding, briefly=False)
    settings = _Settings(top, listing)
    for line in map(str.strip, _typed_lines(vectors) if sys.stdin.isatty() else _piped_lines()):
        if line in (":quit", ":q", ":exit"):
            break
        try:
            if line == ":help":
                note(HELP)
            elif changed := _changed(settings, line):
                settings = changed
            elif line:
                _answer(vectors, line, settings, json)
        except W2VError as error:
            note(f"error: {error}")
        except KeyboardInterrupt:
            note("Stopped.")
        sys.stdout.flush()


class _Settings(NamedTuple):
    top: int
    listing: Filter


def _changed(settings: _Settings, line: str) -> _Settings | None:
    """The new settings, if the line is a command that changes one."""
    if found := re.fullmatch(r":top\s+([1-9]\d{0,8})", line):
        return settings._replace(top=int(found[1]))
    if found := re.fullmatch(r":rank\s+(\S+)", line):
        return settings._replace(listing=replace(settings.listing, rank=found[1]))
    if found := re.fullmatch(r":min-seen\s+(\d{1,18})", line):
        return settings._replace(listing=replace(settings.listing, min_seen=int(found[1])))
    return None


def _answer(vectors: "Vectors", line: str, settings: _Settings, json: bool) -> None:
    from w2v.cli.answers import show_analogy, show_similar
    from w2v.query.expression import parse

    options = {"top": settings.top, **vars(settings.listing)}
    if line not in vectors and re.match(r":[a-z]", line):
        raise W2VError(f"{line!r} is not a command. There are :top N, :rank NAME, :min-seen N, :help and :quit.")
    if line in ("quit", "exit", "help"):
        note(f"Looking up {line!r} as a word. The commands are :quit and :help.")
    if line not in vectors and (terms := _ANALOGY.fullmatch(line)):
        show_analogy(vectors, terms[1].strip(), terms[2].strip(), terms[3].strip(), json, **options)
    else:
        show_similar(vectors, parse(line, vectors), json, **options)


def _piped_lines() -> Iterator[str]:
    """Line by line, so that another program can hold a conversation."""
    from w2v.io.decoding import MAX_LINE_BYTES, too_long

    for number, line in enumerate(iter(lambda: sys.stdin.buffer.readline(MAX_LINE_BYTES + 2), b""), 1):
        if len(line.rstrip(b"\r\n")) > MAX_LINE_BYTES:
            raise too_long("standard input", number)
        yield line.decode("utf-8-sig", "replace")


def _typed_lines(vectors: "Vectors") -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.output import create_output

    session: PromptSession[str] = PromptSession(
        "w2v> ",
        history=_history(),
        completer=word_completer(vectors),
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


def word_completer(vectors: "Vectors") -> Any:
    from prompt_toolkit.completion import Completer, Completion

    class WordCompleter(Completer):
        def get_completions(self, document: Any, complete_event: Any) -> Iterator[Completion]:
            start = document.get_word_before_cursor(WORD=True)
            words = (word for word in vectors if word.startswith((start, start.lower())))  # commonest first
            return (Completion(word, -len(start), display=safe(word)) for word in islice(words, 50))

    return WordCompleter()


def _history() -> Any:
    from prompt_toolkit.history import FileHistory, InMemoryHistory

    try:
        path = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "w2v" / "history"
        path.parent.mkdir(parents=True, exist_ok=True)
        os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
    except (OSError, RuntimeError):  # no home, or a read-only one
        return InMemoryHistory()
    return FileHistory(str(path))
