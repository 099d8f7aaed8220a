"""The loop of a live sensor: poll, estimate, alarm, store, publish."""

import math
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace

import numpy as np

from tuyere.engine.arrays import Bools, Floats
from tuyere.engine.data.record import Record
from tuyere.engine.plant.advice import advise
from tuyere.engine.plant.alarms import Kind
from tuyere.engine.plant.connection import Connection
from tuyere.engine.plant.database import StoreError
from tuyere.engine.plant.freshness import Freshness
from tuyere.engine.plant.labbook import LabBook, News
from tuyere.engine.plant.labs import first_seen, just_after
from tuyere.engine.plant.limits import normal_score
from tuyere.engine.plant.monitor import Monitor, MonitorState
from tuyere.engine.plant.outputs.opening import open_outputs
from tuyere.engine.plant.rebuild import Rebuild
from tuyere.engine.plant.setup import Setup, changes, history_pace
from tuyere.engine.plant.snapshot import Snapshot
from tuyere.engine.plant.sources.base import Batch
from tuyere.engine.plant.sources.opening import open_source
from tuyere.engine.plant.store import Store
from tuyere.engine.plant.trend import Trend
from tuyere.engine.sensor.estimates import Estimates, LabReview
from tuyere.engine.sensor.priority import PRIORITY
from tuyere.engine.sensor.sensor import Sensor

RECENT_ROWS = 10_080
"""The rows of a snapshot's trend: a week of minutes. Older ones are read from the file."""
_RETRY_EVERY = 5.0  # seconds


