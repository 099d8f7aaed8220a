"""Run the sensor through a whole record."""

from collections.abc import Iterator
from contextlib import closing

from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import Record
from tuyere.engine.sensor.history import History, history_end
from tuyere.engine.sensor.rows import rowless
from tuyere.engine.sensor.sensor import Sensor
from tuyere.engine.settings import Settings

__all__ = ["history_end", "predict", "start"]

_DEFAULT = Settings()


def predict(
    record: Record, settings: Settings = _DEFAULT, progress: Progress = silent
) -> Estimates:
    """An estimate, band and status for each row after the history."""
    sensor, parts = start(record, settings, progress)
    with closing(sensor):
        return Estimates.join(list(parts))


def start(
    record: Record,
    settings: Settings = _DEFAULT,
    progress: Progress = silent,
    *,
    all_traces: bool = False,
    history_end: float | None = None,
    resume: bool = False,
) -> tuple[Sensor, Iterator[Estimates]]:
    """A sensor and its walk through the record, after which it is ready for `extend`.

    `history_end` fixes the history by time instead of by `settings.train`. With `resume`, only the
    sensor is wanted: the walk is quicker, as it leaves out old rows on which no lab was drawn.
    """
    history = History.of(record, settings, history_end)
    sensor = Sensor(record.plant, settings, history, record.time[-1], progress, all_traces)
    if resume:
        sensor.skim(record.time[-1] - history.pace.longest_delay, record.labs)
    draws = rowless(record.time, record.labs)
    shown = draws[draws > history.end]
    return sensor, sensor.walk(record.time, record.values, record.grade, record.labs, shown)
