"""Line charts for the pages, laid out here and drawn as SVG by a template."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from landcover.reporting.rasters import PAIR_COLOURS

# Lines differ by dash as well as colour, for print and for colour-blind readers.
_DASHES = ("", "7 3", "2 3", "9 3 2 3", "12 4", "4 4")
_COLOURS = [colour for colour in PAIR_COLOURS if colour != "#f0e442"]  # yellow is lost on white
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 408, 10, 200


class Line(NamedTuple):
    label: str
    xs: Any
    ys: Any
    band: tuple[Any, Any] | None = None
    """Low and high values to shade between."""


@dataclass(frozen=True)
class Chart:
    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line]
    x_names: Sequence[str] = ()
    """Labels for x = 0, 1, 2..., in place of numbers."""

    def layout(self) -> dict[str, Any]:
        heights = [values for line in self.lines for values in (line.ys, *(line.band or ()))]
        x_ticks, y_ticks = _ticks([line.xs for line in self.lines]), _ticks(heights)
        x_labels = [f"{tick:g}" for tick in x_ticks]
        if self.x_names:
            x_ticks = list(range(max(len(self.x_names), 2)))
            x_labels = [
                name if at % math.ceil(len(self.x_names) / 8) == 0 else "" for at, name in enumerate(self.x_names)
            ]

        def place(values: Any, ticks: Sequence[float], start: int, end: int) -> Any:
            return np.round(start + (np.asarray(values, float) - ticks[0]) / (ticks[-1] - ticks[0]) * (end - start), 1)

        def points(xs: Any, ys: Any) -> list[tuple[float, float]]:
            placed = zip(place(xs, x_ticks, _LEFT, _RIGHT), place(ys, y_ticks, _BOTTOM, _TOP), strict=True)
            return [(float(x), float(y)) for x, y in placed if np.isfinite(x + y)]

        return {
            "frame": (_LEFT, _TOP, _RIGHT, _BOTTOM),
            "x_ticks": list(zip(place(x_ticks, x_ticks, _LEFT, _RIGHT), x_labels, strict=False)),
            "y_ticks": [(place(tick, y_ticks, _BOTTOM, _TOP), f"{tick:g}") for tick in y_ticks],
            "lines": [
                {
                    "label": line.label,
                    "colour": _COLOURS[at % len(_COLOURS)],
                    "dash": _DASHES[at % len(_DASHES)],
                    "points": points(line.xs, line.ys),
                    "band": line.band and points(line.xs, line.band[0]) + points(line.xs, line.band[1])[::-1],
                }
                for at, line in enumerate(self.lines)
            ],
        }


def _ticks(series: Sequence[Any]) -> list[float]:
    """About five round numbers that span all the values."""
    values = np.concatenate([np.asarray(values, float) for values in series] or [np.zeros(0)])
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    span = high - low if high - low > 1e-6 * abs(high) else abs(high) / 10 or 1
    power = 10.0 ** math.floor(math.log10(span / 5))
    step = power * next(factor for factor in (1, 2, 5, 10) if span / (factor * power) <= 6)
    first = math.floor(low / step + 1e-9)
    return [round(step * at, 12) for at in range(first, max(math.ceil(high / step - 1e-9), first + 1) + 1)]
