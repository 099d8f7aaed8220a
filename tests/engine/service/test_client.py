"""A window's link to a real service process."""

import multiprocessing
import os
import socket
import ssl
import sys
import urllib.request
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

from support.live import STEP, csv_lines, small_record
from support.service import (
    ServiceProcess,
    enter_when_told,
    moved,
    once_fitted,
    served_plant,
    wait_for,
)
from tuyere.engine.core.errors import InputError
from tuyere.engine.project.config.connection import CsvOutput, FollowFile, Replay
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.service import AlarmState, AlarmType, handover, inspection, server, wire
from tuyere.engine.service import messages as m
from tuyere.engine.service.client import TokenError, UntrustedServiceError, attach, service_url
from tuyere.engine.service.handler import Handler, RoleError, open_project
from tuyere.engine.service.lock import RemoveLock
from tuyere.engine.service.messages import UserRole
from tuyere.engine.service.tokens import issue_token, revoke_tokens

VIEWER = {"AskWhy", "AskWhatIf", "AskEngines"} | {
    f"Read{what}" for what in ("Journal", "Estimates", "Data", "Grades", "Tag", "Versions")
}
VIEWER |= {"ReadTagRecord", "ReadNewestData", "AskGains", "ReadAdviceLog", "MakeReport"}
VIEWER |= {"ReadTagFits"}
OPERATOR = {"EnterLab", "WithdrawLab", "JudgeLab", "Acknowledge", "Shelve", "Unshelve"}
OPERATOR |= {"WriteNote", "FindMissingPassword", "GivePassword"}


def newest_row_shown(window, plant):
    def shown():
        quality = window.step().quality()
        return quality.trend.estimates.time[-1] == plant.now and not quality.stale and quality

    return wait_for(shown)


@pytest.mark.parametrize(("role", "allowed"), [("viewer", VIEWER), ("operator", VIEWER | OPERATOR)])
def test_the_service_checks_each_role_against_each_message(service, role, allowed):
    """The body is no message at all, so passing the role check gives 400."""
    answers = {name: service.call(f"/api/messages/{name}", b"?", role)[0] for name in wire.MESSAGES}
    assert answers == {name: 400 if name in allowed else 403 for name in wire.MESSAGES}
    assert allowed < set(answers) and service.call("/api/backup", role=role)[0] == 403


def test_an_engineer_may_send_every_message_but_those_of_the_lock(service):
    names = [*wire.MESSAGES, "RemoveLock", "Message"]
    answers = [service.call(f"/api/messages/{name}", b"?", "engineer")[0] for name in names]
    assert answers == [400] * len(wire.MESSAGES) + [404, 404]
    with service.attach() as window, pytest.raises(InputError, match="attached"):
        window.send(RemoveLock())


def test_one_message_cannot_pass_as_another(service):
    body = wire.encode_message(m.ConfirmOutputs())
    assert service.call("/api/messages/ReadGrades", body, "viewer")[0] == 400


def test_replies_and_snapshots_equal_those_of_the_embedded_handler(service, plant, tmp_path):
    with service.attach() as window:
        plant.append(3)
        shown = newest_row_shown(window, plant)
        window.back_up(copy := tmp_path / "copy.tuyere")
        start, end = shown.trend.estimates.time[[-3, -1]].tolist()
        tag = shown.plant.tags[0].name
        queries = [
            m.ReadEstimates(-np.inf, np.inf),
            m.ReadEstimates(start, end),
            m.ReadData(),
            m.ReadGrades(),
            m.ReadTag(tag, start, end),
            m.ReadVersions(),
            m.SuggestRunning(),
            inspection.SuggestDelays(),
            inspection.ReadTagRecord((tag,), start),
            inspection.ReadNewestData(),
            m.FindMissingPassword(),
        ]
        with closing(Handler(open_project(copy))) as embedded:
            for query in queries:
                assert wire.encode(window.send(query)) == wire.encode(embedded.send(query)), query
            own = embedded.step().quality()
            assert wire.encode(shown.trend) == wire.encode(own.trend)
            assert (shown.plant, shown.labs, shown.setup) == (own.plant, own.labs, own.setup)
            remote, local = (once_fitted(k, m.AskWhatIf({tag: 1.0})) for k in (window, embedded))
            assert remote[1].estimate == pytest.approx(local[1].estimate, nan_ok=True)
            assert remote[1].unknown == local[1].unknown
            assert bool(remote[1].unknown) == np.isnan(remote[1].estimate)
        before, after, change = window.send(m.AskWhy(start, end))
        assert change.total == pytest.approx(after.estimate - before.estimate)
        with pytest.raises(InputError, match="already exists"):
            window.back_up(copy)


