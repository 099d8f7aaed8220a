"""The history: the first part of a record, from which the sensor learns before it estimates."""

from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Floats, Texts
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.record import Labs, Record
from tuyere.engine.core.spacing import SamplingIntervals
from tuyere.engine.settings import Settings

LEAST_LABS = 5
"""The fewest results that must have arrived by the history's end."""

MOST_TRIAL_LABS = 300
"""At most this many of the history's last results, and half of all, are predicted as a trial."""


@dataclass(frozen=True, eq=False)
class History:
    """The rows up to `end` and the `labs` that had arrived by then.

    From `trial_start` on the sensor predicts those results unseen, so that its weights and band
    rest on real errors from the first estimate shown.
    """

    end: float
    trial_start: float
    time: Floats
    values: Floats
    labs: Labs
    intervals: SamplingIntervals
    grade: Texts | None

    @staticmethod
    def of(record: Record, settings: Settings, end: float | None = None) -> "History":
        end = history_end(record, settings) if end is None else end
        rows = int(record.time.searchsorted(end, "right"))
        labs = record.labs[record.labs.due <= np.nextafter(end, np.inf)]
        labs = labs[labs.drawn >= record.time[0]] if rows else Labs()
        if len(labs) < LEAST_LABS:
            raise too_few(len(labs))
        _check_bounds(labs.value, settings)
        intervals = SamplingIntervals.of(record.time[:rows], labs.drawn, record.plant.delay)
        first = max(len(labs) - min(MOST_TRIAL_LABS, len(labs) // 2), LEAST_LABS)
        trial_start = float(np.sort(labs.due)[first - 1])
        grade = None if record.grade is None else record.grade[:rows]
        time, values = record.time[:rows], record.values[:rows]
        return History(end, trial_start, time, values, labs, intervals, grade)


def history_end(record: Record, settings: Settings) -> float:
    """The draw time of the history's last lab result."""
    labs = len(record.labs)
    count = settings.history_size(labs)
    if count > labs:
        raise InputError(f"The history is to hold {count} lab results, but there are only {labs}.")
    if count < LEAST_LABS:
        raise too_few(max(count, 0))
    return float(record.labs.drawn[count - 1])


def _check_bounds(results: Floats, settings: Settings) -> None:
    low, high = settings.possible
    if np.mean((results < low) | (results > high)) > 0.5:
        raise InputError(
            f"Most lab results lie outside the bounds {low:g} to {high:g}: their median is "
            f"{np.median(results):g}. Give the bounds in the results' unit."
        )


def too_few(count: int) -> InputError:
    return InputError(
        f"Too few lab results: {count} usable by the end of the history, and at least {LEAST_LABS} "
        "are needed. Use a longer record, a larger history share or a shorter lab delay."
    )
