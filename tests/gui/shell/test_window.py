"""Opening, predicting, cancelling, exporting and closing, through the real window and worker."""

import os
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import QMimeData, QPointF, Qt, QUrl
from PySide6.QtGui import QAction, QDragEnterEvent, QDropEvent, QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QLabel

from support.qualities import NAMES, ThreeQualities
from support.window import answer_file_dialog, answer_question, click, settle, show_page, wait_until
from tuyere.engine import records
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.records import read_record
from tuyere.engine.sensor.sensor import predict
from tuyere.gui.app import main
from tuyere.gui.common import theme
from tuyere.gui.shell.preferences import Preferences
from tuyere.gui.shell.window import Window
from tuyere.gui.study import export
from tuyere.gui.study.diagnostics.tabs import PAGES

CONTROL = Qt.KeyboardModifier.ControlModifier


def drop(window, *paths):
    data = QMimeData()
    data.setUrls([QUrl.fromLocalFile(path) for path in paths])
    held = Qt.DropAction.CopyAction, data, Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
    for event in (QDragEnterEvent(QPointF(9, 99), *held), QDropEvent(QPointF(9, 99), *held)):
        QApplication.sendEvent(window, event)
    settle(window)


@pytest.fixture
def two_files(plant_file):
    table, lab_file = pd.read_csv(plant_file), plant_file.with_name("lab.csv")
    table.iloc[:, [0, -1]].dropna().to_csv(lab_file, index=False)
    table.iloc[:, :-1].to_csv(plant_file, index=False)
    return plant_file, lab_file


def test_a_file_opens_on_its_guess_and_predict_shows_the_sensors_numbers(window, plant_file):
    answer_file_dialog(plant_file)
    click(window.welcome.open)
    settle(window)
    assert window.views.data.isVisible() and "plant.csv" in window.windowTitle()
    click(window.predict_button)
    settle(window)
    expected, sensor = predict(read_record(plant_file)), window.sensor
    assert sensor.isVisible() and not sensor.settings.isVisible()
    assert sensor.plot.estimate.getData()[1] == pytest.approx(expected.estimate)
    assert sensor.headline.value.text() == f"{expected.estimate[-1]:.2f}"
    assert all(
        np.isfinite(trace.values).sum() == len(expected) for trace in sensor.plot.engines.values()
    )
    assert sensor.plot.history.value() == read_record(plant_file).labs.drawn[55]
    assert (
        f"{np.nanmean(abs(expected.estimate - expected.lab)):#.3g}" in sensor.scores.verdict.text()
    )
    assert "24 lab results (1 rejected), lab delay 2 h (assumed" in sensor.scores.basis.text()


def test_a_demo_takes_one_click_streams_in_and_fits_the_screen_in_every_view(window):
    lengths = set()
    window.study.run_changed.connect(lambda: lengths.add(len(window.sensor.plot.time)))
    click(window.welcome.demos["polymer"])
    settle(window)
    assert len(lengths - {0}) > 1 and "simulated" in window.name.text()
    assert window.sensor.headline.unit.text() == "g/10 min"
    for name in ("Trend", *PAGES):
        show_page(window, name) if name in PAGES else window.show_view(name)
        QApplication.processEvents()
        for widget in (*window.findChildren(QLabel), *window.findChildren(QAbstractButton)):
            wraps = isinstance(widget, QLabel) and widget.wordWrap()
            if widget.isVisible() and widget.text() and not wraps:
                assert widget.width() >= widget.sizeHint().width(), (name, widget.text())
                assert widget.visibleRegion().boundingRect() == widget.rect(), (name, widget.text())
    assert (window.width(), window.height()) == (1366, 700)
    assert window.sensor.minimumSizeHint().height() <= 480


@pytest.mark.parametrize(
    "name",
    [
        "blast_furnace_silicon.xlsx",
        "polymer_reactor.txt",
        "debutanizer.txt",
        "sulphur_recovery.txt",
    ],
)
def test_each_published_record_opens_and_draws_both_engines(window, plant_data, name):
    window.open(str(plant_data / name))
    settle(window)
    click(window.predict_button)
    wait_until(lambda: len(window.sensor.plot.time) or window.banner.isVisible())
    for trace in window.sensor.plot.engines.values():
        assert len(trace.values) and np.isfinite(trace.values).all()


def test_a_dropped_file_opens_and_is_remembered_with_theme_and_layout(window, plant_file):
    drop(window, plant_file)
    assert window.study.subject.name == "plant.csv"
    QTest.keyClick(window, Qt.Key.Key_T, CONTROL)
    window.sensor.trend.switches["enlr"].setChecked(False)
    window.resize(700, 611)
    window.close()
    theme.apply("light")
    again = Window()
    again.show()
    assert theme.current() == "dark" and again.height() == 611
    assert [box.isChecked() for box in again.sensor.trend.switches.values()] == [False, True]
    click(again.welcome.recent[0])
    settle(again)
    assert again.study.subject.name == "plant.csv"
    again.close()
    again.deleteLater()


