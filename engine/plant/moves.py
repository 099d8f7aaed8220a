"""A live quality's advised moves, and the log of what was advised and what came of it."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.record import Record
from tuyere.engine.plant.context import ProjectContext
from tuyere.engine.plant.gains import LiveGains
from tuyere.engine.plant.labs import LiveLabs
from tuyere.engine.plant.relearning import Feed
from tuyere.engine.project.config.limits import spec_of
from tuyere.engine.project.store.advice_log import LoggedAdvice
from tuyere.engine.project.store.database import StoreError
from tuyere.engine.sensor.gains.advice import advise_moves
from tuyere.engine.sensor.gains.followup import follow_up, is_new
from tuyere.engine.sensor.gains.model import GainModel
from tuyere.engine.sensor.gains.results import MoveAdvice

Period = Callable[[float, float, Sequence[str] | None], Record]

_MOST_OPEN = 200  # entries that may still lack an outcome: each is closed within hours
_CHECKS_PER_INTERVAL = 4  # looks for an outcome in each lab interval, besides one at each result
_PACE_INTERVALS = 20  # lab intervals before an advice, from which the lab's pace is judged

_log = logging.getLogger(__name__)


class RecentRows:
    """The rows of the last `span`, in arrays with spare room so that a new row copies nothing."""

    def __init__(self, record: Record, span: float) -> None:
        self._record, self._span, self.tags = record, span, record.plant.tags
        self._time, self._values, self._count = record.time, record.values, len(record.time)

    def append(self, time: Floats, values: Floats) -> None:
        if self._count + len(time) > len(self._time):
            kept = self.record()
            self._count, size = len(kept.time), 3 * (len(kept.time) + len(time)) // 2
            self._time = np.resize(kept.time, size)
            self._values = np.resize(kept.values, (size, values.shape[1]))
        rows = slice(self._count, self._count + len(time))
        self._time[rows], self._values[rows], self._count = time, values, rows.stop

    def record(self) -> Record:
        """With the lab results that it was made with."""
        time = self._time[: self._count]
        rows = slice(int(time.searchsorted(time[-1] - self._span)), self._count)
        return replace(self._record, time=time[rows], values=self._values[rows], grade=None)


class MoveAdviser:
    """`advice` is None without handles, and stays the same object until it changes."""

    def __init__(
        self, context: ProjectContext, labs: LiveLabs, gains: LiveGains, period: Period
    ) -> None:
        self._context, self._labs, self._gains, self._period = context, labs, gains, period
        self._name, self._store = labs.name, context.file.quality(labs.name)
        self.advice: MoveAdvice | None = None
        self._open = [e for e in self._store.advice_log(most=_MOST_OPEN) if e.outcome is None]
        self._rows: RecentRows | None = None
        self._rows_for: GainModel | None = None
        self._advised_on: tuple[object, ...] = ()
        self._checked: tuple[float, object] = (-math.inf, None)

    def follow(self, feed: Feed) -> None:
        """Take the quality's new rows."""
        if self._rows and self._rows.tags == feed.plant.tags:
            self._rows.append(feed.time, feed.values)
        else:
            self._rows = None

    def advise(self, shown: Estimates, outage: str, version: int) -> None:
        """Renew the advice for the last of the `shown` rows, and queue it for the log if it is new.

        `outage` says why no advice can be given just now, and completes "because".
        """
        setup = self._context.views[self._name]
        if not setup.handles:
            self.advice, self._rows, self._advised_on = None, None, ()
            return
        model = self._gains.model()
        why = outage or ("" if model else self._gains.why_none)
        given = (why,) if why else (shown, setup, model, self._labs.standing)
        if given != self._advised_on:
            self._advised_on, now = given, self._context.freshness.newest
            try:
                if model and not why:
                    advice = self._advise(model, shown)
                else:
                    advice = MoveAdvice.refusal(now, why)
            except Exception as error:  # the estimates and alarms go on without advice
                if not isinstance(error, InputError):
                    _log.exception("%s: no advice could be worked out", self._name)
                advice = MoveAdvice.refusal(now, f"of a fault: {error}")
            self.advice = advice
            self._keep(advice, version)

    def close_entries(self, interval: float) -> None:
        """Queue the outcome of each logged advice that can now be told. `interval` is the lab's."""
        newest, (checked, standing) = self._context.freshness.newest, self._checked
        due = newest >= checked + interval / _CHECKS_PER_INTERVAL
        if not self._open or not (due or standing is not self._labs.standing):
            return
        self._checked = newest, self._labs.standing
        names = list({name for entry in self._open for name in entry.moves})
        try:
            recent = self._period(self._open[0].time - _PACE_INTERVALS * interval, newest, names)
        except StoreError:
            _log.warning("%s: the advice cannot be followed up yet", self._name, exc_info=True)
            return
        judged = [replace(entry, outcome=follow_up(entry.advice, recent)) for entry in self._open]
        for entry in judged:
            if entry.outcome:
                self._store.put_advice(entry)
        self._open = [entry for entry in judged if entry.outcome is None]

    def _advise(self, model: GainModel, shown: Estimates) -> MoveAdvice:
        setup, newest = self._context.views[self._name], self._context.freshness.newest
        spec, start = spec_of(setup.specs, self._context.grades.at(newest)), newest - model.memory
        limits = spec.low, spec.high
        goal = spec.target if setup.goal is None and limits == (None, None) else setup.goal
        if goal is not None and spec.breach(goal):
            return MoveAdvice.refusal(newest, f"the goal of {goal:g} is outside the present limits")
        if self._rows is None or self._rows_for is not model:
            self._rows = RecentRows(self._period(start, math.inf, None), model.memory)
            self._rows_for = model
        recent = replace(self._rows.record(), labs=self._labs.in_use(start, newest))
        return advise_moves(model, recent, shown[-1:], setup.handles, goal, limits)

    def _keep(self, advice: MoveAdvice, version: int) -> None:
        if is_new(advice, self._open[-1].advice if self._open else None):
            entry = LoggedAdvice.of(advice, version)
            self._open = [*(each for each in self._open if each.time != entry.time), entry]
            self._store.put_advice(entry)
