"""The manual's examples run, and give what it says."""

import os
import re
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md", "docs/migrating.md", "docs/recipes.md"])
@pytest.mark.slow
@pytest.mark.posix
def test_the_examples_run(page, tmp_path):
    for library in ("torch", "sklearn", "pandas", "spacy") if "recipes" in page else ():
        if not find_spec(library):
            pytest.skip(f"{library} is not installed")
    (tmp_path / "data").symlink_to(ROOT / "data")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", "W2V_MODEL": ""}

    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    blocks = re.findall(r"```(sh|console|python)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    for kind, code in blocks:
        if kind == "python":
            run(sys.executable, "-c", code)
        elif kind == "console":  # the words must be as shown; the numbers vary with the threads' timing
            for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", code, re.MULTILINE):
                assert re.findall("[a-z]+", run("bash", "-ec", command)) == re.findall("[a-z]+", shown)
        elif "-m venv" not in code:  # .ci/run runs the commands that install
            run("bash", "-ec", code)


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
