"""Where things go in a plot. The templates draw them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

Records = Iterable[Mapping[str, float]]

WIDTH, HEIGHT = 420, 290
LEFT, RIGHT, TOP, BOTTOM = 54, 404, 12, 244
_MOST_TICKS = 6


@dataclass(frozen=True)
class Axis:
    """It runs from its first tick to its last."""

    title: str
    ticks: Sequence[float] = (0, 0.2, 0.4, 0.6, 0.8, 1)
    log: bool = False

    @classmethod
    def around(cls, title: str, values: Sequence[float], least_step: float = 0) -> "Axis":
        """With round ticks that enclose the values."""
        low, high = min(values), max(values)
        span = max(high - low, abs(high) * 1e-3) or 1
        unit = 10 ** math.floor(math.log10(span / _MOST_TICKS))
        step = next(unit * size for size in (1, 2, 5, 10) if span <= _MOST_TICKS * unit * size)
        step = max(step, least_step)
        first = math.floor(low / step)
        last = max(math.ceil(high / step), first + 1)
        return cls(title, [index * step for index in range(first, last + 1)])

    @classmethod
    def logarithmic(cls, title: str, values: Sequence[float], base: int = 10) -> "Axis":
        powers = [round(math.log(value, base), 9) for value in values]
        first = math.floor(min(powers))
        span = max(math.ceil(max(powers)) - first, 1)
        step = math.ceil(span / _MOST_TICKS)
        return cls(title, [base ** (first + at) for at in range(0, span + step, step)], log=True)

    def share(self, value: float) -> float:
        scale = math.log if self.log else float
        low, high = scale(self.ticks[0]), scale(self.ticks[-1])
        return min(max((scale(value) - low) / (high - low), 0), 1)


@dataclass(frozen=True)
class Plot:
    across: Axis
    up: Axis

    def x(self, value: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * self.across.share(value), 1)

    def y(self, value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * self.up.share(value), 1)

    def line(self, records: Records, x: str, y: str) -> str:
        """An SVG path through the records that have both figures."""
        points = self._points(records, x, y)
        return f"M{' '.join(points)}h0" if points else ""

    def dots(self, records: Records, x: str, y: str) -> str:
        """A path of strokes with no length, which round caps draw as dots."""
        return "".join(f"M{point}h0" for point in dict.fromkeys(self._points(records, x, y)))

    def _points(self, records: Records, x: str, y: str) -> list[str]:
        return [f"{self.x(one[x]):g},{self.y(one[y]):g}" for one in records if y in one]


def tick_text(value: float) -> str:
    return f"{value:,.6g}" if value == 0 or 1e-4 <= abs(value) < 1e6 else f"{value:.3g}"
