"""The model settings, shared by the window, the command line and the project file."""

import math
from dataclasses import dataclass, field

from tuyere.engine.core.read_options import ReadOptions


@dataclass(frozen=True)
class TagRule:
    """The engineer's settings for one tag, in place of what is learned.

    `delay` is in the clock's units, and 0 removes one that would be found. With `paced_by`, a flow
    tag, it holds at that tag's usual value and is longer at a lower one. `weight` is the tag's
    share of the relevance, 0 to 1. `sign` is that of its known effect, or 0. `gain` is the settled
    change of the quality per unit of the tag in a step test, and `lag` that test's time constant.
    """

    name: str
    delay: float | None = None
    weight: float | None = None
    excluded: bool = False
    paced_by: str | None = None
    sign: int = 0
    gain: float | None = None
    lag: float | None = None


def with_rule(rules: tuple[TagRule, ...], rule: TagRule) -> tuple[TagRule, ...]:
    """The rules with this one for its tag. A rule that says nothing is left out."""
    by_name = {each.name: each for each in (*rules, rule)}
    return tuple(each for each in by_name.values() if each != TagRule(each.name))


@dataclass(frozen=True)
class Verdict:
    """The operator accepts or rejects the lab result with this draw time and value.

    It holds for rows from time `at` on, or from the result's arrival when `at` is None.
    Withdrawing a result is rejecting it; correcting it is that and a new result. With an `id`, as
    in `Labs`, the result is found by that alone.
    """

    drawn: float
    value: float
    accept: bool
    at: float | None = None
    id: int = 0


@dataclass(frozen=True)
class Running:
    """The plant runs while `tag` is above `threshold`. At other times nothing is learned."""

    tag: str
    threshold: float


@dataclass(frozen=True)
class Settings:
    """How one quality is modelled.

    `train` below 1 is the share, otherwise the count, of lab results that form the history.
    `clusters` and `components` are ENLR's p and d ranges, ends included. `features` is the number
    of slow features retained, or None to cross-validate it. Nothing is learned from the
    `excluded` periods, each a start and an end. `bounds` are the lowest and highest value that
    the quality can physically have; either may be None. `ahead` asks for a forecast that far ahead,
    in the clock's units.
    """

    model: str = "auto"
    train: float = 0.7
    clusters: tuple[int, int] = (2, 6)
    components: tuple[int, int] = (2, 7)
    features: int | None = None
    rules: tuple[TagRule, ...] = ()
    verdicts: tuple[Verdict, ...] = ()
    excluded: tuple[tuple[float, float], ...] = ()
    running: Running | None = None
    reading: ReadOptions = field(default_factory=ReadOptions)
    bounds: tuple[float | None, float | None] = (None, None)
    ahead: float | None = None

    @property
    def possible(self) -> tuple[float, float]:
        """The bounds, with infinity on an open side."""
        low, high = self.bounds
        return -math.inf if low is None else low, math.inf if high is None else high

    def history_size(self, labs: int) -> int:
        """How many of so many lab results form the history."""
        return int(self.train if self.train >= 1 else self.train * labs + 1e-9)
