"""The error that users are meant to read, and help with wording it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any


class MultilatError(ValueError):
    """Something the user can put right. The message names the cause and the remedy."""


class RowError(MultilatError):
    """About the row at a position: the arguments are the words before it, it, and those after."""

    def __str__(self) -> str:
        before, position, after = self.args
        return f"{before}row {position} (counting from 0){after}"


@contextmanager
def among(positions: Any) -> Iterator[None]:
    """While working on the rows at these positions, let an error give its place in the whole."""
    try:
        yield
    except RowError as error:
        before, position, after = error.args
        raise RowError(before, int(positions[position]), after) from None


@contextmanager
def numbered(row_numbers: Any) -> Iterator[None]:
    """Let an error call its row as a spreadsheet does, if the numbers are known."""
    try:
        yield
    except RowError as error:
        if row_numbers is None:
            raise
        before, position, after = error.args
        raise MultilatError(f"{before}row {row_numbers[position]:,}{after}") from None


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MultilatError(
            f"This needs {module}, which cannot be imported ({error}). {how_to_install(extra)}"
        ) from error


def how_to_install(extra: str) -> str:
    return f'In the multilat folder, run: pip install ".[{extra}]"'


def listing(names: Iterable[object], most: int = 6) -> str:
    """Quote the first few names for a message, and count the rest."""
    quoted = [repr(str(name)) for name in names]
    if len(quoted) <= most + 1:  # "and 1 more" is no shorter than the name
        return ", ".join(quoted)
    return ", ".join(quoted[:most]) + f" and {len(quoted) - most:,} more"
