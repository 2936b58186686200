"""Copies of encoded rows, each with one thing taken out: a word, a value or a patch of an image."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import polars as pl
from scipy import sparse

from multilat.features.range_scaler import RangeScaler
from multilat.features.spans import count_numbers, spans
from multilat.features.values import as_texts
from multilat.insight.explain.words import Words
from multilat.jobs.named_rows import NamedRows, pair
from multilat.linalg.arrays import Matrix, densify
from multilat.models.model import Model
from multilat.models.seen import references_of

MOST_NUMBERS = 512  # of a row: the farthest from usual
_FEW_COLUMNS = 50  # among which being false, or the commoner of two values, is a reason too
_PATCHES = list(map(" ".join, product(("top", "middle", "bottom"), ("left", "centre", "right"))))
_MEDIAN_ROWS = 500


@dataclass(frozen=True)
class Removals:
    """Each has the place of its row, the name of what was taken out, and the row without it."""

    rows: np.ndarray
    names: list[str]
    changed: Matrix


@dataclass(frozen=True)
class Remover:
    """A number, a date or a patch gets its usual value. A word or a category is left out."""

    model: Model

    def __call__(self, rows: NamedRows, encoded: sparse.csr_array) -> Iterator[Removals]:
        encoder, parts, every = self.model.encoder, spans(self.model.encoder), np.arange(len(rows))
        yield self._of_numbers(rows, encoded)
        columns = encoder.columns_of(rows.X) if self._switches or any(parts.values()) else {}
        for name, span in parts["terms"].items():
            yield self._of_words(name, as_texts(columns[name]), encoded, span)
        for name, span in (parts["date"] | parts["category"] | self._switches).items():
            names = [pair(name, value) for value in columns[name]]
            old = encoded[:, span]
            new = 1 - old.toarray() if name in self._switches else self._usual[span][None]
            at = (
                every if name in parts["date"] | self._switches else np.flatnonzero(old.sum(axis=1))
            )
            yield _replacing(encoded, at, [names[row] for row in at], span, new)
        for name, span in parts["pixels"].items():
            for patch, inside in zip(_PATCHES, self._patches(name), strict=True):
                places = span.start + inside
                names = [patch if len(parts["pixels"]) == 1 else f"{name}: {patch}"] * len(rows)
                yield _replacing(encoded, every, names, places, self._usual[places][None])
        for name, span in parts["embedding"].items():
            if name not in encoder.vocabularies and len(columns) > 1:
                yield _replacing(encoded, every, [name] * len(rows), span, self._usual[span][None])

    def _of_numbers(self, rows: NamedRows, encoded: sparse.csr_array) -> Removals:
        encoder = self.model.encoder
        values, names = encoded[:, : count_numbers(encoder)], encoder.named("number", "boolean")
        usual = self._usual[: values.shape[1]]
        offsets = (values - sparse.csr_array([usual])[np.zeros(len(rows), dtype=int)]).tocoo()
        at, columns = offsets.coords
        order = np.lexsort((-np.abs(offsets.data), at))
        order = order[np.arange(len(at)) - np.searchsorted(at, at) < MOST_NUMBERS]
        order = order[~np.isin(columns[order], [span.start for span in self._switches.values()])]
        at, columns = at[order], columns[order]

        def describe(column: int, value: float) -> str:
            return pair(names[column], value) if names else rows.describe(column, value)

        old = values[at, columns].tolist() if len(at) else []
        described = list(map(describe, columns.tolist(), old))
        if 2 * encoded.nnz > np.prod(encoded.shape):  # sparse copies would cost more than scoring
            full = encoded.toarray()[at].astype(np.float64, copy=False)
            full[np.arange(len(at)), columns] = usual[columns]
            return Removals(at, described, full)
        copies = encoded[at]
        copies.data[copies.indices == np.repeat(columns, np.diff(copies.indptr))] = 0
        new = sparse.csr_array((usual[columns], columns, np.arange(len(at) + 1)), copies.shape)
        return Removals(at, described, copies + new)

    def _of_words(
        self, name: str, texts: pl.Series, encoded: sparse.csr_array, span: slice
    ) -> Removals:
        found = list(self._words[name].removals(texts))
        at, words, shorter = map(list, zip(*found, strict=True)) if found else ([], [], [])
        if len(self._words) > 1:
            words = [f"{name}: {word}" for word in words]
        new = self._words[name].vocabulary(pl.Series(shorter, dtype=pl.String))
        return _replacing(encoded, np.array(at, dtype=np.intp), words, span, new)

    def _patches(self, name: str) -> list[np.ndarray]:
        image = self.model.encoder.pixels[name]
        places = np.arange(image.width).reshape(image.lines, image.columns, image.channels)
        bands = np.array_split(places, 3)
        return [patch.ravel() for band in bands for patch in np.array_split(band, 3, axis=1)]

    @cached_property
    def _words(self) -> dict[str, Words]:
        return {name: Words(terms) for name, terms in self.model.encoder.vocabularies.items()}

    @cached_property
    def _switches(self) -> dict[str, slice]:
        """Columns of two values, which are turned to the other."""
        encoder = self.model.encoder
        if len(encoder.kinds) > _FEW_COLUMNS:
            return {}
        numbers = enumerate(encoder.named("number", "boolean"))
        found = {
            name: slice(at, at + 1) for at, name in numbers if encoder.kinds[name] == "boolean"
        }
        categories = spans(encoder)["category"].items()
        return found | {name: span for name, span in categories if span.stop - span.start == 1}

    @cached_property
    def _usual(self) -> np.ndarray:
        """Training's median of each column, as near as the model has kept it."""
        scaler, parts = self.model.scaler, spans(self.model.encoder)
        if not isinstance(scaler, RangeScaler):
            usual = np.zeros(len(scaler.measures) + len(scaler.factors))
            usual[scaler.measures] = scaler.fill
        else:
            scaled = np.full(len(scaler.low), 0.0 if scaler.is_sparse else 0.5)
            if (references := references_of(self.model.regression)) is not None:
                some = sparse.csr_array(references[:_MEDIAN_ROWS])
                full = np.flatnonzero(2 * np.bincount(some.indices) >= some.shape[0])
                scaled[:] = 0
                scaled[full] = np.quantile(densify(some[:, full]), 0.5, axis=0, method="lower")
            usual = scaler.low + 2 * scaled * scaler.half_span
        for span in parts["category"].values():
            usual[span] = 0
        return usual


def _replacing(
    encoded: sparse.csr_array,
    at: np.ndarray,
    names: list[str],
    where: slice | np.ndarray,
    new: Matrix,
) -> Removals:
    """`new` has a row for each removal, or one for them all."""
    columns, copies = np.arange(encoded.shape[1])[where], encoded[at]
    is_cleared = np.zeros(encoded.shape[1], dtype=bool)
    is_cleared[columns] = True
    copies.data[is_cleared[copies.indices]] = 0
    new = sparse.csr_array(new)
    new = new if new.shape[0] == len(at) else new[np.zeros(len(at), dtype=int)]
    placed = sparse.csr_array((new.data, columns[new.indices], new.indptr), copies.shape)
    return Removals(at, names, copies + placed)
