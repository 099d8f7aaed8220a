"""A record under study: the same walk as `predict`, which redoes only what a change touches."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import Record
from tuyere.engine.sensor.background import Background
from tuyere.engine.sensor.combine.ensemble import Ensemble, Members
from tuyere.engine.sensor.forecast.explain import EstimateDetail
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.rows import rowless
from tuyere.engine.sensor.segment import RowSegment
from tuyere.engine.sensor.sensor import EstimateAssembler
from tuyere.engine.sensor.sequencer import RowAndLabSequencer
from tuyere.engine.settings import Settings

STAGE_BYTES = 64_000_000
"""The rows whose filter stages are kept for diagnostics are thinned to fit this."""


@dataclass(frozen=True, eq=False)
class _Kept:
    """A step, and the times and stages of its thinned rows."""

    step: RowSegment
    time: Floats
    stages: Floats


class _Shared:
    """What does not depend on the model: the tracker's steps, made once and as far as needed."""

    def __init__(self, record: Record, settings: Settings, labs_only: bool) -> None:
        self.settings = settings
        self.history = history = History.of(record, settings)
        self.background = Background()
        self.members = Members(history.pace.longest_delay, self.background, keep=True)
        self.kept: list[_Kept] = []
        tracker = RowAndLabSequencer(record.plant, settings, history, self.background)
        tracker.expect(record.labs)
        if labs_only:
            tracker.skim(np.inf, record.labs)
        draws = rowless(record.time, record.labs)
        self._making = tracker.advance(
            record.time, record.values, record.grade, draws[draws > history.end]
        )
        self._rows = len(record.time) - len(history.time)
        self.broken = False

    def steps(self) -> Iterator[RowSegment | None]:
        """From the first, with None now and then while one is being made."""
        yield from (kept.step for kept in self.kept[:])
        self.broken = True
        for made in self._making:
            if made is not None:
                step, stages = made
                stride = 1 + self._rows * stages[0].nbytes // STAGE_BYTES
                self.kept.append(_Kept(step, step.time[::stride], stages[::stride].copy()))
            self.broken = False
            yield None if made is None else step
            self.broken = True
        self.broken = False


class Analysis:
    """Used from one thread. A run may be cancelled or dropped at any point."""

    def __init__(self, record: Record, *, labs_only: bool = False) -> None:
        """With `labs_only`, most rows without a lab result are left out: enough for scoring."""
        self._record, self._labs_only = record, labs_only
        self._shared: _Shared | None = None
        self._ensemble: Ensemble | None = None
        self._shown: list[tuple[_Kept, Estimates]] = []

    def run(
        self, settings: Settings, progress: Progress = silent, *, all_traces: bool = True
    ) -> Iterator[Estimates]:
        """The estimates, in parts. `all_traces` runs both engines, whatever the model."""
        shared = self._share(settings)
        history = shared.history
        self._ensemble = Ensemble(shared.members, settings, history.pace.longest_delay, all_traces)
        self._shown = []
        output = EstimateAssembler(
            self._ensemble, history.rehearsal, self._record.time[-1], progress
        )
        output.labs.add(self._record.labs)
        done = 0
        for step in shared.steps():
            if step is None:
                output.report()
                continue
            estimates, done = output.show(step), done + 1
            if estimates is not None:
                self._shown.append((shared.kept[done - 1], estimates))
                yield estimates

    def moment(self, time: float) -> EstimateDetail:
        """The latest run's last row at or before `time`, or else its first."""
        if not self._shown or self._ensemble is None:
            raise InputError("There is no estimate yet. Click Predict.")
        kept, estimates = self._shown[_last([kept.time[0] for kept, _ in self._shown], time)]
        row = _last(estimates.time, time)
        return EstimateDetail(
            float(estimates.time[row]),
            float(estimates.estimate[row]),
            float(estimates.lower[row]),
            float(estimates.upper[row]),
            kept.stages[_last(kept.time, time)],
            kept.step,
            self._ensemble.engines(kept.step),
        )

    def inputs(self, moment: EstimateDetail) -> tuple[Floats, Floats]:
        """Times and inputs of the rows so far, aligned as for this moment's engines."""
        aligned = moment.step.basis.aligned
        return (
            np.concatenate([kept.time for kept, _ in self._shown]),
            np.concatenate([aligned(kept.stages) for kept, _ in self._shown]),
        )

    def close(self) -> None:
        """Stop any refit under way."""
        if self._shared is not None:
            self._shared.background.close()
            self._shared = None

    def _share(self, settings: Settings) -> _Shared:
        plain = Settings()
        settings = replace(
            settings,
            model=plain.model,
            clusters=plain.clusters,
            components=plain.components,
            features=plain.features,
            reading=plain.reading,
        )
        if self._shared is None or self._shared.broken or self._shared.settings != settings:
            self.close()
            self._shown = []
            self._shared = _Shared(self._record, settings, self._labs_only)
        return self._shared


def _last(times: Floats | list[float], time: float) -> int:
    return max(int(np.searchsorted(times, time, "right")) - 1, 0)
