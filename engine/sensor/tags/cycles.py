"""Daily and weekly cycles of a quality, by the plant's wall clock."""

from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Floats

DAY = 86400.0
PERIODS = {"Time of day": (DAY, 4), "Day of week": (7 * DAY, 6)}
"""Each cycle's period and number of harmonics: enough for a morning peak, and for a weekend."""


def harmonics(name: str, wall: Floats) -> Floats:
    """The sines and cosines of a cycle at these wall-clock times, along a new last axis."""
    period, count = PERIODS[name]
    angle = (wall % period)[..., None] * (2 * np.pi / period * np.arange(1, count + 1))
    return np.concatenate([np.sin(angle), np.cos(angle)], axis=-1)


@dataclass(frozen=True, eq=False)
class Cycle:
    """The shape of one of the `PERIODS`, as the size of each of its `harmonics`."""

    name: str
    sizes: Floats

    def at(self, wall: Floats) -> Floats:
        return np.asarray((harmonics(self.name, wall) * self.sizes).sum(axis=-1))
