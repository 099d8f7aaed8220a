"""Going live, stopping and resuming, through the whole window."""

from dataclasses import replace

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMessageBox, QPushButton

from support import live
from support.live import csv_lines, small_record
from support.opcua import Simulator, StockServer, private_home  # noqa: F401
from support.shift import Call, Shift, answer, start, wait_for_start
from support.window import click, settle, wait_until
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Tag
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.project.config.connection import Connection, OpcUa, Replay
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.records import read_record
from tuyere.engine.service.handler import Handler
from tuyere.engine.settings import Settings
from tuyere.gui.plant import view as view_module
from tuyere.gui.plant.connect.dialog import ConnectDialog

QUICK = Settings(model="last-lab", train=30)


def go_live(window, monkeypatch, *paths):
    """Accept the dialog as it stands, and give these names when asked for the sensor's file."""
    names = iter(paths)
    monkeypatch.setattr(view_module, "ask_save_path", lambda *_: next(names))
    window.study.open("demo:furnace", ReadOptions())
    settle(window)
    window.study.change(replace(window.study.settings, model="last-lab", train=40))
    click(window.live_button)
    wait_until(lambda: window.findChild(ConnectDialog))
    click(window.findChild(ConnectDialog).ok)
    wait_until(lambda: window.view == "Live")
    return window.live.view


def test_a_demo_goes_live_stops_on_request_and_resumes(window, monkeypatch, tmp_path):
    view = go_live(window, monkeypatch, tmp_path / "furnace.tuyere")
    wait_for_start(view)
    wait_until(lambda: len(view.console.state.snapshot.trend))
    setup = view.runner.snapshot.quality().setup
    assert setup.specs == (Spec(0.3, 0.45, 0.7),) and isinstance(setup.connection.source, Replay)
    assert view.console.source.text().startswith("Not the plant")
    assert window.preferences.recent[0] == str(tmp_path / "furnace.tuyere")
    click(view.console.stop)
    answer(window, "Keep it running")
    assert view.settings is not None
    click(view.console.stop)
    answer(window, "Stop it")
    assert view.settings is None and view.console is None
    assert view.start_page.title.text() == "The sensor is stopped"
    click(view.start_page.again)
    wait_for_start(view)
    assert view.runner.snapshot.quality().setup == setup


def test_a_saved_study_of_three_qualities_goes_live_in_its_own_file(window, tmp_path):
    study, path = window.study, tmp_path / "column.tuyere"
    study.open("demo:column", ReadOptions())
    settle(window)
    for quality, model in zip(study.qualities, ("last-lab", "pls", "last-lab"), strict=True):
        study.show_quality(quality)
        settle(window)
        study.change(replace(study.settings, model=model, train=40))
    window.saver._write(path)
    wait_until(lambda: study.file == path)
    click(window.live_button)
    wait_until(lambda: window.findChild(ConnectDialog))
    click(window.findChild(ConnectDialog).ok)
    wait_until(lambda: window.live.settings)
    console = window.live.view.console
    qualities = console.project.snapshot.setup.qualities
    assert console.on_overview and window.live.view.path == path and study.file is None
    assert [each.settings.model for each in qualities] == ["last-lab", "pls", "last-lab"]
    assert [each.specs[0].high for each in qualities] == [1.3, 1.9, 71.0]

    console.show_quality("Bottom butane")
    window.show_view("Model")
    wait_until(lambda: window.live.previewed)
    study.change(replace(study.settings, model="last-lab"))
    study.show_quality("Top pentane")
    settle(window)
    assert not window.live.apply.isEnabled()
    before = study.data
    click(window.live.fetch)
    wait_until(lambda: study.data is not before)
    study.show_quality("Bottom butane")
    settle(window)
    click(window.live.apply)
    assert console.menu.dialog.quality == "Bottom butane"


