"""One quality while live: its estimates, lab results and alarms, and the entries made on them."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats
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
from tuyere.engine.core.record import Plant, Record
from tuyere.engine.plant.alarms.advice import advice_given_alarms, advise
from tuyere.engine.plant.alarms.early_warning import Outlook
from tuyere.engine.plant.alarms.live import LiveAlarms
from tuyere.engine.plant.context import ProjectContext
from tuyere.engine.plant.gains import LiveGains
from tuyere.engine.plant.labs import LiveLabs, just_after, question
from tuyere.engine.plant.models import QualityModels
from tuyere.engine.plant.moves import MoveAdviser
from tuyere.engine.plant.relearning import Feed
from tuyere.engine.plant.snapshot import ProjectSnapshot, Snapshot
from tuyere.engine.plant.sources.base import Batch
from tuyere.engine.project.config.alarms import AlarmEvent, AlarmRules
from tuyere.engine.project.config.limits import Spec, normal_score
from tuyere.engine.project.config.setup import (
    ModelVersion,
    Setup,
    changes,
    in_words,
)
from tuyere.engine.project.store.journal import twin_of, typed_events
from tuyere.engine.project.store.rows import TagRows
from tuyere.engine.project.store.trend import Trend, at_draws, with_results
from tuyere.engine.sensor.forecast.explain import EstimateDetail
from tuyere.engine.sensor.gains.handles import Handle, check_handles
from tuyere.engine.sensor.tags.shutdown import plant_runs
from tuyere.engine.settings import Settings

RECENT_ROWS = 10_080
"""The rows of a snapshot's trend: a week of minutes. Older ones are read from the file."""


