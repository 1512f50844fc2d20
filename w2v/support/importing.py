"""Imports that wait until they are needed: a query is mostly start-up, and extras may be missing."""

import importlib.util
from pathlib import Path
from types import ModuleType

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