def test_no_name_or_a_taken_one_loses_nothing(window, monkeypatch, tmp_path):
    taken = tmp_path / "taken.tuyere"
    taken.write_text("last year's sensor")
    view = go_live(window, monkeypatch, None, taken, tmp_path / "line.1")
    assert "needs a file" in view.start_page.banner.message.text()
    click(view.start_page.again)
    wait_until(lambda: not view.runner.active)
    assert "already exists" in view.start_page.banner.message.text()
    click(view.start_page.again)
    wait_for_start(view)
    assert taken.read_text() == "last year's sensor" and (tmp_path / "line.1.tuyere").exists()


def test_settings_are_a_preview_until_apply_and_closing_asks(window, monkeypatch, tmp_path):
    view = go_live(window, monkeypatch, tmp_path / "furnace.tuyere")
    wait_for_start(view)
    window.show_view("Model")
    wait_until(lambda: window.live.previewed)
    settle(window)
    window.study.change(replace(window.study.settings, model="pls"))
    settle(window)
    assert view.runner.snapshot.quality().setup.settings.model == "last-lab"
    click(window.live.apply)
    wait_until(lambda: view.console.menu.dialog.apply.isVisible())
    assert view.settings.model == "last-lab"
    click(view.console.menu.dialog.apply)
    wait_until(lambda: view.runner.snapshot.quality().setup.settings.model == "pls")
    for choice, closed in (("&Keep it running", False), ("&Stop and close", True)):
        QTimer.singleShot(0, lambda choice=choice: answer(window, choice))
        assert window.close() is closed and view.runner.active is not closed
    LiveProject.open(tmp_path / "furnace.tuyere").close()


def test_a_saved_sensor_resumes_with_no_click_and_a_damaged_one_says_so(window, view, tmp_path):
    shift = Shift(view, tmp_path, small_record(), 200).start([Spec(high=0.05)], rows=4)
    shift.click(shift.alarm(shift.snapshot.alarms[0].kind).acknowledge)
    window.open(str(shift.file.saved))
    wait_until(lambda: window.live.view and not window.live.view.runner.active)
    second = window.live.view
    assert "open in another Tuyere" in second.start_page.banner.message.text()
    view.shutdown()
    (tmp_path / "bad.tuyere").write_bytes(b"not a sensor" * 500)
    window.open(str(tmp_path / "bad.tuyere"))
    wait_until(lambda: "damaged" in window.banner.message.text())
    shift.file.append(3)
    window.open(str(shift.file.saved))
    wait_until(lambda: second.console and shift.file.now in second.console.trend.plot.time)
    assert window.view == "Live" and second.runner.snapshot.quality().alarms[0].acknowledged


def test_a_study_is_not_shown_as_good_beside_a_sensor_or_after_it(window, monkeypatch, tmp_path):
    view, headline = go_live(window, monkeypatch, tmp_path / "s.tuyere"), window.sensor.headline
    wait_for_start(view)
    window.study.predict()
    settle(window)
    assert headline.status.text() == "Not live" and not headline.value.isEnabled()
    window.show_view("Trend")
    wait_until(lambda: window.live.previewed)
    view.runner.stop()
    settle(window)
    assert not headline.value.isEnabled()
    window.open("demo:polymer")
    settle(window)
    assert headline.status.text() != "Not live" and headline.value.isEnabled()


def test_another_sensor_replaces_the_running_one_only_when_agreed(shift, tmp_path):
    shift.start()
    view = shift.view
    view.open_sensor(str(shift.file.saved))
    assert not view.findChildren(QMessageBox)
    view.open_sensor(str(tmp_path / "other.tuyere"))
    assert "sensor.tuyere is running" in answer(view, "Keep it running")
    shift.feed()
    view.open_sensor(str(tmp_path / "other.tuyere"))
    answer(view, "Stop it")
    wait_until(lambda: "no project file" in view.start_page.banner.message.text())
    shift.resume()
    assert shift.log()[:2] == ["Resumed", "Stopped"]


def test_cancelling_the_start_leaves_no_file(view, tmp_path):
    path, record = tmp_path / "new.tuyere", small_record(labs=400)
    connection = Connection(Replay("demo:furnace"))
    view.start(path, lambda told: Handler(live.go_live(path, record, Settings(), connection, told)))
    view.runner.worker.cancel()
    assert view.start_page.title.text() == "The sensor did not start"
    view.shutdown()
    assert not path.exists()


