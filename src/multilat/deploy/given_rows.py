"""Rows to distil or quantise on, of which all, some or none have labels."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from multilat.data.dataset import Dataset
from multilat.data.shards import Shards
from multilat.errors import MultilatError, listing
from multilat.evaluation.alignment import align
from multilat.features.fingerprints import fingerprints
from multilat.features.inputs import Input, as_input, check_paired
from multilat.jobs.new_rows import open_for
from multilat.jobs.scoring import label_places, true_labels
from multilat.linalg.arrays import densify, stack_rows
from multilat.models.model import Model

MOST_ROWS = 200_000  # from one file
_LACKS_LABELS = re.compile("has no label|not clear which columns hold the labels")


@dataclass(frozen=True)
class GivenRows:
    X: Input
    truth: sparse.csr_array  # in the model's columns; empty where a row is not labelled
    is_labelled: np.ndarray
    numbers: np.ndarray  # in their file, or else positions
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, model: Model, X: Any, y: Any = None) -> "GivenRows":
        """X may be what `read_dataset` or `open_shards` returns, which brings its own y."""
        if isinstance(X, GivenRows):
            return X
        if isinstance(X, Dataset | Shards) and y is not None:
            raise MultilatError("A data set brings its own labels. Leave y out.")
        if isinstance(X, Shards):
            if (rows := _sampled(cls.of(model, block) for block in X)) is None:
                raise MultilatError("There are no rows. Give a file that has some.")
            return replace(rows, notes=[*X.notes, *rows.notes])
        is_read, names = isinstance(X, Dataset), model.labels.names
        X, y, numbers = (X.X, X.y, X.numbers) if is_read else (X, y, None)
        X = as_input(X)
        numbers = np.arange(X.shape[0]) if numbers is None else numbers
        if y is None:
            nothing = sparse.csr_array((X.shape[0], len(names)), dtype=bool)
            return cls(X, nothing, np.zeros(X.shape[0], bool), numbers)
        if is_read:
            places = label_places(model)
            truth, found = true_labels(y, model.labels, places), list(places)
        else:
            aligned = align(y, None, None, names)
            truth, found = aligned.truth, aligned.names
        check_paired(X, truth)
        truth, unknown = truth[:, : len(names)], found[len(names) :]
        counts = np.diff(truth.indptr)
        if unknown and not truth.nnz:
            raise MultilatError(
                f"These rows' labels ({listing(unknown)}) are not the model's ({listing(names)}). "
                "Name the right label column, or give the rows without labels."
            )
        if model.labels.exclusive and counts.max(initial=0) > 1:
            raise MultilatError("Some rows have several labels, but the model gives one class.")
        notes = [f"Ignored labels that the model lacks: {listing(unknown)}."] if unknown else []
        # A row may have no label, but where none has any, nobody has labelled them yet.
        may_be_empty = not model.labels.exclusive and truth.nnz > 0
        return cls(X, truth, (counts > 0) | may_be_empty, numbers, notes)

    @classmethod
    def read(cls, model: Model, source: str, labelled: bool = True, **reading: Any) -> "GivenRows":
        """A file's rows, with labels where it has them. `reading` is for `read_dataset`."""

        def blocks(labelled: bool) -> GivenRows:
            return cls.of(model, open_for(model, source, labelled, **reading))

        if not labelled:
            return blocks(labelled=False)
        try:
            rows = blocks(labelled=True)
        except MultilatError as error:
            if reading.get("labels") or not _LACKS_LABELS.search(str(error)):
                raise
            rows = blocks(labelled=False)
            return replace(rows, notes=[*rows.notes, f"Found no labels in {source}."])
        notes = [note for note in rows.notes if not note.startswith("Unlabelled rows left out")]
        if notes == rows.notes:
            return rows
        return replace(rows.with_more(model, blocks(labelled=False)), notes=notes)

    def __len__(self) -> int:
        return len(self.is_labelled)

    def take(self, rows: np.ndarray) -> "GivenRows":
        X, truth = self.X[rows], self.truth[rows]
        return GivenRows(X, truth, self.is_labelled[rows], self.numbers[rows], self.notes)

    def with_more(self, model: Model, more: "GivenRows") -> "GivenRows":
        """Followed by those of `more` that are not here already."""
        here, there = (fingerprints(model.encoder, rows.X) for rows in (self, more))
        return _joined([self, more.take(np.flatnonzero(~np.isin(there, here)))])


def _sampled(parts: Iterable[GivenRows]) -> GivenRows | None:
    """All the rows in order, or those of them that drew the least lots."""
    rows, lots, total, random = None, np.empty(0), 0, np.random.default_rng(0)
    for part in parts:
        rows, total = _joined([rows, part]) if rows else part, total + len(part)
        lots = np.append(lots, random.random(len(part)))
        if len(rows) > MOST_ROWS:
            kept = np.sort(np.argpartition(lots, MOST_ROWS)[:MOST_ROWS])
            rows, lots = rows.take(kept), lots[kept]
    if rows and len(rows) < total:
        return replace(rows, notes=[*rows.notes, f"Drew {len(rows):,} of the {total:,} rows."])
    return rows


def _joined(parts: list[GivenRows]) -> GivenRows:
    first, others = parts[0].X, [part.X for part in parts[1:]]
    if any(isinstance(X, pl.DataFrame) != isinstance(first, pl.DataFrame) for X in others):
        raise MultilatError("Some rows are a table and others a matrix. Give them in one form.")
    if isinstance(first, pl.DataFrame):
        others = [X.rename({X.columns[0]: first.columns[0]}) if X.width == 1 else X for X in others]
        X = pl.concat([first, *others], how="diagonal_relaxed")
    else:
        X = stack_rows([first, *(others if sparse.issparse(first) else map(densify, others))])
    return GivenRows(
        X,
        stack_rows([part.truth for part in parts]),
        np.concatenate([part.is_labelled for part in parts]),
        np.concatenate([part.numbers for part in parts]),
        list(dict.fromkeys(note for part in parts for note in part.notes)),
    )
