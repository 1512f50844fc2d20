"""How the library tells its user that something is wrong."""

import importlib
import warnings
from types import ModuleType


class W2VError(Exception):
    """Bad input or settings. The message names the cause and the fix."""


class W2VWarning(UserWarning):
    """Work goes on, but some of the user's data was skipped, changed or looks misread."""


def warn(message: str) -> None:
    warnings.warn(message, W2VWarning, stacklevel=2)


def require(module: str, extra: str) -> ModuleType:
    """Import a module that one of the extras brings."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise W2VError(
            f'This needs the "{extra}" extra ({error}). Install it with: pip install "w2v[{extra}]"'
        ) from error
