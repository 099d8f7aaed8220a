"""The lab results that the sensor has taken, each with the tags as they were at its draw."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.settings import Verdict


@dataclass(eq=False)
class TrainingSample:
    """One lab result, with the tags' filter `stages` and the state of the row of its draw.

    `shifts` counts the confirmed shifts of level up to it. `doubted` is true while the sensor's
    own checks keep it out. `id` is the lab journal's, or else a negative one from the sensor.
    """

    drawn: float
    arrived: float
    value: float
    stages: Floats = field(default_factory=lambda: np.empty(0))
    unseen: Floats = field(default_factory=lambda: np.empty(0))
    grade_changes: float = 0.0
    stopped: bool = False
    unfamiliar: bool = False
    shifts: int = 0
    doubted: bool = False
    id: int = 0

    def is_meant_by(self, verdict: Verdict) -> bool:
        if verdict.id:
            return verdict.id == self.id
        return (verdict.drawn, verdict.value) == (self.drawn, self.value)


@dataclass(frozen=True, eq=False)
class TrainingSamples:
    """Samples as arrays. `shifts` includes the changes of grade."""

    drawn: Floats
    arrived: Floats
    value: Floats
    stages: Floats
    unseen: Floats
    shifts: Floats

    @staticmethod
    def of(samples: Sequence[TrainingSample]) -> "TrainingSamples":
        drawn, arrived, value, shifts = np.array(
            [(s.drawn, s.arrived, s.value, s.shifts + s.grade_changes) for s in samples]
        ).T
        stages = np.array([s.stages for s in samples])
        unseen = np.array([s.unseen for s in samples])
        return TrainingSamples(drawn, arrived, value, stages, unseen, shifts)

    @property
    def known(self) -> Ints:
        """How many of the samples had arrived when each was drawn."""
        first_arrival = np.minimum.accumulate(self.arrived[::-1])[::-1]
        arrived = first_arrival.searchsorted(self.drawn, "right")
        return np.asarray(np.minimum(arrived, self.drawn.searchsorted(self.drawn)))

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, which: slice | Ints) -> "TrainingSamples":
        return TrainingSamples(*(getattr(self, part.name)[which] for part in fields(self)))


def recent_and_varied(places: Floats, recent: int, varied: int) -> Ints:
    """The last `recent` rows, and `varied` older ones that cover what those do not.

    Each older one is the farthest from all chosen so far, so a mode that was run once, long ago,
    keeps its samples however long the plant stays in another.
    """
    old = len(places) - recent
    if old <= varied:
        return np.arange(len(places))
    nearest = np.full(old, np.inf)
    chosen: list[int] = []
    for seed in places[old :: max(1, recent // 50)]:
        nearest = np.minimum(nearest, ((places[:old] - seed) ** 2).sum(axis=1))
    for _ in range(varied):
        chosen.append(int(nearest.argmax()))
        nearest = np.minimum(nearest, ((places[:old] - places[chosen[-1]]) ** 2).sum(axis=1))
        nearest[chosen[-1]] = -1.0
    return np.asarray(np.r_[np.sort(chosen), np.arange(old, len(places))], dtype=np.intp)
