"""The rows where the model was surest and wrong."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from multilat.evaluation.scores import Scores
from multilat.insight.report.probabilities import scores_at
from multilat.linalg.hashing import hash_rows

_MOST_MISTAKES = 12
_KINDS = ("wrong", "missed", "right")


@dataclass(frozen=True)
class Mistake:
    """`labels` holds, for each of `_KINDS`, the columns with their probabilities."""

    row: int
    severity: float
    labels: tuple[tuple[tuple[int, float], ...], ...]
    key: np.uint64  # the same for copies of a row

    def named(self, names: list[Any]) -> dict[str, Any]:
        kinds = {
            kind: [{"label": names[label], "probability": score} for label, score in labels]
            for kind, labels in zip(_KINDS, self.labels, strict=True)
        }
        return {
            "position": self.row,
            "row": self.row + 1,
            "severity": self.severity,
            **kinds,
            "contents": None,
        }


def worst_mistakes(
    earlier: list[Mistake],
    rows: np.ndarray,
    truth: sparse.csr_array,
    chosen: sparse.csr_array,
    scores: Scores,
) -> list[Mistake]:
    """The worst among `earlier` and a block's rows. Copies of a row appear once.

    A row's severity is the highest probability of a wrong label, plus the highest doubt of a
    missed one. Summing over all its errors would only find the rows that have many labels.
    """
    kinds = (chosen > truth, truth > chosen, truth.multiply(chosen))
    surest, doubted = np.zeros((2, len(rows)))
    wrong, missed = kinds[0].nonzero(), kinds[1].nonzero()
    np.maximum.at(surest, wrong[0], scores_at(scores, *wrong))
    np.maximum.at(doubted, missed[0], 1 - scores_at(scores, *missed))
    severity = surest + doubted
    bar = earlier[-1].severity if len(earlier) == _MOST_MISTAKES else 0
    failed = np.union1d(wrong[0], missed[0])
    failed = failed[severity[failed] >= bar]
    if not len(failed):
        return earlier
    failed = failed[np.lexsort((rows[failed], -severity[failed]))]
    errors = sparse.hstack([kind[failed] for kind in kinds[:2]], format="csr")
    keys = hash_rows(errors) ^ severity[failed].view(np.uint64)
    found = [
        Mistake(
            int(rows[failed[at]]),
            float(severity[failed[at]]),
            tuple(_surest_first(kind, failed[at], scores) for kind in kinds),
            keys[at],
        )
        for at in _firsts(keys)
    ]
    ranked = sorted(earlier + found, key=lambda mistake: (-mistake.severity, mistake.row))
    return [ranked[at] for at in _firsts(np.array([mistake.key for mistake in ranked]))]


def _firsts(keys: np.ndarray) -> np.ndarray:
    return np.sort(np.unique(keys, return_index=True)[1])[:_MOST_MISTAKES]


def _surest_first(
    matrix: sparse.csr_array, row: int, scores: Scores
) -> tuple[tuple[int, float], ...]:
    labels = matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
    own = scores_at(scores, np.full(len(labels), row), labels)
    order = np.lexsort((labels, -own))
    return tuple(zip(labels[order].tolist(), own[order].tolist(), strict=True))
