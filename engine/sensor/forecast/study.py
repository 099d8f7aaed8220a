"""A study's forecasts, which are worked out only when one is asked for."""

from bisect import bisect_right
from collections import deque

import numpy as np

from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.forecast import Forecast
from tuyere.engine.core.progress import Progress
from tuyere.engine.sensor.forecast.forecaster import Forecaster
from tuyere.engine.sensor.segment import RowSegment


class DeferredForecasts:
    """Stands in for a `Forecaster` during a run, so that the estimates are drawn first."""

    def __init__(self, forecaster: Forecaster) -> None:
        self._forecaster = forecaster
        self._waiting: deque[tuple[RowSegment, Estimates]] = deque()
        self._parts: list[Forecast] = []

    def run(self, segment: RowSegment, estimates: Estimates) -> None:
        self._waiting.append((segment, estimates))

    def at(self, time: float, progress: Progress) -> Forecast | None:
        """The last whole forecast made at or before `time`, as one row, if there is one."""
        while self._waiting and self._waiting[0][0].time[0] <= time:
            progress(0.0, "Forecasting")
            segment, estimates = self._waiting.popleft()
            made = self._forecaster.run(segment, estimates)
            if segment.shown and (whole := made[np.isfinite(made.value.sum(axis=1))]):
                self._parts.append(whole)
        begun = bisect_right(self._parts, time, key=lambda part: part.time[0])
        if not begun:
            return None
        part = self._parts[begun - 1]
        return part[part.time.searchsorted([time], "right") - 1]
