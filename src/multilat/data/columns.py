"""Give each feature column its type, and convert its cells."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass

import polars as pl

from multilat.data import dates, images, limits, numbers
from multilat.data.contents import Columns, Table, as_text
from multilat.data.layout import ColumnType, DateOrder
from multilat.data.notes import counted
from multilat.data.options import Options
from multilat.errors import MultilatError

MISSING = r"(?i)^(?:n/?a|n\.a\.|<na>|na[nt]|null|none|nil|missing|\\N|[-–—?.]+|#[a-z/0]+[!?]?)$"
_TRUTH = {"true": True, "yes": True, "false": False, "no": False}
_STRAY_SHARE = 0.01  # any more, and "1", "2", "3 or more" are categories
_MEASURED_VALUES = 20  # with more different numbers or dates, a column is no list of options
_GAP_WORDS = 5
_SAMPLE = 200
_PROSE_BYTES = 200  # spaces around longer texts do no harm, and trimming would copy them all


@dataclass(frozen=True)
class Features:
    columns: Columns
    types: dict[str, ColumnType]
    decimal: str | None
    date_order: DateOrder | None
    units: dict[str, str]
    notes: list[str]


def read_features(table: Table, forced: Mapping[str, ColumnType], options: Options) -> Features:
    """Convert the columns to the `forced` types, and the others to the types their cells show."""
    columns = {name: _trimmed(cells) for name, cells in table.columns.items()}
    types = {name: forced.get(name) or _type(cells, table) for name, cells in columns.items()}
    written = {name: cells for name, cells in columns.items() if cells.dtype == pl.String}
    marks = {n: numbers.decimal_mark(c) for n, c in written.items() if types[n] == "number"}
    orders = {n: dates.date_order(c) for n, c in written.items() if types[n] == "date"}
    # A column that could be read either way follows the rest of the file, and then training.
    has_floats = any(cells.dtype.is_float() for cells in columns.values())
    decimal = next(filter(None, marks.values()), "." if has_floats else options.trained.decimal)
    order = next(filter(None, orders.values()), options.trained.date_order)

    decimal, order = options.decimal or decimal, options.date_order or order

    notes: list[str] = []
    units = dict(options.trained.units)
    for name, cells in columns.items():
        with _naming(name):
            if types[name] == "image":
                columns[name] = images.find_files(as_text(cells), table)
            elif types[name] == "string":
                columns[name] = as_text(cells)
            elif _declared_type(cells) != types[name]:
                text = _present(as_text(cells))
                if types[name] == "number":
                    mark = options.decimal or marks.get(name) or decimal
                    values = _read_numbers(text, mark, table.decimal)
                elif types[name] == "date":
                    values = dates.read_dates(text, options.date_order or orders.get(name) or order)
                else:
                    values = _read_booleans(text)
                strays = text.is_not_null() & values.is_null()
                if name in options.trained.optional and (strays.any() or numbers.holds_codes(text)):
                    continue  # an id is only passed on, so it may change its form
                _refuse_mostly_strays(text, strays, types[name], table)
                lost = values.null_count() - cells.null_count()
                notes += counted(f"Cells of {name!r} read as missing, not a {types[name]}", lost)
                if types[name] == "number" and (unit := numbers.unit(_spread_sample(text))):
                    numbers.check_unit(unit, units.setdefault(name, unit))
                    meaning = "fractions" if unit == "%" else f"numbers of {unit}"
                    notes.append(f"Read {name!r} as {meaning}.")
                columns[name] = values
    return Features(columns, types, decimal, order, units, notes)


def infer_type(cells: pl.Series, table: Table) -> ColumnType:
    return _type(_trimmed(cells), table)


def _spread_sample(cells: pl.Series) -> pl.Series:
    cells = cells.drop_nulls()
    return cells.gather_every(len(cells) // _SAMPLE + 1)


def _trimmed(cells: pl.Series) -> pl.Series:
    if cells.dtype != pl.String:
        return cells
    lengths = cells.str.len_bytes()
    if lengths.cast(pl.Int64).sum() <= _PROSE_BYTES * len(cells):
        # As a query it runs on all cores.
        cells = cells.to_frame().lazy().select(pl.first().str.strip_chars()).collect().to_series()
        lengths = cells.str.len_bytes()
    if (lengths > limits.CELL_CHARACTERS).any():
        longest = cells.str.len_chars().sort(nulls_last=False)[-1]
        limits.check(longest, limits.CELL_CHARACTERS, "characters in one cell")
    return cells.set(lengths == 0, None) if lengths.min() == 0 else cells


def _present(cells: pl.Series) -> pl.Series:
    return cells.set(cells.str.contains(MISSING).fill_null(False), None)


def _declared_type(cells: pl.Series) -> ColumnType:
    if cells.dtype.is_numeric():
        return "number"
    if cells.dtype == pl.Boolean:
        return "boolean"
    return "date" if cells.dtype in (pl.Date, pl.Datetime) else "string"


def _type(cells: pl.Series, table: Table) -> ColumnType:
    if cells.dtype != pl.String:
        return _declared_type(cells)
    sample = _spread_sample(cells)
    if images.names_files(sample, table.folder):
        return "image"
    if table.typed or not (sample.str.contains(r"[0-9０-９]").any() or _are_booleans(sample).any()):
        return "string"
    sample = _present(sample).drop_nulls()
    tests: dict[ColumnType, Callable[[pl.Series], pl.Series]] = {
        "boolean": _are_booleans,
        "number": numbers.are_numbers,
        "date": dates.are_dates,
    }
    for column_type, fits in tests.items():
        if 2 * fits(sample).sum() < len(sample):
            continue
        present = _present(cells).drop_nulls()
        is_fit = fits(present)
        fitting = is_fit.sum()
        # A third answer beside yes and no is a category, however rare.
        allowed = 0 if column_type == "boolean" else max(1, _STRAY_SHARE * len(present))
        strays = len(present) - fitting
        if strays > allowed:
            strays -= _gap_words(present, is_fit)
        if 2 * fitting > len(present) and strays <= allowed:
            is_code = column_type == "number" and numbers.holds_codes(present)
            return "string" if is_code else column_type
    return "string"


def _gap_words(cells: pl.Series, is_fit: pl.Series) -> int:
    """How many cells say "TBD", "k.A." or the like, in place of a measurement."""
    words = cells.filter(~is_fit & ~cells.str.contains(r"\d"))
    is_measured = cells.filter(is_fit).n_unique() > _MEASURED_VALUES
    return len(words) if is_measured and words.n_unique() <= _GAP_WORDS else 0


def _are_booleans(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().is_in(list(_TRUTH))


def _read_booleans(cells: pl.Series) -> pl.Series:
    spellings = _TRUTH | dict.fromkeys(["1", "1.0", "y", "t"], True)
    spellings |= dict.fromkeys(["0", "0.0", "n", "f"], False)
    return cells.str.to_lowercase().replace_strict(spellings, default=None, return_dtype=pl.Boolean)


def _read_numbers(cells: pl.Series, mark: str | None, presumed: str | None) -> pl.Series:
    if _are_booleans(cells.drop_nulls().head(1)).any():
        return _read_booleans(cells).cast(pl.Int64)
    return numbers.read_numbers(cells, mark, presumed)


def _refuse_mostly_strays(text: pl.Series, strays: pl.Series, wanted: str, table: Table) -> None:
    if 2 * strays.sum() > text.count():
        row = strays.arg_true()[0]
        raise MultilatError(
            f"row {table.row_numbers[row]:,} holds {text[row][:60]!r} where a {wanted} is expected"
            f"{', and most other rows are no better' if text.count() > 1 else ''}. "
            "Correct the cells, or check that this is the right column."
        )


@contextmanager
def _naming(column: str) -> Iterator[None]:
    try:
        yield
    except MultilatError as error:
        raise MultilatError(f"In column {column!r}, {error}") from error
