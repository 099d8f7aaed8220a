"""The ingredients of a simulated plant, each a whole signal at once."""

from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints, Texts
from tuyere.engine.core.record import Tag

HOUR = 3600.0
DAY = 24 * HOUR


@dataclass(frozen=True, eq=False)
class Process:
    """Each tag as its instrument reads it, and each quality as a lab would find it, by row."""

    tags: dict[Tag, Floats]
    qualities: tuple[Floats, ...]
    grade: Texts | None = None


class Signals:
    """Signals on `rows` rows, `step` seconds apart.

    Each draws on a random stream of its own, so a longer run begins as the shorter one does.
    """

    def __init__(self, seed: int, rows: int, step: float) -> None:
        self.time = np.arange(rows) * step
        self._step = step
        self._seeds = np.random.SeedSequence(seed)

    def stream(self) -> np.random.Generator:
        """A new, independent random stream."""
        return np.random.default_rng(self._seeds.spawn(1)[0])

    def noise(self) -> Floats:
        """Instrument noise of unit variance."""
        return self.stream().standard_normal(len(self.time))

    def wander(self, memory: float) -> Floats:
        """A Gaussian disturbance of unit variance that forgets over `memory` seconds."""
        keep = np.exp(-self._step / memory)
        shocks = self.noise()
        shocks[1:] *= np.sqrt(1 - keep**2)
        return _accumulate(shocks, keep)

    def moves(self, every: float) -> Floats:
        """An operator's set point: uniform on -1 to 1, moved about `every` so many seconds."""
        spell = self._spells(every)
        return self.stream().uniform(-1, 1, int(spell[-1]) + 1)[spell]

    def modes(self, count: int, every: float) -> Ints:
        """Operating modes numbered from 0, each giving way to another about `every` seconds.

        They follow a production wheel, so that even a short history has met them all.
        """
        wheel = np.concatenate([np.arange(count), np.arange(count - 2, 0, -1)])
        return wheel[self._spells(every) % len(wheel)]

    def upsets(self, every: float, fading: float) -> Floats:
        """Sudden one-sided upsets of mean height 1 that fade away: a heavy tail."""
        struck = self.stream().random(len(self.time)) < self._step / every
        height = self.stream().exponential(size=len(self.time))
        return _accumulate(struck * height, np.exp(-self._step / fading))

    def lag(self, signal: Floats, constant: float, dead_time: float = 0.0) -> Floats:
        """The signal after a dead time and a first-order lag, from a steady start."""
        late = np.interp(self.time - dead_time, self.time, signal)
        keep = np.exp(-self._step / constant)
        return np.asarray(late[0] + _accumulate((1 - keep) * (late - late[0]), keep))

    def _spells(self, every: float) -> Ints:
        """The number of the spell that each row is in. Spells last 0.5 to 1.5 times `every`."""
        lengths = self.stream().uniform(0.5, 1.5, int(2 * self.time[-1] / every) + 2)
        return np.searchsorted(np.cumsum(lengths) * every, self.time)


def _accumulate(shocks: Floats, keep: float) -> Floats:
    """`x[i] = keep * x[i - 1] + shocks[i]`, by doubling: scipy.signal takes a second to load."""
    total = shocks.astype(np.float64)
    reach = 1
    while reach < len(total) and keep > 1e-12:
        total[reach:] += keep * total[:-reach]
        reach, keep = 2 * reach, keep * keep
    return total
