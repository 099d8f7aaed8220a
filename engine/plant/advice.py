"""Sampling advice."""

from tuyere.engine.plant.trend import Trend
from tuyere.engine.sensor.estimates import Status


def advise(recent: Trend) -> str:
    """Why a sample should be drawn now, or nothing."""
    if recent.estimates.status[-1] == Status.BAD:
        return "Sample now: the estimate cannot be trusted."
    if 0.2 <= recent.off_spec[-1] <= 0.8:
        return "Sample now: the band straddles a limit."
    return ""
