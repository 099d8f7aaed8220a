"""Good, Uncertain or Bad, and the reason in words.

On Good rows the band holds 19 results in 20. A fault in a tag counts by how far it could move the
estimate: by the factor that it adds to the band's width.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints, Texts
from tuyere.engine.core.estimates import Status
from tuyere.engine.core.record import Plant
from tuyere.engine.core.spacing import SamplingIntervals
from tuyere.engine.sensor.gp.refit import FittedDynamics
from tuyere.engine.sensor.tags.health import Fault
from tuyere.engine.sensor.tags.preprocessor import PreparedRows

UNCERTAIN_AT = 1.4
"""Faults that widen the band by this factor add as much variance as all other causes together."""
BAD_AT, BAD_WEIGHT = 2.0, 0.5
"""Bad: the band is this many times wider, and lost tags hold over this share of the weight."""
AFTER_A_RESULT = 0.6
"""Lost tags count for at least this share of their unseen effect, so that the status does not
turn Good briefly after each lab result."""
DOUBT_SHARE = 0.5
"""A doubted move is about as likely true as false, so this share of it counts as error."""
AGE_POWER = 0.1
"""With a late lab result the band grows as this power of its age: the GP has added the most."""

_FAULT_WORDS = {
    Fault.NONE: "was at fault until",
    Fault.OUT_OF_RANGE: "outside its known range since",
    Fault.DISAGREES: "at odds with the other tags since",
    Fault.STEPPED: "made an unusual step at",
    Fault.SPIKING: "spiked at",
    Fault.IMPLAUSIBLE: "implausible since",
    Fault.FROZEN: "frozen since",
    Fault.STRAIGHT: "a straight line since",
    Fault.MISSING: "missing since",
    Fault.FAULTY_INPUT: "calculated from a faulty tag since",
}


@dataclass(frozen=True, eq=False)
class StatusEvidence:
    """Per row, what the status rests on besides the tags' faults.

    `deviation` is the dynamic GP's, and `sound_deviation` what it would be with no tag lost.
    `unfamiliar` rows lie far from all lab samples. `newest` is the draw time of the last accepted
    result. `doubt` says what is wrong with the results or the grade, or is empty.
    """

    deviation: Floats
    sound_deviation: Floats
    stopped: Bools
    unfamiliar: Bools
    newest: Floats
    doubt: Texts


@dataclass(frozen=True, eq=False)
class RowCondition:
    """Per row. `widening` is the factor on the band for doubted tags and the last result's age.

    `lost` is the share of the GP's variance that is due to lost tags.
    """

    status: Ints
    reason: Texts
    widening: Floats
    lost: Floats


def assess(
    rows: PreparedRows,
    evidence: StatusEvidence,
    dynamics: FittedDynamics,
    plant: Plant,
    intervals: SamplingIntervals,
) -> RowCondition:
    """The gravest cause is named. A fault that hardly matters leaves the row Good, with a note."""
    gain = dynamics.scaling.sensitivity
    doubted = DOUBT_SHARE * gain * rows.doubt
    widened = np.sqrt(evidence.deviation**2 + (doubted**2).sum(axis=1))
    unseen = AFTER_A_RESULT * gain * rows.unseen
    least = np.sqrt(evidence.sound_deviation**2 + (unseen**2 + doubted**2).sum(axis=1))
    factor = np.maximum(widened, least) / evidence.sound_deviation
    lost = rows.fault >= Fault.IMPLAUSIBLE
    used = gain > 0
    used[len(plant.tags) :] = False  # the cycles, which are never faulty

    age = rows.time - evidence.newest
    no_rows = rows.time - rows.logged > intervals.gap
    restarted = (rows.resumed > evidence.newest) & (age > intervals.correction_time)
    words = _Reasons(rows, np.hypot(doubted, gain * rows.unseen), used, plant)
    causes: Sequence[tuple[Bools | np.bool_, Status, Callable[[int], str]]] = (
        ((rows.fault[:, used] > Fault.NONE).any(axis=1), Status.GOOD, words.tags),
        (
            age > intervals.overdue,
            Status.UNCERTAIN,
            lambda at: words.overdue(at, evidence.newest[at]),
        ),
        (restarted, Status.UNCERTAIN, words.restarted),
        (factor > UNCERTAIN_AT, Status.UNCERTAIN, words.tags),
        (evidence.doubt != "", Status.UNCERTAIN, lambda at: evidence.doubt[at]),
        (evidence.unfamiliar, Status.UNCERTAIN, lambda at: _UNFAMILIAR),
        ((factor > BAD_AT) & (lost @ dynamics.weight > BAD_WEIGHT), Status.BAD, words.tags),
        (lost[:, used].all(axis=1) & used.any(), Status.BAD, words.tags),
        (evidence.stopped, Status.BAD, lambda at: _STOPPED),
        (no_rows, Status.BAD, words.no_rows),
        (rows.idle, Status.BAD, lambda at: "Plant not running"),
    )
    status = np.full(len(rows), int(Status.GOOD), dtype=np.intp)
    reason = np.full(len(rows), "", dtype=object)
    named = np.zeros(len(rows), dtype=bool)
    for where, level, say in reversed(causes):
        at = np.flatnonzero(where & ~named)
        status[at], reason[at], named[at] = level, [say(row) for row in at.tolist()], True
    late = np.clip(age / (intervals.delay + intervals.interval), 1.0, 50.0) ** AGE_POWER
    widening = late * (1 + no_rows) * widened / evidence.deviation
    lost_share = np.maximum(1 - (evidence.sound_deviation / evidence.deviation) ** 2, 0.0)
    return RowCondition(status, reason, widening, lost_share)


_STOPPED = "Plant seems to be shut down: the tags stand as in an earlier shutdown"
_UNFAMILIAR = "Many tags are far from where any sample was drawn: a trip or an upset?"


class _Reasons:
    """The reasons that name a tag or a time. `harm` is how far each tag could move each row."""

    def __init__(self, rows: PreparedRows, harm: Floats, used: Bools, plant: Plant) -> None:
        self._rows, self._plant = rows, plant
        faulty = (rows.fault > Fault.NONE) & used
        self._faulty = faulty.sum(axis=1)
        ranked = np.where(faulty.any(axis=1, keepdims=True) & ~faulty, -1.0, harm)
        self._worst = ranked.argmax(axis=1) if len(used) else self._faulty
        self._labels: dict[float, str] = {}

    def tags(self, at: int) -> str:
        worst, others = self._worst[at], max(self._faulty[at] - 1, 0)
        fault, since = self._rows.fault[at, worst], self._rows.since[at, worst]
        text = f"{self._plant.tags[worst].name} {_FAULT_WORDS[fault]} {self._when(at, since)}"
        return text + (f", and {others} more tag{'s' * int(others > 1)} at fault" if others else "")

    def overdue(self, at: int, newest: float) -> str:
        return f"No usable lab result since {self._when(at, newest)}"

    def restarted(self, at: int) -> str:
        return f"No lab result since data resumed at {self._when(at, self._rows.resumed[at])}"

    def no_rows(self, at: int) -> str:
        return f"No tag data since {self._when(at, self._rows.logged[at])}"

    def _when(self, at: int, time: float) -> str:
        """The time of day alone, while that is unmistakable."""
        if time not in self._labels:
            self._labels[time] = self._plant.clock.label(time)
        label = self._labels[time]
        recent = self._plant.clock.stamped and self._rows.time[at] - time < 12 * 3600
        return label.split(" ", 1)[1] if recent else label