def test_what_one_desk_does_shows_at_all_under_its_name(service, plant):
    def off_spec(window):
        return next(a for a in window.step().quality().alarms if a.kind is AlarmType.OFF_SPEC)

    with service.attach() as engineer, service.attach("operator") as operator:
        engineer.send(m.SetLimits((Spec(high=-1000.0),)))
        assert engineer.step().quality().setup.specs == (Spec(high=-1000.0),)
        plant.append(6)
        wait_for(lambda: off_spec(operator).state is AlarmState.UNACKNOWLEDGED)
        operator.send(m.Acknowledge(AlarmType.OFF_SPEC))
        operator.send(m.WriteNote(" Tapped late "))
        wait_for(lambda: off_spec(engineer).state is AlarmState.ACKNOWLEDGED)
        with pytest.raises(RoleError, match="engineer"):
            operator.send(m.SetLimits(()))
        log = engineer.send(m.ReadJournal(3))[1]
    assert [entry.author for entry in log] == ["the operator", "the operator", "the engineer"]
    assert log[0].text == "Note: Tapped late"


def test_a_questioned_result_is_asked_about_again(service, plant):
    with service.attach("operator") as window:
        entry = m.EnterLab(1e6, plant.now - 120)
        assert all("unusual" in window.send(entry) for _ in range(2))


def test_no_file_on_the_service_can_be_chosen(service, plant, tmp_path):
    other = str(tmp_path / "other.csv")
    with service.attach() as window:
        connection = window.step().setup.connection
        for change in (
            {"source": FollowFile(other)},
            {"source": Replay(other)},
            {"lab_file": other},
            {"csv": CsvOutput(other)},
            {"csv": CsvOutput(connection.source.path)},
        ):
            with pytest.raises(InputError, match="cannot choose files"):
                window.send(m.Reconnect(replace(connection, **change)))
        settings = window.step().quality().setup.settings
        elsewhere = replace(settings, reading=replace(settings.reading, lab_file=other))
        for kind in (m.ApplySettings, m.ProposeSettings):
            with pytest.raises(InputError):
                window.send(kind(elsewhere))
        window.send(m.Reconnect(connection))
    by_name = wire.encode({"type": "AddHistory", "export": str(plant.path)})
    assert service.call("/api/messages/AddHistory", by_name, "engineer")[0] == 400
    assert not list(tmp_path.iterdir())


def test_an_export_is_uploaded(service, plant, tmp_path):
    earlier = moved(small_record(labs=10, seed=1), end=plant.time[0] - STEP)
    (export := tmp_path / "Last week.csv").write_text("".join(csv_lines(earlier)))
    with service.attach() as window:
        window.send(m.AddHistory(export))
        tag = earlier.plant.tags[0].name
        times, values = window.send(m.ReadTag(tag, -np.inf, plant.time[0] - 1))
    np.testing.assert_array_equal(times, earlier.time)
    np.testing.assert_allclose(values, earlier.values[:, 0], rtol=1e-6)


