"""One quality while live: its estimates, lab results and alarms, and the entries made on them."""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates, LabReview
from tuyere.engine.core.lab_results import (
    LabEvent,
    LabResult,
    LabStanding,
    Overruled,
    Reinstated,
    Withdrawn,
)
from tuyere.engine.core.record import Record
from tuyere.engine.plant.alarms.advice import advice_given_alarms, advise
from tuyere.engine.plant.alarms.conditions import AlarmEvaluator
from tuyere.engine.plant.context import ProjectContext
from tuyere.engine.plant.labs import LiveLabs, just_after, question
from tuyere.engine.plant.relearning import Relearning
from tuyere.engine.plant.snapshot import Snapshot
from tuyere.engine.plant.sources.base import Batch
from tuyere.engine.project.config.alarms import AlarmEvent, AlarmRules, AlarmType, MonitorState
from tuyere.engine.project.config.limits import Spec, normal_score
from tuyere.engine.project.config.setup import (
    Setup,
    changes,
    checked,
    history_among_rows,
    history_pace,
    in_words,
)
from tuyere.engine.project.store.journal import LabJournal, twin_of, typed_events
from tuyere.engine.project.store.trend import Trend, at_draws, with_results
from tuyere.engine.sensor.forecast.explain import EstimateDetail
from tuyere.engine.sensor.priority import PRIORITY
from tuyere.engine.sensor.sensor import Sensor
from tuyere.engine.sensor.tags.shutdown import plant_runs
from tuyere.engine.settings import Settings

RECENT_ROWS = 10_080
"""The rows of a snapshot's trend: a week of minutes. Older ones are read from the file."""
LONGEST_SHELF = 24 * 3600.0  # seconds: a shelved alarm comes back within a day's shifts

_log = logging.getLogger(__name__)