def test_two_dropped_files_are_joined_and_reopen_with_all_that_was_said(window, two_files):
    tags, lab_file = two_files
    drop(window, lab_file, tags)
    said = ReadOptions(lab_file=str(lab_file), lab_delay="3h", missing=("-9999",))
    assert window.study.settings.reading == ReadOptions(lab_file=str(lab_file))
    window.study.change(replace(window.study.settings, reading=said))
    settle(window)
    answer_question("Discard")
    window.open("demo:furnace")
    wait_until(lambda: "simulated" in window.name.text())
    assert Preferences().reading(str(tags)) == said
    window.open(str(tags))
    settle(window)
    record = window.study.subject.record
    assert (len(record.labs), record.plant.delay) == (80, 3 * 3600)


def test_a_file_that_has_outgrown_what_was_said_of_it_can_be_guessed_again(window, two_files):
    drop(window, *two_files)
    two_files[1].unlink()
    window.open(str(two_files[0]))
    settle(window)
    assert "lab.csv" in window.views.data.refusal.message.text()
    click(window.views.data.reset)
    settle(window)
    assert window.study.ready and window.preferences.reading(str(two_files[0])) == ReadOptions()


@pytest.mark.parametrize("kept", ["", "[1]", "7", '{"a": 1}', '{"a": {"missing": 7}}'])
def test_remembered_options_that_make_no_sense_give_way_to_the_guess(kept):
    preferences = Preferences()
    preferences.keep("readings", kept)
    assert preferences.reading("a") == ReadOptions()


@pytest.mark.parametrize("which", [0, 1])
def test_a_file_written_while_it_is_read_is_marked(window, two_files, which, monkeypatch):
    read = records.read

    def read_then_write(*given):
        reading, file = read(*given), two_files[which]
        file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:-1]))
        return reading

    with monkeypatch.context() as patch:
        patch.setattr(records, "read", read_then_write)
        drop(window, *two_files)
    assert window.file_notice.isVisible()
    window.reload()
    settle(window)
    assert not window.file_notice.isVisible()


def test_a_file_that_cannot_be_opened_says_why_and_loses_nothing(predicted, tmp_path):
    run = predicted.study.run
    (tmp_path / "empty.csv").touch()
    for name in ("absent.csv", "empty.csv"):
        predicted.open(str(tmp_path / name))
        settle(predicted)
        assert predicted.banner.isVisible() and name in predicted.banner.message.text()
        assert predicted.study.run is run and not predicted.job_bar.isVisible()


def test_an_ambiguous_file_opens_on_the_controls_that_settle_it(window, plant_file):
    table = pd.read_csv(plant_file)
    table["time"] = pd.to_datetime(table.time).dt.strftime("%d/%m/%Y %H:%M")
    table.to_csv(plant_file, index=False)
    window.open(str(plant_file))
    settle(window)
    assert window.views.data.refusal.isVisible() and not window.menus.views["Trend"].isEnabled()
    settings = window.study.settings
    window.views.data.settings_changed.emit(
        replace(settings, reading=ReadOptions(date_order="dmy"))
    )
    click(window.predict_button)
    settle(window)
    assert window.view == "Trend" and "2024-01-07" in window.sensor.headline.time.text()


def test_a_failed_prediction_clears_the_busy_state_and_marks_the_old_curve(predicted):
    predicted.study.change(replace(predicted.study.settings, train=2))
    settle(predicted)
    assert "Too few lab results" in predicted.banner.message.text() and predicted.banner.isVisible()
    assert not predicted.job_bar.isVisible() and predicted.sensor.plot.veil.isVisible()
    assert not predicted.menus.export.isEnabled()


def test_cancel_leaves_nothing_that_looks_finished_and_predict_takes_it_up(window):
    study, headline = window.study, window.sensor.headline
    click(window.welcome.demos["furnace"])

    def cancel_at_the_first_part():
        if study.run and window.job_bar.isVisible():
            click(window.job_bar.cancel)

    study.run_changed.connect(cancel_at_the_first_part)
    settle(window)
    study.run_changed.disconnect(cancel_at_the_first_part)
    assert headline.status.text() == "Unfinished" and not headline.value.isEnabled()
    assert not window.menus.export.isEnabled() and not window.job_bar.isVisible()
    QTest.keyClick(window, Qt.Key.Key_P, CONTROL)
    settle(window)
    assert window.sensor.plot.time[-1] == study.subject.record.time[-1]
    assert headline.value.isEnabled() and window.menus.export.isEnabled()


def test_closing_mid_job_leaves_no_thread(window):
    before = set(threading.enumerate())
    click(window.welcome.demos["furnace"])
    wait_until(lambda: window.study.run or "history" in window.job_bar.doing.text())
    assert window.study.computing and window.close()
    assert not window.study.worker.running()
    wait_until(
        lambda: all(t in before or t.name.startswith("Dummy") for t in threading.enumerate())
    )