def test_nothing_is_heard_of_a_request_once_the_sensor_has_stopped(shift):
    runner, heard = shift.start().view.runner, []
    runner.send(Call(LiveProject.log), heard.append, heard.append)
    runner.stop()
    shift.resume()
    shift.settle()
    assert heard == []


def test_a_record_without_a_clock_runs_in_rows(view, tmp_path):
    path, data = tmp_path / "rows.tuyere", tmp_path / "rows.csv"
    data.write_text("".join(line.split(",", 1)[1] for line in csv_lines(small_record())))
    connection = Connection(Replay(str(data), 5))
    start(view, path, lambda: live.go_live(path, read_record(data), QUICK, connection))
    wait_for_start(view)
    console = view.console
    wait_until(lambda: len(console.trend.plot.time))
    row = console.trend.plot.time[0]
    assert console.trend.span.currentText().endswith("rows")
    console.form.value.setText(console.headline.value.text())
    console.form.drawn.setText(f"{row:.0f}")
    click(console.form.enter)
    wait_until(lambda: console.form.message.text().endswith(f"drawn row {row:.0f}."))


@pytest.mark.parametrize("sound", [False, True])
def test_a_fault_in_a_step_takes_the_figures_off_the_screen_and_sounds(shift, monkeypatch, sound):
    shift.start()
    shift.ask(
        lambda session: session.sensor().set_rules(
            replace(session.sensor().setup.rules, sound=sound)
        )
    )
    wait_until(lambda: shift.snapshot.setup.rules.sound is sound)
    view, told = shift.view, []
    view.attention.connect(told.append)
    with monkeypatch.context() as patch:
        patch.setattr(LiveProject, "step", lambda session: 1 / 0)
        wait_until(lambda: view.console is None)
    assert "ZeroDivisionError" in view.start_page.banner.message.text() and told[-1] == "stopped"
    assert view.horn.isActive() is sound
    click(view.start_page.banner.findChild(QPushButton))
    assert not view.horn.isActive()
    click(view.start_page.again)
    wait_for_start(view)


def test_a_server_that_stops_and_returns_shows_on_the_headline(view, tmp_path):
    record, path = small_record(), tmp_path / "server.tuyere"
    known = replace(
        record,
        time=record.time[:200],
        values=record.values[:200],
        labs=record.labs[record.labs.arrived <= record.time[199]],
    )
    with Simulator(record, 204) as server:
        connection = Connection(server.described())
        start(view, path, lambda: live.go_live(path, known, QUICK, connection))
        wait_for_start(view)
        headline = view.console.headline
        wait_until(headline.value.isEnabled)
        server.stop()
        wait_until(lambda: headline.status.text().startswith("✕ No data for"))
        assert not headline.value.isEnabled()
        server.start(210)
        wait_until(
            lambda: (
                headline.value.isEnabled() and view.console.trend.plot.time[-1] >= record.time[209]
            )
        )
        view.shutdown()


def test_a_password_is_asked_for_and_kept_out_of_the_file(view, tmp_path, private_home):  # noqa: F811
    record, path = small_record(), tmp_path / "server.tuyere"
    plant = replace(record.plant, tags=(Tag("Flow"),))
    record = replace(record, plant=plant, values=record.values[:, :1])
    with StockServer(secure=True) as server:
        server.set(record.time[-1] + 1800, Flow=record.values[-1, 0])
        fingerprint = server.identity.certificate.fingerprint
        source = OpcUa(
            server.url, fingerprint, user="ann", nodes=(("Flow", "nsu=urn:stock;s=Flow"),)
        )
        live.go_live(path, record, QUICK, Connection(source)).close()
        view.open_sensor(str(path))
        wait_for_start(view)
        wait_until(lambda: view.console.menu.dialog)
        dialog = view.console.menu.dialog
        dialog.password.setText("open sesame")
        click(dialog.ok)
        wait_until(lambda: "ann" in server.log_ins and not view.console.state.snapshot.stale)
        view.shutdown()
    assert b"sesame" not in path.read_bytes() and not private_home
