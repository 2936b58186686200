"""The columns that a model takes, and rows of their values as the model's input."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from multilat.data.layout import Layout
from multilat.deploy.server.notation import Notation
from multilat.features.amounts import Amounts
from multilat.features.encoder import Encoder
from multilat.features.inputs import TEXTS, Input, is_unnamed
from multilat.features.kinds import UNUSED, Kind
from multilat.jobs.training_files import types_for
from multilat.models.model import Model

# A value for each column in training's order, or else only the non-zero ones under their places.
Cells = list[Any] | dict[int, Any]


@dataclass(frozen=True)
class Schema:
    """A matrix without names has no `names`, and one notation for all its columns."""

    width: int
    names: list[str]  # as callers write them
    notations: list[Notation]
    trained_names: list[str]  # as the encoder knows them
    is_sparse: bool  # an object may leave out its zeros
    first_index: int
    allows_missing: bool

    @classmethod
    def of(cls, model: Model) -> "Schema":
        encoder, layout = model.encoder, model.layout or Layout({}, 0)
        kinds: dict[str, Kind] = encoder.kinds or dict.fromkeys(layout.columns, "number")
        notations = [_notation(name, kind, encoder, layout) for name, kind in kinds.items()]
        names: list[str] = [kind if name == TEXTS else name for name, kind in kinds.items()]
        if not kinds or (is_unnamed(names) and all(map(_takes_any_number, notations))):
            names, notations = [], [Notation("number", "number", layout.decimal)]
        return cls(
            encoder.width,
            names,
            notations,
            list(kinds),
            (layout.sparse or not names) and all(map(_takes_any_number, notations)),
            layout.first_index or 0,
            model.scaler.allows_missing,
        )

    def name(self, place: int) -> str:
        return self.names[place] if self.names else str(place + self.first_index)

    def notation(self, place: int) -> Notation:
        return self.notations[place if self.names else 0]

    def places(self, *kinds: Kind) -> list[int]:
        return [place for place, notation in enumerate(self.notations) if notation.kind in kinds]

    @cached_property
    def ids(self) -> list[int]:
        return self.places("id")

    @cached_property
    def images(self) -> list[int]:
        return self.places("image")

    @cached_property
    def needed(self) -> list[int]:
        """The places of the columns that an object must have."""
        spared = {*self.places(*UNUSED), *self.images}
        return [place for place in range(len(self.names)) if place not in spared]

    @cached_property
    def text_place(self) -> int | None:
        """Of the one column that a plain string stands for."""
        is_alone = len(self.needed) == 1 and self.notations[self.needed[0]].is_verbal
        return self.needed[0] if is_alone else None

    @cached_property
    def is_matrix(self) -> bool:
        return all(notation.is_numeric for notation in self.notations)

    @cached_property
    def takes_any_numbers(self) -> bool:
        return all(map(_takes_any_number, self.notations))

    def as_input(self, rows: list[Cells]) -> Input:
        if not self.is_matrix:
            columns = map(_series, zip(*rows, strict=True), self.notations)
            return pl.DataFrame(dict(zip(self.trained_names, columns, strict=True)))
        if all(isinstance(row, list) for row in rows):
            return np.array(rows, dtype=np.float64)
        entries = [row if isinstance(row, dict) else dict(enumerate(row)) for row in rows]
        values = np.array([*chain.from_iterable(map(dict.values, entries))], dtype=np.float64)
        places = np.fromiter(chain.from_iterable(entries), np.int32, len(values))
        starts = np.cumsum([0, *map(len, entries)], dtype=np.int32)
        matrix = sparse.csr_array((values, places, starts), shape=(len(rows), self.width))
        matrix.eliminate_zeros()
        return matrix


def _notation(name: str, kind: Kind, encoder: Encoder, layout: Layout) -> Notation:
    amounts = Amounts(**encoder.amounts[name]) if name in encoder.amounts else None
    return Notation(
        "string" if amounts else layout.columns.get(name) or types_for({name: kind})[name],
        kind,
        layout.decimal,
        encoder.date_orders.get(name) or layout.date_order,
        layout.units.get(name),
        amounts,
    )


def _takes_any_number(notation: Notation) -> bool:
    return notation.is_numeric and notation.type == "number"


def _series(values: tuple[Any, ...], notation: Notation) -> pl.Series:
    if notation.kind == "date":
        return pl.Series(values, dtype=pl.Int64).cast(pl.Datetime("us"))
    if notation.is_numeric:
        return pl.Series(np.array(values, dtype=np.float64))
    return pl.Series(values, dtype=pl.String)