def test_a_file_changed_on_disk_is_marked_until_read_again(predicted, plant_file):
    lines = plant_file.read_text(encoding="utf-8").splitlines(keepends=True)
    plant_file.write_text("".join(lines[:-8]), encoding="utf-8")
    wait_until(predicted.file_notice.isVisible)
    assert predicted.sensor.headline.status.text() == "Out of date"
    QTest.keyClick(predicted, Qt.Key.Key_F5)
    settle(predicted)
    assert not predicted.file_notice.isVisible() and predicted.sensor.headline.value.isEnabled()
    assert predicted.sensor.plot.time[-1] == read_record(plant_file).time[-1]


def test_exports_hold_what_is_shown_and_never_overwrite_the_input(predicted, plant_file, tmp_path):
    answer_file_dialog(tmp_path / "out")
    QTest.keyClick(predicted, Qt.Key.Key_E, CONTROL)
    settle(predicted)
    written = pd.read_csv(tmp_path / "out.csv")
    assert written.estimate.to_numpy() == pytest.approx(predicted.sensor.plot.estimate.values)
    answer_file_dialog(tmp_path / "trend")
    predicted.menus.save_plot.trigger()
    assert (
        QImage(str(tmp_path / "trend.png")).width() == 2 * predicted.sensor.plot.viewport().width()
    )
    before = plant_file.read_bytes()
    predicted.study.export(plant_file)
    settle(predicted)
    assert "overwritten" in predicted.banner.message.text() and plant_file.read_bytes() == before


def test_an_export_holds_every_quality_as_the_command_writes_them(window, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_ROWS_AT_ONCE", 7)
    file, ours, theirs = ThreeQualities(tmp_path), tmp_path / "ours.csv", tmp_path / "theirs.csv"
    window.study.open(str(file.path), ReadOptions().with_targets(NAMES), predict=True)
    settle(window)
    window.study.export(ours)
    targets = [word for name in NAMES for word in ("--target", name)]
    assert main(["predict", str(file.path), *targets, "--output", str(theirs)]) == 0
    settle(window)
    assert set(pd.read_csv(ours).quality) == set(NAMES)
    pd.testing.assert_frame_equal(pd.read_csv(ours), pd.read_csv(theirs))


def test_tab_reaches_every_control_and_shortcuts_every_view(predicted):
    for key, name in (("1", "Data"), ("2", "Trend"), ("4", "Compare"), ("3", "Model")):
        QTest.keyClick(predicted, key, CONTROL)
        settle(predicted)
        assert predicted.view == name
    sensor, reached = predicted.sensor, []
    for _ in range(40):
        QTest.keyClick(QApplication.focusWidget(), Qt.Key.Key_Tab)
        reached.append(QApplication.focusWidget())
    page, settings = sensor.diagnostics.page, sensor.settings
    in_reading_order = [
        *(sensor.player.play, sensor.trend.overrule, sensor.diagnostics.tabs, page.slow.plot),
        *(page.similar.quantity, settings.model, settings.clusters.low, settings.features),
        *(sensor.error_map.best, sensor.error_map.enlr, settings.exclude, settings.defaults),
        *(predicted.tabs, predicted.predict_button, sensor.plot),
    ]
    places = [reached.index(control) for control in in_reading_order]
    assert places == sorted(places)


def test_the_program_starts_without_the_heavy_libraries_and_exits_cleanly_mid_job(tmp_path):
    script = f"""
import sys
from PySide6.QtCore import QSettings
from tuyere.gui.shell import launch

QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, {str(tmp_path)!r})
show = launch.Window.show
def spy(window):
    print(sorted({{"pandas", "scipy", "sklearn", "pyarrow", "asyncua"}} & set(sys.modules)))
    window.study.worker.progressed.connect(lambda: window.study.computing and window.close())
    show(window)
launch.Window.show = spy
sys.exit(launch.launch("demo:furnace"))
"""
    ended = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=200
    )
    assert (ended.returncode, ended.stdout.strip()) == (0, "[]"), ended.stderr
    assert "Traceback" not in ended.stderr and "QThread" not in ended.stderr


def test_the_data_view_catches_up_with_a_record_opened_behind_it(predicted):
    predicted.open("demo:furnace")
    wait_until(lambda: "simulated" in predicted.name.text())
    predicted.study.worker.cancel()
    predicted.study.change(replace(predicted.study.settings, train=0.5))
    predicted.show_view("Data")
    data = predicted.views.data
    assert data.trend.title.text() == "Silicon (%)" and data.form.history.value() == 50


def test_help_shows_where_the_log_file_is(window):
    next(a for a in window.findChildren(QAction) if a.text() == "&Log file…").trigger()
    texts = [line.text() for line in QApplication.activeModalWidget().findChildren(QLabel)]
    assert str(Path(os.environ["TUYERE_HOME"], "logs", "tuyere.log")) in texts


def test_every_shortcut_names_a_real_key(window):
    shortcuts = [keys for action in window.findChildren(QAction) for keys in action.shortcuts()]
    assert all(keys.toString() for keys in shortcuts)
    assert [keys.toString() for keys in window.menus.predict.shortcuts()] == [
        "Ctrl+P",
        "Ctrl+Return",
    ]
