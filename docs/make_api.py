"""Write python.md from the public names' own signatures and docstrings: python docs/make_api.py"""

import importlib
import inspect
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

PACKAGES = ["w2v", "w2v.compat", "w2v.gpt"]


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
        lines = [signature(name, thing)] if has_arguments else []
        if inspect.isclass(thing):
            lines += members(thing, [own for own in things.values() if inspect.isclass(own) and own is not thing])
        code = "\n```text\n" + "\n\n".join(lines) + "\n```\n"
        yield f"### {name}\n\n{inspect.getdoc(thing)}\n" + code * bool(lines)


def reference() -> str:
    title = "# Python reference\n\nWritten from the docstrings by `python docs/make_api.py`.\n"
    return "\n".join([title, *(part for name in PACKAGES for part in sections(importlib.import_module(name)))])


if __name__ == "__main__":
    Path(__file__).with_name("python.md").write_text(reference(), "utf-8")
