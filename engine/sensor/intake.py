"""From raw rows to judged, filtered ones. Nothing here depends on a lab result."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace

import numpy as np

from tuyere.engine.arrays import Bools, Floats, Ints
from tuyere.engine.data.record import Plant
from tuyere.engine.errors import InputError
from tuyere.engine.sensor.filters import Cascade, time_constants
from tuyere.engine.sensor.health import Health, Norms, Survey, Vitals, hold
from tuyere.engine.sensor.pace import Pace
from tuyere.engine.settings import Settings

CHUNK_ROWS = 1024
"""Rows handled at a time: few enough to stay in the cache and to keep each call short."""

NORMS_LAST = 25
"""Lab intervals after which the tags' norms are renewed."""


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows ready for the models.

    `logged` is when the tags were read: before `time` on a row added for a lab drawn between rows.
    `resumed` is when rows last began again after a gap. `kept` rows are remembered for labs to
    come. On `idle` rows the plant is not running. `fault` and `since` are as `Health` gives them.
    """

    time: Floats
    logged: Floats
    resumed: Floats
    kept: Bools
    idle: Bools
    stages: Floats
    fault: Ints
    since: Floats

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, which: slice | Bools | Ints) -> "Rows":
        return Rows(*(getattr(self, f.name)[which] for f in fields(self)))

    def with_draws(self, draws: Floats) -> "Rows":
        """Add a row for each of these times, none before the first row, with the tags held."""
        if not len(draws):
            return self
        source = np.r_[np.arange(len(self)), self.time.searchsorted(draws, "right") - 1]
        time = np.r_[self.time, draws]
        order = np.argsort(time, kind="stable")
        rows = self[source[order]]
        return replace(rows, time=time[order], kept=rows.kept & (order < len(self)))


class Intake:
    """Judges and filters rows as they come. How they are cut into calls makes no difference."""

    def __init__(self, plant: Plant, settings: Settings, pace: Pace, history_end: float) -> None:
        self._tags, self._pace, self._settings = plant.tags, pace, settings
        self._history_end = history_end
        self._switch = None if settings.running is None else tag_index(plant, settings.running.tag)
        self.constants = time_constants(
            pace, max((r.delay or 0 for r in settings.rules), default=0)
        )
        self._cascade = Cascade(self.constants)
        self._survey = Survey(plant.tags, pace)
        self._vitals = Vitals(len(plant.tags))
        self._health = Health(plant.tags, Survey(plant.tags, pace).norms())
        self._renewal = history_end + NORMS_LAST * pace.interval
        self._time = -np.inf
        self._resumed = np.array([-np.inf])

    @property
    def norms(self) -> Norms:
        return self._health.norms

    def study(self, time: Floats, values: Floats) -> Iterator[None]:
        """Learn what is normal from the history's rows, before any is read. Yields as it goes."""
        vitals = Vitals(len(self._tags))
        for first in range(0, len(time), 4 * CHUNK_ROWS):
            rows = slice(first, first + 4 * CHUNK_ROWS)
            self._sample(time[rows], vitals.run(time[rows], values[rows]))
            yield
        self._health = Health(self._tags, self._survey.norms())

    def read(self, time: Floats, values: Floats) -> Iterator[Rows]:
        """The rows, a chunk at a time."""
        first = 0
        while first < len(time):
            if time[first] >= self._renewal:
                self._health.norms = self._survey.norms(self.norms)
                self._renewal = time[first] + NORMS_LAST * self._pace.interval
            last = min(first + CHUNK_ROWS, int(time.searchsorted(self._renewal)))
            yield self._chunk(time[first:last], values[first:last])
            first = last

    def _chunk(self, time: Floats, values: Floats) -> Rows:
        vitals = self._vitals.run(time, values)
        new = time > self._history_end
        self._sample(time[new], vitals[:, new])
        clean, fault, since = self._health.judge(time, vitals)
        before = np.r_[self._time, time[:-1]]
        after_gap = np.isfinite(before) & (time - before > self._pace.gap)
        resumed = hold(time[:, None], after_gap[:, None], self._resumed)
        self._time, self._resumed = time[-1], resumed[-1]
        kept = np.floor(time / self._pace.grain) > np.floor(before / self._pace.grain)
        stages = self._cascade.run(time, clean)
        return Rows(time, time, resumed[:, 0], kept, self._idle(vitals), stages, fault, since)

    def _sample(self, time: Floats, vitals: Floats) -> None:
        self._survey.add(time, vitals, ~self._idle(vitals) & ~excluded(time, self._settings))

    def _idle(self, vitals: Floats) -> Bools:
        if self._settings.running is None:
            return np.zeros(vitals.shape[1], dtype=bool)
        return np.asarray(vitals[0, :, self._switch] <= self._settings.running.threshold)


def excluded(time: Floats, settings: Settings) -> Bools:
    """Which times lie in a period that the user has excluded."""
    inside = np.zeros(len(time), dtype=bool)
    for start, end in settings.excluded:
        inside |= (time >= start) & (time <= end)
    return inside


def tag_index(plant: Plant, name: str) -> int:
    """The column of the tag that a setting names."""
    names = [tag.name for tag in plant.tags]
    if name not in names:
        raise InputError(f"There is no tag named {name!r}. The tags are: {', '.join(names)}.")
    return names.index(name)
