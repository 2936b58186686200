"""Match names as people retype them, and pick columns by name, glob or range."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase

from multilat.errors import MultilatError, listing


def tidy(name: str) -> str:
    return " ".join(unicodedata.normalize("NFC", name).split())


def fold(name: str) -> str:
    """What is left of a name without its case and stray spaces."""
    if name.isascii():
        return " ".join(name.split()).lower()
    return tidy(unicodedata.normalize("NFKC", name)).casefold()


def match_names(wanted: Iterable[str], present: Iterable[str]) -> dict[str, str]:
    """Each wanted name that is present, and its spelling there. An exact match comes first."""
    wanted, present = dict.fromkeys(wanted), dict.fromkeys(present)
    if wanted.keys() <= present.keys():
        return {name: name for name in wanted}
    spare = {fold(name): name for name in present if name not in wanted}
    found = {name: name if name in present else spare.pop(fold(name), None) for name in wanted}
    return {name: spelling for name, spelling in found.items() if spelling is not None}


def select_columns(selection: str | Sequence[str], names: Sequence[str]) -> list[str]:
    """The columns meant by a name, a position, a glob, a range, or several of these."""
    items = [selection] if isinstance(selection, str | int) else selection
    known = set(names)
    chosen = [[item] if item in known else _select(str(item), names) for item in items]
    return list(dict.fromkeys(name for group in chosen for name in group))


def no_such_column(name: str, names: Sequence[str]) -> MultilatError:
    close = get_close_matches(name, names, n=1)
    advice = f"Did you mean {close[0]!r}?" if close else f"The columns are {listing(names, 12)}."
    return MultilatError(f"There is no column {name!r}. {advice}")


def _select(item: str, names: Sequence[str]) -> list[str]:
    if (place := _place(item, names)) is not None:
        return [names[place]]
    if "," in item:
        return select_columns([part.strip() for part in item.split(",") if part.strip()], names)
    if matches := [name for name in names if fnmatchcase(fold(name), fold(item))]:
        return matches
    for mark in re.finditer(r":|\.\.|(?<=.)-(?=.)", item):
        first = _place(item[: mark.start()] or names[0], names)
        last = _place(item[mark.end() :] or names[-1], names)
        if first is not None and last is not None:
            return list(names[min(first, last) : max(first, last) + 1])
    raise no_such_column(item, names)


def _place(item: str, names: Sequence[str]) -> int | None:
    """The index of a name, or of a position counted from 1 or back from -1."""
    if found := match_names([item], names):
        return names.index(found[item])
    if re.fullmatch(r"-?[1-9]\d{0,8}", item) and abs(position := int(item)) <= len(names):
        return position - 1 if position > 0 else len(names) + position
    return None
