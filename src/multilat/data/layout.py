"""How a training file was read, so that later files are read the same way."""

from dataclasses import dataclass, field
from typing import Literal

ColumnType = Literal["number", "boolean", "date", "string", "image"]
LabelForm = Literal["classes", "lists", "flags", "indices"]
Blank = Literal["none", "skip"]
DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True)
class Layout:
    """Model files store this, so a new field needs a default and no field may be renamed."""

    columns: dict[str, ColumnType]  # the features; empty when the format has no names
    width: int
    optional: list[str] = field(default_factory=list)  # read as blank where a file lacks them
    label_names: list[str] = field(default_factory=list)
    label_form: LabelForm | None = None  # "flags" are 0/1 columns, named as the labels are
    label_column: str | None = None  # of classes or lists
    list_separator: str | None = None
    blank: Blank | None = None
    decimal: str | None = None
    date_order: DateOrder | None = None
    sparse: bool = False
    first_index: int | None = None  # LIBSVM files count their features from 0 or from 1
    units: dict[str, str] = field(default_factory=dict)  # written beside a column's numbers
