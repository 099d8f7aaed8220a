"""A tag's dead time, fixed or paced by a flow tag, in words."""

from tuyere.engine.core.clock import Clock

_HOUR = 3600
_IN_HOURS = (10 * _HOUR, 240 * _HOUR)
"""Dead times in this range are given in whole hours: tenths of a day would be too coarse."""


def delay_length(delay: float, clock: Clock) -> str:
    """Such as `40 min` or `96 h`."""
    in_hours = clock.stamped and _IN_HOURS[0] <= delay <= _IN_HOURS[1]
    return f"{round(delay / _HOUR)} h" if in_hours else clock.span(delay)


def delay_words(delay: float, paced_by: str | None, clock: Clock) -> str:
    """Such as `40 min`, or `about 96 h at usual flow, paced by A_rate`."""
    length = delay_length(delay, clock)
    return f"about {length} at usual flow, paced by {paced_by}" if paced_by else length
