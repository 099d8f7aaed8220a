"""The main window: its menus, and what each command does."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import cast

from PySide6.QtCore import QEvent, QFileInfo, QObject, QSignalBlocker, Qt
from PySide6.QtGui import QCloseEvent, QDropEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QFileDialog, QLineEdit, QWidget

from tuyere.engine.core.read_options import ReadOptions
from tuyere.gui.common import theme, widgets
from tuyere.gui.common.widgets import button, label
from tuyere.gui.plots.base import Plot
from tuyere.gui.shell.access import AccessController
from tuyere.gui.shell.frame import WindowFrame
from tuyere.gui.shell.live_controller import LiveViewController
from tuyere.gui.shell.menus import Menus
from tuyere.gui.shell.preferences import is_address
from tuyere.gui.shell.saving import SUFFIX, StudySaver
from tuyere.gui.shell.steps import Steps
from tuyere.gui.study.jobs import RefusedFile, is_live_project

_GUIDED_HEIGHT = 600  # pixels: a lower window has no room for the line of guidance
_FILES = (
    "Plant data and projects (*.csv *.tsv *.txt *.dat *.xlsx *.xls *.parquet *.tuyere);;"
    "All files (*)"
)


class Window(WindowFrame):
    """The frame with the user's commands: open, save, predict, export, go live and close."""

    def __init__(self) -> None:
        super().__init__()
        self.saver = StudySaver(self, self.study)
        self.live = LiveViewController(self)
        self.access = AccessController(self, self.live)
        self.menus = Menus(self)
        self.steps = Steps(self.study, self.menus.predict, self.menus.sign_off, self.menus.go_live)
        self.predict_button, self.live_button = self.steps.predict, self.steps.go_live
        self.file_notice = widgets.notice(
            label("The file has changed on disk since it was read. What you see is out of date."),
            button("Read it again", self.reload, "F5"),
            role="warning",
        )
        self.top_row.addWidget(self.steps)
        widgets.tab_after(self.tabs, self.steps)
        self.notices.insertWidget(0, self.steps.guide)
        self.notices.addWidget(self.saver.recovery.notice)
        self.notices.addWidget(self.file_notice)
        self.notices.addWidget(self.live.preview)
        self.setAcceptDrops(True)
        self._connect()
        self.show_view("Welcome")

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
                signed = self.steps.study_now
                dialog = module.open_sign_off(self.study, self)
                dialog.saved.connect(lambda _: self.steps.note_signed(signed, dialog.report.usable))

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

    def show_view(self, name: str) -> None:
        super().show_view("Live" if self.for_operator else name)
        if self.view not in ("Welcome", "Data", "Live"):
            self.live.fetch_preview()

    def show_state(self) -> None:
        """Enable what can be done now, and name what is shown."""
        if self.for_operator and self.view != "Live":
            self.show_view("Live")
        super().show_state()
        study, menus, source = self.study, self.menus, self.study.source
        studied = bool(study.subject or self.live.settings)
        usable = dict.fromkeys(self.VIEWS, studied)
        usable |= {"Data": bool(source and source.path), "Live": self.live.started}
        with QSignalBlocker(self.tabs):
            for index, name in enumerate(self.VIEWS):
                self.tabs.setTabEnabled(index, usable[name])
                menus.views[name].setEnabled(usable[name])
                if name == self.view:
                    self.tabs.setCurrentIndex(index)
        self.file_notice.setVisible(study.file_changed and self.view != "Live")
        live = self.view == "Live"
        name, unsaved = self.live.name if live else study.name, study.modified and not live
        self.name.setText(
            f"{name}  •  {'saving…' if self.saver.saving else 'unsaved'}" if unsaved else name
        )
        self.setWindowTitle(f"{name.replace('[*]', '[*][*]')}[*] – Tuyere" if name else "Tuyere[*]")
        self.setWindowModified(unsaved)
        menus.show_state()
        self.steps.setVisible(not live)
        self.steps.set_running(self.live.settings is not None)
        self.steps.show_next()
        led = source is not None and self.live.settings is None and self.height() >= _GUIDED_HEIGHT
        self.steps.guide.setVisible(led and self.view in ("Data", "Trend"))
        self.saver.recovery.set_allowed(not self.for_operator)
        self.live.show_preview()

    def dragEnterEvent(self, event: QDropEvent) -> None:
        if _dropped_files(event) and not self.for_operator:
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        if (paths := _dropped_files(event)) and not self.for_operator:
            self.dragEnterEvent(event)
            self.open(*paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        self._finish_typing()
        ask = self.live.ask_before_closing  # not on a log-off, which keeps a copy instead
        free = not ask or (self.access.may_stop() and self.saver.may_leave(self.close))
        if free and self.live.may_close():
            self.remember_layout()
            self.shutdown(keep_unsaved=not ask)
        else:
            event.ignore()

    def shutdown(self, *, keep_unsaved: bool = True) -> None:
        """Stop all work without asking. Unsaved changes are offered at the next start."""
        self.hide()
        self.sensor.player.stop()
        if self.live.view:
            self.live.view.shutdown()
        self.access.shutdown()
        self.views.shutdown()
        self.study.close()
        self.saver.close(keep_unsaved=keep_unsaved)
        self.preferences.close()

    def eventFilter(self, field: QObject, event: QEvent) -> bool:
        """A field takes Ctrl+Z and Ctrl+Y for itself only while something typed is pending."""
        if event.type() != QEvent.Type.ShortcutOverride or not isinstance(event, QKeyEvent):
            return False
        editor = field if isinstance(field, QLineEdit) else field.findChild(QLineEdit)
        keys = self.menus.undo.shortcuts() + self.menus.redo.shortcuts()
        return QKeySequence(event.keyCombination()) in keys and not (editor and editor.isModified())

    def _watch_focus(self, old: QWidget | None, new: QWidget | None) -> None:
        if old:
            old.removeEventFilter(self)
        if new and new.window() is self and isinstance(new, QLineEdit | QAbstractSpinBox):
            new.installEventFilter(self)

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

    def _connect(self) -> None:
        study = self.study
        self.welcome.chosen.connect(self.open)
        self.welcome.browse.connect(self.browse)
        self.welcome.connect_plant.connect(self.live.go_live)
        self.welcome.attach.connect(self.access.attach)
        study.opened.connect(self._show_opened)
        study.settings_changed.connect(self.banner.hide)
        self.views.model_chosen.connect(self.predict)
        study.run_changed.connect(self.show_state)
        study.worker.busy_changed.connect(self.show_state)
        self.saver.worker.busy_changed.connect(self.show_state)
        self.saver.saved.connect(self.note_recent)
        cast(QApplication, QApplication.instance()).focusChanged.connect(self._watch_focus)
        study.failed.connect(self.banner.say)
        study.exported.connect(lambda words: self.banner.say(words, "notice"))

    def _show_opened(self, new: bool, predicting: bool) -> None:
        source = self.study.source
        path = source.path if source else ""
        if self.study.file:
            self.note_recent(str(self.study.file))
        elif path == self.study.origin and not path.startswith("demo:"):
            self.note_recent(path)
            if not isinstance(source, RefusedFile):
                self.preferences.note_reading(path, self.study.settings.reading)
        if isinstance(source, RefusedFile) or (new and not predicting):
            self.show_view("Data")
        elif predicting and path and self.view != "Model" and (new or self.view == "Data"):
            self.show_view("Trend")


def _dropped_files(event: QDropEvent) -> list[str]:
    """One file, or an export and then its lab file, which is taken to be the smaller."""
    paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
    paths.sort(key=lambda path: -QFileInfo(path).size())
    return [str(Path(path)) for path in paths] if len(paths) <= 2 else []
