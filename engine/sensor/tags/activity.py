"""What each tag has been doing: its last value, its last jump, how long it is absent or still."""

from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints

OVERFLOW = 1e30
"""Control systems write the largest float for "no value". Nothing measured comes near this."""
FLICKER_STEPS = 4.0
"""A last digit that flickers by one bends a line by up to this many of its smallest steps."""
FLICKER_SHARE = (0.02, 0.3)
"""Flicker lies between these shares of a signal's usual move, whatever its number of digits."""
_LENGTHS = np.unique(np.geomspace(1, 2**24, 97).round())
"""The bins in which lengths of quiet spells are counted, in rows: four to each doubling."""


def hold(values: Floats, fresh: Bools, before: Floats) -> Floats:
    """Each column held at its last fresh value, and at `before` until the first."""
    if fresh.all():
        return values.copy()
    if not fresh.any():
        return np.tile(before, (len(values), 1))
    held, tags = values.copy(), np.flatnonzero(~fresh.all(axis=0))
    held[:, tags] = np.vstack([before, values])[_last_rows(fresh[:, tags]), tags]
    return held


def _last_rows(event: Bools) -> Ints:
    """Per row and column, the last row with an event, counted from 1; 0 before the first."""
    return np.maximum.accumulate(event * np.arange(1, len(event) + 1)[:, None], axis=0)


def quantiles(values: Floats, *shares: float) -> Floats:
    """Per column, passing over NaN; NaN for a column with nothing else."""
    last = np.maximum(np.isfinite(values).sum(axis=0) - 1, 0)
    rows = np.rint(np.array(shares)[:, None] * last).astype(np.intp)
    return np.take_along_axis(np.sort(values, axis=0), rows, axis=0)


def readable(values: Floats) -> Floats:
    """The values, with NaN for overflow codes."""
    return np.where(np.abs(values) < OVERFLOW, values, np.nan)


def flicker(values: Floats, most_rows: int = 4000) -> Floats:
    """Per column, the size of a move that is mere flicker of the last digit."""
    rows = np.arange(2, len(values), 1 + len(values) // most_rows)
    if not len(rows):
        return np.zeros(values.shape[1])
    now, last, before = (readable(values[rows - back]) for back in range(3))
    move, bend = np.abs(now - last), np.abs(now - 2 * last + before)
    (smallest,) = quantiles(np.where(move > 0, move, np.nan), 0.0)
    (usual,) = quantiles(np.where(move > 0, np.minimum(move, bend), np.nan), 0.85)
    least, most = (share * usual for share in FLICKER_SHARE)
    return np.asarray(np.nan_to_num(np.clip(1.01 * FLICKER_STEPS * smallest, least, most)))


class QuietSpells:
    """Counts each tag's rows since an event, such as a new value, and how long such spells last.

    A spell counts once however long it lasts, so one long outage does not become the norm.
    """

    def __init__(self, tags: int) -> None:
        self.counts: Ints = np.zeros((tags, len(_LENGTHS)), dtype=np.intp)
        self._rows = np.full(tags, np.nan)
        self._began = np.full(tags, np.nan)

    def run(self, time: Floats, event: Bools, counted: Bools) -> tuple[Floats, Floats]:
        """Per row and tag, the rows and the time since its last event; NaN before the first."""
        if event.all() and not self._rows.any():  # a healthy tag's usual rows
            self.counts[:, 0] += counted.sum()
            self._began = np.full(event.shape[1], time[-1])
            return np.zeros(event.shape), np.zeros(event.shape)
        last = _last_rows(event)
        rows = np.arange(1.0, len(time) + 1)[:, None] - np.where(last, last, -self._rows)
        began = np.where(last, time[last - 1], self._began)
        lasted = np.vstack([self._rows, rows[:-1]])
        ended = event & counted[:, None]
        self.counts[:, 0] += (ended & (lasted == 0)).sum(axis=0)
        at = np.flatnonzero(ended & (lasted > 0))
        bins = _LENGTHS[:-1].searchsorted(lasted.ravel()[at] + 1)
        np.add.at(self.counts, (at % event.shape[1], bins), 1)
        self._rows, self._began = rows[-1], began[-1]
        return rows, time[:, None] - began

    def length(self, share: float, spared: int = 0) -> Floats:
        """Per tag, the rows from event to event that this share of its spells stay within.

        The `spared` longest are left out. A tag with no other gives infinity.
        """
        running = self.counts.cumsum(axis=1)
        wanted = np.minimum(np.ceil(share * running[:, -1]), running[:, -1] - spared)
        return np.where(wanted > 0, _LENGTHS[(running >= wanted[:, None]).argmax(axis=1)], np.inf)

    def share_of_rows(self, longer_than: float, up_to: Floats) -> Floats:
        """Per tag, the share of rows spent in long spells, among those no longer than `up_to`."""
        rows = self.counts * _LENGTHS * (up_to[:, None] >= _LENGTHS)
        return np.asarray(rows[:, longer_than < _LENGTHS].sum(axis=1) / rows.sum(axis=1).clip(1))


@dataclass(frozen=True, eq=False)
class Activity:
    """Per row and tag: the last `value`, its `jump` from the row before, and two quiet spells.

    A tag is `absent` while it has no value, and `still` while it stands, flickers or follows a
    straight line. Both are counted in rows; `still_for` is in the clock's units.
    """

    value: Floats
    jump: Floats
    absent: Floats
    still: Floats
    still_for: Floats


class TagActivity:
    """Turns raw rows into `Activity`. How they are cut into calls makes no difference."""

    def __init__(self, flicker: Floats) -> None:
        self.flicker = flicker
        self.absences, self.rests = QuietSpells(len(flicker)), QuietSpells(len(flicker))
        self._value = np.full(len(flicker), np.nan)
        self._jump = np.full(len(flicker), np.nan)

    def rewound(self) -> "TagActivity":
        """One that starts again at the first row, and keeps the spells counted so far."""
        again = TagActivity(self.flicker)
        again.absences.counts, again.rests.counts = self.absences.counts, self.rests.counts
        return again

    def run(self, time: Floats, values: Floats, counted: Bools) -> Activity:
        """Quiet spells that end on `counted` rows add to what is usual."""
        present = np.abs(values) < OVERFLOW
        value = hold(values, present, self._value)
        jump = np.diff(value, axis=0, prepend=self._value[None])
        bend = np.diff(jump, axis=0, prepend=self._jump[None])
        moved = present & ~(np.fmin(np.abs(jump), np.abs(bend)) <= self.flicker)
        self._value, self._jump = value[-1], jump[-1]
        absent, _ = self.absences.run(time, present, counted)
        return Activity(value, jump, absent, *self.rests.run(time, moved, counted))
