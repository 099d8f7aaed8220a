from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from support.window import click, click_plot, drag, pixel, wait_until
from tuyere.engine.core.record import Tag
from tuyere.engine.settings import Settings, Verdict
from tuyere.gui.tags.lanes import MOST_TAGS
from tuyere.gui.tags.view import AGAINST, OVERLAID, TagTrendView


@pytest.fixture
def empty(qtbot, worker):
    view = TagTrendView(worker)
    qtbot.addWidget(view)
    view.resize(1200, 600)
    view.show()
    view.said, view.settle = [], lambda: wait_until(lambda: not worker.running())
    view.settings_changed.connect(view.said.append)
    return view


@pytest.fixture
def view(empty, record):
    empty.show_study(record, Settings())
    empty.settle()
    return empty


def find(view, words):
    view.finder.search.clear()
    QTest.keyClicks(view.finder.search, words)
    QTest.keyClick(view.finder.search, Qt.Key.Key_Return)
    view.settle()


def test_tags_are_found_ticked_and_read_at_one_cursor(view, record):
    find(view, "FLOW fe")
    assert view.finder.list.model().rowCount() == 1
    QTest.keyClick(view.finder.list, Qt.Key.Key_Space)
    find(view, "li")
    assert view.shown == ("FI101", "LI7")
    view.plot.show_period(*record.time[[690, 710]])
    place = view.plot.box.mapViewToScene(QPointF(record.time[700], 0.5))
    view.plot.scene().sigMouseMoved.emit(place)
    quality, flow, level = (reading[1:] for reading in view.plot.readings())
    assert quality[1].startswith(f"{record.labs.value[57]:.6g}, drawn ")
    assert flow == ("FI101 · Feed flow (t/h)", f"{record.values[700, 0]:.6g}")
    assert level == ("LI7", f"{record.values[700, 1]:.6g}, frozen")


def test_a_fault_is_painted_red_in_its_own_lane_alone(view, record):
    view.finder.tick_asked.emit("FI101")
    find(view, "LI7")
    image = view.plot.viewport().grab().toImage()

    def redness(row, height):
        colour = image.pixelColor(pixel(view.plot, record.time[row], height))
        return colour.red() - colour.green()

    assert redness(700, 0.32) > 10
    assert redness(700, 0.65) < 5 and redness(300, 0.32) < 5


def test_overlaid_tags_say_their_scales(view, record):
    view.tabs.setCurrentIndex(OVERLAID)
    flow = record.values[:, 0]
    assert view.plot.readings()[1][2] == f"{flow.min():.5g} to {flow.max():.5g}"


def test_a_period_and_a_result_are_excluded_and_that_is_undone(view, record):
    click(view.exclude)
    drag(view.plot, record.time[100], record.time[300])
    [period] = view.said[-1].excluded
    assert period == pytest.approx(record.time[[100, 300]], abs=2000)
    view.plot.show_period(*record.time[[690, 710]])
    dots = view.plot._results
    click_plot(view.plot, *dots.places[0])
    assert view.said[-1].verdicts == (Verdict(record.time[696], record.labs.value[57], False),)
    assert "1 period and 1 result" in view.hint.text()
    both = view.said[-1]
    view.show_study(record, both)
    click(view.restore)
    assert view.said[-1] == Settings()
    for expected in (both, Settings(excluded=(period,)), Settings()):
        click(view.undo)
        assert view.said[-1] == expected
    assert not view.undo.isEnabled()


def test_the_scatter_finds_the_delay_and_excludes_what_is_boxed(view, record):
    view.tabs.setCurrentIndex(AGAINST)
    view.settle()
    page = view.relation
    click(page.best)
    assert page.reading.text() == "30 min: r = 1.00, 99 results"
    assert [text.text for _, text in page.scatter.plotItem.legend.items] == ["B", "A"]
    page.scatter.reset_view()
    click(view.exclude)
    ends = (
        pixel(page.scatter, 53, 5.3),
        pixel(page.scatter, *page.scatter.box.viewRect().bottomRight().toTuple()),
    )
    left = Qt.MouseButton.LeftButton
    QTest.mousePress(page.scatter.viewport(), left, pos=ends[0])
    for place in ((ends[0] + ends[1]) / 2, ends[1]):
        QTest.qWait(20)
        QTest.mouseMove(page.scatter.viewport(), place)
    QTest.mouseRelease(page.scatter.viewport(), left, pos=ends[1])
    high = record.labs.value[record.labs.value > 5.3]
    assert [verdict.value for verdict in view.said[-1].verdicts] == high.tolist()
    assert page.reading.text() == f"30 min: r = 1.00, {99 - len(high)} results"
    view.settle()
    click_plot(page.curves, 2.0)
    assert page.reading.text().startswith("2 h: ")


def test_a_live_project_is_asked_only_for_the_tags_that_are_shown(empty, record):
    twice = Tag("Twice", formula="2 * [LI7]")
    plant = replace(record.plant, tags=(*record.plant.tags, twice))
    values, asked, rows = np.c_[record.values, 2 * record.values[:, 1]], [], [1000]

    def answer(names):
        asked.append(names)
        own = [tag.name in names for tag in plant.tags]
        few = replace(plant, tags=tuple(tag for tag in plant.tags if tag.name in names))
        part = slice(rows[0])
        some = replace(record, plant=few, time=record.time[part], values=values[part, own])
        empty.show_record(some)

    empty.tags_wanted.connect(answer)
    empty.set_plant(plant)
    empty.set_plant(plant)
    find(empty, "twice")
    assert asked == [("FI101",), ("LI7", "Twice")]
    empty.plot.show_period(record.time[900], record.time[999], padding=0)
    rows[0] = 1100
    empty.refresh()
    empty.settle()
    assert empty.plot.box.viewRange()[0] == pytest.approx(record.time[[1000, 1099]], abs=1)
    empty.set_editable(False)
    drag(empty.plot, record.time[1010], record.time[1050], Qt.KeyboardModifier.ShiftModifier)
    assert not empty.said


def test_one_tag_too_many_is_refused_with_the_reason(empty, record):
    tags = tuple(Tag(f"T{at}") for at in range(12))
    values = np.tile(record.values[:50, :1], 12)
    short = replace(record, plant=replace(record.plant, tags=tags), time=record.time[:50])
    empty.show_study(replace(short, values=values), Settings())
    for tag in tags[1:]:
        empty.finder.tick_asked.emit(tag.name)
    assert len(empty.shown) == MOST_TAGS and "Untick" in empty.hint.text()


@pytest.mark.parametrize("value", [np.nan, 0.0, 1e-12, 3e29])
def test_a_tag_that_is_empty_or_constant_and_a_record_without_results_are_shown(
    empty, record, value
):
    odd = replace(record, values=np.full_like(record.values, value), labs=record.labs[:0])
    empty.show_study(odd, Settings())
    for tab in range(3):
        empty.tabs.setCurrentIndex(tab)
        empty.settle()
        empty.grab()
    assert "no correlation, 0 results" in empty.relation.reading.text()
    assert empty.hint.text() == "Faulty values are left out." and len(empty._series["FI101"].fault)
