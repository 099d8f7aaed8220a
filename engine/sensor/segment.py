"""A segment: consecutive rows, and all that the models need to know about them."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.estimates import LabReview
from tuyere.engine.sensor.combine.status import RowCondition
from tuyere.engine.sensor.gp.kernel import GpPoints
from tuyere.engine.sensor.gp.refit import FittedDynamics
from tuyere.engine.sensor.refit_thread import RefitJob

RECENT = 16
"""How many of the latest lab results the members are shown."""


@dataclass(frozen=True)
class ArrivedResult:
    """A lab result to be compared with the estimate of the row at time `row`."""

    row: float
    value: float
    accepted: bool
    drawn: float
    arrived: float


@dataclass(frozen=True, eq=False)
class RecentLabs:
    """Accepted lab results, with their `inputs` and `lagged` tags as in `RowSegment`.

    `recent` indexes, for each row, the latest results known there, newest first. Where there are
    too few, the oldest is repeated.
    """

    drawn: Floats
    value: Floats
    shifts: Floats
    inputs: Floats
    lagged: Floats
    recent: Ints


@dataclass(frozen=True, eq=False)
class TrainingBatch:
    """New samples for the engines, in the form of `FittedDynamics.targets`."""

    inputs: Floats
    targets: Floats


@dataclass(frozen=True, eq=False)
class RowSegment:
    """Consecutive rows that use the same fitted `dynamics`. Nothing in it depends on the model.

    `shown` is false within the history. `refit` is the fit under way, if any. The engines learn
    the `batches` before the first row. `mean` and `deviation` are the dynamic GP's, warped, and
    `gp_targets` its data by the last row, at the first of `gp_points`.
    `results` came in during the segment, and `arrived` counts them up to each row. `seen` is each
    tag's range so far. `bounds` are the quality's least value on each row, and its greatest.
    `present` holds the tags that have a dead time in a delay line, as they are before it.
    `inputs` are the engines', and `lagged` the same tags with only a dead time and a lag.
    `ahead` is the GP's warped mean at each horizon of a `LookAhead`, if there is one.
    `answers` keeps each member's answer.
    """

    dynamics: FittedDynamics
    refit: RefitJob[FittedDynamics] | None
    batches: tuple[TrainingBatch, ...]
    shown: bool
    time: Floats
    kept: Bools
    present: Floats
    inputs: Floats
    lagged: Floats
    mean: Floats
    deviation: Floats
    ahead: Floats
    condition: RowCondition
    bounds: tuple[Floats, float]
    last_lab: Floats
    last_drawn: Floats
    labs: RecentLabs
    results: tuple[ArrivedResult, ...]
    arrived: Ints
    reviews: tuple[LabReview, ...]
    gp_targets: Floats
    gp_points: GpPoints
    seen: tuple[Floats, Floats]
    answers: dict[Any, Any] = field(default_factory=dict)

    @property
    def last_accepted(self) -> Floats:
        """The last accepted result on each row."""
        return self.labs.value[self.labs.recent[:, 0]]

    @cached_property
    def range(self) -> tuple[Floats, Floats]:
        """The lowest and highest accepted result remembered on each row."""
        recent, known = self.labs.value[self.labs.recent], self.dynamics.samples.value
        low = np.minimum(recent.min(axis=1), known.min())
        return low, np.maximum(recent.max(axis=1), known.max())

    def unwarp(self, warped: Floats) -> Floats:
        """In the target's units, and no further from the results so far than their own range."""
        warp, (low, high) = self.dynamics.warp, self.range
        bottom, top = np.clip([2 * low - high, 2 * high - low], *self.bounds)
        values = warp.back(np.clip(warped.T, warp.forward(bottom), warp.forward(top)))
        return np.asarray(np.clip(values, bottom, top).T)
