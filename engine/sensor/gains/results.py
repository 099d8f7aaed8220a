"""Gains and advice as plain values, and their wording."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.record import Plant

GAIN_COLUMNS = ("Tag", "Gain", "95% interval", "Delay", "Lag", "Verdict")
GAIN_CAUTION = (
    "A gain is the settled change of the quality for one unit of the tag, at the present operating "
    "point. It is learned from history, which is no experiment: only a step test can verify it."
)


@dataclass(frozen=True, eq=False)
class StepResponse:
    """The quality's change at each `time` after the tag rises by one unit, with its 95% band."""

    time: Floats
    change: Floats
    lower: Floats
    upper: Floats


@dataclass(frozen=True, eq=False)
class TagGain:
    """The settled change of the quality for one unit of a tag, with its 95% interval.

    `delay` and `lag` are in the clock's units. `reason` says why the gain is not `known`, or what
    is special about one that is. `low` to `high` is the range in which samples were drawn, and
    `spread` the tag's standard deviation there.
    """

    name: str
    gain: float
    lower: float
    upper: float
    delay: float
    lag: float
    known: bool
    reason: str
    low: float
    high: float
    spread: float
    response: StepResponse

    @property
    def acts(self) -> bool:
        """Whether the tag is known to move the quality, and in which direction."""
        return self.known and self.upper - self.lower < abs(self.gain)

    @property
    def verdict(self) -> str:
        word = "Known" if self.known else "Not known"
        return f"{word}: {self.reason}" if self.reason else word


@dataclass(frozen=True, eq=False)
class MoveAdvice:
    """What to move at `time`: each tag's change from its value in `start`. `reason` is in words.

    `expected`, `lower` and `upper` are the quality and its 95% band for a lab result once all has
    settled, `settles` from now, if no other tag moves. `unmoved` is that value without the moves.
    At each of the times `ahead`, `course` is the quality on its way from the present estimate to
    `unmoved`, and the moves add `change` to it.
    `refused` is true where no advice can be given, and false where no move is needed.
    """

    time: float
    reason: str
    moves: dict[str, float] = field(default_factory=dict)
    start: dict[str, float] = field(default_factory=dict)
    expected: float | None = None
    lower: float | None = None
    upper: float | None = None
    unmoved: float | None = None
    settles: float = 0.0
    refused: bool = False
    ahead: Floats = field(default_factory=lambda: np.empty(0))
    course: Floats = field(default_factory=lambda: np.empty(0))
    change: Floats = field(default_factory=lambda: np.empty(0))

    @staticmethod
    def refusal(time: float, cause: str) -> "MoveAdvice":
        """No advice. `cause` completes "Cannot advise, because"."""
        return MoveAdvice(time, f"Cannot advise, because {cause.rstrip('.')}.", refused=True)


def figure(value: float, digits: int = 3, signed: bool = False) -> str:
    """A number to so many significant digits, with an exponent only if it is tiny or huge."""
    return f"{float(f'{value:.{digits}g}') + 0.0:{'+' if signed and value else ''}.9g}"


def gain_rows(gains: Sequence[TagGain], plant: Plant) -> list[tuple[str, ...]]:
    """The text of `GAIN_COLUMNS` for each tag. A gain that is not known shows no number."""
    units = {tag.name: tag.unit for tag in plant.tags}
    rows = []
    for each in gains:
        name = f"{each.name} ({units[each.name]})" if units.get(each.name) else each.name
        ends = (figure(end, signed=True) for end in (each.lower, each.upper))
        sizes = (
            (figure(each.gain, signed=True), " to ".join(ends)) if each.known else ("not known", "")
        )
        times = map(plant.clock.span, (each.delay, each.lag)) if each.acts else ("", "")
        rows.append((name, *sizes, *times, each.verdict))
    return rows
