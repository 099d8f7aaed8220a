"""Open the window."""

import ctypes
import gc
import sys
from collections.abc import Iterator
from functools import partial

from PySide6.QtCore import QObject, Qt, QTimer, Signal
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication, QDialog, QLineEdit

from tuyere.engine.core.progress import Progress
from tuyere.engine.core.stopping import stop_requests
from tuyere.gui.common import theme
from tuyere.gui.common.worker import explain, import_and_freeze
from tuyere.gui.shell.window import Window

_IMPORTED_AHEAD = (
    "pandas",
    "tuyere.engine.records",
    "tuyere.gui.study.data.view",
    "scipy.linalg",
    "scipy.stats",
    "tuyere.engine.sensor.analysis",
    "tuyere.engine.evaluation.diagnostics",
    "tuyere.gui.study.compare.view",
    "tuyere.engine.project.store.study_file",
)
_COLLECTION_MS = 200  # often enough that each collection of garbage is short
# Seconds. Painting calls into Python hundreds of times, and each call may wait this long.
_SWITCH_INTERVAL = 0.0002


def launch(file: str | None) -> int:
    """Run the window until it is closed, and give the exit status."""
    if sys.platform == "win32":  # or the taskbar takes the window for Python's, and shows its icon
        ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID("Tuyere.Window")
    app = QApplication(sys.argv[:1])
    window = open_window(file)
    sys.excepthook = lambda _, error, __: window.banner.say(explain(error))
    with stop_requests(OrderlyExit(app, window).requested.emit):
        return app.exec()


class OrderlyExit(QObject):
    """On a signal or a log-off, stops the live sensor in order and without a question.

    A log-off can still be called off after `commitDataRequest`, so the sensor runs on until
    `aboutToQuit`. Windows ends the process as soon as that returns, without closing the window.
    """

    requested = Signal()

    def __init__(self, app: QApplication, window: Window) -> None:
        super().__init__(window)
        self._window = window
        self.requested.connect(self._exit, Qt.ConnectionType.QueuedConnection)
        app.commitDataRequest.connect(self._ask_nothing)
        app.aboutToQuit.connect(self._shut_down)

    def _exit(self) -> None:
        """Unlike `quit`, `exit` waits for no window, and also ends the loop of an open dialog."""
        QApplication.exit()

    def _ask_nothing(self) -> None:
        self._window.live.ask_before_closing = False

    def _shut_down(self) -> None:
        self._window.shutdown()
        for dialog in self._window.findChildren(QDialog):  # one may have a worker of its own
            dialog.reject()


def open_window(file: str | None = None) -> Window:
    """Show the window at once, and load the numerical libraries behind it."""
    sys.setswitchinterval(_SWITCH_INTERVAL)
    QApplication.setApplicationName("Tuyere")
    QApplication.setWindowIcon(QIcon(str(theme.RESOURCES / "icon.svg")))
    window = Window()
    window.sensor.warm_up()
    QLineEdit(clearButtonEnabled=True)  # the first one is slow, as Qt loads its icons
    window.show()
    gc.freeze()
    gc.disable()
    collector = QTimer(window, interval=_COLLECTION_MS)
    collector.timeout.connect(_collect_garbage)
    collector.start()
    window.study.settings_changed.connect(window.study.learn_ahead)
    window.saver.recovery.offer()
    if file:
        window.open(file)
    prepare = partial(window.views.prepare, "Data")
    window.study.worker.stream("imports", _import_ahead, lambda _: None, prepare, quiet=True)
    return window


def _collect_garbage() -> None:
    """Unasked, Python collects on any thread, but Qt objects must be destroyed on this one."""
    _, young_rounds, middle_rounds = gc.get_count()
    gc.collect(2 if middle_rounds >= 10 else 1 if young_rounds >= 10 else 0)


def _import_ahead(_: Progress) -> Iterator[None]:
    for name in _IMPORTED_AHEAD:
        import_and_freeze(name)
        yield
