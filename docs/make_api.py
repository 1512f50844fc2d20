"""Write python.md from the public names' own signatures and docstrings: python docs/make_api.py"""

import importlib
import inspect
import re
from collections.abc import Iterator
from dataclasses import MISSING, fields
from functools import cached_property
from pathlib import Path
from typing import is_typeddict

import w2v.results

PACKAGES = ["w2v", "w2v.docs", "w2v.classify", "w2v.recommend", "w2v.gpt", "w2v.compat"]
SHARED_FROM = 3  # an argument that is described alike so often in a section is listed there once


def signature(name: str, function) -> str:
    """Return a call's form without its types, which an editor shows, and with its options as `**options`."""
    own = inspect.unwrap(function.__init__ if inspect.isclass(function) else function)
    if hasattr(own, "option_groups"):
        own = type(own)(own.__code__, {}, argdefs=own.__defaults__, closure=own.__closure__)
        own.__kwdefaults__ = inspect.unwrap(function).__kwdefaults__
    bare = [p.replace(annotation=p.empty) for p in inspect.signature(own).parameters.values() if p.name != "self"]
    text = str(inspect.Signature(bare)).replace("<built-in function hash>", "hash")
    return name + text.replace("<class 'numpy.float32'>", "float32")


def split(thing) -> tuple[str, list[tuple[str, str]]]:
    """Return a docstring's prose as one paragraph, and each argument with its line."""
    about, _, arguments = ((thing and inspect.getdoc(thing)) or "").partition("\n\nArgs:\n")
    lines = re.findall(r"(?ms)^    (\w+): (.*?)(?=^    \w+: |\Z)", arguments)
    return " ".join(about.split()), [(name, " ".join(text.split())) for name, text in lines]


def entry(heading: str, thing, shared=()) -> str:
    about, arguments = split(thing)
    lines = [f"- `{name}`: {text}" for name, text in arguments if (name, text) not in shared]
    if groups := getattr(thing, "option_groups", ()):
        links = ", ".join(f"[{group.__name__}](#{group.__name__.lower()})" for group in groups)
        lines.append(f"- Its options are those of {links}.")
    return "\n\n".join(filter(None, [f"**`{heading}`**", about, "\n".join(lines)])) + "\n"


def members(kind: type, listed: list[type]) -> dict[str, object]:
    """Return a class's public members, less those of a base that has its own section."""
    found = {}
    for name in dir(kind):
        owner = next(base for base in kind.__mro__ if name in vars(base))
        is_inherited = any(issubclass(kind, other) and hasattr(other, name) for other in listed)
        member = inspect.getattr_static(kind, name)
        member = member if isinstance(member, property | cached_property) else getattr(kind, name)
        is_shown = callable(member) or isinstance(member, property | cached_property)
        if name[0] != "_" and owner.__module__.startswith("w2v") and is_shown and not is_inherited:
            found[name] = member
    return found


def class_section(name: str, kind: type, others: list[type]) -> Iterator[str]:
    yield split(kind)[0] + "\n"
    if inspect.isfunction(kind.__init__) and (split(kind.__init__)[1] or "compat" in kind.__module__):
        yield entry(signature(name, kind), kind.__init__ if split(kind.__init__)[1] else None)
    found = members(kind, others)
    described = [argument for member in found.values() for argument in split(member)[1]]
    shared = [argument for argument in dict.fromkeys(described) if described.count(argument) >= SHARED_FROM]
    if shared:
        yield "Several methods share these arguments.\n\n" + "".join(f"- `{n}`: {text}\n" for n, text in shared)
    for member_name, member in found.items():
        yield entry(signature(f".{member_name}", member) if callable(member) else f".{member_name}", member, shared)


def sections(package) -> Iterator[str]:
    yield f"## {package.__name__}\n\n{inspect.getdoc(package)}\n"
    things = {name: getattr(package, name) for name in package.__all__}
    for name, thing in things.items():
        yield f"### {name}\n"
        if not callable(thing):
            yield f"This is the set `{' '.join(sorted(thing))}`.\n"
        elif thing.__name__ != name:
            yield f"This is the same as `{thing.__name__}`.\n"
        elif inspect.isclass(thing):
            yield from class_section(name, thing, [o for o in things.values() if inspect.isclass(o) and o is not thing])
        else:
            yield entry(signature(name, thing), thing)


def option_groups(packages) -> Iterator[str]:
    yield "## Options\n\nThese keywords are shared by the functions above, and are the commands' flags too.\n"
    things = [getattr(package, name) for package in packages for name in package.__all__]
    things += [member for thing in things if inspect.isclass(thing) for member in vars(thing).values()]
    for group in dict.fromkeys(group for thing in things for group in getattr(thing, "option_groups", ())):
        rows = ["| Keyword | Default | Meaning |", "|---|---|---|"]
        for field in fields(group):
            meaning, _, default = field.metadata["help"].replace("|", "\\|").partition("  [default: ")
            default = default.rstrip("]") or ("" if field.default in (None, MISSING) else f"`{field.default!r}`")
            meaning = re.sub(r"--([a-z-]+)", lambda flag: f"`{keyword_of(flag[1])}`", meaning)
            rows.append(f"| `{field.name}` | {default} | {meaning.strip()} |")
        yield f"### {group.__name__}\n\n{split(group)[0]}\n\n" + "\n".join(rows) + "\n"


def keyword_of(flag: str) -> str:
    return "start_from" if flag == "from" else flag.replace("-", "_")


def results() -> Iterator[str]:
    yield f"## w2v.results\n\n{inspect.getdoc(w2v.results)} A key in brackets is not always there.\n"
    rows = ["| Type | Keys | Meaning |", "|---|---|---|"]
    for name, kind in vars(w2v.results).items():
        if is_typeddict(kind) and name[0] != "_":
            keys = (f"`{key}`" if key in kind.__required_keys__ else f"[`{key}`]" for key in kind.__annotations__)
            rows.append(f"| `{name}` | {', '.join(keys)} | {' '.join(kind.__doc__.split())} |")
    yield "\n".join(rows) + "\n"


def reference() -> str:
    title = "# Python reference\n\nThis page is written from the docstrings by `python docs/make_api.py`.\n"
    *own, compat = map(importlib.import_module, PACKAGES)
    parts = [text for package in own for text in sections(package)]
    return "\n".join([title, *parts, *option_groups(own), *results(), *sections(compat)])


if __name__ == "__main__":
    Path(__file__).with_name("python.md").write_text(reference(), "utf-8")
