"""Plant and lab faults, put into a record. Each takes the rows and the tags to spoil."""

from dataclasses import replace

import numpy as np

from support.toy import with_labs


def _tags(change):
    def fault(record, rows, tags):
        values = record.values.copy()
        healthy = record.values[: rows.start, tags]
        values[rows, tags] = change(values[rows, tags], healthy, record.time[rows, None])
        return replace(record, values=values)

    return fault


def _results(change):
    def fault(record, rows, tags):
        drawn, value = record.labs.drawn, record.labs.value.copy()
        during = (drawn >= record.time[rows.start]) & (drawn <= record.time[rows.stop - 1])
        value[during] = change(value[during], value[drawn < record.time[rows.start]])
        return with_labs(record, value=value)

    return fault


def _last_digit(healthy):
    moves = np.abs(np.diff(healthy, axis=0))
    return np.where(moves > 0, moves, np.inf).min(axis=0)


def _flickering(values, healthy, time):
    digit = np.random.default_rng(0).integers(-1, 2, values.shape)
    return values[0] + digit * _last_digit(healthy)


def _straight(values, healthy, time):
    return values[0] + (values[-1] - values[0]) * (time - time[0]) / (time[-1] - time[0])


def _swapped(values, healthy, time):
    """As if the first two had like ranges."""
    centre, spread = np.nanmean(healthy, axis=0), np.nanstd(healthy, axis=0)
    order = [1, 0, *range(2, values.shape[1])]
    return centre + spread * ((values - centre) / spread)[:, order]


def _rezeroed(values, healthy, time):
    return values + 3 * np.nanstd(healthy, axis=0) * (np.arange(values.shape[1]) == 0)


def tripped(record, rows, tags):
    """Two tags in three fall far below their range within a few rows, and no sample is drawn."""
    values, cooling = record.values.copy(), np.arange(record.values.shape[1]) % 3 < 2
    low, high = np.nanquantile(values, [0.02, 0.98], axis=0)
    fallen = 1 - np.exp(-np.arange(1, rows.stop - rows.start + 1) / 3)[:, None]
    values[rows] += cooling * 0.99 * fallen * (low - 3 * (high - low) - values[rows])
    drawn = record.labs.drawn
    during = (drawn >= record.time[rows.start]) & (drawn <= record.time[rows.stop - 1])
    return replace(record, values=values, labs=record.labs[~during])


FAULTS = {
    "tags missing": _tags(lambda values, healthy, time: np.nan),
    "tags frozen": _tags(lambda values, healthy, time: values[0]),
    "frozen, last digit flickering": _tags(_flickering),
    "straight lines over an outage": _tags(_straight),
    "two transmitters swapped": _tags(_swapped),
    "a transmitter re-zeroed": _tags(_rezeroed),
    "unit tripped": tripped,
    "analyser stuck": _results(lambda values, before: before[-1]),
    "results of -9999": _results(lambda values, before: -9999),
    "results of 0": _results(lambda values, before: 0),
}
