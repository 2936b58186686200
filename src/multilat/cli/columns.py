"""Put a table's column kinds in a few lines, however wide it is."""

from collections.abc import Mapping, Sequence

from multilat.cli.console import counted

_PLURALS = {"category": "categories", "ignore": "ignored"}
_NAME_ROOM = 44  # characters, so that a line fits 80 columns


def kind_lines(kinds: Mapping[str, str], width: int) -> list[str]:
    """`kinds` is empty for a bare matrix, which is all numbers."""
    names: dict[str, list[str]] = {}
    for name, kind in kinds.items():
        names.setdefault(kind, []).append(name)
    lines = [
        f"{counted(len(group), kind.replace('ignore', 'ignored'), _PLURALS.get(kind, ''))}: "
        + first_few(group)
        for kind, group in names.items()
    ]
    return lines or [counted(width, "number")]


def first_few(names: Sequence[str]) -> str:
    shown = 1
    while shown < len(names) and len(", ".join(names[: shown + 1])) <= _NAME_ROOM:
        shown += 1
    return ", ".join([*names[:shown], *["..."] * (shown < len(names))])
