"""What advice consists of."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

Changes = dict[str, Any]  # estimator parameters, and perhaps "method"
Verdict = Literal["better", "within noise", "worse", "failed"]


@dataclass(frozen=True)
class Suggestion:
    """Without `changes` it is something to do by hand, such as checking labels."""

    title: str
    reason: str
    changes: Changes = field(default_factory=dict)
    command: str = ""
    gain: float | None = None  # measured on the held-out scores, where no refit is needed
    source: Literal["rules", "llm"] = "rules"


@dataclass(frozen=True)
class Attempt:
    """Changes measured against the settings they were made to. A gain above 0 is for the better."""

    changes: Changes
    goal: str
    verdict: Verdict
    score: float | None = None  # over the folds
    gain: float | None = None
    spread: float | None = None  # the standard deviation of the gain over the folds
    needed: float | None = None  # the least gain that noise would not explain
    seconds: float | None = None  # of a typical fit
    error: str | None = None


@dataclass(frozen=True)
class Trial:
    """`score` and `seconds` are those of the current settings."""

    rows: int
    folds: int
    split: str
    score: float
    seconds: float
    attempts: list[Attempt]
    winner: Attempt | None


@dataclass(frozen=True)
class Advice:
    """`tried` has the attempts of every round so far. `best` is the winner, as an estimator."""

    goal: str
    score: float | None  # held out
    findings: list[str]
    suggestions: list[Suggestion]
    statistics: dict[str, Any]
    prompt: str
    tried: list[Attempt] = field(default_factory=list)
    llm_diagnosis: str | None = None
    trial: Trial | None = None
    saved: Path | None = None
    notes: list[str] = field(default_factory=list)
    best: Any = field(default=None, repr=False)

    def as_json(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if name != "best"}
        return plain | {
            "suggestions": [asdict(suggestion) for suggestion in self.suggestions],
            "tried": [asdict(attempt) for attempt in self.tried],
            "trial": self.trial and asdict(self.trial),
            "saved": self.saved and str(self.saved),
        }


def spelled(changes: Changes) -> str:
    return ", ".join(
        f"{name}={'default' if value is None else value}" for name, value in changes.items()
    )
