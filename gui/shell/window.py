"""The main window: one bar of views, and the study that they share."""

from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from PySide6.QtCore import QFileInfo, QSignalBlocker, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFileDialog, QMainWindow, QTabBar

from tuyere.engine.core.read_options import ReadOptions
from tuyere.gui.common import theme
from tuyere.gui.common.job_bar import JobBar
from tuyere.gui.common.widgets import (
    STRETCH,
    Banner,
    NameLabel,
    ask_save_path,
    button,
    card,
    column,
    label,
    name_beside,
    notice,
    row,
    scrolled,
    set_role,
    tab_bar,
)
from tuyere.gui.plots.base import Plot
from tuyere.gui.shell.live_controller import LiveViewController
from tuyere.gui.shell.menus import Menus
from tuyere.gui.shell.preferences import Preferences
from tuyere.gui.shell.views import Views
from tuyere.gui.shell.welcome import Welcome
from tuyere.gui.study.jobs import Refused
from tuyere.gui.study.sensor_view import SensorView
from tuyere.gui.study.study import Study

_FRAME = QSize(16, 40)
"""Room for the title bar and borders that the desktop adds."""
_LEAST_SIZE = QSize(680, 300)
_FILES = (
    "Plant data and saved sensors (*.csv *.tsv *.txt *.dat *.xlsx *.xls *.parquet *.tuyere);;"
    "All files (*)"
)


