"""Handles: the tags that the engineer allows to be advised on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.record import Plant, Tag
from tuyere.engine.sensor.tags.shutdown import tag_index


@dataclass(frozen=True)
class Handle:
    """A tag that operators can move, from `low` to `high` and by at most `step` at a time.

    Without these it may go anywhere in the range seen, which it never leaves. `cost` is that of
    moving it by one unit; without it, one standard deviation costs 1.
    """

    tag: str
    low: float | None = None
    high: float | None = None
    step: float | None = None
    cost: float | None = None

    def __post_init__(self) -> None:
        given = [each for each in (self.low, self.high, self.step, self.cost) if each is not None]
        if not all(map(math.isfinite, given)):
            raise InputError(f"{self.tag}: range, step and cost must be finite, or left empty.")
        if self.low is not None and self.high is not None and self.low >= self.high:
            raise InputError(f"{self.tag}: the lowest value must lie below the highest.")
        if any(each is not None and each <= 0 for each in (self.step, self.cost)):
            raise InputError(f"{self.tag}: the largest step and the cost must be above zero.")


def movable(tag: Tag) -> bool:
    """Whether it is a measured tag, not a flag, a lab result or a calculation."""
    return tag.kind == "measured" and not tag.formula


def check_handles(handles: Sequence[Handle], plant: Plant) -> None:
    """Raise `InputError` unless each handle is another movable tag of the plant."""
    names = [handle.tag for handle in handles]
    for name in names:
        if not movable(plant.tags[tag_index(plant, name)]):
            raise InputError(f"{name!r} is not a measured tag, so it cannot be a handle.")
        if names.count(name) > 1:
            raise InputError(f"{name!r} is named twice as a handle.")
