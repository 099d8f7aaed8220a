"""A chart as SVG paths and labels, thinned to its size. Its styles are in the report's template."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.clock import Clock
from tuyere.engine.evaluation.thinning import Bins, distinct_points
from tuyere.engine.reports.period import from_wall

Range = tuple[float, float]

WIDTH = 760  # of the page's column, in the chart's units
_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 16, 12, 22  # room for the axes' labels
_TICK_ROOM = 85, 34  # the least distance between ticks, across and upwards
_MARGIN = 0.05  # of the range of values, left free above and below
_HOUR, _DAY = 3600, 86400
_TIME_STEPS = {
    **{f"{n}min": n * 60 for n in (1, 5, 15, 30)},
    **{f"{n}h": n * _HOUR for n in (1, 2, 3, 6, 12)},
    **{"D": _DAY, "2D": 2 * _DAY, "W-MON": 7 * _DAY, "2W-MON": 14 * _DAY},
    **{"MS": 30 * _DAY, "2MS": 61 * _DAY, "QS": 91 * _DAY, "6MS": 182 * _DAY},
    **{f"{n}YS": n * 365 * _DAY for n in (1, 2, 5, 50)},
}


class SvgChart:
    """Draws into `paths` and `labels`. The x axis is time if there is a `clock`."""

    def __init__(
        self,
        title: str,
        x: Range,
        y: Range,
        clock: Clock | None = None,
        size: tuple[int, int] = (WIDTH, 200),
    ) -> None:
        self.title, (self.width, self.height) = title, size
        self.paths: list[tuple[str, str]] = []
        self.labels: list[tuple[str, float, float, str]] = []
        self.legend: dict[str, str] = {}
        self._x, self._y = _widened(x, 0.0 if clock else _MARGIN), _widened(y, _MARGIN)
        self._across, self._up = (_LEFT, self.width - _RIGHT), (self.height - _BOTTOM, _TOP)
        self._draw_axes(clock)

    def line(self, style: str, name: str, x: Floats, y: Floats, gap: float = math.inf) -> None:
        """A line that is broken at NaN, and where `x` steps by more than `gap`."""
        runs = self._runs(*self._bins(x, gap).line(y))
        self._add(style, name, "".join(f"M{'L'.join(run)}h0" for run in runs))

    def level(self, style: str, name: str, *values: float) -> None:
        """Horizontal lines across the whole chart."""
        for value in values:
            self.line(style, name, np.array(self._x), np.full(2, value))

    def band(self, name: str, x: Floats, lower: Floats, upper: Floats, gap: float) -> None:
        x, lower, upper = self._bins(x, gap).band(lower, upper)
        edges = zip(self._runs(x, lower), self._runs(x, upper), strict=True)
        self._add("band", name, "".join(f"M{'L'.join(low + up[::-1])}z" for low, up in edges))

    def points(self, style: str, name: str, x: Floats, y: Floats) -> None:
        """Dots, or crosses for the style `miss`. Those off the scale are diamonds at its edge."""
        across, up = self._pixels(x, y)
        inside = (np.clip(x, *self._x) == x) & (np.clip(y, *self._y) == y)
        shown = np.flatnonzero(inside)[distinct_points(across[inside], up[inside], 1.5, 1.5)]
        shape = "m-2.5-2.5l5 5m0-5l-5 5" if style == "miss" else "h0"
        self._add(style, name, "".join(f"M{across[i]:.1f} {up[i]:.1f}{shape}" for i in shown))
        beyond = np.flatnonzero(~inside & np.isfinite(y))
        marks = {f"M{across[i]:.0f} {up[i]:.0f}m0-4l4 4l-4 4l-4-4z" for i in beyond}
        self._add("beyond", "Off the scale", "".join(sorted(marks)))

    def intervals(self, name: str, x: Floats, low: Floats, high: Floats) -> None:
        """An upright line at each `x` where both ends are known."""
        known = np.isfinite(low + high)
        (across, bottom), (_, top) = (self._pixels(x[known], end[known]) for end in (low, high))
        lines = (f"M{a:.1f} {b:.1f}V{t:.1f}" for a, b, t in zip(across, bottom, top, strict=True))
        self._add("estimate", name, "".join(lines))

    def strip(self, style: str, name: str, x: Floats, levels: Ints, level: int, gap: float) -> None:
        """A strip along the foot, wherever `levels` reach `level` and no higher."""
        ends = np.interp(self._bins(x, gap).spells(levels, level), self._x, self._across)
        height = 4 * level  # so that the levels differ in more than colour
        boxes = (
            f"M{start:.1f} {self._up[0]}v-{height}H{max(end, start + 1):.1f}v{height}z"
            for start, end in ends
        )
        self._add(style, name, "".join(boxes))

    def pins(self, name: str, times: Sequence[float]) -> None:
        """Upright lines, numbered from 1. Those too close for a label each share one."""
        numbers: dict[float, list[int]] = {}
        last = -math.inf
        for number, at in enumerate(np.interp(times, self._x, self._across).tolist(), 1):
            self._add("pin", name, f"M{at:.1f} {_TOP}V{self._up[0]}")
            last = last if at - last < _TICK_ROOM[1] else at
            numbers.setdefault(last, []).append(number)
        for at, (first, *more) in numbers.items():
            text = f"{first}-{more[-1]}" if more else str(first)
            self.labels.append(("middle", round(at, 1), _TOP - 3, text))

    def _add(self, style: str, name: str, path: str) -> None:
        if path:
            self.paths.append((style, path))
            if name:
                self.legend[style] = name

    def _bins(self, x: Floats, gap: float) -> Bins:
        return Bins.across(x, *self._x, self._across[1] - self._across[0], gap)

    def _pixels(self, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """What lies outside the chart is put on its edge."""
        return np.interp(x, self._x, self._across), np.interp(y, self._y, self._up)

    def _runs(self, x: Floats, y: Floats) -> list[list[str]]:
        """The points of each stretch with no NaN."""
        runs: list[list[str]] = [[]]
        for across, up in np.column_stack(self._pixels(x, y)).tolist():
            if math.isnan(up):
                runs.append([])
            else:
                runs[-1].append(f"{across:.1f} {up:.1f}")
        return [run for run in runs if run]

    def _draw_axes(self, clock: Clock | None) -> None:
        (left, right), (bottom, top) = self._across, self._up
        most = (right - left) // _TICK_ROOM[0]
        if clock and clock.stamped:
            across = _time_ticks(self._x, most, clock)
        else:
            across = _number_ticks(self._x, most if clock else 2 * most)
        for value, text in across:
            at = round(float(np.interp(value, self._x, self._across)), 1)
            self._add("grid", "", f"M{at} {top}V{bottom}")
            self.labels.append(("middle", at, bottom + 15, text))
        for value, text in _number_ticks(self._y, (bottom - top) // _TICK_ROOM[1] + 2):
            at = round(float(np.interp(value, self._y, self._up)), 1)
            self._add("grid", "", f"M{left} {at}H{right}")
            self.labels.append(("end", left - 5, round(at + 4, 1), text))
        self._add("frame", "", f"M{left} {top}H{right}V{bottom}H{left}z")


def _widened(ends: Range, margin: float) -> Range:
    """With a margin at each end. A range of next to no length is given one."""
    low, high = ends
    if high - low <= 1e-12 * abs(high):
        return low - 1, high + 1
    return low - margin * (high - low), high + margin * (high - low)


def _number_ticks(ends: Range, most: int) -> list[tuple[float, str]]:
    least = (ends[1] - ends[0]) / most
    power = 10.0 ** math.floor(math.log10(least))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
    counts = range(math.ceil(ends[0] / step), math.floor(ends[1] / step) + 1)
    return [(count * step, f"{count * step:.10g}") for count in counts]


def _time_ticks(ends: Range, most: int, clock: Clock) -> list[tuple[float, str]]:
    first, last = pd.to_datetime(np.round(clock.wall(np.array(ends))), unit="s")
    rule, step = next(each for each in _TIME_STEPS.items() if each[1] * most >= ends[1] - ends[0])
    moments = pd.date_range(first.normalize(), last, freq=rule)
    moments = moments[moments >= first]
    date = "%d %b" if step < 30 * _DAY else "%b %Y"
    times = from_wall(np.array([moment.timestamp() for moment in moments]), clock)
    texts = [each.strftime(date if each == each.normalize() else "%H:%M") for each in moments]
    return list(zip(times.tolist(), texts, strict=True))
