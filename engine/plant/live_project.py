"""A live sensor as its users meet it: set up, resumed, and what the operator may do to it."""

import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.lab_results import LabEvent, LabResult, Overruled, Reinstated, Withdrawn
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import Record
from tuyere.engine.plant.alarms.conditions import AlarmEvaluator
from tuyere.engine.plant.initial_setup import first_setup, write_history
from tuyere.engine.plant.labs import just_after, question
from tuyere.engine.plant.live_sensor import LiveSensor
from tuyere.engine.plant.rebuild import Rebuild, walked
from tuyere.engine.plant.sources.base import Batch
from tuyere.engine.project.config.alarms import AlarmEvent, AlarmRules, AlarmType
from tuyere.engine.project.config.connection import Connection
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.config.setup import (
    anchored,
    changes,
    checked,
    history_among_rows,
    in_words,
)
from tuyere.engine.project.store.database import Database, check_free
from tuyere.engine.project.store.journal import LabJournal, twin_of, typed_events
from tuyere.engine.project.store.tables import LogEntry, Store
from tuyere.engine.project.store.trend import Trend
from tuyere.engine.sensor.forecast import explain
from tuyere.engine.settings import Settings

LONGEST_SHELF = 24 * 3600.0


class LiveProject(LiveSensor):
    """Used from one thread at a time, never the window's.

    An entry is on the disk when its method returns. If the method raises `InputError`, nothing has
    changed. Times are on the record's clock.
    """

    @classmethod
    def create(
        cls,
        path: Path | None,
        record: Record,
        settings: Settings,
        connection: Connection,
        progress: Progress = silent,
        *,
        specs: Sequence[Spec] = (),
        password: str | None = None,
        real_time: Callable[[], float] = time.time,
    ) -> "LiveProject":
        """Learn from `record` and go live, saved in a new file. With no `path` nothing is kept."""
        if path is not None:
            check_free(path)
        record, setup = first_setup(
            record, settings, anchored(connection, path), tuple(specs), real_time()
        )
        parts: list[Estimates] = []
        with ExitStack() as undo:
            sensor = walked(record, setup, progress, parts.append)
            undo.callback(sensor.close)
            with Store.create(path) as store:
                journal = write_history(store, record, setup, parts, real_time())
                store.add_log(real_time(), f"Set up on {setup.connection.label}")
                store.database.commit()
                session = cls(store, setup, record, journal, sensor, password, real_time)
            undo.pop_all()
        return session

    @classmethod
    def open(
        cls,
        path: Path,
        progress: Progress = silent,
        *,
        password: str | None = None,
        real_time: Callable[[], float] = time.time,
    ) -> "LiveProject":
        """Resume a saved sensor. Its first steps catch up on what it missed."""
        store = Store(Database.open(path))
        with ExitStack() as undo:
            undo.callback(store.database.close)
            setup = store.setup()
            journal = store.journal(setup.settings.verdicts, real_time())
            record = store.record(journal.labs)
            sensor = walked(record, setup.with_verdicts(journal.verdicts), progress)
            undo.callback(sensor.close)
            session = cls(store, setup, record, journal, sensor, password, real_time)
            session._log("Resumed")
            undo.pop_all()
        return session

    @property
    def path(self) -> Path | None:
        return self._store.database.path

    def question_lab(self, value: float, drawn: float) -> str | None:
        """What to ask, if anything, before a result is entered, because its value is unusual."""
        self._check_lab(value, drawn)
        used = [lab for lab in self._labs if lab.accepted is not False and not lab.withdrawn]
        return question(value, self._shown_at(drawn), np.array([lab.value for lab in used]))

    def twin_lab(self, value: float, drawn: float, correcting: int = 0) -> LabResult | None:
        """The result of the same draw time that this one would replace, unless it is a repeat."""
        twin = twin_of(self._journal, self._typed(correcting, value, drawn))
        return twin if twin and not twin.withdrawn and (correcting or twin.value != value) else None

    def enter_lab(self, value: float, drawn: float, repeat: bool = False) -> None:
        """Take a typed result. Unless it is a `repeat`, it corrects one of the same draw time."""
        typed = self._typed(0, value, drawn)
        events = typed_events(self._journal, typed, self._next_row, repeat)
        self._lab_entry(f"Entered {self._name(typed)}{' as a repeat' * repeat}", events)

    def correct_lab(self, id: int, value: float, drawn: float, repeat: bool = False) -> None:
        """Change a result's value or draw time. `repeat` is as for `enter_lab`."""
        old, typed = self._journal.result(id), self._typed(id, value, drawn)
        events = typed_events(self._journal, typed, self._next_row, repeat)
        self._lab_entry(f"Corrected {self._name(old)} to {self._name(typed)}", events)

    def withdraw_lab(self, id: int) -> None:
        """Stop using a result. It stays on record, marked as withdrawn."""
        lab = self._journal.result(id)
        self._lab_entry(f"Withdrew {self._name(lab)}", [Withdrawn(id, self._next_row)])

    def judge_lab(self, id: int, accept: bool) -> None:
        """Overrule the sensor's screening of a result. To accept it is also to reinstate it."""
        lab, at = self._journal.result(id), self._next_row
        event = Reinstated(id, at) if accept and lab.withdrawn else Overruled(id, at, accept)
        self._lab_entry(f"{'Accepted' if accept else 'Rejected'} {self._name(lab)}", [event])

    def acknowledge(self, kind: AlarmType) -> None:
        if not self._monitor.alarms[kind].acknowledged:
            with self._entry(f"Acknowledged: {kind.label}"):
                self._monitor.acknowledge(kind, self._freshness.now)

    def shelve(self, kind: AlarmType, seconds: float) -> None:
        """Keep an alarm quiet for so much real time."""
        if not 0 < seconds <= LONGEST_SHELF:
            raise InputError("An alarm can be shelved for up to 24 hours.")
        span = f"for {Clock().span(seconds)}"
        with self._entry(f"Shelved {span}: {kind.label}"):
            self._monitor.shelve(kind, self._freshness.now, self._real_time() + seconds, span)

    def unshelve(self, kind: AlarmType) -> None:
        with self._entry(f"Unshelved: {kind.label}"):
            self._monitor.unshelve(kind, self._freshness.now)

    def set_specs(self, specs: Sequence[Spec]) -> None:
        """New limits, from the next row on."""
        old, new = self.setup.specs, tuple(specs)
        gone = in_words(tuple(spec for spec in old if spec not in new))
        come = in_words(tuple(spec for spec in new if spec not in old))
        if set(new) != set(old):
            with self._entry(f"Changed the limits from {gone} to {come}"):
                self._keep(replace(self.setup, specs=new))

    def set_rules(self, rules: AlarmRules) -> None:
        if rules != self.setup.rules:
            with self._entry(f"Changed the alarms: {changes(self.setup.rules, rules)}"):
                self._keep(replace(self.setup, rules=rules))

    def reconnect(self, connection: Connection, password: str | None = None) -> None:
        """Change the source or the outputs, or give the password that the source has asked for."""
        old, new, record = self.setup.connection, anchored(connection, self.path), self.record()
        same_source, old_password = new.source == old.source, self._password
        held = self._outputs_held
        inherited = ({old.csv, old.server} - {None}) & {new.csv, new.server}
        try:
            with self._entry(f"Reconnected: {changes(old, new) or 'no change'}"):
                password = password or (old_password if same_source else None)
                self._wire(new, record, password, held if inherited else "")
                if not inherited:  # whatever outputs there are now were chosen here
                    self._store.confirm_place()
                self._keep(replace(self.setup, connection=new))
        except InputError:
            self._wire(old, record, old_password, held)
            raise

    def confirm_outputs(self) -> None:
        """Switch on the outputs of a file that was copied or moved, while it stays here."""
        if self._outputs_held:
            with self._entry("Confirmed the outputs"):
                self._store.confirm_place()
            self._wire(self.setup.connection, self.record(), self._password, held="")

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
            self._rebuild = Rebuild(record, setup.with_verdicts(self._journal.verdicts))

    def record(self) -> Record:
        """All rows so far, and every version of every lab result, withdrawn ones too."""
        self._store.database.commit()
        return self._store.record(self._journal.labs)

    def settings_for_record(self) -> Settings:
        """The settings with which `predict` gives the live estimates from `record()`."""
        history = int(np.sum(self._journal.labs.drawn <= self.setup.history_end))
        return replace(self.setup.with_verdicts(self._journal.verdicts).settings, train=history)

    def shown(self, start: float = -math.inf, end: float = math.inf) -> Trend:
        """The rows of any period, as they were shown."""
        return self._store.trend(start, end)

    def alarm_history(self, most: int = 500) -> tuple[AlarmEvent, ...]:
        """Newest first."""
        return self._store.events(most)

    def log(self, most: int = 500) -> tuple[LogEntry, ...]:
        """Newest first."""
        return self._store.log(most)

    def moment(self, at: float | None = None) -> explain.EstimateDetail:
        """The sensor as it stood on a recent row, by default the newest."""
        return self._sensor.moment(at)

    def why(self, before: float, after: float | None = None) -> explain.Change:
        """Each tag's part in the change between two recent rows."""
        return explain.why(self.moment(before), self.moment(after))

    def what_if(self, values: Mapping[str, float]) -> explain.WhatIf:
        """The estimate now, had these tags these values."""
        return explain.what_if(self.moment(), dict(values))

    @contextmanager
    def _entry(self, text: str) -> Iterator[None]:
        """Log the block's changes and commit them, or take them back."""
        setup, state = self.setup, self._monitor.state
        try:
            with self._store.database.confirmed():
                yield
                self._queue_alarms()
                self._log(text)
        except BaseException:
            self.setup, self._monitor, self._saved_state = setup, AlarmEvaluator(state), state
            raise

    def _lab_entry(self, text: str, events: Sequence[LabEvent]) -> None:
        if not events:
            return
        written, unpublished = len(self._journal.events), dict(self._unpublished)
        try:
            with self._entry(text):
                self._write(events)
        except BaseException:
            self._journal = LabJournal(self._journal.events[:written])
            self._unpublished = unpublished
            raise
        self._tell(Batch.empty(self.plant))

    @property
    def _next_row(self) -> float:
        """The time from which an entry holds."""
        return just_after(self._freshness.newest)

    def _typed(self, id: int, value: float, drawn: float) -> LabResult:
        self._check_lab(value, drawn)
        arrived = max(drawn, self._freshness.report_time(self._real_time()), self._next_row)
        return LabResult(id, float(drawn), float(arrived), float(value), "form")

    def _check_lab(self, value: float, drawn: float) -> None:
        if not (math.isfinite(value) and math.isfinite(drawn)):
            raise InputError("A lab result needs a number and a draw time.")
        clock, now = self.plant.clock, self._freshness.now
        if drawn > self._latest_draw:
            raise InputError(
                f"{clock.label(drawn)} is in the future: it is {clock.label(now)} at the plant. "
                "Check the draw time."
            )
        if drawn < self._first_row:
            raise InputError(
                f"{clock.label(drawn)} is before the sensor's first row. Check the draw time."
            )

    def _name(self, lab: LabResult) -> str:
        return f"lab result {lab.value:.10g} drawn {self.plant.clock.label(lab.drawn)}"
