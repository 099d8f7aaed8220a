import csv
import shutil
from dataclasses import replace

import numpy as np
import pytest

from support import live
from support.live import small_record
from support.shift import Shift, start, wait_for_start
from support.window import click, wait_until
from tuyere.engine.core.record import PlantData
from tuyere.engine.project.config.connection import Connection, CsvOutput, Replay
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.records import read_record
from tuyere.engine.settings import Running, Settings
from tuyere.gui.plant import export, more_menu
from tuyere.gui.plant.new_project import NewProject


def choose(view, words):
    menu = view.console.menu
    next(
        each for each in menu.actions() if each.text().replace("&", "").startswith(words)
    ).trigger()
    wait_until(lambda: menu.dialog)
    return menu.dialog


def fill(fields, *texts):
    for field, text in zip(fields, texts, strict=True):
        field.setText(text)


def test_limits_are_checked_then_drawn_and_judged_from_the_next_row(shift):
    shift.start([Spec(0.3, 0.45, 0.7)], rows=4)
    dialog, headline = choose(shift.view, "Limits"), shift.console.headline
    assert [field.text() for field in dialog.fields[None]] == ["0.3", "0.45", "0.7"]
    fill(dialog.fields[None], "0,6", "", "0.2")
    shift.click(dialog.ok)
    assert dialog.isVisible() and "low limit must lie below" in dialog.banner.message.text()
    fill(dialog.fields[None], "", "", "0,05")
    shift.click(dialog.ok)
    assert shift.snapshot.setup.specs == (Spec(high=0.05),) and shift.console.menu.dialog is None
    assert [level.isVisible() for level in shift.console.trend.levels.values()] == [1, 0, 0]
    assert (headline.chance.text(), headline.limits.text()) == ("–", "at most 0.05")
    shift.feed()
    assert headline.chance.text() == ">99%"


def test_each_grade_has_its_limits(view, tmp_path):
    path = tmp_path / "line.tuyere"
    start(view, path, lambda: _graded(path))
    wait_for_start(view)
    wait_until(lambda: len(view.console.state.snapshot.trend))
    dialog = choose(view, "Limits")
    assert list(dialog.fields) == ["Fibre", "Moulding", "Raffia", None]
    highs = {"Fibre": 14.0, "Moulding": 7.0, "Raffia": 3.5}
    for grade, high in highs.items():
        fill(dialog.fields[grade], "", "", str(high))
    fill([dialog.new_grade, *dialog.new_fields], "Film", "1", "2", "3")
    click(dialog.ok)
    trend = view.console.trend
    wait_until(lambda: len(set(trend.traces["high"].values[-400:]) & set(highs.values())) > 1)
    snapshot = view.console.state.snapshot
    assert Spec(1, 2, 3, "Film") in snapshot.setup.specs
    assert trend.levels["high"].value() == snapshot.trend.high[-1] == highs[snapshot.grade]
    assert view.console.headline.limits.text().startswith(f"{snapshot.grade}: at most")


def _graded(path):
    record = read_record("demo:polymer")
    connection = Connection(Replay("demo:polymer", 100_000))
    return live.go_live(path, record, Settings(model="last-lab", train=150), connection)


def test_alarm_rules_change_only_what_was_edited(shift):
    shift.start()
    before, dialog = shift.snapshot.setup.rules, choose(shift.view, "Alarm rules")
    dialog.fields["probability"].setText("120")
    shift.click(dialog.ok)
    assert "below 100%" in dialog.banner.message.text()
    dialog.fields["probability"].setText("85")
    dialog.fields["on_delay"].setText("45")
    dialog.sound.setChecked(False)
    shift.click(dialog.ok)
    assert shift.snapshot.setup.rules == replace(
        before, probability=0.85, on_delay=2700, sound=False
    )


