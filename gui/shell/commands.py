"""What each of the window's commands does: open, predict, save, export and report."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QAbstractSpinBox, QFileDialog, QLineEdit

from tuyere.engine.core.read_options import ReadOptions
from tuyere.gui.common import theme, widgets
from tuyere.gui.plots.base import Plot
from tuyere.gui.shell.access import AccessController
from tuyere.gui.shell.frame import WindowFrame
from tuyere.gui.shell.live_controller import LiveViewController
from tuyere.gui.shell.preferences import is_address
from tuyere.gui.shell.saving import SUFFIX, StudySaver
from tuyere.gui.shell.steps import signed_state
from tuyere.gui.study.jobs import is_live_project

_FILES = (
    "Plant data and projects (*.csv *.tsv *.txt *.dat *.xlsx *.xls *.parquet *.tuyere);;"
    "All files (*)"
)


class WindowCommands(WindowFrame):
    """The frame with the commands that its menus and buttons give.

    `signed_off` gives the `signed_state` of a sign-off that was written, and whether it was good.
    """

    signed_off = Signal(object, bool)

    def __init__(self) -> None:
        super().__init__()
        self.saver = StudySaver(self, self.study)
        self.live = LiveViewController(self)
        self.access = AccessController(self, self.live)

    @property
    def for_operator(self) -> bool:
        return self.live.person is not None and not self.live.may_set_up

    def open(self, path: str, lab_file: str | None = None) -> None:
        """Open a data file as it was last read, a project, a service, or a demo to predict."""
        self.banner.hide()
        if is_address(path):
            self.access.attach(path, at_once=True)
            return
        if path.startswith("demo:"):
            self.study.open(path, ReadOptions(), predict=True)
            return
        path = str(Path(path).absolute())
        if path.lower().endswith(SUFFIX):
            self._open_project(Path(path))
            return
        options = self.preferences.reading(path)
        if lab_file and lab_file != options.lab_file:
            options = replace(options, lab_file=lab_file, lab_sheet=None, target=None)
        self.study.open(path, options)

    def browse(self) -> None:
        """Ask for a file, and open it."""
        files = (path for path in self.preferences.recent if not is_address(path))
        folder = next((str(Path(path).parent) for path in files), "")
        if path := QFileDialog.getOpenFileName(self, "Open", folder, _FILES)[0]:
            self.open(path)

    def predict(self) -> None:
        """Compute the estimates, and show them."""
        self._finish_typing()
        self.banner.hide()
        self.study.predict()
        if self.view != "Model" and self.study.subject:
            self.show_view("Trend")

    def save(self, *, anew: bool = False) -> None:
        """Save the study in its file, or in one that is asked for."""
        self._finish_typing()
        self.banner.hide()
        self.saver.save_as() if anew else self.saver.save()

    def reload(self) -> None:
        """Read the file again, and predict if that had been done."""
        self.study.reload(predict=self.study.run is not None and self.view != "Data")

    def ask_export(self) -> None:
        """Ask where to write the estimates in view."""
        if self.view == "Live":
            self.live.export()
        elif self.study.subject:
            name = widgets.name_beside(self.study.place, "estimates.csv")
            if path := widgets.ask_save_path(self, "Export estimates", name, "CSV (*.csv)"):
                self.study.export(path, self.live.files())

    def ask_report(self) -> None:
        """Offer the live project's reports, or the study's sign-off."""

        def ask(module: ModuleType) -> None:
            if self.study.ready:
                signed = signed_state(self.study)
                dialog = module.open_sign_off(self.study, self)
                dialog.saved.connect(lambda _: self.signed_off.emit(signed, dialog.report.usable))

        self._finish_typing()
        if self.view == "Live":
            self.live.ask_report()
        else:
            self.views.load("tuyere.gui.study.report", ask)

    def ask_save_plot(self) -> None:
        """Save the plot that has the focus, or else the largest in view."""
        plots = [plot for plot in self.views.findChildren(Plot) if plot.isVisible()]
        if plots:
            max(plots, key=lambda p: (p.hasFocus(), p.width() * p.height())).ask_save_png()
        else:
            self.banner.say("This view has no plot to save.", "notice")

    def switch_theme(self) -> None:
        self.paint_later()
        theme.apply("light" if theme.current() == "dark" else "dark")
        self.preferences.keep("theme", theme.current())
        self.show_state()

    def switch_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def _finish_typing(self) -> None:
        """Have what was typed in a field take effect."""
        field = self.focusWidget()
        if field and self.view != "Live" and isinstance(field, QLineEdit | QAbstractSpinBox):
            field.clearFocus()

    def _open_project(self, path: Path) -> None:
        def take(live: bool) -> None:
            if not live:
                self.study.open_saved(path, self.saver.scratch)
            elif self.access.may_stop():
                self.live.open_sensor(str(path))

        self.study.worker.submit("read", partial(is_live_project, path), take)
