"""A shown live view, and an operator's shift at it."""

import pytest

from support.live import small_record
from support.shift import Shift
from support.window import wait_until
from tuyere.gui.plant.horn import Horn
from tuyere.gui.plant.view import LiveView


@pytest.fixture(autouse=True)
def sounds(monkeypatch):
    """Gains an entry for each sound, which is not played."""
    played = []
    monkeypatch.setattr(Horn, "play", lambda _: played.append(1))
    return played


@pytest.fixture
def view(qtbot):
    made = LiveView()
    made.resize(1350, 640)
    made.show()
    made.activateWindow()
    wait_until(made.isActiveWindow)
    yield made
    made.shutdown()
    made.close()
    made.deleteLater()


@pytest.fixture
def shift(view, tmp_path):
    """Not yet started. The history is 50 lab results, one on every fourth half-hourly row."""
    return Shift(view, tmp_path, small_record(), 200)
