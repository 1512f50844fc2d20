"""The manual's examples run, and give what it says."""

import os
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
    "integrate.md": ["torch", "pandas", "spacy"],
    "gpt.md": ["torch"],
    "ask.md": ["sklearn", "matplotlib"],
    "classify.md": ["sklearn", "pandas"],
    "convert.md": ["model2vec"],
    "train.md": ["fugashi"],
}
NUMBER = re.compile(r"(?<![A-Za-z\d])-?\d[\d,]*(?:\.\d+)?(?:e-?\d+)?(%| s\b)?")


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("examples")


def alike(printed, shown):
    """Return whether two lines have the same words and whole numbers, and nearly the same fractions. Times are free."""
    if NUMBER.sub("0", printed).split() != NUMBER.sub("0", shown).split():
        return False
    for one, other in zip(NUMBER.finditer(printed), NUMBER.finditer(shown), strict=True):
        a, b = (
            float(found[0].rstrip("% s").replace(",", "")) / (100 if found[1] == "%" else 1) for found in (one, other)
        )
        if one[1] != " s" and abs(a - b) > (0.1 + 0.1 * abs(b) if "." in one[0] + other[0] else 0):
            return False
    return True


def test_what_counts_as_alike():
    assert alike("queen   0.71  1,426 in 9.0 s", "queen 0.68 1,426 in 0.5 s")
    assert not any(
        alike("queen 0.7 12 90.0%", x) for x in ("king 0.7 12 90.0%", "queen 0.3 12 90.0%", "queen 0.7 13 90.0%")
    )
    assert not alike("90.0%", "50.0%")


@pytest.mark.parametrize("page", EXAMPLES["PAGES"], ids=lambda page: page.name)
@pytest.mark.slow
@pytest.mark.posix
def test_the_examples_run_and_print_what_is_shown(page, tmp_path, cache, request):
    if not hasattr(os, "sched_setaffinity"):
        pytest.skip("the examples are kept to one core, which needs Linux")
    if EXAMPLES["files_of"](page):
        request.getfixturevalue("shared")
    for library in NEEDS.get(page.name, ()):
        if not find_spec(library):
            pytest.skip(f"{library} is not installed")
    for code, shown, printed in EXAMPLES["run"](page, tmp_path, cache)[1]:
        compared = 1 if code.endswith(("varies", "vary")) else None  # of the lines
        assert abs(len(printed) - len(shown)) <= (2 if compared else 0), code
        for line, expected in zip(printed[:compared], shown[:compared], strict=True):
            assert alike(line, expected), f"{code}\n{line}\nRun python docs/examples.py"


def test_the_samples_are_those_of_their_script():
    for name, lines in runpy.run_path(str(ROOT / "data" / "make_sample.py"))["files"]().items():
        assert (ROOT / "data" / name).read_text("utf-8") == "".join(lines), name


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
