"""Feature weights flatter the held-out outputs of the rows that chose them: the sample's last."""

from collections.abc import Callable
from dataclasses import replace

from multilat.linalg.arrays import largest
from multilat.models.auto.relevance import Relevance
from multilat.models.auto.routes.job import Job, Solved
from multilat.models.tuning import MOST_LABELS, row_errors

ENOUGH_OTHER_ROWS = 2500
_SURE = 1.5  # standard errors


def without_flattery(solve: Callable[[Job], Solved], job: Job, relevance: Relevance) -> Solved:
    """Where enough other rows remain, those that chose are dropped if they do clearly better.

    Otherwise each half of them gets its outputs from a fit with the other half's weights.
    """
    solved, others = solve(job), len(job.training.sample) - relevance.rows
    if others >= len(solved.outputs):
        return solved
    if others >= ENOUGH_OTHER_ROWS:
        kept = others if _later_rows_do_better(solved, others) else None
        return replace(solved, outputs=solved.outputs[:kept])
    for start, scaler in enumerate(reversed(relevance.halves)):
        half = slice(others + start, None, 2)
        solved.outputs[half] = solve(replace(job, scaler=scaler)).outputs[half]
    return solved


def _later_rows_do_better(solved: Solved, first: int) -> bool:
    rows = slice(len(solved.outputs))
    truth, weights = solved.sample.mean_labels[rows], solved.sample.capped_weights[rows]
    labels = largest(truth.sum(axis=0), MOST_LABELS)
    errors = row_errors(solved.outputs[:, labels], truth[:, labels].toarray(), weights)
    earlier, later = errors[:first], errors[first:]
    noise = errors.std() * (1 / len(earlier) + 1 / len(later)) ** 0.5
    return bool(earlier.mean() - later.mean() > _SURE * noise)
