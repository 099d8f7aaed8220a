import threading
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtWidgets import QLabel

from support.live import HEATER_HISTORY, heater, small_record
from support.shift import Call, Shift, cells
from support.window import click_plot, drag, wait_until
from tuyere.engine.core.estimates import Status
from tuyere.engine.project.config.alarms import AlarmState, AlarmType
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.sensor.forecast.explain import what_if, why
from tuyere.gui.plant import screen_state

ALWAYS_OFF = [Spec(high=0.05)]


def state(shift, kind=AlarmType.OFF_SPEC):
    return next(alarm.state for alarm in shift.snapshot.alarms if alarm.kind is kind)


def looks_live(console):
    headline = console.headline
    signs = (
        headline.value.isEnabled(),
        headline.chance.text() != "–",
        not headline.status.text().startswith("✕ No data"),
        not console.trend.plot.veil.isVisible(),
    )
    assert len(set(signs)) == 1
    return signs[0]


def test_the_screen_shows_what_the_file_keeps(shift):
    shift.start([Spec(0.3, 0.45, 0.55)], rows=20)
    while not 0.01 < (shift.snapshot.off_spec or 0) < 0.99:
        assert shift.file.rows < 300
        shift.feed()
    kept, console = shift.ask(lambda session: session.sensor().shown()), shift.console
    assert float(console.headline.value.text()) == pytest.approx(
        kept.estimates.estimate[-1], abs=5e-4
    )
    assert console.headline.chance.text() == f"{kept.off_spec[-1]:.0%}"
    assert console.headline.limits.text() == "limits 0.3 to 0.55"
    np.testing.assert_array_equal(console.trend.plot.estimate.values, kept.estimates.estimate)
    assert [level.value() for level in console.trend.levels.values()] == [0.55, 0.45, 0.3]


def test_stale_data_never_looks_live_and_recovers_unaided(shift):
    shift.start([Spec(0.3, 0.45, 0.7)], rows=4)
    console = shift.console
    assert looks_live(console)
    shift.file.now += 3 * 3600
    wait_until(lambda: shift.snapshot.stale)
    assert not looks_live(console)
    assert console.headline.status.text() == "✕ No data for 3 h"
    assert not console.advice.isEnabled()
    shift.feed(6)
    assert looks_live(console)


def test_a_sensor_that_hangs_does_not_look_live(shift, monkeypatch):
    shift.start([Spec(0.3, 0.45, 0.7)], rows=4)
    monkeypatch.setattr(screen_state, "_HUNG_SECONDS", 0.5)
    release, told = threading.Event(), []
    shift.view.attention.connect(told.append)
    shift.view.runner.send(Call(lambda session: release.wait(120)))
    try:
        wait_until(lambda: not looks_live(shift.console))
        assert "has not answered" in shift.console.headline.reason.text()
        assert told == ["no data"]
    finally:
        release.set()
    wait_until(lambda: looks_live(shift.console))


def test_the_sensor_runs_on_while_the_window_is_busy(shift):
    shift.start()
    shift.file.append(5)
    for _ in range(3000):
        if shift.view.runner.snapshot.quality().trend.estimates.time[-1] == shift.file.now:
            break
        threading.Event().wait(0.01)
    assert shift.view.runner.snapshot.quality().trend.estimates.time[-1] == shift.file.now
    assert shift.snapshot.trend.estimates.time[-1] < shift.file.now


def test_an_alarm_sounds_until_it_is_acknowledged(shift, sounds):
    told = []
    shift.view.attention.connect(told.append)
    shift.start(ALWAYS_OFF, rows=4)
    alarms = shift.console.alarms
    row = shift.alarm(AlarmType.OFF_SPEC)
    assert row.isVisible() and row.state.text() == "Unacknowledged"
    assert "high limit 0.05" in row.words.text() and AlarmType.OFF_SPEC.response in row.words.text()
    assert told[-1] == alarms.heading.text() == "2 alarms"
    wait_until(lambda: len(sounds) > 1)
    shift.press("F9")
    assert state(shift) is AlarmState.ACKNOWLEDGED and row.state.text() == "Acknowledged"
    assert shift.view.horn.isActive() and not row.acknowledge.isVisible()
    assert shift.log()[0] == "Acknowledged: Likely off specification"
    shift.press("F9")
    assert state(shift, AlarmType.LAB) is AlarmState.ACKNOWLEDGED and not shift.view.horn.isActive()


def test_all_alarms_at_once_are_seen_without_scrolling(shift):
    snapshot = shift.start(ALWAYS_OFF, rows=4).snapshot
    raised = next(alarm for alarm in snapshot.alarms if alarm.active)
    everything = replace(snapshot, alarms=tuple(replace(raised, kind=kind) for kind in AlarmType))
    alarms = shift.console.alarms
    project = replace(shift.console.project.snapshot, qualities=(everything,))
    shift.console.show_snapshot(project, 0)
    shift.console.show_snapshot = lambda *_: None
    wait_until(lambda: not alarms.queue.isActive())
    assert sum(row.isVisible() for row in alarms.rows.values()) == len(AlarmType)
    content, room = alarms.scroller.widget(), alarms.scroller.viewport()
    assert content.heightForWidth(room.width()) <= room.height()


