"""Each kind of column as the graph takes it: its tensors, how to fill them, and what they become.

A block is a run of columns in the encoder's matrix. The graph starts as near to the user's values
as its operators allow: they cannot split a text or decode an image file.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import polars as pl
from scipy import sparse

from multilat.features import text
from multilat.features.encoder import Encoder
from multilat.features.pretrained.pixels import Pixels
from multilat.features.values import (
    as_categories,
    as_days,
    as_items,
    as_numbers,
    as_texts,
    parts_of_days,
)
from multilat.linalg.arrays import Matrix
from multilat.linalg.traced.array import Traced
from multilat.linalg.traced.entries import Entries

Columns = Mapping[str, pl.Series]


class Tensor(NamedTuple):
    """A free size has a name in place of a number."""

    name: str
    dtype: str
    shape: tuple[str | int, ...]

    def traced(self) -> Traced:
        sizes = [0 if isinstance(size, str) else size for size in self.shape]
        return Traced("Input", [], np.empty(sizes, self.dtype), name=self.name)


class Block(Protocol):
    @property
    def tensors(self) -> list[Tensor]: ...

    def arrays(self, columns: Columns) -> list[np.ndarray]:
        """The tensors' values for these rows."""

    def matrix(self, *tensors: Traced) -> Matrix:
        """The block's part of the encoder's matrix."""

    def description(self) -> dict[str, Any]:
        """What a program needs in order to do as `arrays` does."""


@dataclass(frozen=True)
class Numbers:
    """Numbers and booleans, then dates as days since 1970."""

    encoder: Encoder
    dtype: str

    @property
    def names(self) -> list[str]:
        return [*self.encoder.named("number", "boolean"), *self.encoder.date_orders]

    @property
    def tensors(self) -> list[Tensor]:
        return [Tensor("numbers", self.dtype, ("rows", len(self.names) or self.encoder.width))]

    def arrays(self, columns: Columns) -> list[np.ndarray]:
        plain = [columns[name] for name in self.encoder.named("number", "boolean")]
        days = [as_days(columns[name], how) for name, how in self.encoder.date_orders.items()]
        return [np.column_stack([as_numbers(plain, len(columns[self.names[0]])), *days])]

    def matrix(self, *tensors: Traced) -> Matrix:
        (numbers,) = tensors
        plain = numbers.shape[1] - len(self.encoder.date_orders)
        dates = [parts_of_days(numbers[:, at]) for at in range(plain, numbers.shape[1])]  # type: ignore[arg-type]
        return np.hstack([numbers[:, np.arange(plain)], *dates])

    def description(self) -> dict[str, Any]:
        return {"kind": "numbers", "columns": self.names, "dates": list(self.encoder.date_orders)}


@dataclass(frozen=True)
class Categories:
    """Each value's place in its column's list. Any other number sets no column."""

    values: dict[str, list[str]]

    @property
    def tensors(self) -> list[Tensor]:
        return [Tensor("categories", "int64", ("rows", len(self.values)))]

    def arrays(self, columns: Columns) -> list[np.ndarray]:
        places = [
            as_categories(columns[name]).cast(pl.Enum(known), strict=False).to_physical()
            for name, known in self.values.items()
        ]
        return [np.column_stack([part.cast(pl.Int64).fill_null(-1).to_numpy() for part in places])]

    def matrix(self, *tensors: Traced) -> Matrix:
        (places,), sizes = tensors, np.array([len(known) for known in self.values.values()])
        is_known = (places >= 0) & (places < sizes)
        indices = (places + (np.cumsum(sizes) - sizes)) * is_known
        return Entries(indices, is_known.astype(np.float32), int(sizes.sum()))

    def description(self) -> dict[str, Any]:
        return {"kind": "categories", "values": self.values}


@dataclass(frozen=True)
class Terms:
    """A column of texts, as the numbers and weights of each one's terms."""

    column: str
    vocabulary: text.Vocabulary
    suffix: str

    @property
    def tensors(self) -> list[Tensor]:
        return sparse_tensors("float32", self.suffix)

    def arrays(self, columns: Columns) -> list[np.ndarray]:
        return padded(self.vocabulary(as_texts(columns[self.column])))

    def matrix(self, *tensors: Traced) -> Matrix:
        return Entries(tensors[0], tensors[1], len(self.vocabulary))

    def description(self) -> dict[str, Any]:
        return {
            "kind": "text",
            "column": self.column,
            "token": text.TOKEN,
            "unspaced": f"[{text.UNSPACED}]",
            "stem_length": text.STEM_LENGTH,
            "opening_words": text.OPENING_WORDS,
            "opening_boost": text.OPENING_BOOST,
            "words": self.vocabulary.words,
            "stems": self.vocabulary.stems,
            "pairs": self.vocabulary.pairs.tolist(),
            "weights": self.vocabulary.weights.astype(float).round(7).tolist(),
        }


@dataclass(frozen=True)
class Pictures:
    """A column of small images, which the model reads as pixels."""

    column: str
    pixels: Pixels
    suffix: str

    @property
    def tensors(self) -> list[Tensor]:
        sizes = self.pixels.lines, self.pixels.columns, self.pixels.channels
        return [Tensor(f"pixels{self.suffix}", "uint8", ("rows", *sizes))]

    def arrays(self, columns: Columns) -> list[np.ndarray]:
        return [self.pixels(as_items(columns[self.column])).reshape(-1, *self.tensors[0].shape[1:])]

    def matrix(self, *tensors: Traced) -> Matrix:
        return tensors[0].in_rows_of(self.pixels.width).astype(np.float32)

    def description(self) -> dict[str, Any]:
        return {"kind": "pixels", "column": self.column}


def sparse_tensors(dtype: str, suffix: str = "") -> list[Tensor]:
    shape = ("rows", f"entries{suffix}")
    return [Tensor(f"indices{suffix}", "int64", shape), Tensor(f"values{suffix}", dtype, shape)]


def padded(matrix: sparse.csr_array) -> list[np.ndarray]:
    """The indices and values that `Entries` stands for."""
    lengths = np.diff(matrix.indptr)
    is_entry = np.arange(lengths.max(initial=1)) < lengths[:, None]
    indices, values = np.zeros(is_entry.shape, np.int64), np.zeros(is_entry.shape, matrix.dtype)
    indices[is_entry], values[is_entry] = matrix.indices, matrix.data
    return [indices, values]
