"""An axis that reads as the plant's wall clock did, or in row numbers."""

from datetime import datetime, timedelta

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.clock import Clock
from tuyere.gui.plots.base import Axis

_EPOCH = datetime(1970, 1, 1)
_DAY = 86400
_MONTH = 30 * _DAY
_FIRST_MONDAY = 4 * _DAY
_STEPS = (
    *(1, 5, 15, 30),
    *(60 * minutes for minutes in (1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720)),
    *(_DAY * days for days in (1, 2, 3, 7, 14)),
    *(_MONTH * months for months in (1, 2, 3, 6, 12, 24, 60, 240, 1200)),
)
_LABEL_PIXELS = 85  # the widest label and a gap


class TimeAxis(Axis):
    """A time axis. pyqtgraph's knows no named zones, and spaces days unevenly at a month's end."""

    def __init__(self) -> None:
        super().__init__("bottom")
        self.clock: Clock | None = None

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        if self.clock is None:
            return []
        if not self.clock.stamped:
            return list(super().tickValues(low, high, size))
        least = (high - low) * _LABEL_PIXELS / max(size, 1)
        step = next((step for step in _STEPS if step >= least), _STEPS[-1])
        offset = self.clock.wall(np.array([low]))[0] - low
        wall = _round_times(low + offset - 3600, high + offset + 3600, step)
        if step >= 3600:  # the clocks may change within the view
            offset = self.clock.wall(wall - offset) - (wall - offset)
        return [(step, [tick for tick in (wall - offset).tolist() if low <= tick <= high])]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if self.clock is None or not self.clock.stamped:
            return super().tickStrings(values, scale, spacing)
        return [_written(wall, spacing) for wall in self.clock.wall(np.array(values, dtype=float))]


def _round_times(first: float, last: float, step: int) -> Floats:
    if step < _MONTH:
        counts = np.arange((first - _FIRST_MONDAY) // step, (last - _FIRST_MONDAY) // step + 1)
        return np.asarray(counts * step + _FIRST_MONDAY, dtype=float)
    ends = np.array([first, last]).astype("datetime64[s]").astype("datetime64[M]").astype(int)
    months = np.arange(ends[0], ends[1] + 1)
    starts = months[months % (step // _MONTH) == 0].astype("datetime64[M]")
    return np.asarray(starts.astype("datetime64[s]"), dtype=float)


def _written(wall: float, step: float) -> str:
    moment = _EPOCH + timedelta(seconds=wall)
    if step >= _MONTH:
        return f"{moment:%b %Y}"
    if wall % _DAY == 0:
        return f"{moment.day} {moment:%b}"
    return f"{moment:%H:%M}" if step >= 60 else f"{moment:%H:%M:%S}"
