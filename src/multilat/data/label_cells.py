"""Read the label columns into `y`."""

import gc
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from multilat.data import limits
from multilat.data.columns import MISSING
from multilat.data.contents import Columns, as_text
from multilat.data.dataset import Dataset
from multilat.data.flags import read_flags
from multilat.data.label_lists import find_separator, split_cells
from multilat.data.layout import LabelForm
from multilat.data.names import fold, match_names, tidy
from multilat.data.notes import counted
from multilat.data.options import NO_SEPARATOR, Options, option
from multilat.errors import MultilatError, listing

_WHOLE_NUMBER = re.compile(r"(-?\d+)(?:\.0+)?")
_JOINER = "\0"  # no name holds it


@dataclass(frozen=True)
class _Labels:
    y: Any  # for every row, even those to leave out
    names: list[str]
    form: LabelForm
    unlabelled: np.ndarray  # a mask of the rows to leave out
    notes: list[str]
    separator: str | None = None


def with_labels(dataset: Dataset, columns: Columns, options: Options) -> Dataset:
    """Add the labels, and leave out the rows that have not been labelled."""
    name, cells = next(iter(columns.items()))
    row_numbers = dataset.numbers
    if len(columns) > 1:
        labels = _from_flags(read_flags(columns, row_numbers), row_numbers, options)
    else:
        labels = _from_one_column(name, cells, row_numbers, options)
    layout = replace(
        dataset.layout,
        label_names=labels.names,
        label_form=labels.form,
        label_column=None if labels.form == "flags" else name,
        list_separator=labels.separator,
    )
    left_out = int(labels.unlabelled.sum())
    notes = [*labels.notes, *dataset.notes, *counted("Unlabelled rows left out", left_out)]
    dataset = replace(dataset, y=labels.y, label_names=labels.names, layout=layout, notes=notes)
    return dataset.take(np.flatnonzero(~labels.unlabelled)) if left_out else dataset


def flag_names(names: Sequence[str], options: Options) -> list[str]:
    """Training's spellings of the label columns' names."""
    trained = options.trained.label_names
    spelling = {found: name for name, found in match_names(trained, names).items()}
    if not spelling and trained == [str(index) for index in range(len(names))]:
        return trained  # training's labels had no names, so they go by position
    return [spelling.get(name, name) for name in names]


def flags_note(names: Sequence[str]) -> str:
    return f"Labels: the {len(names):,} yes/no columns {listing(names, 4)}."


def _from_flags(flags: Columns, row_numbers: np.ndarray, options: Options) -> _Labels:
    y = pl.DataFrame(dict(zip(flag_names(list(flags), options), flags.values(), strict=True)))
    notes = [flags_note(list(flags))]
    unlabelled = np.zeros(len(y), dtype=bool)
    if any(cells.has_nulls() for cells in flags.values()):
        # Where a column never says "no", a blank is how it says so.
        answers = [cells for cells in flags.values() if cells.min() == 0]
        for cells in answers:
            unlabelled |= cells.is_null().to_numpy()
        if answers:
            unlabelled = _settle_blanks(unlabelled, row_numbers, options)
        else:
            unmarked = y.select(pl.all_horizontal(pl.all().is_null())).to_series().to_numpy()
            if (options.blank or options.trained.blank) == "skip":
                unlabelled = unmarked
            else:
                notes += counted("Rows with no mark, read as having no labels", int(unmarked.sum()))
        y = y.select(pl.all().fill_null(0))
    return _Labels(y, y.columns, "flags", unlabelled, notes)


def _from_one_column(
    column: str, cells: pl.Series, row_numbers: np.ndarray, options: Options
) -> _Labels:
    """Work on the distinct cells, which are usually few, and spread the result over the rows."""
    trained = options.trained
    separator = None
    if cells.dtype.is_nested():
        joined = pl.first().cast(pl.List(pl.String)).list.join(_JOINER)
        written, codes = _distinct(cells.to_frame().lazy().select(joined).collect().to_series())
        pieces = split_cells(written, _JOINER, ())
        blank, is_lists = cells.is_null().to_numpy(), True
    else:
        written, codes = _distinct(cells)
        written = _plain_integers(written)
        _refuse_measurements(column, written, len(cells))
        known = set(map(fold, trained.label_names))
        separator = options.list_separator or find_separator(written, known, trained.list_separator)
        is_lists = separator not in (None, NO_SEPARATOR)
        if is_lists and trained.label_form == "classes" and not options.list_separator:
            raise MultilatError(
                f"Column {column!r} holds lists, but the training rows read before had one class "
                f"each. To read lists throughout, give {option('list_separator', str(separator))}."
            )
        is_lists |= trained.label_form in ("lists", "flags", "indices")
        pieces = split_cells(written, separator, () if options.list_separator else known)
        blank = np.array([not cell for cell in written], dtype=bool)[codes]

    owners, (parts, part_codes) = pieces["cell"].to_numpy(), _distinct(pieces["name"])
    uses = np.bincount(part_codes, np.bincount(codes)[owners]).tolist()
    spelling = _spellings(parts, uses, trained.label_names)
    names = sorted(set(spelling.values()))
    limits.check(len(names), limits.LABELS, "labels")
    notes = [f"Labels: {'lists' if is_lists else 'one class per row'} in column {column!r}."]
    if merged := [f"{old} = {new}" for old, new in spelling.items() if old != new]:
        notes.append(f"Spellings read as one label: {listing(merged)}.")
    if stopped := [name for name in names if name.endswith(".") and name[:-1] in spelling]:
        notes.append(f"Labels kept apart that differ only by a full stop: {listing(stopped)}.")
    if separator == NO_SEPARATOR and not (options.list_separator or options.like):
        notes.append(
            f"Commas are kept in class names; {option('list_separator', ',')} splits them."
        )
    separator = separator or trained.list_separator
    labels = np.array([spelling.get(part) for part in parts], dtype=object)  # None for a blank
    if not is_lists:
        return _Labels(labels[part_codes][codes], names, "classes", blank, notes, separator)
    y = _spread(_lists(labels, part_codes, owners, len(written)), codes)
    return _Labels(y, names, "lists", _settle_blanks(blank, row_numbers, options), notes, separator)


