"""Whether a gain over the folds is more than noise."""

import numpy as np
from scipy.special import stdtrit

from multilat.insight.advice.goals import direction
from multilat.insight.advice.records import Attempt, Changes, Verdict

_RISK = 0.05  # that any of the tries passes by chance


def judge(
    changes: Changes, goal: str, scores: np.ndarray, current: np.ndarray, tries: int, seconds: float
) -> Attempt:
    """A one-sided paired t-test on the folds, with the risk shared among the tries (Bonferroni).

    The fits of k folds share most of their rows, so their gains vary less than those of separate
    data sets would. Nadeau and Bengio's correction puts 1/k + 1/(k − 1) in place of 1/k.
    """
    gains, folds = direction(goal) * (scores - current), len(scores)
    gain, spread = float(gains.mean()), float(gains.std(ddof=1))
    error = spread * np.sqrt(1 / folds + 1 / (folds - 1))
    needed = float(stdtrit(folds - 1, 1 - _RISK / tries) * error)
    verdict: Verdict = "better" if gain > needed else "worse" if gain < -needed else "within noise"
    return Attempt(changes, goal, verdict, float(scores.mean()), gain, spread, needed, seconds)
