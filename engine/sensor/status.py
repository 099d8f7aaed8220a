"""Good, Uncertain or Bad, the reason in words, and how much wider the band must be for it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tuyere.engine.arrays import Bools, Floats, Ints, Texts
from tuyere.engine.data.record import Plant
from tuyere.engine.sensor.estimates import Status
from tuyere.engine.sensor.health import Fault
from tuyere.engine.sensor.intake import Rows
from tuyere.engine.sensor.pace import Pace

_WORDS = {
    Fault.OUT_OF_RANGE: "outside its known range since",
    Fault.SPIKING: "spiked at",
    Fault.IMPLAUSIBLE: "implausible since",
    Fault.FROZEN: "frozen since",
    Fault.MISSING: "missing since",
}


@dataclass(frozen=True, eq=False)
class Condition:
    """Per row. `signed` is true once an accepted result has been negative."""

    status: Ints
    reason: Texts
    widening: Floats
    signed: Bools


def assess(
    rows: Rows, weight: Floats, newest: Floats, doubted: Floats, plant: Plant, pace: Pace
) -> tuple[Ints, Texts, Floats]:
    """Status, reason and widening.

    `weight` is each tag's share of the relevance, `newest` the draw time of the last accepted lab
    result, and `doubted` a later result that is held back, or NaN. The gravest cause is named.
    """
    faulty = (rows.fault > Fault.NONE) * weight
    lost = ((rows.fault >= Fault.SPIKING) * weight).sum(axis=1)
    silent = ((rows.fault >= Fault.IMPLAUSIBLE) * weight).sum(axis=1)
    matters = faulty.max(axis=1, initial=0.0) > 0.05 / max(len(weight), 1)
    age = rows.time - newest
    no_data = rows.time - rows.logged > pace.gap
    restarted = (rows.resumed > newest) & (age > pace.delay + 2 * pace.interval)

    status = np.full(len(rows), int(Status.GOOD), dtype=np.intp)
    reason = np.full(len(rows), "", dtype=object)
    words = _Words(rows, plant)
    causes: tuple[tuple[Bools, Status, Callable[[int], str]], ...] = (
        (faulty.sum(axis=1) > 0, Status.GOOD, lambda at: words.tags(at, faulty[at])),
        (age > pace.overdue, Status.UNCERTAIN, lambda at: words.overdue(at, newest[at])),
        (restarted, Status.UNCERTAIN, words.restarted),
        (np.isfinite(doubted), Status.UNCERTAIN, lambda at: words.doubted(doubted[at])),
        (matters, Status.UNCERTAIN, lambda at: words.tags(at, faulty[at])),
        (silent > 0.5, Status.BAD, lambda at: words.tags(at, faulty[at])),
        (no_data, Status.BAD, words.no_data),
        (rows.idle, Status.BAD, lambda at: "Plant not running"),
    )
    for where, level, say in causes:
        status[where] = level
        reason[where] = [say(at) for at in np.flatnonzero(where).tolist()]

    late = np.clip(age / (pace.delay + pace.interval), 1.0, 50.0)
    unknown = np.where(no_data, 1.0, lost + 0.3 * (faulty.sum(axis=1) - lost))
    return status, reason, late**0.1 * (1 + unknown + 0.05 * matters)


class _Words:
    """The reasons. Each time is written out once."""

    def __init__(self, rows: Rows, plant: Plant) -> None:
        self._rows, self._plant = rows, plant
        self._labels: dict[float, str] = {}

    def tags(self, at: int, faulty: Floats) -> str:
        worst, others = int(faulty.argmax()), int(np.count_nonzero(faulty)) - 1
        fault, since = self._rows.fault[at, worst], self._rows.since[at, worst]
        text = f"{self._plant.tags[worst].name} {_WORDS[fault]} {self._when(at, since)}"
        return text + (f", and {others} more tag{'s' * (others > 1)} at fault" if others else "")

    def overdue(self, at: int, newest: float) -> str:
        return f"No usable lab result since {self._when(at, newest)}"

    def restarted(self, at: int) -> str:
        return f"No lab result since data resumed at {self._when(at, self._rows.resumed[at])}"

    def no_data(self, at: int) -> str:
        return f"No tag data since {self._when(at, self._rows.logged[at])}"

    @staticmethod
    def doubted(value: float) -> str:
        return f"Lab result {value:g} set aside until the next confirms it"

    def _when(self, at: int, time: float) -> str:
        """The time of day alone, while that is unmistakable."""
        if time not in self._labels:
            self._labels[time] = self._plant.clock.label(time)
        label = self._labels[time]
        recent = self._plant.clock.stamped and self._rows.time[at] - time < 12 * 3600
        return label.split(" ", 1)[1] if recent else label
