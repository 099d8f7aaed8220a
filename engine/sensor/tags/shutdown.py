"""Whether the plant runs: by the engineer's rule, or by the shutdowns found in the history."""

from dataclasses import dataclass

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.record import Plant, Record
from tuyere.engine.sensor.history import History
from tuyere.engine.sensor.tags.activity import hold, quantiles, readable
from tuyere.engine.settings import Running, Settings

SAMPLED_RANGE = (0.03, 0.97)
"""The range of a tag at lab draws leaves out the odd sample drawn at a start-up."""
FAR = 0.75
"""A tag is far from that range when it is beyond it by this share of its width."""
LEAST_STOP = 2.0
"""A shutdown lasts at least this many lab intervals."""
MOST_SAMPLED = 0.15
"""While the plant stands, at most this share of the usual number of samples is drawn."""
UNFAMILIAR_SHARE, UNFAMILIAR_TAGS = 0.3, 3
"""So many tags far from that range at once are no longer a few failed instruments."""
_MOST_ROWS = 20_000
"""Longer histories are thinned to this for the search."""


@dataclass(frozen=True, eq=False)
class SampledRange:
    """Per tag, the values below and above which it is far from where lab samples were drawn."""

    low: Floats
    high: Floats

    @staticmethod
    def of(at_draws: Floats) -> "SampledRange":
        """A tag that hardly ever varied, such as a grade's flag, is never far."""
        low, high = quantiles(at_draws, *SAMPLED_RANGE)
        margin = np.where(high > low, FAR * (high - low), np.inf)
        return SampledRange(low - margin, high + margin)

    def far(self, values: Floats) -> Bools:
        return (values < self.low) | (values > self.high)


def is_unfamiliar(far: Bools) -> Bools:
    """Whether, on each row, so many tags are far off that the plant may have tripped."""
    tags = far.shape[1]
    least = max(UNFAMILIAR_SHARE * tags, min(UNFAMILIAR_TAGS, tags), 1)
    return np.asarray(far.sum(axis=1) >= least)


@dataclass(frozen=True, eq=False)
class Shutdown:
    """The `tags` that stood below their `thresholds` in the history's shutdowns, clearest first.

    A shutdown is a time with no sample, and tags far below where samples are drawn.
    `midpoints` lie halfway between their levels at rest and while running.
    """

    tags: Ints
    thresholds: Floats
    midpoints: Floats

    @staticmethod
    def find(history: History, plant: Plant) -> "Shutdown":
        """With no shutdown in the history, there are no tags."""
        stride = 1 + len(history.time) // _MOST_ROWS
        time, values = history.time[::stride], readable(history.values[::stride])
        values = hold(values, np.isfinite(values), np.full(values.shape[1], np.nan))
        drawn_on = np.maximum(time.searchsorted(history.labs.drawn, "right") - 1, 0)
        sampled = SampledRange.of(values[drawn_on])
        below = (values < sampled.low) & np.array([t.kind == "measured" for t in plant.tags], bool)

        lasted = np.minimum(np.diff(time, append=time[-1]), stride * history.intervals.gap)
        intervals = lasted / history.intervals.interval
        unsampled = below[drawn_on].sum(axis=0) <= MOST_SAMPLED * (intervals @ below)
        stopped = (below & unsampled).sum(axis=1) >= min(2, len(plant.tags))
        after = history.labs.drawn.searchsorted(time)
        stopped &= np.bincount(after, intervals * stopped)[after] >= LEAST_STOP
        if not stopped.any():
            return Shutdown(np.empty(0, dtype=np.intp), np.empty(0), np.empty(0))

        tags = np.flatnonzero(unsampled & (below[stopped].mean(axis=0) > 0.5))
        (rest,) = quantiles(values[stopped][:, tags], 0.5)
        (lowest,) = quantiles(values[drawn_on][:, tags], SAMPLED_RANGE[0])
        midpoints = np.minimum((rest + lowest) / 2, sampled.low[tags])
        wrong = ((values[:, tags] <= midpoints) != stopped[:, None]).mean(axis=0) / stopped.mean()
        # A flow that falls to nothing tells a shutdown best: it does so at once, and in any season.
        order = np.argsort(wrong + np.abs(rest) / np.maximum(np.abs(lowest), np.abs(rest)))
        return Shutdown(tags[order], sampled.low[tags[order]], midpoints[order])

    def holds(self, values: Floats) -> Bools:
        """Whether, on each row, most of these tags are where they stood in a shutdown."""
        return np.asarray(
            2 * (values[:, self.tags] <= self.thresholds).sum(axis=1) > len(self.tags)
        )


def plant_runs(values: Floats, plant: Plant, rule: Running | None, before: bool = True) -> Bools:
    """Whether the plant runs on each row, by the engineer's rule. With no rule it always does.

    While the rule's tag has no value, the state stays as it was: as `before`, on the first rows.
    """
    if rule is None:
        return np.ones(len(values), dtype=bool)
    level = readable(values[:, tag_index(plant, rule.tag)])
    known = np.isfinite(level)
    return np.asarray(np.r_[before, level[known] > rule.threshold][np.cumsum(known)])


def excluded(time: Floats, settings: Settings) -> Bools:
    """Which times lie in a period that the user has excluded."""
    inside = np.zeros(len(time), dtype=bool)
    for start, end in settings.excluded:
        inside |= (time >= start) & (time <= end)
    return inside


def tag_index(plant: Plant, name: str) -> int:
    """The column of the tag that a setting names."""
    names = [tag.name for tag in plant.tags]
    if name not in names:
        raise InputError(f"There is no tag named {name!r}. The tags are: {', '.join(names)}.")
    return names.index(name)


def suggest_running(record: Record, settings: Settings) -> Running | None:
    """A plant-running condition that tells the history's shutdowns, if it had any."""
    shutdown = Shutdown.find(History.of(record, settings), record.plant)
    if not len(shutdown.tags):
        return None
    return Running(record.plant.tags[shutdown.tags[0]].name, float(f"{shutdown.midpoints[0]:.3g}"))
