"""The main window: one bar of views, and the study that they share."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, ClassVar

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QFileDialog, QMainWindow, QStackedWidget, QTabBar, QWidget

from tuyere.gui import theme
from tuyere.gui.live_mount import LiveMount
from tuyere.gui.menus import Menus
from tuyere.gui.panels.job_bar import JobBar
from tuyere.gui.panels.welcome import Welcome
from tuyere.gui.plots.base import Plot
from tuyere.gui.preferences import Preferences
from tuyere.gui.sensor_view import SensorView
from tuyere.gui.study import Refused, Study
from tuyere.gui.widgets import (
    STRETCH,
    Banner,
    ElidedLabel,
    ask_save_path,
    button,
    card,
    column,
    label,
    notice,
    row,
    set_role,
    tip,
)
from tuyere.gui.worker import import_for_good

if TYPE_CHECKING:
    from tuyere.gui.compare.view import CompareView
    from tuyere.gui.data.view import DataView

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
        self.data: DataView | None = None
        self.compare: CompareView | None = None
        self.live = LiveMount(self)
        self.menus = Menus(self)
        self.tabs = QTabBar(drawBase=False, expanding=False, accessibleName="Views")
        self.name = ElidedLabel(role="muted")
        self.job_bar = JobBar(self.study.worker, keep_place=False)
        self.predict_button = button("Predict", self.predict, "Compute the estimates (Ctrl+P)")
        self.live_button = button("Go live…", self.live.go_live, "Run on the plant (Ctrl+G)")
        self.file_notice = notice(
            label("The file has changed on disk since it was read. What you see is out of date."),
            button("Read it again", self.reload, "F5"),
            role="warning",
        )
        self._stack = QStackedWidget()
        self._pages: dict[str, QWidget] = {"Trend": self.sensor, "Model": self.sensor}
        self._lay_out()
        self._connect()
        self._restore()
        self.show_view("Welcome")

    def open(self, path: str) -> None:
        """Open a data file, a saved sensor or a demo. A demo is predicted at once."""
        self.banner.hide()
        if path.startswith("demo:"):
            self.study.open(path, predict=True)
        elif path.lower().endswith(".tuyere"):
            self.live.open_sensor(str(Path(path).absolute()))
        else:
            self.study.open(str(Path(path).absolute()))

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
        self.study.reload(predict=self.study.run is not None)

    def ask_export(self) -> None:
        """Ask where to write the estimates in view."""
        if self.view == "Live":
            self.live.export()
        elif subject := self.study.subject:
            source = Path(subject.path.replace("demo:", "demo-") or "sensor")
            name = str(source.with_name(f"{source.stem}-estimates.csv"))
            if path := ask_save_path(self, "Export estimates", name, "CSV (*.csv)"):
                self.study.export(path)

    def ask_save_plot(self) -> None:
        """Save the plot that has the focus, or else the largest in view."""
        plots = [plot for plot in self._stack.findChildren(Plot) if plot.isVisible()]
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
        if page := self._pages.get(name):
            self._stack.setCurrentWidget(page)
            if not self.tabs.hasFocus():
                page.setFocus()
        elif name == "Data":
            self.load("tuyere.gui.data.view", self._build_data)
        elif name == "Compare":
            self.load("tuyere.gui.compare.view", self._build_compare)

    def load(self, module: str, build: Callable[[ModuleType], object]) -> None:
        """Import a view on the worker, where its libraries cannot hold up the window."""
        self.study.worker.submit(module, lambda _: import_for_good(module), build, quiet=True)

    def mount(self, name: str, page: QWidget) -> None:
        """Give a view its place."""
        self._pages[name] = page
        self._stack.addWidget(page)
        if self.view == name:
            self.show_view(name)

    def set_view_note(self, name: str, note: str) -> None:
        """Put words on a view's tab that call for attention, or take them off."""
        self.tabs.setTabText(list(self.VIEWS).index(name), f"{name}  ▲ {note}" if note else name)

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
        self.file_notice.setVisible(study.file_changed and self.view != "Live")
        self.sensor.scores.setVisible(self.view in ("Trend", "Model"))
        name = self.live.name if self.view == "Live" else source.name if source else ""
        self.name.setText(name)
        self.setWindowTitle(f"{name} – Tuyere" if name else "Tuyere")
        for control in (menus.predict, self.predict_button):
            control.setEnabled(source is not None)
        set_role(self.predict_button, "" if study.finished or study.computing else "primary")
        for control in (menus.go_live, self.live_button):
            control.setEnabled(self.live.settings is None and (study.ready or source is None))
        for button_ in (self.predict_button, self.live_button):
            button_.setVisible(self.view != "Live")
        menus.reload.setEnabled(usable["Data"])
        menus.export.setEnabled(bool(self.live.settings) if self.view == "Live" else study.finished)
        menus.play.setEnabled(study.run is not None and self.view in ("Trend", "Model"))
        menus.cancel.setEnabled(study.worker.busy)
        menus.recent.setEnabled(bool(self.welcome.recent))
        menus.dark.setChecked(theme.current() is theme.DARK)
        self.live.show_preview()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if _dropped_file(event):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        if path := _dropped_file(event):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()
            self.open(path)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not self.live.may_close():
            event.ignore()
            return
        self._remember()
        self.hide()
        self.sensor.player.stop()
        for view in (self.live.view, self.compare):
            if view:
                view.shutdown()
        self.study.close()

    def _lay_out(self) -> None:
        self.tabs.setProperty("role", "views")
        for name, about in self.VIEWS.items():
            self.tabs.setTabToolTip(self.tabs.addTab(name), tip(about))
        bar = row(self.tabs, 16, self.name, STRETCH, self.predict_button, self.live_button, 8)
        self._bar = card(bar, "bar")
        self._stack.addWidget(self.sensor)
        self.mount("Welcome", self.welcome)
        body = column(self.banner, self.file_notice, self.live.preview, self._stack)
        body.setStretch(3, 1)
        body.setContentsMargins(8, 8, 8, 0)
        self.setCentralWidget(card(column(self._bar, body, spacing=0), ""))
        self.statusBar().setSizeGripEnabled(False)
        self.statusBar().setContentsMargins(12, 0, 6, 0)
        self.statusBar().addWidget(self.sensor.scores, 1)
        self.statusBar().addPermanentWidget(self.job_bar)
        self.statusBar().setFixedHeight(self.job_bar.sizeHint().height() + 6)
        self.setAcceptDrops(True)

    def _connect(self) -> None:
        study = self.study
        self.tabs.currentChanged.connect(lambda index: self.show_view(list(self.VIEWS)[index]))
        self.welcome.chosen.connect(self.open)
        self.welcome.browse.connect(self.browse)
        self.welcome.connect_plant.connect(self.live.go_live)
        study.opened.connect(self._show_opened)
        study.settings_changed.connect(self._share_settings)
        study.run_changed.connect(self.show_state)
        study.worker.busy_changed.connect(self.show_state)
        study.failed.connect(self.banner.say)
        study.exported.connect(lambda words: self.banner.say(words, "notice"))

    def _show_opened(self, new: bool) -> None:
        source = self.study.source
        path = source.path if source else ""
        self._feed_data()
        if isinstance(source, Refused) or (new and path and not path.startswith("demo:")):
            if new:
                self.note_recent(path)
            self.show_view("Data")
        elif new and path and self.view != "Model":
            self.show_view("Trend")

    def _share_settings(self) -> None:
        self.banner.hide()
        if self.data:
            self.data.show_settings(self.study.settings)
        self._feed_compare()

    def _build_data(self, module: ModuleType) -> None:
        self.data = view = module.DataView()
        view.settings_changed.connect(self.study.change)
        self._feed_data()
        self.mount("Data", view)

    def _feed_data(self) -> None:
        source, settings = self.study.source, self.study.settings
        if self.data and isinstance(source, Refused):
            self.data.show_refusal(source.path, source.error, settings)
        elif self.data and (subject := self.study.subject) and subject.reading:
            self.data.show_reading(subject.reading, settings)

    def _build_compare(self, module: ModuleType) -> None:
        self.compare = view = module.CompareView()
        view.model_chosen.connect(self._choose_model)
        self._feed_compare()
        self.mount("Compare", view)

    def _feed_compare(self) -> None:
        subject, settings = self.study.subject, self.study.settings
        if self.compare and subject and self.study.ready:
            self.compare.set_record(subject.record, settings, subject.name, subject.path or None)
        elif self.compare:
            self.compare.set_record(None, settings, "")

    def _choose_model(self, name: str) -> None:
        self.study.change(replace(self.study.settings, model=name))
        self.predict()

    def _restore(self) -> None:
        kept = self.preferences
        if not self.restoreGeometry(kept.state("geometry")):
            room = self.screen().availableSize()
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


def _dropped_file(event: QDropEvent) -> str:
    return next((url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()), "")
