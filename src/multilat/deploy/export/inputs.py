"""The tensors that a model's graph takes, and any rows as those tensors."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from multilat.deploy.export.blocks import (
    Block,
    Categories,
    Numbers,
    Pictures,
    Terms,
    padded,
    sparse_tensors,
)
from multilat.errors import import_extra
from multilat.features.encoder import Encoder
from multilat.features.inputs import as_input, is_unnamed
from multilat.linalg.arrays import Matrix, densify, is_sparse, sparse_beside
from multilat.linalg.traced.array import Traced
from multilat.linalg.traced.entries import Entries
from multilat.models.model import Model

MOST_DENSE_COLUMNS = 10_000  # a wider sparse matrix goes in as indices and values

Feeds = dict[str, np.ndarray]
Run = Callable[[Feeds], list[np.ndarray]]  # gives the probabilities and the labels


class Inputs:
    """`numbers` is the type that numeric columns are given in."""

    def __init__(self, model: Model, numbers: str = "float64") -> None:
        self.model, encoder = model, model.encoder
        self.blocks = _blocks(encoder, numbers)
        is_wide = not encoder.kinds and encoder.width > MOST_DENSE_COLUMNS
        self.is_sparse_matrix = is_wide and model.scaler.is_sparse
        self.declared = [tensor for block in self.blocks for tensor in block.tensors]
        if self.is_sparse_matrix:
            self.declared = sparse_tensors(numbers)

    def tensors(self, X: Any) -> Feeds:
        """Any rows that the model takes, by the names of the graph's inputs."""
        pairs = zip(self.declared, self._arrays(as_input(X)), strict=True)
        return {tensor.name: np.require(array, tensor.dtype, ["C", "W"]) for tensor, array in pairs}

    def matrix(self) -> Matrix:
        """What the encoder would give, traced from the inputs."""
        given = [tensor.traced() for tensor in self.declared]
        if self.is_sparse_matrix:
            return Entries(given[0], given[1], self.model.encoder.width)
        waiting = iter(given)
        parts = [block.matrix(*(next(waiting) for _ in block.tensors)) for block in self.blocks]
        return _joined([part for part in parts if part.shape[1]], given[0], self.model)

    def description(self) -> list[dict[str, Any]]:
        """An entry for each block of columns: its tensors, and how to fill them."""
        shapes = self.shapes
        if self.is_sparse_matrix:
            return [{"tensors": shapes, "kind": "sparse", "width": self.model.encoder.width}]
        return [
            {"tensors": {t.name: shapes[t.name] for t in block.tensors}, **block.description()}
            for block in self.blocks
        ]

    @property
    def shapes(self) -> dict[str, dict[str, Any]]:
        return {t.name: {"type": t.dtype, "shape": list(t.shape)} for t in self.declared}

    @property
    def column_names(self) -> list[str]:
        """Those of `numbers`, if they had any."""
        names = self.blocks[0].names if isinstance(self.blocks[0], Numbers) else []
        return [] if is_unnamed(names) else names

    def _arrays(self, X: Any) -> list[np.ndarray]:
        encoder = self.model.encoder
        if self.is_sparse_matrix:
            return padded(sparse.csr_array(encoder(X)))
        if [type(block) for block in self.blocks] == [Numbers] and not encoder.date_orders:
            return [densify(encoder(X))]
        columns = encoder.columns_of(X)
        return [array for block in self.blocks for array in block.arrays(columns)]


def _blocks(encoder: Encoder, dtype: str) -> list[Block]:
    """In the order of the encoder's matrix."""
    numbers = Numbers(encoder, dtype)
    blocks: list[Block] = [numbers] if numbers.names or not encoder.kinds else []
    blocks += [Pictures(*part) for part in _suffixed(encoder.pixels)]
    blocks += [Categories(encoder.categories)] if encoder.categories else []
    if encoder.embeddings:
        import_extra("torch", "encoders")
        from multilat.deploy.export.networks import Embedded

        blocks += [
            Embedded(name, embedding, encoder.embedding_length, suffix)
            for name, embedding, suffix in _suffixed(encoder.embeddings)
        ]
    return blocks + [Terms(*part) for part in _suffixed(encoder.vocabularies)]


def _suffixed(parts: Mapping[str, Any]) -> list[tuple[str, Any, str]]:
    """The second text column's tensors are called indices_2 and values_2, and so on."""
    return [
        (name, part, f"_{number}" if number > 1 else "")
        for number, (name, part) in enumerate(parts.items(), 1)
    ]


def _joined(parts: list[Matrix], any_input: Traced, model: Model) -> Matrix:
    if not parts:  # as in the encoder, for constant categories and empty texts
        return any_input.zero_rows(1, np.float64)
    if model.scaler.is_sparse and any(map(is_sparse, parts)):
        return sparse_beside(parts)
    return np.hstack([densify(part) for part in parts])