class Loop:
    """Runs a sensor that stands at the end of the stored `record`. `Session` adds the operator."""

    def __init__(
        self,
        store: Store,
        setup: Setup,
        record: Record,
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
        self._book = LabBook(store)
        self._saved_state = store.get("monitor", MonitorState)
        self._monitor = Monitor(self._saved_state)
        self._trend = store.trend(-math.inf, math.inf, RECENT_ROWS)
        self._pace = history_pace(record, setup.history_end)
        self._advice = advise(self._trend, self._pace)
        self._grade = None if record.grade is None else record.grade[-1]
        self._running = True
        self._follow_running(record.values)
        self._rebuild: Rebuild | None = None
        self._apply_failure = self._unsaved = ""
        self._tried = 0.0
        self._wires = ExitStack()
        self._wire(setup.connection, record, password)
        self._read_labs()

    def step(self) -> Snapshot:
        """Take in whatever is new. Call it several times a second, and at once while `behind`."""
        self._finish_apply()
        batch = self._source.poll()
        real_time = self._real_time()
        fresh = self._take(batch, real_time) if len(batch.time) or len(batch.labs) else None
        self._check_freshness(batch, real_time)
        self._save(real_time)
        trouble = self._output.publish(fresh, self._freshness.stale)
        notices = tuple(filter(None, (batch.notice, trouble, self._apply_failure)))
        in_service = self._running and not self._freshness.stale
        return Snapshot(
            plant=self.plant,
            setup=self.setup,
            trend=self._trend,
            fresh=fresh,
            labs=self._labs,
            alarms=self._monitor.state.alarms,
            now=self._freshness.now,
            age=self._freshness.age,
            stale=self._freshness.stale,
            running=self._running,
            grade=self._grade,
            advice=self._advice.value if in_service else "",
            notices=notices,
            unsaved=self._unsaved,
            applying=self._rebuild.share if self._rebuild else None,
            behind=batch.behind,
        )

    def close(self) -> None:
        """Stop, and let go of the source, the outputs and the file."""
        with ExitStack() as closing:
            for close in (self._store.database.close, self._sensor.close, self._wires.close):
                closing.callback(close)
            self._cancel_apply()
            with suppress(StoreError):
                self._log("Stopped")
                self._store.database.commit()

    def _wire(self, connection: Connection, record: Record, password: str | None) -> None:
        self._wires.close()
        with ExitStack() as wires:
            self._source = open_source(connection, record, self.setup.settings.reading, password)
            wires.callback(self._source.close)
            self._output = open_outputs(connection, self.plant)
            wires.callback(self._output.close)
            self._wires = wires.pop_all()
        heard = self._store.last_heard()
        self._freshness = Freshness(self.plant.clock, connection, float(record.time[-1]), heard)

    def _take(self, batch: Batch, real_time: float) -> Estimates | None:
        PRIORITY.claim()
        labs = first_seen(batch.labs, self._freshness.newest, batch.time)
        news = self._book.take(labs, "source", batch.time)
        self._note(news)
        fresh = self._tell(news, batch)
        shown = batch.time > self.setup.history_end  # a repeat of its last stamp is history too
        grade = None if batch.grade is None else batch.grade[shown]
        rows = Trend.judge(fresh, self.setup.specs, grade)
        self._store.add_rows(batch.time, batch.values, batch.grade)
        self._store.add_trend(rows, real_time)
        self._trend = Trend.join([self._trend, rows])
        errors = [error for review in fresh.reviews if (error := self._review(review))]
        self._trend = self._trend[-RECENT_ROWS:]
        running = self._follow_running(batch.values)[shown]
        self._monitor.scan(rows, running, errors, self.setup.rules)
        if not len(fresh):
            return None
        self._grade = None if batch.grade is None else batch.grade[-1]
        self._advice = advise(self._trend, self._pace)
        self._freshness.newest, self._freshness.heard = float(batch.time[-1]), real_time
        return fresh

    def _note(self, news: News) -> None:
        """Keep the settings true of the record: its verdicts, and the history's count."""
        if len(news.labs) or news.verdicts:
            self._labs_due = -math.inf
        late = int(np.sum(news.labs.drawn <= self.setup.history_end))
        if news.verdicts or late:
            old = self.setup.settings
            new = replace(old, train=old.train + late, verdicts=old.verdicts + news.verdicts)
            self._keep(replace(self.setup, settings=new))

    def _tell(self, news: News, rows: Batch) -> Estimates:
        def feed(sensor: Sensor) -> Estimates:
            return sensor.extend(rows.time, rows.values, news.labs, news.verdicts)

        if self._rebuild:
            self._rebuild.follow(feed)
        return feed(self._sensor)

    def _review(self, review: LabReview) -> tuple[float, float] | None:
        """Book the sensor's word on a result, and give the error that it adds to the CUSUM."""
        shown = self._shown_at(review.drawn)
        self._store.review_lab(review, float(shown.estimate[0]) if len(shown) else None)
        self._labs_due = -math.inf
        if not (review.accepted and len(shown)):
            return None
        return review.at, float(normal_score(shown, np.array([review.value]))[0])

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
        known = ~np.isnan(level)
        states = np.concatenate([[self._running], level[known] > rule.threshold])
        self._running = bool(states[-1])
        return np.asarray(states[np.cumsum(known)])

    def _check_freshness(self, batch: Batch, real_time: float) -> None:
        freshness = self._freshness
        freshness.update(real_time, self.setup.rules.stale_after, batch)
        standing = self._monitor.alarms[Kind.STALE].active and bool(freshness.stale)
        holds = self._running and (freshness.lasting or standing)
        self._monitor.observe(Kind.STALE, freshness.now, holds, detail=freshness.stale)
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
            if just_after(self._freshness.now) >= self._labs_due:
                self._read_labs()
        except StoreError as error:
            self._unsaved = str(error)

    def _read_labs(self) -> None:
        """The recent results, but for those that are still in the lab, as in a replay."""
        now, held = just_after(self._freshness.now), self._book.recent()
        self._labs = tuple(lab for lab in held if lab.arrived <= now or lab.origin == "form")
        self._labs_due = min((lab.arrived for lab in held if lab.arrived > now), default=math.inf)

    def _keep(self, setup: Setup) -> None:
        self.setup = setup
        setup.save(self._store)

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
