"""Each control and diagnostic of the Model view, the replay, and the live sensor's preview."""

import numpy as np
import pytest
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QMessageBox

from support.live import GrowingFile, small_record
from support.shift import cells
from support.window import click, click_plot, drag, settle, show_page, wait_until
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.sensor.sensor import predict
from tuyere.engine.settings import Settings, TagRule


def assert_shows(window, settings):
    """The trend is that of a fresh prediction with these settings."""
    settle(window)
    assert window.study.settings == settings and not window.sensor.plot.veil.isVisible()
    expected = predict(window.study.subject.record, settings).estimate
    assert window.sensor.plot.estimate.values == pytest.approx(expected, rel=1e-6)


def test_each_control_takes_effect_unasked_and_the_old_curve_is_marked_meanwhile(predicted):
    page, sensor = show_page(predicted, "ENLR"), predicted.sensor
    controls, chosen = sensor.settings, {}
    for control, key, change in (
        (controls.clusters.high, Qt.Key.Key_Down, {"clusters": (2, 5)}),
        (controls.components.low, Qt.Key.Key_Up, {"components": (3, 7)}),
        (controls.features, Qt.Key.Key_Up, {"features": 1}),
        (controls.model, Qt.Key.Key_Down, {"model": "enlr"}),
    ):
        QTest.keyClick(control, key)
        assert sensor.plot.veil.isVisible() and sensor.diagnostics.shade.isVisible()
        assert not sensor.headline.value.isEnabled() and not sensor.scores.verdict.text()
        chosen |= change
        assert_shows(predicted, Settings(**chosen))
        assert not sensor.diagnostics.shade.isVisible()
    assert page.grid.shown.clusters == (2, 3, 4, 5) and page.grid.shown.components[0] == 3
    for high in (4, 3, 1):
        controls.clusters.high.setValue(high)
    assert_shows(predicted, Settings(**chosen | {"clusters": (1, 1)}))
    click(controls.defaults)
    assert_shows(predicted, Settings())


def test_the_diagnostics_follow_the_sample_that_is_clicked(predicted):
    page, plot, run = show_page(predicted, "ENLR"), predicted.sensor.plot, predicted.study.run
    time = run.estimates.time[21]
    click_plot(plot, time)
    settle(predicted)
    moment = run.subject.analysis.detail(time)
    weights = moment.enlr.members(moment.inputs[None]).weights((2, 6), (2, 7))[0]
    assert plot.selection == time and page.grid.cells.weights.ravel() == pytest.approx(weights)
    assert predicted.sensor.headline.value.text() == f"{moment.estimate:.2f}"
    click_plot(page.grid, 0.5, 1.5)
    settle(predicted)
    page.similar.quantity.setCurrentText("Independent component 2")
    similar = moment.enlr.similar_set(moment.inputs, 3, 2)
    assert page.similar.plot.samples.getData()[0] == pytest.approx(
        np.sort(similar.components[:, 1])
    )

    model, page = moment.qsfa_rvr, show_page(predicted, "Feature choice")
    assert page.bars[0][0].opts["height"] == pytest.approx(
        model.qsfa_.slowness_[: model.n_features_]
    )
    assert page.curve.getData()[1] == pytest.approx(model.cv_errors_)
    page = show_page(predicted, "Slow features").panel
    plot.zoom(0.5)
    assert len(page.traces) == len(model.qsfa_.slowness_)
    assert page.plot.box.viewRange()[0] == pytest.approx(plot.box.viewRange()[0], abs=1)
    page.plot.zoom(0.5)
    assert page.plot.box.viewRange()[0] == pytest.approx(plot.box.viewRange()[0], abs=1)
    page = show_page(predicted, "Blend")
    assert page.shares["enlr"].text() == f"ENLR {run.estimates.weights['enlr'][21]:.0%}"
    page = show_page(predicted, "Scores")
    assert page.basis.text().startswith("4 lab results") and "assumed" in page.basis.text()
    assert [row[0] for row in cells(page.table)] == ["Auto", "Last accepted lab held"]


def test_a_tag_is_overridden_and_excluded(predicted):
    page = show_page(predicted, "Tags")
    page.table.selectRow(1)
    QTest.keyClicks(page.delay, "soon\r")
    assert "soon" in page.problem.text() and not predicted.study.settings.rules
    page.delay.clear()
    QTest.keyClicks(page.delay, "3h\r")
    page.weight.setValue(40)
    page.table.selectRow(3)
    QTest.keyClick(page.used, Qt.Key.Key_Space)
    assert_shows(
        predicted, Settings(rules=(TagRule("T1", 10800, 0.4), TagRule("T3", excluded=True)))
    )
    assert (
        cells(page.table)[1][:3] == ["T1", "40%", "3 h"] and cells(page.table)[3][4] == "excluded"
    )


