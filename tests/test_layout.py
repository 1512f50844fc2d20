"""The rules of docs/architecture.md."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "w2v"
ORDER = [
    "errors",
    "gensim_names",
    "importing",
    "interruption",
    "options",
    "progress",
    "threads",
    "machine",
    "tree",
    "layers",
    "native",
    "files",
    "tables",
    "text",
    "formats",
    "corpus",
    "query",
    "subwords",
    "pictures",
    "vectors",
    "engines",
    "training",
    "cluster",
    "gpt",
    "compat",
    "cli",
    "__main__",
]
# The choice of runner, and the name of a type.
UPWARDS = {("training/api.py", "cluster"), ("engines/__init__.py", "training"), ("engines/cpu/engine.py", "training")}


def nodes(path, kind):
    return [node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, kind)]


@pytest.mark.parametrize("part", ORDER)
def test_imports_point_one_way(part):
    paths = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    assert paths
    for path in paths:
        used = {node.module.split(".")[1] for node in nodes(path, ast.ImportFrom) if node.module.startswith("w2v.")}
        above = {(path.relative_to(PACKAGE).as_posix(), name) for name in used - set(ORDER[: ORDER.index(part) + 1])}
        assert above <= UPWARDS


def test_the_commands_touch_no_private_member():
    used = {node.attr for path in PACKAGE.glob("cli/*.py") for node in nodes(path, ast.Attribute)}
    assert {name for name in used if name[0] == "_" and name[1] != "_"} <= {"_exit"}
