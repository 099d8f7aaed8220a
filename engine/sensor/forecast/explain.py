"""One row in detail: why the estimate moved, and what it would be with a tag moved.

Both are read off the dynamic GP. They say what went together in the history, not what causes what.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import TagFit
from tuyere.engine.models.enlr import ENLR
from tuyere.engine.models.qsfa_rvr import QSFARVR
from tuyere.engine.sensor.gp.kernel import GpPoints
from tuyere.engine.sensor.gp.posterior import DynamicPosterior
from tuyere.engine.sensor.members.fitted import EngineAnswer
from tuyere.engine.sensor.segment import RowSegment


@dataclass(frozen=True, eq=False)
class EstimateDetail:
    """One row's estimate and filter `stages`, with the models behind it."""

    time: float
    estimate: float
    lower: float
    upper: float
    stages: Floats
    segment: RowSegment
    engines: Mapping[str, EngineAnswer]

    @property
    def enlr(self) -> ENLR | None:
        return self.engines["enlr"].model if "enlr" in self.engines else None

    @property
    def qsfa_rvr(self) -> QSFARVR | None:
        return self.engines["qsfa-rvr"].model if "qsfa-rvr" in self.engines else None

    @property
    def tags(self) -> tuple[TagFit, ...]:
        return self.segment.dynamics.tags

    @property
    def input_names(self) -> tuple[str, ...]:
        """The names of the tags that the engines take."""
        tags = self.segment.dynamics.aligned.tags
        return tuple(self.tags[tag].name for tag in tags) or ("No tag",)

    @property
    def inputs(self) -> Floats:
        """Those tags, aligned."""
        return np.asarray(self.segment.dynamics.aligned(self.stages[None])[0])

    @property
    def values(self) -> Floats:
        """Each plant tag's last good value."""
        return self.stages[:, 0]

    @property
    def seen_low(self) -> Floats:
        return self.segment.seen[0]

    @property
    def seen_high(self) -> Floats:
        return self.segment.seen[1]

    @cached_property
    def posterior(self) -> DynamicPosterior:
        points, targets = self.segment.gp_points, self.segment.gp_targets
        return DynamicPosterior(self.segment.dynamics.kernel, points[: len(targets)], targets)

    def points(self, stages: Floats) -> GpPoints:
        """These rows of stages, as if they stood at this time."""
        shifts = np.full(len(stages), self.segment.labs.shifts.max())
        return self.segment.dynamics.scaling.points(stages, np.full(len(stages), self.time), shifts)


@dataclass(frozen=True)
class Change:
    """Why an estimate moved: `total` is the tags' parts, greatest first, plus all `other` causes.

    `acted` gives each tag's value at the two times, delayed and lagged by its fitted response.
    """

    total: float
    by_tag: dict[str, float]
    other: float
    acted: dict[str, tuple[float, float]]


@dataclass(frozen=True)
class WhatIf:
    """The estimate with tags moved. `outside` names those beyond the range seen."""

    estimate: float
    lower: float
    upper: float
    outside: tuple[str, ...]


def why(before: EstimateDetail, after: EstimateDetail) -> Change:
    """A tag's part is what `what_if` would undo by moving it back as far as it has come.

    So the two never disagree. What a tag's dead time and lag do not describe counts as `other`.
    """
    responses = after.segment.dynamics.responses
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


def what_if(detail: EstimateDetail, values: Mapping[str, float]) -> WhatIf:
    """The estimate and band once these tags have been moved to these values and have settled."""
    names = [tag.name for tag in detail.tags]
    moved, outside = detail.stages.copy(), []
    for name, value in values.items():
        if name not in names or not np.isfinite(value):
            raise InputError(f"{name!r} cannot be set to {value}: it takes a tag and a number.")
        tag = names.index(name)
        moved[tag] += value - moved[tag, 0]
        if not detail.seen_low[tag] <= value <= detail.seen_high[tag]:
            outside.append(name)
    estimate, lower, upper = _moved(detail, moved[None])[0].tolist()
    return WhatIf(estimate, lower, upper, tuple(outside))


def _moved(detail: EstimateDetail, stages: Floats) -> Floats:
    """Shape (rows, 3): the row's estimate and band, had its stages been each of these."""
    points = detail.points(np.concatenate([detail.stages[None], stages]))
    mean, deviation = (each[:, None] for each in detail.posterior.predict(points))
    warp = detail.segment.dynamics.warp
    now = warp.forward(np.array([detail.estimate, detail.lower, detail.upper]))
    wider = np.maximum(deviation[1:] / deviation[0], 1.0)
    warped = now[0] + mean[1:] - mean[0] + wider * (now - now[0])
    least, greatest = detail.segment.bounds
    return np.asarray(warp.back(warped).clip(least[-1], greatest))
