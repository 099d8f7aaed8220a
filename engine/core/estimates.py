"""What the sensor gives out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
from typing import Any

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints, Texts
from tuyere.engine.core.forecast import Forecast


class Status(IntEnum):
    """How far an estimate can be trusted."""

    GOOD = 0
    UNCERTAIN = 1
    BAD = 2

    @property
    def label(self) -> str:
        return self.name.capitalize()


@dataclass(frozen=True)
class LabReview:
    """From time `at` on, the sensor does or does not use this lab result.

    One is given when a result arrives, and another whenever its standing changes. `id` is as in
    `Labs`; a result that came without one has a negative number.
    """

    drawn: float
    value: float
    at: float
    accepted: bool
    reason: str = ""
    id: int = field(default=0, compare=False)


@dataclass(frozen=True)
class TagFit:
    """What was learned of a tag: dead time and lag in the clock's units, and share of relevance.

    `transport` is the part of `delay` that is spent in a delay line, at the usual flow of the tag
    `paced_by` if there is one. A `cycle`, such as the time of day, is no tag of the plant.
    """

    name: str
    delay: float
    lag: float
    weight: float
    transport: float = 0.0
    paced_by: str = ""
    cycle: bool = False


@dataclass(frozen=True, eq=False)
class Estimates:
    """Estimates of a quality: one entry per row in each array, in the target's units.

    `lower` and `upper` bound the 95% band for a lab result, `lower50` and `upper50` the 50% band.
    `status` holds `Status` values and `reason` says why in words, or is empty.
    `lab` is the result drawn on that row, or NaN. `last_lab` is the newest result that had arrived
    by then, screened or not, and `last_drawn` its draw time. `tags_help` is false where the tags
    have lately added nothing to it. `traces` and `weights` are by member, such as `enlr`.
    `reviews` are those made during these rows; `tags` is as of the last row. `forecast` has the
    same rows, if one was asked for.
    """

    time: Floats
    estimate: Floats
    lower: Floats
    upper: Floats
    lower50: Floats
    upper50: Floats
    status: Ints
    reason: Texts
    lab: Floats
    last_lab: Floats
    last_drawn: Floats
    tags_help: Bools
    traces: dict[str, Floats] = field(default_factory=dict)
    weights: dict[str, Floats] = field(default_factory=dict)
    reviews: tuple[LabReview, ...] = ()
    tags: tuple[TagFit, ...] = ()
    forecast: Forecast | None = None

    def __len__(self) -> int:
        return len(self.time)

    def __getitem__(self, rows: slice | Bools | Ints) -> "Estimates":
        """These rows only. `reviews` and `tags` stay whole."""
        cut: dict[str, Any] = {name: getattr(self, name)[rows] for name in _ARRAYS}
        for name in _BY_MEMBER:
            cut[name] = {member: values[rows] for member, values in getattr(self, name).items()}
        forecast = None if self.forecast is None else self.forecast[rows]
        return replace(self, forecast=forecast, **cut)

    @staticmethod
    def join(parts: Sequence["Estimates"]) -> "Estimates":
        """Consecutive parts of the same run as one. Without any, no rows."""
        parts = [part for part in parts if len(part)] or parts[-1:]
        if not parts:
            kinds = {"status": np.intp, "reason": object, "tags_help": bool}
            empty: dict[str, Any] = {name: np.empty(0, kinds.get(name)) for name in _ARRAYS}
            return Estimates(**empty)
        whole: dict[str, Any] = {
            name: np.concatenate([getattr(part, name) for part in parts]) for name in _ARRAYS
        }
        for name in _BY_MEMBER:
            whole[name] = {
                member: np.concatenate([getattr(part, name)[member] for part in parts])
                for member in getattr(parts[-1], name)
            }
        reviews = tuple(review for part in parts for review in part.reviews)
        forecast = Forecast.join([part.forecast for part in parts])
        return replace(parts[-1], reviews=reviews, forecast=forecast, **whole)

    def rejected(self, by: float = np.inf) -> tuple[LabReview, ...]:
        """The lab results that stood rejected at time `by`."""
        latest = {r.id or (r.drawn, r.value): r for r in self.reviews if r.at <= by}
        return tuple(review for review in latest.values() if not review.accepted)


_BY_MEMBER = ("traces", "weights")
_NO_ARRAYS = (*_BY_MEMBER, "reviews", "tags", "forecast")
_ARRAYS = [f.name for f in fields(Estimates) if f.name not in _NO_ARRAYS]
