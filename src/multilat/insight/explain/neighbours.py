"""The training rows behind a label: those that have it, and are nearest as the model measures."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from multilat.errors import MultilatError
from multilat.jobs.named_rows import NamedRows, as_lists
from multilat.jobs.training_rows import find_training_rows
from multilat.linalg.arrays import Matrix
from multilat.linalg.distances import Points
from multilat.models.model import Model
from multilat.models.seen import references_of


@dataclass(frozen=True)
class Neighbours:
    """`numbers` and `truth` have an entry for each of the points."""

    model: Model
    points: Matrix
    numbers: np.ndarray
    truth: sparse.csc_array
    rows: NamedRows | None = None

    @classmethod
    def among(cls, model: Model, rows: NamedRows) -> "Neighbours":
        if rows.y is None:
            raise MultilatError("The training rows need their labels. Give a data set, or (X, y).")
        truth = rows.truth_for(model)[0]
        found = find_training_rows(model, rows.X, truth)
        if model.seen:
            if found.trained.mean() < 0.5 and found.trained.sum() < model.summary["rows"] / 2:
                raise MultilatError(
                    f"The model was trained on only {found.trained.sum():,} of these "
                    f"{len(rows):,} training rows. Give the data that it was fitted on."
                )
            truth = truth.multiply(found.trained[:, None]).tocsc()
            truth.eliminate_zeros()
        return cls(model, model.scaler(model.encoder(rows.X)), rows.numbers, truth.tocsc(), rows)

    @classmethod
    def kept_in(cls, model: Model) -> "Neighbours | None":
        seen = model.seen
        if seen is None or not len(known := np.flatnonzero(seen.references >= 0)):
            return None
        entries, points = seen.references[known], references_of(model.regression)[known]
        return cls(model, points, seen.numbers[entries], seen.truth[entries].tocsc())

    def __call__(self, encoded: Matrix, asked: sparse.csr_array, top: int) -> dict[str, pl.Series]:
        """Columns of lists, the nearest first, for each entry of `asked` (rows, labels)."""
        squares = self._points.table(self.model.scaler(encoded), lambda squares: squares)
        nearest = []
        for row, label in zip(*asked.tocoo().coords, strict=True):
            members = self.truth.indices[self.truth.indptr[label] : self.truth.indptr[label + 1]]
            if len(members) > top:
                members = members[np.argpartition(squares[row, members], top)[:top]]
            nearest.append(members[np.lexsort((members, squares[row, members]))])
        places, counts = np.concatenate([np.arange(0), *nearest]), np.array(list(map(len, nearest)))
        cells = {"training_rows": pl.Series(self.numbers[places])}
        if self.rows is not None:
            for ids in list(self.rows.ids(self.model.encoder).values())[:1]:
                cells["training_ids"] = ids.gather(places)
            cells["training_snippets"] = self.rows.take(places).snippets(self.model.encoder)
        return {name: as_lists(values, counts.astype(int)) for name, values in cells.items()}

    @cached_property
    def _points(self) -> Points:
        return Points(self.points)
