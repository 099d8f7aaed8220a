"""Draw the manual's pictures into docs/images: `python docs/screenshots.py [FOLDER]`.

They follow a first study of the simulated debutaniser, from opening it to its live screens.
"""

# ruff: noqa: E402, TID251
import os
import sys
import tempfile
import time
from contextlib import chdir
from pathlib import Path

DOCS = Path(__file__).resolve().parent
os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
sys.path.insert(0, str(DOCS.parent / "tests"))

import numpy as np
from PySide6.QtCore import QSettings
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QApplication, QDialog
from scipy.spatial import KDTree

from support.window import answer_file_dialog, click, settle, wait_until
from tuyere.engine.sensor.gains.handles import Handle
from tuyere.engine.sensor.gains.results import MoveAdvice
from tuyere.engine.service.advising import SetHandles
from tuyere.gui.common import theme
from tuyere.gui.common.report_dialog import ReportDialog
from tuyere.gui.plant.connect.dialog import ConnectDialog
from tuyere.gui.plant.panes.advice import AdvicePane
from tuyere.gui.shell.window import Window

QUALITY, HANDLE, GOAL = "Top pentane", "Reflux flow", 0.8
MARKED_MOVE = 0.1  # of the quality: large enough to be seen on the trend
DAYS_SHOWN = 3
REPLAY_SPEED = 3600  # times the plant's pace
REPLAYED_ROWS = 200  # enough to fill the live trend
COLOURS = 256  # of a picture: its file is then a third of the size


def pause(seconds: float) -> None:
    until = time.monotonic() + seconds
    wait_until(lambda: time.monotonic() > until)


def with_few_colours(image: QImage) -> QImage:
    """Colours are picked one by one: next is the one that the picture would miss the most."""
    image = image.convertToFormat(QImage.Format.Format_RGB32)
    pixels = np.frombuffer(image.constBits(), np.uint32)
    found, places, counts = np.unique(pixels, return_inverse=True, return_counts=True)
    channels = found.view(np.uint8).reshape(-1, 4).astype(float)
    picked, missed = [], np.ones(len(found)) * 255**2
    for _ in range(COLOURS):
        picked.append((counts * missed).argmax())
        missed = np.minimum(missed, ((channels - channels[picked[-1]]) ** 2).sum(axis=1))
    nearest = KDTree(channels[picked]).query(channels)[1].astype(np.uint8)[places]
    size = image.width(), image.height()
    small = QImage(nearest.data, *size, image.width(), QImage.Format.Format_Indexed8).copy()
    small.setColorTable(found[picked].tolist())
    return small


def save(window: Window, path: Path, dialog: QDialog | None = None) -> None:
    settle(window)
    if focused := window.focusWidget():
        focused.clearFocus()
    pause(0.3)  # layouts settle from the inside out
    image = window.grab().toImage()
    if dialog:
        area = dialog.rect()
        area.moveCenter(window.rect().center())
        with QPainter(image) as painter:
            painter.fillRect(window.rect(), theme.colour("text", 0.25))
            painter.drawPixmap(area, dialog.grab())
    with_few_colours(image).save(str(path), "PNG", 0)


def opened(window: Window, kind: type[QDialog]) -> QDialog:
    wait_until(lambda: window.findChild(kind))
    return window.findChild(kind)


def draw_study(window: Window, images: Path) -> None:
    save(window, images / "welcome.png")
    click(window.welcome.demos["column"])
    settle(window)
    plot = window.sensor.plot
    plot.follow(plot.time[-1], DAYS_SHOWN * 86400)
    save(window, images / "window.png")

    window.show_view("Data")
    save(window, images / "data.png")

    window.show_view("Model")
    settle(window)
    click(window.sensor.error_map.best)
    save(window, images / "model.png")

    window.show_view("Tag trends")
    settle(window)
    tags = window.views.tags
    for name in ("Feed flow", "Tray temperature"):
        tags.finder.tick_asked.emit(name)
    settle(window)
    tags.plot.show_period(plot.time[-1] - DAYS_SHOWN * 86400, plot.time[-1])
    save(window, images / "tags.png")

    window.show_view("Gains")
    save(window, images / "gains.png")

    window.show_view("Trend")
    click(window.steps.sign_off)
    dialog = opened(window, ReportDialog)
    dialog.write(Path("demo-column-sign-off.html"))
    wait_until(lambda: not dialog.worker.busy, 600)
    save(window, images / "sign-off.png", dialog)
    dialog.reject()


def is_marked(advice: MoveAdvice) -> bool:
    return bool(advice.moves) and abs(advice.expected - advice.unmoved) > MARKED_MOVE


def draw_live(window: Window, images: Path) -> None:
    click(window.live_button)
    dialog, view = opened(window, ConnectDialog), window.live.view
    view.horn.sound = lambda on: None
    dialog.source.speed.setValue(REPLAY_SPEED)
    answer_file_dialog(Path("column.tuyere").absolute())
    click(dialog.ok)
    wait_until(lambda: view.console, 600)
    console = view.console
    view.runner.send(SetHandles((Handle(HANDLE),), GOAL, quality=QUALITY))
    wait_until(lambda: len(console.state.snapshot.trend) > REPLAYED_ROWS, 600)
    console.banner.hide()
    save(window, images / "overview.png")

    console.show_quality(QUALITY)
    console.toggle(AdvicePane)
    wait_until(lambda: (advice := console.state.snapshot.moves) and is_marked(advice), 600)
    save(window, images / "shift.png")


def main(images: Path = DOCS / "images") -> None:
    images.mkdir(exist_ok=True)
    images = images.resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["TUYERE_HOME"] = scratch
        app = QApplication([])
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, scratch)
        window = Window()
        theme.apply("light")
        window.resize(1366, 720)
        window.show()
        try:
            draw_study(window, images)
            draw_live(window, images)
        finally:
            window.shutdown(keep_unsaved=False)
        app.quit()


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
