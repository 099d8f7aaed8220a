"""The More menu: reports and exports, and for all but operators the tags, gains and versions."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QTimer, Signal
from PySide6.QtWidgets import QDialog, QMenu, QWidget

from tuyere.engine.core.progress import Progress
from tuyere.engine.reports.request import Report, ReportRequest
from tuyere.engine.service.inspection import MakeReport
from tuyere.gui.common.report_dialog import ReportDialog
from tuyere.gui.common.widgets import ask_save_path
from tuyere.gui.plant.dialogs.following import FollowingDialog
from tuyere.gui.plant.dialogs.gains import GainsDialog
from tuyere.gui.plant.dialogs.tags import TagTrendsDialog
from tuyere.gui.plant.export import export
from tuyere.gui.plant.runner import Runner
from tuyere.gui.plant.screen_state import ProjectScreenState
from tuyere.gui.plant.setup_menu import SetupMenu, add_quality_items, clear_menu

_PAUSE_MS = 5  # between making a dialog and showing it, which together would hold up the window


class MoreMenu(QMenu):
    """`dialogs` are those that are open, one of each kind. Files are offered beside `path`."""

    reported = Signal(str)

    def __init__(self, runner: Runner, owner: QWidget, path: Path, set_up: SetupMenu) -> None:
        super().__init__(owner)
        self._runner, self._owner, self._path, self._set_up = runner, owner, path, set_up
        self.dialogs: dict[type[QDialog], QDialog] = {}
        self._project: ProjectScreenState
        self._quality: str | None = None
        self._listed_for: object = None

    def show_project(self, project: ProjectScreenState, quality: str | None) -> None:
        """With no `quality` on the screen, the items that concern one ask which."""
        self._project, self._quality = project, quality
        if (listed_for := (quality, self._runner.person)) != self._listed_for:
            self._listed_for = listed_for
            self._list_items()
        for dialog in list(self.dialogs.values()):
            if isinstance(dialog, FollowingDialog):
                if self._runner.operator:  # the window was locked
                    dialog.reject()
                else:
                    dialog.show_state(project.states[dialog.quality])

    def ask_report(self) -> None:
        def make(request: ReportRequest, progress: Progress) -> Report:
            return self._runner.wait_for(MakeReport(request), progress)

        snapshot = self._project.snapshot
        dialog = ReportDialog(
            self._owner,
            make,
            kinds=("shift",) if self._runner.operator else ("monthly", "shift", "sign-off"),
            qualities=snapshot.setup.names,
            place=str(self._path),
            protect=[self._path, *snapshot.quality().setup.files],
        )
        self._show(dialog)

    def export(self) -> None:
        """Ask where to save all estimates so far, of the qualities on the screen."""
        states = self._project.states.values()
        shown = [each.snapshot for each in states if self._quality in (None, each.name)]
        name = self._path.with_name(f"{self._path.stem} estimates.csv")
        if not any(len(each.trend) for each in shown):
            self.reported.emit("There is no estimate to export yet.")
        elif path := ask_save_path(self._owner, "Export estimates", str(name), "CSV (*.csv)"):
            self._runner.send_many(partial(export, path, shown, self._path), self.reported.emit)

    def open_dialog(self, kind: type[FollowingDialog], quality: str) -> None:
        dialog = kind(self._runner, self._project.states[quality], self._owner)
        dialog.proposed.connect(partial(self._set_up.show_versions, quality))
        self._show(dialog)

    def close_dialogs(self) -> None:
        for dialog in list(self.dialogs.values()):
            dialog.reject()

    def _list_items(self) -> None:
        clear_menu(self)
        operator = self._runner.operator
        self.addAction("Shift &handover…" if operator else "&Report…", self.ask_report)
        self.addAction("&Export…", self.export)
        if not operator:
            self.addSeparator()
            items: dict[str, Callable[[str], None]] = {
                "&Tag trends": partial(self.open_dialog, TagTrendsDialog),
                "&Gains": partial(self.open_dialog, GainsDialog),
                "Model &versions": self._set_up.show_versions,
            }
            add_quality_items(self, items, list(self._project.states), self._quality)

    def _show(self, dialog: QDialog) -> None:
        if before := self.dialogs.get(kind := type(dialog)):
            before.reject()
        self.dialogs[kind] = dialog
        dialog.finished.connect(lambda: self.dialogs.pop(kind, None))
        pause = QTimer(dialog, singleShot=True, interval=_PAUSE_MS)
        pause.timeout.connect(dialog.show)
        dialog.finished.connect(pause.stop)
        pause.start()