def test_a_rule_goes_with_its_tag_and_a_control_needs_no_first_predict(window, plant_file):
    window.open(str(plant_file))
    settle(window)
    rules, reading = (
        (TagRule("T1", 3600), TagRule("T2", 0, paced_by="T1")),
        ReadOptions(ignore=("T1",)),
    )
    window.study.change(Settings(rules=rules, reading=reading))
    settle(window)
    window.show_view("Model")
    window.sensor.settings.features.setValue(2)
    assert_shows(window, Settings(features=2, rules=(TagRule("T2", 0),), reading=reading))


def test_a_slipped_decimal_is_flagged_and_the_operator_has_the_last_word(predicted):
    page, plot = show_page(predicted, "Lab results"), predicted.sensor.plot
    drawn = predicted.study.subject.record.labs.drawn
    assert plot.flagged.time.tolist() == [drawn[70]]
    page.table.selectRow(0)
    click(page.overrule)
    settle(predicted)
    assert drawn[70] not in plot.flagged.time and "Accepted" in np.ravel(cells(page.table))
    click(page.undo)
    click_plot(plot, drawn[60])
    click(predicted.sensor.trend.overrule)
    settle(predicted)
    assert plot.flagged.time.tolist() == [drawn[60], drawn[70]]


def test_a_drag_excludes_a_period(predicted):
    show_page(predicted, "Scores")
    plot, time = predicted.sensor.plot, predicted.study.subject.record.time
    plot.reset_view()
    click(predicted.sensor.settings.exclude)
    drag(plot, time[40], time[100])
    [period] = predicted.study.settings.excluded
    assert period == pytest.approx((time[40], time[100]), abs=1800, rel=0)
    assert_shows(predicted, Settings(excluded=(period,)))
    click(predicted.sensor.settings.restore)
    assert predicted.study.settings == Settings()


def test_play_shows_nothing_from_the_future(predicted):
    sensor, labs = predicted.sensor, predicted.study.subject.record.labs
    player, plot, page = sensor.player, sensor.plot, show_page(predicted, "Engines").slow
    click(player.play)
    wait_until(lambda: len(plot.time) > 1)
    click(player.play)
    assert not player.playing and plot.time[-1] <= player.now < labs.drawn[70]
    for now, arrived in ((labs.arrived[70] - 1, 70), (labs.arrived[70], 71)):
        player.seek(now)
        settle(predicted)
        drawn = np.sort(np.r_[plot.labs.time, plot.flagged.time])
        assert drawn.tolist() == labs.drawn[:arrived].tolist()
        assert len(plot.flagged.time) == arrived - 70
        assert now - 1800 < plot.time[-1] <= now and page.plot.time[-1] <= now
        assert sensor.headline.lab.text().strip() == f"{labs.value[arrived - 1]:.2f}"
        assert sensor.scores.basis.text().startswith(f"{arrived - 56} lab results")
    player.speed.setCurrentIndex(player.speed.count() - 1)
    click(player.play)
    wait_until(lambda: not player.playing)
    assert player.now == predicted.study.subject.record.time[-1]
    click(player.end)
    assert len(plot.labs.time) + len(plot.flagged.time) == len(labs)


def test_a_saved_sensor_opens_live_takes_settings_only_on_apply_and_asks_to_close(window, tmp_path):
    file = GrowingFile(tmp_path, small_record(), 240)
    file.go_live(train=40).close()
    window.open(str(file.saved))
    wait_until(lambda: window.live.settings)
    assert window.view == "Live" and window.preferences.recent == [str(file.saved)]
    window.show_view("Model")
    wait_until(lambda: window.study.finished)
    assert window.live.preview.isVisible() and not window.live.apply.isEnabled()
    window.sensor.settings.features.setValue(2)
    click(window.live.discard)
    assert window.study.settings.features is None
    window.sensor.settings.features.setValue(3)
    settle(window)
    assert window.live.settings.features is None
    click(window.live.apply)
    dialog = window.live.view.console.menu.dialog
    wait_until(dialog.apply.isVisible)
    click(dialog.apply)
    dialog.reject()
    wait_until(lambda: window.live.view.runner.snapshot.quality().setup.settings.features == 3)
    for used in (file.path, file.saved):
        window.banner.message.clear()
        window.study.export(used, window.live.files())
        settle(window)
        assert "overwritten" in window.banner.message.text()
    for answer, closes in (("Cancel", False), ("Close", True)):
        button = getattr(QMessageBox.StandardButton, answer)
        QTimer.singleShot(0, lambda b=button: QApplication.activeModalWidget().button(b).click())
        assert window.close() == closes