def test_a_revoked_token_ends_its_window_alone(service, plant, caplog):
    token = issue_token(plant.saved, "leaver", UserRole.OPERATOR)
    with closing(attach(service.url, token)) as leaver, service.attach("viewer") as stayer:
        revoke_tokens(plant.saved, "leaver")
        with pytest.raises(TokenError):
            wait_for(lambda: leaver.step() is None)
        plant.append()
        newest_row_shown(stayer, plant)
    with pytest.raises(TokenError):
        attach(service.url, token)
    assert "401" in caplog.text and token not in caplog.text


def test_a_window_that_reads_nothing_delays_no_other(service, plant):
    handshake = (
        "GET /api/updates HTTP/1.1\r\nHost: here\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        f"Sec-WebSocket-Key: {'A' * 22}==\r\nSec-WebSocket-Version: 13\r\n"
        f"Authorization: Bearer {service.token('viewer')}\r\n\r\n"
    )
    with socket.socket() as hung, service.attach("viewer") as window:
        hung.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1024)
        hung.connect(("127.0.0.1", service.port))
        hung.sendall(handshake.encode())
        assert hung.recv(12) == b"HTTP/1.1 101"
        for _ in range(3):
            plant.append()
            newest_row_shown(window, plant)


def test_an_entry_that_is_cut_short_leaves_nothing(service, plant):
    body = wire.encode_message(m.EnterLab(0.123, plant.now - 60, value_confirmed=True))
    head = f"POST /api/messages/EnterLab HTTP/1.1\r\nHost: here\r\nContent-Length: {len(body)}\r\n"
    with socket.create_connection(("127.0.0.1", service.port)) as dying:
        dying.sendall(f"{head}Authorization: Bearer {service.token()}\r\n\r\n".encode() + body[:-1])
    with service.attach() as window:
        assert 0.123 not in window.send(m.ReadData()).labs["lab"].value


def test_a_client_killed_before_its_answer_enters_at_most_once_and_stops_no_one(service, plant):
    """The service is held still meanwhile, so that the kill always falls within the entry."""
    entry = m.EnterLab(0.321, plant.now - 300, value_confirmed=True)
    spawn = multiprocessing.get_context("spawn")
    ours, theirs = spawn.Pipe()
    dying = spawn.Process(target=enter_when_told, args=(service.url, service.token(), theirs))

    def stored_and_logged():
        labs, log = other.send(m.ReadData()).labs["lab"], other.send(m.ReadJournal(9))[1]
        return list(labs.value).count(0.321), sum("result 0.321 " in each.text for each in log)

    with service.attach("operator") as other:
        dying.start()
        try:
            assert ours.poll(60) and ours.recv() == "attached"
            with service.hung():
                ours.send(entry)
                assert ours.poll(60) and ours.recv() == "sent"
                dying.kill()
                dying.join()
        finally:
            dying.kill()
        assert dying.exitcode and not ours.poll()
        plant.append()
        newest_row_shown(other, plant)
        assert stored_and_logged() in [(0, 0), (1, 1)]
        assert other.send(entry) is None  # typed again at the next desk
        assert stored_and_logged() == (1, 1)
    assert service.call("/health")[0] == 200


def test_a_hung_service_greys_the_window_and_a_repeated_entry_acts_once(service, plant):
    with service.attach("operator") as window:
        with service.hung():
            with pytest.raises(InputError, match="may have been done"):
                window.send(m.WriteNote("Once"))
            shown = window.step().quality()
            assert "is lost" in shown.stale and shown.status.label == "Bad" and shown.age > 3
        wait_for(lambda: not window.lost)
        window.send(m.WriteNote("Once"))
        window.send(m.WriteNote("Once"))  # a new command, since the last was answered
        assert [e.text for e in window.send(m.ReadJournal(9))[1]].count("Note: Once") == 2


