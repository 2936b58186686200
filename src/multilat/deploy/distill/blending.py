"""Made-up rows between the real ones, so that the student hears far more of the teacher."""

import numpy as np
from scipy import sparse

from multilat.deploy.distill.terms import with_unit_terms
from multilat.features.encoder import Encoder
from multilat.features.spans import spans
from multilat.linalg.arrays import Matrix
from multilat.linalg.hashing import scramble

_MOST_BORROWED = 0.5


def blend(encoder: Encoder, rows: Matrix, count: int, random: np.random.Generator) -> Matrix:
    """Each is one encoded row, with a random share of its columns taken from another.

    A text so loses some of its terms, and gains some of the other's.
    """
    own, other = (rows[random.integers(rows.shape[0], size=count)] for _ in range(2))
    shares = random.uniform(0, _MOST_BORROWED, count)
    seeds = random.integers(2**63, size=count, dtype=np.uint64)
    keys = scramble(_sources(encoder, rows.shape[1]).astype(np.uint64))

    def is_borrowed(row: np.ndarray, column: np.ndarray) -> np.ndarray:
        """A hash gives both rows the same draw, without a table of every cell."""
        return scramble(seeds[row] + keys[column]) < shares[row] * 2.0**64

    if not sparse.issparse(rows):
        return np.where(is_borrowed(*np.indices(own.shape, sparse=True)), other, own)
    for part, is_lender in ((own, False), (other, True)):
        row = np.repeat(np.arange(count), np.diff(part.indptr))
        part.data[is_borrowed(row, part.indices) != is_lender] = 0
    return with_unit_terms(encoder, own + other)


def _sources(encoder: Encoder, width: int) -> np.ndarray:
    """A number for each column. Those of one category share it, so a row keeps one value."""
    sources = np.arange(width)
    for number, span in enumerate(spans(encoder)["category"].values()):
        sources[span] = width + number
    return sources
