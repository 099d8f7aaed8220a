"""Recent rows, kept so that a lab result can be compared with the row of its draw."""

from bisect import bisect_right
from typing import Any

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.sensor.history import History

_BLOCK_BYTES = 2**17
"""Rows are kept in blocks of about this size, so that none is ever moved and few are spare."""
LATE_BYTES = 6_000_000
"""The most memory for the rows that only an unusually late lab result can need."""


class RecentRowBuffer:
    """A row of numbers for each of a rising series of times. Rows older than `span` are dropped."""

    def __init__(self, span: float) -> None:
        self._span, self._newest, self._free = span, -np.inf, 0
        self._times: list[Floats] = []
        self._blocks: list[Floats] = []

    def append(self, time: Floats, data: Floats) -> None:
        """Add rows. Everything within `span` of the rows added before stays."""
        self.drop_old()
        while len(time):
            if not self._free:
                self._free = 1 + _BLOCK_BYTES // data[0].nbytes
                self._times.append(np.full(self._free, np.inf))
                self._blocks.append(np.zeros((self._free, *data.shape[1:]), data.dtype))
            count = min(self._free, len(time))
            self._times[-1][-self._free :][:count] = time[:count]
            self._blocks[-1][-self._free :][:count] = data[:count]
            self._newest, self._free = time[count - 1], self._free - count
            time, data = time[count:], data[count:]

    def drop_old(self) -> None:
        while len(self._times) > 1 and self._times[1][0] <= self._newest - self._span:
            del self._times[0], self._blocks[0]

    def at(self, time: float) -> tuple[float, Floats] | None:
        """The time and a copy of the last row at or before `time`, if there is one."""
        block = bisect_right(self._times, time, key=lambda times: times[0]) - 1
        if block < 0:
            return None
        row = self._times[block].searchsorted(min(time, self._newest), "right") - 1
        return float(self._times[block][row]), self._blocks[block][row].copy()

    def exactly(self, time: float) -> Floats | None:
        """A copy of the row at `time`, if there is one."""
        found = self.at(time)
        return found[1] if found is not None and found[0] == time else None


class ThinnedRowBuffer:
    """Wide rows, such as all tags' filter stages, for as long as a lab result may still come.

    Every row is kept for twice the lab's longer delays and one lab interval. Older ones are thinned
    to fit `LATE_BYTES`, so a later result is matched with a row somewhat before its draw.
    """

    def __init__(self, history: History, width: int) -> None:
        intervals, labs = history.intervals, history.labs
        delay = max(intervals.delay, float(np.quantile(labs.arrived - labs.drawn, 0.95)))
        self._spacing = intervals.longest_delay * 4 * width / LATE_BYTES
        thinned = self._spacing > max(intervals.step, intervals.resolution)
        self._usual = 2 * delay + intervals.interval if thinned else intervals.longest_delay
        self._all = RecentRowBuffer(self._usual)
        self._few = RecentRowBuffer(intervals.longest_delay) if thinned else None
        self._period, self._origin = -np.inf, np.empty(0)

    def append(self, time: Floats, data: Floats) -> Bools:
        """Add rows. Gives those that are kept for long."""
        self._all.append(time, data)
        if self._few is None or not len(time):
            return np.ones(len(time), dtype=bool)
        period = np.floor(time / self._spacing)
        first, self._period = np.diff(period, prepend=self._period) > 0, period[-1]
        if not len(self._origin):  # single precision will do for the change since this row
            self._origin = data[0].copy()
        changes: Any = (data[first] - self._origin).astype(np.float32)
        self._few.append(time[first], changes)
        return first

    def drop_old(self) -> None:
        """Free the rows of a long batch at once, instead of when the next is added."""
        self._all.drop_old()

    def at(self, time: float, now: float) -> tuple[float, Floats] | None:
        """As `RecentRowBuffer.at`. Which row it is depends on `now`, not on what is still held."""
        found = self._all.at(time)
        if self._few is None or (found is not None and now - time <= self._usual):
            return found
        found = self._few.at(time)
        return None if found is None else (found[0], self._origin + found[1])
