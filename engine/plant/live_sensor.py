"""The loop of a live sensor: poll, estimate, alarm, store, publish."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats
from tuyere.engine.core.estimates import Estimates, LabReview
from tuyere.engine.core.lab_results import (
    Corrected,
    LabEvent,
    LabResult,
    LabStanding,
    Reinstated,
    Reported,
    Withdrawn,
)
from tuyere.engine.core.record import Labs, Record
from tuyere.engine.plant.alarms.advice import advise, heeding
from tuyere.engine.plant.alarms.conditions import AlarmEvaluator
from tuyere.engine.plant.freshness import Freshness
from tuyere.engine.plant.labs import first_seen, just_after, results_of
from tuyere.engine.plant.outputs.opening import open_outputs
from tuyere.engine.plant.rebuild import Rebuild
from tuyere.engine.plant.snapshot import Snapshot
from tuyere.engine.plant.sources.base import Batch
from tuyere.engine.plant.sources.lab_file import LabFile
from tuyere.engine.plant.sources.opening import open_source
from tuyere.engine.project.config.alarms import AlarmType, MonitorState
from tuyere.engine.project.config.connection import Connection, Replay
from tuyere.engine.project.config.limits import GradeLog, normal_score
from tuyere.engine.project.config.setup import (
    Setup,
    changes,
    history_pace,
    lab_file_followed,
)
from tuyere.engine.project.store.database import StoreError
from tuyere.engine.project.store.journal import LabJournal
from tuyere.engine.project.store.matching import lab_file_events, source_events
from tuyere.engine.project.store.tables import Store
from tuyere.engine.project.store.trend import Trend, at_draws, with_results
from tuyere.engine.sensor.priority import PRIORITY
from tuyere.engine.sensor.sensor import Sensor

RECENT_ROWS = 10_080
"""The rows of a snapshot's trend: a week of minutes. Older ones are read from the file."""
_RECENT_LABS = 1000
_RETRY_EVERY = 5.0  # seconds
_OVERFLOW = 1e30  # beyond are the codes that control systems give for no value


