"""What training's rows were like, so that a row unlike all of them can be told."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Familiarity:
    false_alarms: float
