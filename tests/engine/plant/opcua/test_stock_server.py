"""The client against a server that is not ours: status, stamps, no history, log-in, no security."""

from itertools import count

import numpy as np
import pytest
from msgspec import structs
from numpy.testing import assert_array_equal

from support.opcua import StockServer, free_port, private_home  # noqa: F401
from support.sources import Listener, source_after
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Labs, Plant, Record, Tag
from tuyere.engine.plant.opcua.browse import browse
from tuyere.engine.plant.opcua.client import security_options
from tuyere.engine.plant.opcua.first_history import server_history
from tuyere.engine.plant.opcua.passwords import needs_password, store_password
from tuyere.engine.plant.opcua.values import OpcValue
from tuyere.engine.project.config.connection import Connection, OpcUa

T = 1_700_000_040.0  # on a whole minute
NODES = (("Flow", "nsu=urn:stock;s=Flow"), ("Heat", "ns=2;s=Heat"))
DRAWN = T - np.array([1500.0, 900.0, 300.0])
KNOWN = Record(
    Plant((Tag("Flow"), Tag("Heat")), "Lab", delay=120.0),
    T - 60 * np.arange(30.0)[::-1],
    np.ones((30, 2)),
    Labs(DRAWN, DRAWN + 120, np.array([3.0, 4.0, 5.0])),
)


@pytest.fixture(scope="module")
def open_server():
    with StockServer(secure=False) as server:
        yield server


@pytest.fixture(scope="module")
def guarded():
    with StockServer(secure=True) as server:
        yield server


@pytest.fixture
def stock(open_server, monkeypatch):
    monkeypatch.setattr("tuyere.engine.plant.opcua.source._READ_EVERY", 0.01)
    open_server.set(T, Flow=1, Heat=1, Lab=(5, T - 180, "Good"))
    return open_server


def unsecured(stock):
    return OpcUa(stock.url, secure=False, nodes=NODES, lab_node="ns=2;s=Lab")


def listen(server, password=None, now=T, **reading):
    options = ReadOptions(**reading)
    return Listener(
        source_after(Connection(server), KNOWN, options, password, real_time=lambda: now)
    )


def test_only_a_good_value_is_used(stock):
    with listen(unsecured(stock)) as listener:
        for minute, status in enumerate(
            ("Good", "UncertainLastUsableValue", "BadSensorFailure"), 1
        ):
            now = T + 60 * minute
            stock.set(now, Flow=minute, Heat=(9, now, status))
            batch = listener.reach(now)
        assert batch.notice == "Heat is BadSensorFailure"
        stock.set(T + 240, Flow=(1, T + 240, "BadNoCommunication"))
        assert "no good tag" in listener.until(lambda batch: batch.problem).problem
    assert_array_equal(listener.gathered("values"), [[1, 9], [2, np.nan], [3, np.nan]])


def test_a_row_bears_the_source_time_unless_that_is_missing_or_in_the_future(stock):
    with listen(unsecured(stock)) as listener:
        stock.set(T + 100, Flow=(2, T + 65, "Good"))
        listener.reach(T + 65)
        stock.set(T + 130, Flow=(3, None, "Good"))
        listener.reach(T + 130)
        stock.set(T + 190, Flow=(4, T + 1e7, "Good"))
        listener.reach(T + 190)
    assert listener.gathered("values").tolist() == [[2, 1], [3, 1], [4, 1]]


def test_a_dead_value_from_a_clock_that_is_ahead_grows_old(stock):
    with listen(unsecured(stock)) as listener:
        stock.set(T + 60, Flow=(4, T + 400, "Good"))
        listener.reach(T + 60)
        for now in (T + 380, T + 420):  # before and after the server's clock has reached its stamp
            stock.set(now)
            old = f"{(now - T - 60) / 60:.1f}".removesuffix(".0") + " min old"
            listener.until(lambda batch, old=old: old in batch.problem)
    assert listener.time.tolist() == [T + 60]


def test_a_servers_clock_that_leaps_and_is_set_back_costs_no_row(stock):
    with listen(unsecured(stock)) as listener:
        stock.set(T + 5 * 3600, Flow=9, Heat=9)
        listener.until(lambda batch: "not yet used" in batch.notice)
        for now in (T + 60, T + 120):
            stock.set(now, Flow=2, Heat=3)
            assert "wrongly ahead" in listener.reach(now).notice
    assert listener.gathered("values").tolist() == [[2, 3], [2, 3]]


@pytest.mark.parametrize(
    ("text", "number"),
    [("<0.05", 0.05), (" 1,5 %", 1.5), ("1e3", 1000), ("Bad", np.nan), ("", np.nan)],
)
def test_text_from_a_server_is_read_as_a_files_cell_is(text, number):
    assert_array_equal(OpcValue(T, text).number, number)


