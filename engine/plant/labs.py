"""Lab results while live: when they count as arrived, and when a typed one is questioned."""

from dataclasses import replace

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.lab_results import LabResult, Origin
from tuyere.engine.core.record import Labs
from tuyere.engine.project.config.limits import normal_score

_IMPLAUSIBLE = 4.0  # in standard deviations of the calibrated band


def results_of(labs: Labs, origin: Origin) -> list[LabResult]:
    """Each of these results, with no id yet."""
    each = zip(labs.drawn.tolist(), labs.arrived.tolist(), labs.value.tolist(), strict=True)
    return [LabResult(0, *result, origin) for result in each]


def just_after(time: float) -> float:
    """An instant that neither a row at `time`, nor a history that ends there, has known of."""
    return time + 1e-3


def first_seen(results: list[LabResult], newest: float, coming: Floats) -> list[LabResult]:
    """Put off each arrival to the row at which the result is first seen.

    Rows up to `newest` were estimated without these results; `coming` are the rows seen with them.
    """
    seen = max(just_after(newest), float(coming[0])) if len(coming) else just_after(newest)
    return [lab if lab.arrived > newest else replace(lab, arrived=seen) for lab in results]


def question(value: float, shown: Estimates, known: Floats) -> str | None:
    """What to ask before taking a typed `value`, or None if it is plausible.

    `shown` is the row at the draw time, if there is one; `known` are earlier results.
    """
    if len(shown):
        expected = float(shown.estimate[0])
        doubtful = abs(normal_score(shown, np.array([value]))[0]) > _IMPLAUSIBLE
        usual = f"the sensor expected {shown.lower[0]:.4g} to {shown.upper[0]:.4g}"
    else:
        low, expected, high = np.quantile(known, [0.01, 0.5, 0.99]).tolist()
        doubtful = not low - (high - low) / 2 <= value <= high + (high - low) / 2
        usual = f"results have run from {low:.4g} to {high:.4g}"
    if value < 0 <= known.min():
        return f"{value:g} is negative, and no result has been before. Take it anyway?"
    if not doubtful:
        return None
    slips = [value * 10.0**power for power in (-3, -2, -1, 1, 2, 3)]
    meant = min(slips, key=lambda slip: abs(slip - expected))
    hint = f" Did you mean {meant:g}?" if abs(meant - expected) < 0.4 * abs(expected) else ""
    return f"{value:g} is unusual: {usual}.{hint} Take {value:g} anyway?"
