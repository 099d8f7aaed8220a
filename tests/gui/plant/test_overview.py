"""Several qualities: their tiles, their one alarm list, and entries that go to the right one."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, QRect

from support.shift import ColumnFile, Shift, cells
from support.window import wait_until
from tuyere.engine.project.config.alarms import AlarmState, AlarmType
from tuyere.engine.project.config.limits import Spec
from tuyere.gui.plant import more_menu
from tuyere.gui.plant.screen_state import LiveScreenState

TOP, BOTTOM, VAPOUR = "Top pentane", "Bottom butane", "Vapour pressure"
WIDE, ALWAYS_OFF = [Spec(-100, None, 1000)], [Spec(high=0.01)]


@pytest.fixture
def three(view, tmp_path):
    """Only the second quality is off specification."""
    shift = Shift(view, file=ColumnFile(tmp_path, 3))
    return shift.start({TOP: WIDE, BOTTOM: ALWAYS_OFF, VAPOUR: WIDE}, rows=6)


def tiles(shift):
    return {name: tile.words for name, tile in shift.console.overview.tiles.items()}


def marks(words):
    return [mark.words for mark in words.marks]


def states(shift, kind):
    every = shift.console.project.snapshot.qualities
    return [alarm.state for each in every for alarm in each.alarms if alarm.kind is kind]


@pytest.mark.parametrize("count", [1, 3, 20])
def test_every_tile_is_whole_in_view_and_shows_its_own_estimate(view, tmp_path, count):
    shift = Shift(view, file=ColumnFile(tmp_path, count, 120)).start(rows=2, model="last-lab")
    overview = shift.console.overview
    assert overview.isVisible() is (count > 1)
    if count == 1:
        shift.press("F6")
    room = overview.viewport()
    for name, tile in overview.tiles.items():
        assert room.rect().contains(QRect(tile.mapTo(room, QPoint()), tile.size()))
        kept = shift.ask(lambda project, name=name: project.sensor(name).shown())
        assert float(tile.words.figure) == pytest.approx(kept.estimates.estimate[-1], rel=0.01)
    assert tuple(overview.tiles) == shift.file.names and view.size().toTuple() == (1350, 640)


@pytest.mark.parametrize("rows", [[], [0], [0, 1, 2, 3, 4, 5, 28, 29]])
def test_a_tile_is_drawn_with_no_estimate_with_one_and_across_a_gap(shift, rows):
    own = shift.start(WIDE, rows=30).snapshot
    state = LiveScreenState.of(replace(own, trend=own.trend[np.array(rows, dtype=int)]), None)
    shift.press("F6")
    tile = shift.console.overview.tiles[own.name]
    tile.show_state(state)
    tile.draw_trend()
    assert (tile.words.figure == "–") is (tile.words.status == "No estimate") is (not rows)


def test_only_the_quality_that_is_off_is_marked_and_listed(three):
    words = tiles(three)
    assert marks(words[BOTTOM])[:2] == ["OFF SPEC ↑ high", "Lab OFF SPEC"]
    assert words[BOTTOM].alarms.words == "▲ 2 new" and words[BOTTOM].alarms.filled
    assert not any(mark.filled for name in (TOP, VAPOUR) for mark in words[name].marks)
    assert words[TOP].alarms is None
    row = three.alarm(AlarmType.OFF_SPEC, BOTTOM)
    assert row.title.text() == "Bottom butane: Likely off specification"
    three.click(three.console.overview.tiles[TOP])
    assert row.isVisible() and three.console.headline.target.text() == TOP
    three.press("F9")
    three.press("F9")
    assert states(three, AlarmType.OFF_SPEC)[1] is AlarmState.ACKNOWLEDGED
    three.press("F6")
    words = tiles(three)[BOTTOM]
    assert (words.alarms.words, words.alarms.filled) == ("2 alarms", False)
    assert marks(words)[0] == "OFF SPEC ↑ high" and not three.view.horn.isActive()


def test_stopped_data_greys_every_tile_and_is_one_alarm(three):
    three.file.now += 3 * 3600
    wait_until(lambda: three.snapshot.stale)
    three.file.now += 3600
    wait_until(lambda: set(states(three, AlarmType.STALE)) == {AlarmState.UNACKNOWLEDGED})
    for words in tiles(three).values():
        assert not words.usable and words.status == "✕ No data for 4 h"
        assert "Not live" in marks(words) and "OFF SPEC ↑ high" not in marks(words)
    lines = three.console.alarms.lines
    assert [line.title for (kind, _), line in lines.items() if kind is AlarmType.STALE] == [
        "Data has stopped"
    ]
    three.click(three.alarm(AlarmType.STALE, TOP).acknowledge)
    assert states(three, AlarmType.STALE) == [AlarmState.ACKNOWLEDGED] * 3
    three.feed(8)
    assert all(words.usable for words in tiles(three).values())


def test_a_failed_quality_is_grey_beside_the_others(three):
    project = three.console.project.snapshot
    failed = replace(project.qualities[0], failure="The refit failed.")
    three.console.show_snapshot(replace(project, qualities=(failed, *project.qualities[1:])), 0)
    words = tiles(three)
    assert (words[TOP].status, words[TOP].usable) == ("✕ Sensor failed", False)
    assert "The refit failed." in str(words[TOP]) and words[VAPOUR].usable


def test_by_keyboard_a_result_goes_to_the_tile_chosen_and_no_other(three):
    console = three.console
    three.press("F2")
    three.type("0.123")
    three.press("F6")
    three.press("Right" if console.overview.tiles[BOTTOM].x() else "Down")
    three.press("F2")
    assert console.quality == BOTTOM and console.form.value.text() == ""
    value = console.headline.value.text()
    three.type(f"{value}\n{three.time_of_day()}\n")
    typed = {
        each.name: [lab.value for lab in each.labs if lab.origin == "form"]
        for each in console.project.snapshot.qualities
    }
    assert typed == {TOP: [], BOTTOM: [float(value)], VAPOUR: []}
    console.show_quality(TOP)
    assert console.form.value.text() == "0.123" and console.form.isVisible()


def test_the_trend_and_an_open_pane_follow_the_quality(three):
    console = three.console
    console.show_quality(TOP)
    for key in ("F4", "F7", "F3"):
        three.press(key)
    console.show_quality(VAPOUR)
    three.settle()
    own = three.snapshot
    assert own.name == VAPOUR and console.trend.plot.estimate.values is own.trend.estimates.estimate
    assert float(cells(console.pane.table)[0][1]) == pytest.approx(own.labs[-1].value, abs=0.06)
    three.click(console.pane.withdraw)
    every = console.project.snapshot.qualities
    assert [any(lab.withdrawn for lab in each.labs) for each in every] == [False, False, True]
    three.press("F7")
    assert console.pane.answer.text().startswith(console.headline.value.text())
    three.press("F6")
    three.press("F8")
    assert cells(console.pane.alarms)[0][2].startswith("Bottom butane: ")


def test_on_the_overview_set_up_asks_which_quality(three):
    dialog = three.choose("Limits", VAPOUR)
    dialog.fields[None][2].setText("75")
    three.click(dialog.ok)
    highs = [each.specs[0].high for each in three.console.project.snapshot.setup.qualities]
    assert highs == [1000, 0.01, 75]


def test_the_overview_exports_every_quality(three, tmp_path, monkeypatch):
    monkeypatch.setattr(more_menu, "ask_save_path", lambda *_: tmp_path / "out.csv")
    three.console.export()
    wait_until(lambda: "Saved" in three.console.banner.message.text())
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    for each in three.console.project.snapshot.qualities:
        written = [float(row["estimate"]) for row in rows if row["quality"] == each.name]
        assert written == pytest.approx(each.trend.estimates.estimate.tolist(), rel=1e-9)


def test_in_a_flood_the_alarm_that_f9_takes_is_in_view(view, tmp_path):
    file = ColumnFile(tmp_path, 12, 120)
    shift = Shift(view, file=file).start(dict.fromkeys(file.names, ALWAYS_OFF), 4, model="last-lab")
    for _ in range(14):
        shift.press("F9")
    waiting = [
        key for key, line in shift.console.alarms.lines.items() if not line.alarm.acknowledged
    ]
    row = shift.alarm(*waiting[0])
    assert len(waiting) == len(shift.console.alarms.lines) - 14
    wait_until(lambda: row.visibleRegion().boundingRect().height() == row.height())
