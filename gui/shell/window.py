"""The main window: what it shows in each state, dropped files, and closing."""

from pathlib import Path
from typing import cast

from PySide6.QtCore import QEvent, QFileInfo, QObject, QSignalBlocker, Qt
from PySide6.QtGui import QCloseEvent, QDropEvent, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QAbstractSpinBox, QApplication, QLineEdit, QWidget

from tuyere.gui.common import widgets
from tuyere.gui.common.widgets import button, label
from tuyere.gui.shell.commands import WindowCommands
from tuyere.gui.shell.menus import Menus
from tuyere.gui.shell.steps import Steps
from tuyere.gui.study.jobs import RefusedFile

_GUIDED_HEIGHT = 600  # pixels: a lower window has no room for the line of guidance


class Window(WindowCommands):
    """The commands with their menus and buttons, kept in step with the study and the project."""

    def __init__(self) -> None:
        super().__init__()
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
        self.signed_off.connect(self.steps.note_signed)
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
