"""The engines' screen: its plots together, the errors beside the controls, and their map."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from support.window import click, drag, settle, show_page


def test_a_change_shows_the_error_before_and_after_and_leaves_a_ghost(predicted, plant_file):
    predicted.show_view("Model")
    settle(predicted)
    sensor, first = predicted.sensor, predicted.study.run.estimates
    page, cells = sensor.diagnostics.page, sensor.errors.cells
    for plot in (sensor.plot, page.slow.plot, page.similar.plot):
        assert plot.visibleRegion().boundingRect() == plot.rect()
    assert not cells["enlr"][1].text() and not len(sensor.ghosts["estimate"].values)
    sensor.settings.features.setValue(1)
    settle(predicted)
    second = predicted.study.run.estimates
    for run, cell in zip((first, second), cells["qsfa-rvr"][1:3], strict=True):
        error = np.nanmean(abs(run.traces["qsfa-rvr"] - run.lab))
        assert float(cell.text()) == pytest.approx(error, rel=5e-3)
    assert cells["enlr"][3].text() == "same" != cells["qsfa-rvr"][3].text()
    predicted.predict()  # which changes nothing
    settle(predicted)
    ghost = sensor.ghosts["estimate"].values
    assert np.array_equal(np.where(np.isnan(ghost), second.estimate, ghost), first.estimate)
    assert np.isnan(sensor.ghosts["enlr"].values).all()
    predicted.study.mark_saved(None, predicted.study.choices)
    predicted.open(str(plant_file))
    settle(predicted)
    predicted.predict()
    settle(predicted)
    assert not len(sensor.ghosts["estimate"].values) and not cells["enlr"][1].text()


def test_a_cell_or_the_best_is_taken_in_one_step(predicted):
    predicted.show_view("Model")
    settle(predicted)
    panel, study = predicted.sensor.error_map, predicted.study
    QTest.mouseClick(
        panel.enlr, Qt.MouseButton.LeftButton, pos=panel.enlr.area((3, 2)).center().toPoint()
    )
    assert (study.settings.clusters, study.settings.components) == ((3, 3), (2, 2))
    assert [place for place, cell in panel.enlr.cells.items() if cell.framed] == [(3, 2)]
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Space):
        QTest.keyClick(panel.qsfa_rvr, key)
    settle(predicted)
    before, found = study.settings, panel.shown
    assert before.features == 1
    click(panel.best)
    now = study.settings
    place = found.clusters.index(now.clusters), found.components.index(now.components)
    assert found.enlr[place] == found.enlr.min() and not panel.best.isEnabled()
    assert found.qsfa_rvr[found.features.index(now.features)] == found.qsfa_rvr.min()
    study.undo_stack.undo()
    assert study.settings == before
    predicted.sensor.settings.clusters.high.setValue(7)
    settle(predicted)
    assert panel.shown.clusters[-1] == (7, 7) and np.isfinite(panel.shown.enlr).all()


def test_the_fan_starts_from_the_row_that_is_selected(predicted):
    plot, rows = predicted.sensor.plot, predicted.study.run.estimates
    assert plot.fan.period[0] == rows.time[-1] and plot.fan.period[1] <= plot.box.viewRange()[0][1]
    plot.select(float(rows.time[40]))
    settle(predicted)
    assert (plot.forecast.time[0], plot.forecast.value[0, 0]) == (rows.time[40], rows.estimate[40])
    plot.select(float(rows.time[0] - 86400))  # within the history
    settle(predicted)
    assert plot.fan.period is None


def test_a_period_is_excluded_on_the_slow_features_too(predicted):
    plot = show_page(predicted, "Engines").slow.plot
    drag(plot, plot.time[10], plot.time[50], Qt.KeyboardModifier.ShiftModifier)
    [period] = predicted.study.settings.excluded
    assert period == pytest.approx((plot.time[10], plot.time[50]), abs=1800, rel=0)
    assert predicted.sensor.error_map.shown is None
