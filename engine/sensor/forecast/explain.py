"""One row in detail: why the estimate moved, and what it would be with a tag moved.

Both are read off the dynamic GP. They say what went together in the history, not what causes what.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import TagFit
from tuyere.engine.models.enlr import ENLR
from tuyere.engine.models.qsfa_rvr import QSFARVR
from tuyere.engine.sensor.gp.kernel import Points
from tuyere.engine.sensor.gp.posterior import DynamicPosterior
from tuyere.engine.sensor.segment import RowSegment


@dataclass(frozen=True, eq=False)
class EstimateDetail:
    """A row's estimate and filter `stages`, with the `step` and `engines` that stand behind it."""

    time: float
    estimate: float
    lower: float
    upper: float
    stages: Floats
    step: RowSegment
    engines: Mapping[str, Any]

    @property
    def enlr(self) -> ENLR | None:
        return self.engines.get("enlr")

    @property
    def qsfa_rvr(self) -> QSFARVR | None:
        return self.engines.get("qsfa-rvr")

    @property
    def tags(self) -> tuple[TagFit, ...]:
        return self.step.basis.tags

    @property
    def input_names(self) -> tuple[str, ...]:
        """Of the tags that the engines take."""
        return tuple(self.tags[tag].name for tag in self.step.basis.aligned.tags) or ("No tag",)

    @property
    def inputs(self) -> Floats:
        """Those tags, aligned."""
        return np.asarray(self.step.basis.aligned(self.stages[None])[0])

    @property
    def values(self) -> Floats:
        """Each plant tag's last good value."""
        return self.stages[:, 0]

    @property
    def seen_low(self) -> Floats:
        return self.step.seen[0]

    @property
    def seen_high(self) -> Floats:
        return self.step.seen[1]

    @cached_property
    def posterior(self) -> DynamicPosterior:
        return DynamicPosterior(self.step.basis.kernel, self.step.taught_on, self.step.taught)

    def points(self, stages: Floats) -> Points:
        """These rows of stages, as if they stood at this moment."""
        shifts = np.full(len(stages), self.step.anchors.shifts.max())
        return self.step.basis.scaling.points(stages, np.full(len(stages), self.time), shifts)


@dataclass(frozen=True)
class Change:
    """`total` is the tags' parts, greatest first, plus `other`: lab results and all the rest.

    `acted` gives each tag's value at the two times, delayed and lagged by its fitted response.
    """

    total: float
    by_tag: dict[str, float]
    other: float
    acted: dict[str, tuple[float, float]]


@dataclass(frozen=True)
class WhatIf:
    """`outside` names the moved tags that would be beyond the range seen."""

    estimate: float
    lower: float
    upper: float
    outside: tuple[str, ...]


def why(before: EstimateDetail, after: EstimateDetail) -> Change:
    """A tag's part is what `what_if` would undo by moving it back as far as it has come.

    So the two never disagree. What a tag's dead time and lag do not describe counts as `other`.
    """
    responses = after.step.basis.responses
    was, now = responses(np.array([before.stages, after.stages]))
    tags = np.arange(len(now))
    back = np.repeat(after.stages[None], len(tags), axis=0)
    back[tags, tags] += (was - now)[:, None]
    parts = after.estimate - _moved(after, back)[:, 0]
    total = after.estimate - before.estimate
    order = np.argsort(-np.abs(parts), kind="stable")
    by_tag = {after.tags[tag].name: float(parts[tag]) for tag in order}
    acted = {after.tags[tag].name: (float(was[tag]), float(now[tag])) for tag in order}
    return Change(total, by_tag, total - float(parts.sum()), acted)


def what_if(moment: EstimateDetail, values: Mapping[str, float]) -> WhatIf:
    """The estimate and band once these tags have been moved to these values and have settled."""
    names = [tag.name for tag in moment.tags]
    moved, outside = moment.stages.copy(), []
    for name, value in values.items():
        if name not in names or not np.isfinite(value):
            raise InputError(f"{name!r} cannot be set to {value}: it takes a tag and a number.")
        tag = names.index(name)
        moved[tag] += value - moved[tag, 0]
        if not moment.seen_low[tag] <= value <= moment.seen_high[tag]:
            outside.append(name)
    estimate, lower, upper = _moved(moment, moved[None])[0].tolist()
    return WhatIf(estimate, lower, upper, tuple(outside))


def _moved(moment: EstimateDetail, stages: Floats) -> Floats:
    """Shape (rows, 3): the moment's estimate and band, had its stages been each of these."""
    points = moment.points(np.concatenate([moment.stages[None], stages]))
    mean, deviation = (each[:, None] for each in moment.posterior.predict(points))
    warp = moment.step.basis.warp
    now = warp.forward(np.array([moment.estimate, moment.lower, moment.upper]))
    wider = np.maximum(deviation[1:] / deviation[0], 1.0)
    warped = now[0] + mean[1:] - mean[0] + wider * (now - now[0])
    least, greatest = moment.step.bounds
    return np.asarray(warp.back(warped.clip(-50, 50)).clip(least[-1], greatest))
