"""Rows with what a user knows them by: a number, ids, and the start of their contents."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from multilat.data.dataset import Dataset
from multilat.data.shards import Shards
from multilat.errors import MultilatError
from multilat.evaluation.rows import check_lengths
from multilat.features.encoder import Encoder
from multilat.features.inputs import TEXTS, Input, as_input
from multilat.features.values import as_texts
from multilat.jobs.scoring import label_places, true_labels
from multilat.labels.forms import encode_labels
from multilat.linalg.arrays import densify, stack_rows
from multilat.models.model import Model

_SNIPPET_CHARACTERS = 160
_SNIPPET_COLUMNS = 8


@dataclass(frozen=True)
class NamedRows:
    X: Input
    numbers: np.ndarray  # as the file shows them, or for rows given in Python their positions
    y: Any = None
    feature_names: list[str] | None = None

    @classmethod
    def of(cls, X: Any, y: Any = None) -> "NamedRows":
        """X may be what `read_dataset` or `open_shards` returns, which brings its own y."""
        if isinstance(X, NamedRows):
            return X
        if not isinstance(X, Dataset | Shards):
            X = as_input(X)
            names = X.columns if isinstance(X, pl.DataFrame) else None
            if y is not None:
                check_lengths(X, y)
            return cls(X, np.arange(X.shape[0]), y, names)
        if y is not None:
            raise MultilatError("A data set brings its own labels. Leave y out.")
        return cls.joined(list(cls.blocks(X)))

    @classmethod
    def blocks(cls, X: Any) -> Iterator["NamedRows"]:
        if not isinstance(X, Dataset | Shards):
            yield cls.of(X)
            return
        for block in [X] if isinstance(X, Dataset) else X:
            yield cls(as_input(block.X), block.numbers, block.y, block.feature_names)

    @classmethod
    def joined(cls, blocks: Sequence["NamedRows"]) -> "NamedRows":
        if not blocks:
            raise MultilatError("There are no rows. Give a file that has some.")
        X, numbers, y = zip(*((b.X, b.numbers, b.y) for b in blocks), strict=True)
        return cls(_stacked(X), np.concatenate(numbers), _stacked(y), blocks[0].feature_names)

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, rows: np.ndarray | slice) -> "NamedRows":
        """Without their labels."""
        return replace(self, X=self.X[rows], numbers=self.numbers[rows], y=None)

    def truth_for(self, model: Model) -> tuple[sparse.csr_array, list[str]]:
        """The labels in the model's columns, and the names of those that it lacks."""
        names, (space, truth) = model.labels.names, encode_labels(self.y)
        if space.has_columns and space.names.dtype != object and truth.shape[1] == len(names):
            return truth, []
        truth = true_labels(self.y, model.labels, places := label_places(model))
        return truth[:, : len(names)], list(places)[len(names) :]

    def ids(self, encoder: Encoder) -> dict[str, pl.Series]:
        """The id columns and image paths that the rows have."""
        found, trained = {}, list(encoder.kinds)
        for name in encoder.named("id", "image"):
            if not isinstance(self.X, pl.DataFrame):
                cells = pl.Series(densify(self.X[:, [trained.index(name)]])[:, 0])
            elif name in self.X.columns:
                cells = self.X.get_column(name)
            elif self.X.width == len(trained):
                cells = self.X.to_series(trained.index(name))
            else:
                continue
            found["image" if name == TEXTS else name] = cells.alias("")
        return found

    def snippets(self, encoder: Encoder) -> pl.Series:
        """The opening of the text, or else the first few values."""
        if texts := encoder.named("text"):
            columns = encoder.columns_of(self.X)
            starts = [as_texts(columns[name]).str.head(4 * _SNIPPET_CHARACTERS) for name in texts]
            rows: Iterable[Iterable[str]] = (filter(None, row) for row in zip(*starts, strict=True))
        elif encoder.kinds:
            columns = encoder.columns_of(self.X)
            shown = [name for name in columns if encoder.kinds[name] != "image"][:_SNIPPET_COLUMNS]
            cells = [[pair(name, value) for value in columns[name]] for name in shown]
            rows = ([column[row] for column in cells] for row in range(len(self)))
        else:
            rows = self._first_values(sparse.csr_array(encoder(self.X)))
        lines = [" ".join((" " if texts else ", ").join(row).split()) for row in rows]
        return pl.Series(lines, dtype=pl.String).str.head(_SNIPPET_CHARACTERS)

    def describe(self, column: int, value: float) -> str:
        """A cell of a bare matrix. In a sparse one, such as a bag of words, a 1 needs no saying."""
        name = self.feature_names[column] if self.feature_names else f"column {column}"
        return name if value == 1 and sparse.issparse(self.X) else pair(name, value)

    def table(self, encoder: Encoder, rows: np.ndarray, cells: Mapping[str, Any]) -> pl.DataFrame:
        """A line for each of `rows`: its number, its ids, its `cells` and a snippet."""
        once, line = np.unique(rows, return_inverse=True)
        own = {
            "row": self.numbers[rows],
            **cells,
            "snippet": self.take(once).snippets(encoder)[line],
        }
        ids = self.ids(encoder)
        names = distinct([*own, *ids])[len(own) :]
        renamed = {name: column[rows] for name, column in zip(names, ids.values(), strict=True)}
        return pl.DataFrame({"row": own["row"], **renamed, **own})

    def _first_values(self, matrix: sparse.csr_array) -> Iterator[list[str]]:
        for start, stop in zip(matrix.indptr[:-1], matrix.indptr[1:], strict=True):
            first = slice(start, min(stop, start + _SNIPPET_COLUMNS))
            yield list(map(self.describe, matrix.indices[first], matrix.data[first].tolist()))


def with_numbers(X: Any, numbers: Sequence[int]) -> NamedRows:
    """Only the rows with these numbers."""
    blocks = (b.take(np.flatnonzero(np.isin(b.numbers, numbers))) for b in NamedRows.blocks(X))
    rows = NamedRows.joined(list(blocks))
    if missing := sorted(set(numbers) - set(rows.numbers.tolist())):
        raise MultilatError(
            f"There is no row {missing[0]}. Rows count as in a spreadsheet, where the column "
            "names are row 1."
        )
    return rows


def pair(name: str, value: Any) -> str:
    if value is None or value != value:
        return f"{name} is blank"
    return f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value}"


def as_lists(values: pl.Series, counts: np.ndarray) -> pl.Series:
    """Values that lie end to end, as lists of these lengths."""
    if not len(counts):
        return pl.Series(dtype=pl.List(values.dtype))
    bounds = pl.DataFrame({"start": np.cumsum(counts) - counts, "count": counts})
    lists = pl.lit(values.implode()).first().list.slice(pl.col("start"), pl.col("count"))
    return bounds.select(lists).to_series()


def distinct(names: list[str]) -> list[str]:
    """The first to have a name keeps it."""
    taken, result = set(names), dict[str, None]()
    for name in names:
        if name in result:
            name = next(new for number in count(2) if (new := f"{name}_{number}") not in taken)
            taken.add(name)
        result[name] = None
    return list(result)


def _stacked(parts: Sequence[Any]) -> Any:
    if parts[0] is None or len(parts) == 1:
        return parts[0]
    if isinstance(parts[0], pl.DataFrame):
        return pl.concat(parts, how="vertical_relaxed")
    return list(chain(*parts)) if isinstance(parts[0], list) else stack_rows(list(parts))
