"""Notes that count things, worded so that those of several blocks can be added up."""

import re
from collections import Counter
from collections.abc import Iterable

_COUNTED = re.compile(r"(.*): ([\d,]+)\.", re.DOTALL)


def counted(what: str, count: int) -> list[str]:
    return [f"{what}: {count:,}."] if count else []


def merge_notes(notes: Iterable[str]) -> list[str]:
    """Say each thing once, with its total."""
    totals: Counter[str] = Counter()
    for note in notes:
        if match := _COUNTED.fullmatch(note):
            totals[match[1]] += int(match[2].replace(",", ""))
        else:
            totals[note] = 0
    return [counted(what, total)[0] if total else what for what, total in totals.items()]
