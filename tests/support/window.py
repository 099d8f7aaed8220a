"""Drive the real window as a user would, for tests, benchmarks and screenshots."""

import time

from PySide6.QtCore import QEvent, QEventLoop, QPointF, Qt, QTimer
from PySide6.QtGui import QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QMessageBox


def wait_until(done, seconds=120):
    """Run the event loop until `done()`. QTest's own waits would keep the GIL from the worker."""
    deadline, loop, timer = time.monotonic() + seconds, QEventLoop(), QTimer(interval=2)
    timer.timeout.connect(lambda: (time.monotonic() > deadline or done()) and loop.quit())
    timer.start()
    loop.exec()
    timer.stop()
    assert time.monotonic() <= deadline, "the window did not get there in time"


def settle(window):
    """Wait until nothing is being computed, or waits to be painted."""
    workers = window.study.worker, window.saver.worker

    def busy():
        return any(each.running() for each in workers) or window.views.building

    wait_until(lambda: not (window.painting_held or busy()))


def answer_file_dialog(path):
    """Have the next file dialog answered with this path."""

    def answer(dialog):
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()

    _when_asked(QFileDialog, answer)


def answer_question(name):
    """Have the next message box answered with the standard button of this name."""
    button = getattr(QMessageBox.StandardButton, name)
    _when_asked(QMessageBox, lambda box: box.button(button).click())


def _when_asked(kind, answer):
    def look():
        if isinstance(dialog := QApplication.activeModalWidget(), kind):
            QTimer.singleShot(0, lambda: answer(dialog))
        else:
            QTimer.singleShot(5, look)

    QTimer.singleShot(0, look)


def click(widget):
    assert widget.isVisible() and widget.isEnabled()
    QTest.mouseClick(widget, Qt.MouseButton.LeftButton)


def pixel(plot, x, y=None):
    """Where on its viewport a plot shows this point, by default half way up."""
    y = plot.box.viewRect().center().y() if y is None else y
    return plot.mapFromScene(plot.box.mapViewToScene(QPointF(x, y)))


def click_plot(plot, x, y=None):
    QTest.mouseClick(plot.viewport(), Qt.MouseButton.LeftButton, pos=pixel(plot, x, y))


def drag(plot, start, end, keys=Qt.KeyboardModifier.NoModifier):
    """Drag across a plot from one time to another."""
    first, last, left = pixel(plot, start), pixel(plot, end), Qt.MouseButton.LeftButton
    QTest.mousePress(plot.viewport(), left, keys, first)
    for point in ((first + last) / 2, last):
        time.sleep(0.02)  # pyqtgraph drops moves that come faster
        move = QMouseEvent(
            QEvent.Type.MouseMove,
            point,
            plot.viewport().mapToGlobal(point),
            Qt.MouseButton.NoButton,
            left,
            keys,
        )
        QApplication.sendEvent(plot.viewport(), move)
    QTest.mouseRelease(plot.viewport(), left, keys, last)


def show_page(window, name):
    """Turn to a page of the diagnostics, and give it once it is up to date."""
    window.show_view("Model")
    tabs = window.sensor.diagnostics.tabs
    tabs.setCurrentIndex([tabs.tabText(i) for i in range(tabs.count())].index(name))
    settle(window)
    return window.sensor.diagnostics.page


def made_up_trend(time, level, every=10, **plant):
    """A scene whose estimate is `level`, with a lab result near it on every so many rows."""
    import numpy as np

    from tuyere.engine.core.estimates import Estimates
    from tuyere.engine.core.record import Labs, Plant, Tag
    from tuyere.gui.trend.trend_data import TrendData

    drawn, rows = time[::every].copy(), len(time)
    labs = Labs(drawn, drawn, level[::every] + np.random.default_rng(0).normal(0, 0.1, len(drawn)))
    lab, latest = np.full(rows, np.nan), np.arange(rows) // every
    lab[::every] = labs.value
    estimates = Estimates(
        *(time, level, level - 0.2, level + 0.2, level - 0.07, level + 0.07),
        *(np.zeros(rows, dtype=np.intp), np.full(rows, "", dtype=object)),
        *(lab, labs.value[latest], drawn[latest], np.ones(rows, dtype=bool)),
        traces={"enlr": level + 0.05, "qsfa-rvr": level - 0.05},
    )
    return TrendData(
        Plant(**{"tags": (Tag("flow"),), "target": "Silicon"} | plant), labs, 3, estimates
    )
