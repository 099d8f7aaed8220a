"""The documented HTTP calls, against a real service process."""

import json
import socket
import sys
from datetime import UTC, datetime, timedelta, timezone
from types import SimpleNamespace

import psutil
import pytest

from support.service import wait_for
from tuyere.engine.cli.main import run_command
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.log import log_path
from tuyere.engine.service import admission, json_calls
from tuyere.engine.service.messages import EnterLab, ReadJournal

LABS = "/api/qualities/lab/labs"


def stamp(plant, minutes_ago):
    return datetime.fromtimestamp(plant.now - 60 * minutes_ago, UTC).replace(tzinfo=None)


def results_at(service, drawn):
    labs = service.call(LABS)[1]
    return [lab["value"] for lab in labs if lab["drawn"] == drawn.isoformat()]


def test_health_needs_no_token_and_tells_nothing_else(service):
    assert service.call("/health", role=None)[:2] == (200, {"status": "ok"})


@pytest.mark.parametrize("path", ["/api/qualities", LABS, "/api/updates", "/api/backup", "/", "/x"])
@pytest.mark.parametrize("header", [None, "Bearer", "Bearer wrong", "Bearer é", "Basic TOKEN"])
def test_everything_else_needs_a_token(service, path, header):
    headers = {"Authorization": header.replace("TOKEN", service.token())} if header else {}
    status, content, answered = service.call(path, role=None, headers=headers)
    assert (status, list(content), answered["WWW-Authenticate"]) == (401, ["error"], "Bearer")


def test_it_listens_on_loopback_only(service):
    connections = psutil.Process(service.process.pid).net_connections()
    assert {c.laddr.ip for c in connections if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_the_qualities_are_what_a_window_shows(service, plant):
    plant.append()
    newest = stamp(plant, 0).isoformat()
    wait_for(lambda: service.call("/api/qualities", role="viewer")[1][0]["time"] == newest)
    wait_for(lambda: service.call("/api/qualities", role="viewer")[1][0]["forecast"])
    [listed] = service.call("/api/qualities", role="viewer")[1]
    with service.attach("viewer") as window:
        shown = window.step().quality()
    rows = shown.trend.estimates
    forecast, fan = shown.forecast, service.call("/api/qualities/lab/forecast", role="viewer")[1]
    assert [each["ahead"] for each in fan] == forecast.ahead[1:].tolist()
    for name in ("value", "lower", "upper", "informed"):
        assert [each[name] for each in fan] == getattr(forecast, name)[0, 1:].tolist()
    assert fan[0]["time"] == stamp(plant, -forecast.ahead[1] / 60).isoformat()
    assert listed == {
        "forecast": fan[forecast.last[0] - 1],
        "name": "lab",
        "unit": "",
        "time": newest,
        **{name: getattr(rows, name)[-1] for name in ("estimate", "lower", "upper")},
        "status": shown.status.label,
        "reason": shown.reason,
    }
    past = service.call(f"/api/qualities/lab/estimates?to={stamp(plant, 1).isoformat()}")[1]
    assert [row["estimate"] for row in past] == rows.estimate[-2::-1].tolist()


def test_pages_give_every_result_once_newest_first(service):
    path, paged = f"{LABS}?limit=30", []
    while path:
        _, page, headers = service.call(path, role="viewer")
        paged += page
        path = headers.get("Link", "").partition(">")[0][1:]
    assert len(paged) > 60
    assert paged == service.call(f"{LABS}?limit=1000")[1]
    assert [lab["drawn"] for lab in paged] == sorted((lab["drawn"] for lab in paged), reverse=True)


def test_a_posted_result_is_kept_once_corrected_and_logged_by_name(service, plant):
    drawn = stamp(plant, 7)
    posted = {"drawn": drawn.isoformat(), "value": 0.51}
    assert service.call(LABS, posted, role="viewer")[0] == 403
    assert results_at(service, drawn) == []
    answers = [service.call(LABS, posted | {"value": value}) for value in (0.51, 0.51, 0.53)]
    assert {(status, lab["id"]) for status, lab, _ in answers} == {(201, answers[0][1]["id"])}
    assert results_at(service, drawn) == [0.53]
    for marked in (b"", b"\xef\xbb\xbf"):  # as Windows' tools save a file
        assert service.call(LABS, marked + json.dumps(posted | {"repeat": True}).encode())[0] == 201
    assert sorted(results_at(service, drawn)) == [0.51, 0.53]
    with service.attach("viewer") as window:
        entries = window.send(ReadJournal(3))[1][::-1]
    old, new = (f"lab result {value} drawn {drawn:%Y-%m-%d %H:%M}" for value in (0.51, 0.53))
    texts = [f"Entered {old}", f"Corrected {old} to {new}", f"Entered {old} as a repeat"]
    assert [(each.author, each.text) for each in entries] == [("the operator", t) for t in texts]


def test_a_resent_key_gets_the_first_answer_after_a_correction_at_a_desk(service, plant):
    drawn, moved = stamp(plant, 3), stamp(plant, 4)
    posted, key = {"drawn": drawn.isoformat(), "value": 0.47}, {"Idempotency-Key": "moved"}
    status, lab, _ = service.call(LABS, posted, headers=key)
    assert status == 201 and lab.items() > posted.items()
    with service.attach("operator") as window:
        window.send(EnterLab(0.48, plant.now - 4 * 60, lab["id"], value_confirmed=True))
    assert service.call(LABS, posted, headers=key)[:2] == (201, lab)
    assert (results_at(service, drawn), results_at(service, moved)) == ([], [0.48])


def test_an_offset_names_the_same_instant(service, plant):
    drawn = stamp(plant, 11)
    elsewhere = drawn.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=5.5)))
    status, lab, _ = service.call(LABS, {"drawn": elsewhere.isoformat(), "value": 0.5})
    assert (status, lab["drawn"]) == (201, drawn.isoformat())


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"value": 1}, "drawn"),
        ({"drawn": "yesterday", "value": 1}, "ISO 8601"),
        ({"drawn": 20240301, "value": 1}, "ISO 8601"),
        ({"drawn": "2999-01-01T00:00", "value": 1}, "future"),
        ({"drawn": "9999-12-31T23:59-12:00", "value": 1}, "time"),
        ({"drawn": "0001-01-01T00:00", "value": 1}, "time"),
        ({"drawn": "1999-01-01T00:00", "value": 1}, "before"),
        ({"drawn": "2024-03-01T00:00", "value": "high"}, "value"),
        ({"drawn": "2024-03-01T00:00", "value": True}, "value"),
        (b'{"drawn": "2024-03-01T00:00", "value": NaN}', "not understood"),
        (b'{"drawn": "2024-03-01T00:00", "value": 1e999}', "not understood"),
        (b'{"drawn": "\xff", "value": 1}', "not understood"),
        (b'{"other": ' + b"[" * 9000, "not understood"),
        (b"", "not understood"),
    ],
    ids=lambda value: str(value)[:50],
)
def test_a_result_that_cannot_be_used_is_refused_with_the_cause(service, body, words):
    before = service.call(LABS)[1]
    status, refusal, _ = service.call(LABS, body)
    assert status == 400 and words in refusal["error"]
    assert service.call(LABS)[1] == before


