import asyncio
import csv
import json
import socket
import subprocess
import sys
from contextlib import closing
from dataclasses import asdict, fields, replace

import numpy as np
import pytest
from asyncua import ua
from msgspec import structs

from support.forecasts import heading_for
from support.opcua import free_port, private_home  # noqa: F401
from support.sources import until, without_rows
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.record import Plant, Quality, Tag
from tuyere.engine.plant.opcua.browse import browse
from tuyere.engine.plant.opcua.certificates import own_identity, refused
from tuyere.engine.plant.opcua.client import connected, security_options
from tuyere.engine.plant.outputs.opening import Outputs
from tuyere.engine.plant.outputs.server import ServedEstimate
from tuyere.engine.project.config.connection import (
    Connection,
    CsvOutput,
    FollowFile,
    OpcUa,
    OpcUaOutput,
)

PLANT = Plant((Tag("Flow"),), "Silicon", "%")
NOON = 1_709_294_400.0  # 2024-03-01 12:00


def estimate(minute, value, status=0, reason=""):
    given = {
        "time": NOON + 60 * minute,
        "lower": value - 1,
        "upper": value + 1,
        "lab": np.nan,
        "status": status,
    }
    arrays = {f.name: np.array([given.get(f.name, value)]) for f in fields(Estimates)[:12]}
    return Estimates(**{**arrays, "reason": np.array([reason], dtype=object)})


def opened(known=None, stored=None, **outputs):
    connection = Connection(FollowFile("tags.csv"), zone="Asia/Tokyo", **outputs)
    return Outputs(connection, known or without_rows(PLANT), stored)


def silicon(estimates, stale=""):
    return {"Silicon": (estimates, stale, None)}


def lines(path, *columns):
    with path.open(encoding="utf-8", newline="") as file:
        return [tuple(row[name] for name in columns) for row in csv.DictReader(file)]


def test_the_csv_gets_each_estimate_and_is_bad_when_stale_or_stopped(tmp_path):
    path = tmp_path / "out.csv"
    for minute in (0, 1):  # the second run appends, under the same header
        output = opened(csv=CsvOutput(str(path)))
        output.publish(silicon(estimate(minute, 2.5, 1, '=Flow, "frozen"')))
        output.publish(silicon(None))
        output.publish(silicon(None, "No data"))
        output.publish(silicon(None, "No data"))
        output.close()
    run = [("Uncertain", '\'=Flow, "frozen"'), ("Bad", "No data"), ("Bad", "Tuyere has stopped")]
    assert lines(path, "status", "reason") == 2 * run
    assert lines(path, "time", "estimate", "lower", "upper")[3] == (
        ("2024-03-01T12:01:00", "2.5", "1.5", "3.5")
    )
    assert all(beat.endswith("+09:00") for (beat,) in lines(path, "heartbeat"))


def with_forecast(rows):
    return replace(rows, forecast=heading_for(rows, 4.0))


def test_the_csv_has_the_forecast_unless_the_row_is_bad(tmp_path):
    path = tmp_path / "out.csv"
    for minute in (0, 1):
        output = opened(csv=CsvOutput(str(path)))
        output.publish(silicon(with_forecast(estimate(minute, 2.5, status=2 * minute))))
        output.publish(silicon(None, "No data"))
        output.close()
    found = lines(path, "forecast_time", "forecast", "forecast_lower", "forecast_upper")
    assert found == [("2024-03-01T13:00:00", "4", "3", "5")] + [("",) * 4] * 5


def test_a_csv_that_was_begun_without_the_forecast_keeps_its_columns(tmp_path):
    path = tmp_path / "out.csv"
    path.write_text("time,estimate,lower,upper,lab,status,reason,heartbeat\n")
    output = opened(csv=CsvOutput(str(path)))
    assert not output.publish(silicon(with_forecast(estimate(0, 2.5))))
    output.close()
    assert lines(path, "estimate", "status") == [("2.5", "Good"), ("2.5", "Bad")]
    assert {line.count(",") for line in path.read_text().splitlines()} == {7}


