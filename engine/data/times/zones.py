"""From wall-clock stamps to a clock that never runs backwards."""

from zoneinfo import available_timezones

import numpy as np
import pandas as pd

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.clock import to_utc
from tuyere.engine.data.names import find
from tuyere.engine.data.tables.dates import HOUR

_AUTUMN_MONTHS = (3, 4, 9, 10, 11)  # in either hemisphere


def find_zone(name: str | None) -> str | None:
    """The zone's proper name. An offset such as +01:00 stands as it is."""
    if name is None:
        return None
    try:
        pd.Timestamp(0, tz=name)
    except (KeyError, ValueError, OSError):
        return find(name, sorted(available_timezones()), "time zone", "zone")
    return name


def place(wall: Floats, offset: Floats, zone: str | None) -> Floats:
    """Stamps, in the file's order, as times on a clock. `zone` is that of those with no offset."""
    if zone is None:
        return squeeze_repeated_hour(wall)
    times = wall - offset
    if (naive := np.isnan(offset)).any():
        times[naive] = to_utc(wall[naive], zone)
    return times


def squeeze_repeated_hour(wall: Floats) -> Floats:
    """Stamps of unknown zone, with autumn's repeated hour squeezed in before the next hour.

    Rows keep their order, and all other stamps stay as the plant's clock showed them.
    """
    times = wall.copy()
    for first in _steps_back(wall):
        start = wall[first] // HOUR * HOUR
        end = first + 1
        while end < len(wall) and wall[end - 1] <= wall[end] < start + HOUR:
            end += 1
        room = start + HOUR - wall[first - 1]
        share = (wall[first:end] - start + room) / (HOUR + room)
        times[first:end] = np.round(wall[first - 1] + room * share, 3)
    return times


def _steps_back(wall: Floats) -> Ints:
    """Rows at which a night hour late in an autumn week starts again."""
    rows = np.flatnonzero(wall[1:] < wall[:-1]) + 1
    now, before = wall[rows], wall[rows - 1]
    rows = rows[(now // HOUR == before // HOUR) & (before - now >= HOUR / 2)]
    moments = pd.DatetimeIndex(wall[rows].astype(np.int64).view("datetime64[s]"))
    night = (moments.hour <= 3) | (moments.hour == 23)
    autumn = (moments.day_of_week >= 3) & moments.month.isin(_AUTUMN_MONTHS)
    return np.asarray(rows[night & autumn])
