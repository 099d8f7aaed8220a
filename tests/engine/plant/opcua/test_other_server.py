"""The client against node-opcua, over a signed and encrypted connection."""

import time
from contextlib import closing
from itertools import count

import numpy as np
import pytest
from msgspec import structs
from numpy.testing import assert_array_equal

from support.node_opcua import NodeServer
from support.opcua import private_home  # noqa: F401
from support.sources import Listener, source_after
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Labs, Plant, Record, Tag
from tuyere.engine.plant.opcua import browse as browsing
from tuyere.engine.plant.opcua import gap_history, history, present, source
from tuyere.engine.plant.opcua.browse import browse
from tuyere.engine.plant.opcua.certificates import own_identity
from tuyere.engine.plant.opcua.client import security_options
from tuyere.engine.plant.opcua.first_history import server_history
from tuyere.engine.project.config.connection import Connection, OpcUa

TAGS = ("Flow", "Heat", "Setpoint")
ROWS, KNOWN, NOW = 64, 20, 59  # the sensor has the first rows, and the server is at row NOW
VALUES = np.column_stack([np.arange(ROWS), 100 + np.arange(ROWS), np.arange(ROWS) // 35 + 0.5])
VALUES[30:32, 1] = np.nan
LAB_ROWS = np.arange(5, ROWS, 10)
_SPACES = count()


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with closing(NodeServer(tmp_path_factory.mktemp("node"))) as server:
        server.do("start")
        server.do("trust", str(own_identity("client").file))
        server.fingerprint = security_options(server.url).certificate.fingerprint
        yield server


class ServedPlant:
    """VALUES in a namespace of their own, a row a minute up to the present, logged on change."""

    def __init__(self, node):
        self.node, self.uri = node, f"urn:plant:{next(_SPACES)}"
        self.time = 60.0 * (time.time() // 60 - np.arange(ROWS)[::-1])
        self.server = OpcUa(
            node.url,
            node.fingerprint,
            nodes=tuple((name, self.named(name)) for name in TAGS),
            lab_node=self.named("Lab"),
        )

    def named(self, name):
        return f"nsu={self.uri};s={name}"

    def write(self, first, last):
        samples = {name: [] for name in (*TAGS, "Lab")}
        for row in range(first, last + 1):
            for column, name in enumerate(TAGS):
                if np.isnan(value := VALUES[row, column]):
                    samples[name].append((self.time[row], 0, "BadSensorFailure"))
                elif not row or value != VALUES[row - 1, column]:
                    samples[name].append((self.time[row], value, "Good"))
            if row in LAB_ROWS:
                samples["Lab"].append((self.time[row], row / 10, "Good"))
        self.node.do("write", {"uri": self.uri, "samples": samples})

    def listen(self, known=KNOWN):
        drawn = self.time[rows := LAB_ROWS[np.less(LAB_ROWS, known)]]
        plant = Plant(tuple(map(Tag, TAGS)), "Lab")
        record = Record(plant, self.time[:known], VALUES[:known], Labs(drawn, drawn, rows / 10))
        # A row after a gap is used at once only if it agrees with the computer's clock.
        now = self.time[NOW]
        return Listener(
            source_after(Connection(self.server), record, ReadOptions(), real_time=lambda: now)
        )

    def assert_gave(self, listener, rows):
        assert_array_equal(listener.time, self.time[rows])
        assert_array_equal(listener.gathered("values"), VALUES[rows])
        assert_array_equal(listener.labs.value, np.intersect1d(LAB_ROWS, rows) / 10)


@pytest.fixture
def plant(node, monkeypatch):
    monkeypatch.setattr(source, "_READ_EVERY", 0.02)
    monkeypatch.setattr(source, "_RETRY_EVERY", 0.2)
    monkeypatch.setattr(history, "_RETRY_AFTER", (0.0, 0.0))
    monkeypatch.setattr(browsing, "_RETRY_AFTER", 0.0)
    node.do("habits", {})
    served = ServedPlant(node)
    served.write(0, NOW)
    return served


def wait_for_reads(listener, node):
    """Poll until the source has read every node once more."""
    goal = node.do("counts")["reads"] + 10
    listener.until(lambda batch: node.do("counts")["reads"] >= goal)


def test_live_values_come_with_their_status_within_the_stated_limit(plant, node):
    with plant.listen(known=NOW) as listener:
        assert not listener.reach(plant.time[NOW]).notice
        samples = {
            "Flow": [(plant.time[NOW + 1], 1.5, "GoodLocalOverride")],
            "Heat": [(plant.time[NOW + 1], 2.5, "UncertainLastUsableValue")],
        }
        node.do("write", {"uri": plant.uri, "samples": samples})
        assert listener.reach(plant.time[NOW + 1]).notice == "Heat is UncertainLastUsableValue"
    assert_array_equal(listener.gathered("values"), [VALUES[NOW], [1.5, np.nan, 1.5]])
    assert node.do("counts")["widestRead"] == 2


def test_a_limit_that_is_not_stated_is_found(plant, node, monkeypatch):
    async def unstated(client, capability, most):
        return most

    monkeypatch.setattr(present, "stated_limit", unstated)
    with plant.listen(known=NOW) as listener:
        listener.reach(plant.time[NOW])
    assert_array_equal(listener.gathered("values"), [VALUES[NOW]])
    assert node.do("counts")["widestRead"] == 4


def test_a_device_is_not_read_at_every_poll(plant, node):
    node.do("device", {"uri": plant.uri, "name": "Meter"})
    plant.server = structs.replace(plant.server, lab_node=plant.named("Meter"))
    with plant.listen(known=NOW) as listener:
        listener.until(lambda batch: node.do("counts")["reads"] >= 40)
    assert listener.labs.value.tolist() == [7]
    assert node.do("counts")["device"] <= 3  # of over ten polls


def test_each_side_must_trust_the_other(plant, node, tmp_path, monkeypatch):
    assert not security_options(node.url).unsecured
    with pytest.raises(InputError, match="not the one that was trusted"):
        browse(structs.replace(plant.server, fingerprint="0" * 64))
    monkeypatch.setenv("TUYERE_HOME", str(tmp_path))
    ours = own_identity("client").file
    with plant.listen(known=NOW) as listener:
        problem = listener.until(lambda batch: batch.problem).problem
        assert "Tuyere's certificate" in problem and problem.endswith(f"trust {ours}")
        node.do("trust", str(ours))
        listener.reach(plant.time[NOW])


@pytest.mark.parametrize(
    "habits",
    [
        {},
        {"sourceStampsOnly": True},
        {"sourceStampsOnly": True, "noBounds": True},
        {"heatFailures": 2},
    ],
    ids=str,
)
def test_a_gap_is_filled_from_paged_history(plant, node, habits, monkeypatch):
    monkeypatch.setattr(history, "_PAGE", 16)
    node.do("habits", habits)
    with plant.listen() as listener:
        assert not listener.reach(plant.time[NOW]).notice
    plant.assert_gave(listener, np.arange(KNOWN, NOW + 1))


def test_history_that_goes_on_failing_is_named(plant, node):
    node.do("habits", {"heatFailures": 1000})
    with plant.listen() as listener:
        notice = listener.reach(plant.time[NOW]).notice
    first, last = (time.strftime("%H:%M", time.gmtime(t)) for t in plant.time[[KNOWN - 1, NOW - 1]])
    assert first in notice and last in notice and "Heat (BadResourceUnavailable)" in notice
    assert_array_equal(listener.gathered("values")[:, 0], VALUES[KNOWN : NOW + 1, 0])
    assert np.isnan(listener.gathered("values")[:-1, 1]).all()
    with pytest.raises(InputError, match="failed to give the history of Heat"):
        server_history(plant.server, "UTC", 1 / 24, [0])


def test_values_that_come_during_a_slow_history_read_need_no_second_one(plant, node, monkeypatch):
    monkeypatch.setattr(gap_history, "_AT_A_TIME", 0.02)
    node.do("habits", {"historyHangs": True})
    with plant.listen() as listener:
        for row in range(NOW + 1, NOW + 4):
            wait_for_reads(listener, node)
            plant.write(row, row)
        wait_for_reads(listener, node)
        assert not len(listener.time)
        node.do("habits", {})
        listener.reach(plant.time[NOW + 3])
    plant.assert_gave(listener, np.arange(KNOWN, NOW + 4))
    assert node.do("counts")["history"] <= 8  # four nodes, and a look back for each tag


def test_history_that_is_too_slow_is_given_up_for_the_live_values(plant, node, monkeypatch):
    monkeypatch.setattr(gap_history, "_AT_A_TIME", 0.02)
    monkeypatch.setattr(gap_history, "_PATIENCE", 0.2)
    node.do("habits", {"historyHangs": True})
    with plant.listen() as listener:
        assert "(too slow)" in listener.reach(plant.time[NOW]).notice
        plant.write(NOW + 1, NOW + 3)
        listener.reach(plant.time[NOW + 3])
    assert_array_equal(listener.gathered("values")[[0, -1]], VALUES[[NOW, NOW + 3]])
    assert listener.labs.value.tolist() == [5.5]
    assert node.do("counts")["history"] == 1


def test_history_that_breaks_each_connection_does_not_keep_live_values_away(plant, node):
    node.do("habits", {"historyCutsOff": True})
    with plant.listen() as listener:
        assert "gave no history" in listener.reach(plant.time[NOW]).notice
    assert_array_equal(listener.gathered("values"), [VALUES[NOW]])
    assert node.do("counts")["history"] == 3


def test_a_first_history_is_the_plants_record(plant):
    record = server_history(plant.server, "UTC", 50 / 1440, [0]).record()
    rows = np.flatnonzero(np.isin(plant.time, record.time))
    assert_array_equal(rows, np.arange(rows[0], NOW + 1))
    assert 14 <= rows[0] <= 16
    assert_array_equal(record.values, VALUES[rows])
    assert_array_equal(record.labs.value, np.intersect1d(LAB_ROWS, rows) / 10)


def test_browsing_goes_through_pages_and_names_a_folder_that_fails(plant, node, monkeypatch):
    monkeypatch.setattr(browsing, "_PAGE", 7)
    node.do("racks", {"uri": plant.uri, "racks": 5, "points": 20})

    def listed(failures):
        node.do("habits", {"rackFailures": failures})
        catalogue = browse(plant.server)
        points = {v.node for v in catalogue.variables if v.path[0].startswith("Rack")}
        return points, catalogue.unlisted

    racks = [{plant.named(f"AI{rack}.{point}") for point in range(20)} for rack in range(5)]
    assert listed(failures=1) == (set.union(*racks), ())
    assert listed(failures=2) == (set.union(*racks) - racks[1], ("Rack 1",))


def test_after_a_restart_a_late_namespace_is_found_and_the_gap_filled(plant, node):
    with plant.listen() as listener:
        listener.reach(plant.time[NOW])
        node.do("stop")
        listener.until(lambda batch: "No connection" in batch.problem)
        node.do("start")
        listener.until(lambda batch: "Flow is BadNodeIdUnknown" in batch.problem)
        plant.write(0, NOW + 4)  # the namespace now has another index
        assert not listener.reach(plant.time[NOW + 4]).problem
    plant.assert_gave(listener, np.arange(KNOWN, NOW + 5))