def test_a_stopped_plant_suspends_alarms_and_says_so(view, tmp_path):
    record = small_record()
    record.values[210:, 1] = np.linspace(1, 2, len(record.time) - 210)
    shift = Shift(view, tmp_path, record, 200).start([Spec(high=0.05)], rows=4)
    dialog, name = choose(view, "Plant running"), record.plant.tags[1].name
    dialog.used.setChecked(True)
    dialog.tag.setCurrentText(name)
    dialog.threshold.setText("100")
    shift.click(dialog.ok)
    wait_until(lambda: shift.snapshot.setup.settings.running == Running(name, 100))
    shift.feed(10)
    assert not any(alarm.active for alarm in shift.snapshot.alarms)
    for row in shift.console.alarms.rows.values():
        row.acknowledge.click()
    shift.settle()
    assert shift.console.headline.status.text() == "Plant stopped"
    assert not shift.console.headline.value.isEnabled()
    assert "suspended" in shift.console.alarms.heading.text()


def test_a_shutdown_in_the_history_is_offered_as_the_running_condition(view, tmp_path):
    record = small_record()
    record.values[80:120, :3] *= [0.0, 0.2, 0.3]
    stood = (record.labs.drawn >= record.time[80]) & (record.labs.drawn < record.time[120])
    shift = Shift(view, tmp_path, replace(record, labs=record.labs[~stood]), 200)
    start(view, shift.file.saved, shift.file.go_live, new=NewProject.of(PlantData.of(record)))
    wait_for_start(view)
    name, banner = record.plant.tags[0].name, shift.console.banner
    wait_until(lambda: f"seems to run while {name} is above" in banner.message.text())
    dialog = choose(view, "Plant running")
    assert shift.snapshot.setup.settings.running is None
    shift.click(dialog.ok)
    wait_until(lambda: shift.snapshot.setup.settings.running)
    rule = shift.snapshot.setup.settings.running
    assert rule.tag == name and 0 < rule.threshold < record.values[:80, 0].min()


def test_an_output_is_added_while_running(shift, tmp_path):
    shift.start()
    dialog, output = choose(shift.view, "Source"), tmp_path / "out.csv"
    wanted = replace(dialog.connection(), csv=CsvOutput(str(output)))
    dialog.connection = lambda: wanted
    click(dialog.ok)
    wait_until(lambda: shift.snapshot.setup.connection == wanted)
    shift.feed(3)
    wait_until(lambda: output.exists() and len(output.read_text().splitlines()) > 3)


def test_a_copied_sensor_writes_no_output_until_the_button_is_pressed(shift, tmp_path):
    output = tmp_path / "out.csv"
    shift.file.go_live(connection=Connection(None, csv=CsvOutput(str(output)))).close()
    output.unlink(missing_ok=True)
    shift.file.saved = shutil.copyfile(shift.file.saved, tmp_path / "copy.tuyere")
    shift.resume()
    shift.feed(2)
    assert "is a copy of" in shift.console.held.text() and not output.exists()
    shift.click(shift.console.release)
    shift.feed(2)
    wait_until(output.exists)
    assert not shift.console.release.isVisible()


def test_export_writes_each_row_once_as_shown_and_spares_what_is_in_use(
    shift, tmp_path, monkeypatch
):
    shift.start(rows=60)
    monkeypatch.setattr(export, "_GAPS_AT_ONCE", 1)
    banner, before = shift.console.banner, shift.file.path.read_bytes()
    for path, words in [
        (shift.file.path, "is an input"),
        (shift.file.saved, "is an input"),
        (tmp_path / "out.csv", "Saved"),
    ]:
        banner.message.clear()
        monkeypatch.setattr(more_menu, "ask_save_path", lambda *_, path=path: path)
        shift.console.export()
        wait_until(lambda words=words: words in banner.message.text())
    with path.open(encoding="utf-8", newline="") as stream:
        written = [float(row["estimate"]) for row in csv.DictReader(stream)]
    assert written == pytest.approx(shift.snapshot.trend.estimates.estimate.tolist(), rel=1e-10)
    assert shift.file.path.read_bytes() == before
