"""What the dynamic GP expects at later times. Nothing in it depends on the chosen model."""

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.clock import Clock
from tuyere.engine.sensor.forecast.horizons import check_ahead, fan_horizons
from tuyere.engine.sensor.forecast.later_stages import ExampleRows, LaterStages
from tuyere.engine.sensor.gp.updater import CurrentGp
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.tags.preprocessor import PreparedRows, TagPreprocessor

ROWS_AT_ONCE = 128
"""Rows that are carried forward together: with all horizons and many tags they take much memory."""


class LookAhead:
    """Reads the GP at each of the horizons `ahead`: the `asked` one, and perhaps the fan's."""

    def __init__(
        self, asked: float | None, fan: bool, history: History, tags: TagPreprocessor, clock: Clock
    ) -> None:
        intervals, timing = history.intervals, tags.timing
        transport = max((each.length for each in timing.dead_times), default=0.0)
        self.ahead = fan_horizons(transport + tags.constants.sum(), intervals.step)
        if asked is not None:
            check_ahead(asked, intervals, clock)
            self.ahead = np.union1d(self.ahead if fan else [], [asked])
        self.asked = asked
        self._timed = tags.inputs if timing.dead_times or timing.cycles else None
        self._later = [
            LaterStages(ahead, tags.constants, intervals.step, tags.inputs.width)
            for ahead in self.ahead.tolist()
        ]
        before_trial = history.time[history.time < history.trial_start]
        self._examples: ExampleRows | None = ExampleRows(before_trial, intervals)
        self._draws: Floats | None = None
        self._in_full = np.empty(0)

    def origins(self, draws: Floats) -> Floats:
        """The times from which these results are forecast."""
        return (draws[:, None] - self.ahead).ravel()

    def only(self, in_full: Floats, draws: Floats) -> None:
        """Forecast from the rows at these times, and elsewhere only what these results check."""
        self._in_full, self._draws = in_full, draws

    def observe(self, rows: PreparedRows) -> None:
        """Take the record's next rows, before any of them is `run`."""
        if self._examples is not None:
            self._examples.take(rows.stages, self._later)

    def run(self, model: CurrentGp, rows: PreparedRows, shifts: Floats) -> Floats:
        """The GP's warped mean, shape (horizons, rows). NaN where `only` has left it out."""
        if self._examples is not None:
            for later in self._later:
                later.learn(self._examples.period)
            self._examples = None
        wanted = self._wanted(rows)
        means = np.full(wanted.shape, np.nan)
        needed = np.flatnonzero(wanted.any(axis=0))
        for first in range(0, len(needed), ROWS_AT_ONCE):
            block = needed[first : first + ROWS_AT_ONCE]
            horizon, row = np.nonzero(wanted[:, block])
            row = block[row]
            stages = [self._stages(h, rows, row[horizon == h]) for h in np.unique(horizon).tolist()]
            time = rows.time[row] + self.ahead[horizon]
            points = model.dynamics.scaling.points(
                np.concatenate(stages), time, shifts[row], rows.unseen[row]
            )
            means[horizon, row] = model.posterior.mean(points)
        return means

    def _stages(self, horizon: int, rows: PreparedRows, which: Ints) -> Floats:
        later = self._later[horizon]
        coming = self._timed.coming(rows.time[which], later.times) if self._timed else None
        return later(rows.stages[which], coming)

    def _wanted(self, rows: PreparedRows) -> Bools:
        if self._draws is None:
            return np.ones((len(self.ahead), len(rows)), dtype=bool)
        wanted = np.tile(np.isin(rows.time, self._in_full), (len(self.ahead), 1))
        kept = np.flatnonzero(rows.kept)
        time = rows.time[kept]
        for horizon, ahead in enumerate(self.ahead.tolist()):
            results_before = (self._draws - ahead).searchsorted(np.r_[time, np.inf])
            wanted[horizon, kept] |= np.diff(results_before) > 0
        return wanted
