"""One row in detail: why the estimate moved, and what it would be with a tag moved.

The first is read off the dynamic GP. The second uses the gains, and says where they are not known.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import TagFit
from tuyere.engine.models.enlr import ENLR
from tuyere.engine.models.qsfa_rvr import QSFARVR
from tuyere.engine.sensor.gains.model import SCORE_95, GainModel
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
        """Each plant tag's last good value, before any dead time."""
        fits = [fit for fit in self.tags if not fit.cycle]
        row = max(int(self.segment.time.searchsorted(self.time, "right")) - 1, 0)
        values = self.stages[: len(fits), 0].copy()
        values[np.array([fit.transport > 0 for fit in fits], bool)] = self.segment.present[row]
        return values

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
    """The estimate with tags moved. `outside` names those beyond the range seen.

    `unknown` gives the reason for each moved tag whose gain is not known. With any, there is no
    answer, and the three numbers are NaN.
    """

    estimate: float
    lower: float
    upper: float
    outside: tuple[str, ...]
    unknown: dict[str, str] = field(default_factory=dict)


@one_blas_thread
def why(before: EstimateDetail, after: EstimateDetail) -> Change:
    """A tag's part is what the dynamic GP would undo if it were moved back as far as it has come.

    What a tag's dead time and lag do not describe counts as `other`.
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


@one_blas_thread
def what_if(
    detail: EstimateDetail, values: Mapping[str, float], model: GainModel | None = None
) -> WhatIf:
    """The estimate and band once these tags have been moved to these values and have settled.

    Without a `model` of the gains it is the dynamic GP's answer, which may be no cause and effect.
    """
    names = [tag.name for tag in detail.tags[: len(detail.values)]]
    moved, ends, outside = detail.stages.copy(), {}, []
    for name, value in values.items():
        if name not in names or not np.isfinite(value):
            raise InputError(f"{name!r} cannot be set to {value}: it takes a tag and a number.")
        tag = names.index(name)
        moved[tag] += value - detail.values[tag]
        ends[name] = float(detail.values[tag]), value
        if not detail.seen_low[tag] <= value <= detail.seen_high[tag]:
            outside.append(name)
    if model is None:
        estimate, lower, upper = _moved(detail, moved[None])[0].tolist()
    elif unknown := model.unknown([name for name, (now, to) in ends.items() if now != to]):
        return WhatIf(np.nan, np.nan, np.nan, tuple(outside), unknown)
    else:
        estimate, lower, upper = _moved_by_gains(detail, model, ends).tolist()
    return WhatIf(estimate, lower, upper, tuple(outside))


def _moved_by_gains(
    detail: EstimateDetail, model: GainModel, ends: Mapping[str, tuple[float, float]]
) -> Floats:
    """The row's estimate and band after these moves. The gains' own error widens the band."""
    change, variance = model.effect(ends)
    now = model.scale.forward(np.array([detail.estimate, detail.lower, detail.upper]))
    reach = np.sqrt((now - now[0]) ** 2 + SCORE_95**2 * variance) * [0, -1, 1]
    least, greatest = detail.segment.bounds
    return np.asarray(model.scale.back(now[0] + change + reach).clip(least[-1], greatest))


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
