"""Where training rows come from: memory or files, read one batch at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from multilat.data.dataset import Dataset
from multilat.errors import MultilatError
from multilat.features.inputs import Input, as_input, check_paired, row_bytes
from multilat.labels.forms import LabelSpace, encode_labels
from multilat.linalg.blocks import row_blocks
from multilat.progress import report

T = TypeVar("T")

_BATCH_BYTES = 2**25


@dataclass(frozen=True)
class Batch:
    X: Input
    labels: LabelSpace
    truth: sparse.csr_array
    weights: np.ndarray
    numbers: np.ndarray | None = None  # of the rows in their file, if they come from one

    @classmethod
    def of(
        cls, X: Any, y: Any, sample_weight: Any = None, numbers: np.ndarray | None = None
    ) -> "Batch":
        X = as_input(X)
        labels, truth = encode_labels(y)
        check_paired(X, truth)
        return cls(X, labels, truth, _checked_weights(sample_weight, X.shape[0]), numbers)

    @classmethod
    def of_dataset(cls, dataset: Dataset, sample_weight: Any = None) -> "Batch":
        return cls.of(dataset.X, dataset.y, sample_weight, dataset.numbers)

    def __len__(self) -> int:
        return len(self.weights)

    @property
    def row_bytes(self) -> int:
        return row_bytes(self.X) + row_bytes(self.truth)

    def split(self) -> Iterator["Batch"]:
        for rows in row_blocks(len(self), self.row_bytes, _BATCH_BYTES):
            numbers = None if self.numbers is None else self.numbers[rows]
            yield Batch(self.X[rows], self.labels, self.truth[rows], self.weights[rows], numbers)


Part = Callable[[], Iterable[Batch]]


@dataclass(frozen=True)
class Source:
    """Rows that can be gone through more than once. Each part can be read on its own."""

    parts: list[Part]

    @classmethod
    def in_memory(cls, X: Any, y: Any, sample_weight: Any = None) -> "Source":
        return cls([Batch.of(X, y, sample_weight).split])

    @cached_property
    def first(self) -> Batch:
        """The first batch with any rows."""
        for part in self.parts:
            if (batch := self._run(first_batch, part)) is not None:
                return batch
        raise MultilatError("There are no rows to learn from. Give at least two labelled rows.")

    def reduce(
        self,
        summarise: Callable[[Batch], T],
        merge: Callable[[T, T], T],
        stage: str,
        rows: int | None = None,
    ) -> T:
        """Summarise every batch, and merge the summaries in row order."""

        def batches() -> Iterator[Batch]:
            done = 0
            for part in self.parts:
                for batch in part():
                    report(stage, done / rows if rows else None)
                    done += len(batch)
                    yield batch

        return reduce_part(batches, summarise, merge)  # type: ignore[return-value]

    def _run(self, work: Callable[[Part], T], part: Part) -> T:
        return work(part)


def parts_of(datasets: Iterable[Callable[[], Iterable[Dataset]]]) -> list[Part]:
    return [partial(_batches, part) for part in datasets]


def first_batch(part: Part) -> Batch | None:
    return next(filter(len, part()), None)


def reduce_part(
    part: Part, summarise: Callable[[Batch], T], merge: Callable[[T, T], T]
) -> T | None:
    total = None
    for summary in map(summarise, filter(len, part())):
        total = summary if total is None else merge(total, summary)
        del summary  # or it would stay alive beside the next one
    return total


def _batches(datasets: Callable[[], Iterable[Dataset]]) -> Iterator[Batch]:
    for dataset in filter(len, datasets()):
        yield from Batch.of_dataset(dataset).split()


def _checked_weights(sample_weight: Any, rows: int) -> np.ndarray:
    weights = np.asarray(1.0 if sample_weight is None else sample_weight, dtype=np.float64)
    if weights.shape not in ((), (rows,)):
        raise MultilatError(
            f"sample_weight has shape {weights.shape}. Give one for each of {rows:,} rows."
        )
    weights = np.broadcast_to(weights, rows)
    if (wrong := ~np.isfinite(weights) | (weights < 0)).any():
        raise MultilatError(
            f"sample_weight is {weights[wrong.argmax()]} in row {wrong.argmax()}. "
            "Weights must be finite and not negative."
        )
    return weights