@pytest.mark.parametrize(
    ("clock", "given", "expected"),
    [
        (Clock(zone="Europe/Berlin"), "2024-07-01T14:05", "2024-07-01T14:05:00+02:00"),
        (Clock(zone="Europe/Berlin"), "2024-01-01T14:05:00Z", "2024-01-01T15:05:00+01:00"),
        (Clock(zone="-03:00"), "2024-01-01 14:05", "2024-01-01T14:05:00-03:00"),
        (Clock(zone="-03:00"), "2024-01-01T14:05:00 01:00", "2024-01-01T10:05:00-03:00"),
        (Clock(), "2024-07-01T14:05", "2024-07-01T14:05:00"),
        (Clock(), "2024-07-01T14:05+00:00", "2024-07-01T23:05:00"),
        (Clock(stamped=False), 17.0, "17"),
    ],
)
def test_a_time_without_an_offset_is_in_the_zone_of_the_project(clock, given, expected):
    in_tokyo = SimpleNamespace(connection=SimpleNamespace(zone="Asia/Tokyo"))
    quality = SimpleNamespace(plant=SimpleNamespace(clock=clock), setup=in_tokyo)
    assert json_calls._stamp(quality, json_calls._time(quality, given)) == expected


def test_an_absurd_result_is_screened_and_the_estimates_go_on(service, plant):
    for minutes, value in ((3, 1e308), (4, -1e308)):
        posted = {"drawn": stamp(plant, minutes).isoformat(), "value": value}
        assert service.call(LABS, posted)[0] in (201, 400)
    plant.append(2)
    wait_for(lambda: service.call("/api/qualities")[1][0]["time"] == stamp(plant, 0).isoformat())
    assert abs(service.call("/api/qualities")[1][0]["upper"]) < 10
    assert not any(lab["accepted"] for lab in service.call(LABS)[1] if abs(lab["value"]) > 10)
    assert service.call("/health")[0] == 200


def test_a_malformed_request_leaves_no_token_in_the_log(service):
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        header = f"Authorization: Bearer {service.token()}\r\r\n"
        connection.sendall(f"GET {LABS} HTTP/1.1\r\nHost: here\r\n{header}\r\n".encode())
        assert b" 400 " in connection.recv(100)
    logged = log_path().read_text(encoding="utf-8")
    assert "Serving" in logged and service.token() not in logged


