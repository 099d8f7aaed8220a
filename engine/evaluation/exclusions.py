"""Which lab results the settings exclude, and the settings after selecting some in a plot."""

from dataclasses import replace

import numpy as np

from tuyere.engine.core.arrays import Bools
from tuyere.engine.core.record import Labs
from tuyere.engine.sensor.tags.shutdown import excluded
from tuyere.engine.settings import Settings, Verdict


def used_results(labs: Labs, settings: Settings) -> Bools:
    """Which are neither rejected, nor drawn in an excluded period and left to that."""
    used = ~excluded(labs.drawn, settings)
    rulings = {(verdict.drawn, verdict.value): verdict.accept for verdict in settings.verdicts}
    for at in np.flatnonzero(np.isin(labs.drawn, [drawn for drawn, _ in rulings])):
        used[at] = rulings.get((labs.drawn[at], labs.value[at]), used[at])
    return used


def with_selected(settings: Settings, labs: Labs) -> Settings:
    """With these results rejected or, if none of them is in use, no longer rejected."""
    selected = dict.fromkeys(zip(labs.drawn.tolist(), labs.value.tolist(), strict=True))
    others = tuple(v for v in settings.verdicts if (v.drawn, v.value) not in selected)
    if not used_results(labs, settings).any():
        return replace(settings, verdicts=others)
    return replace(settings, verdicts=(*others, *(Verdict(*lab, False) for lab in selected)))


def without_exclusions(settings: Settings) -> Settings:
    """With no excluded period and no rejected result."""
    return replace(settings, excluded=(), verdicts=tuple(v for v in settings.verdicts if v.accept))
