"""Choose the unlabelled rows that a model would learn most from."""

from numbers import Integral
from typing import Any

import numpy as np
import polars as pl

from multilat.errors import MultilatError, numbered
from multilat.features.fingerprints import fingerprints
from multilat.jobs.given_models import AnyModel, fitted, rows_for
from multilat.jobs.named_rows import NamedRows, as_lists
from multilat.linalg.arrays import Matrix, largest
from multilat.linalg.cores import cores
from multilat.linalg.distances import Points, mean_squared_distance
from multilat.models.model import Model
from multilat.progress import report

_MOST_ROWS = 5000
_FEWEST_CANDIDATES, _CANDIDATES_PER_ROW = 5000, 4


@cores.managed()
def rows_to_label(model: AnyModel, X: Any, count: int = 100) -> pl.DataFrame:
    """Rows that the model is unsure of and that differ from each other, the most useful first.

    Training rows and copies are left out, so there may be fewer than `count`.
    """
    if not (isinstance(count, Integral) and 1 <= count <= _MOST_ROWS):
        raise MultilatError(f"Ask for 1 to {_MOST_ROWS:,} rows to label, not {count!r}.")
    X, model = rows_for(model, X), fitted(model)
    rows, doubt = _most_uncertain(model, X, max(_FEWEST_CANDIDATES, _CANDIDATES_PER_ROW * count))
    report("Choosing rows that differ")
    order = spread_out(model.scaler(model.encoder(rows.X)), doubt, count)
    chosen = model.chosen_labels(rows.X[order])
    names = pl.Series(model.labels.written, dtype=pl.String).gather(chosen.indices)
    cells = {"predicted": as_lists(names, np.diff(chosen.indptr)), "uncertainty": doubt[order]}
    return rows.table(model.encoder, order, cells)


def spread_out(points: Matrix, worth: np.ndarray, count: int) -> np.ndarray:
    """Take the worthiest in turn. A row near one already taken loses worth in proportion."""
    usual, table = mean_squared_distance(points) or 1.0, Points(points)
    room, taken = np.ones(len(worth)), []
    for _ in range(min(count, len(worth))):
        taken.append(best := int(np.argmax((worth + 1e-12) * room)))
        room = np.minimum(room, table.squared_distances(points[best : best + 1])[0] / usual)
        room[best] = -1
    return np.array(taken, dtype=np.intp)


def _most_uncertain(model: Model, X: Any, most: int) -> tuple[NamedRows, np.ndarray]:
    """Only these candidates are held, however long the file."""
    kept: list[NamedRows] = []
    doubt, prints, done = np.empty(0), np.empty(0, dtype=np.uint64), 0
    for block in filter(len, NamedRows.blocks(X)):
        report(f"Predicting: {done:,} rows done")
        with numbered(block.numbers):
            unsure = model.uncertainty(block.X)
        own = fingerprints(model.encoder, block.X)
        new = np.flatnonzero(~np.isin(own, model.seen.fingerprints if model.seen else own[:0]))
        doubt, prints = np.append(doubt, unsure[new]), np.append(prints, own[new])
        first = np.sort(np.unique(prints, return_index=True)[1])
        best = first[largest(doubt[first], most)]
        kept = [NamedRows.joined([*kept, block.take(new)]).take(best)]
        doubt, prints, done = doubt[best], prints[best], done + len(block)
    if not len(doubt):
        raise MultilatError(
            "There are no rows here that the model was not trained on. Give new ones."
        )
    return kept[0], doubt
