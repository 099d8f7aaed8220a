"""From a segment and its estimates to forecasts with their bands."""

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.core.forecast import Forecast
from tuyere.engine.sensor.forecast.calibration import ChangeWeights, HorizonBands
from tuyere.engine.sensor.forecast.horizons import settling_time
from tuyere.engine.sensor.forecast.look_ahead import LookAhead
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.recent_rows import RecentRowBuffer
from tuyere.engine.sensor.segment import ArrivedResult, RowSegment

LEAST_WIDTH, WIDEST = 1e-9, 5.0
"""The least and greatest warped half-width: one is divided by, and the other goes into `sinh`."""
_ROW_FIGURES, _HORIZON_FIGURES = 3, 5
"""A remembered row holds whether it was not Bad, its estimate and the warp's knee. Then, for each
horizon, come the GP's change, the weighted change, the forecast, its scale and half-width."""


class Forecaster:
    """Forecasts consecutive segments, and checks each forecast when its result arrives."""

    def __init__(self, look_ahead: LookAhead, history: History) -> None:
        self._ahead, self._asked = look_ahead.ahead, look_ahead.asked
        self._history_end, self._gap = history.end, history.intervals.gap
        self._past = RecentRowBuffer(history.intervals.longest_delay + self._ahead[-1])
        self._overlap = np.maximum(self._ahead / history.intervals.interval, 1.0)
        self._weights = ChangeWeights(self._overlap)
        self._bands: HorizonBands | None = None

    def run(self, segment: RowSegment, estimates: Estimates) -> Forecast:
        """The forecast on each row. It is NaN where the segment has none of the GP's."""
        warp, now = segment.dynamics.warp, estimates.estimate
        bands = self._bands = self._bands or HorizonBands(self._overlap, warp.spread)
        moved = warp.forward(now)[:, None] + segment.ahead - segment.mean[:, None]
        change = segment.unwarp(moved) - now[:, None]
        ends = np.arcsinh(np.array([estimates.lower, estimates.upper]) / warp.knee)
        half_width = np.maximum((ends[1] - ends[0]) / 2, LEAST_WIDTH)
        table = np.empty((len(now), _ROW_FIGURES + _HORIZON_FIGURES * len(self._ahead)))
        sound = estimates.status != Status.BAD
        table[:, :_ROW_FIGURES] = np.c_[sound, now, np.full(len(now), warp.knee)]
        halves, informed = np.empty((*change.shape, 2)), np.empty(change.shape, dtype=bool)

        edges = segment.arrived.searchsorted(np.arange(len(segment.results) + 2))
        for arrived in range(len(segment.results) + 1):
            if arrived:
                self._learn(segment.results[arrived - 1], bands)
            rows = slice(edges[arrived], edges[arrived + 1])
            weighted = self._weights.weights * change[rows]
            value = now[rows, None] + self._weights.trust * weighted
            value = value.clip(segment.bounds[0][rows, None], segment.bounds[1])
            scale = bands.scale(half_width[rows])
            halves[rows], informed[rows] = scale[:, :, None] * bands.widths, self._weights.informed
            table[rows, _ROW_FIGURES:] = np.hstack(
                [change[rows], weighted, value, scale, halves[rows, :, 1]]
            )
            kept = segment.kept[rows]
            self._past.append(segment.time[rows][kept], table[rows][kept])
        value = np.split(table[:, _ROW_FIGURES:], _HORIZON_FIGURES, axis=1)[2]
        return self._assemble(segment, estimates, value, halves, informed & sound[:, None])

    def _learn(self, result: ArrivedResult, bands: HorizonBands) -> None:
        """Check the forecasts made for this result's draw, each on the last row before it."""
        checked, remembered = [], []
        # Within the history, only the rows that its own results check have a forecast.
        earliest = self._history_end if result.arrived > self._history_end else -np.inf
        for horizon, origin in enumerate((result.drawn - self._ahead).tolist()):
            time, row = self._past.at(origin) or (-np.inf, None)
            if row is not None and row[0] and time > max(earliest, origin - self._gap):
                checked.append(horizon)
                own = row[_ROW_FIGURES + horizon :: len(self._ahead)]
                remembered.append([*row[1:_ROW_FIGURES], *own])
        if checked:
            at = np.array(checked)
            held, knee, change, weighted, value, scale, half = np.array(remembered).T
            error = np.abs(np.arcsinh(result.value / knee) - np.arcsinh(value / knee))
            bands.learn(at, error, scale, half)
            if result.accepted:
                self._weights.learn(at, change, weighted, result.value - held)

    def _assemble(
        self, segment: RowSegment, now: Estimates, value: Floats, halves: Floats, informed: Bools
    ) -> Forecast:
        """With the bands in the target's units, and the row's own estimate as the first column."""
        knee, (low, high) = segment.dynamics.warp.knee, segment.range
        # As for the estimate, a band reaches past the results by at most half their range.
        reach = np.where(high > low, (high - low) / 2, np.inf)[:, None]
        bottom = np.maximum(np.minimum(low[:, None], value) - reach, segment.bounds[0][:, None])
        top = np.minimum(np.maximum(high[:, None], value) + reach, segment.bounds[1])
        halves = np.minimum(halves, WIDEST).transpose(2, 0, 1)
        ends = knee * np.sinh(np.arcsinh(value / knee) + np.array([-halves, halves]))
        (lower50, lower), (upper50, upper) = ends.clip(bottom, top)
        ahead = np.r_[0.0, self._ahead]
        last = np.clip(ahead.searchsorted(settling_time(segment.dynamics.tags)), 1, len(ahead) - 1)
        reported = last if self._asked is None else ahead.searchsorted(self._asked)
        return Forecast(
            ahead=ahead,
            time=now.time,
            status=now.status,
            last=np.full(len(now), last),
            reported=np.full(len(now), reported),
            value=np.c_[now.estimate, value],
            lower=np.c_[now.lower, lower],
            upper=np.c_[now.upper, upper],
            lower50=np.c_[now.lower50, lower50],
            upper50=np.c_[now.upper50, upper50],
            informed=np.c_[np.zeros(len(now), dtype=bool), informed],
        )
