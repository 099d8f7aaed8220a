"""Going live, resuming and stopping. While a sensor runs, this view is its screen."""

import re
from collections.abc import Callable
from functools import partial
from itertools import count
from pathlib import Path

from PySide6.QtCore import QStandardPaths, Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QWidget

from tuyere.engine.core.record import PlantData, Record
from tuyere.engine.demo.plants import DEMOS
from tuyere.engine.project.config.connection import Connection
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.config.setup import ProjectSetup, QualitySetup
from tuyere.engine.project.store.database import SUFFIX
from tuyere.engine.service import Snapshot
from tuyere.engine.service.handler import Handler, create_project, open_project
from tuyere.engine.service.messages import ApplySettings, ReadRecord
from tuyere.engine.settings import Settings
from tuyere.gui.common.widgets import ask_save_path, column
from tuyere.gui.plant.alarms import alarm_count
from tuyere.gui.plant.connect.dialog import ConnectDialog
from tuyere.gui.plant.console import Console
from tuyere.gui.plant.horn import Horn
from tuyere.gui.plant.prompts import confirm_stop
from tuyere.gui.plant.runner import Opener, Runner
from tuyere.gui.plant.start_page import StartPage

_REST_MS = 100  # between two drawings, when rows come faster than the eye follows them
_WATCH_MS = 1000  # the screen is redrawn so often even if the worker hangs


