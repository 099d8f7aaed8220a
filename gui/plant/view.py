"""Going live, resuming, attaching and stopping. While a project runs, this view is its screen."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QApplication, QWidget

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress
from tuyere.engine.project.config.connection import Connection
from tuyere.engine.project.store.database import SUFFIX
from tuyere.engine.service import ProjectSnapshot
from tuyere.engine.service.handler import Handler, ProjectLink, open_project
from tuyere.engine.service.messages import Message, ReadData
from tuyere.engine.settings import Settings
from tuyere.gui.common.widgets import ask_save_path, column
from tuyere.gui.common.worker import explain
from tuyere.gui.plant.connect.dialog import ConnectDialog
from tuyere.gui.plant.console import Console
from tuyere.gui.plant.horn import Horn
from tuyere.gui.plant.new_project import NewProject, documents_folder
from tuyere.gui.plant.prompts import confirm
from tuyere.gui.plant.runner import Opener, Runner
from tuyere.gui.plant.start_page import StartPage

if TYPE_CHECKING:
    from tuyere.engine.service.client import Client

_REST_MS = 100  # between two drawings, when rows come faster than the eye follows them
_WATCH_MS = 1000  # the screen is redrawn so often even if the worker hangs


class LiveView(QWidget):
    """The Live view: the operator's screen while a sensor runs, and otherwise the start page.

    When the set-up or the role changes, `changed` gives the project's `place`, or nothing once
    stopped. `went_live` says that a new project runs, and `data_ready` answers `request_data`.
    `starting` asks for the view to be shown, and `attention` gives a few words for whoever is
    looking at another.
    """

    starting = Signal()
    changed = Signal(str)
    went_live = Signal(object)
    handed_over = Signal(str, str)  # the service's address, and a token for it
    data_ready = Signal(object)
    attention = Signal(str)

    def __init__(self) -> None:
        super().__init__()
        self.runner = Runner(self)
        self.start_page = StartPage(self.runner.worker)
        self.console: Console | None = None
        self.horn = Horn(self)
        self.path: Path | None = None  # of a project that runs in this program
        self.place = ""  # that path, or else the service's address
        self._handed: tuple[str, str, str] | None = None
        self._again: Callable[[], object] | None = None
        self._has_password = False
        self._new: NewProject | None = None
        self._announced: object = None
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
        """Those of the quality last shown. None until a running project is on the screen."""
        return self.console.state.snapshot.setup.settings if self.console else None

    @property
    def may_set_up(self) -> bool:
        return self.runner.allows(Message)

    def files(self) -> list[str]:
        """Those that the running project reads or writes."""
        return [self.place, *self.console.state.snapshot.setup.files] if self.console else []

    def go_live(self, study: NewProject | None) -> None:
        """Ask for the source, the outputs and the project's file, and start it.

        Without a `study`, the history is read from an OPC UA server.
        """

        def connected() -> None:
            history = dialog.data()
            if new := study or (NewProject.of(history) if history else None):
                self._create(new, dialog.connection(), dialog.password())

        if study:
            plant, names = study.data.plant(), study.data.names
            dialog = ConnectDialog(plant, study.origin, parent=self.window(), qualities=names)
            dialog.source.suggest_lab_file(study.lab_origin)
            if plant.clock.stamped:
                last = float(study.data.time[-1])
                dialog.source.note_last_row(plant.clock.label(last), time.time() - last)
        else:
            dialog = ConnectDialog(None, None, parent=self.window())
        dialog.accepted.connect(connected)
        dialog.finished.connect(dialog.deleteLater)
        dialog.open()

    def open_sensor(self, path: str) -> None:
        """Resume a saved sensor."""
        file = Path(path).absolute()
        if self.runner.active and self.path and file.resolve() == self.path.resolve():
            self.starting.emit()
        else:
            again = partial(self.open_sensor, str(file))
            self.start(file, lambda progress: Handler(open_project(file, progress)), again)

    def attach(self, client: "Client", again: Callable[[], object]) -> None:
        """Show a service's project, and close the `client` afterwards. `again` attaches anew."""
        self.start(client.url, lambda _: client, again, on_declined=client.close)

    def start(
        self,
        place: Path | str,
        opener: Opener,
        again: Callable[[], object] | None = None,
        has_password: bool = False,
        new: NewProject | None = None,
        on_declined: Callable[[], object] = lambda: None,
    ) -> None:
        """Run the project that `opener` makes of a file or a service's address.

        It asks first if that would stop another. If it does not start, the user is offered `again`.
        """

        def begin() -> None:
            self._begin(place, opener, again)
            self._has_password, self._new = has_password, new

        if self.path and self.runner.snapshot:
            name = place.name if isinstance(place, Path) else place
            words = f"{self.path.name} is running. Stop it, and open {name} in its place?"
            confirm(self.window(), words, begin).rejected.connect(on_declined)
        else:
            begin()

    def request_data(self) -> None:
        """Have `data_ready` give all rows and lab results of the project."""
        self.runner.send(ReadData(), self.data_ready.emit, self._say_in_view, "data")

    def shutdown(self) -> None:
        """Stop the sensor, and wait until its file is closed."""
        self.runner.close()
        self.horn.close()

    def _begin(self, place: Path | str, opener: Opener, again: Callable[[], object] | None) -> None:
        self.runner.start(opener)
        self.place, self.path = str(place), place if isinstance(place, Path) else None
        self._again, self._has_password, self._new = again, False, None
        self.start_page.show_start("Starting the sensor" if self.path else "Attaching", self.place)
        self.horn.stop()
        self._ask_attention("")
        self.starting.emit()

    def _create(self, new: NewProject, connection: Connection, password: str | None) -> None:
        name, again = new.free_name(), partial(self._create, new, connection, password)
        title, kinds = "Keep the live sensor in a new file", f"Tuyere project (*{SUFFIX})"
        if path := new.study_file or ask_save_path(self.window(), title, str(name), kinds):
            if path.suffix.lower() != SUFFIX:
                path = path.with_name(path.name + SUFFIX)
            opener = partial(new.create, path, connection, password)
            self.start(path, opener, again, bool(password), new)
        elif not self.runner.active:  # what was chosen in the dialog is not to be lost
            self._again = again
            why = "A live sensor needs a file to keep its work in."
            self.start_page.show_end("The sensor did not start", str(name), why, "Try again")
            self.starting.emit()

    def _stepped(self) -> None:
        """A row that follows hard on another waits for the rest; any other is drawn at once."""
        self._waiting = self._rest.isActive()
        if not self._waiting:
            self._draw()

    def _draw(self) -> None:
        if (snapshot := self.runner.snapshot) is None:
            return
        console = self.console or self._build_console(snapshot)
        before = console.project.snapshot
        console.show_snapshot(snapshot, self.runner.silence)
        pairs = zip(before.qualities, snapshot.qualities, strict=True)
        if any(old.trend is not new.trend for old, new in pairs):
            self._rest.start()
        self.horn.sound(console.sounding)
        if self._new:
            console.offer_running()
            self.went_live.emit(self._new)
            self._new = None
        if (announced := (snapshot.setup, self.runner.person)) != self._announced:
            self._announced = announced
            self.changed.emit(self.place)
        stale = console.state.snapshot.stale
        trouble = "no data" if stale else "not saving" if snapshot.unsaved else ""
        held = "outputs off" if snapshot.outputs_held else ""
        lost = "service lost" if self.runner.lost else ""
        self._ask_attention(lost or console.alarms.count or trouble or held)

    def _build_console(self, first: ProjectSnapshot) -> Console:
        fault = self._finish_hand_over()
        offered = self.path or documents_folder() / "Project"
        console = self.console = Console(self.runner, self.horn, offered, first)
        console.menu.hand_over_wanted.connect(self._ask_hand_over)
        console.menu.service_stopped.connect(self._service_stopped)
        console.stop_wanted.connect(self._ask_stop)
        self.start_page.hide()
        self._layout.addWidget(console)
        console.show()
        self.setFocusProxy(console)
        if self.isVisible():
            console.setFocus()
        self._watch.start()
        if fault:
            console.banner.say(fault)
        if not self._has_password:
            console.menu.ask_password()
        return console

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
        if self.path:
            confirm(self.window(), words, self.runner.stop)
        else:
            self.runner.stop()

    def _service_stopped(self) -> None:
        self.runner.stop()
        self.start_page.title.setText("The service is stopped")

    def _ask_hand_over(self) -> None:
        words = (
            "Hand the project over to a service on this computer? It then runs on when this window "
            "is closed, until you log off. The estimates pause for a moment, and catch up."
        )
        confirm(self.window(), words, self._hand_over, "Hand it over", "Keep it here")

    def _hand_over(self) -> None:
        """If no service starts, the project goes on in this window."""

        def opener(progress: Progress) -> ProjectLink:
            from tuyere.engine.service import client, handover  # the network's code is slow to load

            try:
                url, token = handover.hand_over(path, progress)
            except (InputError, OSError) as error:
                self._handed = "", "", f"{explain(error)} The project runs on in this window."
                return Handler(open_project(path, progress))
            self._handed = url, token, ""
            return client.attach(url, token)

        path = Path(self.place)
        if self.path:
            self._begin(path, opener, partial(self.open_sensor, self.place))
            self.start_page.title.setText("Starting the service")

    def _finish_hand_over(self) -> str:
        """Take the service's address as the place, if one was started. Gives why none was."""
        (url, token, fault), self._handed = self._handed or ("", "", ""), None
        if url:
            self.place, self.path = url, None
            self._again = partial(self._begin_attaching, url, token)
            self.handed_over.emit(url, token)
        return fault

    def _begin_attaching(self, url: str, token: str) -> None:
        from tuyere.engine.service.client import attach

        self._begin(url, lambda _: attach(url, token), self._again)

    def _ended(self, why: str) -> None:
        console, self.console = self.console, None
        self._announced = None
        self._finish_hand_over()
        self._watch.stop()
        self.setFocusProxy(self.start_page)
        self.horn.sound(bool(why and console and console.project.has_sound))
        if not self.path:
            title, again = "Detached from the service", "Attach again"
        elif console:
            title, again = "The sensor is stopped", "Resume"
            self._again = partial(self.open_sensor, self.place)
        else:
            title, again = "The sensor did not start", "Try again"
        if console:
            console.retire()
        self.start_page.show_end(title, self.place, why, again)
        self._ask_attention("" if not why else "stopped" if self.path else "detached")
        if console:
            self.changed.emit("")
            if why:
                self.starting.emit()

    def _say(self, words: str) -> None:
        (self.console or self.start_page).banner.say(words)

    def _say_in_view(self, words: str) -> None:
        self._say(words)
        self.starting.emit()
