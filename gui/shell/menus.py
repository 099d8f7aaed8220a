"""The window's menus and shortcuts."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu

from tuyere.engine.demo.plants import DEMOS
from tuyere.gui.common.widgets import literal
from tuyere.gui.shell.help import show_about, show_shortcuts

if TYPE_CHECKING:
    from tuyere.gui.shell.window import Window


class Menus:
    """The actions that the window enables and disables are attributes."""

    def __init__(self, window: "Window") -> None:
        self._window = window
        bar, study = window.menuBar(), window.study

        file = bar.addMenu("&File")
        _add(file, "&Open…", window.browse, "Ctrl+O")
        self.recent = file.addMenu("Open &recent")
        self.recent.aboutToShow.connect(self._list_recent)
        demos = file.addMenu("Open a &demo")
        for name, demo in DEMOS.items():
            _add(demos, demo.title, partial(window.open, f"demo:{name}"))
        self.reload = _add(file, "Read the file &again", window.reload, "F5")
        file.addSeparator()
        self.export = _add(file, "&Export estimates as CSV…", window.ask_export, "Ctrl+E")
        self.save_plot = _add(file, "Save plot as &PNG…", window.ask_save_plot, "Ctrl+Shift+E")
        file.addSeparator()
        _add(file, "&Quit", window.close, "Ctrl+Q")

        sensor = bar.addMenu("&Sensor")
        self.predict = _add(sensor, "&Predict", window.predict, "Ctrl+P", "Ctrl+Return")
        self.cancel = _add(sensor, "&Cancel", study.worker.cancel, "Esc")
        self.play = _add(sensor, "Play or pa&use", window.sensor.player.toggle, "Ctrl+Space")
        sensor.addSeparator()
        self.go_live = _add(sensor, "&Go live…", window.live.go_live, "Ctrl+G")

        view = bar.addMenu("&View")
        self.views = {
            name: _add(view, f"&{name}", partial(window.show_view, name), f"Ctrl+{number}")
            for number, name in enumerate(window.VIEWS, start=1)
        }
        view.addSeparator()
        self.dark = _add(view, "Dar&k theme", window.switch_theme, "Ctrl+T")
        self.dark.setCheckable(True)
        _add(view, "&Full screen", window.switch_full_screen, "F11")

        helps = bar.addMenu("&Help")
        _add(helps, "&Keyboard and mouse", partial(show_shortcuts, window), "F1")
        _add(helps, "&About Tuyere", partial(show_about, window))

    def _list_recent(self) -> None:
        self.recent.clear()
        for path in self._window.preferences.recent:
            _add(self.recent, literal(path), partial(self._window.open, path))


def _add(menu: QMenu, text: str, act: Callable[[], object], *keys: str) -> QAction:
    action = menu.addAction(text)
    action.setShortcuts([QKeySequence(key) for key in keys])
    action.triggered.connect(lambda: act())
    return action
