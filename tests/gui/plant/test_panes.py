"""The room that panes take, notes on the trend, and the engines while live."""

import numpy as np
from PySide6.QtCore import QPoint, QRect

from support.shift import cells
from support.window import click_plot, wait_until
from tuyere.engine.project.config.alarms import AlarmType
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.service.lock import LockWindow
from tuyere.gui.plant.panes.engines import EnginesPane


def place(widget, view):
    return QRect(widget.mapTo(view, QPoint()), widget.size())


def test_no_pane_crushes_the_trend_or_hides_an_alarm_or_the_lab_form(shift):
    view, console = shift.view, shift.start([Spec(high=-1.0)], rows=8).console
    for width, height, least in ((1350, 640, 780), (1900, 950, 800), (944, 450, 540)):
        for _ in range(3):  # the headline and buttons shrink once the view has
            view.resize(width, height)
            shift.settle()
        for kind in console.switches:
            console.toggle(kind)
            shift.settle()
            assert view.size().toTuple() == (width, height) and console.trend.width() >= least
            acknowledge = shift.alarm(AlarmType.OFF_SPEC).acknowledge
            no_room = kind is EnginesPane and height < 500
            for part in (acknowledge,) if no_room else (acknowledge, console.form.enter):
                assert part.visibleRegion().boundingRect() == part.rect(), (width, kind)
            assert not place(console.pane, view).intersects(place(console.trend, view))
    shift.press("F2")
    assert console.pane is None and console.form.value.hasFocus()


def test_a_note_is_pinned_to_the_time_clicked_and_is_there_after_a_restart(shift):
    console = shift.start(rows=12).console
    click_plot(console.trend.plot, shift.file.now - 3 * 1800)
    selected = console.trend.plot.selection
    shift.press("F8")
    assert console.pane.pinned.text().startswith(f"Pinned to {shift.time_of_day(3)}")
    for text in ("Coke was wet", "<b>Tuyere 7</b> is blocked"):
        shift.type(f"{text}\n")
    shift.view.runner.stop()
    wait_until(lambda: shift.console is None)
    shift.resume()
    shift.press("F8")
    (left, earlier), (right, later) = shift.console.pins.pins()
    assert (earlier.time, later.time) == (selected, shift.file.now) and left < right
    assert [row[2] for row in cells(shift.console.pane.notes)] == [later.text, "Coke was wet"]


def test_the_engines_follow_the_rows_and_are_not_shown_to_an_operator(shift):
    console = shift.start(rows=6, model="auto").console
    console.toggle(EnginesPane)
    pane = console.pane
    shift.feed(2)
    wait_until(lambda: pane.slow and shift.file.now in pane.slow.plot.time[-1:])
    row = shift.ask(lambda project: project.sensor().moment())
    assert pane.similar.shown.names[: len(row.input_names)] == row.input_names
    assert len(pane.slow.traces) == len(row.qsfa_rvr.qsfa_.slowness_)
    np.testing.assert_array_equal(pane.slow.plot.time[-8:], shift.file.time[200:208])
    shift.view.runner.send(LockWindow("sesame"))
    wait_until(lambda: console.pane is None)
    assert console.switches[EnginesPane].isHidden() and not pane.slow.isVisible()