def test_values_that_have_stopped_are_no_rows_and_a_problem(stock):
    stock.set(T + 7200)
    with listen(unsecured(stock)) as listener:
        assert "2 h old" in listener.until(lambda batch: batch.problem).problem
    assert not len(listener.time)


def test_a_server_that_is_hours_behind_the_history_points_to_the_zone(stock):
    stock.set(T - 7200, Flow=1, Heat=1)
    with listen(unsecured(stock)) as listener:
        assert "time zone" in listener.until(lambda batch: batch.problem).problem


def test_without_history_a_gap_stays_a_gap(stock):
    stock.set(T + 3600, Flow=2, Heat=3, Lab=(6, T + 3000, "Good"))
    with listen(unsecured(stock), now=T + 3600) as listener:
        listener.reach(T + 3600)
    assert listener.time.tolist() == [T + 3600]
    assert (listener.labs.drawn.tolist(), listener.labs.value.tolist()) == ([T + 2880], [6])
    with pytest.raises(InputError, match="keeps no history"):
        server_history(unsecured(stock), "UTC", 1, [60])


@pytest.mark.parametrize("restamps", [False, True])
def test_an_equal_result_counts_unless_every_scan_restamps_it(stock, restamps):
    with listen(unsecured(stock)) as listener:
        for minute in range(1, 16):
            now, lab = T + 60 * minute, {"Lab": 5 if minute < 4 else 7}
            stock.set(now, Flow=minute, **(lab if restamps or minute in (4, 14) else {}))
            listener.reach(now)
    assert listener.labs.arrived.tolist() == ([T + 240] if restamps else [T + 240, T + 840])


def test_a_lab_stamp_can_be_the_draw_time(stock):
    stock.set(T + 60, Flow=2, Lab=(8, T - 60, "Good"))
    with listen(unsecured(stock), lab_stamp="drawn") as listener:
        listener.reach(T + 60)
    assert (listener.labs.drawn.tolist(), listener.labs.arrived.tolist()) == ([T - 60], [T + 60])


def test_a_node_that_is_gone_is_missing_and_named(stock):
    stock.set(T + 60, Flow=2)
    nodes = (NODES[0], ("Heat", "nsu=urn:renamed;s=Heat"))
    with listen(structs.replace(unsecured(stock), nodes=nodes)) as listener:
        assert listener.reach(T + 60).notice == "Heat is BadNodeIdUnknown"
    assert_array_equal(listener.gathered("values"), [[2, np.nan]])


def test_an_unsecured_server_needs_the_choice_and_gets_no_password(stock):
    before = len(stock.log_ins)
    with pytest.raises(InputError, match="no signed and encrypted"):
        browse(OpcUa(stock.url))
    with pytest.raises(InputError, match="no password"):
        browse(structs.replace(unsecured(stock), user="ann"), "open sesame")
    assert len(stock.log_ins) == before


def test_a_password_is_given_or_kept_in_the_keyring_for_that_certificate_alone(guarded):
    server = OpcUa(guarded.url, guarded.identity.certificate.fingerprint, user="ann", nodes=NODES)
    assert needs_password(Connection(server))
    with pytest.raises(InputError, match=r"password of ann .* is needed"):
        browse(server)
    assert len(browse(server, "open sesame").variables) == 3
    store_password(server, "open sesame")
    assert not needs_password(Connection(server))
    assert len(browse(server).variables) == 3
    assert needs_password(Connection(structs.replace(server, fingerprint="0" * 64)))


def test_a_wrong_password_is_not_tried_again_and_again(guarded, monkeypatch):
    monkeypatch.setattr("tuyere.engine.plant.opcua.source._RETRY_EVERY", 0.0)
    server = OpcUa(guarded.url, guarded.identity.certificate.fingerprint, user="bo", nodes=NODES)
    with listen(server, "wrong") as listener:
        assert "refused the log-in" in listener.until(lambda batch: batch.problem).problem
        polls = count()
        listener.until(lambda batch: next(polls) == 30)
    assert guarded.log_ins.count("bo") == 1


@pytest.mark.parametrize(
    "url", ["", "127.0.0.1:1", "opc.tcp://127.0.0.1", "opc.tcp://127.0.0.1:x", "opc.tcp://[:1"]
)
def test_what_is_no_address_is_refused(url):
    with pytest.raises(InputError, match="not an OPC UA address"):
        security_options(url)


def test_a_password_in_the_address_is_refused_without_repeating_it(stock):
    with pytest.raises(InputError, match="not in the address") as refusal:
        security_options(stock.url.replace("//", "//ann:secret@"))
    assert "secret" not in str(refusal.value)