class LiveView(QWidget):
    """The Live view: the operator's screen while a sensor runs, and otherwise the start page.

    Whenever `settings` change, `changed` gives the sensor's file, or nothing once stopped.
    `starting` asks for the view to be shown, and `attention` gives a few words for whoever is
    looking at another.
    """

    starting = Signal()
    changed = Signal(str)
    record_ready = Signal(object)
    attention = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.runner = Runner(self)
        self.start_page = StartPage(self.runner.worker)
        self.console: Console | None = None
        self.horn = Horn(self)
        self.path = Path()
        self._again: Callable[[], object] | None = None
        self._has_password = self._is_new = False
        self._announced: Settings | None = None
        self._applying: Settings | None = None
        self._attention = ""
        self._waiting = False
        self._rest = QTimer(self, singleShot=True, interval=_REST_MS)
        self._watch = QTimer(self, interval=_WATCH_MS)
        self._layout = column(self.start_page)
        self.setLayout(self._layout)
        self._rest.setTimerType(Qt.TimerType.PreciseTimer)
        self._rest.timeout.connect(lambda: self._stepped() if self._waiting else None)
        self._watch.timeout.connect(self._draw)
        self.runner.stepped.connect(self._stepped)
        self.runner.ended.connect(self._ended)
        self.runner.failed.connect(self._say)
        self.start_page.banner.dismissed.connect(self.horn.stop)
        self.start_page.again_wanted.connect(lambda: self._again and self._again())

    @property
    def settings(self) -> Settings | None:
        """Those in force or being applied. None until a running sensor is on the screen."""
        state = self.console and self.console.state
        return (self._applying or state.snapshot.setup.settings) if state else None

    def files(self) -> list[str]:
        """Those that the running sensor reads or writes."""
        snapshot = self.runner.snapshot
        return [str(self.path), *snapshot.setup.files] if snapshot else []

    def go_live(self, record: Record | None, path: str | None, settings: Settings) -> None:
        """Ask for the source, the outputs and the sensor's file, and start a new sensor.

        Without a `record`, the history is read from an OPC UA server.
        """

        def connected() -> None:
            if history := record or ((data := dialog.data()) and data.record()):
                chosen = settings if record else Settings()
                self._create(history, path, chosen, dialog.connection(), dialog.password())

        dialog = ConnectDialog(record.plant if record else None, path, parent=self.window())
        dialog.source.suggest_lab_file(settings.reading.lab_file if record else None)
        dialog.accepted.connect(connected)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def open_sensor(self, path: str) -> None:
        """Resume a saved sensor."""
        file = Path(path).absolute()
        if self.runner.active and file.resolve() == self.path.resolve():
            self.starting.emit()
        else:
            again = partial(self.open_sensor, str(file))
            self.start(file, lambda progress: Handler(open_project(file, progress)), again)

    def start(
        self,
        path: Path,
        opener: Opener,
        again: Callable[[], object] | None = None,
        has_password: bool = False,
        is_new: bool = False,
    ) -> None:
        """Run the project that `opener` makes of this file, asking first if another runs.

        If it does not start, the user is offered `again`.
        """

        def begin() -> None:
            self.runner.start(opener)
            self.path, self._again, self._has_password = path, again, has_password
            self._is_new = is_new
            self.start_page.show_start(path)
            self.horn.stop()
            self._ask_attention("")
            self.starting.emit()

        if self.runner.snapshot:
            words = f"{self.path.name} is running. Stop it, and start {path.name} in its place?"
            confirm_stop(self.window(), words, begin)
        else:
            begin()

    def request_record(self) -> None:
        """Have `record_ready` give all that the sensor holds."""
        self.runner.send(ReadRecord(), self.record_ready.emit, kind="record")

    def apply(self, settings: Settings) -> None:
        """Have the sensor take up the settings of a preview."""

        def refused(why: str) -> None:
            self._applying = None
            self._say(why)
            self.starting.emit()

        self._applying = settings
        self.runner.send(ApplySettings(settings), on_failed=refused, kind="apply")

    def shutdown(self) -> None:
        """Stop the sensor, and wait until its file is closed."""
        self.runner.close()
        self.horn.close()

    def _create(
        self,
        record: Record,
        opened: str | None,
        settings: Settings,
        connection: Connection,
        password: str | None,
    ) -> None:
        name = _free_name(record.plant.target, opened)
        title, kinds = "Keep the live sensor in a new file", f"Tuyere sensor (*{SUFFIX})"
        again = partial(self._create, record, opened, settings, connection, password)
        if path := ask_save_path(self.window(), title, str(name), kinds):
            if path.suffix.lower() != SUFFIX:
                path = path.with_name(path.name + SUFFIX)
            quality = QualitySetup(record.plant.target, settings, tuple(_demo_specs(opened)))
            setup = ProjectSetup(settings.reading, (quality,), connection)
            new = partial(create_project, path, PlantData.of(record), setup, password=password)
            self.start(path, lambda progress: Handler(new(progress)), again, bool(password), True)
        elif not self.runner.active:  # what was chosen in the dialog is not to be lost
            self._again = again
            self.start_page.show_end(name, "A live sensor needs a file to keep its work in.", False)
            self.starting.emit()

    def _stepped(self) -> None:
        """A row that follows hard on another waits for the rest; any other is drawn at once."""
        self._waiting = self._rest.isActive()
        if not self._waiting:
            self._draw()

    def _draw(self) -> None:
        if (snapshot := self.runner.snapshot) is None:
            return
        console = self.console or self._build_console()
        before = console.state
        console.show_snapshot(snapshot, self.runner.silence)
        if before and before.snapshot.trend is not snapshot.trend:
            self._rest.start()
        self.horn.sound(snapshot.sounding)
        self._follow_settings(snapshot)
        stale = console.state and console.state.snapshot.stale
        trouble = "no data" if stale else "not saving" if snapshot.unsaved else ""
        held = "outputs off" if snapshot.outputs_held else ""
        self._ask_attention(alarm_count(snapshot.alarms) or trouble or held)

    def _build_console(self) -> Console:
        console = self.console = Console(self.runner, self.horn, self.path)
        console.stop_wanted.connect(self._ask_stop)
        self.start_page.hide()
        self._layout.addWidget(console)
        self.setFocusProxy(console)
        if self.isVisible():
            console.setFocus()
        self._watch.start()
        if not self._has_password:
            console.menu.ask_password()
        if self._is_new:
            console.offer_running()
        return console

    def _follow_settings(self, snapshot: Snapshot) -> None:
        if snapshot.applying is None and not self.runner.worker.running("apply"):
            self._applying = None
        if self.settings != self._announced:
            self._announced = self.settings
            self.changed.emit(str(self.path))

    def _ask_attention(self, words: str) -> None:
        if words != self._attention:
            self._attention = words
            self.attention.emit(words)
            if words:
                QApplication.alert(self.window())

    def _ask_stop(self) -> None:
        words = (
            "Stop the sensor? There will be no estimates, outputs or alarms until it is resumed."
        )
        confirm_stop(self.window(), words, self.runner.stop)

    def _ended(self, why: str) -> None:
        console, self.console = self.console, None
        self._announced = self._applying = None
        self._watch.stop()
        self.setFocusProxy(self.start_page)
        last = console.state if console else None
        self.horn.sound(bool(why and last and last.snapshot.setup.rules.sound))
        if console:
            console.retire()
        self.start_page.show_end(self.path, why, ran=console is not None)
        self._ask_attention("stopped" if why else "")
        if console:
            self._again = partial(self.open_sensor, str(self.path))
            self.changed.emit("")
            if why:
                self.starting.emit()

    def _say(self, words: str) -> None:
        (self.console or self.start_page).banner.say(words)


def _free_name(target: str, opened: str | None) -> Path:
    """Named after the target, beside the data or else among the user's documents."""
    documents = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.DocumentsLocation)
    folders = (Path(opened).parent if opened and Path(opened).is_file() else None, Path(documents))
    folder = next((each for each in folders if each and each.is_dir()), Path.home())
    stem = re.sub(r"[^\w -]+", " ", target).strip()[:60] or "Sensor"
    names = (folder / f"{stem}{f' {n}' * (n > 1)}{SUFFIX}" for n in count(1))
    return next(name for name in names if not name.exists())


def _demo_specs(opened: str | None) -> list[Spec]:
    if not (opened and opened.startswith("demo:")):
        return []
    return [Spec(**vars(limits)) for limits in DEMOS[opened.removeprefix("demo:")].limits]
