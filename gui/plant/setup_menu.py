"""The engineer's side of a running sensor, kept apart from the operator's controls."""

from PySide6.QtWidgets import QDialog, QMenu, QWidget

from tuyere.engine.project.config.connection import OpcUa
from tuyere.engine.service.messages import (
    FindMissingPassword,
    ReadGrades,
    Reconnect,
    SuggestRunning,
)
from tuyere.engine.settings import Running
from tuyere.gui.plant.connect.dialog import ConnectDialog
from tuyere.gui.plant.dialogs.limits import LimitsDialog
from tuyere.gui.plant.dialogs.password import PasswordDialog
from tuyere.gui.plant.dialogs.rules import RulesDialog
from tuyere.gui.plant.dialogs.running import RunningDialog
from tuyere.gui.plant.runner import Runner


class SetupMenu(QMenu):
    """The Set up menu. It opens one dialog at a time, over `owner`."""

    def __init__(self, runner: Runner, owner: QWidget) -> None:
        super().__init__(owner)
        self._runner, self._owner = runner, owner
        self.dialog: QDialog | None = None
        self.addAction("&Limits and target…", self.ask_limits)
        self.addAction("&Alarm rules…", self.ask_rules)
        self.addAction("Plant &running…", self.ask_running)
        self.addAction("&Source and outputs…", self.ask_connection)

    def ask_limits(self) -> None:
        def show(grades: set[str]) -> None:
            if snapshot := self._runner.snapshot:
                self._show(LimitsDialog(self._runner, snapshot, grades, self._owner))

        if (snapshot := self._runner.snapshot) and snapshot.grade is None:
            show(set())
        else:
            self._runner.send(ReadGrades(), show, kind="grades")

    def ask_rules(self) -> None:
        if snapshot := self._runner.snapshot:
            self._show(RulesDialog(self._runner, snapshot, self._owner))

    def ask_running(self) -> None:
        def show(suggested: Running | None) -> None:
            if snapshot := self._runner.snapshot:
                self._show(RunningDialog(self._runner, snapshot, suggested, self._owner))

        self._runner.send(SuggestRunning(), show, kind="running")

    def ask_connection(self) -> None:
        def reconnect() -> None:
            self._runner.send(Reconnect(dialog.connection(), dialog.password()))
            if dialog.password() is None:
                self.ask_password()

        if snapshot := self._runner.snapshot:
            dialog = ConnectDialog(snapshot.plant, None, snapshot.setup.connection, self._owner)
            dialog.accepted.connect(reconnect)
            dialog.finished.connect(dialog.deleteLater)
            self._show(dialog)

    def ask_password(self) -> None:
        """Ask for the source's password, if it needs one."""

        def show(server: OpcUa | None) -> None:
            if server:
                self._show(PasswordDialog(self._runner, server, self._owner))

        self._runner.send(FindMissingPassword(), show, kind="password")

    def close_dialog(self) -> None:
        if self.dialog:
            self.dialog.reject()

    def _show(self, dialog: QDialog) -> None:
        self.close_dialog()
        self.dialog = dialog
        dialog.finished.connect(lambda: setattr(self, "dialog", None))
        dialog.show()
