"""The client against the server of `tuyere simulate`."""

import asyncio
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from asyncua import ua
from msgspec import structs
from numpy.testing import assert_array_equal

from support.opcua import Simulator, described, free_port, private_home  # noqa: F401
from support.sources import Listener, first_rows, source_after
from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Cancelled
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Tag
from tuyere.engine.demo.plants import simulate
from tuyere.engine.plant.opcua.browse import browse
from tuyere.engine.plant.opcua.certificates import own_identity
from tuyere.engine.plant.opcua.client import connected, security_options
from tuyere.engine.plant.opcua.first_history import server_history
from tuyere.engine.plant.opcua.history import HistoryQuery, HistoryReader
from tuyere.engine.project.config.connection import Connection
from tuyere.engine.project.config.node_mapping import match
from tuyere.engine.records import read_record

NOW = 2300
RECORD = simulate("polymer", labs=200)
RECORD.labs.value[[187, 188]] = RECORD.labs.value[186]
RECORD.values[2280:2285, 3] = np.nan


@pytest.fixture(scope="module")
def standing():
    with Simulator(RECORD, NOW) as simulator:
        yield simulator


def listen(server, known, zone="UTC", reading=None):
    return Listener(source_after(Connection(server, zone=zone), known, reading or ReadOptions()))


def assert_gave(listener, record, first, last):
    """Exactly the rows from `first` to `last`, and the results reported meanwhile."""
    rows, labs = slice(first, last + 1), record.labs
    assert_array_equal(listener.time, record.time[rows])
    assert_array_equal(listener.gathered("values"), record.values[rows])
    assert_array_equal(listener.gathered("grade"), record.grade[rows])
    labs = labs[(labs.arrived > record.time[first - 1]) & (labs.arrived <= record.time[last])]
    for name in ("drawn", "arrived", "value"):
        assert_array_equal(getattr(listener.labs, name), getattr(labs, name))


def test_browsing_finds_each_tag_by_name(standing):
    server = standing.described()
    catalogue = browse(server)
    assert catalogue.complete
    assert len(catalogue.variables) == 11
    found = match([name.upper() for name, _ in server.nodes], catalogue.variables)
    assert [variable.node for variable in found.values()] == [node for _, node in server.nodes]


def test_a_server_with_too_many_nodes_is_listed_in_part(standing, monkeypatch):
    monkeypatch.setattr("tuyere.engine.plant.opcua.browse.MOST_NODES", 1)
    assert not browse(standing.described()).complete


@pytest.mark.parametrize("known", [1700, 2236, 2248, NOW])
def test_a_restart_catches_up_with_equal_results_and_bad_values(standing, known):
    with listen(standing.described(), first_rows(RECORD, known)) as listener:
        listener.reach(RECORD.time[NOW])
    assert_gave(listener, RECORD, known, NOW)


def test_a_short_gap_is_filled_without_falling_behind(standing):
    with listen(standing.described(), first_rows(RECORD, NOW - 3)) as listener:
        batch = listener.until(lambda batch: len(batch.time))
    assert_array_equal(batch.time, RECORD.time[NOW - 3 : NOW + 1])
    assert not batch.behind


def test_history_comes_whole_through_its_pages_and_never_from_the_future(standing):
    async def read():
        async with connected(standing.described(), None) as client:
            query = HistoryQuery(ua.NodeId("Propylene feed", 2), RECORD.time[0], RECORD.time[-1])
            return [s.value for s in (await HistoryReader(client).read([query]))[query].samples]

    assert asyncio.run(read()) == RECORD.values[: NOW + 1, 0].tolist()


def test_a_record_without_a_zone_gets_the_plants_wall_time(standing):
    known = first_rows(RECORD, NOW - 20)
    labs = replace(known.labs, drawn=known.labs.drawn + 9 * 3600)
    known = replace(known, time=known.time + 9 * 3600, labs=labs)
    with listen(standing.described(), known, zone="Asia/Tokyo") as listener:
        listener.reach(RECORD.time[NOW] + 9 * 3600)
    assert_array_equal(listener.time - 9 * 3600, RECORD.time[NOW - 20 : NOW + 1])
    assert_array_equal(listener.labs.drawn - 9 * 3600, RECORD.labs.drawn[189:191])


