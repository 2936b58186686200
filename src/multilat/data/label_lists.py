"""Tell a column of label lists from one of class names, and split its cells."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import chain

import polars as pl

from multilat.data.names import fold
from multilat.data.options import NO_SEPARATOR, option
from multilat.errors import MultilatError

BRACKETS = "[]"
_MOSTLY = 2 / 3
_FEW = 5
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ITEM = re.compile(rf"""({_QUOTED})|([^\s,'"][^,]*)""")
_BRACKETED = re.compile(r"""\[.*\]|\{.*\}|\((?:['"].*)?\)""", re.DOTALL)


def find_separator(cells: Sequence[str], known: Collection[str], usual: str | None) -> str | None:
    """What joins the labels in these distinct cells, or None if each is a single name.

    `known` are the folded names of training's labels, and `usual` is training's separator.
    """
    cells = [cell for cell in cells if cell and not (known and fold(cell) in known)]
    if usual == NO_SEPARATOR:
        return usual
    bracketed = [cell for cell in cells if cell[0] in "[{(" and _BRACKETED.fullmatch(cell)]
    if 2 * len(bracketed) > len(cells) or any(cell[1] in "'\"]" for cell in bracketed):
        return BRACKETS
    for separator in filter(None, (usual, "|", ";", "；")):
        if any(separator in cell for cell in cells):
            return separator
    # A spreadsheet cell may hold a label on each line, or one long name that was wrapped.
    if any("\n" in cell for cell in cells) and _recombination(cells, "\n", known)[0] >= _MOSTLY:
        return "\n"
    for comma in ",，、":
        if any(comma in cell for cell in cells):
            return comma if _commas_join_labels(cells, comma, known) else NO_SEPARATOR
    spaced = [cell for cell in cells if " " in cell]
    if not known and len(spaced) >= _FEW and _recombination(cells, " ", known)[0] >= _MOSTLY:
        raise _list_or_class(spaced[0], " ")
    return None


def split_cells(cells: list[str], separator: str | None, known: Collection[str]) -> pl.DataFrame:
    """The pieces in order: each one's "name", perhaps blank or padded, and the place of its "cell".

    A cell that is one of the `known` folded names stays whole.
    """
    if separator in (None, NO_SEPARATOR):
        return pl.DataFrame({"name": cells}, {"name": pl.String}).with_row_index("cell")
    if separator == BRACKETS or any(fold(separator) in name for name in known):
        lists = [split_cell(cell, None if fold(cell) in known else separator) for cell in cells]
        owners = [place for place, names in enumerate(lists) for _ in names]
        pieces = {"cell": owners, "name": list(chain.from_iterable(lists))}
        return pl.DataFrame(pieces, {"cell": pl.UInt32, "name": pl.String})
    names = pl.Series("name", cells, pl.String).str.split(separator)
    return names.to_frame().with_row_index("cell").explode("name")


def split_cell(cell: str, separator: str | None) -> list[str]:
    if separator == BRACKETS and _BRACKETED.fullmatch(cell):
        names = _bracketed_items(cell[1:-1])
    elif separator in (None, NO_SEPARATOR, BRACKETS):
        names = [cell]
    else:
        names = cell.split(separator)
    return [name.strip() for name in names if name.strip()]


def _bracketed_items(text: str) -> list[str]:
    """The items of a list as Python, JSON or NumPy prints it."""
    if re.fullmatch(r"[\d\s]+", text):
        return text.split()
    return [_unquote(quoted) if quoted else bare for quoted, bare in _ITEM.findall(text)]


def _unquote(quoted: str) -> str:
    if "\\" not in quoted:
        return quoted[1:-1]
    try:
        with warnings.catch_warnings(action="ignore"):
            return json.loads(quoted) if quoted[0] == '"' else ast.literal_eval(quoted)
    except (ValueError, SyntaxError):
        return quoted[1:-1]


def _commas_join_labels(cells: Sequence[str], comma: str, known: Collection[str]) -> bool:
    share, parts_recur = _recombination(cells, comma, known)
    if share < _MOSTLY and (share or parts_recur):
        raise _list_or_class(next(cell for cell in cells if comma in cell), comma)
    return share >= _MOSTLY


def _recombination(cells: Sequence[str], mark: str, known: Collection[str]) -> tuple[float, bool]:
    """The share of parts that behave as labels, and whether any part is in two lists.

    Labels also stand alone or change places; the parts of "Portland, OR" do neither.
    """
    rows = {tuple(map(fold, split_cell(cell, mark))) for cell in cells}
    lists = [row for row in rows if len(row) > 1]
    alone = {row[0] for row in rows if len(row) == 1}.union(known)
    free = alone | ({row[0] for row in lists} & {part for row in lists for part in row[1:]})
    uses = Counter(part for row in lists for part in row)
    share = sum(uses[part] for part in free) / uses.total() if uses else 1
    return share, len(uses) < uses.total()


def _list_or_class(example: str, mark: str) -> MultilatError:
    return MultilatError(
        f"{example[:80]!r} may be a list of labels or one class. Split such cells with "
        f"{option('list_separator', mark)}, or keep them whole with "
        f"{option('list_separator', NO_SEPARATOR)}."
    )
