import base64
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import psutil
import pyqtgraph as pg
import pytest
from numpy.testing import assert_allclose
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QImage

from support.toy import toy
from support.window import wait_until
from tuyere.engine.evaluation.comparison import compare
from tuyere.engine.evaluation.metrics import METRICS
from tuyere.engine.evaluation.plan import Plan
from tuyere.engine.models.registry import MODELS
from tuyere.engine.settings import Settings
from tuyere.gui.study.compare.figures import PAGES
from tuyere.gui.study.compare.view import CompareView

RECORD = toy(labs=100)
LEFT = Qt.MouseButton.LeftButton
PATIENCE = 120_000


@pytest.fixture
def view(qtbot):
    made = CompareView()
    qtbot.addWidget(made)
    made.resize(1340, 620)
    made.show()
    made.set_record(RECORD, Settings(), "Toy plant")
    made.controls.protocol.setCurrentText("Split")
    yield made
    made.shutdown()


@pytest.fixture
def filled(view, qtbot, monkeypatch):
    """Compared on the worker's thread, which spares each test the start of a process."""
    here = "tuyere.gui.study.compare.view.compare"
    monkeypatch.setattr(here, lambda *given, apart: compare(*given))
    return compared(view, qtbot)


def compared(view, qtbot):
    qtbot.mouseClick(view.run_button, LEFT)
    wait_until(lambda: not (view.worker.busy or view.figures.drawing))
    return view


def page(view, qtbot, name):
    view.figures.tabs.setCurrentIndex(list(PAGES).index(name))
    wait_until(lambda: not view.figures.drawing)
    return [view.figures.plots[figure] for figure in PAGES[name].figures]


def drawn(plot, kind):
    return [item.getData() for item in plot.plotItem.items if isinstance(item, kind)]


def cells(table, heading):
    heads = [table.horizontalHeaderItem(c).text().split()[0] for c in range(table.columnCount())]
    return heads.index(heading), [
        table.item(row, heads.index(heading)).text() for row in range(table.rowCount())
    ]


def jobs():
    found = psutil.Process().children(recursive=True)
    running = []
    for job in found:
        with suppress(psutil.NoSuchProcess):  # it has ended, as one of an earlier test may have
            running += [job] * any("LokyProcess" in word for word in job.cmdline())
    return running


def test_the_controls_reach_the_comparison_and_the_report_shows_it(view, qtbot, tmp_path):
    controls = view.controls
    controls.protocol.setCurrentText("Random")
    for name, box in controls.models.items():
        box.setChecked(name in ("pls", "rvr"))
    for box, value in ((controls.history, 40), (controls.first, 60), (controls.repeats, 3)):
        box.setValue(value)
    controls.tolerance.setText("0.5")
    qtbot.keyClicks(controls.low, "8.5")
    controls.clean.setChecked(True)
    found = compared(view, qtbot).comparison
    assert found.plan == Plan("random", ("rvr", "pls"), 3, 1, 60, True, (8.5, np.inf), 0.5)
    assert (found.history, found.tested) == (40, 20)
    assert "flatters" in view.method.text()
    assert all("±" in text for text in cells(view.table, "MAE")[1])

    view.write_report(tmp_path / "report.html")
    wait_until(lambda: not view.worker.busy)
    report = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "saved" in view.banner.message.text()
    assert "Toy plant" in report
    assert "flatters" in report
    images = [base64.b64decode(data) for data in re.findall(r'base64,([^"]+)', report)]
    assert len(set(images)) >= 11
    assert all(QImage.fromData(image).width() > 800 for image in images)


def test_a_click_on_a_heading_sorts_and_keeps_ticks_and_selection(filled, qtbot):
    table, header = filled.table, filled.table.horizontalHeader()
    ticked, focus = set(table.ticked), table.focus
    place = QPoint(header.sectionViewportPosition(cells(table, "R2")[0]) + 20, 10)
    for best_first in (True, False):
        qtbot.mouseClick(header.viewport(), LEFT, pos=place)
        shown = [float(text) for text in cells(table, "R2")[1]]
        assert shown == sorted(shown, reverse=best_first)
        assert cells(table, "Model")[1] == [MODELS[name].label for name in table.names]
        assert (set(table.ticked), table.focus) == (ticked, focus)


def test_either_set_of_scores_fits_the_screen_and_the_two_hold_every_metric(filled):
    table, seen = filled.table, set()
    for choice in ("Plant scores", "The papers' scores"):
        filled.score_set.setCurrentText(choice)
        assert table.horizontalHeader().length() <= table.viewport().width()
        seen |= {place for place in range(table.columnCount()) if not table.isColumnHidden(place)}
    assert len(seen) == table.columnCount() == len(METRICS) + 4


def test_one_click_or_key_makes_a_model_the_sensors(filled, qtbot):
    table = filled.table
    qtbot.keyClick(table, Qt.Key.Key_S)
    assert table.names == ["lasso", "pca-rvr", "qsfa-rvr", "qsfr", "rvr"]
    with qtbot.waitSignal(filled.model_chosen, check_params_cb="qsfr".__eq__):
        qtbot.mouseClick(table.cellWidget(3, 1), LEFT)
    table.setCurrentCell(4, 0)
    with qtbot.waitSignal(filled.model_chosen, check_params_cb="rvr".__eq__):
        qtbot.keyClick(table, Qt.Key.Key_Return)
    filled.set_record(RECORD, Settings("rvr"), "Toy plant")
    assert [table.cellWidget(row, 1).text() for row in range(5)] == ["Use"] * 4 + ["In use"]
    assert not filled.outdated.isVisible()


