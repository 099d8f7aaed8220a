"""Bring a sensor to the end of a stored record: at a restart, or beside the running one."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.progress import Cancelled, Progress
from tuyere.engine.core.record import Record
from tuyere.engine.project.config.setup import Setup
from tuyere.engine.sensor.sensor import Sensor
from tuyere.engine.sensor.walk import start


def walked(
    record: Record,
    setup: Setup,
    progress: Progress,
    keep: Callable[[Estimates], object] | None = None,
) -> Sensor:
    """A sensor that stands at the record's last row. `keep` is given the estimates on the way."""
    # The walk would add a row for a sample drawn after the last one, and so pass rows yet to come.
    ahead = record.labs.drawn > record.time[-1]
    so_far = replace(record, labs=record.labs[~ahead])
    sensor, parts = start(
        so_far, setup.settings, progress, history_end=setup.history_end, resume=keep is None
    )
    try:
        for part in parts:
            if keep:
                keep(part)
        sensor.extend(record.time[:0], record.values[:0], record.labs[ahead])
    except BaseException:
        sensor.close()
        raise
    return sensor


class Rebuild:
    """Builds the sensor for new settings on a thread, while the old one goes on estimating."""

    def __init__(self, record: Record, setup: Setup) -> None:
        self.setup = setup
        self.share = 0.0
        self._missed: deque[Callable[[Sensor], object]] = deque()
        self._cancelled = False
        self._thread = ThreadPoolExecutor(1, "tuyere-apply")
        self._built = self._thread.submit(self._build, record)

    def follow(self, feed: Callable[[Sensor], object]) -> None:
        """Note what the running sensor has been fed, to feed the new one the same."""
        self._missed.append(feed)

    def finished(self) -> Sensor | None:
        """The new sensor, level with the running one, once it is ready. Raises what stopped it."""
        if not self._built.done():
            return None
        self._thread.shutdown()
        return self._catch_up(self._built.result())

    def cancel(self) -> None:
        self._cancelled = True
        self._thread.shutdown()
        if self._built.exception() is None:
            self._built.result().close()

    def _build(self, record: Record) -> Sensor:
        return self._catch_up(walked(record, self.setup, self._progress))

    def _catch_up(self, sensor: Sensor) -> Sensor:
        while self._missed:
            self._missed.popleft()(sensor)
        return sensor

    def _progress(self, done: float, doing: str) -> None:
        if self._cancelled:
            raise Cancelled
        self.share = done
