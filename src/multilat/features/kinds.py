"""Decide what each column of a table is."""

import os
import re
from collections.abc import Mapping
from typing import Literal, get_args

import numpy as np
import polars as pl

from multilat.data.dates import are_dates, date_order
from multilat.data.images import SUFFIXES
from multilat.errors import MultilatError, listing
from multilat.features.amounts import Amounts
from multilat.features.inputs import TEXTS
from multilat.features.text import UNSPACED
from multilat.features.values import nameless, unusable

Kind = Literal["number", "boolean", "date", "category", "text", "image", "id", "ignore"]
UNUSED: tuple[Kind, ...] = ("id", "ignore")

_RECORD = "account|case|customer|invoice|order|row|serial|ticket|transaction"
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid|key|no\.?|nr)$|^id[\W_]|^(row.?)?index$"
    rf"|({_RECORD}).?num(ber)?$|(#|№|nr\.|nummer|编号|序号|番号)$)|[a-z](Id|ID|No)$"
)
_PLAIN_NUMBER = r"^\s*[-+]?(0|[1-9]\d{0,14})?(\.\d+)?([eE][-+]?\d+)?\s*$"  # not 007
_DAY_OR_MONTH_FIRST = r"^\d\d?[-/.]\d"
_ROWS_TO_TELL = 20  # in fewer rows, all values may differ by chance
_ROWS_TO_READ = 2000
_TELLING_REPEATS = 10  # chance avoids this many expected repeats once in 22,000 columns
_YEARS = range(1500, 2200)


def infer_kinds(frame: pl.DataFrame, given: Mapping[str, str]) -> dict[str, Kind]:
    """Each column's kind: as `given`, or else judged from its name, type and values."""
    if unknown := [name for name in given if name not in frame.columns]:
        raise MultilatError(
            f"column_kinds names {listing(unknown)}, but the columns are {listing(frame.columns)}."
        )
    if wrong := [kind for kind in given.values() if kind not in get_args(Kind)]:
        raise MultilatError(
            f"{listing(wrong)} is not a column kind. Use {listing(get_args(Kind), 9)}."
        )
    # A row that was pasted in twice must not disguise its id as a category.
    rows = frame.height
    if rows > 1 and any(map(_may_be_id, frame.iter_columns())):
        frame = frame.filter(hash_columns(frame.get_columns()).is_first_distinct())
    # Where many rows were equal, a measurement may be left without repeats as well.
    serial = {c.name for c in frame if frame.height >= 0.95 * rows and _is_serial_number(c)}
    kinds = {
        c.name: given.get(c.name) or ("id" if c.name in serial else _kind_of(c)) for c in frame
    }
    if all(kind in UNUSED for kind in kinds.values()):
        for name in kinds.keys() - given.keys():  # nothing else is left to learn from
            is_number = frame.schema[name].is_numeric()
            kinds[name] = "number" if is_number else _text_or_image(frame.get_column(name))
    if all(kind in UNUSED for kind in kinds.values()):
        raise MultilatError("Every column is an id or ignored. Leave at least one to learn from.")
    return kinds  # type: ignore[return-value]


def without_empty_columns(frame: pl.DataFrame, kinds: dict[str, Kind]) -> dict[str, Kind]:
    """A column with no value teaches nothing, so whatever it holds later must not matter."""
    empty: dict[str, Kind] = {
        name: "ignore"
        for name, kind in kinds.items()
        if kind not in UNUSED and _is_empty(nameless(frame.get_column(name)))
    }
    is_all = all(kind in UNUSED for kind in (kinds | empty).values())
    return kinds if is_all else kinds | empty


def _is_empty(values: pl.Series) -> bool:
    if values.dtype.is_float():
        return bool(np.isnan(values.to_numpy()).all())
    if values.dtype == pl.String:
        return not (values.str.strip_chars() != "").any()
    return values.null_count() == len(values)


def hash_columns(columns: list[pl.Series]) -> pl.Series:
    hashable = (column for column in columns if column.dtype != pl.Object)
    return pl.DataFrame({str(place): column for place, column in enumerate(hashable)}).hash_rows()


