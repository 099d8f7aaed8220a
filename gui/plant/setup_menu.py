"""The engineer's side of a running project, kept apart from the operator's controls."""

from collections.abc import Callable, Mapping
from datetime import date
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QMenu, QWidget

from tuyere.engine.core.record import PlantData
from tuyere.engine.project.config.connection import OpcUa
from tuyere.engine.project.store.database import SUFFIX
from tuyere.engine.sensor.gains.results import TagGain
from tuyere.engine.service import Snapshot, messages
from tuyere.engine.service.advising import AskGains
from tuyere.engine.service.inspection import ReadNewestData
from tuyere.engine.settings import Running, Settings
from tuyere.gui.common.widgets import ask_save_path, literal
from tuyere.gui.plant.connect.dialog import ConnectDialog
from tuyere.gui.plant.dialogs.delays import DelaysDialog
from tuyere.gui.plant.dialogs.gains import HandlesDialog
from tuyere.gui.plant.dialogs.inputs import HistoryDialog, LabDelayDialog, NewTagDialog
from tuyere.gui.plant.dialogs.limits import LimitsDialog
from tuyere.gui.plant.dialogs.password import PasswordDialog
from tuyere.gui.plant.dialogs.rules import RulesDialog
from tuyere.gui.plant.dialogs.running import RunningDialog
from tuyere.gui.plant.dialogs.tags import LiveTagEditor
from tuyere.gui.plant.dialogs.versions import VersionsDialog
from tuyere.gui.plant.prompts import confirm
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import ProjectScreenState


