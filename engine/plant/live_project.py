"""A project that runs live: one file and one connection, feeding a sensor for each quality."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.lab_results import Origin
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.read_options import TagDetails
from tuyere.engine.core.record import PlantData, Tag, TagList
from tuyere.engine.core.threads import CLOSING_TIME
from tuyere.engine.plant import amendments
from tuyere.engine.plant.calculation import LiveCalculator
from tuyere.engine.plant.context import ProjectContext
from tuyere.engine.plant.initial_setup import first_run, first_setup, write_history
from tuyere.engine.plant.labs import LiveLabs
from tuyere.engine.plant.live_sensor import LiveSensor
from tuyere.engine.plant.snapshot import ProjectSnapshot
from tuyere.engine.plant.sources.base import Batch
from tuyere.engine.plant.wiring import Wiring
from tuyere.engine.project.config.connection import Connection, Replay
from tuyere.engine.project.config.setup import ProjectSetup, anchored, changes
from tuyere.engine.project.store.database import StoreError, check_free
from tuyere.engine.project.store.project_file import LogEntry, ProjectFile
from tuyere.engine.project.store.rows import TagRows
from tuyere.engine.sensor.refit_thread import PRIORITY

_SAVE_AGAIN_AFTER = 5.0  # seconds: a disk that is full or gone may take long to refuse
_OVERDUE = 4.0  # times a checkpoint's due: it no longer waits for a step without rows

_log = logging.getLogger(__name__)


class LiveProject:
    """Used from one thread at a time, never the window's. Made by `create` or `open`.

    An entry, here or on a `sensor`, is on the disk when its method returns. If the method raises
    `InputError`, nothing has changed. Times are on the record's clock.
    """

    def __init__(self, file: ProjectFile, real_time: Callable[[], float]) -> None:
        self.file, self.path = file, file.path
        context = self._context = ProjectContext(file, real_time)
        labs = self._labs = [LiveLabs(context, name) for name in context.setup.names]
        self._calculator = LiveCalculator(context, labs)
        self._sensors = {
            own.name: LiveSensor(context, own, [other for other in labs if other is not own])
            for own in labs
        }
        self._unsaved, self._tried, self._after_row = "", 0.0, True
        self._notices: tuple[str, ...] = ()

    @classmethod
    def create(
        cls,
        path: Path | None,
        data: PlantData,
        setup: ProjectSetup,
        progress: Progress = silent,
        *,
        in_study: bool = False,
        origin: Origin = "history",
        password: str | None = None,
        real_time: Callable[[], float] = time.time,
        author: str = "",
    ) -> "LiveProject":
        """Learn from `data` and go live on the setup's connection, unless no quality can learn.

        `path` is a new file or, `in_study`, the study's own. With no `path` nothing is kept.
        The lab results' `origin` is "source" if the data were read from the server itself.
        """
        if path is not None and not in_study:
            check_free(path)
        if setup.connection is None:
            raise InputError("Choose a source to go live on.")
        connection = anchored(setup.connection, path)
        data, setup = first_setup(data, setup, connection, real_time())
        with ExitStack() as undo:
            runs = [
                undo.enter_context(closing(first_run(data, setup, name, origin, step)))
                for name, step in _shares(setup.names, progress)
            ]
            faults = [run.outcome for run in runs if isinstance(run.outcome, Exception)]
            if len(faults) == len(runs):
                raise faults[0]
            with ProjectFile.create(path, in_study) as file:
                write_history(file, data, setup, runs, real_time(), author)
                file.add_log(real_time(), f"Set up on {connection.label}", author)
                file.commit()
                project = cls(file, real_time)
                for sensor, run in zip(project._sensors.values(), runs, strict=True):
                    sensor.models.begin(run.outcome)
                    sensor.models.score_first_version(run.estimates)
                project._start(password)
                undo.callback(project._wiring.close)
            undo.pop_all()
        project._save_due_checkpoints()
        _log.info("Went live on %s, saved in %s", connection.label, path)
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
        """Resume a project from its checkpoints. Its first steps catch up on what it missed."""
        _log.info("Opening %s", path)
        with ExitStack() as undo:
            project = cls(undo.enter_context(closing(ProjectFile.open(path, progress))), real_time)
            for name, step in _shares(project.qualities, progress):
                step(0.0, "Resuming")
                sensor = project._sensors[name]
                undo.callback(sensor.models.close)
                if not sensor.models.restore(sensor.feed_after):
                    sensor.models.relearn(step)
            project._start(password)
            project._context.log("Resumed")
            undo.pop_all()
        project._save_due_checkpoints()
        return project

    @property
    def setup(self) -> ProjectSetup:
        return self._context.setup

    @property
    def connection(self) -> Connection:
        return self._context.connection

    @property
    def tags(self) -> TagList:
        return self._context.tags

    @property
    def qualities(self) -> tuple[str, ...]:
        return self.setup.names

    @property
    def author(self) -> str:
        """Who makes the following entries. If empty, the log names this computer's log-in."""
        return self._context.author

    @author.setter
    def author(self, name: str) -> None:
        self._context.author = name

    @property
    def apart(self) -> bool:
        """Whether long jobs run in other processes, as they should beside a window or server."""
        return self._context.apart

    @apart.setter
    def apart(self, apart: bool) -> None:
        self._context.apart = apart

    def sensor(self, name: str = "") -> LiveSensor:
        """The quality of this name, or the first."""
        return self._sensors[self.setup.quality(name or self.qualities[0]).name]

    def step(self) -> ProjectSnapshot:
        """Take in whatever is new. Call it several times a second, and at once while `behind`."""
        context, wiring, sensors = self._context, self._wiring, self._sensors
        in_lab_file = (wiring.lab_file and wiring.lab_file.poll()) or {}
        for name, content in wiring.lab_inputs.take(in_lab_file).items():
            sensors[name].results.read_lab_file(content)
        batch, real_time = wiring.source.poll(), context.real_time()
        batch = wiring.lab_inputs.fill(batch) if wiring.lab_file else batch
        fresh = self._estimate(batch, real_time)
        context.freshness.update(real_time, context.stale_after, batch)
        for sensor in sensors.values():
            sensor.check_alarms(real_time)
        for sensor in sensors.values():  # last, since it may commit the step in order to read
            sensor.advise_moves()
        if not self._unsaved or abs(real_time - self._tried) >= _SAVE_AGAIN_AFTER:
            self._tried = real_time
            self._commit()
        news = {
            name: (fresh[name], own.models.failure or context.freshness.stale, results)
            for name, own in sensors.items()
            for results in [own.results_to_publish(fresh[name])]
        }
        self._notify(batch.notice, self._lab_file_notice(batch), wiring.output.publish(news))
        if not self._unsaved:
            self._tend_models(idle=not len(batch.time))
        whole = ProjectSnapshot(
            self.tags, self.setup, (), batch.behind, self._unsaved, wiring.held, self._notices
        )
        each = [sensors[name].snapshot(rows, labs, whole) for name, (rows, _, labs) in news.items()]
        return replace(whole, qualities=tuple(each), notes=context.notes)

    def close(self) -> None:
        """Let go of the source, outputs and file, saving checkpoints while there is time."""
        with ExitStack() as last:
            last.callback(self.file.close)
            for sensor in self._sensors.values():
                last.callback(sensor.models.close)
                last.callback(sensor.gains.close)
            self._context.log("Stopped")
            self._commit()
            self._wiring.close()
            self._commit()  # what the outputs have noted on closing
            each, ends = [s.models for s in self._sensors.values()], time.monotonic() + CLOSING_TIME
            for models in sorted(each, key=lambda models: -models.checkpoint_due):
                if models.checkpoint_due and not self._unsaved and time.monotonic() < ends:
                    models.save_checkpoint()

    # Entries

    def reconnect(self, connection: Connection, password: str | None = None) -> None:
        """Change the source or the outputs, or give the password that the source has asked for."""
        old, new = self.connection, anchored(connection, self.path)
        wiring, known = self._wiring, self._known()
        password = password or (wiring.password if new.source == old.source else None)
        inherited = ({old.csv, old.server} - {None}) & {new.csv, new.server}
        wiring.close()
        try:
            with self._context.entry(f"Reconnected: {changes(old, new) or 'no change'}"):
                self._context.change_setup(replace(self.setup, connection=new))
                self._wire(known, password, wiring.held if inherited else "")
                if not inherited:  # whatever outputs there are now were chosen here
                    self.file.confirm_place()
        except InputError:
            self._wiring.close()
            self._wire(known, wiring.password, wiring.held)
            raise

    def confirm_outputs(self) -> None:
        """Switch on the outputs of a file that was copied or moved, while it stays here."""
        if self._wiring.held:
            with self._context.entry("Confirmed the outputs"):
                self.file.confirm_place()
            self._rewire(held="")

    def note(self, text: str) -> None:
        """Add a line to the log."""
        with self._context.entry(text):
            pass

    def pin_note(self, text: str, time: float | None = None, quality: str = "") -> None:
        """Keep an operator's note, pinned to a time on the trend or else to the present."""
        self._context.pin_note(text, time, quality)

    def add_tag(self, tag: Tag, node: str = "", past: tuple[Floats, Floats] | None = None) -> None:
        """Take another tag from the source. `past` has times and values that the source lacks."""
        with self._amending():
            amendments.add_tag(self._context, tag, node, past)

    def add_tag_from_file(self, name: str, path: str | None = None, node: str = "") -> None:
        """As `add_tag`, with any further past from an export."""
        self.add_tag(
            Tag(name), node, amendments.read_tag(self._context, name, path) if path else None
        )

    def define_tags(
        self,
        calc: tuple[str, ...],
        details: tuple[TagDetails, ...] = (),
        unused: tuple[str, ...] = (),
    ) -> None:
        """Replace the formulas and the tags' details. `unused` ones serve other formulas only."""
        with self._amending():
            amendments.define_tags(self._context, self._labs, calc, details, unused)

    def add_history(self, path: str) -> None:
        """Learn also from the rows and results of an export that come before the first row."""
        with self._amending():
            amendments.add_history(self._context, path)

    def set_lab_delay(self, delay: float, quality: str = "") -> None:
        """Change a quality's lab delay, in the clock's units, for past results too."""
        with self._amending():
            amendments.set_lab_delay(self._context, self.sensor(quality).results, delay)

    # Queries

    def log(self, most: int = 500) -> tuple[LogEntry, ...]:
        """Newest first."""
        return self.file.log(most)

    def tag_range(self, name: str, start: float, end: float) -> tuple[Floats, Floats]:
        """A tag's times and values in a period."""
        rows = self.file.rows.read(start, end, [name])
        return rows.time, rows.values[:, 0]

    def newest_data(self) -> PlantData:
        """The newest rows and the recent results that stand: enough to preview a formula."""
        return self._context.newest_data({labs.name: labs.standing for labs in self._labs})

    def grades(self) -> set[str]:
        """All that have been made."""
        return set(filter(None, self.file.rows.grade_changes()[1]))

    def data(self) -> PlantData:
        """All rows so far, and every version of every lab result, withdrawn ones too."""
        self.file.commit()
        return self.file.data({n: own.results.whole().labs for n, own in self._sensors.items()})

    def _start(self, password: str | None) -> None:
        known = self._known()
        rows = TagRows(known.time, known.values, known.grade)
        for sensor in self._sensors.values():
            sensor.follow_running(sensor.inputs(rows))
        self._wire(known, password, self.file.why_outputs_are_held(self.connection))

    def _known(self) -> PlantData:
        journals = {name: sensor.results.journal for name, sensor in self._sensors.items()}
        labs = {name: each.labs[each.labs.drawn >= each.since] for name, each in journals.items()}
        return self._context.newest_data(labs)

    def _wire(self, known: PlantData, password: str | None, held: str) -> None:
        def stored(after: float, quality: str) -> Estimates:
            return self.sensor(quality).estimates(after)

        self._wiring = Wiring(self._context, known, stored, password, held)
        self._context.freshness.connect(self.connection)
        for sensor in self._sensors.values():
            sensor.results.read_lab_file(None)

    def _rewire(self, held: str) -> None:
        known = self._known()
        self._wiring.close()
        self._wire(known, self._wiring.password, held)

    @contextmanager
    def _amending(self) -> Iterator[None]:
        """The block changes the file's data. Each model then learns again, and runs meanwhile."""
        for sensor in self._sensors.values():
            sensor.models.tell(sensor.feed_after(self._context.row_count))
        yield
        self._context.reload()
        for sensor in self._sensors.values():
            sensor.results.load()
            sensor.models.outdate()
        self._calculator = LiveCalculator(self._context, self._labs)
        self._rewire(self._wiring.held)

    def _estimate(self, batch: Batch, real_time: float) -> dict[str, Estimates | None]:
        """Queue the batch for the file, and give each quality's new estimates."""
        for name, sensor in self._sensors.items():  # first, since the others take them as inputs
            sensor.models.finish_learning()
            sensor.results.take(batch.labs.get(name), batch.time, sensor.models.intervals.interval)
        batch = self._calculator.complete(batch)
        self._context.grades.extend(batch.time, batch.grade)
        with PRIORITY.held() if len(batch.time) else nullcontext():
            fresh = {name: sensor.take(batch, real_time) for name, sensor in self._sensors.items()}
        self.file.rows.append(batch.time, batch.values, batch.grade)
        self._context.row_count += len(batch.time)
        return fresh

    def _tend_models(self, idle: bool) -> None:
        """Let one model learn at a time, since each needs all rows, and save a checkpoint.

        A large one takes a second. So one is saved just after a row, when the next is furthest off.
        """
        sensors = self._sensors.values()
        if not any(sensor.models.learning for sensor in sensors):
            any(sensor.models.start_learning() for sensor in sensors)
        first = max(sensors, key=lambda sensor: sensor.models.checkpoint_due)
        if first.models.checkpoint_due >= (1 if idle and self._after_row else _OVERDUE):
            first.models.save_checkpoint()
            first.results.forget_old()
        self._after_row = not idle

    def _save_due_checkpoints(self) -> None:
        """Keep what was learned on starting, however soon the project is stopped."""
        for sensor in self._sensors.values():
            if sensor.models.checkpoint_due >= 1:
                sensor.models.save_checkpoint()

    def _notify(self, *notices: str) -> None:
        for notice in set(filter(None, notices)) - set(self._notices):
            _log.warning("%s", notice)
        self._notices = tuple(filter(None, notices))

    def _lab_file_notice(self, batch: Batch) -> str:
        if (lab_file := self._wiring.lab_file) is None:
            return ""
        due = min(sensor.results.lab_file_due for sensor in self._sensors.values())
        waits = batch.behind or isinstance(self.connection.source, Replay)
        if waits or lab_file.notice or not self._context.latest_draw < due < math.inf:
            return lab_file.notice
        drawn = self._context.clock.label(due)
        return f"{lab_file.path.name} has a result drawn in the future, at {drawn}. Check its date."

    def _commit(self) -> None:
        """If it fails the estimates go on, and a later step tries again."""
        try:
            self.file.commit()
            self._unsaved = ""
        except StoreError as error:
            if not self._unsaved:
                _log.exception("The project cannot be saved")
            self._unsaved = str(error)


def _shares(names: Sequence[str], progress: Progress) -> Iterator[tuple[str, Progress]]:
    """Each quality, with an equal share of the progress."""
    for before, name in enumerate(names):

        def step(done: float, doing: str, before: int = before, name: str = name) -> None:
            progress((before + done) / len(names), f"{name}: {doing}" if names[1:] else doing)

        yield name, step
