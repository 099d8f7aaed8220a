import threading
from contextlib import ExitStack
from dataclasses import replace

import msgspec
import pytest
from msgspec import structs
from numpy.testing import assert_array_equal
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QFileDialog, QMessageBox

from support.live import small_record
from support.opcua import Simulator, StockServer, free_port, private_home  # noqa: F401
from support.service import ServiceProcess, served_plant
from support.window import wait_until
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.record import Plant, Tag
from tuyere.engine.demo.plants import simulate, simulate_data
from tuyere.engine.plant.opcua.certificates import home, note_refused, own_identity
from tuyere.engine.plant.opcua.passwords import stored_password
from tuyere.engine.project.config.connection import (
    Connection,
    CsvOutput,
    FollowFile,
    OpcUa,
    OpcUaOutput,
    Replay,
    grouped,
)
from tuyere.engine.project.config.node_mapping import Catalogue
from tuyere.engine.service import messages
from tuyere.engine.service.connecting import PrepareConnection
from tuyere.gui.plant.connect.dialog import ConnectDialog

RECORD = simulate("polymer", labs=30)
STOCK = Plant((Tag("flow"), Tag("Temperature")), "Lab")


@pytest.fixture(scope="module")
def simulator():
    with Simulator(RECORD, 300) as running:
        yield running


@pytest.fixture
def show(qtbot):
    """Opens a dialog, whose `press(button)` clicks and waits for the work that follows."""
    dialogs = []

    def opened(plant, path="demo:polymer", current=None, **more):
        dialog = ConnectDialog(plant, path, current, **more)
        dialogs.append(dialog)

        def press(button=None):
            if button:
                assert button.isVisibleTo(button.parentWidget()) and button.isEnabled()
                button.click()
            wait_until(lambda: not dialog.worker.running())

        dialog.press = press
        dialog.show()
        press()
        return dialog

    yield opened
    for dialog in dialogs:
        dialog.reject()
        dialog.deleteLater()


def call(dialog, url):
    dialog.source.opcua.click()
    dialog.source.server.address.setText(url)
    dialog.press(dialog.source.server.call)
    return dialog.source.server


def choose(dialog, words):
    dialog.tags.search.setText(words)
    dialog.tags.variables.selectAll()
    if not dialog.tags.variables.selectedIndexes():
        dialog.tags.variables.setCurrentIndex(dialog.tags.variables.model().index(0, 0))


def accepted(dialog):
    dialog.press(dialog.ok)
    return dialog.result() == QDialog.DialogCode.Accepted


def said(dialog):
    return dialog.banner.message.text() if dialog.banner.isVisibleTo(dialog) else ""


def test_a_demo_is_replayed_with_no_outputs(show):
    dialog = show(RECORD.plant)
    dialog.source.zone.setEditText("Europe/Berlin")
    assert accepted(dialog)
    assert dialog.connection() == Connection(Replay("demo:polymer", 600), zone="Europe/Berlin")


def test_folders_that_the_server_failed_to_list_are_named(show):
    dialog = show(STOCK)
    dialog.tags.show_catalogue(Catalogue((), unlisted=("Plant/Rack 1", "Plant/Rack 4")))
    dialog.press()
    assert "failed to list the folder Plant/Rack 1 and 1 more" in dialog.tags.summary.text()


def test_a_followed_file_is_checked_with_its_zone_and_output(show, tmp_path):
    file = tmp_path / "tags.csv"
    dialog = show(RECORD.plant, str(file))
    assert not accepted(dialog) and "no file" in said(dialog)
    file.write_text("time,a\n")
    dialog.source.zone.setEditText("Mars/Olympus")
    assert not accepted(dialog) and "not a time zone" in said(dialog)
    dialog.source.zone.setEditText("UTC")
    dialog.outputs.append.click()
    dialog.outputs.file.edit.setText(f'"{file}"')
    assert not accepted(dialog) and "is an input" in said(dialog)
    dialog.outputs.file.edit.setText(str(tmp_path / "out.csv"))
    assert accepted(dialog)
    output = CsvOutput(str(tmp_path / "out.csv"))
    assert dialog.connection() == Connection(FollowFile(str(file)), csv=output)


def test_a_server_is_trusted_by_a_click_and_its_tags_are_matched(show, simulator):
    dialog = show(RECORD.plant)
    form = call(dialog, simulator.url)
    assert grouped(simulator.described().fingerprint) in form.security.text()
    assert not dialog.connection().source.fingerprint
    assert not accepted(dialog) and "Connect to the server first" in said(dialog)
    dialog.press(form.trust)
    assert dialog.pages.currentWidget() is dialog.tags
    assert dialog.connection().source == simulator.described()
    form.address.setText(f"opc.tcp://127.0.0.1:{free_port()}")
    assert not dialog.connection().source.fingerprint
    form.address.setText(simulator.url)
    assert accepted(dialog)


