"""The clock of a simulated plant, which goes on while its server is down."""

import json
import logging
import time
from dataclasses import dataclass
from pathlib import Path

from tuyere.engine.core.export import atomic_write

_LONGEST_OUTAGE = 600.0  # real seconds of an outage through which the plant keeps its speed


@dataclass(frozen=True)
class SimulationClock:
    """The record begins at `start`. The plant's time was `plant` when the real time was `real`."""

    start: float
    plant: float
    real: float
    speed: float

    @staticmethod
    def begin(history: float, step: float, speed: float) -> "SimulationClock":
        """A plant that has run for `history` seconds until now."""
        now = time.time()
        return SimulationClock((now - history) // step * step, now, now, speed)

    def resumed(self, path: Path) -> "SimulationClock":
        """The plant saved at `path` if there is one, else this one; at this one's speed."""
        try:
            saved = SimulationClock(*json.loads(path.read_text(encoding="utf-8")))
            outage = min(max(self.real - saved.real, 0.0), _LONGEST_OUTAGE)
        except (OSError, ValueError, TypeError) as error:
            logging.getLogger(__name__).info("The simulated plant starts anew: %s", error)
            return self
        plant = max(saved.plant + outage * saved.speed, self.real)
        return SimulationClock(saved.start, plant, self.real, self.speed)

    def now(self) -> float:
        """The plant's time."""
        return self.plant + (time.time() - self.real) * self.speed

    def save(self, path: Path) -> None:
        """Write the clock's present state, from which `resumed` goes on."""
        with atomic_write(path) as scratch:
            saved = [self.start, self.now(), time.time(), self.speed]
            scratch.write_text(json.dumps(saved), encoding="utf-8")
