"""Columns of any kind to one numeric matrix, the same way at fitting and at prediction."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from multilat.data.layout import DateOrder
from multilat.errors import MultilatError, listing
from multilat.features.amounts import Amounts
from multilat.features.inputs import TEXTS, Input, is_unnamed
from multilat.features.kinds import UNUSED, Kind
from multilat.features.pretrained.choosing import EncoderName, choose_readings
from multilat.features.pretrained.embedding import Embedding
from multilat.features.pretrained.pinning import Pretrained
from multilat.features.pretrained.pixels import Pixels
from multilat.features.text import Vocabulary
from multilat.features.values import (
    DATE_PARTS,
    as_categories,
    as_items,
    as_numbers,
    as_texts,
    category_of,
    date_parts,
    place_among,
    written_order,
)
from multilat.linalg.arrays import HOST, Matrix, densify

_MOST_CATEGORIES = 10_000  # per column; rarer ones count as unseen
_MOST_DENSE_CATEGORIES = 300


@dataclass(frozen=True)
class Encoder:
    """The matrix holds numbers, dates' parts, pixels, categories, embeddings and texts' terms.

    Missing numbers stay NaN. `kinds` is empty for a bare matrix, which passes through as it is.
    """

    width: int
    kinds: dict[str, Kind] = field(default_factory=dict)
    categories: dict[str, list[str]] = field(default_factory=dict)
    vocabularies: dict[str, Vocabulary] = field(default_factory=dict)
    date_orders: dict[str, DateOrder | None] = field(default_factory=dict)
    pixels: dict[str, Pixels] = field(default_factory=dict)
    embeddings: dict[str, Embedding] = field(default_factory=dict)
    embedding_share: float = 0.5  # of the inner product of an embedding and a text's terms
    amounts: dict[str, dict[str, Any]] = field(default_factory=dict)  # the fields of `Amounts`

    @classmethod
    def fit(
        cls,
        X: Input,
        kinds: Mapping[str, Kind],
        pretrained: EncoderName | None = None,
        device: str = HOST,
    ) -> "Encoder":
        def columns(wanted: Kind) -> list[pl.Series]:
            return [X.get_column(name) for name, kind in kinds.items() if kind == wanted]

        texts = {column.name: as_items(column.head(1)) for column in columns("text")}
        images = {column.name: as_items(column) for column in columns("image")}
        amounts = {column.name: Amounts.find(column) for column in columns("number")}
        return cls(
            len(kinds) or X.shape[1],
            dict(kinds),
            {column.name: _common_categories(column) for column in columns("category")},
            {column.name: Vocabulary.fit(as_texts(column)) for column in columns("text")},
            {column.name: written_order(column) for column in columns("date")},
            *choose_readings(texts, images, pretrained, device),
            amounts={name: asdict(found) for name, found in amounts.items() if found},
        )

    @property
    def terms(self) -> int:
        """How many of the matrix's last columns are terms and embeddings, which keep their scale.

        One column of images with nothing beside it counts as plain numbers instead.
        """
        return 0 if self._is_one_image else self._embedded + self._words

    @property
    def summary(self) -> dict[str, str | float]:
        """What a fit should say of its pretrained encoders."""
        names = dict.fromkeys(str(part.pretrained) for part in self.embeddings.values())
        summary: dict[str, str | float] = {"encoder": ", ".join(names)} if names else {}
        if names and self.vocabularies:
            summary["embedding_share"] = self.embedding_share
        return summary

    @property
    def embedding_length(self) -> float:
        """The length that each embedding has in the matrix."""
        return 1.0 if self._is_one_image else _length(self.embedding_share)

    def span_of(self, name: str) -> slice:
        """Where a column's embedding lies in the matrix, counted from the end."""
        later = list(self.embeddings.values())[list(self.embeddings).index(name) :]
        start = self._words + sum(embedding.width for embedding in later)
        return slice(-start, later[0].width - start or None)

    def reshared(self, matrix: sparse.csr_array, share: float) -> sparse.csr_array:
        """A matrix of this encoder's, as it would be with another `embedding_share`."""
        factors = np.ones(matrix.shape[1], dtype=np.float32)
        for name in self.embeddings:
            factors[self.span_of(name)] = _length(share) / _length(self.embedding_share)
        values = matrix.data * factors[matrix.indices]
        return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)

    def on(self, device: str) -> "Encoder":
        moved = {name: replace(part, device=device) for name, part in self.embeddings.items()}
        return replace(self, embeddings=moved) if moved else self

    def with_pretrained(self, change: Callable[[list[Pretrained]], list[Pretrained]]) -> "Encoder":
        """`change` takes the pretrained encoder of each embedded column, and gives its new one."""
        pins = change([part.pretrained for part in self.embeddings.values()])
        parts = zip(self.embeddings.items(), pins, strict=True)
        return replace(
            self, embeddings={name: replace(part, pretrained=pin) for (name, part), pin in parts}
        )

    def named(self, *kinds: Kind) -> list[str]:
        return [name for name, kind in self.kinds.items() if kind in kinds]

    def __call__(self, X: Input) -> Matrix:
        if not isinstance(X, pl.DataFrame):
            self._check_width(X.shape[1])
            if self._is_numeric:
                return X
        elif not self.kinds:
            self._check_width(X.width)
            return as_numbers(X.get_columns(), X.height)
        matrix = self._from_table(self.columns_of(X), X.shape[0])
        # Constant categories and empty texts give no column, and every solver needs one.
        return matrix if matrix.shape[1] else np.zeros((X.shape[0], 1))

    def columns_of(self, X: Input) -> dict[str, pl.Series]:
        """The columns that the model learns from, as training named them, amounts as numbers."""
        if not isinstance(X, pl.DataFrame):
            self._check_width(X.shape[1])
            X = pl.from_numpy(densify(X), schema=list(self.kinds), orient="row")
        columns = self._match(X)
        columns |= {name: Amounts(**how)(columns[name]) for name, how in self.amounts.items()}
        return {name: columns[name] for name, kind in self.kinds.items() if kind not in UNUSED}

    def _from_table(self, columns: Mapping[str, pl.Series], rows: int) -> Matrix:
        pixels = [read(as_items(columns[name])) for name, read in self.pixels.items()]
        embedded = [embed(as_items(columns[name])) for name, embed in self.embeddings.items()]
        if self._is_one_image:
            return (pixels or embedded)[0]
        numbers = [as_numbers([columns[name] for name in self._numbers], rows)]
        numbers += [date_parts(columns[name], order) for name, order in self.date_orders.items()]
        numbers += pixels
        dense = numbers[0] if len(numbers) == 1 else np.hstack(numbers)
        if not (self.categories or self.vocabularies or embedded):
            return dense
        parts = [dense] if dense.shape[1] else []
        parts += [self._one_hot(columns, rows)] if self.categories else []
        if not (self.vocabularies or embedded) and parts[-1].shape[1] <= _MOST_DENSE_CATEGORIES:
            return np.hstack([densify(part) for part in parts])
        parts += [part * self.embedding_length for part in embedded]
        parts += [terms(as_texts(columns[name])) for name, terms in self.vocabularies.items()]
        parts = [sparse.csr_array(part) for part in parts]
        return parts[0] if len(parts) == 1 else sparse.hstack(parts, format="csr")

    def source_of(self, feature: int) -> str:
        """The user's name for a numeric column of the matrix, for messages."""
        dates = [name for name in self.named("date") for _ in range(DATE_PARTS)]
        return repr([*self._numbers, *dates][feature]) if self.kinds else str(feature)

    @cached_property
    def _numbers(self) -> list[str]:
        return self.named("number", "boolean")

    @property
    def _words(self) -> int:
        return sum(map(len, self.vocabularies.values()))

    @property
    def _embedded(self) -> int:
        return sum(embedding.width for embedding in self.embeddings.values())

    @cached_property
    def _is_one_image(self) -> bool:
        return [kind for kind in self.kinds.values() if kind not in UNUSED] == ["image"]

    @cached_property
    def _is_numeric(self) -> bool:
        return len(self._numbers) == len(self.kinds)

    @cached_property
    def _category_places(self) -> list[pl.Expr]:
        known = enumerate(self.categories.values())
        return [place_among(values, category_of(pl.nth(index))) for index, values in known]

    def __getstate__(self) -> dict[str, Any]:
        """A pickled Polars expression opens only in the same version of Polars."""
        return {name: value for name, value in vars(self).items() if name != "_category_places"}

    def _check_width(self, width: int) -> None:
        if width != self.width:
            raise MultilatError(
                f"X has {width} features, but multilat is expecting {self.width} features as "
                "input. Give the columns that the model was fitted on."
            )

    def _match(self, frame: pl.DataFrame) -> dict[str, pl.Series]:
        """The frame's columns under their training names: by name, or by position without one."""
        names = frame.columns
        used = [name for name, kind in self.kinds.items() if kind not in UNUSED]
        if len(names) == len(used) == 1 and (names == [TEXTS] or self._is_one_image):
            names = used
        elif set(names) != set(self.kinds) and (is_unnamed(names) or is_unnamed(list(self.kinds))):
            self._check_width(frame.width)
            names = list(self.kinds)
        columns = dict(zip(names, frame.get_columns(), strict=True))
        missing = [name for name in used if name not in columns]
        unknown = [name for name in names if name not in self.kinds]
        if missing or unknown:
            faults = [f"lacks {listing(missing)}"] if missing else []
            faults += [f"has {listing(unknown)}, which training did not"] if unknown else []
            raise MultilatError(
                f"X {' and '.join(faults)}. Give the columns that the model was fitted on, "
                "in any order."
            )
        return columns

    def _one_hot(self, columns: Mapping[str, pl.Series], rows: int) -> sparse.csr_array:
        """An unseen category sets no column."""
        texts = {str(index): as_texts(columns[name]) for index, name in enumerate(self.categories)}
        places = pl.DataFrame(texts).select(self._category_places).to_numpy(order="c")
        offsets = np.cumsum([0, *map(len, self.categories.values())])
        codes, present = places + offsets[:-1], places >= 0
        starts = np.concatenate([[0], np.cumsum(present.sum(axis=1))])
        ones = np.ones(starts[-1], dtype=np.float32)
        return sparse.csr_array((ones, codes[present], starts), shape=(rows, offsets[-1]))


def _length(share: float) -> float:
    """Of an embedding, beside terms of length 1."""
    return (share / (1 - share)) ** 0.5


def _common_categories(column: pl.Series) -> list[str]:
    counts = as_categories(column).rename("value").value_counts().rows()
    values = [value for value, _ in sorted(counts, key=lambda pair: (-pair[1], pair[0]))]
    # Of two values, one column says everything, and the rarer keeps the matrix sparse.
    return values[1:] if len(values) <= 2 else values[:_MOST_CATEGORIES]