def test_windows_fill_the_gap_after_a_kill(service, plant):
    with service.attach("operator") as one, service.attach("viewer") as other:
        service.kill()
        wait_for(lambda: "is lost" in one.step().quality().stale)
        with pytest.raises(InputError, match="is lost"):
            one.send(m.WriteNote("Nobody hears this"))
        plant.append(4)
        service.start()
        for window in (one, other):
            times = newest_row_shown(window, plant).trend.estimates.time
            assert times.tolist() == plant.time[plant.rows - len(times) : plant.rows].tolist()
        one.send(m.WriteNote("Back"))
        assert other.send(m.ReadJournal(1))[1][0].text == "Note: Back"


def test_a_second_service_is_refused_its_port_and_its_project(service, plant):
    with pytest.raises(InputError, match="Cannot listen"):
        server.listen(f"127.0.0.1:{service.port}")
    with pytest.raises(InputError, match=r"did not start.*another"):
        handover.hand_over(plant.saved)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no request to terminate")
def test_it_stops_in_order_with_a_window_attached(service):
    with service.attach("viewer") as window:
        assert service.stop() == 0
        wait_for(lambda: window.lost)
    assert "Traceback" not in service.said


def test_a_handed_over_project_runs_until_an_engineer_stops_it(tmp_path):
    plant, before = served_plant(tmp_path), set(psutil.Process().children())
    url, token = handover.hand_over(plant.saved)
    [process] = [p for p in set(psutil.Process().children()) - before if "--listen" in p.cmdline()]
    try:
        attach(url, token).close()
        plant.append()
        with closing(attach(url, token)) as window:
            newest_row_shown(window, plant)
            window.send(m.StopService())
        wait_for(lambda: not process.is_running())
    finally:
        if process.is_running():
            process.kill()
    with closing(open_project(plant.saved)) as project:
        assert "Stopped" in [entry.text for entry in project.log(3)]


def test_tls_is_pinned_by_a_window_and_trusted_by_a_script(tmp_path):
    plant = served_plant(tmp_path)
    with ServiceProcess(plant.saved, "--tls") as service:
        assert service.url.startswith("https://127.0.0.1:")
        for pinned, words in (("", "not yet trusted"), ("AB" * 32, "has changed")):
            with pytest.raises(UntrustedServiceError, match=words) as refusal:
                attach(service.url, service.token(), pinned)
        fingerprint = refusal.value.fingerprint
        assert fingerprint in service.said.replace(" ", "")
        with closing(attach(service.url, service.token(), fingerprint)) as window:
            assert window.send(m.ReadGrades()) == set()
        with pytest.raises(InputError, match="http or https"):
            attach(service.url.replace("https", "http"), service.token())
        pem = Path(os.environ["TUYERE_HOME"], "opcua", "service.pem")
        trust = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=pem))
        script = urllib.request.build_opener(urllib.request.ProxyHandler({}), trust)
        with script.open(f"{service.url}/health", timeout=30) as response:
            assert response.status == 200
        assert "PRIVATE" not in pem.read_text()


@pytest.mark.parametrize(
    ("address", "scheme"),
    [("4850", "http"), ("localhost", "http"), ("[::1]:1", "http"), ("127.0.0.2:1", "http")]
    + [(each, "https") for each in ("0.0.0.0:1", "[::]:1", "192.0.2.1", "localhost.example:1")],
)
def test_any_address_but_loopback_means_tls(monkeypatch, address, scheme):
    on_loopback = socket.create_server(("127.0.0.1", 0))
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: on_loopback)
    with closing(server.listen(address)) as listener:
        assert (listener.url.partition(":")[0], bool(listener.tls)) == (scheme, scheme == "https")


def test_addresses_have_one_spelling_and_no_token_travels_in_the_clear():
    assert service_url(" http://LOCALHOST/ ") == "http://localhost:4850"
    assert service_url("https://[::1]:443/api") == "https://[::1]:443"
    for wrong in ("http://192.0.2.1:4850", "ftp://localhost", "localhost", "http://localhost:x"):
        with pytest.raises(InputError):
            service_url(wrong)
    for wrong in ("", "http://localhost:1", "localhost:70000", "a:b"):
        with pytest.raises(InputError, match="not an address"):
            server.parse_address(wrong)
