"""How the library tells its user that something is wrong."""

import warnings


class W2VError(Exception):
    """Bad input or settings. The message names the cause and the fix."""


class W2VWarning(UserWarning):
    """Work goes on, but some of the user's data was skipped, changed or looks misread."""


def warn(message: str) -> None:
    warnings.warn(message, W2VWarning, stacklevel=2)
