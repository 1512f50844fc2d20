"""The manual's examples run, and give what it says."""

import re
import runpy
import shlex
from importlib.util import find_spec
from pathlib import Path

import pytest
import typer

from w2v.cli.app import build_app

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = runpy.run_path(str(ROOT / "docs" / "examples.py"))
NEEDS = {
    "recipes.md": ["torch", "sklearn", "pandas", "spacy"],
    "gpt.md": ["torch"],
    "explore.md": ["sklearn", "matplotlib"],
    "train.md": ["fugashi"],
}


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("examples")


def form_of(lines):
    """What racing threads do not change: whether there is output, and how it begins, but for words and numbers."""
    return bool(lines) and re.sub(r"[\d.-]+|'[^']*'?|\(.*", "", re.split(r"[\s,]", lines[0].strip())[0])


@pytest.mark.parametrize("page", EXAMPLES["PAGES"], ids=lambda page: page.name)
@pytest.mark.slow
@pytest.mark.posix
def test_the_examples_run_and_print_what_is_shown(page, tmp_path, cache, request):
    if set(EXAMPLES["files_of"](page)) - {"log.csv"}:
        request.getfixturevalue("shared")
    for library in NEEDS.get(page.name, ()):
        if not find_spec(library):
            pytest.skip(f"{library} is not installed")
    for code, shown, printed in EXAMPLES["run"](page, tmp_path, cache)[1]:
        assert form_of(printed) == form_of(shown), f"{code}\nRun python docs/examples.py"
        assert abs(len(printed) - len(shown)) <= 1, code


@pytest.mark.parametrize("page", EXAMPLES["PAGES"], ids=lambda page: page.name)
def test_a_command_that_cannot_be_run_here_has_real_flags(page):
    blocks = re.findall(r"(?s)```text\n(.*?)```", page.read_text("utf-8"))
    for line in re.findall(r"(?m)^w2v (.*)", "".join(blocks)):
        command, args = typer.main.get_command(build_app()), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[args.pop(0)]
        assert command.make_context("w2v", args).params


def test_the_command_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs" / "make_cli.py"))["reference"]()
    assert (ROOT / "docs" / "cli.md").read_text("utf-8") == reference, "run python docs/make_cli.py"


def test_the_python_reference_is_current():
    pytest.importorskip("torch")
    reference = runpy.run_path(str(ROOT / "docs" / "make_api.py"))["reference"]()
    assert (ROOT / "docs" / "python.md").read_text("utf-8") == reference, "run python docs/make_api.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub("(?s)```.*?```", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_nothing_tells_users_to_install_by_a_name_that_the_project_does_not_hold():
    for path in [*PAGES, *ROOT.glob("w2v/**/*.py")]:
        assert not re.search(r"""pip install (-\S+ )*["']?w2v(?![^\n]* @ )""", path.read_text("utf-8")), path
