"""Draw the manual's screenshots into docs/images from the demos: `python docs/screenshots.py`."""

# ruff: noqa: E402, TID251
import os
import sys
import tempfile
from pathlib import Path

DOCS = Path(__file__).resolve().parent
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
sys.path.insert(0, str(DOCS.parent / "tests"))

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication

from support.shift import ColumnFile, Shift, stage_shift
from support.window import settle, show_page, wait_until
from tuyere.gui.common import theme
from tuyere.gui.shell.window import Window


def save(window: Window, path: Path) -> None:
    settle(window)
    if focused := window.focusWidget():
        focused.clearFocus()
    for _ in range(5):  # layouts settle from the inside out
        QApplication.processEvents()
    window.grab().save(str(path), "PNG", 0)


def draw(window: Window, scratch: str, images: Path) -> None:
    window.open("demo:furnace")
    settle(window)
    time = window.sensor.plot.time
    window.sensor.plot.show_period(time[-1] - 8 * 86400, time[-1])
    save(window, images / "window.png")

    window.show_view("Data")
    save(window, images / "data.png")

    theme.apply("dark")
    window.open("demo:polymer")
    settle(window)
    time = window.sensor.plot.time
    window.sensor.plot.select(float(time[len(time) * 2 // 3]))
    show_page(window, "ENLR")
    save(window, images / "model.png")

    theme.apply("light")
    window.live.with_view(lambda view: None)
    wait_until(lambda: window.live.view)
    stage_shift(window.live.view, scratch)
    save(window, images / "shift.png")


def draw_overview(window: Window, scratch: str, images: Path) -> None:
    window.live.with_view(lambda view: None)
    wait_until(lambda: window.live.view)
    window.live.view.horn.sound = lambda on: None
    file = ColumnFile(Path(scratch), 3, rows=400, labs=140)
    Shift(window.live.view, file=file).start(rows=120, model="auto")
    save(window, images / "overview.png")


def main(images: Path = DOCS / "images") -> None:
    images.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        app = QApplication([])
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, scratch)
        for drawing in (draw, draw_overview):
            window = Window()
            theme.apply("light")
            window.resize(1366, 720)
            window.show()
            try:
                drawing(window, scratch, images)
            finally:
                window.shutdown()
        app.quit()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
