"""Judges each tag against its own past and against the others, and says how far off it may be."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.record import Plant
from tuyere.engine.core.spacing import SamplingIntervals
from tuyere.engine.sensor.tags.activity import Activity, hold
from tuyere.engine.sensor.tags.calculated import InheritedFaults
from tuyere.engine.sensor.tags.filters import FilterCascade
from tuyere.engine.sensor.tags.norms import RecentMoves, TagNorms

RANGE_MARGIN = 0.2
"""A tag is out of range this share of its range beyond it."""
END_MARGIN = 0.01
"""Within this share of its range from either end, a still tag is shut off or wide open."""


class Fault(IntEnum):
    """What is wrong with a tag. From `SPIKING` on, the tag is lost: its value is not used."""

    NONE = 0
    OUT_OF_RANGE = 1
    DISAGREES = 2
    STEPPED = 3
    SPIKING = 4
    IMPLAUSIBLE = 5
    FROZEN = 6
    STRAIGHT = 7
    MISSING = 8
    FAULTY_INPUT = 9


@dataclass(frozen=True, eq=False)
class JudgedTags:
    """Per row and tag: the value to use, its `Fault`, and the time since when it has had that.

    `unseen` is the standard deviation of what a lost tag may have done meanwhile. `doubt` is how
    far a value that is still used may be off. Both are in the tag's units.
    """

    value: Floats
    fault: Ints
    since: Floats
    unseen: Floats
    doubt: Floats


class TagHealth:
    """Judges rows as they come. A lost tag follows its partners from its last good value."""

    def __init__(
        self, plant: Plant, norms: TagNorms, flicker: Floats, intervals: SamplingIntervals
    ) -> None:
        tags, kinds = len(plant.tags), np.array([tag.kind for tag in plant.tags], dtype=str)
        measured, self._has_range = kinds == "measured", kinds != "flag"
        calculated = np.array([bool(tag.formula) for tag in plant.tags], dtype=bool)
        self._instruments = int((measured & ~calculated).sum())
        self._inherited = InheritedFaults(plant) if calculated.any() else None
        self._flicker, self._intervals = flicker, intervals
        self._good = self._used = np.nan_to_num(norms.centre)
        self._moves, self._steps = RecentMoves(intervals), RecentMoves(intervals)
        self._settling = FilterCascade(np.array([intervals.interval / 2]))
        self._outside = np.zeros(tags, dtype=bool)
        self._fault = np.zeros(tags, dtype=np.intp)
        self._since = self._stepped = np.zeros(tags)
        self._known_at = np.full(tags, -np.inf)
        self.renew(norms)

    def renew(self, norms: TagNorms) -> None:
        """Judge by these norms from the next row on."""
        self.norms = norms
        ranged = self._has_range & (norms.high > norms.low)
        self._span = np.where(ranged, norms.high - norms.low, np.inf)
        self._own_part = self._used - norms.partners.explain(self._good)

    def judge(self, time: Floats, read: Floats, activity: Activity, wild: Bools) -> JudgedTags:
        """`read` are the raw rows, and `wild` marks the values in them that are refused."""
        norms = self.norms
        beyond = np.maximum(norms.low - activity.value, activity.value - norms.high)
        fault = self._own_faults(activity, beyond > RANGE_MARGIN * self._span)
        fault[wild] = Fault.IMPLAUSIBLE
        if self._inherited is not None:
            fault[self._inherited.run(time, read, fault >= Fault.SPIKING)] = Fault.FAULTY_INPUT
        lost = fault >= Fault.SPIKING
        bounded = np.clip(activity.value, *norms.usable)
        usable = ~lost & np.isfinite(bounded)
        good = hold(bounded, usable, self._good)
        value = self._fill_in(good, usable)

        still = fault == Fault.FROZEN
        if still.any():
            fault[still & (np.abs(activity.value - good) > 3 * self._flicker)] = Fault.STRAIGHT
        silent_for = np.where(still, activity.still_for, 0.0)
        doubt = self._doubt(time, value, activity.jump, beyond, fault)
        changed = fault != np.vstack([self._fault, fault[:-1]])
        since = hold(time[:, None] - silent_for, changed, self._since)
        self._fault, self._since = fault[-1], since[-1]
        return JudgedTags(value, fault, since, self._unseen(time, lost, silent_for), doubt)

    def _fill_in(self, good: Floats, usable: Bools) -> Floats:
        """The last good values, with each lost tag moved as its partners have moved since."""
        norms, value = self.norms, good
        if usable.all():
            self._own_part = good[-1] - norms.partners.explain(good[-1])
        else:
            explained = norms.partners.explain(good)
            own_part = hold(good - explained, usable, self._own_part)
            low, high = np.fmin(norms.low, good), np.fmax(norms.high, good)
            filled = np.clip(explained + own_part, low, high)
            value = np.where(usable | ~norms.partners.slopes.any(axis=0), good, filled)
            self._own_part = own_part[-1]
        self._good, self._used = good[-1], value[-1]
        return value

    def _own_faults(self, activity: Activity, outside: Bools) -> Ints:
        """The faults that show in a tag alone."""
        norms, value = self.norms, activity.value
        was_outside = np.vstack([self._outside, outside[:-1]])
        self._outside = outside[-1]
        margin = END_MARGIN * (norms.high - norms.low)
        at_an_end = (value <= norms.low + margin) | (value >= norms.high - margin) | (value == 0)
        rested = np.minimum(activity.still, activity.still_for / self._intervals.step + 0.5)
        overdue = (rested >= norms.frozen_after) & ~at_an_end
        together = overdue.sum(axis=1, keepdims=True) >= max(self._instruments / 2, 2)

        fault = np.zeros(value.shape, dtype=np.intp)
        fault[outside] = Fault.OUT_OF_RANGE
        fault[outside & ~was_outside & (np.abs(activity.jump) > norms.spike)] = Fault.SPIKING
        fault[overdue & (together | ~norms.stepwise)] = Fault.FROZEN
        fault[(value < norms.floor) | (value > norms.ceiling)] = Fault.IMPLAUSIBLE
        fault[~(activity.absent <= norms.missing_after)] = Fault.MISSING
        return fault

    def _doubt(
        self, time: Floats, value: Floats, jump: Floats, beyond: Floats, fault: Ints
    ) -> Floats:
        """The part of each tag's recent move that is in doubt. Its cause is marked in `fault`.

        That is a step such as the tag never makes, a move that its partners do not share, or the
        way beyond its range. It fades as lab results take over.
        """
        norms, lost = self.norms, fault >= Fault.SPIKING
        # A spike is a step if the tag stays there. The jump on coming back from a loss is none.
        back = np.vstack([self._fault, fault[:-1]]) > Fault.SPIKING
        steps = np.where((np.abs(jump) > norms.step) & (fault <= Fault.SPIKING) & ~back, jump, 0.0)
        stepped = np.broadcast_to(self._stepped, steps.shape)
        if steps.any():
            stepped = np.vstack([self._stepped, steps]).cumsum(axis=0)[1:]
        self._stepped = stepped[-1]

        move = self._moves.run(time, value)
        apart = np.abs(move - norms.partners.explain(move))
        own = np.where(lost, 0.0, np.minimum(np.abs(move), apart))
        step = np.minimum(np.abs(self._steps.run(time, stepped)), own)
        disagreement = np.where(own > norms.disagreement, own, 0.0)
        has_partners = norms.partners.slopes.any(axis=0)
        fault[(fault == Fault.NONE) & (step > norms.step / 4)] = Fault.STEPPED
        fault[(fault == Fault.NONE) & (disagreement > 0) & has_partners] = Fault.DISAGREES
        out = np.where(beyond > RANGE_MARGIN * self._span, np.minimum(beyond, np.abs(move)), 0.0)
        doubt = np.maximum(np.maximum(step, disagreement * has_partners), out)
        return np.where((fault > Fault.NONE) & ~lost, doubt, 0.0)

    def _unseen(self, time: Floats, lost: Bools, silent_for: Floats) -> Floats:
        """A lost tag may change as much as it usually does in that time, less what partners show.

        Once it is back, what it did meanwhile is still on its way through the plant.
        """
        norms, now = self.norms, np.broadcast_to(time[:, None], lost.shape)
        known_at = hold(now, ~lost, self._known_at)
        self._known_at = known_at[-1]
        unseen = np.zeros(lost.shape)
        for tag in np.flatnonzero(lost.any(axis=0)):
            unknown_for = np.maximum(time - known_at[:, tag], silent_for[:, tag])
            variance = np.r_[0.0, norms.usual_change[:, tag] ** 2]
            unseen[:, tag] = np.sqrt(np.interp(unknown_for, np.r_[0.0, norms.spans], variance))
        if lost.any():
            unseen *= np.where(norms.partners.any_of(lost), 1.0, norms.unexplained)
        return np.maximum(unseen, self._settling.run(time, unseen)[:, :, 1])
