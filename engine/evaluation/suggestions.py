"""Settings that the record suggests to the engineer. None is taken unasked."""

import re
from dataclasses import dataclass

from tuyere.engine.conditions import Bounds, bounds_words
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.numbers import written
from tuyere.engine.core.record import Record
from tuyere.engine.data.names import fold
from tuyere.engine.evaluation.metrics import usual_range
from tuyere.engine.sensor.tags.shutdown import suggest_running
from tuyere.engine.settings import Running, Settings


def _words(choices: str) -> str:
    return rf"(?<![a-z])(?:{choices})(?![a-z])"


_BOUNDED: tuple[tuple[str, Bounds], ...] = (
    ("%|" + _words("(?:wt|mol|vol)?pct|percent|percentage"), (0.0, 100.0)),
    (_words("pp[mb][wv]?|w?ppm|[mμu]?g/(?:l|kg|n?m3)|g/10 ?min|cp|cst"), (0.0, None)),
    (_words("ph"), (0.0, 14.0)),
    (_words("(?:mole?|mass)?frac(?:tion)?|mol/mol|kg/kg|purity"), (0.0, 1.0)),
    (_words("purity"), (0.0, 100.0)),
)
"""Patterns in a unit or a name, each with the bounds that it implies."""

_CAMEL = re.compile("(?<=[a-z])(?=[A-Z][a-z])")
"""Between the words of `MoleFraction`, but not within `pH`."""

_UNBOUNDED = _words("change|delta|deviation|diff|difference|error|offset|elongation|excess|swell")
"""Such a quantity may be negative or pass 100%, whatever its unit."""


@dataclass(frozen=True)
class Suggestions:
    """Bounds and a plant-running condition, each None where the record suggests none."""

    bounds: Bounds | None = None
    running: Running | None = None

    def hints(self, settings: Settings, estimates: Estimates) -> list[str]:
        """For the command line: those that were not set and would have made a difference."""
        hints = []
        if self.bounds and settings.bounds == (None, None):
            low, high = self.bounds
            if not _within(self.bounds, estimates.lower.min(), estimates.upper.max()):
                hints.append(
                    f"The band passed what this quality can be ({bounds_words(self.bounds)}). "
                    f"To keep it within, add --bounds {written(low)}:{written(high)}"
                )
        if (running := self.running) and settings.running is None:
            hints.append(
                "The history seems to hold a shutdown. To learn only while the plant runs, "
                f'add --running "{running.tag}>{written(running.threshold)}"'
            )
        return hints


def suggest(record: Record, settings: Settings) -> Suggestions:
    """From the history alone."""
    return Suggestions(suggest_bounds(record, settings), suggest_running(record, settings))


def suggest_bounds(record: Record, settings: Settings) -> Bounds | None:
    """What the target's unit, or else its name, implies, if the history's results fit it.

    A few wild results, such as slipped decimal points, do not count against it.
    """
    results = record.labs.value[: settings.history_size(len(record.labs))]
    unit, name = fold(record.plant.unit), fold(_CAMEL.sub(" ", record.plant.target))
    if not len(results) or re.search(_UNBOUNDED, name):
        return None
    implied = [bounds for pattern, bounds in _BOUNDED if re.search(pattern, unit)]
    implied = implied or [bounds for pattern, bounds in _BOUNDED if re.search(pattern, name)]
    return next((bounds for bounds in implied if _within(bounds, *usual_range(results))), None)


def _within(bounds: Bounds, least: float, most: float) -> bool:
    low, high = bounds
    return (low is None or least >= low) and (high is None or most <= high)
