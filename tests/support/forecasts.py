"""Forecasts made by hand, for testing what uses them."""

import numpy as np

from tuyere.engine.core.forecast import Forecast

AHEAD = np.array([0.0, 1800.0, 3600.0])


def heading_for(estimates, later, informed=True):
    """Each row's estimate and bands, moving straight to `later` in an hour."""
    change = np.outer(later - estimates.estimate, AHEAD / AHEAD[-1])
    bands = (getattr(estimates, name) for name in ("lower", "upper", "lower50", "upper50"))
    figures = (each[:, None] + change for each in (estimates.estimate, *bands))
    last, knows = np.full(len(estimates), 2), np.broadcast_to(informed & (AHEAD > 0), change.shape)
    return Forecast(AHEAD, estimates.time, estimates.status, last, last, *figures, knows)
