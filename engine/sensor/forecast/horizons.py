"""How far ahead forecasts are made, and where the fan ends."""

from collections.abc import Sequence

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import TagFit
from tuyere.engine.core.spacing import SamplingIntervals

FAN = np.array([1 / 16, 1 / 8, 1 / 4, 3 / 8, 1 / 2, 3 / 4, 1])
"""The fan's horizons, as shares of the longest delay that the sensor can learn."""
LAGS_TO_SETTLE = 2.0
"""A move counts as felt after its dead time and this many lags, when 86% of it has come."""
SETTLED_WEIGHT = 0.8
"""The fan ends when tags with this share of the weight have been felt. Light tags have delays that
mean little."""


def fan_horizons(longest: float, step: float) -> Floats:
    """Horizons up to `longest`, in whole rows."""
    return np.asarray(np.unique(np.maximum(np.round(FAN * longest / step), 1.0)) * step)


def check_ahead(ahead: float, intervals: SamplingIntervals, clock: Clock) -> None:
    """Refuse a horizon that is not in the future, or that is too far to be checked."""
    if not 0 < ahead <= intervals.longest_delay:
        raise InputError(
            "The time ahead must be above zero, and for this record at most "
            f"{clock.span(intervals.longest_delay)}."
        )


def settling_time(tags: Sequence[TagFit]) -> float:
    """How long the plant takes to feel a move of its weighty tags."""
    times = np.array([tag.delay + LAGS_TO_SETTLE * tag.lag for tag in tags])
    weights = np.array([0.0 if tag.cycle else tag.weight for tag in tags])
    if not weights.any():
        return 0.0
    return float(np.quantile(times, SETTLED_WEIGHT, weights=weights, method="inverted_cdf"))