def test_a_changed_certificate_is_called_so(show, simulator):
    current = Connection(structs.replace(simulator.described(), fingerprint="AB" * 32))
    dialog = show(RECORD.plant, current=current)
    dialog.press(dialog.source.server.call)
    assert "CHANGED" in dialog.source.server.security.text()
    assert dialog.connection() == current


def test_a_saved_connection_comes_back_whole_while_its_server_is_down(show, simulator, tmp_path):
    server = structs.replace(
        simulator.described(), url=f"opc.tcp://127.0.0.1:{free_port()}", step=30.0
    )
    outputs = CsvOutput(str(tmp_path / "out.csv")), OpcUaOutput(port=5000, trusted=("CD" * 32,))
    current = Connection(server, __file__, "Asia/Tokyo", *outputs)
    dialog = show(RECORD.plant, None, current)
    dialog.press(dialog.source.server.call)
    assert "No connection" in said(dialog)
    assert accepted(dialog)
    assert msgspec.json.decode(msgspec.json.encode(dialog.connection()), type=Connection) == current


def test_without_a_file_the_picked_tags_history_is_read(show, simulator):
    dialog = show(None, None)
    assert not dialog.source.replay.isEnabled()
    dialog.press(call(dialog, simulator.url).trust)
    for words in ("Reactor", "Melt"):
        choose(dialog, words)
        dialog.press(dialog.tags.add)
    choose(dialog, "Melt")
    dialog.press(dialog.tags.assign)  # as the lab result, which takes it from the inputs
    assert not accepted(dialog) and "lab delay" in said(dialog)
    dialog.tags.delay.setText("90min")
    assert accepted(dialog), said(dialog)
    record = dialog.data().record()
    assert record.plant.tags == RECORD.plant.tags[7:4:-1]
    assert_array_equal(record.values, RECORD.values[:301, 7:4:-1])
    assert_array_equal(record.labs.drawn, RECORD.labs.drawn[:24])


def test_an_unsecured_server_needs_the_tick_and_an_unmatched_tag_a_second_thought(show):
    with StockServer(secure=False) as stock:
        dialog = show(STOCK)
        form = call(dialog, stock.url)
        assert "no signed and encrypted" in said(dialog)
        dialog.press(form.unsecured)
        assert not form.user.isEnabled()
        dialog.press(form.call)
    assert dialog.tags.table.item(0, 2).text() == "Unit <b>1</b> / Flow"
    assert not accepted(dialog) and "No variable feeds Temperature" in said(dialog)
    choose(dialog, "heat")
    dialog.press(dialog.tags.assign)
    assert accepted(dialog)
    nodes = (("flow", "nsu=urn:stock;s=Flow"), ("Temperature", "nsu=urn:stock;s=Heat"))
    assert dialog.connection().source == OpcUa(
        stock.url, "", False, "", nodes, "nsu=urn:stock;s=Lab"
    )


def test_a_password_goes_to_the_keyring_and_into_no_file(show):
    with StockServer(secure=True) as stock:
        dialog = show(replace(STOCK, tags=STOCK.tags[:1]))
        form = call(dialog, stock.url)
        form.user.setText("ann")
        form.secret.setText("wrong")
        dialog.press(form.call)
        dialog.press(form.trust)
        assert "refused the log-in" in said(dialog)
        form.secret.setText("open sesame")
        form.remember.click()
        dialog.press(form.call)
    assert accepted(dialog)
    assert dialog.password() == stored_password(dialog.connection().source) == "open sesame"
    assert "sesame" not in repr(dialog.connection())
    assert not any(b"sesame" in file.read_bytes() for file in home().iterdir())


def test_our_server_trusts_only_the_clients_that_are_ticked_or_added(show, monkeypatch):
    turned_away, added = own_identity("simulator").certificate, own_identity("client")
    note_refused(turned_away)
    dialog = show(RECORD.plant)
    dialog.press(dialog.outputs.serve)
    assert dialog.connection().server == OpcUaOutput("127.0.0.1", trusted=())
    dialog.outputs.clients.item(0).setCheckState(Qt.CheckState.Checked)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(added.file), ""))
    dialog.press(dialog.outputs.add)
    trusted = (turned_away.fingerprint, added.certificate.fingerprint)
    assert dialog.connection().server.trusted == trusted

    before = own_identity("server").certificate
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.Yes)
    dialog.press(dialog.outputs.ours.renew)
    after = own_identity("server").certificate
    assert after != before
    assert grouped(after.fingerprint) in dialog.outputs.ours.words.text()


