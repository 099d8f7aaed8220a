"""A study as a project: saving, undo, several qualities and recovery, through the real window."""

import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from support.window import answer_file_dialog, answer_question, click, drag, settle, wait_until
from tuyere.engine.project.store.project_file import is_live
from tuyere.engine.records import read_record
from tuyere.engine.sensor.sensor import predict
from tuyere.engine.settings import Running, Settings, TagRule, Verdict
from tuyere.gui.plant.connect.dialog import ConnectDialog
from tuyere.gui.shell.window import Window
from tuyere.gui.study import jobs

CONTROL = Qt.KeyboardModifier.ControlModifier


@pytest.fixture(autouse=True)
def _own_recovery_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TUYERE_HOME", str(tmp_path / "home"))


@pytest.fixture
def another(qapp):
    """Starts more windows, which look for unsaved work as the program does."""
    windows = []

    def start():
        windows.append(window := Window())
        window.show()
        window.saver.recovery.offer()
        return window

    yield start
    for window in windows:
        window.shutdown()
        window.deleteLater()


@pytest.fixture
def opened(window, plant_file):
    """The window on a file with a second lab column, `Ash`."""
    table = pd.read_csv(plant_file)
    table.insert(1, "Ash", (table.iloc[:, -1] * 0 + table["T2"] + 5).shift(1).round(3))
    table.to_csv(plant_file, index=False)
    window.open(str(plant_file))
    settle(window)
    return window


def change(window, **changes):
    window.study.change(replace(window.study.settings, **changes))
    settle(window)


def read_with(window, **options):
    change(window, reading=replace(window.study.settings.reading, **options))


def add_ash(window):
    [ash] = [a for a in window.views.data.form.add_quality.menu().actions() if a.text() == "Ash"]
    ash.trigger()
    settle(window)


def save(window, path=None):
    if path:
        answer_file_dialog(path)
    (window.menus.save_as if path else window.menus.save).trigger()
    settle(window)


def copy_for_recovery(window):
    window.saver.recovery.update_copy()
    settle(window)


def test_looking_and_predicting_leave_nothing_unsaved(predicted, another):
    assert not predicted.isWindowModified() and not predicted.menus.undo.isEnabled()
    assert predicted.close() and not another().saver.recovery.notice.isVisible()


def test_a_saved_study_opens_whole_without_its_data_file(opened, plant_file, tmp_path, another):
    study, first = opened.study, opened.study.quality
    change(opened, model="pls", bounds=(0.0, 50.0), rules=(TagRule("T1", excluded=True),))
    add_ash(opened)
    change(opened, train=0.6)
    click(opened.predict_button)
    settle(opened)
    assert opened.isWindowModified() and "unsaved" in opened.name.text()
    save(opened, tmp_path / "mine")
    assert opened.name.text() == "mine.tuyere" and not opened.isWindowModified()
    assert opened.preferences.recent[0] == str(tmp_path / "mine.tuyere")
    plant_file.unlink()

    colleague = another()
    colleague.open(str(tmp_path / "mine.tuyere"))
    settle(colleague)
    assert colleague.study.choices == study.choices and not colleague.study.modified
    assert (colleague.view, colleague.study.quality) == ("Trend", "Ash")
    assert colleague.study.choices.of(first).bounds == (0, 50)
    assert colleague.study.origin == str(plant_file)
    np.testing.assert_array_equal(
        colleague.study.run.estimates.estimate, study.run.estimates.estimate
    )
    change(colleague, train=0.5)
    save(colleague)
    colleague.study.export(tmp_path / "mine.tuyere")
    settle(colleague)
    assert "overwritten" in colleague.banner.message.text()
    opened.open(str(tmp_path / "mine.tuyere"))
    settle(opened)
    assert study.settings.train == 0.5


