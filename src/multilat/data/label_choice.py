"""Find the columns that hold the labels."""

import re
from collections import Counter
from contextlib import suppress
from itertools import groupby

import numpy as np
import polars as pl

from multilat.data.contents import Columns, Table, as_text
from multilat.data.flags import holds_flags, marked
from multilat.data.layout import Layout
from multilat.data.names import fold, match_names, select_columns
from multilat.data.options import Options, option
from multilat.errors import MultilatError, listing

_SURE_NAME = re.compile(r"labels?|class(es)?|targets?|y|标签|类别")
_LIKELY_NAME = re.compile(r"tags?|topics?|categor(y|ies)|genres?")
_NUMBERED_NAME = re.compile(r"(label|class|target|tag|topic|y)s?([\W_].+|\d+)")
_HOW = "with --labels (labels=): a name, names joined by commas, a glob or a range first:last."
_MOST_INTEGER_CLASSES = 30
_MANY_MEASUREMENTS = 20  # so many, and no yes/no among them, come from an instrument or a model
_STEM = re.compile(r"(?!(?:is|has)[\W_])[^\W\d_]+(?=[\W\d_])")
_ATTRIBUTE_NAME = re.compile(r"(is|has)[\W_]")
_COMPARED_ROWS = 20_000
_SLIGHT_GAP = 0.3  # standard deviations, once a standard error is added
_ID_NAME = re.compile(r"(.*[\W_])?id")


def choose_label_columns(table: Table, options: Options) -> list[str]:
    """Those the caller names, or training used, or the file declares, or that stand out."""
    names = list(table.columns)
    if known := stated_label_columns(names, table.label_columns, options):
        return known
    if not options.labelled:
        return _surplus(table.columns, options.trained)
    features = set(match_names(options.trained.columns, names).values())
    spare = {name: cells for name, cells in table.columns.items() if name not in features}
    if not spare:
        wanted = [options.trained.label_column or "", *options.trained.label_names]
        raise MultilatError(
            f"It has no labels. Add {listing(wanted[:1] if wanted[0] else wanted[1:]) or 'them'}."
        )
    fitted_in_python = features and options.trained.label_form is None
    if fitted_in_python and (len(spare) == 1 or all(map(holds_flags, spare.values()))):
        return list(spare)
    return _guess(spare, bool(features), options.trained.width)


def stated_label_columns(names: list[str], declared: list[str], options: Options) -> list[str]:
    """The label columns, as far as they are known without looking at any cell."""
    trained = options.trained
    if options.labels and not options.label_file:
        try:
            return select_columns(options.labels, names)
        except MultilatError:
            if options.labelled:
                raise
    features = set(match_names(trained.columns, names).values())
    declared = [name for name in declared if name in names and name not in features]
    if trained.label_column:
        return list(match_names([trained.label_column], names).values()) or declared
    found = match_names(trained.label_names, [name for name in names if name not in features])
    missing = [name for name in trained.label_names if name not in found]
    if found and missing and options.labelled and trained.label_form == "flags":
        raise MultilatError(
            f"It lacks the label columns {listing(missing)}. Add them, or name those to use {_HOW}"
        )
    if missing and trained.label_form != "flags":
        return declared
    return list(dict.fromkeys([*found.values(), *declared]))


def may_hold_classes(names: list[str], options: Options) -> set[str]:
    """Columns whose cells a reader should leave as written, in case 007 is a class."""
    stated = stated_label_columns(names, [], options)
    if stated:
        return set(stated) if len(stated) == 1 else set()
    return {name for name in names if _SURE_NAME.fullmatch(fold(name))}


def _surplus(columns: Columns, trained: Layout) -> list[str]:
    """Features without names go by position, so labels that came along must be set aside."""
    if not trained.columns and len(columns) > trained.width > 0:
        with suppress(MultilatError):
            return _guess(columns, has_features=False, width=trained.width)
    return []