def _may_be_id(column: pl.Series) -> bool:
    return column.dtype == pl.String or column.dtype.is_integer() or _has_id_name(column)


def _has_id_name(column: pl.Series) -> bool:
    return _ID_NAME.search(column.name) is not None


def _kind_of(column: pl.Series) -> Kind:
    dtype, values, has_id_name = column.dtype, nameless(column), _has_id_name(column)
    if column.name == TEXTS:
        return _text_or_image(values)
    if any(map(os.path.isfile, _image_names(values))):
        return "image"
    if dtype == pl.Boolean:
        return "boolean"
    if dtype in (pl.Date, pl.Datetime):
        return "date"
    if dtype in (pl.Categorical, pl.Enum):
        return "category"
    if dtype.is_numeric():
        return "id" if _is_row_number(values, has_id_name) else "number"
    if dtype in (pl.Null, pl.Duration, pl.Time):
        return "number"
    if dtype == pl.String:
        values = values.str.strip_chars()
        return _kind_of_strings(values.filter(values != ""), has_id_name)
    raise unusable(column)


def _text_or_image(values: pl.Series) -> Kind:
    """For all there is to learn from. Images that cannot be found must not be learnt by name."""
    return "image" if _image_names(values) else "text"


def _image_names(values: pl.Series) -> list[str]:
    """Some of the values if nearly all of those end as an image file does, and otherwise none."""
    if values.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return []
    some = values.gather_every(len(values) // _ROWS_TO_TELL + 1).drop_nulls().to_list()
    names = [name for name in some if name.lower().endswith(SUFFIXES)]
    return names if len(names) >= 0.9 * len(some) else []


def _is_row_number(column: pl.Series, has_id_name: bool) -> bool:
    if has_id_name:
        return _all_differ(column) and bool((column.cast(pl.Float64) % 1 == 0).all())
    if not column.dtype.is_integer() or len(column) < _ROWS_TO_TELL:
        return False
    counts_up = column.min() in (0, 1) and column.max() == column.min() + len(column) - 1  # type: ignore[operator]
    return counts_up and _all_differ(column)


def _is_serial_number(column: pl.Series) -> bool:
    """Whole numbers so crowded that measurements would repeat, and yet none does.

    In a file sorted by label, they would give every held-out row's label away.
    """
    if not column.dtype.is_integer() or column.has_nulls() or len(column) < _ROWS_TO_TELL:
        return False
    low, high = int(column.min()), int(column.max())  # type: ignore[arg-type]
    is_crowded = len(column) <= high - low + 1 <= len(column) ** 2 / (2 * _TELLING_REPEATS)
    are_years = low in _YEARS and high in _YEARS
    return is_crowded and not are_years and nameless(column).n_unique() == len(column)


def _all_differ(column: pl.Series) -> bool:
    return column.n_unique() >= 0.95 * len(column) > 0


def _kind_of_strings(values: pl.Series, has_id_name: bool) -> Kind:
    distinct = values.unique(maintain_order=True)
    if len(distinct) <= 2 and len(values) > 2 * len(distinct):
        return "category"
    if has_id_name and _all_differ(values):
        return "id"
    some = values.gather_every(len(values) // _ROWS_TO_READ + 1)
    if some.str.contains(_PLAIN_NUMBER).sum() >= 0.9 * len(some):
        return "number"  # with a few stray entries such as "n/a"
    if some.str.contains(r"\d").sum() >= 0.9 * len(some) and Amounts.find(some):
        return "number"
    if are_dates(some).sum() >= 0.9 * len(some) and (
        date_order(values) or not values.str.contains(_DAY_OR_MONTH_FIRST).any()
    ):
        return "date"
    spaces = some.str.count_matches(r"\s+").sum()
    words = 1 + float(spaces + some.str.count_matches(f"[{UNSPACED}]").sum() / 2) / len(some)  # type: ignore[operator]
    repeats = len(distinct) <= len(values) / 2
    if words >= 5 or (words >= 1.5 and not repeats):
        return "text"
    return "id" if len(values) >= _ROWS_TO_TELL and _all_differ(values) else "category"