def test_estimates_wait_while_the_csv_cannot_be_written(tmp_path):
    path = tmp_path / "share" / "out.csv"
    output = opened(csv=CsvOutput(str(path)))
    output.publish(silicon(estimate(0, 1.0)))
    assert "Cannot write" in until(lambda: output.publish(silicon(None)))
    output.publish(silicon(estimate(1, 2.0)))
    path.parent.mkdir()
    until(lambda: not output.publish(silicon(None)))
    with path.open("a") as file:
        file.write("torn")
    output.close()
    assert lines(path, "estimate") == [("1",), ("2",), (None,), ("2",)]


def test_a_file_that_holds_something_else_is_left_alone(tmp_path):
    path = tmp_path / "tags.csv"
    path.write_text("time,Flow\n")
    output = opened(csv=CsvOutput(str(path)))
    output.publish(silicon(estimate(0, 1.0)))
    assert "left alone" in until(lambda: output.publish(silicon(None)))
    output.close()
    assert path.read_text() == "time,Flow\n"


def answers(url):
    try:
        return security_options(url)
    except InputError:
        return None


@pytest.fixture(scope="module")
def served():
    trusted = (own_identity("client").certificate.fingerprint,)
    described = OpcUaOutput(port=free_port(), trusted=trusted)
    output = opened(server=described)
    offer = until(lambda: answers(described.url))
    assert not offer.unsecured
    yield output, OpcUa(described.url, own_identity("server").certificate.fingerprint)
    output.close()
    assert answers(described.url) is None


def shown(server):
    async def read():
        names = ("Estimate", "Lower", "Upper", "Status", "StatusText", "Reason", "Heartbeat")
        names += ("Forecast", "ForecastLower", "ForecastUpper", "ForecastAhead")
        async with connected(server, None) as client:
            nodes = [client.get_node(f"ns=2;s={name}") for name in names]
            return dict(zip(names, await client.read_attributes(nodes), strict=True))

    return asyncio.run(read())


def shown_once(server, name, value):
    return until(lambda: (now := shown(server))[name].Value.Value == value and now)


def test_the_server_shows_estimate_band_status_and_heartbeat(served):
    output, server = served
    assert shown(server)["Estimate"].StatusCode.is_bad()
    assert not output.publish(silicon(estimate(0, 2.5)))
    good = shown_once(server, "StatusText", "Good")
    assert [good[name].Value.Value for name in ("Lower", "Estimate", "Upper")] == [1.5, 2.5, 3.5]
    assert good["Estimate"].StatusCode.is_good()
    assert good["Estimate"].SourceTimestamp.isoformat() == "2024-03-01T03:00:00+00:00"
    assert good["Forecast"].StatusCode.is_bad()
    output.publish(silicon(with_forecast(estimate(1, 2.5, 1, "Flow frozen"))))
    shown_once(server, "ForecastAhead", 3600)
    doubted = shown_once(server, "Reason", "Flow frozen")
    assert [doubted[f"Forecast{end}"].Value.Value for end in ("Lower", "", "Upper")] == [3, 4, 5]
    assert all(doubted[name].StatusCode.is_uncertain() for name in ("Estimate", "Forecast"))
    output.publish(silicon(None, "No data"))
    stale = shown_once(server, "Status", 2)
    assert stale["Estimate"].StatusCode.is_bad()
    until(lambda: shown(server)["Forecast"].StatusCode.is_bad())
    beat = stale["Heartbeat"].Value.Value
    until(
        lambda: (
            output.publish(silicon(None, "No data"))
            or shown(server)["Heartbeat"].Value.Value > beat
        )
    )


def test_a_trusted_client_can_subscribe_but_not_write(served):
    output, server = served

    class Heard(list):
        def datachange_notification(self, node, value, data):
            self.append(value)

    async def use():
        async with connected(server, None) as client, asyncio.timeout(60):
            node, heard = client.get_node("ns=2;s=Estimate"), Heard()
            with pytest.raises(ua.uaerrors.BadUserAccessDenied):
                await node.write_value(99.0)
            await (await client.create_subscription(20, heard)).subscribe_data_change(node)
            output.publish(silicon(estimate(2, 7.25)))
            while 7.25 not in heard:
                await asyncio.sleep(0.02)
            return heard

    assert 99.0 not in asyncio.run(use())


