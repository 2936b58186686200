"""How the user wants probabilities turned into labels."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from multilat.errors import MultilatError, listing

F1_GOALS = ("micro_f1", "macro_f1", "samples_f1")


@dataclass(frozen=True)
class Rule:
    """`goal` is an F1, "cardinality", or one of "probability", "precision", "recall" at `level`."""

    goal: str
    level: float | None = None
    min_labels: int | None = None
    max_labels: int | None = None
    label: str | None = None  # which of two classes the level is about

    @classmethod
    def parse(
        cls,
        threshold: str | float,
        min_labels: int | None = None,
        max_labels: int | None = None,
        top_k: int | None = None,
    ) -> "Rule":
        """Check the settings that every estimator shares."""
        fewest, most = _count("min_labels", min_labels, 0), _count("max_labels", max_labels, 1)
        if top_k is not None:
            if fewest is not None or most is not None:
                raise MultilatError("Give top_k, or min_labels and max_labels, but not both.")
            fewest = most = _count("top_k", top_k, 1)
        if fewest is not None and most is not None and fewest > most:
            raise MultilatError(f"min_labels={fewest} is more than max_labels={most}.")
        label = None
        if named := re.fullmatch(r"(.*?\d) +for +(\S.*)", str(threshold), re.DOTALL):
            threshold, label = named.groups()
            if threshold in F1_GOALS:
                raise MultilatError("Only a number or a wanted level can be for one class.")
            if fewest is not None or most is not None:
                raise MultilatError("A rule for one of two classes takes no top_k or label limits.")
        return cls(*_goal(threshold), fewest, most, label)

    @property
    def top_k(self) -> int | None:
        """The number of labels that every row gets, if the rule fixes it."""
        return self.min_labels if self.min_labels == self.max_labels else None

    def positive(self, names: Iterable[Any]) -> int:
        """Which of two classes a level is about: unless named, the second, as in scikit-learn."""
        if self.label is None:
            return 1
        written = [str(name) for name in names]
        for spell in (str, lambda name: name.casefold().removesuffix(".0")):
            if spell(self.label) in (spelled := list(map(spell, written))):
                return spelled.index(spell(self.label))
        raise MultilatError(f"There is no class {self.label!r}. Name one of {listing(written)}.")

    def as_settings(self) -> dict[str, str | float | None]:
        """The arguments that `parse` makes this rule from."""
        threshold: str | float = self.goal
        if self.level is not None:
            threshold = self.level if self.goal == "probability" else f"{self.goal}={self.level!r}"
        if self.label is not None:
            threshold = f"{threshold} for {self.label}"
        if self.top_k:
            limits = {"min_labels": None, "max_labels": None, "top_k": self.top_k}
        else:
            limits = {"min_labels": self.min_labels, "max_labels": self.max_labels, "top_k": None}
        return {"threshold": threshold, **limits}

    def __str__(self) -> str:
        if self.top_k:
            return f"top {self.top_k}"
        parts = [self.goal if self.level is None else f"{self.goal} {self.level:g}"]
        parts += [f"at least {self.min_labels} per row"] if self.min_labels else []
        parts += [f"at most {self.max_labels} per row"] if self.max_labels else []
        return ", ".join(parts)


def _goal(threshold: str | float) -> tuple[str, float | None]:
    if threshold in (*F1_GOALS, "cardinality"):
        return str(threshold), None
    text = repr(float(threshold)) if isinstance(threshold, Real) else str(threshold)
    wanted = re.fullmatch(r"(?:(precision|recall) *[=:] *)?(\d*\.?\d+(?:e-\d+)?)", text)
    if wanted is None or float(wanted[2]) > 1:
        raise MultilatError(
            f"threshold={threshold!r} is not a rule. Use {', '.join(F1_GOALS)}, cardinality, "
            "a number from 0 to 1, or a wanted level such as precision=0.95 or recall=0.9. "
            "With two classes, a number or level may name one, as in 'recall=0.9 for fraud'."
        )
    return wanted[1] or "probability", float(wanted[2])


def _count(name: str, value: int | None, least: int) -> int | None:
    if value is not None and not (isinstance(value, Integral) and value >= least):
        raise MultilatError(f"{name}={value!r} must be a whole number of at least {least}.")
    return None if value is None else int(value)