def test_unknown_names_and_pages_are_refused(service):
    assert service.call("/api/qualities/other/labs")[0] == 404
    assert service.call("/api/qualities/a%2F%7Bb%7D/labs")[1]["error"].count("a/{b}") == 1
    for query in ("limit=0", "limit=1001", "limit=many", "offset=-1"):
        assert service.call(f"{LABS}?{query}")[0] == 400


def test_a_large_body_is_refused_before_it_is_sent(service):
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        head = f"POST {LABS} HTTP/1.1\r\nHost: here\r\nContent-Length: {10**9}\r\n"
        connection.sendall(f"{head}Authorization: Bearer {service.token()}\r\n\r\n".encode())
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    assert service.call(LABS, iter([b" " * 9000] * 2))[0] == 413  # in chunks, with no length


def test_an_allowance_runs_out_and_returns(monkeypatch):
    allowance = admission._Allowance(at=0.0)
    monkeypatch.setattr(admission.time, "monotonic", lambda: 0.0)
    assert sum(allowance.take() for _ in range(1000)) == admission.BURST
    monkeypatch.setattr(admission.time, "monotonic", lambda: 1.0)
    assert sum(allowance.take() for _ in range(1000)) == admission.RATE


def test_a_token_with_too_many_unfinished_requests_delays_no_other(service):
    head = f"POST {LABS} HTTP/1.1\r\nHost: here\r\nContent-Length: 9\r\n"
    head += f"Authorization: Bearer {service.token('engineer')}\r\n\r\n"
    address = ("127.0.0.1", service.port)
    unfinished = [socket.create_connection(address) for _ in range(admission.MOST_AT_ONCE)]
    try:
        for connection in unfinished:
            connection.sendall(head.encode())
        status, _, headers = service.call(LABS, role="engineer")
        assert (status, headers["Retry-After"]) == (429, "1")
        assert service.call(LABS, role="viewer")[0] == 200
    finally:
        for connection in unfinished:
            connection.close()
    wait_for(lambda: service.call(LABS, role="engineer")[0] == 200)
    assert "Traceback" not in service.said


def test_tokens_are_made_listed_and_revoked_while_it_runs(service, plant, capsys):
    def token(*options):
        return run_command(["token", str(plant.saved), *options]), capsys.readouterr().out

    made = [token("--name", "LIMS", "--role", "viewer")[1] for _ in range(2)]
    headers = [{"Authorization": f"Bearer {line.strip()}"} for line in made]
    assert [service.call(LABS, role=None, headers=each)[0] for each in headers] == [200, 200]
    assert token("--list")[1].count("viewer    LIMS\n") == 2
    stored = b"".join(file.read_bytes() for file in plant.saved.parent.glob("*.tuyere*"))
    assert not any(line.strip().encode() in stored for line in made)
    assert token("--revoke", "LIMS") == (0, "")
    assert [service.call(LABS, role=None, headers=each)[0] for each in headers] == [401, 401]
    assert token("--revoke", "LIMS") == token("--name", "LIMS") == (2, "")
    assert token("--name", "two\nlines", "--role", "viewer") == (2, "")


@pytest.mark.skipif(sys.platform != "linux", reason="sets another process's file size limit")
def test_a_full_disk_refuses_a_result_and_loses_no_row(service, plant):
    drawn = stamp(plant, 13)
    posted, key = {"drawn": drawn.isoformat(), "value": 0.52}, {"Idempotency-Key": "full"}
    service.token("operator")
    with service.full_disk():
        status, refusal, _ = service.call(LABS, posted, headers=key)
        assert status == 507 and "disk is full" in refusal["error"]
        plant.append()
        wait_for(lambda: service.call("/health")[0] == 503)
        assert service.call("/api/qualities")[1][0]["time"] == stamp(plant, 0).isoformat()
    wait_for(lambda: service.call("/health")[0] == 200)
    assert results_at(service, drawn) == []
    assert service.call(LABS, posted, headers=key)[0] == 201
    assert results_at(service, drawn) == [0.52]
    saved = service.call("/api/qualities/lab/estimates?limit=1")[1]
    assert saved[0]["time"] == stamp(plant, 0).isoformat()


def test_a_result_survives_a_kill_and_its_repeat_acts_once(service, plant):
    drawn = stamp(plant, 17)
    first, key = {"drawn": drawn.isoformat(), "value": 0.41}, {"Idempotency-Key": "7"}
    status, lab, _ = service.call(LABS, first, headers=key)
    assert (status, lab["value"]) == (201, 0.41)
    assert service.call(LABS, first | {"value": 0.42}, headers=key)[0] == 201  # another command
    service.kill()
    service.start()
    assert results_at(service, drawn) == [0.42]
    assert service.call(LABS, first, headers=key)[:2] == (201, lab)
    assert results_at(service, drawn) == [0.42]
