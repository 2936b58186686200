"""Traced sparse rows, and their products as gathers and sums. Neither side is ever made dense."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from multilat.linalg.traced.array import Traced
from multilat.linalg.traced.functions import concatenate

_RUN = 8  # a sparse matrix's rows are cut into runs of this length, as a gather costs by the call


@dataclass(frozen=True, eq=False)
class Entries:
    """Each row's column numbers and values, as CSR has them, but padded with zeros to one length.

    Within a row, no two values that are not 0 share a column.
    """

    indices: Any  # both Traced, with shape (rows, longest)
    data: Any
    width: int

    @classmethod
    def of(cls, rows: "Traced | Entries") -> "Entries":
        if isinstance(rows, Entries):
            return rows
        return cls.at(np.arange(rows.shape[1]), rows, rows.shape[1])

    @classmethod
    def at(cls, columns: np.ndarray, values: Traced, width: int) -> "Entries":
        """Rows that all have the same columns."""
        return cls(values.zero_rows(len(columns), np.int64) + columns, values, width)

    @classmethod
    def beside(cls, parts: "Sequence[Traced | Entries]") -> "Entries":
        blocks = [cls.of(part) for part in parts if part.shape[1]]
        starts = np.cumsum([0, *(block.width for block in blocks)])
        moved = zip(blocks, starts, strict=False)
        return _joined([cls(b.indices + start, b.data, int(starts[-1])) for b, start in moved])

    @property
    def shape(self) -> tuple[int, int]:
        return 0, self.width

    @property
    def dtype(self) -> np.dtype:
        return self.data.dtype

    def astype(self, dtype: Any, copy: bool = True) -> "Entries":
        return replace(self, data=self.data.astype(dtype))

    def __getitem__(self, key: tuple[slice, np.ndarray]) -> "Entries":
        """rows[:, columns], for distinct columns. The other entries become padding."""
        columns = key[1]
        if np.array_equal(columns, np.arange(self.width)):
            return self
        new_numbers = np.full(self.width, -1)
        new_numbers[columns] = np.arange(len(columns))
        indices = _whole_numbers(new_numbers, self.indices)
        return Entries(np.maximum(indices, 0), np.where(indices < 0, 0, self.data), len(columns))

    def toarray(self) -> Traced:
        return self.data.zero_rows(self.width, self.dtype).added_at(self.indices, self.data)

    def minus_row(self, row: np.ndarray) -> "Entries":
        columns = np.flatnonzero(row)
        shifted = Entries.at(columns, self[:, columns].toarray() - row[columns], self.width)
        rest = np.where(self.indices.looked_up_in(row != 0), 0, self.data)
        return _joined([shifted, replace(self, data=rest)])

    def times_dense(self, right: np.ndarray) -> Traced:
        """Each row is the sum of the rows of `right` that it names, weighted by its values."""
        ends = np.cumsum(np.ones_like(self.indices), axis=1) * (self.data != 0)
        lengths = np.maximum(np.max(ends, axis=1, keepdims=True), 1)  # up to the padding
        operands = [right, self.indices, self.data.astype(right.dtype), lengths]
        return Traced("GatherSum", operands, np.empty((0, right.shape[1]), right.dtype))

    def times_sparse(self, right: sparse.csr_array) -> Traced:
        """The work and the memory go by the products that are not zero, as in SciPy's."""
        first_runs, columns, factors = _in_runs(right)
        indices, values = self.indices.ravel(), self.data.astype(right.dtype).ravel()
        first = _whole_numbers(first_runs, indices)
        counts = (_whole_numbers(first_runs, indices + 1) - first) * (values != 0)
        # One place for each run that an entry meets: which entry, and which run.
        entry = Traced("Repeat", [counts], counts.example)
        run = _counted(entry) + entry.looked_up_in(first + counts - np.cumsum(counts, axis=0))
        row_starts = _counted(self.indices).ravel() * right.shape[1]
        places = _whole_numbers(columns, run) + entry.looked_up_in(row_starts)[:, None]
        terms = run.looked_up_in(factors) * entry.looked_up_in(values)[:, None]
        zeros = self.data.zero_rows(right.shape[1], right.dtype).ravel()
        return zeros.added_at(places.ravel(), terms.ravel()).in_rows_of(right.shape[1])


def _joined(parts: list[Entries]) -> Entries:
    dtype = np.result_type(*(part.dtype for part in parts))
    values = concatenate([part.data.astype(dtype) for part in parts])
    return Entries(concatenate([part.indices for part in parts]), values, parts[0].width)


def _counted(array: Traced) -> Traced:
    """0, 1, 2... down the first axis."""
    return np.cumsum(np.ones_like(array), axis=0) - 1


def _whole_numbers(table: np.ndarray, places: Traced) -> Traced:
    """table[places], with the table stored in the fewest bytes."""
    narrow = table.astype(np.min_scalar_type(-1 - int(table.max(initial=0))))
    return places.looked_up_in(narrow).astype(np.int64)


def _in_runs(matrix: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each row's runs start, then the runs' columns and values, padded with zeros."""
    lengths = np.diff(matrix.indptr)
    first_runs = np.concatenate([[0], np.cumsum(-(-lengths // _RUN))])
    places = np.arange(matrix.nnz) + np.repeat(first_runs[:-1] * _RUN - matrix.indptr[:-1], lengths)
    shape = (max(first_runs[-1], 1), _RUN)
    columns, values = np.zeros(shape, np.int64), np.zeros(shape, matrix.dtype)
    columns.flat[places], values.flat[places] = matrix.indices, matrix.data
    return first_runs, columns, values
