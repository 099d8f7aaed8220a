"""Convert between UTC, as OPC UA and the computer give it, and a record's clock."""

from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.clock import Clock, to_utc


@dataclass(frozen=True)
class UtcConverter:
    """Converts times. A `clock` with no zone of its own shows the wall time of `zone`."""

    clock: Clock
    zone: str

    def from_utc(self, times: Floats) -> Floats:
        """UTC seconds on the record's clock."""
        return times if self.clock.zone else Clock(zone=self.zone).wall(times)

    def on_clock(self, time: float) -> float:
        """One UTC time on the record's clock."""
        return float(self.from_utc(np.array([time]))[0])

    def to_utc(self, time: float) -> float:
        """One of the record's times in UTC. Of a repeated hour, the first is meant."""
        return time if self.clock.zone else float(to_utc(np.array([time]), self.zone)[0])
