"""The rows where the model was surest and wrong."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from multilat.evaluation.scores import Scores
from multilat.insight.report.probabilities import scores_at

MOST_MISTAKES = 12
_MOST_CANDIDATES = 500  # of a block; they may all be copies of one row
_KINDS = ("wrong", "missed", "right")


@dataclass(frozen=True)
class Mistake:
    """`labels` holds, for each of `_KINDS`, the columns with their probabilities."""

    row: int
    severity: float
    labels: tuple[tuple[tuple[int, float], ...], ...]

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
    bar = earlier[-1].severity if len(earlier) == MOST_MISTAKES else 0
    failed = np.union1d(wrong[0], missed[0])
    failed = failed[severity[failed] >= bar]

    found: dict[Any, Mistake] = {}
    for place in failed[np.lexsort((rows[failed], -severity[failed]))][:_MOST_CANDIDATES]:
        labels = tuple(_surest_first(kind, place, scores) for kind in kinds)
        found.setdefault(labels, Mistake(int(rows[place]), float(severity[place]), labels))
        if len(found) == MOST_MISTAKES:
            break
    ranked = sorted([*earlier, *found.values()], key=lambda one: (-one.severity, one.row))
    distinct = {mistake.labels: mistake for mistake in reversed(ranked)}
    return [mistake for mistake in ranked if distinct[mistake.labels] is mistake][:MOST_MISTAKES]


def _surest_first(
    matrix: sparse.csr_array, row: int, scores: Scores
) -> tuple[tuple[int, float], ...]:
    labels = matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]]
    own = scores_at(scores, np.full(len(labels), row), labels)
    order = np.lexsort((labels, -own))
    return tuple(zip(labels[order].tolist(), own[order].tolist(), strict=True))
