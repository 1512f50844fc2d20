"""Run the manual's examples, and write their output into its pages: python docs/examples.py [PAGE...]

An example is a `console`, `pycon` or `python` block, or a command or a call in a cell of a table. Pages name the
samples in data/, and the files that `FILES` makes from the outside data. The tests run the same examples, and compare
what they print. All run on one core, so that threads do not race.
"""

import contextlib
import doctest
import gzip
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import w2v

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"
GENERATED = ("cli.md", "python.md")
PAGES = [ROOT / "README.md", *(page for page in sorted(ROOT.glob("docs/*.md")) if page.name not in GENERATED)]
MOST_LINES, WIDTH = 16, 116
_EXAMPLE = re.compile(r"(?ms)^```(\w+)\n(.*?)^```$|^\|[^\n]*")


class Result(NamedTuple):
    code: str
    shown: list[str]
    printed: list[str]


def text_of(name: str) -> str:
    with (gzip.open if name.endswith(".gz") else open)(DATA / name, "rt", encoding="utf-8") as file:
        return file.read()


FILES = {
    "wiki.txt": lambda: text_of("corpora/en-wiki-100m.txt.gz"),
    "aozora.txt": lambda: text_of("corpora/ja-aozora.txt.gz"),
    "questions-words.txt": lambda: text_of("eval/questions-words.txt"),
    "wordsim353.tsv": lambda: text_of("eval/wordsim353.tsv"),
}


def files_of(page: Path) -> list[str]:
    """Those that its examples name."""
    code = " ".join(
        found[0] for found in _EXAMPLE.finditer(page.read_text("utf-8")) if found[1] not in (None, "text", "sh")
    )
    return [name for name in [*FILES, "wiki.w2v"] if re.search(rf"(?<![\w-]){re.escape(name)}", code)]


def made(name: str, cache: Path) -> Path:
    if not (path := cache / name).exists():
        if name == "wiki.w2v":
            w2v.train(made("wiki.txt", cache), output=path)
        else:
            path.write_text(FILES[name](), "utf-8")
    return path


class Session:
    """A shell and a Python prompt in one empty folder."""

    def __init__(self, page: Path, folder: Path, cache: Path) -> None:
        self.folder, self.names, self.results = folder, {"w2v": w2v}, []
        for name in files_of(page):
            os.link(made(name, cache), folder / name)
        shutil.copytree(ROOT / "data", folder / "data")

    def rewritten(self, found: re.Match) -> str:
        kind, code = found[1], found[2]
        if kind is None:
            for span in re.findall(r"`((?:w2v |w2v\.|v\.|v\[)[^`]*)`", found[0]):
                (self.shell if span.startswith("w2v ") else self.python)(span.replace("\\|", "|"))
        elif kind == "python":
            self.python(code, "exec")
        elif kind in ("console", "pycon"):
            return f"```{kind}\n{''.join(line + chr(10) for line in self.transcript(kind, code))}```"
        return found[0]

    def transcript(self, kind: str, code: str) -> Iterator[str]:
        if kind == "console":
            steps = re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", code)
        else:
            steps = [(one.source.rstrip(), one.want) for one in doctest.DocTestParser().get_examples(code)]
        for source, shown in steps:
            printed = shortened(self.shell(source) if kind == "console" else self.python(source))
            self.results.append(Result(source, shown.splitlines(), printed))
            yield ("$ " if kind == "console" else ">>> ") + source.replace("\n", "\n... ")
            yield from printed

    def shell(self, command: str) -> str:
        """An error counts as output only if the command ends in a comment that says so."""
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = os.environ | {"PATH": path, "W2V_MODEL": "", "PYTHONUNBUFFERED": "1"}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
        done = subprocess.run(["bash", "-ec", command], cwd=self.folder, env=env, encoding="utf-8", **options)
        assert bool(done.returncode) == command.endswith("# fails"), f"{command}\n{done.stdout}"
        return done.stdout

    def python(self, code: str, mode: str = "single") -> str:
        hook, sys.displayhook = sys.displayhook, lambda value: None if value is None else print(repr(value))
        out, quiet = io.StringIO(), warnings.catch_warnings(action="ignore")
        try:
            with contextlib.chdir(self.folder), contextlib.redirect_stdout(out), quiet:
                exec(compile(code + "\n", "<example>", mode), self.names)
        finally:
            sys.displayhook = hook
        return out.getvalue()


def shortened(output: str) -> list[str]:
    """Without the lines of the epochs, in whose place a terminal has a bar."""
    lines = [line.rstrip() for line in output.splitlines() if not re.match(r"epoch \d+/", line)]
    lines = [
        line if len(line) <= WIDTH or line[0].isupper() or "warning" in line else line[: WIDTH - 1] + "…"
        for line in lines
    ]
    return lines if len(lines) <= MOST_LINES else [*lines[: MOST_LINES - 1], "…"]


def run(page: Path, folder: Path, cache: Path) -> tuple[str, list[Result]]:
    """The page with fresh output, and what each example showed and printed."""
    with one_core():
        session = Session(page, folder, cache)
        return _EXAMPLE.sub(session.rewritten, page.read_text("utf-8")), session.results


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Keep this thread and its children to one core, which is another for each of pytest's workers."""
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:]) % len(cores)]])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for page in map(Path, sys.argv[1:] or PAGES):
            page.write_text(run(page, Path(tempfile.mkdtemp(dir=scratch)), Path(scratch))[0], "utf-8")
