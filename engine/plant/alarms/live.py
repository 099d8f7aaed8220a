"""One quality's alarms in a running project: their saving, and the operator's answers to them."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.plant.alarms.conditions import AlarmEvaluator
from tuyere.engine.plant.context import ProjectContext
from tuyere.engine.plant.labs import LiveLabs
from tuyere.engine.project.config.alarms import AlarmType, MonitorState

LONGEST_SHELF = 24 * 3600.0  # seconds: a shelved alarm comes back within a day's shifts

_log = logging.getLogger(__name__)


class LiveAlarms:
    """New rows go to the `evaluator`. An answer is on the disk when its method returns."""

    def __init__(self, context: ProjectContext, labs: LiveLabs) -> None:
        self._context, self._labs, self._name = context, labs, labs.name
        self._store = context.file.quality(labs.name)
        self._saved = self._store.get("monitor", MonitorState, MonitorState())
        self.evaluator = AlarmEvaluator(self._saved)

    def check(self, real_time: float, failure: str, running: bool) -> None:
        """Follow the alarms that need no new row, and queue all changes for the file."""
        freshness, evaluator = self._context.freshness, self.evaluator
        standing = evaluator.alarms[AlarmType.STALE].active and bool(freshness.stale)
        holds = freshness.lasting or standing  # in a shutdown too: its end would go unseen
        evaluator.observe(AlarmType.STALE, freshness.now, holds, detail=freshness.stale)
        if failure:
            evaluator.observe(AlarmType.BAD, freshness.now, holds=True, detail=failure)
        if failure or holds:
            evaluator.observe(AlarmType.EARLY, freshness.now, holds=False)
        evaluator.expire(freshness.now, real_time)
        self.check_labs(running)
        self._queue()

    def check_labs(self, running: bool) -> None:
        self._labs.update_listing()
        context, specs = self._context, self._context.views[self._name].specs
        now, standing = context.freshness.now, self._labs.standing
        self.evaluator.check_labs(now, standing, specs, context.grades, context.clock, running)

    def acknowledge(self, kind: AlarmType) -> None:
        if not self.evaluator.alarms[kind].acknowledged:
            with self._entry(f"Acknowledged: {kind.label}") as now:
                self.evaluator.acknowledge(kind, now)

    def shelve(self, kind: AlarmType, seconds: float) -> None:
        """Keep an alarm quiet for so much real time."""
        if not 0 < seconds <= LONGEST_SHELF:
            raise InputError("An alarm can be shelved for up to 24 hours.")
        span = f"for {Clock().span(seconds)}"
        with self._entry(f"Shelved {span}: {kind.label}") as now:
            self.evaluator.shelve(kind, now, self._context.real_time() + seconds, span)

    def unshelve(self, kind: AlarmType) -> None:
        with self._entry(f"Unshelved: {kind.label}") as now:
            self.evaluator.unshelve(kind, now)

    def _queue(self) -> None:
        events = self.evaluator.take_events()
        for event in events:
            _log.info("%s: %s %s. %s", self._name, event.kind.label, event.change, event.detail)
        self._store.add_events(events)
        if self.evaluator.state != self._saved:
            self._saved = self.evaluator.state
            self._store.put("monitor", self._saved)

    @contextmanager
    def _entry(self, text: str) -> Iterator[float]:
        """An entry that changes an alarm, at the time given to the block."""
        state = self.evaluator.state
        try:
            with self._context.entry(text, self._name):
                yield self._context.freshness.now
                self._queue()
        except BaseException:
            self.evaluator, self._saved = AlarmEvaluator(state), state
            raise
