"""How old the newest data is, and what time it is at the plant."""

from tuyere.engine.core.clock import Clock
from tuyere.engine.plant.sources.base import Batch
from tuyere.engine.project.config.connection import Connection, FollowFile, OpcUa

_GRACE = 10.0  # seconds that a source may falter, as when a file rotates, before the alarm


class Freshness:
    """`newest` is the newest row's time, and `heard` the real time at which it came.

    Data is old if nothing has come for long, and also if a followed file's rows carry old stamps.
    A replay has a time of its own, and an OPC UA source judges stamps by its server's clock.
    """

    def __init__(self, clock: Clock, newest: float, heard: float, connection: Connection) -> None:
        self._clock, self.heard = clock, heard
        self.newest = self.now = newest
        self.age, self.stale, self.lasting = 0.0, "", False
        self.connect(connection)

    def connect(self, connection: Connection) -> None:
        self._local = Clock(zone=connection.zone)
        self._source = connection.source if self._clock.stamped else None
        self._stale_from: float | None = None

    def update(self, real_time: float, limit: float, batch: Batch) -> None:
        """Set `now` on the record's clock, the `age` in seconds, and the words in `stale`."""
        if len(batch.time):
            self.newest, self.heard = float(batch.time[-1]), real_time
        self.heard = min(self.heard, real_time)  # the computer's clock may have been set back
        silence = real_time - self.heard
        self.now = self.newest + (silence if isinstance(self._source, OpcUa) else 0.0)
        if isinstance(self._source, FollowFile):
            offset = 0.0 if self._clock.zone else self._local.offset(real_time)
            self.now = max(self.newest, real_time + offset)
        self.age = max(silence, self.now - self.newest)
        why = self._why_stale(silence, limit, batch)
        self.stale = why and f"No data since {self._clock.label(self.newest)}: {why}"
        if not self.stale:
            self._stale_from = None
        elif self._stale_from is None:
            self._stale_from = real_time
        began = self._stale_from
        self.lasting = began is not None and real_time - began >= min(_GRACE, limit)

    def report_time(self, real_time: float) -> float:
        """When a result that is typed now was reported, on the record's clock."""
        return min(self.now, self.newest + real_time - self.heard)

    def _why_stale(self, silence: float, limit: float, batch: Batch) -> str:
        if batch.problem:
            return batch.problem
        if batch.behind and isinstance(self._source, FollowFile | OpcUa):
            return "catching up"
        if silence > limit:
            return "the source is silent"
        return "rows come late, or the time zone is wrong" if self.age > limit else ""