def test_figures_draw_the_ticked_models_and_the_selected_one(filled, qtbot):
    table = filled.table
    for row in range(5):
        table.item(row, 0).setCheckState(Qt.CheckState(2 * (table.names[row] == "rvr")))
    table.setCurrentCell(table.names.index("lasso"), 0)
    rvr, lasso = (filled.comparison.outcomes[name].runs[0] for name in ("rvr", "lasso"))
    [trend], [errors] = page(filled, qtbot, "Trend"), page(filled, qtbot, "Absolute errors")
    assert_allclose(np.unique(drawn(trend, pg.PlotCurveItem)[0][1]), np.unique(rvr.estimate))
    assert drawn(errors, pg.PlotCurveItem)[0][1].max() == abs(rvr.error).max()
    scatter, gaps = page(filled, qtbot, "Accuracy")
    assert_allclose(drawn(scatter, pg.ScatterPlotItem), [(rvr.measured, rvr.estimate)])
    maes = [outcome.scores.mae for outcome in filled.comparison.outcomes.values()]
    shown = [x[0] for x, _ in drawn(gaps, pg.ScatterPlotItem)]
    assert_allclose(shown, maes - abs(lasso.error).mean(), atol=1e-12)
    normal, calibration = page(filled, qtbot, "Errors and band")
    assert_allclose(normal.samples.getData()[0], np.sort(lasso.error))
    held = drawn(calibration, pg.PlotCurveItem)[1][1][-1]
    assert held == pytest.approx(100 * filled.comparison.outcomes["rvr"].scores.coverage)


def test_the_input_figures_follow_their_choices(filled, qtbot):
    filled.figures.across.setCurrentText("T2")
    filled.figures.clusters.setCurrentText("5")
    clusters = drawn(page(filled, qtbot, "Clusters")[0], pg.ScatterPlotItem)
    assert len(clusters) == 5
    assert_allclose(np.sort(np.hstack(clusters)[0]), np.sort(RECORD.values[3::4, 2]))
    assert len(drawn(page(filled, qtbot, "Slow features")[0], pg.PlotCurveItem)) == 4


@pytest.mark.parametrize("height", [480, 900])
def test_the_legend_hides_no_result(filled, qtbot, height):
    filled.resize(1340, height)
    page(filled, qtbot, "Accuracy")
    [trend] = page(filled, qtbot, "Trend")
    highest = filled.comparison.outcomes["rvr"].runs[0].measured.max()
    legend = trend.plotItem.legend.sceneBoundingRect()
    assert trend.box.mapViewToScene(QPointF(0, highest)).y() >= legend.bottom() - 2


def test_a_wild_result_does_not_squash_the_trend(filled, qtbot):
    values = np.where(np.arange(200) == 180, 10, 1) * toy(labs=200).labs.value
    record = replace(toy(labs=200), labs=replace(toy(labs=200).labs, value=values))
    filled.set_record(record, Settings(), "Toy plant")
    [trend] = page(compared(filled, qtbot), qtbot, "Trend")
    assert trend.box.viewRange()[1][1] < 20
    assert "1 off the scale" in trend.accessibleName()


def test_tags_too_patchy_for_the_input_figures_still_get_a_causal_comparison(filled, qtbot):
    page(filled, qtbot, "Clusters")
    values = np.where(np.arange(400)[:, None] < 240, np.nan, RECORD.values)
    filled.set_record(replace(RECORD, values=values), Settings(), "Toy plant")
    filled.controls.protocol.setCurrentText("Causal")
    for name, box in filled.controls.models.items():
        box.setChecked(name == "pls")
    tabs = compared(filled, qtbot).figures.tabs
    assert filled.table.names == ["pls"]
    assert [tabs.isTabEnabled(tab) for tab in range(6)] == [True] * 4 + [False] * 2
    assert tabs.currentIndex() < 4


def test_results_are_marked_when_outdated_and_dropped_with_their_record(filled):
    assert not filled.outdated.isVisible()
    filled.controls.first.setValue(50)
    assert filled.outdated.isVisible()
    filled.controls.first.setValue(0)
    assert not filled.outdated.isVisible()
    filled.set_record(RECORD, Settings(features=2), "Toy plant")
    assert filled.outdated.isVisible()
    filled.set_record(toy(seed=1), Settings(), "Another plant")
    assert not filled.table.isVisible()
    assert not filled.report_button.isEnabled()


def test_bad_choices_are_explained_and_lose_nothing(filled, qtbot, tmp_path):
    before, data = filled.comparison, tmp_path / "plant.csv"
    filled.controls.low.setText("two")
    assert "'two' is not a number" in compared(filled, qtbot).banner.message.text()
    filled.controls.low.setText("99")
    assert "Too few samples" in compared(filled, qtbot).banner.message.text()
    assert filled.comparison is before
    data.write_text("the record")
    filled.set_record(RECORD, Settings(), "Toy plant", str(data))
    filled.write_report(data)
    wait_until(lambda: "is an input" in filled.banner.message.text())
    assert data.read_text() == "the record"


@pytest.mark.parametrize("how", ["cancel", "close", "another record"])
def test_a_comparison_under_way_is_ended_with_its_processes(view, qtbot, how):
    view.controls.protocol.setCurrentText("Random")
    view.controls.repeats.setValue(1000)
    with qtbot.waitSignal(view.worker.progressed, timeout=PATIENCE):
        view.run()
    started = jobs()
    assert started
    if how == "cancel":
        qtbot.mouseClick(view.job_bar.cancel, LEFT)
    elif how == "close":
        view.shutdown()
    else:
        view.set_record(toy(seed=1), Settings(), "Another plant")
    assert not view.worker.busy
    wait_until(lambda: not any(job.is_running() for job in started))
    assert view.comparison is None
