"""The error that users are meant to read, and help with wording it."""

from collections.abc import Iterable
from importlib import import_module
from types import ModuleType


class MultilatError(ValueError):
    """Something the user can put right. The message names the cause and the remedy."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MultilatError(
            f"This needs {module}, which cannot be imported ({error}). "
            f'In the multilat folder, run: pip install ".[{extra}]"'
        ) from error


def listing(names: Iterable[object], most: int = 6) -> str:
    """Quote the first few names for a message, and count the rest."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest
