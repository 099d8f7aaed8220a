"""Delays a tag by a dead time that is fixed, or that follows the throughput."""

from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Floats

CELLS = 4096
"""A delay line holds at most about this many rows, however long its delay and fast the rows."""
FASTEST = 10.0
"""A flow counts for at most this many times its usual value, so a wild one cannot empty a line."""


@dataclass(frozen=True)
class DeadTime:
    """The tag in column `tag` acts after `length`, in the clock's units.

    With a `pacer`, the column of a flow tag, it acts once as much has flowed as does in that time
    at the `usual_flow`.
    """

    tag: int
    length: float
    pacer: int | None = None
    usual_flow: float = 1.0

    def pace(self, values: Floats) -> Floats:
        """On each row of the plant's tags, the flow as a share of the usual one."""
        if self.pacer is None:
            return np.ones(len(values))
        return np.clip(values[:, self.pacer] / self.usual_flow, 0.0, FASTEST)


def travelled(time: Floats, pace: Floats, start: float = 0.0) -> Floats:
    """How far the material has moved by each row, in time at usual flow. A row's pace lasts until
    the next row."""
    return np.cumsum(np.r_[start, np.diff(time) * pace[:-1]])


class DelayLine:
    """Gives back rows of numbers after a `DeadTime`. How they are cut into calls is immaterial."""

    def __init__(self, dead_time: DeadTime) -> None:
        self.dead_time = dead_time
        # The recent rows' time, distance travelled and pace.
        self._time = self._distance = self._pace = np.empty(0)
        # What is in the line, and the distance at which each row of it entered.
        self._entered, self._contents = np.empty(0), np.empty((0, 0))

    def run(self, time: Floats, pace: Floats, entering: Floats, unknown: Floats) -> Floats:
        """What leaves the line on each row. It is `unknown` until the first row has got through."""
        if not len(self._time):
            self._time, self._distance, self._pace = time[:1], np.zeros(1), pace[:1]
            self._entered, self._contents = np.array([-np.inf, 0]), np.array([unknown, entering[0]])
        since, paces = np.r_[self._time[-1], time], np.r_[self._pace[-1], pace]
        distance = travelled(since, paces, self._distance[-1])
        in_new_cell = np.diff(np.floor(distance * (CELLS / self.dead_time.length))) > 0
        distance = distance[1:]
        self._time, self._pace = np.r_[self._time, time], np.r_[self._pace, pace]
        self._distance = np.r_[self._distance, distance]
        self._entered = np.r_[self._entered, distance[in_new_cell]]
        self._contents = np.vstack([self._contents, entering[in_new_cell]])
        return self._entered_by(distance - self.dead_time.length)

    def coming(self, time: Floats, ahead: Floats) -> Floats:
        """What will leave so long `ahead` of each of these recent times, if flow and tag hold.

        Shape (times, ahead, numbers). Nothing that entered after a time is used for it.
        """
        row = self._time.searchsorted(time, "right") - 1
        now, waited = self._distance[row, None], (time - self._time[row])[:, None] + ahead
        then = now + self._pace[row, None] * waited
        return self._entered_by(np.minimum(then - self.dead_time.length, now))

    def forget_before(self, time: float) -> None:
        """Free what had left the line by this time. `coming` no longer answers for earlier ones."""
        row = max(int(self._time.searchsorted(time, "right")) - 1, 0)
        self._time, self._distance, self._pace = (
            recent[row:].copy() for recent in (self._time, self._distance, self._pace)
        )
        leaving = self._entered.searchsorted(self._distance[0] - self.dead_time.length, "right") - 1
        self._entered, self._contents = self._entered[leaving:], self._contents[leaving:]

    def _entered_by(self, distance: Floats) -> Floats:
        return self._contents[self._entered.searchsorted(distance, "right") - 1]