def _guess(columns: Columns, has_features: bool, width: int) -> list[str]:
    """`width` is the number of features that training had, or 0."""
    names = list(columns)
    sure = [name for name in names if _SURE_NAME.fullmatch(fold(name))]
    if "x" in map(fold, names) and len(names) > 2:
        sure = [name for name in sure if fold(name) != "y"]  # a coordinate
    if len(sure) == 1:
        return sure
    numbered = [name for name in names if _NUMBERED_NAME.fullmatch(fold(name))]
    if not sure and len(numbered) > 1 and all(holds_flags(_sample(columns[n])) for n in numbered):
        return numbered

    flags = [name for name in names if holds_flags(columns[name])]
    flagged = set(flags)
    others = [name for name in names if name not in flagged and _could_be_labels(columns[name])]
    likely = sure or [name for name in names if _LIKELY_NAME.fullmatch(fold(name))]
    if len(flags) > 1 and not likely and _stand_together(flags, others, columns, has_features):
        block = _with_unused(flags, columns)
        is_settled = has_features or 0 < width == len(names) - len(block)
        if is_settled or _holds_no_feature(block, others, columns):
            return block
        raise MultilatError(
            f"The yes/no columns {listing(block, 12)} may be labels, but some may be features. "
            f"If all are labels, give {option('labels', f'{block[0]}:{block[-1]}')}; if not, "
            f"name them {_HOW}"
        )
    candidates = list(dict.fromkeys([*likely, *others, *flags]))
    if len(candidates) == 1 and (likely or candidates[0] in (names[0], names[-1])):
        return candidates
    if likely == names[-1:] and len(flags) < 2:
        return likely
    raise MultilatError(
        f"It is not clear which columns hold the labels. The candidates are "
        f"{listing(candidates or names, 12)}. Name them {_HOW}"
    )


def _stand_together(
    flags: list[str], others: list[str], columns: Columns, has_features: bool
) -> bool:
    """Whether the yes/no columns form one block at an end of the table, all spelled alike."""
    names = [name for name, cells in columns.items() if cells.null_count() < len(cells)]
    if len(flags) == len(names) and not has_features:
        return False
    spelled_alike = len({columns[name].dtype.is_numeric() for name in flags}) == 1
    at_start = names[: len(flags)] == flags and not others
    return spelled_alike and (at_start or names[-len(flags) :] == flags)


def _holds_no_feature(block: list[str], others: list[str], columns: Columns) -> bool:
    """A yes/no feature looks just like a label, so the names or the other columns must tell."""
    rest = [name for name in columns.keys() - block if not _ID_NAME.fullmatch(fold(name))]
    stems = set(map(_stem, rest))
    if others or stems.intersection(map(_stem, block)) - {None}:
        return False
    stem, sharing = Counter(map(_stem, block)).most_common(1)[0]
    if stem and 2 * sharing > len(block):  # as in mood_calm, mood_sad
        return sharing == len(block)
    measured = sum(not _holds_words(columns[name]) for name in rest)
    is_series = len(rest) > 1 and len(stems) == 1 and None not in stems  # as in x1, x2
    if not measured:
        return _go_together({name: columns[name] for name in block})
    return is_series or measured >= _MANY_MEASUREMENTS


def _go_together(flags: Columns) -> bool:
    """Labels crowd each other out or come together. A flag that plainly does neither is in doubt.

    For each flag, this compares how many others a row has with it and without it.
    """
    if len({bool(_ATTRIBUTE_NAME.match(fold(name))) for name in flags}) > 1:
        return False
    step = len(next(iter(flags.values()))) // _COMPARED_ROWS + 1
    marks = [marked(cells.gather_every(step)) for cells in flags.values()]
    counts = sum(marks, np.zeros(len(marks[0])))
    for is_on in marks:
        others, on, off = counts - is_on, is_on.sum(), (~is_on).sum()
        if on and off:
            gap = abs(others[is_on].mean() - others[~is_on].mean())
            if gap < max(others.std(), 1e-9) * (_SLIGHT_GAP - np.sqrt(1 / on + 1 / off)):
                return False
    return True


def _stem(name: str) -> str | None:
    found = _STEM.match(fold(name))
    return found[0] if found else None


def _holds_words(cells: pl.Series) -> bool:
    """Texts and file names do; numbers and dates do not."""
    sample = as_text(_sample(cells))
    return 2 * sample.str.contains(r"\p{L}{2}").sum() >= len(sample)


def _with_unused(flags: list[str], columns: Columns) -> list[str]:
    """Among columns of x and blank, an empty one is a label that never applies."""
    if not any(columns[name].has_nulls() for name in flags):
        return flags
    marked = set(flags)
    runs = groupby(columns, key=lambda name: name in marked or not columns[name].count())
    return next(run for run in (list(names) for _, names in runs) if flags[0] in run)


def _sample(cells: pl.Series) -> pl.Series:
    cells = cells.drop_nulls()
    return cells[np.arange(0, len(cells), len(cells) // 2000 + 1)]


def _could_be_labels(cells: pl.Series) -> bool:
    if cells.dtype.is_nested():
        return True
    sample = as_text(_sample(cells))
    if not len(sample) or sample.str.contains(r"^-?\d*[.,]\d+$").any():
        return False
    if cells.dtype.is_numeric():
        return sample.n_unique() <= min(_MOST_INTEGER_CLASSES, len(sample) / 2)
    pieces = sample.str.replace_all("[;,]", "|").str.split("|").explode().str.strip_chars(" []")
    return pieces.n_unique() <= len(pieces) / 2
