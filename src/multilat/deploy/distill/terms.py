"""Narrow a teacher's text features to the terms that matter most, with no pretrained encoder."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from multilat.features.encoder import Encoder
from multilat.features.scaler import Scaler
from multilat.features.spans import spans
from multilat.features.text import Vocabulary
from multilat.linalg.arrays import Matrix, densify
from multilat.linalg.blocks import PRODUCT_BYTES, row_blocks
from multilat.linalg.products import unit_rows


@dataclass(frozen=True)
class Narrowing:
    """The student's encoder and scaler, and which of the teacher's columns they keep."""

    encoder: Encoder
    scaler: Scaler
    columns: np.ndarray | None = None  # None: all of them

    @classmethod
    def choose(
        cls, encoder: Encoder, scaler: Scaler, rows: Matrix, targets: sparse.csr_array, most: int
    ) -> "Narrowing":
        """Keep about `most` terms. `rows` are as the teacher encodes them."""
        of_texts = _term_spans(encoder)
        if not of_texts or not sparse.issparse(rows):
            return cls(encoder, scaler)
        terms = rows.shape[1] - of_texts[0].start
        merit = _merits(scaler(rows)[:, -terms:], targets)
        is_kept = np.arange(rows.shape[1]) < of_texts[0].start
        is_kept[of_texts[0].start + np.argsort(-merit, kind="stable")[:most]] = True
        vocabularies = {}
        for (name, vocabulary), span in zip(encoder.vocabularies.items(), of_texts, strict=True):
            vocabularies[name], is_kept[span] = _pruned(vocabulary, is_kept[span])
        for name in encoder.embeddings.keys() & vocabularies.keys():
            is_kept[encoder.span_of(name)] = False
        images = {n: part for n, part in encoder.embeddings.items() if n not in vocabularies}

        def narrowed(values: np.ndarray) -> np.ndarray:
            """Terms and embeddings come last, both before and after scaling."""
            first = len(values) - encoder.terms
            return np.concatenate([values[:first], values[first:][is_kept[-encoder.terms :]]])

        weights = None if scaler.weights is None else narrowed(scaler.weights)
        return cls(
            replace(encoder, vocabularies=vocabularies, embeddings=images),
            replace(scaler, factors=narrowed(scaler.factors), weights=weights),
            np.flatnonzero(is_kept),
        )

    def __call__(self, rows: Matrix) -> Matrix:
        """The teacher's encoded rows as the student's, but for the emphasis on opening words."""
        if self.columns is None:
            return rows
        return with_unit_terms(self.encoder, rows[:, self.columns])


def with_unit_terms(encoder: Encoder, rows: sparse.csr_array) -> sparse.csr_array:
    """Bring each text back to the length 1 that it is encoded with."""
    if not (of_texts := _term_spans(encoder)):
        return rows
    texts = [unit_rows(rows[:, span]) for span in of_texts]
    return sparse.hstack([rows[:, : of_texts[0].start], *texts], format="csr")


def _term_spans(encoder: Encoder) -> list[slice]:
    found = list(spans(encoder)["terms"].values())
    return found if any(encoder.vocabularies.values()) else []


def _merits(terms: sparse.csr_array, targets: sparse.csr_array) -> np.ndarray:
    """Each term's squared covariance with the targets, tempered by how common it is."""
    by_term, means = terms.T.tocsr(), targets.mean(axis=0)
    squares = []
    for block in row_blocks(by_term.shape[0], 8 * len(means), PRODUCT_BYTES):
        part = by_term[block]
        covariances = densify(part @ targets) - np.outer(part.sum(axis=1), means)
        squares.append(np.einsum("ij,ij->i", covariances, covariances))
    return np.concatenate(squares) / np.sqrt(np.maximum(np.diff(by_term.indptr), 1))


def _pruned(vocabulary: Vocabulary, is_wanted: np.ndarray) -> tuple[Vocabulary, np.ndarray]:
    """The smaller vocabulary, and a mask of its terms. A pair brings both of its words."""
    is_kept, count = is_wanted.copy(), len(vocabulary.words)
    is_word, is_stem, is_pair = np.split(is_kept, [count, count + len(vocabulary.stems)])
    first, second = np.divmod(vocabulary.pairs[is_pair], max(count, 1))
    is_word[first] = is_word[second] = True
    number = np.cumsum(is_word) - 1
    smaller = Vocabulary(
        [vocabulary.words[place] for place in np.flatnonzero(is_word)],
        [vocabulary.stems[place] for place in np.flatnonzero(is_stem)],
        number[first] * is_word.sum() + number[second],
        vocabulary.weights[is_kept],
    )
    return smaller, is_kept
