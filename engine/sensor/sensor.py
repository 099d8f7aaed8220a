"""The sensor: rows and lab results go in, any number at a time, and estimates come out."""

from collections.abc import Iterator, Sequence
from contextlib import closing

import numpy as np

from tuyere.engine.core.arrays import Floats, Texts
from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.forecast import Forecast
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import Labs, Plant, Record
from tuyere.engine.sensor.checkpoint import from_bytes, to_bytes
from tuyere.engine.sensor.combine.ensemble import Ensemble
from tuyere.engine.sensor.forecast.explain import EstimateDetail
from tuyere.engine.sensor.forecast.forecaster import Forecaster
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.members.pool import MemberPool
from tuyere.engine.sensor.output import EstimateAssembler, draws_without_rows
from tuyere.engine.sensor.recent_rows import RecentRowBuffer
from tuyere.engine.sensor.refit_thread import RefitThread
from tuyere.engine.sensor.segment import RowSegment
from tuyere.engine.sensor.sequencer import RowAndLabSequencer
from tuyere.engine.settings import Settings, Verdict

_NO_LABS, _DEFAULT = Labs(), Settings()


class Sensor:
    """Estimates one quality. Made by `start` or `restore`, and used from one thread."""

    def __init__(
        self, record: Record, settings: Settings, history: History, progress: Progress, traces: bool
    ) -> None:
        longest_delay = history.intervals.longest_delay
        self._plant, self._settings, self._thread = record.plant, settings, RefitThread()
        self._sequencer = RowAndLabSequencer(record.plant, settings, history, self._thread)
        ensemble = Ensemble(MemberPool(longest_delay, self._thread), settings, traces)
        self._output = EstimateAssembler(ensemble, history.trial_start, record.time[-1], progress)
        self._shown = RecentRowBuffer(longest_delay)
        self._newest: tuple[RowSegment, Floats] | None = None
        self._forecast: Forecast | None = None

    @property
    def time(self) -> float:
        """The time of the newest row."""
        return self._sequencer.time

    @property
    def forecast(self) -> Forecast | None:
        """The newest row's forecast, if the sensor makes any."""
        return self._forecast

    def checkpoint(self) -> bytes:
        """The whole state between two calls of `extend`. It does not wait for a refit."""
        outside = self._plant, self._settings, self._thread, silent
        return to_bytes(self, _made_for(self._plant, self._settings), outside)

    @staticmethod
    @one_blas_thread
    def restore(checkpoint: bytes, plant: Plant, settings: Settings) -> "Sensor":
        """A sensor that goes on exactly as the saved one would have. Raises `CheckpointError`."""
        outside = plant, settings, RefitThread(), silent
        sensor: Sensor = from_bytes(checkpoint, _made_for(plant, settings), outside)
        return sensor

    @one_blas_thread
    def extend(
        self,
        time: Floats,
        values: Floats,
        labs: Labs = _NO_LABS,
        verdicts: Sequence[Verdict] = (),
        grade: Texts | None = None,
    ) -> Estimates:
        """One estimate for each of these rows, which follow those before.

        A lab result is handed over once, no later than with the first row at or after its arrival.
        """
        time = np.asarray(time, dtype=float)
        values = np.asarray(values, dtype=float).reshape(len(time), len(self._plant.tags))
        if not (np.diff(time, prepend=self._sequencer.time) >= 0).all():
            raise InputError("Rows must come in order of time.")
        self._sequencer.expect(_NO_LABS, verdicts)
        return Estimates.join(list(self._run(time, values, grade, labs, np.empty(0))))

    @one_blas_thread
    def _run(
        self, time: Floats, values: Floats, grade: Texts | None, labs: Labs, draws: Floats
    ) -> Iterator[Estimates]:
        """As `extend`, in parts, and with a row for each of `draws` as well."""
        self._sequencer.expect(labs)
        self._output.labs = Labs.join(self._output.labs, labs)
        for made in self._sequencer.advance(time, values, grade, draws):
            if made is None:
                self._output.report()
            elif (estimates := self._output.show(made[0])) is not None:
                shown = np.column_stack([estimates.estimate, estimates.lower, estimates.upper])
                self._shown.append(estimates.time[made[0].kept], shown[made[0].kept])
                self._newest = made[0], shown[-1]
                self._forecast = estimates.forecast and estimates.forecast[np.array([-1])]
                yield estimates
        self._output.progress = silent

    @one_blas_thread
    def detail(self, time: float | None = None) -> EstimateDetail:
        """The newest row, or one up to 100 lab intervals old, with the models as they are now."""
        found = self._sequencer.stages_at(np.inf if time is None else time)
        if found is not None and self._newest is not None:
            (row, stages), (segment, newest) = found, self._newest
            shown = newest if row == self._sequencer.time else self._shown.exactly(row)
            if shown is not None:
                estimate, lower, upper = shown.tolist()
                engines = self._output.ensemble.engines(segment)
                return EstimateDetail(row, estimate, lower, upper, stages, segment, engines)
        raise InputError("There is no recent estimate for that time. Choose a later one.")

    def close(self) -> None:
        """Stop any refit under way."""
        self._thread.close()


def _made_for(plant: Plant, settings: Settings) -> tuple[object, ...]:
    """What a checkpoint holds for. The settings left out have had their effect at the start."""
    kept = vars(settings) | dict.fromkeys(("train", "reading", "verdicts"))
    return plant.tags, plant.target, plant.delay, kept


@one_blas_thread
def predict(
    record: Record, settings: Settings = _DEFAULT, progress: Progress = silent
) -> Estimates:
    """An estimate, band and status for each row after the history.

    With `settings.ahead`, `forecast.at()` of the answer gives each row's forecast and its band.
    """
    sensor, parts = start(record, settings, progress)
    with closing(sensor):
        return Estimates.join(list(parts))


@one_blas_thread
def start(
    record: Record,
    settings: Settings = _DEFAULT,
    progress: Progress = silent,
    *,
    all_traces: bool = False,
    history_end: float | None = None,
    resume: bool = False,
    fan: bool = False,
) -> tuple[Sensor, Iterator[Estimates]]:
    """A sensor, and the record's estimates in parts. After the last part it is ready for `extend`.

    `history_end` fixes the history by time instead of by `settings.train`. With `resume`, only the
    sensor is wanted: old rows on which no sample was drawn get no estimate, which is quicker.
    With `fan`, the estimates carry a forecast at horizons that span the plant's dead times.
    """
    history = History.of(record, settings, history_end)
    sensor = Sensor(record, settings, history, progress, all_traces)
    remembered = history.intervals.longest_delay
    if fan or settings.ahead is not None:
        look_ahead = sensor._sequencer.look_ahead(history, fan)
        sensor._output.forecaster = Forecaster(look_ahead, history)
        remembered += look_ahead.ahead[-1]
    if resume:
        until = record.time[-1] - remembered
        sensor._sequencer.skip_rows(until, record.labs)
    draws = draws_without_rows(record.time, record.labs)
    shown = draws[draws > history.end]
    return sensor, sensor._run(record.time, record.values, record.grade, record.labs, shown)
