"""Fixtures for every test of the window: the theme, a worker, and a check for leaked threads."""

import threading
import time

import pytest
from PySide6.QtCore import QEvent, QSettings

from tuyere.gui import theme
from tuyere.gui import worker as worker_module


@pytest.fixture(autouse=True)
def _fresh_desktop(qapp, tmp_path):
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
    deadline = time.monotonic() + 10
    while left() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not workers, "a Worker was not closed"
    assert not left()


@pytest.fixture
def worker(qapp):
    made = worker_module.Worker()
    yield made
    made.close()