def test_every_kind_of_change_is_undone_and_redone(opened):
    study, labs, time = opened.study, opened.study.subject.record.labs, opened.study.data.time
    form, states = opened.views.data.form, [study.choices]
    for act in (
        lambda: drag(opened.views.data.trend.plot, time[50], time[90]),
        lambda: study.give_verdict(Verdict(labs.drawn[5], labs.value[5], accept=False)),
        lambda: change(opened, rules=(TagRule("T1", 3600),)),
        lambda: change(opened, running=Running("T1", -9.0)),
        lambda: change(opened, bounds=(0.0, None)),
        lambda: form.give_role("T1", "ignored"),  # which also ends its rule and the condition
        lambda: add_ash(opened),
        lambda: change(opened, model="pls"),
        lambda: click(form.remove_quality),
        lambda: read_with(opened, zone="Europe/Berlin"),  # which ends the exclusion
        lambda: form.give_role("Ash", "target"),  # which ends the verdict and the bounds
    ):
        act()
        settle(opened)
        assert study.choices not in states
        states.append(study.choices)
    assert replace(study.settings, reading=Settings().reading) == Settings()
    for key, expected in ((Qt.Key.Key_Z, states[-2::-1]), (Qt.Key.Key_Y, states[1:])):
        for state in expected:
            QTest.keyClick(opened, key, CONTROL)
            settle(opened)
            assert study.choices == state and study.ready and study.qualities == state.names
            assert opened.isWindowModified() == (state != states[0])


def test_a_run_of_a_spin_box_is_one_step_which_its_own_keys_undo(predicted):
    predicted.show_view("Model")
    study, box = predicted.study, predicted.sensor.settings.clusters.high
    before = study.run.estimates.estimate.copy()
    box.setFocus()
    for _ in range(3):
        QTest.keyClick(box, Qt.Key.Key_Down)
    assert study.settings.clusters == (2, 3) and study.undo_stack.count() == 1
    assert predicted.menus.undo.text() == "&Undo the change of the clusters"
    QTest.keyClick(box, Qt.Key.Key_Z, CONTROL)
    settle(predicted)
    assert box.value() == 6 and study.finished and not study.modified
    assert study.run.estimates.estimate == pytest.approx(before)


def test_each_quality_has_its_own_delay_settings_and_estimates(opened, plant_file):
    study, form, first = opened.study, opened.views.data.form, opened.study.quality
    assert not opened.quality.isVisible()
    change(opened, model="pls", bounds=(0.0, 50.0))
    add_ash(opened)
    assert opened.quality.currentText() == opened.views.data.trend.title.text() == "Ash"
    assert (study.settings.model, study.settings.bounds) == ("pls", (None, None))
    QTest.keyClicks(form.texts["lab_delay"], "5h\r")
    settle(opened)
    assert [quality.delay for quality in study.data.qualities] == [2 * 3600, 5 * 3600]
    click(opened.predict_button)
    for name in ("Ash", first, "Ash"):
        opened.quality.textActivated.emit(name)
        settle(opened)
        expected = predict(study.data.record(name), study.choices.of(name)).estimate
        assert opened.sensor.headline.target.text() == name
        assert opened.sensor.plot.estimate.values == pytest.approx(expected)
    opened.menus.next_quality.trigger()
    opened.menus.undo.trigger()
    settle(opened)
    assert study.quality == "Ash" and study.subject.record.plant.delay != 5 * 3600
    assert study.finished and read_record(plant_file).plant.target == first


def test_a_quality_of_the_demo_is_removed_and_brought_back(window):
    click(window.welcome.demos["column"])
    wait_until(lambda: window.study.subject)
    names = window.study.qualities
    window.show_view("Data")
    window.menus.next_quality.trigger()
    settle(window)
    click(window.views.data.form.remove_quality)
    settle(window)
    assert window.study.qualities == names[::2]
    assert window.menus.undo.text() == "&Undo removing a quality"
    window.menus.undo.trigger()
    settle(window)
    assert (window.study.qualities, window.quality.currentText()) == (names, names[1])


def test_unsaved_changes_are_asked_about_before_they_are_lost(opened, tmp_path, another):
    change(opened, train=0.5)
    answer_question("Cancel")
    opened.open("demo:furnace")
    answer_question("Cancel")
    assert not opened.close() and opened.study.settings.train == 0.5
    answer_question("Save")
    answer_file_dialog(tmp_path / "kept")
    opened.close()
    wait_until(lambda: not opened.isVisible())
    again = another()
    again.open(str(tmp_path / "kept.tuyere"))
    settle(again)
    assert again.study.settings.train == 0.5 and again.view == "Data"
    change(again, train=0.4)
    copy_for_recovery(again)
    answer_question("Discard")
    assert again.close() and not another().saver.recovery.notice.isVisible()