def test_other_clients_are_refused_and_noted(served, monkeypatch):
    _, server = served
    stranger = own_identity("simulator")
    monkeypatch.setattr("tuyere.engine.plant.opcua.client.own_identity", lambda role: stranger)
    with pytest.raises(InputError, match="refused"):
        browse(server)
    assert refused() == (stranger.certificate,)
    with pytest.raises(InputError):
        browse(structs.replace(server, secure=False))


def test_a_port_in_use_is_trouble_that_stops_nothing():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        output = opened(server=OpcUaOutput(port=taken.getsockname()[1]))
        assert "port is in use" in until(lambda: output.publish(silicon(estimate(0, 1.0))))
        output.close()


def test_the_server_turns_bad_when_the_sensor_falls_silent_and_ends_with_it():
    script = (
        "import asyncio, json; from tuyere.engine.plant.opcua import output_server as out\n"
        "out._SILENCE = 0.2; asyncio.run(out._serve(*json.loads(input())))"
    )
    url, trusted = OpcUaOutput(port=free_port()).url, own_identity("client").certificate.fingerprint
    server = OpcUa(url, own_identity("server").certificate.fingerprint)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as child:
        setup = [url, [trusted], {"Silicon": "%"}]
        for line in (setup, {"Silicon": asdict(ServedEstimate(NOON, 1.0, 0.5, 1.5, 0, "", 7))}):
            print(json.dumps(line), file=child.stdin, flush=True)
            child.stdout.readline()
        silent = shown_once(server, "Reason", "Tuyere does not respond")
        child.stdin.close()
        assert child.wait(60) == 0
    assert silent["Estimate"].StatusCode.is_bad()
    assert silent["Heartbeat"].Value.Value == 7


TWO = replace(without_rows(PLANT), qualities=(Quality("Silicon", "%"), Quality("=S, total")))


def test_the_csv_names_each_quality_and_fills_in_what_each_lacks(tmp_path):
    path, (first, second) = tmp_path / "out.csv", TWO.names
    rows = Estimates.join([estimate(minute, minute) for minute in range(3)])
    output = opened(TWO, csv=CsvOutput(str(path)))
    output.publish({first: (rows[:2], "", None), second: (rows[:1], "It failed", None)})
    until(lambda: output.publish({}) or "It failed" in path.read_text())
    output.close()
    output = opened(TWO, lambda after, name: rows[rows.time > after], csv=CsvOutput(str(path)))
    until(lambda: output.publish({}) or path.read_text().count("had stopped") == 2)
    output.close()
    written = lines(path, "quality", "estimate", "status", "reason")
    for name in (first, f"'{second}"):
        assert [line[1] for line in written if line[::2] == (name, "Good")] == ["0", "1", "2"]
    assert [line[0] for line in written if line[3] == "It failed"] == [f"'{second}"]
    assert [line[1:] for line in written[-2:]] == [("2", "Bad", "Tuyere has stopped")] * 2


def test_the_server_has_a_folder_for_each_quality_and_one_can_be_bad_alone():
    described = OpcUaOutput(
        port=free_port(), trusted=(own_identity("client").certificate.fingerprint,)
    )
    server = OpcUa(described.url, own_identity("server").certificate.fingerprint)
    first, second = TWO.names

    async def read():
        async with connected(server, None) as client:
            names = f"{first}.Estimate", f"{first}.StatusText", f"{second}.Reason"
            return await client.read_values([client.get_node(f"ns=2;s={name}") for name in names])

    with closing(opened(TWO, server=described)) as output:
        output.publish({first: (estimate(0, 2.5), "", None), second: (None, "It failed", None)})
        until(lambda: answers(described.url))
        until(lambda: asyncio.run(read()) == [2.5, "Good", "It failed"])
        assert ("Tuyere", second, "Upper") in [v.path for v in browse(server).variables]