class LiveSensor:
    """Runs a sensor that stands at the end of the stored `record`. `Session` adds the operator."""

    def __init__(
        self,
        store: Store,
        setup: Setup,
        record: Record,
        journal: LabJournal,
        sensor: Sensor,
        password: str | None,
        real_time: Callable[[], float],
    ) -> None:
        self.plant = record.plant
        self.setup = setup
        self._store = store
        self._sensor = sensor
        self._real_time = real_time
        self._first_row = float(record.time[0])
        self._journal = journal
        self._unpublished: dict[int, LabStanding | None] = {}  # as each was last published
        self._in_lab_file: list[LabResult] = []
        self._saved_state = store.get("monitor", MonitorState)
        self._monitor = AlarmEvaluator(self._saved_state)
        self._trend = store.trend(-math.inf, math.inf, RECENT_ROWS)
        self._pace = history_pace(record, setup.history_end)
        self._advice = advise(self._trend, self._pace)
        self._grades = GradeLog(record.time, record.grade)
        self._running = True
        self._follow_running(record.values)
        self._rebuild: Rebuild | None = None
        self._apply_failure = self._unsaved = ""
        self._tried = 0.0
        self._wires = ExitStack()
        self._wire(setup.connection, record, password, store.why_outputs_are_held(setup.connection))
        self._list_labs()
        self._check_labs()

    def step(self) -> Snapshot:
        """Take in whatever is new. Call it several times a second, and at once while `behind`."""
        self._finish_apply()
        if self._lab_file and (content := self._lab_file.poll()) is not None:
            self._in_lab_file, self._lab_file_due = content, -math.inf
        batch = self._source.poll()
        real_time = self._real_time()
        fresh = self._take(batch, real_time)
        self._check_freshness(batch, real_time)
        self._check_labs()
        self._save(real_time)
        results = self._results_to_publish(fresh)
        trouble = self._output.publish(fresh, self._freshness.stale, results)
        notices = (batch.notice, self._lab_file_notice(batch), trouble, self._apply_failure)
        alarms = self._monitor.state.alarms
        in_service = self._running and not self._freshness.stale
        return Snapshot(
            plant=self.plant,
            setup=self.setup,
            trend=self._trend,
            fresh=fresh,
            results=results,
            labs=self._labs,
            alarms=alarms,
            now=self._freshness.now,
            age=self._freshness.age,
            stale=self._freshness.stale,
            running=self._running,
            grade=self._grades.at(math.inf),
            advice=heeding(self._advice, alarms).value if in_service else "",
            notices=tuple(filter(None, notices)),
            outputs_held=self._outputs_held,
            unsaved=self._unsaved,
            applying=self._rebuild.share if self._rebuild else None,
            behind=batch.behind,
        )

    def estimates(self, after: float, until: float = math.inf) -> Estimates:
        """The stored rows of a period as they were shown, with the lab results as they now stand.

        A result drawn between rows has a row of its own.
        """
        first = max(after, self.setup.history_end)
        labs = [lab for lab in self._journal.by_draw() if first < lab.drawn <= until]
        last, later = self._store.trend(-math.inf, after, 1), math.nextafter(after, math.inf)
        shown = Trend.join([last, self._store.trend(later, until)]).estimates
        rows = with_results(shown, [lab for lab in labs if not lab.withdrawn], self._holds_for)
        return rows[rows.time > after]

    def close(self) -> None:
        """Stop, and let go of the source, the outputs and the file."""
        with ExitStack() as closing:
            for close in (self._store.database.close, self._sensor.close, self._commit_last):
                closing.callback(close)
            closing.callback(self._wires.close)
            self._cancel_apply()

    def _commit_last(self) -> None:
        with suppress(StoreError):
            self._log("Stopped")
            self._store.database.commit()

    @property
    def _holds_for(self) -> float:
        """For how long, on the record's clock, a row's estimate stands."""
        return self.setup.rules.stale_after if self.plant.clock.stamped else math.inf

    @property
    def _latest_draw(self) -> float:
        """A draw time after this is in the future. The lab's clock may be a little ahead."""
        now = max(self._freshness.now, self._freshness.newest)
        return now + (self.setup.rules.stale_after if self.plant.clock.stamped else 0)

    def _wire(
        self, connection: Connection, record: Record, password: str | None, held: str
    ) -> None:
        """Open the source and, unless there is a reason why they are `held`, the outputs."""
        self._wires.close()
        reading, file = self.setup.settings.reading, self._store.database.path
        with ExitStack() as wires:
            self._source = open_source(
                connection,
                record,
                reading,
                password,
                real_time=self._real_time,
                folder=file and file.parent,
            )
            wires.callback(self._source.close)
            path = lab_file_followed(connection, self.setup.settings)
            self._lab_file = LabFile(path, self.plant, reading) if path else None
            if self._lab_file:
                wires.callback(self._lab_file.close)
            wanted = replace(connection, csv=None, server=None) if held else connection
            self._output = open_outputs(wanted, self.plant, self.estimates, self._store)
            wires.callback(self._output.close)
            self._wires = wires.pop_all()
        self._password, self._outputs_held = password, held
        self._in_lab_file, self._lab_file_due = [], math.inf
        heard = self._store.last_heard()
        self._freshness = Freshness(self.plant.clock, connection, float(record.time[-1]), heard)

    def _take(self, batch: Batch, real_time: float) -> Estimates | None:
        if not (self._take_labs(batch) or len(batch.time)):
            return None
        PRIORITY.claim()
        fresh = self._tell(batch)
        shown = batch.time > self.setup.history_end  # a repeat of its last stamp is history too
        grade = None if batch.grade is None else batch.grade[shown]
        rows = Trend.judge(fresh, self.setup.specs, grade)
        self._store.add_rows(batch.time, batch.values, batch.grade)
        self._store.add_trend(rows, real_time)
        self._grades.extend(batch.time, batch.grade)
        self._trend = Trend.join([self._trend, rows])
        errors = [error for review in fresh.reviews if (error := self._review(review))]
        self._trend = self._trend[-RECENT_ROWS:]
        running = self._follow_running(batch.values)[shown]
        self._monitor.scan(rows, running, errors, self.setup.rules)
        if not len(fresh):
            return None
        self._advice = advise(self._trend, self._pace)
        self._freshness.newest, self._freshness.heard = float(batch.time[-1]), real_time
        return fresh

    def _take_labs(self, batch: Batch) -> bool:
        """Journal the results of the batch and of the lab file. False if nothing was new."""
        newest, written = self._freshness.newest, len(self._journal.events)
        at = just_after(newest)
        if len(batch.labs):
            results = first_seen(results_of(batch.labs, "source"), newest, batch.time)
            continued = newest if newest in batch.time[:1] else None
            self._write(source_events(self._journal, results, at, continued))
        latest = max([self._latest_draw, *batch.time[-1:]])
        if latest >= self._lab_file_due:
            results = [lab for lab in self._in_lab_file if self._first_row <= lab.drawn <= latest]
            results = first_seen(results, newest, batch.time)
            self._write(lab_file_events(self._journal, results, at, self._pace.interval))
            later = (lab.drawn for lab in self._in_lab_file if lab.drawn > latest)
            self._lab_file_due = min(later, default=math.inf)
        return len(self._journal.events) > written

    def _lab_file_notice(self, batch: Batch) -> str:
        if self._lab_file is None:
            return ""
        waits = batch.behind or isinstance(self.setup.connection.source, Replay)
        if waits or self._lab_file.notice or not self._latest_draw < self._lab_file_due < math.inf:
            return self._lab_file.notice
        name, drawn = self._lab_file.path.name, self.plant.clock.label(self._lab_file_due)
        return f"{name} has a result drawn in the future, at {drawn}. Check its date."

    def _write(self, events: Sequence[LabEvent]) -> None:
        if events:
            for event in events:
                if isinstance(event, Reported | Corrected | Withdrawn | Reinstated):
                    self._unpublished.setdefault(event.id, self._journal.results.get(event.id))
            self._store.add_lab_events(self._journal, events, self._real_time())
            self._labs_due = -math.inf

    def _tell(self, rows: Batch) -> Estimates:
        """Give the sensor these rows, and whatever is new in the journal."""
        labs, verdicts = self._journal.take_untold()

        def feed(sensor: Sensor) -> Estimates:
            return sensor.extend(rows.time, rows.values, labs, verdicts, rows.grade)

        if self._rebuild:
            self._rebuild.follow(feed)
        return feed(self._sensor)

    def _review(self, review: LabReview) -> tuple[float, float] | None:
        """Journal the sensor's word on a result, and give the error that it adds to the CUSUM."""
        shown = self._shown_at(review.drawn)
        self._write(
            self._journal.screened(review, float(shown.estimate[0]) if len(shown) else None)
        )
        if not (review.accepted and len(shown)):
            return None
        return review.at, float(normal_score(shown, np.array([review.value]))[0])

    def _results_to_publish(self, fresh: Estimates | None) -> Estimates | None:
        """A row for each changed result that is not in `fresh`, once the rows have reached it.

        A result that is withdrawn, or moved to another draw time, leaves a row with no value.
        """
        changed: list[LabResult] = []
        for lab in [self._journal.results[id] for id in sorted(self._unpublished)]:
            if lab.drawn <= self._freshness.newest:
                old = self._unpublished.pop(lab.id)
                if old and not old.withdrawn and (lab.withdrawn or lab.drawn != old.drawn):
                    changed.append(replace(old, value=math.nan))
                on_its_row = fresh is not None and lab.value in fresh.lab[fresh.time == lab.drawn]
                if not (lab.withdrawn or on_its_row):
                    changed.append(lab)
        rows = [at_draws(self._shown_at(lab.drawn), [lab], self._holds_for) for lab in changed]
        return Estimates.join(rows) if rows else None

    def _shown_at(self, time: float) -> Estimates:
        """The row that stood on the screen at `time`, or no row."""
        row = int(np.searchsorted(self._trend.estimates.time, time, side="right"))
        trend = self._trend[row - 1 : row] if row else self._store.trend(-math.inf, time, 1)
        return trend.estimates

    def _follow_running(self, values: Floats) -> Bools:
        """Whether the plant runs on each row. A gap in the tag changes nothing."""
        rule = self.setup.settings.running
        if rule is None:
            self._running = True
            return np.ones(len(values), dtype=bool)
        level = values[:, [tag.name for tag in self.plant.tags].index(rule.tag)]
        known = np.abs(level) < _OVERFLOW
        states = np.concatenate([[self._running], level[known] > rule.threshold])
        self._running = bool(states[-1])
        return np.asarray(states[np.cumsum(known)])

    def _check_freshness(self, batch: Batch, real_time: float) -> None:
        freshness = self._freshness
        freshness.update(real_time, self.setup.rules.stale_after, batch)
        standing = self._monitor.alarms[AlarmType.STALE].active and bool(freshness.stale)
        holds = freshness.lasting or standing  # in a shutdown too: its end would go unseen
        self._monitor.observe(AlarmType.STALE, freshness.now, holds, detail=freshness.stale)
        self._monitor.expire(freshness.now, real_time)

    def _queue_alarms(self) -> None:
        self._store.add_events(self._monitor.take_events())
        if self._monitor.state != self._saved_state:
            self._saved_state = self._monitor.state
            self._store.put("monitor", self._saved_state)

    def _save(self, real_time: float) -> None:
        """Commit this step. If that fails the estimates go on, and a later step tries again."""
        self._queue_alarms()
        if self._unsaved and abs(real_time - self._tried) < _RETRY_EVERY:
            return
        self._unsaved, self._tried = "", real_time
        try:
            self._store.database.commit()
        except StoreError as error:
            self._unsaved = str(error)

    def _check_labs(self) -> None:
        now, specs = self._freshness.now, self.setup.specs
        if just_after(now) >= self._labs_due:
            self._list_labs()
        self._monitor.check_labs(
            now, self._standing, specs, self._grades, self.plant.clock, self._running
        )

    def _list_labs(self) -> None:
        """The recent results, but for those that are still in the lab, as in a replay."""
        now, held = just_after(self._freshness.now), self._journal.by_draw()[-_RECENT_LABS:]
        self._labs = tuple(lab for lab in held if lab.arrived <= now or lab.origin == "form")
        self._labs_due = min((lab.arrived for lab in held if lab.arrived > now), default=math.inf)
        self._standing = Labs.of(
            [(lab.drawn, lab.arrived, lab.value) for lab in self._labs if not lab.withdrawn]
        )

    def _keep(self, setup: Setup) -> None:
        self.setup = setup
        self._store.put_setup(setup)

    def _log(self, text: str) -> None:
        self._store.add_log(self._real_time(), text)

    def _finish_apply(self) -> None:
        if self._rebuild is None:
            return
        try:
            sensor = self._rebuild.finished()
        except Exception as error:  # whatever is wrong with the new settings, the old ones work
            self._rebuild, self._apply_failure = None, f"The settings were not applied: {error}"
            self._log(self._apply_failure)
            return
        if sensor is not None:
            new, old = self._rebuild.setup, self.setup.settings
            settings = replace(new.settings, verdicts=old.verdicts)
            self._keep(replace(self.setup, settings=settings, history_end=new.history_end))
            self._log(f"Applied settings: {changes(old, settings)}")
            self._sensor.close()
            self._sensor, self._rebuild = sensor, None

    def _cancel_apply(self) -> None:
        if self._rebuild:
            self._rebuild.cancel()
        self._rebuild, self._apply_failure = None, ""
