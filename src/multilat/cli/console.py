"""Results on standard output and messages on standard error. Users' text is never markup."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from multilat.linalg.memory import readable

# Control codes, the marks that reorder text, and the stand-ins for a file name's invalid bytes.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit on its own terms


def console(stderr: bool = False) -> Console:
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def printable(text: object) -> str:
    return _UNPRINTABLE.sub(lambda mark: ascii(mark[0])[1:-1], str(text))


def say(message: str, style: str = "") -> None:
    _print_line(console(stderr=True), message, style)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(note, style="dim")


def show(line: str = "", style: str = "") -> None:
    _print_line(console(), line, style)


def show_json(result: Mapping[str, Any]) -> None:
    print(json.dumps(result, allow_nan=False, default=lambda value: value.tolist()))


def show_facts(facts: Mapping[str, str | list[str]]) -> None:
    """Names beside their values, which may take several lines. Empty ones are left out."""
    table = Table.grid(Column(style="bold", no_wrap=True), Column(overflow="fold"), padding=(0, 2))
    for name, value in facts.items():
        if value:
            lines = [value] if isinstance(value, str) else value
            table.add_row(name, "\n".join(map(printable, lines)))
    _print_table(table)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Names first, then figures. A last column without a heading holds remarks."""
    columns = [
        Column(heading, justify="right", overflow="fold") if heading else Column(style="dim")
        for heading in headings[1:]
    ]
    table = Table(Column(headings[0], overflow="fold"), *columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    show()
    _print_table(table)


def figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.4f}"


def counted(count: int, thing: str, plural: str = "") -> str:
    return f"{count:,} {thing if count == 1 else plural or thing + 's'}"


def saved(path: Path | None) -> str:
    return f"{path} ({readable(path.stat().st_size)})" if path else ""


def _print_table(table: Table) -> None:
    """Without the spaces that Rich pads each line with."""
    target = console()
    with target.capture() as capture:
        target.print(table)
    print(*map(str.rstrip, capture.get().splitlines()), sep="\n", flush=True)


def _print_line(target: Console, line: str, style: str) -> None:
    """A log keeps its lines whole, to be searched."""
    target.print(Text(printable(line), style), soft_wrap=not target.is_terminal)
