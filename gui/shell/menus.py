"""The menu bar: each command with its shortcut, and when it can be used."""

from collections.abc import Callable
from functools import partial

from PySide6.QtGui import QAction, QKeySequence, QUndoGroup
from PySide6.QtWidgets import QMenu

from tuyere.engine.demo.plants import DEMOS
from tuyere.gui.common import theme, widgets
from tuyere.gui.shell.commands import WindowCommands
from tuyere.gui.shell.help import show_about, show_log_file, show_shortcuts

_VIEW_KEYS = {  # the menu's text, and the number that goes with Ctrl
    "Data": ("&Data", 1),
    "Tag trends": ("T&ag trends", 6),
    "Trend": ("&Trend", 2),
    "Model": ("&Model", 3),
    "Gains": ("&Gains", 7),
    "Compare": ("&Compare", 4),
    "Live": ("&Live", 5),
}


class Menus:
    """The menu bar. The actions that are enabled and disabled are attributes."""

    def __init__(self, window: WindowCommands) -> None:
        self._window = window
        bar = window.menuBar()
        self._for_engineers: list[QAction] = []
        self._fill_file(bar.addMenu("&File"))
        self._fill_edit(bar.addMenu("&Edit"))
        self._fill_sensor(bar.addMenu("&Sensor"))
        self._fill_view(bar.addMenu("&View"))
        helps = bar.addMenu("&Help")
        _add(helps, "&Keyboard and mouse", partial(show_shortcuts, window), "F1")
        _add(helps, "&Log file…", partial(show_log_file, window))
        _add(helps, "&About Tuyere", partial(show_about, window))

    def show_state(self) -> None:
        """Enable what can be done now. An operator is shown nothing that belongs to a study."""
        window = self._window
        study, live, access = window.study, window.live, window.access
        in_live = window.view == "Live"
        for action in self._for_engineers:
            action.setVisible(not window.for_operator)
        self._sensor.menuAction().setVisible(access.lockable or not window.for_operator)
        self.predict.setEnabled(study.source is not None and not in_live)
        self.sign_off.setEnabled(study.ready and not in_live)
        self.go_live.setEnabled(live.settings is None and (study.ready or study.source is None))
        self.reload.setEnabled(study.origin is not None)
        for action in (self.save, self.save_as):
            action.setEnabled(study.origin is not None and not in_live)
        study.undo_stack.setActive(not in_live)
        self.next_quality.setEnabled(len(study.qualities) > 1 and not in_live)
        self.export.setEnabled(bool(live.settings) if in_live else study.finished)
        self.report.setEnabled(bool(live.settings) if in_live else study.ready)
        self.play.setEnabled(study.run is not None and study.in_view)
        self.back_up.setEnabled(live.may_set_up)
        self.lock.setEnabled(access.lockable)
        self.lock.setText("Un&lock the window…" if access.locked else "&Lock the window…")
        self.cancel.setEnabled(study.worker.busy)
        self.save_plot.setEnabled(window.view != "Welcome")
        self.recent.setEnabled(bool(window.welcome.recent))
        self.dark.setChecked(theme.current() == "dark")

    def _fill_file(self, file: QMenu) -> None:
        window = self._window
        browse = _add(file, "&Open…", window.browse, "Ctrl+O")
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
        self.report = _add(file, "Repor&t…", window.ask_report, "Ctrl+Shift+P")
        self.export = _add(file, "&Export estimates as CSV…", window.ask_export, "Ctrl+E")
        self.save_plot = _add(file, "Save plot as &PNG…", window.ask_save_plot, "Ctrl+Shift+E")
        file.addSeparator()
        _add(file, "&Quit", window.close, "Ctrl+Q")
        self._for_engineers += [browse, self.recent.menuAction(), demos.menuAction(), self.reload]
        self._for_engineers += [self.save, self.save_as, self.back_up]

    def _fill_edit(self, edit: QMenu) -> None:
        self.undo_group = QUndoGroup(self._window)
        self.undo_group.addStack(self._window.study.undo_stack)
        self.undo = self.undo_group.createUndoAction(self._window, "&Undo")
        self.redo = self.undo_group.createRedoAction(self._window, "&Redo")
        self.undo.setShortcut(QKeySequence("Ctrl+Z"))
        self.redo.setShortcuts([QKeySequence("Ctrl+Y"), QKeySequence("Ctrl+Shift+Z")])
        edit.addActions([self.undo, self.redo])
        self._for_engineers.append(edit.menuAction())

    def _fill_sensor(self, sensor: QMenu) -> None:
        window, self._sensor = self._window, sensor
        self.predict = _add(sensor, "&Predict", window.predict, "Ctrl+P", "Ctrl+Return")
        self.cancel = _add(sensor, "&Cancel", window.study.worker.cancel, "Esc")
        self.play = _add(sensor, "Play or pa&use", window.sensor.player.toggle, "Ctrl+Space")
        sensor.addSeparator()
        self.sign_off = _add(sensor, "&Sign-off…", window.ask_report)
        self.go_live = _add(sensor, "&Go live…", window.live.go_live, "Ctrl+G")
        self._for_engineers += sensor.actions()
        self.lock = _add(sensor, "&Lock the window…", window.access.switch_lock, "Ctrl+L")

    def _fill_view(self, view: QMenu) -> None:
        window = self._window
        self.views = {
            name: _add(view, text, partial(window.show_view, name), f"Ctrl+{number}")
            for name, (text, number) in _VIEW_KEYS.items()
        }
        self.next_quality = _add(view, "&Next quality", window.show_next_quality, "Ctrl+Tab")
        view.addSeparator()
        self._for_engineers += view.actions()
        self.dark = _add(view, "Dar&k theme", window.switch_theme, "Ctrl+T")
        self.dark.setCheckable(True)
        _add(view, "&Full screen", window.switch_full_screen, "F11")

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in self._window.preferences.recent:
            _add(self.recent, widgets.literal(path), partial(self._window.open, path))


def _add(menu: QMenu, text: str, act: Callable[[], object], *keys: str) -> QAction:
    action = menu.addAction(text)
    action.setShortcuts([QKeySequence(key) for key in keys])
    action.triggered.connect(lambda: act())
    return action
