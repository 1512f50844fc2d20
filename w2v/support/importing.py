"""Import the packages of optional extras, and say how to install one that is missing."""

import importlib.util
from pathlib import Path
from types import ModuleType

from w2v.errors import MissingExtraError


def require(module: str, extra: str) -> ModuleType:
    """Import a module that one of the extras brings."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        if not isinstance(error, ModuleNotFoundError):  # it is installed, so perhaps there is no room to load it
            from w2v.support.machine import require_address_space

            require_address_space(1 << 29)
        raise MissingExtraError(f'This needs the "{extra}" extra ({error}). {how_to_install(extra)}') from error


def folder_of(package: str, extra: str) -> Path:
    """Return the folder of an extra's package, without importing it."""
    found = importlib.util.find_spec(package)
    return Path(found.origin if found and found.origin else str(require(package, extra).__file__)).parent


def how_to_install(extra: str) -> str:
    """Return the sentence that says how to install an extra.

    It avoids the name w2v, which on PyPI is someone else's.
    """
    return f'In a clone of w2v, run: pip install ".[{extra}]"'