class Window(QMainWindow):
    """`view` names the one of `VIEWS` that is shown, or is "Welcome"."""

    VIEWS: ClassVar[dict[str, str]] = {
        "Data": "What was understood of the file, to be checked and corrected",
        "Trend": "The estimate, its band and the lab results",
        "Model": "The trend with the model's settings and diagnostics",
        "Compare": "Which model to trust on this record",
        "Live": "The sensor that is running on the plant",
    }

    def __init__(self) -> None:
        super().__init__()
        self.preferences = Preferences()
        theme.apply(self.preferences.theme)
        self.study = Study(self)
        self.view = "Welcome"
        self.welcome, self.sensor, self.banner = Welcome(), SensorView(self.study), Banner()
        self.views = Views(self.study)
        self.live = LiveViewController(self)
        self.menus = Menus(self)
        self.tabs = tab_bar("Views", self.VIEWS)
        self.name = NameLabel(role="muted")
        self.job_bar = JobBar(self.study.worker, keep_place=False)
        self.predict_button = button("Predict", self.predict, "Compute the estimates (Ctrl+P)")
        self.live_button = button("Go live…", self.live.go_live, "Run on the plant (Ctrl+G)")
        self.file_notice = notice(
            label("The file has changed on disk since it was read. What you see is out of date."),
            button("Read it again", self.reload, "F5"),
            role="warning",
        )
        self._lay_out()
        self._connect()
        self._restore()
        self.show_view("Welcome")

    def open(self, path: str, lab_file: str | None = None) -> None:
        """Open a data file as it was last read, a saved sensor, or a demo, which is predicted."""
        self.banner.hide()
        if path.startswith("demo:"):
            self.study.open(path, ReadOptions(), predict=True)
            return
        path = str(Path(path).absolute())
        if path.lower().endswith(".tuyere"):
            self.live.open_sensor(path)
            return
        options = self.preferences.reading(path)
        if lab_file and lab_file != options.lab_file:
            options = replace(options, lab_file=lab_file, lab_sheet=None, target=None)
        self.study.open(path, options)

    def browse(self) -> None:
        """Ask for a file, and open it."""
        folder = str(Path(self.preferences.recent[0]).parent) if self.preferences.recent else ""
        if path := QFileDialog.getOpenFileName(self, "Open", folder, _FILES)[0]:
            self.open(path)

    def predict(self) -> None:
        """Compute the estimates, and show them."""
        if (editor := self.focusWidget()) and self.view == "Data":
            editor.clearFocus()  # what was typed takes effect first
        self.banner.hide()
        self.study.predict()
        if self.view != "Model" and self.study.subject:
            self.show_view("Trend")

    def reload(self) -> None:
        """Read the file again, and predict if that had been done."""
        self.study.reload(predict=self.study.run is not None and self.view != "Data")

    def ask_export(self) -> None:
        """Ask where to write the estimates in view."""
        if self.view == "Live":
            self.live.export()
        elif subject := self.study.subject:
            name = name_beside(subject.path, "estimates.csv")
            if path := ask_save_path(self, "Export estimates", name, "CSV (*.csv)"):
                self.study.export(path, self.live.files())

    def ask_save_plot(self) -> None:
        """Save the plot that has the focus, or else the largest in view."""
        plots = [plot for plot in self.views.findChildren(Plot) if plot.isVisible()]
        if plots:
            max(plots, key=lambda p: (p.hasFocus(), p.width() * p.height())).ask_save_png()
        else:
            self.banner.say("This view has no plot to save.", "notice")

    def switch_theme(self) -> None:
        theme.apply("light" if theme.current() is theme.DARK else "dark")
        self.preferences.keep("theme", theme.current().name)
        self.show_state()

    def switch_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def show_view(self, name: str) -> None:
        """Turn to a view, which is built when first needed."""
        self.view = name
        self.show_state()
        if name in ("Trend", "Model"):
            self.sensor.set_engineering(name == "Model")
        if name in ("Trend", "Model", "Compare"):
            self.live.fetch_preview()
        if page := self.views.pages.get(name):
            self.views.setCurrentWidget(page)
            if not self.tabs.hasFocus():
                page.setFocus()
        else:
            self.views.prepare(name)

    def set_view_note(self, name: str, note: str) -> None:
        """Put words on a view's tab that call for attention, or take them off."""
        index, side = list(self.VIEWS).index(name), QTabBar.ButtonPosition.RightSide
        if old := self.tabs.tabButton(index, side):
            old.deleteLater()
        self.tabs.setTabButton(index, side, label(f"▲ {note}", "call") if note else None)

    def note_recent(self, path: str) -> None:
        self.preferences.note_recent(path)
        self.welcome.show_recent(self.preferences.recent)

    def show_state(self) -> None:
        """Enable what can be done now, and name what is shown."""
        study, menus, source = self.study, self.menus, self.study.source
        studied = bool(study.subject or self.live.settings)
        usable = {
            "Data": bool(source and source.path),
            "Trend": studied,
            "Model": studied,
            "Compare": studied,
            "Live": self.live.started,
        }
        with QSignalBlocker(self.tabs):
            for index, name in enumerate(self.VIEWS):
                self.tabs.setTabEnabled(index, usable[name])
                menus.views[name].setEnabled(usable[name])
                if name == self.view:
                    self.tabs.setCurrentIndex(index)
        self._bar.setVisible(self.view != "Welcome")
        self.statusBar().setVisible(self.view != "Live" or study.worker.running("read"))
        self.views.setContentsMargins(0, 0, 0, 8 if self.view == "Live" else 0)
        self.file_notice.setVisible(study.file_changed and self.view != "Live")
        self.sensor.scores.setVisible(self.view in ("Trend", "Model"))
        name = self.live.name if self.view == "Live" else source.name if source else ""
        self.name.setText(name)
        self.setWindowTitle(f"{name} – Tuyere" if name else "Tuyere")
        self._show_actions()
        self.live.show_preview()

    def _show_actions(self) -> None:
        study, menus, source = self.study, self.menus, self.study.source
        for control in (menus.predict, self.predict_button):
            control.setEnabled(source is not None and self.view != "Live")
        set_role(self.predict_button, "" if study.finished or study.computing else "primary")
        for control in (menus.go_live, self.live_button):
            control.setEnabled(self.live.settings is None and (study.ready or source is None))
        self.predict_button.setVisible(self.view != "Live")
        self.live_button.setVisible(self.view != "Live")
        menus.reload.setEnabled(bool(source and source.path))
        menus.export.setEnabled(bool(self.live.settings) if self.view == "Live" else study.finished)
        menus.play.setEnabled(study.run is not None and self.view in ("Trend", "Model"))
        menus.cancel.setEnabled(study.worker.busy)
        menus.save_plot.setEnabled(self.view != "Welcome")
        menus.recent.setEnabled(bool(self.welcome.recent))
        menus.dark.setChecked(theme.current() is theme.DARK)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _dropped_files(event):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := _dropped_files(event):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self.open(*paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.live.may_close():
            self._remember()
            self.shutdown()
        else:
            event.ignore()

    def shutdown(self) -> None:
        """Stop all work without asking, and wait for it out of sight."""
        self.hide()
        self.sensor.player.stop()
        if self.live.view:
            self.live.view.shutdown()
        self.views.shutdown()
        self.study.close()

    def _lay_out(self) -> None:
        self.tabs.setProperty("role", "views")
        bar = row(self.tabs, 16, self.name, STRETCH, self.predict_button, self.live_button, 8)
        self._bar = card(bar, "bar")
        for name, page in (
            ("Welcome", self.welcome),
            ("Trend", self.sensor),
            ("Model", self.sensor),
        ):
            self.views.mount(name, page)
        # Whatever a view needs, the window is never pushed beyond the screen.
        self.scroller = scrolled(self.views, sideways=True)
        body = column(self.banner, self.file_notice, self.live.preview, self.scroller)
        body.setStretch(3, 1)
        body.setContentsMargins(8, 8, 8, 0)
        self.setCentralWidget(card(column(self._bar, body, spacing=0), ""))
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().setContentsMargins(12, 0, 6, 0)
        self.statusBar().addWidget(self.sensor.scores, 1)
        self.statusBar().addPermanentWidget(self.job_bar)
        self.statusBar().setFixedHeight(self.job_bar.sizeHint().height() + 6)
        self.setMinimumSize(_LEAST_SIZE)
        self.setAcceptDrops(True)

    def _connect(self) -> None:
        study = self.study
        self.tabs.currentChanged.connect(lambda index: self.show_view(list(self.VIEWS)[index]))
        self.welcome.chosen.connect(self.open)
        self.welcome.browse.connect(self.browse)
        self.welcome.connect_plant.connect(self.live.go_live)
        study.opened.connect(self._show_opened)
        study.settings_changed.connect(self.banner.hide)
        self.views.mounted.connect(self._show_mounted)
        self.views.model_chosen.connect(self.predict)
        study.run_changed.connect(self.show_state)
        study.worker.busy_changed.connect(self.show_state)
        study.failed.connect(self.banner.say)
        study.exported.connect(lambda words: self.banner.say(words, "notice"))

    def _show_opened(self, new: bool, predicting: bool) -> None:
        source = self.study.source
        path = source.path if source else ""
        if path and not path.startswith("demo:"):
            self.note_recent(path)
            if not isinstance(source, Refused):
                self.preferences.note_reading(path, self.study.settings.reading)
        if isinstance(source, Refused) or (new and not predicting):
            self.show_view("Data")
        elif predicting and path and self.view != "Model" and (new or self.view == "Data"):
            self.show_view("Trend")

    def _show_mounted(self, name: str) -> None:
        if self.view == name:
            self.show_view(name)

    def _restore(self) -> None:
        kept = self.preferences
        if not self.restoreGeometry(kept.state("geometry")):
            room = self.screen().availableSize() - _FRAME
            self.resize(room.boundedTo(QSize(1366, 768).expandedTo(room * 0.8)))
        self.sensor.splitter.restoreState(kept.state("splitter"))
        for name, box in self.sensor.trend.switches.items():
            box.setChecked(name not in kept.texts("hidden"))
        tabs = self.sensor.diagnostics.tabs
        for index in range(tabs.count()):
            if tabs.tabText(index) in kept.texts("diagnostics"):
                tabs.setCurrentIndex(index)
        self.welcome.show_recent(kept.recent)

    def _remember(self) -> None:
        kept, switches, tabs = (
            self.preferences,
            self.sensor.trend.switches,
            self.sensor.diagnostics.tabs,
        )
        kept.keep("geometry", self.saveGeometry())
        kept.keep("splitter", self.sensor.splitter.saveState())
        kept.keep("hidden", [name for name, box in switches.items() if not box.isChecked()])
        kept.keep("diagnostics", tabs.tabText(tabs.currentIndex()))


def _dropped_files(event: QDropEvent) -> list[str]:
    """One file, or an export and then its lab file, which is taken to be the smaller."""
    paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
    paths.sort(key=lambda path: -QFileInfo(path).size())
    return [str(Path(path)) for path in paths] if len(paths) <= 2 else []