def _distinct(cells: pl.Series) -> tuple[list[str], np.ndarray]:
    """The distinct cells, and each row's place among them."""
    if cells.dtype.is_integer() and not cells.has_nulls():
        numbers = cells.unique().sort().to_numpy()
        return numbers.astype(str).tolist(), np.searchsorted(numbers, cells.to_numpy())
    text = as_text(cells).fill_null("")
    distinct = text.unique().sort().to_list()
    codes = text.cast(pl.Enum(distinct)).to_physical().to_numpy()
    return [cell.strip() for cell in distinct], codes


def _lists(labels: np.ndarray, codes: np.ndarray, owners: np.ndarray, count: int) -> Iterator[Any]:
    """For each of `count` cells, the labels of the pieces that it owns, each once."""
    places = {label: place for place, label in enumerate(labels) if label is not None}
    same = [places.get(label) for label in labels]
    pairs = pl.DataFrame({"cell": owners, "label": pl.Series(same, dtype=pl.UInt32).gather(codes)})
    owners, codes = pairs.drop_nulls().unique(maintain_order=True).to_numpy().T
    flat, bounds = labels[codes].tolist(), np.searchsorted(owners, np.arange(count + 1)).tolist()
    return (flat[start:stop] for start, stop in pairwise(bounds))


def _spread(lists: Iterator[list[str]], codes: np.ndarray) -> list[list[str]]:
    """A list of its own for each row. The garbage collector would make this five times slower."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        return list(map(list.copy, np.fromiter(lists, dtype=object)[codes]))
    finally:
        if was_enabled:
            gc.enable()


def _plain_integers(cells: list[str]) -> list[str]:
    """Among numbered classes, 1.0 is 1 and NaN is blank: pandas writes them so."""
    rest = (cell for cell in cells if cell and not _WHOLE_NUMBER.fullmatch(cell))
    if all(re.match(MISSING, cell) and fold(cell) != "none" for cell in rest):
        numbers = [_WHOLE_NUMBER.fullmatch(cell) for cell in cells]
        if any(numbers):
            return [number[1] if number else "" for number in numbers]
    return cells


def _refuse_measurements(column: str, cells: list[str], rows: int) -> None:
    fractions = [cell for cell in cells if "." in cell and re.fullmatch(r"-?\d*\.\d+", cell)]
    if len(fractions) > max(20, rows / 2):
        raise MultilatError(
            f"Column {column!r} holds measurements such as {fractions[0]}, not classes. "
            "Choose the label column with --labels (labels=)."
        )


def _spellings(names: list[str], uses: list[int], trained: list[str]) -> dict[str, str]:
    """Map each name as written to training's spelling of it, or else to its commonest one."""
    counts: Counter[str] = Counter()
    for name, count in zip(names, uses, strict=True):
        if name:
            counts[name] += count
    chosen = {fold(name): name for name in trained}
    for name in sorted(counts, key=lambda name: (-counts[name], name.swapcase())):
        chosen.setdefault(fold(name), tidy(name))
    exact = set(trained)
    return {name: name if name in exact else chosen[fold(name)] for name in counts}


def _settle_blanks(blank: np.ndarray, row_numbers: np.ndarray, options: Options) -> np.ndarray:
    """The rows to leave out, given those whose labels are blank."""
    meaning = options.blank or options.trained.blank
    if blank.any() and meaning is None:
        raise MultilatError(
            f"Labels are blank in {blank.sum():,} of the rows, first in row "
            f"{row_numbers[blank.argmax()]:,}. If blank means that no label applies, give "
            f"{option('blank', 'none')}. If those rows were never labelled, leave them out with "
            f"{option('blank', 'skip')}."
        )
    return blank if meaning == "skip" else np.zeros_like(blank)
