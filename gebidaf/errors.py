"""The one exception that stands for a mistake that the user can mend."""

from importlib.util import find_spec


class InputError(ValueError):
    """Bad input. The message is one line that names the cause."""


def require(extra: str, *modules: str) -> None:
    """Names the extra to install if one of its modules is missing."""
    for module in modules:
        if find_spec(module) is None:
            raise InputError(
                f'{module} is not installed; in a checkout, run: pip install ".[{extra}]"'
            )
