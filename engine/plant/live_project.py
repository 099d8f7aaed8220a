"""A project that runs live: one file and one connection, feeding a sensor for each quality."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.record import Record
from tuyere.engine.plant.context import ProjectContext
from tuyere.engine.plant.freshness import Freshness
from tuyere.engine.plant.initial_setup import first_setup, write_history
from tuyere.engine.plant.live_sensor import LiveSensor
from tuyere.engine.plant.relearning import learn
from tuyere.engine.plant.snapshot import Snapshot
from tuyere.engine.plant.sources.base import Batch
from tuyere.engine.plant.wiring import Wiring
from tuyere.engine.project.config.connection import Connection, Replay
from tuyere.engine.project.config.limits import GradeLog, Spec
from tuyere.engine.project.config.setup import Setup, anchored, changes
from tuyere.engine.project.store.database import Database, StoreError, check_free
from tuyere.engine.project.store.journal import LabJournal
from tuyere.engine.project.store.tables import LogEntry, Store
from tuyere.engine.sensor.sensor import Sensor
from tuyere.engine.settings import Settings

_SAVE_AGAIN_AFTER = 5.0  # seconds: a disk that is full or gone may take long to refuse

_log = logging.getLogger(__name__)


class LiveProject:
    """Used from one thread at a time, never the window's.

    An entry, here or on a `sensor`, is on the disk when its method returns. If the method raises
    `InputError`, nothing has changed. Times are on the record's clock.
    """

    def __init__(
        self,
        file: Store,
        setup: Setup,
        record: Record,
        journal: LabJournal,
        sensor: Sensor,
        password: str | None,
        real_time: Callable[[], float],
    ) -> None:
        self.file, clock = file, record.plant.clock
        freshness = Freshness(clock, float(record.time[-1]), file.last_heard(), setup.connection)
        grades = GradeLog(record.time, record.grade)
        self._context = ProjectContext(
            file, setup, clock, float(record.time[0]), grades, freshness, real_time
        )
        self._sensor = LiveSensor(self._context, record, journal, sensor)
        self._unsaved, self._tried = "", 0.0
        self._notices: tuple[str, ...] = ()
        self._wire(record, password, file.why_outputs_are_held(setup.connection))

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
            sensor = learn(record, setup, progress, parts.append)
            undo.callback(sensor.close)
            with Store.create(path) as file:
                journal = write_history(file, record, setup, parts, real_time())
                file.add_log(real_time(), f"Set up on {setup.connection.label}")
                file.database.commit()
                project = cls(file, setup, record, journal, sensor, password, real_time)
            undo.pop_all()
        _log.info("Went live on %s, saved in %s", setup.connection.label, path)
        return project

    @classmethod
    def open(
        cls,
        path: Path,
        progress: Progress = silent,
        *,
        password: str | None = None,
        real_time: Callable[[], float] = time.time,
    ) -> "LiveProject":
        """Resume a saved project. Its first steps catch up on what it missed."""
        _log.info("Opening %s", path)
        file = Store(Database.open(path))
        with ExitStack() as undo:
            undo.callback(file.database.close)
            setup = file.setup()
            journal = file.journal(setup.settings.verdicts, real_time())
            record = file.record(journal.labs)
            sensor = learn(record, setup.with_verdicts(journal.verdicts), progress)
            undo.callback(sensor.close)
            project = cls(file, setup, record, journal, sensor, password, real_time)
            project._context.log("Resumed")
            undo.pop_all()
        return project

    def __getattr__(self, name: str) -> Any:
        """The first quality's."""
        return getattr(self._sensor, name)

    @property
    def path(self) -> Path | None:
        return self.file.database.path

    @property
    def setup(self) -> Setup:
        return self._context.setup

    @property
    def author(self) -> str:
        """Who makes the following entries. If empty, the log names this computer's log-in."""
        return self._context.author

    @author.setter
    def author(self, name: str) -> None:
        self._context.author = name

    def sensor(self, name: str = "") -> LiveSensor:
        """The quality of this name, or the first."""
        if name not in ("", self._sensor.plant.target):
            raise InputError(f"There is no quality {name!r}.")
        return self._sensor

    def step(self) -> Snapshot:
        """Take in whatever is new. Call it several times a second, and at once while `behind`."""
        context, wiring, sensor = self._context, self._wiring, self._sensor
        if wiring.lab_file and (content := wiring.lab_file.poll()) is not None:
            sensor.results.read_lab_file(content)
        batch, real_time = wiring.source.poll(), context.real_time()
        fresh = sensor.take(batch, real_time)
        self.file.add_rows(batch.time, batch.values, batch.grade)
        context.grades.extend(batch.time, batch.grade)
        context.freshness.update(real_time, self.setup.rules.stale_after, batch)
        sensor.check_alarms(real_time)
        self._save(real_time)
        results = sensor.results_to_publish(fresh)
        trouble = wiring.output.publish(fresh, context.freshness.stale, results)
        before = self._notices
        self._notices = tuple(filter(None, (batch.notice, self._lab_file_notice(batch), trouble)))
        for notice in set(self._notices) - set(before):
            _log.warning("%s", notice)
        return sensor.snapshot(
            fresh, results, self._notices, self._unsaved, wiring.held, batch.behind
        )

    def reconnect(self, connection: Connection, password: str | None = None) -> None:
        """Change the source or the outputs, or give the password that the source has asked for."""
        old, new = self.setup.connection, anchored(connection, self.path)
        wiring, record = self._wiring, self._sensor.record()
        password = password or (wiring.password if new.source == old.source else None)
        inherited = ({old.csv, old.server} - {None}) & {new.csv, new.server}
        wiring.close()
        try:
            with self._context.entry(f"Reconnected: {changes(old, new) or 'no change'}"):
                self._context.change_setup(replace(self.setup, connection=new))
                self._wire(record, password, wiring.held if inherited else "")
                if not inherited:  # whatever outputs there are now were chosen here
                    self.file.confirm_place()
        except InputError:
            self._wiring.close()
            self._wire(record, wiring.password, wiring.held)
            raise

    def confirm_outputs(self) -> None:
        """Switch on the outputs of a file that was copied or moved, while it stays here."""
        if self._wiring.held:
            with self._context.entry("Confirmed the outputs"):
                self.file.confirm_place()
            self._wiring.close()
            self._wire(self._sensor.record(), self._wiring.password, held="")

    def note(self, text: str) -> None:
        """Add a line to the log."""
        with self._context.entry(text):
            pass

    def log(self, most: int = 500) -> tuple[LogEntry, ...]:
        """Newest first."""
        return self.file.log(most)

    def close(self) -> None:
        """Stop, and let go of the source, the outputs and the file."""
        with ExitStack() as closing:
            closing.callback(self.file.database.close)
            closing.callback(self._sensor.close)
            closing.callback(self._commit)
            closing.callback(self._wiring.close)
            self._context.log("Stopped")

    def _wire(self, known: Record, password: str | None, held: str) -> None:
        self._wiring = Wiring(self._context, known, self._sensor.estimates, password, held)
        self._context.freshness.connect(self.setup.connection)
        self._sensor.results.read_lab_file(None)

    def _lab_file_notice(self, batch: Batch) -> str:
        lab_file, due = self._wiring.lab_file, self._sensor.results.lab_file_due
        if lab_file is None:
            return ""
        waits = batch.behind or isinstance(self.setup.connection.source, Replay)
        if waits or lab_file.notice or not self._context.latest_draw < due < math.inf:
            return lab_file.notice
        drawn = self._context.clock.label(due)
        return f"{lab_file.path.name} has a result drawn in the future, at {drawn}. Check its date."

    def _save(self, real_time: float) -> None:
        """Commit this step. If that fails the estimates go on, and a later step tries again."""
        if not self._unsaved or abs(real_time - self._tried) >= _SAVE_AGAIN_AFTER:
            self._tried = real_time
            self._commit()

    def _commit(self) -> None:
        try:
            self.file.database.commit()
            self._unsaved = ""
        except StoreError as error:
            if not self._unsaved:
                _log.exception("The project cannot be saved")
            self._unsaved = str(error)
