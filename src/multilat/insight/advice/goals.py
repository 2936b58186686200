"""The metric that advice aims at."""

from multilat.decoding.rules import F1_GOALS
from multilat.errors import MultilatError
from multilat.evaluation.tally import METRICS
from multilat.models.model import Model

# The other metrics judge the scores, and so no decision rule changes them.
DECIDED = (*F1_GOALS, "accuracy", "jaccard", "hamming_loss")
_LOSSES = ("hamming_loss", "ranking_loss", "coverage_error", "one_error", "log_loss")


def choose_goal(goal: str | None, model: Model) -> str:
    """A wanted precision, recall or number of labels is a need: by default, advice leaves it be."""
    if goal is not None:
        if (name := str(goal).lower().replace("-", "_")) not in METRICS:
            raise MultilatError(f"There is no goal {goal!r}. Use one of {', '.join(METRICS)}.")
        return name
    rule = model.decision.rule
    if rule.as_settings()["top_k"]:
        return "lrap"
    if rule.level is not None:
        return "mean_ap"
    if model.labels.exclusive and rule.goal != "macro_f1":
        return "accuracy"
    return rule.goal if rule.goal in F1_GOALS else "micro_f1"


def direction(goal: str) -> int:
    """1 if more is better, and -1 if less is."""
    return -1 if goal in _LOSSES else 1
