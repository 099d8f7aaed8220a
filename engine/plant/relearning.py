"""Learn a sensor from a stored record: at a start, or beside the running one."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.record import Record
from tuyere.engine.core.threads import JobThread
from tuyere.engine.project.config.setup import Setup
from tuyere.engine.sensor.sensor import Sensor
from tuyere.engine.sensor.walk import start


def learn(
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


class Relearning:
    """Learns with new settings on a thread, while the running sensor goes on estimating."""

    def __init__(self, record: Record, setup: Setup) -> None:
        self.setup = setup
        self._missed: deque[Callable[[Sensor], object]] = deque()
        self._thread = JobThread("tuyere-apply")
        self._learned = self._thread.submit(lambda step: self._catch_up(learn(record, setup, step)))

    @property
    def share(self) -> float:
        return self._thread.latest[0]

    def follow(self, feed: Callable[[Sensor], object]) -> None:
        """Note what the running sensor has been fed, to feed the new one the same."""
        self._missed.append(feed)

    def finished(self) -> Sensor | None:
        """The new sensor, level with the running one, once it is ready. Raises what stopped it."""
        if not self._learned.done():
            return None
        self._thread.close()
        return self._catch_up(self._learned.result())

    def cancel(self) -> None:
        self._thread.close()
        if self._learned.exception() is None:
            self._learned.result().close()

    def _catch_up(self, sensor: Sensor) -> Sensor:
        while self._missed:
            self._missed.popleft()(sensor)
        return sensor
