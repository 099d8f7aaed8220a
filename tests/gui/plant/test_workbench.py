"""Advice, gains, tags and reports on the live screen."""

from dataclasses import replace

import pytest

from support.live import HEATER_HISTORY, heater
from support.shift import Shift, cells
from support.window import click, wait_until
from tuyere.engine.service.lock import LockWindow
from tuyere.gui.plant.panes.advice import AdvicePane


@pytest.fixture
def heated(view, tmp_path):
    return Shift(view, tmp_path, heater(1.0), HEATER_HISTORY).start(rows=10)


def test_an_engineer_names_a_handle_and_the_operator_sees_the_advice_and_its_outcome(heated):
    console = heated.console
    assert console.moves.isHidden()
    heated.choose("Handles")
    wait_until(lambda: console.menu.dialog)
    dialog = console.menu.dialog
    assert dialog.editor.cell(0, 1).text().startswith(("+2", "+1.9"))
    dialog.editor.cell(0, 5).setText("1.5")
    dialog.editor.goal.setText("twelve")
    heated.click(dialog.ok)
    assert "goal" in dialog.banner.message.text()
    dialog.editor.goal.setText("12")
    click(dialog.ok)
    heated.view.runner.send(LockWindow("sesame"))
    wait_until(lambda: console.moves.text().startswith("Raise Heat by"))
    heated.click(console.to_overview)
    wait_until(lambda: "Move advised" in console.overview.tiles["lab"].accessibleDescription())
    heated.click(console.to_overview)
    heated.click(console.switches[AdvicePane])
    assert float(cells(console.pane.card.table)[0][3]) == pytest.approx(1, abs=0.15)
    assert cells(console.pane.log)[0][1].endswith("Too early to tell.")
    heated.feed(24)
    wait_until(lambda: "\nFollowed. The lab found 1" in cells(console.pane.log)[-1][1])


def test_a_known_sign_given_beside_the_gains_becomes_a_candidate(heated):
    view = heated.choose("Gains", more=True).view
    wait_until(lambda: view.selected)
    assert view.selected.name == "Heat" and view.selected.gain == pytest.approx(2, rel=0.05)
    view.form.sign.setCurrentIndex(view.form.sign.findData(1))
    heated.click(view.form.apply)
    wait_until(lambda: heated.snapshot.candidate)
    assert [(r.name, r.sign) for r in heated.snapshot.candidate.settings.rules] == [("Heat", 1)]


def test_a_formula_typed_while_live_can_be_trended_and_a_result_rejected_there(heated):
    editor = heated.choose("Calculate")
    click(editor.add)
    editor.name.setText("Sum")
    editor.formula.setText("[Heat] + [Other]")
    click(editor.ok)
    wait_until(lambda: heated.snapshot.plant.tags[-1].name == "Sum")
    assert heated.console.menu.dialog is None
    dialog = heated.choose("Tag trends", more=True)
    dialog.view.finder.chosen.emit("Sum")
    wait_until(lambda: "Sum" in dialog.view._series)
    assert dialog.view.plot.time[-1] == heated.file.now and not dialog.apply.isEnabled()
    labs, period = dialog.view._record.labs, tuple(heated.file.time[[20, 40]].tolist())
    dialog.view.plot.results_selected.emit(labs[70:71])
    dialog.view.plot.excluded_changed.emit((period,))
    heated.click(dialog.apply)
    wait_until(lambda: heated.snapshot.candidate)
    assert heated.snapshot.candidate.settings == replace(heated.view.settings, excluded=(period,))
    assert labs.drawn[70] in [lab.drawn for lab in heated.snapshot.labs if lab.accepted is False]


def test_the_operators_handover_has_the_note(heated, tmp_path):
    heated.view.runner.send(LockWindow("sesame"))
    heated.ask(lambda project: project.pin_note("Sampler <b>is</b> slow"))
    heated.settle()
    dialog = heated.choose("Shift handover", more=True)
    dialog.write(page := tmp_path / "handover.html")
    wait_until(dialog.banner.isVisible)
    assert "Sampler &lt;b&gt;is&lt;/b&gt; slow" in page.read_text(encoding="utf-8")