def test_the_records_own_lab_file_is_offered_for_any_source_but_a_replay(show, tmp_path):
    source, lab_file = show(RECORD.plant).source, str(tmp_path / "lab.xlsx")
    source.suggest_lab_file(lab_file)
    for kind in (source.follow, source.replay, source.opcua):
        kind.click()
        assert source.connection().lab_file == (None if kind is source.replay else lab_file)


def test_each_of_several_qualities_has_a_lab_node_and_a_delay_of_its_own(show):
    column = simulate_data("column", labs=30)
    with Simulator(column, 300) as server:
        matched = show(column.plant(), qualities=column.names)
        matched.press(call(matched, server.url).trust)
        assert accepted(matched), said(matched)
        assert matched.connection().source == server.described()

        dialog = show(None, None)
        dialog.press(call(dialog, server.url).trust)
        for name in (column.tags.tags[0].name, *column.names):
            choose(dialog, f"/ {name}")
            dialog.press(dialog.tags.add_lab if name in column.names else dialog.tags.add)
        dialog.tags.delay.setText("1h; 2h")
        assert not accepted(dialog) and "one for each" in said(dialog)
        dialog.tags.delay.setText("; ".join(f"{q.delay:.0f}s" for q in column.qualities))
        assert accepted(dialog), said(dialog)
    assert dialog.data().qualities == column.qualities
    for name, labs in column.labs.items():
        assert_array_equal(
            dialog.data().labs[name].drawn, labs.drawn[labs.arrived <= column.time[300]]
        )


def test_attached_the_service_is_asked_and_no_file_can_be_chosen(show, tmp_path, monkeypatch):
    plant, ours = served_plant(tmp_path), own_identity("client")
    with monkeypatch.context() as elsewhere:
        elsewhere.setenv("TUYERE_HOME", str(tmp_path / "service"))
        service = ServiceProcess(plant.saved).start()
    with ExitStack() as stack:
        stack.callback(service.kill)
        link = stack.enter_context(service.attach())
        first = link.step().quality()
        current = first.setup.connection
        dialog = show(first.plant, None, current, send=link.send)
        for field in (
            dialog.source.file,
            dialog.source.lab_file,
            dialog.source.replay,
            dialog.outputs.append,
        ):
            assert not field.isEnabled()
        assert dialog.connection() == current

        server = stack.enter_context(Simulator(small_record(), 300))
        form = call(dialog, server.url)
        dialog.press(form.trust)
        assert str(tmp_path / "service") in form.ours.words.text()
        dialog.press(dialog.outputs.serve)
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(ours.file), ""))
        dialog.press(dialog.outputs.add)
        assert dialog.connection().server.trusted == (ours.certificate.fingerprint,)
        dialog.press(dialog.outputs.serve)
        assert accepted(dialog), said(dialog)
        link.send(messages.Reconnect(dialog.connection()))
        assert link.step().setup.connection.source.nodes == server.described().nodes

        for connection, opened in (current, None), (dialog.connection(), str(plant.path)):
            with pytest.raises(InputError, match="service"):
                link.send(PrepareConnection(connection, opened, None, False, None))
        with service.attach("operator") as operator:
            refused = show(first.plant, None, dialog.connection(), send=operator.send)
            assert not accepted(refused) and "engineer" in said(refused)


def test_a_service_that_does_not_answer_does_not_hold_the_dialog_open(qtbot):
    asked, release = threading.Event(), threading.Event()

    def send(message):
        asked.set()
        release.wait(60)
        answered.append(message)

    answered = []
    dialog = ConnectDialog(
        RECORD.plant, None, Connection(OpcUa("opc.tcp://127.0.0.1:1")), send=send
    )
    wait_until(asked.is_set)
    dialog.reject()
    assert not answered
    release.set()
    dialog.deleteLater()


def test_attached_a_path_of_another_system_is_kept_and_the_lab_file_can_be_dropped(show):
    current = Connection(FollowFile("D:\\tags.csv"), "/srv/lab.csv")
    dialog = show(RECORD.plant, None, current, send=lambda message: None)
    assert dialog.connection() == current
    dialog.press(dialog.source.drop_lab_file)
    assert dialog.connection() == replace(current, lab_file=None)
