"""Line charts, laid out for the SVG template."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil, floor, log10

WIDTH, HEIGHT = 360, 270
LEFT, RIGHT, TOP, BOTTOM = 46, 346, 10, 228
TICKS = 6


@dataclass(frozen=True)
class Series:
    name: str  # for the legend; those that share one share a colour
    x: Sequence[float]
    y: Sequence[float]
    spread: Sequence[float] = field(default_factory=tuple)  # drawn above and below each point
    style: str = "line dots"  # any of line, dots, guide and thin


class Axis:
    def __init__(self, label: str, values: Sequence[float], start: int, end: int) -> None:
        low, high = min(values), max(values)
        rough = max(high - low, 0.3) / TICKS
        step = next(s for n in (1, 2, 5, 10) if (s := n * 10 ** floor(log10(rough))) >= rough)
        if all(isinstance(value, int) for value in values):
            step = max(step, 1)
        first = floor(low / step)
        self.ticks: list[float] = [
            n * step for n in range(first, max(ceil(high / step), first + 1) + 1)
        ]
        self.label, self.start, self.end = label, start, end

    def at(self, value: float) -> float:
        share = (value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0])
        return round(self.start + share * (self.end - self.start), 1)


class Chart:
    size = WIDTH, HEIGHT

    def __init__(self, title: str, x_label: str, y_label: str, series: Sequence[Series]) -> None:
        self.title, self.series = title, series
        self.legend = list(dict.fromkeys(each.name for each in series))
        ends = [
            y + side * spread
            for each in series
            for y, spread in zip(each.y, each.spread or [0] * len(each.y), strict=True)
            for side in (-1, 1)
        ]
        self.x = Axis(x_label, [x for each in series for x in each.x], LEFT, RIGHT)
        self.y = Axis(y_label, ends, BOTTOM, TOP)

    def points(self, series: Series) -> list[tuple[float, float]]:
        return list(zip(map(self.x.at, series.x), map(self.y.at, series.y), strict=True))
