"""What a record's times mean, and how they are written. pandas is loaded only for a zone."""

from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from tuyere.engine.core.arrays import Floats

if TYPE_CHECKING:
    import pandas as pd

_AT_ONCE = 20_000  # stamps written in one call, which holds up other threads
_QUARTER = 900  # seconds; clocks change on the quarter hour, so few offsets need looking up
_FEW = 4  # up to so many quarter hours, as in a live step, are looked up through a cache


@dataclass(frozen=True)
class Clock:
    """Times are seconds since 1970 UTC, or row numbers from 0 when `stamped` is false.

    Without a `zone`, stamps are plant wall-clock time counted as if it were UTC. A zone is a
    name such as `Europe/Berlin`, or a fixed offset such as `+01:00`.
    """

    stamped: bool = True
    zone: str | None = None

    def wall(self, times: Floats) -> Floats:
        """The times as the plant's wall clock showed them, counted as if that were UTC."""
        if self.zone is None:
            return times
        return times + self._offsets(times)

    def offset(self, time: float) -> float:
        """The zone's seconds east of UTC at one time. It is cheap enough for every live step."""
        return 0.0 if self.zone is None else _offset(self.zone, time // _QUARTER)

    def iso(self, times: Floats) -> list[str]:
        """ISO 8601 stamps, with their offset where there is a zone, or row numbers."""
        if not self.stamped:
            return [f"{time:.15g}" for time in times.tolist()]
        return [
            stamp
            for first in range(0, len(times), _AT_ONCE)
            for stamp in self._stamps(times[first : first + _AT_ONCE])
        ]

    def label(self, time: float) -> str:
        """One time for people to read: `2024-03-01 14:05` or `row 17`."""
        if not self.stamped:
            return f"row {time:.15g}"
        return str(np.datetime64(int((time + self.offset(time)) // 60), "m")).replace("T", " ")

    def span(self, length: float) -> str:
        """A length of time for people to read: `48 min`, `2.5 h` or `3 rows`."""
        if not self.stamped:
            return f"{round(length, 1):g} {'row' if length == 1 else 'rows'}"
        for unit, size, least in (("d", 86400, 172800), ("h", 3600, 3600), ("min", 60, 60)):
            if abs(length) >= least:
                return f"{round(length / size, 1):g} {unit}"
        return f"{round(length, 1):g} s"

    def _stamps(self, times: Floats) -> list[str]:
        offsets = self._offsets(times)
        micros = np.round((times + offsets) * 1e6).astype(np.int64)
        moments = micros.view("datetime64[us]")
        stamps = np.datetime_as_string(moments, unit="s")
        if (broken := micros % 1_000_000 != 0).any():
            stamps = np.where(broken, np.datetime_as_string(moments, unit="us"), stamps)
        if self.zone is not None:
            distinct, which = np.unique(offsets, return_inverse=True)
            stamps = stamps + np.array([offset_name(offset) for offset in distinct])[which]
        return list(stamps.tolist())

    def _offsets(self, times: Floats) -> Floats:
        """Seconds east of UTC."""
        if self.zone is None:
            return np.zeros(len(times))
        quarters, which = np.unique(np.nan_to_num(times) // _QUARTER, return_inverse=True)
        if len(quarters) <= _FEW:
            return np.array([_offset(self.zone, quarter) for quarter in quarters.tolist()])[which]
        return _look_up(self.zone, quarters)[which]


@lru_cache(maxsize=1024)
def _offset(zone: str, quarter: float) -> float:
    return float(_look_up(zone, np.array([quarter]))[0])


def _moments(quarters: Floats) -> "pd.DatetimeIndex":
    import pandas as pd

    return pd.DatetimeIndex((quarters * _QUARTER).astype(np.int64).view("datetime64[s]"))


def _look_up(zone: str, quarters: Floats) -> Floats:
    utc = _moments(quarters)
    local = utc.tz_localize("UTC").tz_convert(zone).tz_localize(None)
    return np.asarray((local - utc).total_seconds())


def to_utc(wall: Floats, zone: str) -> Floats:
    """Wall-clock stamps, in the order written, as UTC. The repeated hour's second pass is later."""
    quarters, which = np.unique(wall // _QUARTER, return_inverse=True)
    local = _moments(quarters)

    def offsets(summer: bool) -> Floats:
        placed = local.tz_localize(zone, np.full(len(local), summer), timedelta(hours=1))
        return np.asarray((local - placed.tz_convert(None)).total_seconds())[which]

    one, other = offsets(True), offsets(False)
    times = wall - np.maximum(one, other)
    twice = np.flatnonzero(one != other)
    for hour in np.split(twice, np.flatnonzero(np.diff(twice) > 1) + 1):
        steps = np.diff(wall[hour])
        back = np.flatnonzero(steps < 0)
        if len(back) == 0 and len(steps) and not steps.any() and len(hour) == 2:
            back = np.array([0])  # hourly rows show it as one stamp, twice
        if len(back):
            later = hour[back[0] + 1 :]
            times[later] = wall[later] - np.minimum(one, other)[later]
    return times


def offset_name(seconds: float) -> str:
    """An offset from UTC as `+01:00`, which also serves as a `Clock`'s zone."""
    hours, minutes = divmod(round(abs(seconds) / 60), 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}"
