"""One JSON value, read as `multilat predict` would read it if it were alone in its column.

The file readers let a column's cells explain each other: one "13/02/2024" settles the order of all
its dates. Here the neighbours are strangers, so only values that are spelled alike are read
together. The commonest spellings skip the readers, which take milliseconds to start.
"""

import math
import re
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from multilat.data.columns import read_features
from multilat.data.contents import Table
from multilat.data.layout import ColumnType, DateOrder, Layout
from multilat.data.options import Options
from multilat.errors import MultilatError
from multilat.features.amounts import Amounts
from multilat.features.kinds import Kind
from multilat.features.values import as_microseconds, as_numbers, as_texts

Value = str | int | float | bool
UNUSUAL = object()  # a value for `Notation.read`

_WHOLE = re.compile(r"-?[0-9]{1,15}")
_DECIMAL = re.compile(r"-?[0-9]{1,20}(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?")
_ISO_DATE = re.compile(
    r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[+-]\d\d:\d\d)?)?", re.ASCII
)
_DIGITS = re.compile(r"[0-9]+")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.])(\d\d?)([-/.])", re.ASCII)
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
LONGEST = 100  # characters in a number or a date


@dataclass(frozen=True)
class Notation:
    """How training wrote a column. Numbers become floats, dates microseconds, the rest strings."""

    type: ColumnType
    kind: Kind
    decimal: str | None = None
    date_order: DateOrder | None = None
    unit: str | None = None
    amounts: Amounts | None = None

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("number", "boolean")

    @property
    def is_verbal(self) -> bool:
        return self.kind in ("category", "text")

    @property
    def wanted(self) -> str:
        """What to send, for messages and for the API's description."""
        if self.is_verbal:
            return "a string" if self.type == "string" else f"a {self.type}"
        if self.kind == "date":
            return "a date such as 2024-01-31 or 2024-01-31T09:30:00Z"
        if self.amounts and self.amounts.clock:
            return "a time such as 09:30"
        if "boolean" in (self.type, self.kind):
            return "true or false"
        unit = self.unit or (self.amounts and self.amounts.unit)
        return f"a finite number, in {unit}" if unit and unit != "%" else "a finite number"

    def quick(self, value: Value) -> Any:
        """What `read` would give, or UNUSUAL."""
        if self.is_verbal and self.type == "string":
            return UNUSUAL if isinstance(value, float) else _written(value).strip() or None
        if self.kind == "date":
            return _iso_microseconds(value) if isinstance(value, str) else UNUSUAL
        if not self.is_numeric or (self.amounts and self.amounts.clock):
            return UNUSUAL
        if self.type == "boolean":
            return float(value) if value in (0, 1) else UNUSUAL
        if isinstance(value, bool) and self.amounts:
            return UNUSUAL
        if isinstance(value, str):
            decimal = self.amounts.decimal if self.amounts else self.decimal
            if not (_WHOLE if decimal == "," else _DECIMAL).fullmatch(value):
                return UNUSUAL
        number = float(value if isinstance(value, float | bool) else str(value))
        return number if math.isfinite(number) else UNUSUAL

    def spelling(self, value: Value) -> Hashable:
        """Values of one spelling are read together just as each would be alone."""
        if isinstance(value, float):
            return float
        text = _written(value).strip()
        if not re.search("[1-9]", text):  # such as "n/a"
            return text
        if "date" in (self.type, self.kind):
            start = _DAY_AND_MONTH.match(text)
            order = start and (int(start[1]) > 12, start[2], int(start[3]) > 12, start[4])
            return order, ":" in text
        runs = _DIGITS.findall(text)
        return _DIGITS.sub("0", text), runs[0][0] == "0", *(min(len(run), 4) for run in runs)

    def read(self, values: list[Value]) -> list[Any]:
        """Distinct values of one spelling. UNUSUAL ends the list at the first that is wrong."""
        try:
            results = self._read(values)
        except MultilatError:
            results = [UNUSUAL]
        if len(values) == 1 or not (None in results or UNUSUAL in results):
            return results
        # Among others, a reader takes a wrong value for a missing one.
        half = len(values) // 2
        first = self.read(values[:half])
        return first if first[-1] is UNUSUAL else first + self.read(values[half:])

    def _read(self, values: list[Value]) -> list[Any]:
        cells = pl.Series(values if isinstance(values[0], float) else list(map(_written, values)))
        units = {"": self.unit} if self.unit else {}
        like = Layout({}, 1, decimal=self.decimal, date_order=self.date_order, units=units)
        read = read_features(Table({"": cells}), {"": self.type}, Options(like=like))
        column = read.columns[""]
        if self.is_verbal:
            return as_texts(column).to_list()
        if self.kind == "date":
            return as_microseconds(column, self.date_order).to_list()
        numbers = as_numbers([self.amounts(column) if self.amounts else column], len(column))
        plain = numbers[:, 0].tolist()
        return [x if math.isfinite(x) else None if math.isnan(x) else UNUSUAL for x in plain]


def _written(value: Value) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _iso_microseconds(text: str) -> Any:
    if not _ISO_DATE.fullmatch(text):
        return UNUSUAL
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return UNUSUAL
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // _MICROSECOND
