"""Small screens, long names and long figures."""

import time

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QApplication, QTabBar

from support.window import settle, show_page, wait_until
from tuyere.gui.common import theme
from tuyere.gui.plots.base import Axis
from tuyere.gui.study.diagnostics.tabs import PAGES
from tuyere.gui.trend.trend_data import with_unit

LONG = "<b>Plant/Area 5/Reactor R-2001/Outlet, compensated & filtered, 炉顶 Температура " * 2
OTHER_VIEWS = ("Data", "Tag trends", "Gains", "Compare")
SCALED = (1092, 545)
"""What 1366x768 at 125% leaves the window."""


@pytest.fixture
def crowded(window, plant_file):
    table = pd.read_csv(plant_file)
    table.iloc[:, -1] *= 1e5
    table.columns = ["time", *(f"{LONG}{name}" for name in table.columns[1:])]
    path = plant_file.with_name(f"{'a long name ' * 10}.csv")
    table.to_csv(path, index=False)
    window.resize(*SCALED)
    window.open(str(path))
    settle(window)
    window.predict()
    settle(window)
    return window


def turn_to(window, name):
    show_page(window, name) if name in PAGES else window.show_view(name)
    settle(window)
    for _ in range(5):  # layouts settle from the inside out
        QApplication.processEvents()


def test_long_names_push_nothing_out_of_the_window(crowded):
    headline = crowded.sensor.headline
    for name in (*OTHER_VIEWS, "Trend", *PAGES):
        turn_to(crowded, name)
        assert crowded.size().toTuple() == SCALED, name
        assert crowded.tabs.width() >= crowded.tabs.sizeHint().width()
        if name not in OTHER_VIEWS:
            for words in (headline.time, headline.value, headline.band50, headline.age):
                assert words.width() >= words.sizeHint().width(), (name, words.text())


def test_the_note_of_an_alarm_is_whole_on_a_narrow_screen(crowded):
    crowded.resize(960, 490)  # 1920x1080 at 200%
    crowded.set_view_note("Live", "12 alarms")
    turn_to(crowded, "Trend")
    note = crowded.tabs.tabButton(crowded.tabs.count() - 1, QTabBar.ButtonPosition.RightSide)
    assert note.visibleRegion().boundingRect() == note.rect()


def test_a_new_view_is_painted_even_if_an_update_was_pending(predicted):
    class Watcher(QObject):
        def eventFilter(self, _, event):
            painted.append(event.type() == QEvent.Type.Paint)
            return False

    painted, watcher = [], Watcher()
    predicted.tabs.installEventFilter(watcher)
    for name in ("Model", "Trend"):
        predicted.tabs.update()
        predicted.show_view(name)
        painted.clear()
        wait_until(lambda: not predicted.painting_held)
        QApplication.processEvents()
        assert any(painted)


def test_on_a_screen_too_small_for_a_view_it_is_scrolled(predicted):
    predicted.resize(680, 340)
    turn_to(predicted, "ENLR")
    assert predicted.height() == 340
    assert predicted.scroller.verticalScrollBar().maximum() > 0
    predicted.resize(1366, 700)
    for name in (*OTHER_VIEWS, "Trend", "Engines"):
        turn_to(predicted, name)
        assert predicted.views.size() == predicted.scroller.size(), name


def test_an_axis_has_room_for_its_figures_and_cuts_its_label_to_fit(crowded):
    turn_to(crowded, "Blend")
    trend, blend = crowded.sensor.plot, crowded.sensor.diagnostics.page.plot
    axis = trend.getAxis("left")
    widest = max(map(trend.fontMetrics().horizontalAdvance, axis.figures()))
    assert axis.width() >= widest + trend.fontMetrics().height()
    assert blend.getAxis("left").width() == axis.width()
    turn_to(crowded, "Trend")
    words = axis.label.toPlainText().strip()
    assert axis.label.boundingRect().width() <= trend.height()
    assert words.startswith("<b>Plant") and words.endswith(trend.shown.plant.target[-6:])


@pytest.mark.parametrize("pixels", [20, 35, 60, 400])
def test_the_figures_of_a_short_axis_do_not_overlap(pixels):
    [(_, ticks)] = Axis("left").tickValues(0.0, 1.0, pixels)
    assert ticks and all(np.diff(ticks) * pixels >= 15)


def test_tags_are_listed_heaviest_first(predicted):
    table = show_page(predicted, "Tags").table
    weights = [int(table.item(row, 1).text().rstrip("%")) for row in range(table.rowCount())]
    assert weights == sorted(weights, reverse=True) and np.ptp(weights) > 0


def test_a_change_of_theme_leaves_the_window_as_if_it_had_started_so(predicted, qapp, monkeypatch):
    left, restyle = [0], theme._restyle_soon  # hidden widgets are restyled bit by bit

    def counted(widgets):
        left[0] = len(widgets)
        restyle(widgets)

    monkeypatch.setattr(theme, "_restyle_soon", counted)

    def pictures():
        later = time.monotonic() + 0.5
        wait_until(lambda: time.monotonic() > later and not left[0])
        return [turn_to(predicted, name) or predicted.grab().toImage() for name in ("Data", "ENLR")]

    light = pictures()
    predicted.switch_theme()
    dark, sheet = pictures(), qapp.styleSheet()
    qapp.setStyleSheet("")
    qapp.setStyleSheet(sheet)
    assert theme.current() == "dark" and pictures() == dark != light
    predicted.switch_theme()
    assert pictures() == light


@pytest.mark.parametrize(
    ("name", "unit", "words"),
    [
        ("Si", "%", "Si (%)"),
        ("Si [%]", "%", "Si [%]"),
        ("Si %", "%", "Si %"),
        ("Film", "m", "Film (m)"),
        ("Si", "", "Si"),
    ],
)
def test_a_unit_is_said_once(name, unit, words):
    assert with_unit(name, unit) == words
