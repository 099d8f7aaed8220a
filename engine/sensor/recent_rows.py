"""Recent rows, kept so that a lab result can be compared with the row of its draw."""

import numpy as np

from tuyere.engine.core.arrays import Floats


class RecentRowBuffer:
    """One array for each of a rising series of times. Rows older than `span` are dropped."""

    def __init__(self, span: float) -> None:
        self._span = span
        self._time: Floats = np.empty(0)
        self._data: Floats = np.empty(0)
        self._size = 0

    def append(self, time: Floats, data: Floats) -> None:
        """Add rows. Everything within `span` of the rows added before stays."""
        if self._size + len(time) > len(self._time):
            self._make_room(len(time), data.shape[1:])
        if len(time):
            rows = slice(self._size, self._size + len(time))
            self._time[rows], self._data[rows] = time, data
            self._size = rows.stop

    def at(self, time: float) -> tuple[float, Floats] | None:
        """The time and a copy of the last row at or before `time`, if there is one."""
        index = self._find(time)
        return None if index < 0 else (float(self._time[index]), self._data[index].copy())

    def exactly(self, time: float) -> Floats | None:
        """A copy of the row at `time`, if there is one."""
        found = self.at(time)
        return found[1] if found is not None and found[0] == time else None

    def _find(self, time: float) -> int:
        return int(self._time[: self._size].searchsorted(time, "right")) - 1

    def _make_room(self, extra: int, shape: tuple[int, ...]) -> None:
        first = max(self._find(self._time[self._size - 1] - self._span), 0) if self._size else 0
        size = self._size - first
        room = (size + extra) * 3 // 2 + 16
        time, data = np.zeros(room), np.zeros((room, *shape))
        if size:
            time[:size] = self._time[first : self._size]
            data[:size] = self._data[first : self._size]
        self._time, self._data, self._size = time, data, size
