"""What a record's times mean, and how they are written."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tuyere.engine.arrays import Floats


@dataclass(frozen=True)
class Clock:
    """Times are seconds since 1970 UTC, or row numbers from 0 when `stamped` is false.

    Without a `zone`, stamps are plant wall-clock time counted as if it were UTC.
    """

    stamped: bool = True
    zone: str | None = None

    def wall(self, times: Floats) -> Floats:
        """The times as the plant's wall clock showed them, counted as if that were UTC."""
        if self.zone is None:
            return times
        local = pd.to_datetime(times, unit="s", utc=True).tz_convert(self.zone).tz_localize(None)
        return np.asarray((local - pd.Timestamp(0)) / pd.Timedelta(seconds=1))

    def iso(self, times: Floats) -> list[str]:
        """ISO 8601 stamps, or row numbers."""
        if not self.stamped:
            return [f"{time:.15g}" for time in times]
        return [pd.Timestamp(time, unit="s", tz=self.zone).isoformat() for time in times]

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
