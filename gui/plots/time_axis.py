"""An axis that reads as the plant's wall clock did, or in row numbers."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import numpy as np
import pyqtgraph as pg

from tuyere.gui.plots.base import Axis

if TYPE_CHECKING:
    from tuyere.engine.data.clock import Clock

_EPOCH = datetime(1970, 1, 1)
_DAY = 86400
_ROOM = 0.45
"""pyqtgraph spaces ticks for its own short labels, so it is told of only this share of the axis."""


class TimeAxis(Axis, pg.DateAxisItem):
    """pyqtgraph knows only a fixed offset from UTC, so ticks are found in wall-clock time."""

    def __init__(self) -> None:
        super().__init__("bottom", utcOffset=0)
        self.clock: Clock | None = None

    def tickValues(self, low: float, high: float, size: float) -> list[tuple[float, list[float]]]:
        if self.clock is None:
            return []
        if not self.clock.stamped:
            return list(pg.AxisItem.tickValues(self, low, high, size))
        first, last = self.clock.wall(np.array([low, high]))
        levels = pg.DateAxisItem.tickValues(self, first, max(last, first + 1), size * _ROOM)
        wall = np.unique([tick for _, ticks in levels for tick in ticks])
        guess = wall - (first - low)
        return [(levels[-1][0], list(guess + wall - self.clock.wall(guess)))]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        if self.clock is None or not self.clock.stamped:
            return super().tickStrings(values, scale, spacing)
        return [_written(wall, spacing) for wall in self.clock.wall(np.array(values, dtype=float))]


def _written(wall: float, spacing: float) -> str:
    moment = _EPOCH + timedelta(seconds=wall)
    if spacing >= 28 * _DAY:
        return f"{moment:%b %Y}"
    if wall % _DAY == 0:
        return f"{moment.day} {moment:%b}"
    return f"{moment:%H:%M}" if spacing >= 60 else f"{moment:%H:%M:%S}"
