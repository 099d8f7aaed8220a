"""The engineer's way from a file to going live, and the views on that way."""

from dataclasses import replace

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from support.shift import cells
from support.window import click, drag, settle, wait_until
from tuyere.engine.evaluation.comparison import compare
from tuyere.engine.sensor.sensor import predict
from tuyere.engine.settings import TagRule
from tuyere.gui.common.report_dialog import ReportDialog
from tuyere.gui.shell.steps import signed_state


def lit(window):
    buttons = window.steps.predict, window.steps.sign_off, window.steps.go_live
    return [each.text() for each in buttons if each.property("role") == "primary"]


def test_the_next_step_is_lit_and_a_change_calls_for_a_new_sign_off(window, plant_file, tmp_path):
    window.open(str(plant_file))
    settle(window)
    assert lit(window) == ["Predict"] and window.steps.guide.isVisible()
    click(window.predict_button)
    settle(window)
    assert lit(window) == ["Sign-off…"] and window.steps.guide.text().startswith("Step 2")
    click(window.steps.sign_off)
    wait_until(lambda: window.findChild(ReportDialog))
    dialog = window.findChild(ReportDialog)
    dialog.write(tmp_path / "sign-off.html")
    wait_until(lambda: not dialog.worker.busy)
    assert lit(window) == ["Go live…"] * dialog.report.usable
    dialog.reject()
    for usable, next_step in ((False, []), (True, ["Go live…"])):
        window.steps.note_signed(signed_state(window.study), usable)
        assert lit(window) == next_step
    window.study.change(replace(window.study.settings, clusters=(2, 3)))
    settle(window)
    assert lit(window) == ["Sign-off…"]


def test_learning_ahead_gives_way_to_other_jobs_and_changes_no_estimate(window, plant_file):
    study, learning = window.study, []
    study.settings_changed.connect(study.learn_ahead)
    window.open(str(plant_file))
    wait_until(lambda: study.worker.running("learn"))
    study.worker.submit("other", lambda _: study.worker.running("learn"), learning.append)
    settle(window)
    assert learning == [True] and study.run is None and study.subject.analysis.history_trial()[1]
    click(window.predict_button)
    settle(window)
    assert study.run.estimates.estimate == pytest.approx(predict(study.subject.record).estimate)


def test_a_period_is_excluded_on_a_figure_of_compare(predicted, monkeypatch):
    here = "tuyere.gui.study.compare.view.compare"
    monkeypatch.setattr(here, lambda *given, apart: compare(*given))
    predicted.show_view("Compare")
    settle(predicted)
    view = predicted.views.compare
    view.controls.protocol.setCurrentText("Split")
    QTest.keyClick(predicted, Qt.Key.Key_R, Qt.KeyboardModifier.ControlModifier)
    assert view.worker.busy
    wait_until(lambda: not (view.worker.busy or view.figures.drawing))
    settle(predicted)
    [plot] = view.figures.plots.values()
    drag(plot, plot.time[3], plot.time[9], Qt.KeyboardModifier.ShiftModifier)
    [period] = predicted.study.settings.excluded
    assert period == pytest.approx(plot.time[[3, 9]], abs=1800, rel=0) and view.outdated.isVisible()


def test_gains_and_tag_trends_follow_the_study_with_no_predict(window, plant_file):
    window.open(str(plant_file))
    settle(window)
    study = window.study
    window.show_view("Gains")
    settle(window)
    table = window.views.pages["Gains"].view.table
    before = cells(table)
    assert {row[0] for row in before} == {tag.name for tag in study.subject.record.plant.tags}
    study.change(replace(study.settings, rules=(TagRule(before[0][0], excluded=True),)))
    window.show_view("Tag trends")  # before the new gains are there
    settle(window)
    period = tuple(study.subject.record.time[[10, 30]])
    window.views.tags.plot.excluded_changed.emit((period,))
    assert study.settings.excluded == (period,)
    study.undo_stack.undo()
    assert not window.views.tags.restore.isEnabled()
    window.show_view("Gains")
    settle(window)
    assert len(cells(table)) == len(before) and cells(table) != before
