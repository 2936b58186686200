"""What the caller asked of a reader."""

import codecs
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from multilat.data import limits
from multilat.data.layout import Blank, ColumnType, DateOrder, Layout
from multilat.errors import MultilatError, listing

Split = Literal["train", "test"]
NO_SEPARATOR = "none"
_BLOCK_SHARE = 1 / 100  # of the budget; parsing a block takes up to ten times its size


@dataclass(frozen=True)
class Options:
    """The arguments of `read_dataset`, which describes them."""

    labels: str | Sequence[str] | None = None
    like: Layout | None = None
    split: Split = "train"
    blank: Blank | None = None
    types: Mapping[str, ColumnType] | None = None
    labelled: bool = True
    encoding: str | None = None
    list_separator: str | None = None
    decimal: str | None = None
    date_order: DateOrder | None = None
    budget: float = math.inf  # bytes of memory, where rows are streamed

    def __post_init__(self) -> None:
        _check("split", self.split, get_args(Split))
        _check("blank", self.blank, get_args(Blank))
        _check("decimal", self.decimal, (".", ","))
        _check("date_order", self.date_order, get_args(DateOrder))
        for column_type in (self.types or {}).values():
            _check("A column's type", column_type, get_args(ColumnType))
        try:
            codecs.lookup(self.encoding or "utf-8")
        except LookupError:
            raise MultilatError(
                f"There is no encoding {self.encoding!r}. Try utf-8, cp1252 or gbk."
            ) from None

    @property
    def block_bytes(self) -> int:
        return int(min(limits.BLOCK_BYTES, self.budget * _BLOCK_SHARE))

    @property
    def label_file(self) -> Path | None:
        """Mulan's XML file, if `labels` names one rather than columns."""
        is_xml = isinstance(self.labels, str | Path) and str(self.labels).lower().endswith(".xml")
        return Path(str(self.labels)) if is_xml else None

    @property
    def trained(self) -> Layout:
        """Training's layout, or one that says nothing."""
        return self.like or Layout({}, 0)


def option(name: str, value: str) -> str:
    """Spell an option for a message that both the command line and Python may show."""
    word = value if value.replace("-", "").isalnum() else repr(value)
    return f"--{name.replace('_', '-')} {word} ({name}={value!r})"


def _check(name: str, value: str | None, allowed: Sequence[str]) -> None:
    if value is not None and value not in allowed:
        raise MultilatError(f"{name} must be one of {listing(allowed)}, not {value!r}.")
