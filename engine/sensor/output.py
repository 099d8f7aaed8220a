"""Turns segments into the estimates that are shown, with each lab result on a row."""

from dataclasses import replace

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.estimates import Estimates, LabReview
from tuyere.engine.core.progress import Progress
from tuyere.engine.core.record import Labs
from tuyere.engine.sensor.combine.ensemble import Ensemble
from tuyere.engine.sensor.forecast.forecaster import Forecaster
from tuyere.engine.sensor.forecast.study import DeferredForecasts
from tuyere.engine.sensor.refit_thread import PRIORITY
from tuyere.engine.sensor.segment import RowSegment


def draws_without_rows(time: Floats, labs: Labs) -> Floats:
    """The draw times of the results that need a row of their own: one result to a row."""
    rows = time.searchsorted(labs.drawn, "right") - time.searchsorted(labs.drawn)
    return labs.drawn[_rank(labs.drawn) >= rows]


class EstimateAssembler:
    """Runs the ensemble on consecutive segments. `labs` are the results not yet put on a row."""

    def __init__(self, ensemble: Ensemble, first: float, last: float, progress: Progress) -> None:
        """Progress runs from time `first` to `last`."""
        self.ensemble, self.labs, self.progress = ensemble, Labs(), progress
        self.forecaster: Forecaster | DeferredForecasts | None = None
        self._first, self._length = first, max(last - first, 1e-9)
        self._done, self._doing = 0.0, "Learning from the history"
        self._unshown: tuple[LabReview, ...] = ()

    def report(self) -> None:
        """Report progress to the caller, who may cancel."""
        PRIORITY.give_way()
        self.progress(self._done, self._doing)

    def show(self, segment: RowSegment) -> Estimates | None:
        """The segment's estimates, or None within the history."""
        self.report()
        estimates = self.ensemble.run(segment, self.report)
        forecast = self.forecaster.run(segment, estimates) if self.forecaster else None
        self._done = float(np.clip((segment.time[-1] - self._first) / self._length, 0.0, 1.0))
        self._unshown += segment.reviews
        if not segment.shown:
            return None
        reviews, self._unshown, self._doing = self._unshown, (), "Predicting"
        lab = self._place_labs(segment.time)
        return replace(estimates, lab=lab, reviews=reviews, forecast=forecast)

    def _place_labs(self, time: Floats) -> Floats:
        labs = self.labs
        row = time.searchsorted(labs.drawn) + _rank(labs.drawn)
        placed = row < time.searchsorted(labs.drawn, "right")
        lab = np.full(len(time), np.nan)
        lab[row[placed]] = labs.value[placed]
        self.labs = labs[~placed & (labs.drawn >= time[-1])]
        return lab


def _rank(drawn: Floats) -> Ints:
    """How many results before each one share its draw time."""
    return np.arange(len(drawn)) - drawn.searchsorted(drawn)
