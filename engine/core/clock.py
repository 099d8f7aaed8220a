"""What a record's times mean, and how they are written."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pandas as pd

from tuyere.engine.core.arrays import Floats

_AT_ONCE = 20_000
_FEW = 4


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
        return f"{pd.Timestamp(self.wall(np.array([time]))[0], unit='s'):%Y-%m-%d %H:%M}"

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
        """Seconds east of UTC. Clocks change on the quarter hour, so few need looking up."""
        if self.zone is None:
            return np.zeros(len(times))
        quarters, which = np.unique(np.nan_to_num(times) // 900, return_inverse=True)
        if len(quarters) <= _FEW:
            return np.array([_offset(self.zone, quarter) for quarter in quarters.tolist()])[which]
        return _look_up(self.zone, quarters)[which]


@lru_cache(maxsize=1024)
def _offset(zone: str, quarter: float) -> float:
    return float(_look_up(zone, np.array([quarter]))[0])


def _look_up(zone: str, quarters: Floats) -> Floats:
    utc = pd.DatetimeIndex((quarters * 900).astype(np.int64).view("datetime64[s]"))
    local = utc.tz_localize("UTC").tz_convert(zone).tz_localize(None)
    return np.asarray((local - utc).total_seconds())


def offset_name(seconds: float) -> str:
    """An offset from UTC as `+01:00`, which also serves as a `Clock`'s zone."""
    hours, minutes = divmod(round(abs(seconds) / 60), 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}"
