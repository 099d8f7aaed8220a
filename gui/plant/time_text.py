"""Times as an operator types and reads them."""

import re
from collections.abc import Sequence
from datetime import datetime, timedelta

import numpy as np

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.data.times.stamps import parse_time

_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-3]):?([0-5]\d)")
_AHEAD = timedelta(hours=2)
"""A time of day this little ahead is a slip, to be refused, rather than yesterday's."""


def parse_moment(text: str, clock: Clock, now: float) -> float:
    """A date and time, a row number, or the latest time of day such as `14:05` or `1405`."""
    text = text.strip().removeprefix("row ")
    if not clock.stamped:
        if not text.isdecimal():
            raise InputError("Give the time as the number of a row.")
        return float(text)
    if found := _TIME_OF_DAY.fullmatch(text):
        latest = datetime.fromisoformat(clock.label(now)) + _AHEAD
        meant = latest.replace(hour=int(found[1]), minute=int(found[2]))
        text = f"{meant - timedelta(days=meant > latest):%Y-%m-%d %H:%M}"
    elif ":" not in text or len(text) < len("1/1/24 1:00"):
        today = short_time(now, clock, now)
        raise InputError(f"Give the time as {today}, or as {clock.label(now)}.")
    return parse_time(text, clock)


def short_time(time: float, clock: Clock, now: float) -> str:
    """The time of day alone, if it is today's."""
    return clock.label(time).removeprefix(clock.label(now)[:11] if clock.stamped else "")


def time_labels(times: Sequence[float], clock: Clock) -> list[str]:
    """`Clock.label` of many times, quickly."""
    if not (clock.stamped and times):
        return [clock.label(time) for time in times]
    return [stamp[:16].replace("T", " ") for stamp in clock.iso(np.array(times))]


def age_text(seconds: float) -> str:
    """Real time gone by, in whole seconds or minutes."""
    unit = 1 if seconds < 60 else 60
    return Clock().span(seconds // unit * unit)