class LiveSensor:
    """Runs a `sensor` that stands at the end of the stored `record`, within a `LiveProject`."""

    def __init__(
        self, context: ProjectContext, record: Record, journal: LabJournal, sensor: Sensor
    ) -> None:
        self.plant, self.results = record.plant, LiveLabs(context, journal)
        self._context, self._store, self._sensor = context, context.file, sensor
        self._saved_alarms = self._store.get("monitor", MonitorState)
        self._alarms = AlarmEvaluator(self._saved_alarms)
        self._trend = self._store.trend(-math.inf, math.inf, RECENT_ROWS)
        self._pace = history_pace(record, self.setup.history_end)
        self._advice = advise(self._trend, self._pace)
        self._running = bool(plant_runs(record.values, self.plant, self.setup.settings.running)[-1])
        self._relearning: Relearning | None = None
        self._applied_by = self.notice = ""
        self._check_labs()

    @property
    def setup(self) -> Setup:
        return self._context.setup

    # The project's step

    def take(self, batch: Batch, real_time: float) -> Estimates | None:
        """Estimate the batch's rows, and queue them for the file."""
        self._finish_apply()
        if not (self.results.take(batch.labs, batch.time, self._pace.interval) or len(batch.time)):
            return None
        PRIORITY.claim()
        fresh = self._feed(batch)
        shown = batch.time > self.setup.history_end  # a repeat of its last stamp is history too
        grade = None if batch.grade is None else batch.grade[shown]
        rows = Trend.judge(fresh, self.setup.specs, grade)
        self._store.add_trend(rows, real_time)
        self._trend = Trend.join([self._trend, rows])
        errors = [error for review in fresh.reviews if (error := self._review(review))]
        self._trend = self._trend[-RECENT_ROWS:]
        running = plant_runs(batch.values, self.plant, self.setup.settings.running, self._running)
        self._running = bool(running[-1]) if len(running) else self._running
        self._alarms.scan(rows, running[shown], errors, self.setup.rules)
        self._advice = advise(self._trend, self._pace)
        return fresh or None

    def check_alarms(self, real_time: float) -> None:
        """Follow the alarms that need no new row, and queue all changes for the file."""
        freshness = self._context.freshness
        standing = self._alarms.alarms[AlarmType.STALE].active and bool(freshness.stale)
        holds = freshness.lasting or standing  # in a shutdown too: its end would go unseen
        self._alarms.observe(AlarmType.STALE, freshness.now, holds, detail=freshness.stale)
        self._alarms.expire(freshness.now, real_time)
        self._check_labs()
        self._queue_alarms()

    def results_to_publish(self, fresh: Estimates | None) -> Estimates | None:
        """A row, as shown at its draw, for each changed lab result that is not in `fresh`."""
        changed, holds_for = self.results.take_unpublished(fresh), self._context.holds_for
        rows = [at_draws(self._shown_at(lab.drawn), [lab], holds_for) for lab in changed]
        return Estimates.join(rows) if rows else None

    def snapshot(
        self,
        fresh: Estimates | None,
        results: Estimates | None,
        notices: tuple[str, ...],
        unsaved: str,
        outputs_held: str,
        behind: bool,
    ) -> Snapshot:
        freshness, alarms = self._context.freshness, self._alarms.state.alarms
        in_service = self._running and not freshness.stale
        return Snapshot(
            plant=self.plant,
            setup=self.setup,
            trend=self._trend,
            fresh=fresh,
            results=results,
            labs=self.results.recent,
            alarms=alarms,
            now=freshness.now,
            age=freshness.age,
            stale=freshness.stale,
            running=self._running,
            grade=self._context.grades.at(math.inf),
            advice=advice_given_alarms(self._advice, alarms).value if in_service else "",
            notices=tuple(filter(None, (*notices, self.notice))),
            outputs_held=outputs_held,
            unsaved=unsaved,
            applying=self._relearning.share if self._relearning else None,
            behind=behind,
        )

    def close(self) -> None:
        self._cancel_apply()
        self._sensor.close()

    # Entries

    def question_lab(self, value: float, drawn: float) -> str | None:
        """What to ask, if anything, before a result is entered, because its value is unusual."""
        self.results.typed(0, value, drawn)
        used = [r for r in self.results.recent if r.accepted is not False and not r.withdrawn]
        return question(value, self._shown_at(drawn), np.array([lab.value for lab in used]))

    def twin_lab(self, value: float, drawn: float, correcting: int = 0) -> LabResult | None:
        """The result of the same draw time that this one would replace, unless it is a repeat."""
        twin = twin_of(self.results.journal, self.results.typed(correcting, value, drawn))
        return twin if twin and not twin.withdrawn and (correcting or twin.value != value) else None

    def enter_lab(self, value: float, drawn: float, repeat: bool = False) -> int:
        """Take a typed result, and give its id. Unless a `repeat`, it corrects one of that time."""
        typed = self.results.typed(0, value, drawn)
        twin = None if repeat else twin_of(self.results.journal, typed)
        events = typed_events(self.results.journal, typed, self._next_row, repeat)
        self._lab_entry(f"Entered {self._name(typed)}{' as a repeat' * repeat}", events)
        return (twin or events[-1]).id

    def correct_lab(self, id: int, value: float, drawn: float, repeat: bool = False) -> None:
        """Change a result's value or draw time. `repeat` is as for `enter_lab`."""
        old, typed = self.results.journal.result(id), self.results.typed(id, value, drawn)
        events = typed_events(self.results.journal, typed, self._next_row, repeat)
        self._lab_entry(f"Corrected {self._name(old)} to {self._name(typed)}", events)

    def withdraw_lab(self, id: int) -> None:
        """Stop using a result. It stays on record, marked as withdrawn."""
        lab = self.results.journal.result(id)
        self._lab_entry(f"Withdrew {self._name(lab)}", [Withdrawn(id, self._next_row)])

    def judge_lab(self, id: int, accept: bool) -> None:
        """Overrule the sensor's screening of a result. To accept it is also to reinstate it."""
        lab, at = self.results.journal.result(id), self._next_row
        event = Reinstated(id, at) if accept and lab.withdrawn else Overruled(id, at, accept)
        self._lab_entry(f"{'Accepted' if accept else 'Rejected'} {self._name(lab)}", [event])

    def acknowledge(self, kind: AlarmType) -> None:
        if not self._alarms.alarms[kind].acknowledged:
            with self._alarm_entry(f"Acknowledged: {kind.label}") as now:
                self._alarms.acknowledge(kind, now)

    def shelve(self, kind: AlarmType, seconds: float) -> None:
        """Keep an alarm quiet for so much real time."""
        if not 0 < seconds <= LONGEST_SHELF:
            raise InputError("An alarm can be shelved for up to 24 hours.")
        span = f"for {Clock().span(seconds)}"
        with self._alarm_entry(f"Shelved {span}: {kind.label}") as now:
            self._alarms.shelve(kind, now, self._context.real_time() + seconds, span)

    def unshelve(self, kind: AlarmType) -> None:
        with self._alarm_entry(f"Unshelved: {kind.label}") as now:
            self._alarms.unshelve(kind, now)

    def set_specs(self, specs: Sequence[Spec]) -> None:
        """New limits, from the next row on."""
        old, new = self.setup.specs, tuple(specs)
        gone = in_words(tuple(spec for spec in old if spec not in new))
        come = in_words(tuple(spec for spec in new if spec not in old))
        if set(new) != set(old):
            with self._context.entry(f"Changed the limits from {gone} to {come}"):
                self._context.change_setup(replace(self.setup, specs=new))

    def set_rules(self, rules: AlarmRules) -> None:
        if rules != self.setup.rules:
            with self._context.entry(f"Changed the alarms: {changes(self.setup.rules, rules)}"):
                self._context.change_setup(replace(self.setup, rules=rules))

    def apply(self, settings: Settings) -> None:
        """Learn again with these model settings, and change over in a later step.

        The old model estimates meanwhile, and past estimates stay as they were shown. Verdicts
        are left as they are: `judge_lab` makes them.
        """
        old = self.setup.settings
        if settings.reading != old.reading:
            raise InputError("A live sensor keeps its columns and lab delay. Set up a new one.")
        self._cancel_apply()
        new = checked(replace(settings, verdicts=old.verdicts), self.plant)
        if new != old:
            record, end = self.record(), self.setup.history_end
            if new.train != old.train:
                end = history_among_rows(record, new)
                new = replace(new, train=int(np.sum(record.labs.drawn <= end)))
            setup = replace(self.setup, settings=new, history_end=end)
            self._applied_by = self._context.author
            self._relearning = Relearning(
                record, setup.with_verdicts(self.results.journal.verdicts)
            )

    # Queries

    def labs(self) -> list[LabStanding]:
        """All lab results, withdrawn ones too, in order of drawing."""
        return self.results.journal.by_draw()

    def record(self) -> Record:
        """All rows so far, and every version of every lab result, withdrawn ones too."""
        self._store.database.commit()
        return self._store.record(self.results.journal.labs)

    def settings_for_record(self) -> Settings:
        """The settings with which `predict` gives the live estimates from `record()`."""
        journal = self.results.journal
        history = int(np.sum(journal.labs.drawn <= self.setup.history_end))
        return replace(self.setup.with_verdicts(journal.verdicts).settings, train=history)

    def shown(self, start: float = -math.inf, end: float = math.inf) -> Trend:
        """The rows of any period, as they were shown."""
        return self._store.trend(start, end)

    def estimates(self, after: float, until: float = math.inf) -> Estimates:
        """The stored rows of a period as they were shown, with the lab results as they now stand.

        A result drawn between rows has a row of its own.
        """
        first = max(after, self.setup.history_end)
        labs = [lab for lab in self.labs() if first < lab.drawn <= until and not lab.withdrawn]
        last, later = self._store.trend(-math.inf, after, 1), math.nextafter(after, math.inf)
        shown = Trend.join([last, self._store.trend(later, until)]).estimates
        rows = with_results(shown, labs, self._context.holds_for)
        return rows[rows.time > after]

    def alarm_history(self, most: int = 500) -> tuple[AlarmEvent, ...]:
        """Newest first."""
        return self._store.events(most)

    def moment(self, at: float | None = None) -> EstimateDetail:
        """The sensor as it stood on a recent row, by default the newest."""
        return self._sensor.moment(at)

    def _feed(self, rows: Batch) -> Estimates:
        """Give the sensor these rows, and whatever is new in the journal."""
        labs, verdicts = self.results.journal.take_untold()

        def feed(sensor: Sensor) -> Estimates:
            return sensor.extend(rows.time, rows.values, labs, verdicts, rows.grade)

        if self._relearning:
            self._relearning.follow(feed)
        return feed(self._sensor)

    def _review(self, review: LabReview) -> tuple[float, float] | None:
        """Journal the sensor's screening of a result, and give its error for the drift alarm."""
        shown = self._shown_at(review.drawn)
        estimate = float(shown.estimate[0]) if len(shown) else None
        self.results.write(self.results.journal.screened(review, estimate))
        if not (review.accepted and len(shown)):
            return None
        return review.at, float(normal_score(shown, np.array([review.value]))[0])

    def _shown_at(self, time: float) -> Estimates:
        """The row that stood on the screen at `time`, or no row."""
        row = int(np.searchsorted(self._trend.estimates.time, time, side="right"))
        trend = self._trend[row - 1 : row] if row else self._store.trend(-math.inf, time, 1)
        return trend.estimates

    def _check_labs(self) -> None:
        self.results.update_listing()
        context, standing = self._context, self.results.standing
        self._alarms.check_labs(
            context.freshness.now,
            standing,
            self.setup.specs,
            context.grades,
            context.clock,
            self._running,
        )

    def _queue_alarms(self) -> None:
        events = self._alarms.take_events()
        for event in events:
            _log.info(
                "%s: %s %s. %s", self.plant.target, event.kind.label, event.change, event.detail
            )
        self._store.add_events(events)
        if self._alarms.state != self._saved_alarms:
            self._saved_alarms = self._alarms.state
            self._store.put("monitor", self._saved_alarms)

    @contextmanager
    def _alarm_entry(self, text: str) -> Iterator[float]:
        """An entry that changes an alarm, at the time given to the block."""
        state = self._alarms.state
        try:
            with self._context.entry(text):
                yield self._context.freshness.now
                self._queue_alarms()
        except BaseException:
            self._alarms, self._saved_alarms = AlarmEvaluator(state), state
            raise

    def _lab_entry(self, text: str, events: Sequence[LabEvent]) -> None:
        if events:
            self.results.enter(text, events)
            self._feed(Batch.empty(self.plant))

    @property
    def _next_row(self) -> float:
        """The time from which an entry holds."""
        return just_after(self._context.freshness.newest)

    def _name(self, lab: LabResult) -> str:
        return f"lab result {lab.value:.10g} drawn {self.plant.clock.label(lab.drawn)}"

    def _finish_apply(self) -> None:
        if self._relearning is None:
            return
        try:
            sensor = self._relearning.finished()
        except Exception as error:  # whatever is wrong with the new settings, the old ones work
            _log.exception("Learning with new settings failed")
            self._relearning, self.notice = None, f"The settings were not applied: {error}"
            self._context.log(self.notice)
            return
        if sensor is not None:
            new, old = self._relearning.setup, self.setup.settings
            settings = replace(new.settings, verdicts=old.verdicts)
            self._context.change_setup(
                replace(self.setup, settings=settings, history_end=new.history_end)
            )
            self._context.log(f"Applied settings: {changes(old, settings)}", self._applied_by)
            self._sensor.close()
            self._sensor, self._relearning = sensor, None

    def _cancel_apply(self) -> None:
        if self._relearning:
            self._relearning.cancel()
        self._relearning, self.notice = None, ""
