"""Turn a table of cells into a `Dataset`."""

import re
from dataclasses import replace

import polars as pl

from multilat.data.columns import infer_type, read_features
from multilat.data.contents import Columns, Table, as_text, blanks
from multilat.data.dataset import Dataset
from multilat.data.label_cells import with_labels
from multilat.data.label_choice import choose_label_columns
from multilat.data.layout import ColumnType, Layout
from multilat.data.matrices import as_trained, match_features, wrong_width
from multilat.data.names import match_names, no_such_column
from multilat.data.nested import flatten
from multilat.data.options import Options
from multilat.errors import MultilatError

_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)?|__index_level_0__")


def dataset_from_table(table: Table, options: Options) -> Dataset:
    table = _with_omitted(_without_index(table, options), options)
    label_columns = choose_label_columns(table, options)
    chosen = set(label_columns)
    columns = {name: cells for name, cells in table.columns.items() if name not in chosen}
    columns = _with_images_as_trained(flatten(columns), table, options)
    columns, forced, notes = _line_up(columns, table.height, options)
    features = read_features(replace(table, columns=columns), forced, options)
    layout = Layout(
        features.types,
        len(columns),
        optional=options.trained.optional,
        blank=options.blank or options.trained.blank,
        decimal=features.decimal,
        date_order=features.date_order,
        units=features.units,
    )
    X = as_trained(pl.DataFrame(features.columns), options.like)
    notes = [*table.notes, *notes, *features.notes]
    dataset = Dataset(X, None, [], list(columns), layout, notes, table.row_numbers)
    if not options.labelled:
        return dataset
    labels = {name: table.columns[name] for name in label_columns}
    dataset = with_labels(dataset, labels, options)
    if table.label_names:
        names = sorted({*dataset.label_names, *table.label_names})
        layout = replace(dataset.layout, label_names=names)
        return replace(dataset, label_names=names, layout=layout)
    return dataset


def _without_index(table: Table, options: Options) -> Table:
    """Drop the row numbers that pandas and R write, which would otherwise pass for a feature."""
    index = [
        name
        for name, cells in table.columns.items()
        if _INDEX_NAME.fullmatch(name)
        and name not in options.trained.columns
        and as_text(cells.head(1000)).str.contains(r"^\d+$").all()
    ]
    if not index:
        return table
    columns = {name: cells for name, cells in table.columns.items() if name not in index}
    return replace(table, columns=columns, notes=[*table.notes, "Ignored a column of row numbers."])


def _with_omitted(table: Table, options: Options) -> Table:
    """In a long JSON file, a whole block may happen to leave out a key."""
    if not table.omits_blanks or table.first_row == 1 or options.like is None:
        return table
    like = options.like
    labels = like.label_names if like.label_form == "flags" else [like.label_column or "labels"]
    expected = [*like.columns, *(labels if options.labelled else ())]
    present = match_names(expected, {*table.columns, *flatten(table.columns)})
    omitted = {name: blanks(table.height) for name in expected if name not in present}
    return replace(table, columns=table.columns | omitted)


def _with_images_as_trained(columns: Columns, table: Table, options: Options) -> Columns:
    """The one column of images may have any name, since a folder of them gave it none."""
    trained = [name for name, kind in options.trained.columns.items() if kind == "image"]
    if len(trained) != 1 or match_names(trained, columns):
        return columns
    found = [name for name, cells in columns.items() if infer_type(cells, table) == "image"]
    if len(found) != 1:
        return columns
    return {trained[0] if name in found else name: cells for name, cells in columns.items()}


def _line_up(
    columns: Columns, height: int, options: Options
) -> tuple[Columns, dict[str, ColumnType], list[str]]:
    """Put the features in training's order, and find the types that are already settled."""
    like = options.like
    notes: list[str] = []
    forced: dict[str, ColumnType] = {}
    if like and like.columns:
        found, notes = match_features(list(columns), like)
        columns = {n: columns[found[n]] if n in found else blanks(height) for n in like.columns}
        forced = dict(like.columns)
    elif like:
        if len(columns) != like.width:
            raise wrong_width(len(columns), like)
        forced = dict.fromkeys(columns, "number")
    if not columns:
        raise MultilatError("It has no columns besides the labels. Add the features or the text.")
    types = options.types or {}
    found = match_names(types, columns)
    if not like and (unknown := [name for name in types if name not in found]):
        raise no_such_column(unknown[0], list(columns))
    return columns, forced | {found[name]: types[name] for name in found}, notes
