"""Changing a running project from the window: its model, tags, lab delay and history."""

from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from support.live import small_record
from support.shift import ColumnFile, Shift, answer, cells
from support.window import wait_until
from tuyere.engine.plant.live_project import LiveProject
from tuyere.gui.plant import setup_menu


def propose(shift, **changed):
    """The dialog, once it compares the candidate."""
    settings = replace(shift.snapshot.setup.settings, **changed)
    shift.console.menu.show_versions(shift.console.quality, settings)
    wait_until(lambda: (c := shift.snapshot.candidate) and c.settings == settings and c.comparison)
    return shift.console.menu.dialog


def test_a_candidate_is_compared_applied_with_a_note_and_rolled_back(shift):
    past = shift.start(rows=40).snapshot.trend.estimates.estimate.copy()
    dialog, console = propose(shift, model="last-lab"), shift.console
    found = shift.snapshot.candidate.comparison
    error = np.abs(found.candidate - found.lab).mean()
    assert f"candidate {error:.3g}" in dialog.panel.errors.text()
    unscored = replace(shift.snapshot.candidate, comparison=replace(found, baseline_error=None))
    dialog.panel.show_candidate(unscored, console.state)
    assert dialog.panel.errors.text().endswith("lab results alone –")
    assert "model from pls to last-lab" in dialog.panel.changes.text()
    assert console.version.text() == "Model version 1" and not dialog.roll_back.isEnabled()
    dialog.note.setText("<b>Tags</b> are down")
    shift.click(dialog.apply)
    wait_until(lambda: dialog.table.rowCount() == 2)
    assert cells(dialog.table)[0][::5] == ["2 (running)", "<b>Tags</b> are down"]
    assert console.version.text() == "Model version 2" and not dialog.apply.isVisible()
    assert dialog.roll_back.text() == "&Roll back to version 1"
    shift.click(dialog.roll_back)
    wait_until(lambda: shift.snapshot.setup.settings.model == "pls")
    shift.feed(2)
    np.testing.assert_array_equal(shift.snapshot.trend.estimates.estimate[: len(past)], past)


def test_a_candidate_goes_with_its_dialog_unless_it_runs_in_the_shadow(shift):
    propose(shift.start(rows=20), model="last-lab").reject()
    wait_until(lambda: shift.snapshot.candidate is None)
    dialog = propose(shift, model="last-lab")
    compared = len(shift.snapshot.candidate.comparison.lab)
    shift.click(dialog.shadow)
    dialog.reject()
    shift.feed(12)
    wait_until(lambda: len(shift.snapshot.candidate.comparison.lab) == compared + 3)
    shift.console.menu.show_versions("lab", replace(shift.snapshot.setup.settings, model="auto"))
    answer(shift.view, "Keep it running")
    dialog = shift.choose("Model versions")
    assert "in the shadow" in dialog.panel.title.text()
    assert shift.snapshot.candidate.settings.model == "last-lab"
    shift.click(dialog.discard)
    assert shift.snapshot.candidate is None and shift.snapshot.version.number == 1


def test_one_qualitys_lab_delay_is_changed(view, tmp_path):
    shift = Shift(view, file=ColumnFile(tmp_path, 3)).start(rows=2)
    dialog = shift.choose("Lab delay", "Bottom butane")
    dialog.delay.setText("3")
    shift.click(dialog.ok)
    assert "needs a unit" in dialog.banner.message.text()
    dialog.delay.setText("90min")
    shift.click(dialog.ok)
    delays = lambda: [each.plant.delay for each in shift.console.project.snapshot.qualities]  # noqa: E731
    wait_until(lambda: delays() == [3600, 5400, 3600])


def test_a_new_tag_is_taken_from_the_source_and_can_be_tried_in_what_if(shift):
    shift.start(rows=4).press("F7")
    pane, file = shift.console.pane, shift.file
    before, dialog = pane.table.rowCount(), shift.choose("New tag")
    dialog.name.setText("Moisture")
    shift.click(dialog.ok)
    assert "Moisture" in dialog.banner.message.text()
    values = ["Moisture", *np.random.default_rng(0).normal(5, 1, len(file.time)).round(3)]
    file.lines = [f"{a.rstrip()},{b}\n" for a, b in zip(file.lines, values, strict=True)]
    file.path.write_text("".join(file.lines[: file.rows + 1]))
    shift.click(dialog.ok)
    wait_until(lambda: shift.snapshot.plant.tags[-1].name == "Moisture")
    shift.feed()
    wait_until(lambda: pane.table.rowCount() == before + 1)


def test_a_longer_history_is_put_in_front(view, tmp_path):
    shift = Shift(view, tmp_path, small_record(), 240)
    file, early = shift.file, tmp_path / "early.csv"
    early.write_text("".join(file.lines[:121]))
    file.path.write_text("".join([file.lines[0], *file.lines[81:241]]))
    dialog = shift.start().choose("Longer history")
    dialog.export.edit.setText(str(early))
    shift.click(dialog.ok)
    wait_until(lambda: shift.console.menu.dialog is None)
    assert shift.ask(LiveProject.data).time == pytest.approx(file.time[: file.rows])


def test_a_backup_is_whole_and_replaces_no_file(shift, tmp_path, monkeypatch):
    shown, banner = shift.start(rows=6).snapshot.trend.estimates.estimate, shift.console.banner
    for path, words in ((shift.file.saved, "exists"), (tmp_path / "copy.tuyere", "Backed up")):
        monkeypatch.setattr(setup_menu, "ask_save_path", lambda *_, path=path: path)
        shift.choose("Back up")
        wait_until(lambda words=words: words in banner.message.text())
    shift.feed()
    with closing(LiveProject.open(path)) as copy:
        np.testing.assert_array_equal(copy.sensor().shown().estimates.estimate, shown)