def test_a_failed_save_says_why_and_keeps_the_window_open(opened, tmp_path, monkeypatch):
    def full_disk(*_):
        assert threading.current_thread() is not threading.main_thread()
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(jobs, "write_study", full_disk)
    change(opened, train=0.5)
    answer_question("Save")
    answer_file_dialog(tmp_path / "kept")
    opened.close()
    settle(opened)
    assert opened.isVisible() and opened.study.modified and opened.study.file is None
    assert "No space left" in opened.banner.message.text()


def test_save_keeps_the_data_shown_when_their_file_has_gone(opened, plant_file, tmp_path, another):
    save(opened, tmp_path / "kept")
    plant_file.unlink()
    wait_until(lambda: opened.study.file_changed)
    change(opened, train=0.5)
    save(opened)
    again = another()
    again.open(str(tmp_path / "kept.tuyere"))
    settle(again)
    assert again.study.settings.train == 0.5 and len(again.study.subject.record.labs) == 80


@pytest.mark.parametrize("content", [b"", b"not a project" * 100])
def test_a_damaged_project_gets_a_message_and_changes_nothing(opened, tmp_path, content):
    (path := tmp_path / "broken.tuyere").write_bytes(content)
    opened.open(str(path))
    settle(opened)
    assert "broken.tuyere" in opened.banner.message.text() and opened.study.name == "plant.csv"
    assert path.read_bytes() == content


def test_a_saved_study_goes_live_in_its_own_file(opened, tmp_path):
    add_ash(opened)
    save(opened, tmp_path / "kept")
    change(opened, model="pls")
    click(opened.live_button)
    wait_until(lambda: opened.findChild(ConnectDialog))
    opened.findChild(ConnectDialog).accept()
    wait_until(lambda: opened.live.settings and opened.study.file is None)
    assert opened.name.text() == "kept.tuyere" and not opened.study.modified
    assert opened.live.view.runner.snapshot.setup.quality("Ash").settings.model == "pls"
    assert is_live(tmp_path / "kept.tuyere") and opened.menus.back_up.isEnabled()


def test_a_running_windows_copy_is_left_alone(opened, another, tmp_path):
    change(opened, train=0.5)
    copy_for_recovery(opened)
    second = another()
    assert not second.saver.recovery.notice.isVisible() and second.close()
    assert len(list(tmp_path.glob("home/recovery/*/plant.tuyere"))) == 1
    save(opened, tmp_path / "kept")
    copy_for_recovery(opened)
    assert not list(tmp_path.glob("home/recovery/*"))


def test_work_is_recovered_after_a_crash(plant_file, tmp_path, another):
    script = f"""
import os, sys
from dataclasses import replace
from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QApplication
sys.path[:] = {sys.path!r}
from support.window import settle, wait_until
from tuyere.engine.project.store.project_file import is_live
from tuyere.gui.plant.connect.dialog import ConnectDialog
from tuyere.gui.shell.window import Window

app = QApplication([])
QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, {str(tmp_path)!r})
window = Window()
window.open({str(plant_file)!r})
settle(window)
for train in (0.6, 0.5):
    window.study.change(replace(window.study.settings, train=train))
    wait_until(lambda: window.saver.recovery._copied_choices == window.saver.recovery._unsaved())
    settle(window)
os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=200).returncode == 9
    plant_file.unlink()
    unanswered = another()
    assert "unsaved changes to plant" in unanswered.saver.recovery.words.text()
    assert not another().saver.recovery.notice.isVisible() and unanswered.close()
    window = another()
    click(window.saver.recovery.recover)
    settle(window)
    assert window.study.settings.train == 0.5 and window.isWindowModified()
    assert len(window.study.subject.record.labs) == 80 and not window.preferences.recent
    window.shutdown()  # as on a log-off
    assert len(list(tmp_path.glob("home/recovery/*/*.tuyere"))) == 1
    click(another().saver.recovery.discard)
    assert not list(tmp_path.glob("home/recovery/*"))
