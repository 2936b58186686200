"""Read a file as a fitted model expects it, whether it was fitted on a file or from Python."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import polars as pl

from multilat.data.dataset import Dataset
from multilat.data.layout import Layout
from multilat.data.shards import Shards, open_shards
from multilat.errors import MultilatError, listing
from multilat.features.amounts import Amounts
from multilat.features.inputs import TEXTS, is_unnamed
from multilat.features.kinds import UNUSED, infer_kinds
from multilat.jobs.training_files import rereadable, types_for
from multilat.linalg.blocks import row_blocks
from multilat.models.model import Model

_SCORE_BYTES = 2**26


def open_for(model: Model, source: str, labelled: bool, **settings: Any) -> Shards:
    """Shards whose X the model takes. `settings` are those of `read_dataset`."""
    source, settings = rereadable(source), {"split": "test", **settings}
    layout = model.layout or _layout_of(model)
    if not (layout.columns and is_unnamed(list(layout.columns))):
        return open_shards(source, like=layout, labelled=labelled, **settings)
    if set(layout.columns.values()) == {"number"}:
        return open_shards(source, like=replace(layout, columns={}), labelled=labelled, **settings)
    if TEXTS in layout.columns:
        with suppress(MultilatError):  # the usual name, and the one that plain lines of text get
            like = _renamed(layout, ["text"])
            return open_shards(source, like=like, labelled=labelled, **settings)
    like = _renamed(layout, _feature_names(source, layout, settings))
    return open_shards(source, like=like, labelled=labelled, **settings)


def score_blocks(model: Model, rows: int) -> list[slice]:
    """Blocks of rows whose scores can be held at once, however many labels there are."""
    return row_blocks(rows, 8 * len(model.labels.names), _SCORE_BYTES)


def _layout_of(model: Model) -> Layout:
    encoder, labels = model.encoder, model.labels
    amounts = {name: Amounts(**how) for name, how in encoder.amounts.items()}
    decimal = next((how.decimal for how in amounts.values() if how.decimal), None)
    order = next(filter(None, encoder.date_orders.values()), None)
    # The reader knows no times of day, and one notation for a file. The encoder reads the rest.
    others = [
        name for name, how in amounts.items() if how.clock or how.decimal not in (None, decimal)
    ]
    others += [name for name, own in encoder.date_orders.items() if own not in (None, order)]
    return Layout(
        types_for(encoder.kinds | dict.fromkeys(others, "text")),
        encoder.width,
        optional=[name for name, kind in encoder.kinds.items() if kind in UNUSED],
        label_names=labels.written,
        label_form="flags" if labels.has_columns and labels.names.dtype == object else None,
        decimal=decimal,
        date_order=order,
        units={name: how.unit for name, how in amounts.items() if how.unit},
    )


def _renamed(layout: Layout, names: list[str]) -> Layout:
    return replace(layout, columns=dict(zip(names, layout.columns.values(), strict=True)))


def _feature_names(source: str, layout: Layout, settings: dict[str, Any]) -> list[str]:
    """The file's columns that stand for training's unnamed ones."""
    shards = open_shards(source, labelled=False, **settings)
    names = list(shards.layout.columns)
    if len(names) > layout.width and TEXTS in layout.columns:
        names = _text_columns(next(iter(shards), None)) or names
    if len(names) > layout.width:
        with suppress(MultilatError):  # the surplus may be the labels
            names = list(open_shards(source, **settings).layout.columns)
    if len(names) != layout.width:
        wanted = "one text column" if TEXTS in layout.columns else f"{layout.width:,} columns"
        raise MultilatError(
            f"The model was fitted on {wanted}, unnamed, but {source} has {listing(names)}. "
            "Leave out the others, or name the label columns with --labels."
        )
    return names


def _text_columns(block: Dataset | None) -> list[str]:
    if block is None or not isinstance(block.X, pl.DataFrame):
        return []
    return [name for name, kind in infer_kinds(block.X, {}).items() if kind == "text"]
