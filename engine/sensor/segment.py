"""What the tracker hands to the members: a run of rows, and what was known on each."""

from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.estimates import LabReview
from tuyere.engine.sensor.combine.status import Condition
from tuyere.engine.sensor.gp.kernel import Points
from tuyere.engine.sensor.gp.refit import FittedDynamics

RECENT = 16
"""How many of the latest lab results the members are shown."""


@dataclass(frozen=True)
class ArrivedResult:
    """A lab result to be compared with the estimate of the row at time `row`."""

    row: float
    value: float
    accepted: bool


@dataclass(frozen=True, eq=False)
class RecentLabs:
    """Accepted lab results, with their aligned inputs.

    `recent` has a line for each row: the indices of the latest ones known there, newest first, the
    oldest repeated where there are too few.
    """

    drawn: Floats
    value: Floats
    shifts: Floats
    inputs: Floats
    recent: Ints


@dataclass(frozen=True, eq=False)
class TrainingBatch:
    """New samples for the engines, in the form of `FittedDynamics.targets`."""

    inputs: Floats
    targets: Floats


@dataclass(frozen=True, eq=False)
class RowSegment:
    """Consecutive rows under one basis, during which the engines learn nothing new.

    `shown` is false within the history. `mean` and `deviation` are the dynamic GP's, warped.
    `results` arrived during the step; `heard` counts those known on each row. `lessons` are to be
    learned before the first row. `refit`, if any, is the basis to come. `taught` and `taught_on`
    are what the GP had been given by the last row. `seen` is each tag's range so far. `bounds` are
    the least value that the quality can have on each row, and the greatest.
    """

    basis: FittedDynamics
    refit: Future[FittedDynamics] | None
    lessons: tuple[TrainingBatch, ...]
    shown: bool
    time: Floats
    kept: Bools
    inputs: Floats
    mean: Floats
    deviation: Floats
    condition: Condition
    bounds: tuple[Floats, float]
    last_lab: Floats
    last_drawn: Floats
    anchors: RecentLabs
    results: tuple[ArrivedResult, ...]
    heard: Ints
    reviews: tuple[LabReview, ...]
    taught: Floats
    taught_on: Points
    seen: tuple[Floats, Floats]

    @property
    def held(self) -> Floats:
        """The last accepted result on each row."""
        return self.anchors.value[self.anchors.recent[:, 0]]

    @cached_property
    def range(self) -> tuple[Floats, Floats]:
        """The lowest and highest accepted result remembered on each row."""
        recent, known = self.anchors.value[self.anchors.recent], self.basis.samples.value
        low = np.minimum(recent.min(axis=1), known.min())
        return low, np.maximum(recent.max(axis=1), known.max())

    def unwarp(self, warped: Floats) -> Floats:
        """In the target's units, and no further from the results so far than their own range."""
        warp, (low, high) = self.basis.warp, self.range
        bottom, top = np.clip([2 * low - high, 2 * high - low], *self.bounds)
        values = warp.back(np.clip(warped.T, warp.forward(bottom), warp.forward(top)))
        return np.asarray(np.clip(values, bottom, top).T)
