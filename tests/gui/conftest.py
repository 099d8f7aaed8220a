"""Fixtures for every test of the window: the theme, a worker, and a check for leaked threads."""

import gc
import threading
import time

import pytest
from PySide6.QtCore import QEvent, QSettings, QTimer
from PySide6.QtWidgets import QMessageBox

from support.live import csv_lines
from support.toy import toy
from support.window import click, settle
from tuyere.gui.common import theme
from tuyere.gui.common import worker as worker_module
from tuyere.gui.shell.window import Window


@pytest.fixture(scope="session", autouse=True)
def _no_automatic_collection():
    """As in the real window: a Qt object that is collected on a worker's thread can crash Qt."""
    gc.disable()
    yield
    gc.collect()
    gc.enable()


@pytest.fixture(scope="module", autouse=True)
def _old_garbage_collected():
    yield
    gc.collect()


@pytest.fixture(autouse=True)
def _garbage_collected_on_this_thread():
    yield
    gc.collect(1)  # with collection off, all that the test made is still young


@pytest.fixture(autouse=True)
def _fresh_desktop(qapp, tmp_path, _garbage_collected_on_this_thread):
    """The light theme, and preferences that are not the user's own."""
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "ini"))
    theme.apply("light")
    yield
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture(autouse=True)
def _no_leaked_threads(monkeypatch):
    """Fails a test that leaves a worker, or any thread that would keep the program from ending."""
    before, running = set(threading.enumerate()), []
    run = worker_module._Thread.run

    def watched(thread):
        running.append(thread)
        try:
            run(thread)
        finally:
            running.remove(thread)

    def left():
        return [t for t in threading.enumerate() if t not in before and not t.daemon]

    monkeypatch.setattr(worker_module._Thread, "run", watched)
    yield
    workers = list(running)
    for thread in workers:
        thread.queue.put(None)
        thread.wait()
    deadline = time.monotonic() + 120
    while left() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not workers, "a Worker was not closed"
    assert not left()


@pytest.fixture(autouse=True)
def _no_unanswered_question(qapp):
    """Fails a test that would hang on a message box that it did not expect."""
    seen, unanswered, timer = [None], [], QTimer(interval=10_000)

    def look():
        before, seen[0] = seen[0], qapp.activeModalWidget()
        if seen[0] is before and isinstance(before, QMessageBox):
            unanswered.append(before.text())
            before.reject()

    timer.timeout.connect(look)
    timer.start()
    yield
    timer.stop()
    assert not unanswered


@pytest.fixture
def window(qtbot):
    """The real window at the size that a 1366x768 screen leaves it. It must end with no fault."""
    made = Window()
    made.resize(1366, 700)
    with qtbot.waitActive(made, timeout=120_000):
        made.show()
        made.activateWindow()
    yield made
    made.shutdown()
    made.deleteLater()
    assert "unexpected fault" not in made.banner.message.text()


@pytest.fixture
def plant_file(tmp_path):
    """A small clean CSV file: 80 lab results, the 71st with its decimal point slipped."""
    record = toy(labs=80)
    record.labs.value[70] *= 10
    path = tmp_path / "plant.csv"
    path.write_text("".join(csv_lines(record)), encoding="utf-8")
    return path


@pytest.fixture
def predicted(window, plant_file):
    """The window after opening that file and clicking Predict."""
    window.open(str(plant_file))
    settle(window)
    click(window.predict_button)
    settle(window)
    return window


@pytest.fixture
def worker(qapp):
    made = worker_module.Worker()
    yield made
    made.close()
