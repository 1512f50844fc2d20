"""The rules of docs/architecture.md."""

import ast
import re
from pathlib import Path

PACKAGE = Path(__file__).parent.parent / "w2v"


def nodes(path, kind):
    return [node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, kind)]


def imported(path):
    """The dotted names under w2v, however the import is written."""
    names = [alias.name for node in nodes(path, ast.Import) for alias in node.names]
    for node in nodes(path, ast.ImportFrom):
        assert node.level == 0, f"{path} has a relative import"
        names += [f"{node.module}.{alias.name}" for alias in node.names]
    return {name.removeprefix("w2v.") for name in names if name.startswith("w2v.")} - {"__version__"}


def test_the_commands_get_their_answers_from_the_public_library():
    """Of the parts that work out answers, they know only the options, the syntax of a sum, and one sentence."""
    used = set().union(*map(imported, PACKAGE.glob("cli/*.py")))
    inner = {name for name in used if name.startswith(("query.", "analysis.", "engines."))}
    assert {name for name in inner if not name.startswith(("query.options.", "query.expression."))} == {
        "query.embed.describe_coverage",
        "analysis.plots.picture_format",
        "analysis.map.MAP",
        "analysis.plots.PLOT",
        "engines.settings.Hyperparameters",
    }
    attributes = [node for path in PACKAGE.glob("cli/*.py") for node in nodes(path, ast.Attribute)]
    of_others = {node.attr for node in attributes if getattr(node.value, "id", "") != "self"}
    assert {name for name in of_others if re.match("_[a-z]", name)} <= {"_exit", "_replace"}


def test_only_the_commands_spell_flags():
    """The help of an option is for the command line, and a docstring may name what it likes."""
    spelled = []
    for path in set(PACKAGE.rglob("*.py")) - set(PACKAGE.glob("cli/*.py")):
        calls = [
            call for call in nodes(path, ast.Call) if getattr(call.func, "id", "") in ("option", "switch", "required")
        ]
        docstrings = [node for node in nodes(path, ast.Expr) if isinstance(node.value, ast.Constant)]
        allowed = {line for node in calls + docstrings for line in range(node.lineno, node.end_lineno + 1)}
        texts = [str(node.value) for node in nodes(path, ast.Constant) if node.lineno not in allowed]
        spelled += [text for text in texts if re.search(r"(^|[ (])--[a-z]", text)]
    assert spelled == ["--from"]  # which is part of a name in checkpoints