class SetupMenu(QMenu):
    """The Set up menu. It opens one dialog at a time, over `owner`. `reported` gives news."""

    reported = Signal(str)
    hand_over_wanted = Signal()
    service_stopped = Signal()

    def __init__(self, runner: Runner, owner: QWidget, path: Path) -> None:
        super().__init__(owner)
        self._runner, self._owner, self._path = runner, owner, path
        self.dialog: QDialog | None = None
        self._project: ProjectScreenState
        self._listed_for: object = None
        self._handles_wait: tuple[str, int] | None = None  # a quality, and its count of fits

    def show_project(self, project: ProjectScreenState, quality: str | None) -> None:
        """With no `quality` on the screen, the items that concern one ask which."""
        self._project = project
        if (listed_for := (quality, self._runner.person)) != self._listed_for:
            self._listed_for = listed_for
            self._list_items(quality)
        if (waiting := self._handles_wait) and self._snapshot(waiting[0]).gain_fits > waiting[1]:
            self._handles_wait = None
            self.ask_handles(waiting[0], waited=True)
        if isinstance(self.dialog, VersionsDialog):
            self.dialog.show_state(project.states[self.dialog.quality])

    def ask_limits(self, quality: str) -> None:
        def show(grades: set[str]) -> None:
            self._show(LimitsDialog(self._runner, self._snapshot(quality), grades, self._owner))

        if self._snapshot(quality).grade is None:
            show(set())
        else:
            self._runner.send(messages.ReadGrades(), show, kind="grades")

    def ask_running(self, quality: str) -> None:
        def show(found: Running | None) -> None:
            self._show(RunningDialog(self._runner, self._snapshot(quality), found, self._owner))

        self._runner.send(messages.SuggestRunning(quality=quality), show, kind="running")

    def ask_handles(self, quality: str, waited: bool = False) -> None:
        """The gains are listed beside the tags, so it waits for them to be worked out."""

        def refused(why: str) -> None:
            if waited:
                show(())
            else:
                self._handles_wait = quality, self._snapshot(quality).gain_fits
                self.reported.emit("Working out the gains. The handles are listed in a moment.")

        def show(gains: tuple[TagGain, ...]) -> None:
            self.reported.emit("")
            self._show(HandlesDialog(self._runner, self._snapshot(quality), gains, self._owner))

        self._runner.send(AskGains(quality=quality), show, refused, kind="handles")

    def ask_tags(self) -> None:
        def show(data: PlantData) -> None:
            reading = self._project.snapshot.setup.reading
            self._show(LiveTagEditor(self._runner, data, reading, self._owner))

        self._runner.send(ReadNewestData(), show, kind="formulas")

    def show_versions(self, quality: str, proposed: Settings | None = None) -> None:
        """`proposed` settings become the candidate: in place of one in the shadow, if agreed."""

        def show() -> None:
            self.close_dialog()  # which may discard its own candidate, and must do so first
            state = self._project.states[quality]
            self._show(VersionsDialog(self._runner, state, proposed, self._owner))

        candidate = self._snapshot(quality).candidate
        if candidate and candidate.shadow and candidate.settings == proposed:
            proposed = None
        if proposed and candidate and candidate.shadow:
            words = "Another candidate is running in the shadow. Replace it with this one?"
            confirm(self._owner.window(), words, show, "Replace it")
        else:
            show()

    def ask_connection(self) -> None:
        def reconnect() -> None:
            self._runner.send(messages.Reconnect(dialog.connection(), dialog.password()))
            if dialog.password() is None:
                self.ask_password()

        first, names = self._snapshot(), tuple(self._project.states)
        send = link.send if (link := self._runner.link) and self._runner.attached else None
        dialog = ConnectDialog(
            first.plant, None, first.setup.connection, self._owner, qualities=names, send=send
        )
        dialog.accepted.connect(reconnect)
        dialog.finished.connect(dialog.deleteLater)
        self._show(dialog)

    def ask_password(self) -> None:
        """Ask for the source's password, if it needs one."""

        def show(server: OpcUa | None) -> None:
            if server:
                self._show(PasswordDialog(self._runner, server, self._owner))

        if self._runner.allows(messages.GivePassword):
            self._runner.send(messages.FindMissingPassword(), show, kind="password")

    def ask_backup(self) -> None:
        name = self._path.with_name(f"{self._path.stem} backup {date.today()}{SUFFIX}")
        if copy := ask_save_path(self._owner, "Back up", str(name), f"Tuyere project (*{SUFFIX})"):
            self._runner.back_up(copy, self.reported.emit)

    def close_dialog(self) -> None:
        if self.dialog:
            self.dialog.reject()

    def _list_items(self, quality: str | None) -> None:
        clear_menu(self)
        if not self._runner.allows(messages.Message):
            return
        of_a_quality: dict[str, Callable[[str], None]] = {
            "&Limits and target": self.ask_limits,
            "&Alarm rules": partial(self._ask, RulesDialog),
            "Handles and &goal": self.ask_handles,
            "Plant &running": self.ask_running,
            "Lab &delay": partial(self._ask, LabDelayDialog),
            "Tag d&elays": partial(self._ask, DelaysDialog),
            "Model &versions": self.show_versions,
        }
        add_quality_items(self, of_a_quality, list(self._project.states), quality)
        self.addSeparator()
        of_the_project: dict[str, Callable[[], None]] = {
            "&Source and outputs…": self.ask_connection,
            "New &tag…": partial(self._ask, NewTagDialog, ""),
            "&Calculate and describe tags…": self.ask_tags,
            "Longer &history…": partial(self._ask, HistoryDialog, ""),
            "&Back up…": self.ask_backup,
        }
        if self._runner.attached:
            of_the_project["Sto&p the service…"] = self._ask_stop_service
        else:
            of_the_project["Hand &over to the service…"] = self.hand_over_wanted.emit
        for title, act in of_the_project.items():
            self.addAction(title, act)

    def _ask_stop_service(self) -> None:
        def stop() -> None:
            self._runner.send(messages.StopService(), lambda _: self.service_stopped.emit())

        words = "Stop the service? No desk has estimates or alarms until it is started again."
        confirm(self._owner.window(), words, stop)

    def _snapshot(self, quality: str = "") -> Snapshot:
        return self._project.snapshot.quality(quality)

    def _ask(self, dialog: Callable[[Runner, Snapshot, QWidget], QDialog], quality: str) -> None:
        self._show(dialog(self._runner, self._snapshot(quality), self._owner))

    def _show(self, dialog: QDialog) -> None:
        self.close_dialog()
        self.dialog, self._handles_wait = dialog, None
        dialog.finished.connect(lambda: setattr(self, "dialog", None))
        dialog.show()


def clear_menu(menu: QMenu) -> None:
    for submenu in menu.findChildren(QMenu):
        submenu.deleteLater()
    menu.clear()


def add_quality_items(
    menu: QMenu, items: Mapping[str, Callable[[str], None]], names: list[str], shown: str | None
) -> None:
    """Each item acts on the quality that is `shown`, or else lists the qualities' `names`."""
    for title, ask in items.items():
        if shown or len(names) == 1:
            menu.addAction(f"{title}…", partial(ask, shown or names[0]))
        else:
            submenu = menu.addMenu(title)
            for name in names:
                submenu.addAction(f"{literal(name)}…", partial(ask, name))
