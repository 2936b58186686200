"""Whether a gain over the folds is more than noise."""

import numpy as np
from scipy.special import stdtrit

from multilat.insight.advice.goals import direction
from multilat.insight.advice.records import Attempt, Changes, Verdict

_RISK = 0.05  # that any of the tries passes by chance
_DEGREES_OF_FREEDOM = 6  # holds the risk in simulation; the folds have 4 and the jackknife 45


def judge(
    changes: Changes, goal: str, scores: np.ndarray, current: np.ndarray, tries: int
) -> Attempt:
    """A one-sided paired test, with the risk shared among the tries (Bonferroni).

    The folds' scatter includes the luck of each fit, but five numbers often agree by chance. The
    jackknife measures the luck of the test rows well, and nothing else. So the larger error counts.

    Shapes: scores and current (folds, 1 + blocks), as from `over_folds`.
    """
    differences = direction(goal) * (scores - current)
    gains, left_out = differences[:, 0], differences[:, 1:]
    folds, blocks = left_out.shape
    gain, spread = float(gains.mean()), float(gains.std(ddof=1))
    by_rows = np.sqrt((blocks - 1) * left_out.var(axis=1).sum()) / folds
    error = max(spread / np.sqrt(folds), by_rows)
    needed = float(stdtrit(_DEGREES_OF_FREEDOM, 1 - _RISK / tries) * error)
    verdict: Verdict = "better" if gain > needed else "worse" if gain < -needed else "within noise"
    return Attempt(changes, goal, verdict, float(scores[:, 0].mean()), gain, spread, needed)
