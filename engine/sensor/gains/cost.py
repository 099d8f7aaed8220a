"""What the engineer's signs and step-test gains cost in the sensor's error."""

from contextlib import closing
from dataclasses import dataclass, replace

import numpy as np

from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import Record
from tuyere.engine.sensor.analysis import Analysis
from tuyere.engine.sensor.gains.results import figure
from tuyere.engine.settings import Settings


@dataclass(frozen=True)
class RuleCost:
    """The mean absolute error on the `results` after the history, with the rules and without."""

    held: float
    free: float
    results: int

    @property
    def words(self) -> str:
        change = f" ({self.held / self.free - 1:+.0%})" if self.free else ""
        return (
            f"With the signs and gains given, the mean error on {self.results} unseen results is "
            f"{figure(self.held)}, against {figure(self.free)} without them{change}."
        )


def rule_cost(record: Record, settings: Settings, progress: Progress = silent) -> RuleCost | None:
    """Run the sensor both ways. None if no sign or gain is given, or no result can be scored."""
    free = tuple(replace(rule, sign=0, gain=None, lag=None) for rule in settings.rules)
    if not any(rule.sign or rule.gain is not None for rule in settings.rules):
        return None
    errors = []
    with closing(Analysis(record, labs_only=True)) as analysis:
        for own in (settings, replace(settings, rules=free)):
            rows = Estimates.join(list(analysis.run(own, progress, all_traces=False)))
            errors.append(np.abs(rows.estimate - rows.lab))
    scored = np.isfinite(errors[0] + errors[1])
    if not scored.any():
        return None
    return RuleCost(
        float(errors[0][scored].mean()), float(errors[1][scored].mean()), int(scored.sum())
    )
