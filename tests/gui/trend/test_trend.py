"""The trend and the headline, on scenes that are made up."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent, QImage, QTextDocumentFragment
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu

from support.forecasts import heading_for
from support.window import click, click_plot, drag, made_up_trend, pixel, wait_until
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import LabReview, Status
from tuyere.engine.settings import Verdict
from tuyere.gui.common import theme
from tuyere.gui.plots.time_axis import TimeAxis
from tuyere.gui.trend.headline import Headline
from tuyere.gui.trend.trend_panel import TrendPanel

TIME = 1_704_067_200.0 + 600 * np.arange(200)


@pytest.fixture
def scene():
    return made_up_trend(TIME, np.sin(np.arange(200) / 20), unit="%")


@pytest.fixture
def shown(qtbot):
    def show(scene):
        panel = TrendPanel()
        qtbot.addWidget(panel)
        panel.resize(1000, 400)
        with qtbot.waitExposed(panel, timeout=120_000):
            panel.show()
        panel.show_data(scene)
        panel.plot.reset_view()
        return panel

    return show


def colour_at(plot, x, y):
    return plot.viewport().grab().toImage().pixelColor(pixel(plot, x, y))


def reject(scene, lab, reason="Wild"):
    review = LabReview(scene.labs.drawn[lab], scene.labs.value[lab], 0, False, reason)
    return replace(scene, rejected=(review,))


def test_bands_and_lab_points_are_painted_where_they_belong_in_both_themes(shown, scene):
    plot, level = shown(scene).plot, scene.estimates.estimate
    for name in ("light", "dark"):
        theme.apply(name)
        assert colour_at(plot, TIME[35], level[35] + 0.15) == theme.colour("band")
        assert colour_at(plot, TIME[30], scene.labs.value[3]) == theme.colour("lab")


def test_one_spike_in_a_year_of_minutes_is_drawn_at_every_zoom(shown):
    time, level = 1.7e9 + 60.0 * np.arange(525_600), np.zeros(525_600)
    level[333_333] = 9
    plot = shown(made_up_trend(time, level, every=120)).plot
    for reach in (2e7, 1e6, 1e4):
        plot.show_period(time[333_333] - reach, time[333_333] + reach)
        x, y = plot.estimate.getData()
        assert y.max() == 9 < plot.box.viewRange()[1][1] and len(x) < 2000
        at, image = pixel(plot, time[333_333], 8.9), plot.viewport().grab().toImage()
        near = [image.pixelColor(at + QPoint(dx, 0)) for dx in range(-2, 3)]
        assert min(colour.lightness() for colour in near) < 110


def test_a_thinned_line_is_unbroken_where_its_rows_are_sparse(shown):
    time = np.cumsum(np.r_[np.full(6000, 1.0), np.full(400, 5.0), np.full(6000, 1.0)])
    plot = shown(made_up_trend(time, np.zeros(len(time)), every=10_000)).plot
    plot.show_period(3000, 7500)
    image = plot.viewport().grab().toImage()
    for at in (pixel(plot, x, 0) for x in np.linspace(3100, 7400, 200)):
        column = [image.pixelColor(at + QPoint(0, dy)) for dy in (-1, 0, 1)]
        assert theme.colour("estimate") in column


def test_one_flare_of_the_band_does_not_flatten_the_trend(shown, scene):
    scene.estimates.upper[77] = 500
    assert 1.2 < shown(scene).plot.box.viewRange()[1][1] < 2


def test_a_long_reason_is_shown_whole(qtbot, scene):
    headline = Headline()
    qtbot.addWidget(headline)
    headline.resize(1100, 10)
    headline.show()
    scene.estimates.reason[-1] = (
        "Top pressure frozen since 2024-01-01 14:05, and 3 more tags at fault"
    )
    scene.estimates.tags_help[-1] = False
    headline.show_data(scene)
    wait_until(lambda: headline.height() >= headline.minimumSizeHint().height())
    reason = headline.reason
    lines = reason.fontMetrics().horizontalAdvance(reason.text()) / reason.width()
    assert (
        reason.visibleRegion().boundingRect().height() >= lines * reason.fontMetrics().height() > 40
    )


def test_a_gap_is_left_empty(shown):
    time = np.r_[TIME[:80], TIME[120:]]
    plot = shown(made_up_trend(time, np.ones(160))).plot
    assert colour_at(plot, TIME[45], 1.13) == theme.colour("band")
    assert colour_at(plot, TIME[100], 1.13) != theme.colour("band")
    assert np.isnan(plot.estimate.getData()[1]).sum() == 1


def test_a_rejected_result_is_flagged_at_the_edge_and_can_be_accepted(shown, scene):
    scene.labs.value[5] = 400
    panel, given = shown(reject(scene, 5)), []
    panel.plot.verdict_given.connect(given.append)
    [(x, y)] = panel.plot.flagged.places
    assert x == TIME[50] and 1 < y < panel.plot.box.viewRange()[1][1] < 2
    assert [text for _, text in panel.plot.notes.notes] == ["↑ 400.000"]
    click_plot(panel.plot, TIME[51])
    assert "400.000" in panel.lab.text() and "rejected: Wild" in panel.lab.text()
    click(panel.overrule)
    QTest.keyClick(panel.plot, Qt.Key.Key_Right, Qt.KeyboardModifier.ControlModifier)
    click(panel.overrule)
    assert given == [Verdict(TIME[50], 400, True), Verdict(TIME[60], scene.labs.value[6], False)]


def test_the_keyboard_selects_zooms_and_pans(shown, scene):
    plot = shown(scene).plot
    whole = plot.box.viewRect().width()
    for key in ("Left", "Left", "Left", "Right"):
        QTest.keyClick(plot, getattr(Qt.Key, f"Key_{key}"))
    assert plot.selection == TIME[-2]
    at = pixel(plot, TIME[-2]).x()
    QTest.keyClick(plot, Qt.Key.Key_Plus)
    assert pixel(plot, TIME[-2]).x() == at
    before = plot.box.viewRect()
    QTest.keyClick(plot, Qt.Key.Key_PageDown)
    assert before.width() == pytest.approx(whole / 2)
    assert plot.box.viewRect().left() == pytest.approx(before.center().x(), abs=1)
    QTest.keyClick(plot, Qt.Key.Key_Home)
    QTest.keyClick(plot, Qt.Key.Key_End)
    assert plot.selection is None and plot.box.viewRect().width() == pytest.approx(whole)


def test_a_drag_pans_and_with_shift_excludes_until_the_menu_undoes_it(shown, scene):
    plot, asked = shown(scene).plot, []
    plot.set_excluded(())
    plot.excluded_changed.connect(asked.append)
    left = plot.box.viewRect().left()
    drag(plot, TIME[100], TIME[80])
    assert plot.box.viewRect().left() - left == pytest.approx(20 * 600, abs=600) and not asked
    drag(plot, TIME[100], TIME[60], Qt.KeyboardModifier.ShiftModifier)
    assert asked[0][0] == pytest.approx((TIME[60], TIME[100]), abs=600, rel=0)
    plot.set_excluded(((TIME[30], TIME[40]), *asked[0]))
    menu, at = QMenu(), pixel(plot, TIME[70])
    plot.fill_menu(menu, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, at, at))
    next(action for action in menu.actions() if "this period" in action.text()).trigger()
    assert asked[1] == ((TIME[30], TIME[40]),)


def test_the_crosshair_reads_the_traces_that_are_switched_on(shown, scene):
    panel = shown(scene)
    panel.switches["enlr"].setChecked(False)
    QTest.mouseMove(panel.plot.viewport(), pixel(panel.plot, TIME[34]))
    level, text = scene.estimates.estimate[34], panel.plot.crosshair.text
    assert text.startswith(f"2024-01-01 05:40\nEstimate {level:.3f}")
    assert f"QSFA-RVR {level - 0.05:.3f}" in text and "ENLR" not in text
    assert not panel.plot.engines["enlr"].isVisible()


def test_a_plot_is_saved_as_it_is_seen_or_not_at_all(shown, scene, tmp_path):
    plot = shown(scene).plot
    plot.save_png(tmp_path / "trend.png")
    image, at = QImage(str(tmp_path / "trend.png")), pixel(plot, TIME[30], scene.labs.value[3])
    at += QPoint(0, plot.key.geometry().height())
    assert image.width() == 2 * plot.viewport().width() and at.y() > 15
    assert image.pixelColor(2 * at) == theme.colour("lab")
    assert image.pixelColor(2 * at + QPoint(4, 0)) == theme.colour("lab")
    with pytest.raises(OSError, match="absent"):
        plot.save_png(tmp_path / "absent" / "trend.png")
    with pytest.raises(InputError, match=r"ends in \.png"):
        plot.save_png(tmp_path / "plant.csv")
    assert not (tmp_path / "plant.csv").exists()


@pytest.mark.parametrize(
    ("zone", "start", "end", "labels"),
    [
        (None, "2024-03-28", "2024-04-03", "28 Mar,30 Mar,1 Apr,3 Apr"),
        ("Europe/Berlin", "2024-03-30 12:00", "2024-04-01", "12:00,31 Mar,12:00,1 Apr"),
        ("+05:30", "2024-01-01 09:50", "2024-01-01 13:10", "10:00,11:00,12:00,13:00"),
        (None, "1969-09-15", "1970-08-01", "Oct 1969,Jan 1970,Apr 1970,Jul 1970"),
    ],
)
def test_ticks_fall_on_round_times_of_the_plants_own_clock(zone, start, end, labels):
    axis = TimeAxis()
    axis.clock = Clock(zone=zone)
    ends = [pd.Timestamp(each, tz=zone).timestamp() for each in (start, end)]
    [(step, ticks)] = axis.tickValues(*ends, 330)
    assert ",".join(axis.tickStrings(ticks, 1, step)) == labels


def test_markup_in_a_name_is_shown_literally(shown, qtbot):
    scene = made_up_trend(TIME, np.ones(200), target="<b>x</b>", unit="<i>")
    scene.estimates.reason[:] = "<u>flow</u> frozen"
    headline = Headline()
    qtbot.addWidget(headline)
    headline.show_data(scene)
    assert shown(scene).plot.getAxis("left").label.toPlainText().strip() == "<b>x</b> (<i>)"
    note = "The estimate can be trusted. Note: <u>flow</u> frozen"
    for label, text in ((headline.target, "<b>x</b>"), (headline.reason, note)):
        assert label.textFormat() == Qt.TextFormat.PlainText and label.text() == text
        assert QTextDocumentFragment.fromHtml(label.toolTip()).toPlainText() == text


def test_the_headline_gives_status_reason_and_age_and_greys_what_is_not_to_be_believed(
    qtbot, scene
):
    rows, headline = scene.estimates, Headline()
    qtbot.addWidget(headline)
    rows.status[36], rows.reason[36], rows.tags_help[35] = Status.BAD, "No tag data", False
    headline.show_data(scene, TIME[35])
    assert headline.value.text() == f"{rows.estimate[35]:.3f}" and headline.value.isEnabled()
    assert headline.band.text() == f"{rows.lower[35]:.3f} to {rows.upper[35]:.3f}"
    assert headline.lab.text() == f"{scene.labs.value[3]:.3f}" and "50 min" in headline.age.text()
    assert "Good" in headline.status.text() and "tags add nothing" in headline.reason.text()
    headline.set_stale("Out of date", "Why")
    assert not headline.value.isEnabled() and headline.status.text() == "Out of date"
    headline.show_data(reject(scene, 3), TIME[36])
    assert "Bad" in headline.status.text() and headline.reason.text() == "No tag data"
    assert not headline.value.isEnabled() and "rejected" in headline.lab_caption.text()
    headline.show_data(scene, TIME[0] - 1)
    assert (headline.value.text(), headline.status.text()) == ("–", "History")


def test_the_fan_goes_on_past_the_last_row_and_is_put_in_words(shown, scene):
    forecast = heading_for(scene.estimates[-1:], 2.0)
    plot = shown(replace(scene, forecast=forecast)).plot
    band = scene.between(forecast.lower[0, -1], forecast.upper[0, -1])
    assert plot.fan.caption.toPlainText() == f"Forecast: {scene.figure(2)} ({band}) in 1 h"
    plot.follow(TIME[-1], 4 * 3600)
    view = plot.box.viewRect()
    assert view.right() > TIME[-1] + 3600 and view.bottom() > forecast.upper[0, -1]
    inside = TIME[-1] + 1800, (forecast.upper50[0, 1] + forecast.upper[0, 1]) / 2
    assert colour_at(plot, *inside) != colour_at(plot, inside[0], -0.5)
    plot.show_advised(np.array([0, 3600.0, 7200]), np.array([1, 2, 2]), np.array([0, -1, -1.5]))
    np.testing.assert_allclose(plot.fan.unmoved.yData, [1, 2, 2])
    np.testing.assert_allclose(plot.fan.advised.yData, [1, 1, 0.5])


def test_a_forecast_that_knows_nothing_says_so_and_has_no_line(shown, scene):
    plot = shown(scene).plot
    plot.show_forecast(heading_for(scene.estimates[-1:], 0.0, informed=False))
    assert plot.fan.caption.toPlainText().startswith("No forecast: the tags do not foretell")
    assert len(plot.fan.uninformed.time) and not len(plot.fan.line.xData)


def test_there_is_no_fan_on_a_stale_plot_or_a_bad_row(shown, scene):
    forecast = heading_for(scene.estimates[-1:], 2.0)
    plot = shown(replace(scene, forecast=forecast)).plot
    plot.set_stale("Not live")
    assert plot.fan.period is None and not plot.fan.caption.isVisible()
    plot.set_stale("")
    assert plot.fan.length == 3600
    plot.show_forecast(replace(forecast, status=np.array([Status.BAD])))
    assert plot.fan.period is None and not len(plot.fan.line.xData)
    assert plot.fan.caption.toPlainText() == "No forecast while the estimate is Bad"
