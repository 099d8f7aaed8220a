"""What the lab results give with no tag: the baseline against which every gain is measured."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

import numpy as np

from tuyere.engine.core.arrays import Floats, Ints
from tuyere.engine.core.estimates import LabReview
from tuyere.engine.core.record import Labs
from tuyere.engine.sensor.labs.accepted import AcceptedLabs
from tuyere.engine.sensor.labs.training_samples import TrainingSample

GAINS = np.array([1.0, 0.85, 0.7, 0.55, 0.4, 0.3, 0.2, 0.12, 0.07, 0.04, 0.02])
"""Of the exponential averages: from holding the last result to the mean of about a hundred."""

FADING = 1 - 1 / 70
"""A gain is judged on about the last 70 results."""


def held_and_smoothed(reviews: Sequence[LabReview], times: Floats) -> tuple[Floats, Floats]:
    """At each time, the last accepted result and an exponential average of the accepted ones.

    Only the reviews made by then count. The average has the gain that had lately foretold the
    results best, each from what was known at its draw. Both are NaN until a result is accepted.
    """
    averages, chosen = _averages_at(reviews, times)
    return averages[:, 0], averages[np.arange(len(times)), chosen]


def smoothed_as_tuned(reviews: Sequence[LabReview], times: Floats) -> Floats:
    """The average with the one gain that did best on the results known before the first time."""
    past = [review for review in reviews if review.accepted and review.at < times[0]]
    drawn, value = np.array([(review.drawn, review.value) for review in past]).reshape(-1, 2).T
    then, now = np.split(_averages_at(reviews, np.r_[drawn, times])[0], [len(past)])
    return now[:, int(np.nansum(abs(then - value[:, None]), axis=0).argmin())]


def _averages_at(reviews: Sequence[LabReview], times: Floats) -> tuple[Floats, Ints]:
    """At each time, the average at each of `GAINS`, and which of them had lately done best."""
    # A result that arrives the moment it is drawn must not foretell itself.
    instant = {review.at for review in reviews if review.at <= review.drawn}
    averages, losses = _Averages(), np.zeros(len(GAINS))
    since, forecasts, chosen = [-np.inf], [averages.newest], [0]
    for review in sorted(reviews, key=lambda review: review.at):
        if not averages.take(review):
            continue
        errors = abs(forecasts[bisect_right(since, review.drawn) - 1] - review.value)
        if review.accepted and np.isfinite(errors[0]):
            losses = FADING * losses + errors
        since.append(np.nextafter(review.at, np.inf) if review.at in instant else review.at)
        forecasts.append(averages.newest)
        chosen.append(int(losses.argmin()))
    known = np.searchsorted(since, times, "right") - 1
    return np.array(forecasts)[known], np.array(chosen)[known]


def screened(labs: Labs, history: int) -> list[LabReview]:
    """The sensor's screening where no sensor runs, set up on the first `history` results."""
    book = AcceptedLabs(labs.value[:history])
    for lab in np.argsort(labs.due, kind="stable"):
        sample = TrainingSample(labs.drawn[lab], labs.arrived[lab], labs.value[lab], np.empty(0))
        book.enter(sample, None, None)
    return book.reviews


class _Averages:
    """The accepted results in order of drawing, with the average at each gain after each one."""

    def __init__(self) -> None:
        self._results: list[tuple[float, float]] = []
        self._levels: list[Floats] = []

    @property
    def newest(self) -> Floats:
        return self._levels[-1] if self._levels else np.full(len(GAINS), np.nan)

    def take(self, review: LabReview) -> bool:
        """Add or remove a result as the review says, and tell whether that changed anything."""
        result = (review.drawn, review.value)
        first = bisect_left(self._results, (review.drawn, -np.inf))
        end = bisect_right(self._results, (review.drawn, np.inf))
        if review.accepted == (result in self._results[first:end]):
            return False
        if review.accepted:
            self._results.insert(end, result)
        else:
            del self._results[self._results.index(result, first)]
        del self._levels[first:]
        for _, value in self._results[first:]:
            before = self._levels[-1] if self._levels else value
            self._levels.append(GAINS * value + (1 - GAINS) * before)
        return True
