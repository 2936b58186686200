"""One model, its goal and its diagnosis: all that a rule or the prompt reads."""

from dataclasses import dataclass
from typing import Any

from multilat.insight.advice.diagnosis import Diagnosis, diagnose
from multilat.insight.advice.goals import choose_goal, direction
from multilat.insight.advice.records import Changes, Suggestion
from multilat.insight.advice.setups import Setup
from multilat.insight.advice.symptoms import Symptom, symptoms_of
from multilat.models.estimate import estimate
from multilat.models.model import Model

# A suggestion, and roughly what it promises to gain. That only ranks it, and is never shown.
Idea = tuple[float, Suggestion]


@dataclass(frozen=True)
class Case:
    model: Model
    setup: Setup
    goal: str
    found: Diagnosis
    symptoms: dict[Symptom, str]

    @classmethod
    def of(cls, model: Model, goal: str | None) -> "Case":
        goal, found = choose_goal(goal, model), diagnose(model)
        return cls(model, Setup.of(model), goal, found, symptoms_of(found))

    @property
    def score(self) -> float | None:
        return self.found.metrics.get(self.goal)

    @property
    def minds_rare_labels(self) -> bool:
        return "long tail" in self.symptoms and self.goal in ("macro_f1", "mean_ap")

    def held_out_gain(self, changes: Changes) -> float | None:
        """Known only for a change of the decision rule, which needs no refit."""
        setup = self.setup.changed(changes)
        if self.score is None or not setup.fits_like(self.setup):
            return None
        score = estimate(self.model.with_rule(setup.rule)).metrics[self.goal]
        return direction(self.goal) * (score - self.score)


def idea(promise: float, title: str, reason: str, /, **changes: Any) -> Idea:
    return promise, Suggestion(title, reason, changes)
