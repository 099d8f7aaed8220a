"""Open the window."""

import gc
import sys
from collections.abc import Iterator
from importlib import import_module
from types import TracebackType

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from tuyere.engine.progress import Progress
from tuyere.gui import theme
from tuyere.gui.window import Window
from tuyere.gui.worker import explain

_NEEDED_SOON = (
    "pandas",
    "tuyere.engine.data.reader",
    "tuyere.gui.data.view",
    "scipy.linalg",
    "scipy.stats",
    "tuyere.engine.sensor.analysis",
    "tuyere.engine.evaluation.diagnostics",
    "tuyere.gui.compare.view",
)
_SWITCH_INTERVAL = 0.0002


def launch(file: str | None) -> int:
    """Run the window until it is closed, and give the exit status."""
    app = QApplication(sys.argv[:1])
    window = open_window(file)

    def show_fault(_: type, error: BaseException, __: TracebackType | None) -> None:
        if isinstance(error, KeyboardInterrupt):
            window.close()
        else:
            window.banner.say(explain(error))

    sys.excepthook = show_fault
    return app.exec()


def open_window(file: str | None = None) -> Window:
    """Show the window at once, and load the numerical libraries behind it."""
    # Painting calls into Python hundreds of times, and each call would wait this long for a worker.
    sys.setswitchinterval(_SWITCH_INTERVAL)
    QApplication.setApplicationName("Tuyere")
    QApplication.setWindowIcon(QIcon(str(theme.RESOURCES / "icon.svg")))
    window = Window()
    window.show()
    gc.freeze()
    if file:
        window.open(file)
    window.study.worker.stream("imports", _import_ahead, lambda _: None, quiet=True)
    return window


def _import_ahead(_: Progress) -> Iterator[None]:
    """A full garbage collection stops every thread, so what lasts is put out of its way."""
    for name in _NEEDED_SOON:
        gc.disable()
        try:
            import_module(name)
        finally:
            gc.freeze()
            gc.enable()
        yield