def test_a_shelved_alarm_stays_listed_and_comes_back_in_time(shift):
    shift.start(ALWAYS_OFF, rows=4)
    row = shift.alarm(AlarmType.OFF_SPEC)
    next(each for each in row.shelve.menu().actions() if each.text() == "For 1 h").trigger()
    shift.settle()
    until = shift.snapshot.plant.clock.label(shift.file.now + 3600)[-5:]
    assert row.state.text() == f"Shelved until {until}, still holds"
    assert shift.console.alarms.heading.text() == "1 alarm, 1 shelved"
    shift.click(row.unshelve)
    assert state(shift) is AlarmState.UNACKNOWLEDGED
    row.shelve.menu().actions()[1].trigger()
    shift.settle()
    shift.feed(1)
    assert state(shift) is AlarmState.SHELVED
    shift.feed(1)
    assert state(shift) is AlarmState.UNACKNOWLEDGED


def test_the_trend_follows_until_it_is_panned_away(shift):
    shift.start(rows=60)
    trend = shift.console.trend

    def in_view():
        return trend.plot.box.viewRect().right() > shift.file.now

    shift.feed(20)
    assert in_view() and not trend.back.isVisible()
    drag(trend.plot, shift.file.now - 12 * 3600, shift.file.now - 3600)
    place = trend.plot.box.viewRect().left()
    shift.feed(4)
    assert trend.plot.box.viewRect().left() == place and not in_view()
    shift.click(trend.back)
    assert in_view()


def test_why_gives_the_sessions_parts_between_the_times_chosen(shift):
    shift.start(rows=30, model="auto")
    shift.press("F4")
    pane, times = shift.console.pane, shift.file.time[shift.file.rows - 1 :: -1]
    shift.type(f"{shift.time_of_day(12)}\t{shift.time_of_day(2)}\n")
    change = shift.ask(lambda session: why(*map(session.sensor().moment, times[[12, 2]])))
    parts = {row[0]: float(row[3]) for row in cells(pane.table)}
    expected = change.by_tag | {"Lab and other": change.other}
    assert parts == pytest.approx(expected, abs=6e-4)
    assert float(pane.summary.text().split(":")[0]) == pytest.approx(change.total, abs=6e-4)
    click_plot(shift.console.trend.plot, times[19])
    shift.settle()
    assert pane.start.text().endswith(shift.time_of_day(19))
    assert f" {shift.time_of_day(19)} to " in pane.summary.text()
    pane.start.setFocus()
    pane.start.selectAll()
    shift.type("2020-01-01 10:00\n")
    assert "no recent estimate" in pane.summary.text() and cells(pane.table) == []


def test_what_if_answers_flags_the_unseen_and_refuses_when_stale(view, tmp_path):
    shift = Shift(view, tmp_path, heater(0.0), HEATER_HISTORY).start(rows=9)
    shift.press("F7")
    wait_until(lambda: shift.snapshot.gain_fits)
    model = shift.ask(lambda session: session.sensor().gains.model())
    pane, name = shift.console.pane, shift.snapshot.plant.tags[0].name
    assert pane.answer.text().startswith(shift.console.headline.value.text())
    shift.press("Tab")
    for _ in range(5):
        shift.press("PageDown" if pane.slider.value() > 50 else "PageUp")
    assert cells(pane.table)[0][2] and not pane.flag.isVisible()
    shift.press("End")
    assert pane.flag.isVisible() and name in pane.flag.text()
    answer = shift.ask(
        lambda session: what_if(session.sensor().moment(), {name: float(pane.value.text())}, model)
    )
    assert float(pane.answer.text().split()[0]) == round(
        answer.estimate, shift.console.state.trend_data.decimals
    )
    shift.file.now += 3 * 3600
    wait_until(lambda: pane.answer.text() == "–")
    assert shift.snapshot.status is Status.BAD and "No data since" in pane.flag.text()


def test_the_journal_lists_alarms_and_entries(shift):
    shift.start(ALWAYS_OFF, rows=4)
    shift.press("F8")
    pane = shift.console.pane
    assert [row[1] for row in cells(pane.alarms)] == ["Raised"] * 3  # two of them by lab results
    shift.press("F9")
    wait_until(lambda: pane.alarms.rowCount() == 4)
    assert cells(pane.alarms)[0][1:] == ["Acknowledged", "Likely off specification"]
    assert [row[2] for row in cells(pane.log)] == shift.log()
    shift.press("F8")
    assert shift.console.pane is None and not pane.isVisible()


def test_names_are_shown_as_text_and_nothing_outgrows_a_small_screen(view, tmp_path):
    record = small_record()
    tags = tuple(replace(t, name=f"<b>{t.name}</b> & {'long ' * 30}x") for t in record.plant.tags)
    shift = Shift(view, tmp_path, replace(record, plant=replace(record.plant, tags=tags)), 200)
    shift.start(ALWAYS_OFF, rows=8)
    view.resize(940, 640)
    for key in ("F3", "F4", "F8", "F7"):
        shift.press(key)
        assert view.minimumSizeHint().width() <= 940 and view.minimumSizeHint().height() <= 440
    assert cells(shift.console.pane.table)[0][0] == tags[0].name
    assert {each.textFormat().name for each in view.findChildren(QLabel)} == {"PlainText"}