def test_a_text_variable_raises_its_flags(standing):
    flags = (Tag("Grade = Raffia", kind="flag"), Tag(f"Grade = {RECORD.grade[NOW]}", kind="flag"))
    known = first_rows(RECORD, NOW)
    known = replace(known, plant=replace(known.plant, tags=flags))
    server = standing.described()
    with listen(structs.replace(server, nodes=(("Grade", server.grade_node),)), known) as listener:
        listener.reach(RECORD.time[NOW])
    assert listener.gathered("values").tolist() == [[0, 1]]


def test_a_first_history_is_the_plants_record(standing):
    record = server_history(standing.described(), "Europe/Berlin", 6, [RECORD.plant.delay]).record()
    rows = slice(NOW - 6 * 144 + 1, NOW + 1)
    assert record.plant == replace(RECORD.plant, clock=Clock(zone="Europe/Berlin"))
    assert_array_equal(record.time, RECORD.time[rows])
    assert_array_equal(record.values, RECORD.values[rows])
    assert_array_equal(record.grade, RECORD.grade[rows])
    labs = first_rows(RECORD, NOW + 1).labs
    assert_array_equal(record.labs.value, labs.value[labs.drawn >= record.time[0]])


def test_reading_history_can_be_cancelled_and_has_a_limit(standing):
    def cancel(done, doing):
        if done > 0:
            raise Cancelled

    with pytest.raises(Cancelled):
        server_history(standing.described(), "UTC", 15, [0], progress=cancel)
    with pytest.raises(InputError, match="fewer days"):
        server_history(structs.replace(standing.described(), step=1), "UTC", 3650, [0])


def test_the_simulator_is_secured_and_refuses_writes(standing):
    offer = security_options(standing.url)
    assert not offer.unsecured
    assert offer.certificate == own_identity("simulator").certificate

    async def write():
        async with connected(standing.described(), None) as client:
            node = client.get_node("ns=2;s=Reactor level")
            with pytest.raises(ua.uaerrors.BadUserAccessDenied):
                await node.write_value(0.0)
            return await node.read_value()

    assert asyncio.run(write()) == RECORD.values[NOW, 7]
    with pytest.raises(InputError, match="not the one that was trusted"):
        browse(structs.replace(standing.described(), fingerprint=""))
    with pytest.raises(InputError):
        browse(structs.replace(standing.described(), secure=False))


def test_a_stopped_server_is_a_problem_until_it_is_back_with_the_same_certificate(
    monkeypatch, tmp_path
):
    monkeypatch.setenv("TUYERE_HOME", str(tmp_path))
    monkeypatch.setattr("tuyere.engine.plant.opcua.source._RETRY_EVERY", 0.2)
    monkeypatch.setattr("tuyere.engine.plant.opcua.source._READ_EVERY", 0.01)
    with (
        Simulator(RECORD, 2240) as simulator,
        listen(simulator.described(), first_rows(RECORD, 2240)) as listener,
    ):
        for row in range(2240, 2262):  # two equal results come live, the third in the outage
            simulator.show(row)
            assert not listener.reach(RECORD.time[row]).problem
        simulator.stop()
        assert "No connection" in listener.until(lambda batch: batch.problem).problem
        simulator.start(NOW)
        assert not listener.reach(RECORD.time[NOW]).problem
        assert_gave(listener, RECORD, 2240, NOW)

        simulator.stop()
        own_identity("simulator", renew=True)
        simulator.start(NOW + 5)
        listener.until(lambda batch: "not the one that was trusted" in batch.problem)
        assert listener.time[-1] == RECORD.time[NOW]


def test_the_command_serves_on_from_the_history_that_it_writes(tmp_path):
    port, file = free_port(), tmp_path / "history.csv"
    arguments = f"simulate polymer --speed 6000 --port {port} --history".split()
    command = [sys.executable, "-c", "from tuyere.gui.app import main; main()", *arguments, file]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = [process.stderr.readline() for _ in range(4)]
            assert f"opc.tcp://127.0.0.1:{port}" in said[-1]
            fingerprint = "".join(said[1].partition(":")[2].split())
            tags = tuple(tag.name for tag in RECORD.plant.tags)
            known = read_record(str(file), ReadOptions(lab_delay="90min", inputs=tags))
            truth = simulate("polymer", labs=900, start=known.time[0])
            server = described(f"opc.tcp://127.0.0.1:{port}", fingerprint, truth)
            with listen(server, known) as listener:
                listener.until(lambda batch: len(listener.labs) >= 2 and not batch.behind)
        finally:
            process.kill()
    rows = len(known.time)
    assert known.plant.tags == truth.plant.tags
    assert_array_equal(known.values, truth.values[:rows])
    assert_gave(listener, truth, rows, rows + len(listener.time) - 1)
