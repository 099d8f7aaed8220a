"""Puts each lab result on a row of the output."""

from dataclasses import replace

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.record import Labs


def rowless(time: Floats, labs: Labs) -> Floats:
    """The draw times of the results that need a row of their own: one result to a row."""
    rows = time.searchsorted(labs.drawn, "right") - time.searchsorted(labs.drawn)
    return labs.drawn[_rank(labs.drawn) >= rows]


class LabColumn:
    """Fills in `lab` on consecutive parts of a walk."""

    def __init__(self) -> None:
        self._labs = Labs()

    def add(self, labs: Labs) -> None:
        """Results that are yet to be placed."""
        self._labs = Labs.join(self._labs, labs)

    def fill(self, estimates: Estimates) -> Estimates:
        labs, time = self._labs, estimates.time
        row = time.searchsorted(labs.drawn) + _rank(labs.drawn)
        placed = row < time.searchsorted(labs.drawn, "right")
        lab = np.full(len(time), np.nan)
        lab[row[placed]] = labs.value[placed]
        self._labs = labs[~placed & (labs.drawn >= time[-1])]
        return replace(estimates, lab=lab)


def _rank(drawn: Floats) -> Ints:
    """How many results before each one share its draw time."""
    return np.arange(len(drawn)) - drawn.searchsorted(drawn)
