"""Between OPC UA's UTC and a record's clock."""

from dataclasses import dataclass

import pandas as pd

from tuyere.engine.arrays import Floats
from tuyere.engine.data.clock import Clock


@dataclass(frozen=True)
class UtcBridge:
    """A record whose clock has no zone of its own is in the wall time of `zone`."""

    clock: Clock
    zone: str

    def from_utc(self, times: Floats) -> Floats:
        """UTC seconds on the record's clock."""
        return times if self.clock.zone else Clock(zone=self.zone).wall(times)

    def to_utc(self, time: float) -> float:
        """One of the record's times in UTC. Of a repeated hour, the first is meant."""
        if self.clock.zone:
            return time
        wall = pd.Timestamp(time, unit="s")
        return wall.tz_localize(self.zone, ambiguous=True, nonexistent="shift_forward").timestamp()
