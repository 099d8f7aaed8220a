"""The main window: its menus, and what each command does."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import cast

from PySide6.QtCore import QEvent, QFileInfo, QObject, QSignalBlocker, Qt
from PySide6.QtGui import QAction, QCloseEvent, QDropEvent, QKeyEvent, QKeySequence, QUndoGroup
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QFileDialog, QLineEdit, QMenu, QWidget

from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.demo.plants import DEMOS
from tuyere.gui.common import theme, widgets
from tuyere.gui.common.widgets import button, card, label, row
from tuyere.gui.plots.base import Plot
from tuyere.gui.shell.access import AccessController
from tuyere.gui.shell.frame import WindowFrame
from tuyere.gui.shell.help import show_about, show_log_file, show_shortcuts
from tuyere.gui.shell.live_controller import LiveViewController
from tuyere.gui.shell.preferences import is_address
from tuyere.gui.shell.saving import SUFFIX, StudySaver
from tuyere.gui.study.jobs import RefusedFile, is_live_project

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
        self.predict_button = button("Predict", self.predict, "Compute the estimates (Ctrl+P)")
        self.live_button = button("Go live…", self.live.go_live, "Run on the plant (Ctrl+G)")
        self.file_notice = widgets.notice(
            label("The file has changed on disk since it was read. What you see is out of date."),
            button("Read it again", self.reload, "F5"),
            role="warning",
        )
        self.top_row.addWidget(buttons := card(row(self.predict_button, self.live_button), ""))
        widgets.tab_after(self.tabs, buttons)
        self.notices.addWidget(self.saver.recovery.notice)
        self.notices.addWidget(self.file_notice)
        self.notices.addWidget(self.live.preview)
        self.setAcceptDrops(True)
        self._connect()
        self.show_view("Welcome")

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

    def ask_save_plot(self) -> None:
        """Save the plot that has the focus, or else the largest in view."""
        plots = [plot for plot in self.views.findChildren(Plot) if plot.isVisible()]
        if plots:
            max(plots, key=lambda p: (p.hasFocus(), p.width() * p.height())).ask_save_png()
        else:
            self.banner.say("This view has no plot to save.", "notice")

    def switch_theme(self) -> None:
        theme.apply("light" if theme.current() == "dark" else "dark")
        self.preferences.keep("theme", theme.current())
        self.show_state()

    def switch_full_screen(self) -> None:
        self.setWindowState(self.windowState() ^ Qt.WindowState.WindowFullScreen)

    def show_view(self, name: str) -> None:
        super().show_view(name)
        if name in ("Trend", "Model", "Compare"):
            self.live.fetch_preview()

    def show_state(self) -> None:
        """Enable what can be done now, and name what is shown."""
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
        self._show_actions()
        self.live.show_preview()

    def _show_actions(self) -> None:
        study, menus, source = self.study, self.menus, self.study.source
        for control in (menus.predict, self.predict_button):
            control.setEnabled(source is not None and self.view != "Live")
        widgets.set_role(
            self.predict_button, "" if study.finished or study.computing else "primary"
        )
        for control in (menus.go_live, self.live_button):
            control.setEnabled(self.live.settings is None and (study.ready or source is None))
        self.predict_button.setVisible(self.view != "Live")
        self.live_button.setVisible(self.view != "Live")
        menus.reload.setEnabled(study.origin is not None)
        for action in (menus.save, menus.save_as):
            action.setEnabled(study.origin is not None and self.view != "Live")
        study.undo_stack.setActive(self.view != "Live")
        menus.next_quality.setEnabled(len(study.qualities) > 1 and self.view != "Live")
        menus.export.setEnabled(bool(self.live.settings) if self.view == "Live" else study.finished)
        menus.play.setEnabled(study.run is not None and self.view in ("Trend", "Model"))
        menus.back_up.setEnabled(self.live.may_set_up)
        menus.lock.setEnabled(self.access.lockable)
        menus.lock.setText("Un&lock the window…" if self.access.locked else "&Lock the window…")
        menus.cancel.setEnabled(study.worker.busy)
        menus.save_plot.setEnabled(self.view != "Welcome")
        menus.recent.setEnabled(bool(self.welcome.recent))
        menus.dark.setChecked(theme.current() == "dark")

    def dragEnterEvent(self, event: QDropEvent) -> None:
        if _dropped_files(event):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := _dropped_files(event):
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


class Menus:
    """The menu bar. The actions that the window enables and disables are attributes."""

    def __init__(self, window: Window) -> None:
        self._window = window
        bar, study = window.menuBar(), window.study

        file = bar.addMenu("&File")
        _add(file, "&Open…", window.browse, "Ctrl+O")
        _add(file, "Attach to a servi&ce…", window.access.attach, "Ctrl+Shift+O")
        self.recent = file.addMenu("Open &recent")
        self.recent.aboutToShow.connect(self._list_recent)
        demos = file.addMenu("Open a &demo")
        for name, demo in DEMOS.items():
            _add(demos, demo.title, partial(window.open, f"demo:{name}"))
        self.reload = _add(file, "Read the file &again", window.reload, "F5")
        file.addSeparator()
        self.save = _add(file, "&Save", window.save, "Ctrl+S")
        self.save_as = _add(file, "Sa&ve as…", partial(window.save, anew=True), "Ctrl+Shift+S")
        self.back_up = _add(file, "&Back up the live project…", window.live.back_up)
        self.export = _add(file, "&Export estimates as CSV…", window.ask_export, "Ctrl+E")
        self.save_plot = _add(file, "Save plot as &PNG…", window.ask_save_plot, "Ctrl+Shift+E")
        file.addSeparator()
        _add(file, "&Quit", window.close, "Ctrl+Q")

        edit, self.undo_group = bar.addMenu("&Edit"), QUndoGroup(window)
        self.undo_group.addStack(study.undo_stack)
        self.undo = self.undo_group.createUndoAction(window, "&Undo")
        self.redo = self.undo_group.createRedoAction(window, "&Redo")
        self.undo.setShortcut(QKeySequence("Ctrl+Z"))
        self.redo.setShortcuts([QKeySequence("Ctrl+Y"), QKeySequence("Ctrl+Shift+Z")])
        edit.addActions([self.undo, self.redo])

        sensor = bar.addMenu("&Sensor")
        self.predict = _add(sensor, "&Predict", window.predict, "Ctrl+P", "Ctrl+Return")
        self.cancel = _add(sensor, "&Cancel", study.worker.cancel, "Esc")
        self.play = _add(sensor, "Play or pa&use", window.sensor.player.toggle, "Ctrl+Space")
        sensor.addSeparator()
        self.go_live = _add(sensor, "&Go live…", window.live.go_live, "Ctrl+G")
        self.lock = _add(sensor, "&Lock the window…", window.access.switch_lock, "Ctrl+L")

        view = bar.addMenu("&View")
        self.views = {
            name: _add(view, f"&{name}", partial(window.show_view, name), f"Ctrl+{number}")
            for number, name in enumerate(window.VIEWS, start=1)
        }
        self.next_quality = _add(view, "&Next quality", window.show_next_quality, "Ctrl+Tab")
        view.addSeparator()
        self.dark = _add(view, "Dar&k theme", window.switch_theme, "Ctrl+T")
        self.dark.setCheckable(True)
        _add(view, "&Full screen", window.switch_full_screen, "F11")

        helps = bar.addMenu("&Help")
        _add(helps, "&Keyboard and mouse", partial(show_shortcuts, window), "F1")
        _add(helps, "&Log file…", partial(show_log_file, window))
        _add(helps, "&About Tuyere", partial(show_about, window))

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in self._window.preferences.recent:
            _add(self.recent, widgets.literal(path), partial(self._window.open, path))


def _add(menu: QMenu, text: str, act: Callable[[], object], *keys: str) -> QAction:
    action = menu.addAction(text)
    action.setShortcuts([QKeySequence(key) for key in keys])
    action.triggered.connect(lambda: act())
    return action


def _dropped_files(event: QDropEvent) -> list[str]:
    """One file, or an export and then its lab file, which is taken to be the smaller."""
    paths = [url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile()]
    paths.sort(key=lambda path: -QFileInfo(path).size())
    return [str(Path(path)) for path in paths] if len(paths) <= 2 else []
