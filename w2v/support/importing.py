"""Imports that wait until they are needed: a query is mostly start-up, and extras may be missing."""

import importlib.util
from collections.abc import Callable, Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

from w2v.errors import MissingExtraError


def require(module: str, extra: str) -> ModuleType:
    """Import a module that one of the extras brings."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        if not isinstance(error, ModuleNotFoundError):  # it is there, so perhaps there is no room to load it
            from w2v.support.machine import require_address_space

            require_address_space(1 << 29)
        raise MissingExtraError(f'This needs the "{extra}" extra ({error}). {how_to_install(extra)}') from error


def folder_of(package: str, extra: str) -> Path:
    """Where an extra's package is, without importing it."""
    found = importlib.util.find_spec(package)
    return Path(found.origin if found and found.origin else str(require(package, extra).__file__)).parent


def how_to_install(extra: str) -> str:
    """Never by the name w2v alone, which this project does not hold on PyPI."""
    return f'In a clone of w2v, run: pip install ".[{extra}]"'


def lazy_names(
    package: dict[str, Any], homes: Mapping[str, str], load: Callable[[str], ModuleType] = importlib.import_module
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """`__getattr__` and `__dir__` for a package, given its globals, that import each name's home on first use."""

    def find(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package['__name__']!r} has no attribute {name!r}")
        home = load(f"{package['__name__']}.{homes[name]}")
        return home if homes[name] == name else getattr(home, name)

    return find, lambda: sorted({*package, *package["__all__"]})