class LiveSensor:
    """A quality within a `LiveProject`. The `others`' results are among its inputs."""

    def __init__(self, context: ProjectContext, own: LiveLabs, others: Sequence[LiveLabs]) -> None:
        self.name, self.results, self._others = own.name, own, others
        self._context, self._store = context, context.file.quality(own.name)
        self.alarms = LiveAlarms(context, own)
        self._trend = self._store.trend(-math.inf, math.inf, RECENT_ROWS)
        self.models = QualityModels(context, self.results, self.record, self._shown_at)
        self._advice = advise(self._trend, self.models.intervals)
        self._running = self._store.get("running", bool, True)
        self.gains = LiveGains(context, own, self.period)
        self._adviser = MoveAdviser(context, own, self.gains, self.period)
        self.alarms.check_labs(self._running)

    @property
    def plant(self) -> Plant:
        """The tags that the running model has, the other qualities among them."""
        running = self.models.running
        return running.plant if running else self._context.plants[self.name]

    @property
    def setup(self) -> Setup:
        return self._context.views[self.name]

    # The project's step

    def feed_after(self, count: int) -> Feed:
        """The stored rows after the first `count`, with what is new in the journal."""
        return self._feed(self._context.rows(count))

    def inputs(self, rows: TagRows | Batch) -> Floats:
        """The rows' values, and after them each other quality's last result."""
        others = [labs.held(rows.time) for labs in self._others]
        return np.column_stack([rows.values, *others]) if others else rows.values

    def take(self, batch: Batch, real_time: float) -> Estimates | None:
        """Estimate the batch's rows and any that were missed, and queue them for the file."""
        untold = self.results.told < self.results.journal.count
        if not (len(batch.time) or untold or self.models.has_missed_rows):
            return None
        feed = self._feed(batch)
        self._adviser.follow(feed)
        fresh, running = self.models.take(feed), self.follow_running(feed.values)
        if not len(fresh):
            return None
        grade = np.array([self._context.grades.at(t) for t in fresh.time.tolist()], dtype=object)
        rows = Trend.judge(fresh, self.setup.specs, grade)
        self._store.add_trend(rows, real_time, self.models.version.number)
        self._trend = Trend.join([self._trend, rows])
        errors = [error for review in fresh.reviews if (error := self._review(review))]
        self.results.take_untold()  # only the sensor's own screenings are new
        self._trend = self._trend[-RECENT_ROWS:]
        late = len(rows) - min(len(rows), len(running))  # rows that were missed raise no alarm
        rows, forecast = rows[late:], fresh[late:].forecast
        outlook = Outlook(rows, forecast, self._context.clock) if forecast else None
        running = running[late - len(fresh) :]
        self.alarms.evaluator.scan(rows, running, errors, self.setup.rules, outlook)
        self._advice = advise(self._trend, self.models.intervals)
        return fresh

    def follow_running(self, values: Floats) -> Bools:
        """Whether the plant runs on each of these new rows."""
        plant, rule = self._context.plants[self.name], self.setup.settings.running
        running = plant_runs(values, plant, rule, self._running)
        if len(running) and running[-1] != self._running:
            self._running = bool(running[-1])
            self._store.put("running", self._running)
        return running

    def check_alarms(self, real_time: float) -> None:
        """Follow the alarms that need no new row, and queue all changes for the file."""
        self.alarms.check(real_time, self.models.failure, self._running)

    def advise_moves(self) -> None:
        """Renew the advised moves and their log, once this step's rows are queued for the file."""
        outages = {
            "the model has stopped": self.models.failure,
            "the data has stopped": self._context.freshness.stale,
            "the plant is stopped": not self._running,
        }
        outage = next((words for words, holds in outages.items() if holds), "")
        self.gains.tend()
        self._adviser.advise(self._trend.estimates, outage, self.models.version.number)
        self._adviser.close_entries(self.models.intervals.interval)

    def results_to_publish(self, fresh: Estimates | None) -> Estimates | None:
        """A row, as shown at its draw, for each changed lab result that is not in `fresh`."""
        changed, holds_for = self.results.take_unpublished(fresh), self._context.holds_for
        rows = [at_draws(self._shown_at(lab.drawn), [lab], holds_for) for lab in changed]
        return Estimates.join(rows) if rows else None

    def snapshot(
        self, fresh: Estimates | None, results: Estimates | None, project: ProjectSnapshot
    ) -> Snapshot:
        freshness, models = self._context.freshness, self.models
        alarms = self.alarms.evaluator.state.alarms
        in_service = self._running and not freshness.stale
        current = None if freshness.stale else models.running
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
            notices=tuple(filter(None, (*project.notices, models.notice))),
            outputs_held=project.outputs_held,
            unsaved=project.unsaved,
            applying=models.applying,
            behind=project.behind,
            version=models.version,
            failure=models.failure,
            candidate=models.candidate(),
            moves=self._adviser.advice,
            gain_fits=self.gains.fits,
            forecast=current.sensor.forecast if current else None,
        )

    # Entries

    def question_lab(self, value: float, drawn: float) -> str | None:
        """What to ask, if anything, before a result is entered, because its value is unusual."""
        self.results.typed(0, value, drawn)
        used = [r for r in self.results.recent if r.accepted is not False and not r.withdrawn]
        return question(value, self._shown_at(drawn), np.array([lab.value for lab in used]))

    def twin_lab(self, value: float, drawn: float, correcting: int = 0) -> LabResult | None:
        """The result of the same draw time that this one would replace, unless it is a repeat."""
        typed = self.results.typed(correcting, value, drawn)
        twin = twin_of(self.results.holding(correcting, drawn), typed)
        return twin if twin and not twin.withdrawn and (correcting or twin.value != value) else None

    def enter_lab(self, value: float, drawn: float, repeat: bool = False) -> int:
        """Take a typed result, and give its id. Unless a `repeat`, it corrects one of that time."""
        typed, journal = self.results.typed(0, value, drawn), self.results.holding(drawn=drawn)
        twin = None if repeat else twin_of(journal, typed)
        events = typed_events(journal, typed, self._next_row, repeat)
        if twin and twin.value != value:
            text = self._correction(twin, typed)
        else:
            text = f"Entered {self._described(typed)}{' as a repeat' * repeat}"
        self._lab_entry(text, events)
        return (twin or events[-1]).id

    def correct_lab(self, id: int, value: float, drawn: float, repeat: bool = False) -> None:
        """Change a result's value or draw time. `repeat` is as for `enter_lab`."""
        typed, journal = self.results.typed(id, value, drawn), self.results.holding(id, drawn)
        old, events = journal.result(id), typed_events(journal, typed, self._next_row, repeat)
        self._lab_entry(self._correction(old, typed), events)

    def withdraw_lab(self, id: int) -> None:
        """Stop using a result. It stays on record, marked as withdrawn."""
        lab = self.results.holding(id).result(id)
        self._lab_entry(f"Withdrew {self._described(lab)}", [Withdrawn(id, self._next_row)])

    def judge_lab(self, id: int, accept: bool) -> None:
        """Overrule the sensor's screening of a result. To accept it is also to reinstate it."""
        lab, at = self.results.holding(id).result(id), self._next_row
        event = Reinstated(id, at) if accept and lab.withdrawn else Overruled(id, at, accept)
        self._lab_entry(f"{'Accepted' if accept else 'Rejected'} {self._described(lab)}", [event])

    def set_specs(self, specs: Sequence[Spec]) -> None:
        """New limits, from the next row on."""
        old, new = self.setup.specs, tuple(specs)
        gone = in_words(tuple(spec for spec in old if spec not in new))
        come = in_words(tuple(spec for spec in new if spec not in old))
        if set(new) != set(old):
            with self._context.entry(f"Changed the limits from {gone} to {come}", self.name):
                self._context.change_quality(self.name, specs=new)

    def set_rules(self, rules: AlarmRules) -> None:
        """New alarm rules. Their stale time is the connection's, and holds for all qualities."""
        context, old = self._context, self.setup.rules
        if rules != old:
            with context.entry(f"Changed the alarms: {changes(old, rules)}", self.name):
                for each in context.setup.qualities:
                    shared = replace(each.rules, stale_after=rules.stale_after)
                    context.change_quality(
                        each.name, rules=rules if each.name == self.name else shared
                    )

    def set_handles(self, handles: Sequence[Handle], goal: float | None = None) -> None:
        """The tags that may be advised on. With no `goal`, advice keeps within the limits."""
        check_handles(handles, self._context.plants[self.name])
        if goal is not None and not math.isfinite(goal):
            raise InputError("The goal must be a number.")
        old = self._context.setup.quality(self.name)
        if what := changes(old, replace(old, handles=tuple(handles), goal=goal)):
            with self._context.entry(f"Changed the advice: {what}", self.name):
                self._context.change_quality(self.name, handles=tuple(handles), goal=goal)

    def propose(self, settings: Settings) -> None:
        """Learn a candidate beside the running model. The snapshots then compare the two."""
        self.models.propose(settings)

    def run_in_shadow(self) -> None:
        """Keep the candidate running, after a restart too, until it is applied or discarded."""
        self.models.run_in_shadow()

    def discard_candidate(self) -> None:
        self.models.discard_candidate()

    def apply(self, settings: Settings, note: str = "") -> None:
        """Make these model settings a new version, which takes over once it has learned.

        The old model estimates meanwhile, and past estimates stay as they were shown.
        """
        self.models.apply(settings, note)

    def roll_back(self, number: int | None = None) -> None:
        """Go back to a version, by default the earlier one that ran last, as for Apply."""
        self.models.roll_back(number)

    # Queries

    def versions(self) -> tuple[ModelVersion, ...]:
        """Newest first."""
        return self._store.versions()[::-1]

    def labs(self) -> list[LabStanding]:
        """All lab results, withdrawn ones too, in order of drawing."""
        return self.results.whole().by_draw()

    def record(self) -> Record:
        """All rows so far, and every version of every lab result, withdrawn ones too."""
        for other in self._others:
            other.whole()
        rows, plant = self._context.rows(), self._context.plants[self.name]
        found = self._context.file.get("censored", dict[str, list[float]])
        labs, censored = self.results.whole().labs, np.array(found.get(self.name, []))
        return Record(plant, rows.time, self.inputs(rows), labs, rows.grade, censored)

    def period(
        self, start: float, end: float = math.inf, names: Sequence[str] | None = None
    ) -> Record:
        """A period's rows of these tags, or of all, with the results that are in use."""
        context, others = self._context, {labs.name: labs for labs in self._others}
        by_name = {tag.name: tag for tag in context.plants[self.name].tags}
        names = list(by_name if names is None else names)
        context.file.commit()
        rows = context.file.rows.read(start, end, stored := [n for n in names if n not in others])
        columns = dict(zip(stored, rows.values.T, strict=True))
        for name in others.keys() & names:
            others[name].whole(start)
            columns[name] = others[name].held(rows.time)
        values = np.array([columns[name] for name in names]).reshape(len(names), len(rows.time)).T
        plant = replace(context.plants[self.name], tags=tuple(by_name[name] for name in names))
        return Record(plant, rows.time, values, self.results.in_use(start, end), rows.grade)

    def settings_for_record(self) -> Settings:
        """The settings with which `predict` gives the running model's estimates from `record()`."""
        journal = self.results.whole()
        history = int(np.sum(journal.labs.drawn <= self.setup.history_end))
        return replace(self.setup.with_verdicts(journal.verdicts).settings, train=history)

    def shown(self, start: float = -math.inf, end: float = math.inf, most: int = -1) -> Trend:
        """The rows of any period, or the `most` newest of them, as they were shown."""
        return self._store.trend(start, end, most)

    def estimates(self, after: float, until: float = math.inf) -> Estimates:
        """The stored rows of a period as they were shown, with the lab results as they now stand.

        A result drawn between rows has a row of its own.
        """
        first = max(after, self.setup.history_end)
        known = self.results.whole(first).by_draw()
        labs = [lab for lab in known if first < lab.drawn <= until and not lab.withdrawn]
        last, later = self._store.trend(-math.inf, after, 1), math.nextafter(after, math.inf)
        shown = Trend.join([last, self._store.trend(later, until)]).estimates
        rows = with_results(shown, labs, self._context.holds_for)
        return rows[rows.time > after]

    def alarm_history(self, most: int = 500) -> tuple[AlarmEvent, ...]:
        """Newest first."""
        return self._store.events(most)

    def moment(self, at: float | None = None) -> EstimateDetail:
        """The sensor as it stood on a recent row, by default the newest."""
        if self.models.running is None:
            raise InputError(self.models.failure)
        return self.models.running.sensor.detail(at)

    def _feed(self, rows: TagRows | Batch) -> Feed:
        plant, values = self._context.plants[self.name], self.inputs(rows)
        return Feed(plant, rows.time, values, rows.grade, *self.results.take_untold())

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

    def _lab_entry(self, text: str, events: Sequence[LabEvent]) -> None:
        if events:
            self.results.enter(text, events)

    @property
    def _next_row(self) -> float:
        """The time from which an entry holds."""
        return just_after(self._context.freshness.newest)

    def _correction(self, old: LabResult, new: LabResult) -> str:
        return f"Corrected {self._described(old)} to {self._described(new)}"

    def _described(self, lab: LabResult) -> str:
        return f"lab result {lab.value:.10g} drawn {self.plant.clock.label(lab.drawn)}"
