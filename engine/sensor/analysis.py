"""A record under study: the estimates of `predict`, redoing only what a change touches."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.forecast import Forecast
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import Record
from tuyere.engine.sensor.combine.ensemble import Ensemble
from tuyere.engine.sensor.forecast.explain import EstimateDetail
from tuyere.engine.sensor.forecast.forecaster import Forecaster
from tuyere.engine.sensor.forecast.study import DeferredForecasts
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.members.pool import MemberPool
from tuyere.engine.sensor.output import EstimateAssembler, draws_without_rows
from tuyere.engine.sensor.refit_thread import RefitThread
from tuyere.engine.sensor.segment import RowSegment
from tuyere.engine.sensor.sequencer import RowAndLabSequencer
from tuyere.engine.settings import Settings

STAGE_BYTES = 64_000_000
"""The rows whose filter stages are kept for diagnostics are thinned to fit this."""
FANS = 1000
"""About so many evenly spaced rows get a whole forecast in a study."""
_NO_EFFECT = ("ahead", "model", "clusters", "components", "features", "reading")
"""The settings that make no difference to the segments."""


@dataclass(frozen=True, eq=False)
class _KeptSegment:
    """A segment, and the times and stages of its thinned rows."""

    segment: RowSegment
    time: Floats
    stages: Floats


class _SegmentCache:
    """A record's segments, which do not depend on the model: made once, and as far as needed."""

    def __init__(self, record: Record, settings: Settings, labs_only: bool, fan: bool) -> None:
        self.settings = settings
        self.history = history = History.of(record, settings)
        self.thread = RefitThread()
        self.members = MemberPool(history.intervals.longest_delay, self.thread)
        self.kept: list[_KeptSegment] = []
        sequencer = RowAndLabSequencer(record.plant, settings, history, self.thread)
        sequencer.expect(record.labs)
        self.look_ahead = sequencer.look_ahead(history, fan) if fan else None
        if self.look_ahead:
            shown = record.time[len(history.time) :]
            self.look_ahead.only(shown[:: -1 - len(shown) // FANS], record.labs.drawn)
        if labs_only:
            sequencer.skip_rows(np.inf, record.labs)
        draws = draws_without_rows(record.time, record.labs)
        self._making = sequencer.advance(
            record.time, record.values, record.grade, draws[draws > history.end]
        )
        self._rows = len(record.time) - len(history.time)
        self.broken = False  # true once making a segment has raised, which ends `_making`

    def segments(self) -> Iterator[RowSegment | None]:
        """From the first, with None now and then while one is being made."""
        yield from (kept.segment for kept in self.kept[:])
        self.broken = True
        for made in self._making:
            if made is not None:
                segment, stages = made
                stride = 1 + self._rows * stages[0].nbytes // STAGE_BYTES
                self.kept.append(
                    _KeptSegment(segment, segment.time[::stride], stages[::stride].copy())
                )
            self.broken = False
            yield None if made is None else segment
            self.broken = True
        self.broken = False


class Analysis:
    """Runs one record under changing settings. A run may be cancelled or dropped at any point."""

    def __init__(self, record: Record, *, labs_only: bool = False, fan: bool = False) -> None:
        """With `labs_only`, most rows without a lab result are left out: enough for scoring.

        With `fan`, each run also prepares what `forecast` gives.
        """
        self._record, self._labs_only, self._fan = record, labs_only, fan
        self._forecasts: DeferredForecasts | None = None
        self._cache: _SegmentCache | None = None
        self._ensemble: Ensemble | None = None
        self._shown: list[tuple[_KeptSegment, Estimates]] = []

    @one_blas_thread
    def run(
        self, settings: Settings, progress: Progress = silent, *, all_traces: bool = True
    ) -> Iterator[Estimates]:
        """The estimates, in parts. `all_traces` runs both engines, whatever the model."""
        cache = self._cache_for(settings)
        self._ensemble = Ensemble(cache.members, settings, all_traces, scoring=self._labs_only)
        self._shown = []
        first, last = cache.history.trial_start, self._record.time[-1]
        output = EstimateAssembler(self._ensemble, first, last, progress)
        output.labs = self._record.labs
        if cache.look_ahead:
            forecaster = Forecaster(cache.look_ahead, cache.history)
            output.forecaster = self._forecasts = DeferredForecasts(forecaster)
        done = 0
        for segment in cache.segments():
            if segment is None:
                output.report()
                continue
            estimates, done = output.show(segment), done + 1
            if estimates is not None:
                self._shown.append((cache.kept[done - 1], estimates))
                yield estimates

    @one_blas_thread
    def detail(self, time: float) -> EstimateDetail:
        """The latest run's last row at or before `time`, or else its first."""
        if not self._shown or self._ensemble is None:
            raise InputError("There is no estimate yet. Click Predict.")
        kept, estimates = self._shown[_last([kept.time[0] for kept, _ in self._shown], time)]
        row = _last(estimates.time, time)
        shown = estimates.time, estimates.estimate, estimates.lower, estimates.upper
        at, estimate, lower, upper = (float(column[row]) for column in shown)
        stages, engines = kept.stages[_last(kept.time, time)], self._ensemble.engines(kept.segment)
        return EstimateDetail(at, estimate, lower, upper, stages, kept.segment, engines)

    @one_blas_thread
    def forecast(self, time: float, progress: Progress = silent) -> Forecast | None:
        """The latest run's last forecast made at or before `time`, as one row, if there is one."""
        return self._forecasts.at(time, progress) if self._forecasts else None

    @one_blas_thread
    def inputs(self, detail: EstimateDetail) -> tuple[Floats, Floats]:
        """Times and inputs of the rows so far, aligned as for that row's engines."""
        aligned = detail.segment.dynamics.aligned
        return (
            np.concatenate([kept.time for kept, _ in self._shown]),
            np.concatenate([aligned(kept.stages) for kept, _ in self._shown]),
        )

    def history_trial(self) -> tuple[MemberPool, list[RowSegment]]:
        """The members, and the segments that lie within the history, of the latest run."""
        if self._cache is None:
            raise InputError("There is no estimate yet. Click Predict.")
        kept = self._cache.kept
        return self._cache.members, [each.segment for each in kept if not each.segment.shown]

    def close(self) -> None:
        """Stop any refit under way."""
        if self._cache is not None:
            self._cache.thread.close()
            self._cache = None

    def _cache_for(self, settings: Settings) -> _SegmentCache:
        settings = replace(settings, **{name: getattr(Settings(), name) for name in _NO_EFFECT})
        if self._cache is None or self._cache.broken or self._cache.settings != settings:
            self.close()
            self._shown = []
            self._cache = _SegmentCache(self._record, settings, self._labs_only, self._fan)
        return self._cache


def _last(times: Floats | list[float], time: float) -> int:
    return max(int(np.searchsorted(times, time, "right")) - 1, 0)
