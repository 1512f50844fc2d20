"""Write python.md from the public names' own signatures and docstrings: python docs/make_api.py"""

import importlib
import inspect
import textwrap
from collections.abc import Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import is_typeddict

import w2v.results

PACKAGES = ["w2v", "w2v.docs", "w2v.classify", "w2v.compat", "w2v.gpt"]


def signature(name: str, function) -> str:
    """Without the types, which an editor shows."""
    given = inspect.signature(function).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in given if p.name not in ("self", "unknown")]
    text = str(inspect.Signature(bare)).replace("<built-in function hash>", "hash")
    return textwrap.fill(name + text.replace("<class 'numpy.float32'>", "float32"), 116, subsequent_indent="    ")


def entry(heading: str, doc: str | None) -> str:
    return f"{heading}\n{textwrap.indent(doc or '', '    # ', lambda _: True)}".replace("# \n", "#\n")


def members(kind: type, listed: list[type]) -> Iterator[str]:
    """Less those of a base that has its own section."""
    for name in dir(kind):
        owner = next(base for base in kind.__mro__ if name in vars(base))
        if (
            name[0] == "_"
            or not owner.__module__.startswith("w2v")
            or any(issubclass(kind, o) and hasattr(o, name) for o in listed)
        ):
            continue
        member = getattr(kind, name)
        if isinstance(member, property | cached_property):
            yield entry(f".{name}", inspect.getdoc(member)).strip()
        elif callable(member):
            yield entry(signature(f".{name}", member), inspect.getdoc(member)).strip()


def sections(package) -> Iterator[str]:
    yield f"## {package.__name__}\n\n{inspect.getdoc(package)}\n"
    things = {name: getattr(package, name) for name in package.__all__}
    for name, thing in things.items():
        if not callable(thing) or thing.__name__ != name:
            yield f"### {name}\n\n" + (
                f"The same as `{thing.__name__}`.\n" if callable(thing) else f"`{' '.join(sorted(thing))}`\n"
            )
            continue
        has_arguments = inspect.isfunction(thing) or inspect.isfunction(thing.__init__)
        about, _, arguments = inspect.getdoc(thing).partition("\n\nArgs:\n")
        lines = [entry(signature(name, thing), textwrap.dedent(arguments)).strip()] if has_arguments else []
        if inspect.isclass(thing):
            lines += members(
                thing, [other for other in things.values() if inspect.isclass(other) and other is not thing]
            )
        code = "\n```text\n" + "\n\n".join(lines) + "\n```\n"
        yield f"### {name}\n\n{about}\n" + (code if lines else "")


def results() -> Iterator[str]:
    yield f"## w2v.results\n\n{inspect.getdoc(w2v.results)} A key in brackets is not always there.\n"
    rows = ["| Type | Keys | Meaning |", "|---|---|---|"]
    for name, kind in vars(w2v.results).items():
        if is_typeddict(kind) and name[0] != "_":
            keys = (f"`{key}`" if key in kind.__required_keys__ else f"[`{key}`]" for key in kind.__annotations__)
            rows.append(f"| `{name}` | {', '.join(keys)} | {kind.__doc__} |")
    yield "\n".join(rows) + "\n"


def reference() -> str:
    title = "# Python reference\n\nWritten from the docstrings by `python docs/make_api.py`.\n"
    core, *others = (sections(importlib.import_module(name)) for name in PACKAGES)
    return "\n".join([title, *core, *results(), *chain.from_iterable(others)])


if __name__ == "__main__":
    Path(__file__).with_name("python.md").write_text(reference(), "utf-8")
