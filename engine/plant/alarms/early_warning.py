"""Where a forecast goes outside the limits, and the words of the warning."""

from dataclasses import replace

import numpy as np

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.forecast import Forecast
from tuyere.engine.project.config.limits import off_spec
from tuyere.engine.project.store.trend import Trend


class Outlook:
    """The chance of being off specification at each horizon of each of these rows.

    `highest` is each row's greatest chance over the horizons at which the forecast is informed.
    """

    def __init__(self, rows: Trend, forecast: Forecast, clock: Clock) -> None:
        self._rows, self._forecast, self._clock = rows, forecast, clock
        figures = {
            name: getattr(forecast, name) for name in ("lower", "upper", "lower50", "upper50")
        }
        later = replace(rows.estimates, estimate=forecast.value, **figures)
        low, high = (
            np.broadcast_to(x[:, None], forecast.value.shape) for x in (rows.low, rows.high)
        )
        self._chance = np.nan_to_num(off_spec(later, low, high))
        self._counted = self._chance * forecast.informed
        self.highest = self._counted.max(axis=1)

    def warning(self, row: int, probability: float) -> str:
        """When, and past which limit, the chance first comes to `probability` on this row."""
        forecast, chance = self._forecast, self._chance[row]
        column = int(np.argmax(self._counted[row] >= probability))
        around = slice(column - 1, column + 1)
        rising = chance[column - 1] < probability
        ahead = forecast.ahead[column]
        if rising:
            ahead = max(
                np.interp(probability, chance[around], forecast.ahead[around]), forecast.ahead[1]
            )
        value, low, high = forecast.value[row, column], self._rows.low[row], self._rows.high[row]
        is_high = np.isnan(low) or value - high > low - value
        limit = f"above the high limit {high:g}" if is_high else f"below the low limit {low:g}"
        ahead = _rounded(float(ahead), self._clock)
        when = self._clock.label(forecast.time[row] + ahead)
        return f"Likely {limit} in about {self._clock.span(ahead)} ({when})"


def _rounded(ahead: float, clock: Clock) -> float:
    """To whole rows, or to the coarsest round time of which it holds at least three."""
    units = (86400, 3600, 1800, 300, 60, 10) if clock.stamped else ()
    unit = next((unit for unit in units if ahead >= 3 * unit), 1)
    return float(max(round(ahead / unit), 1) * unit)
