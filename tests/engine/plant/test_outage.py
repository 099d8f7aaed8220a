import subprocess
from contextlib import ExitStack, closing, contextmanager

import numpy as np
from msgspec import structs

from support.live import go_live, step_until
from support.opcua import free_port
from support.paths import TUYERE
from tuyere.engine.core.estimates import Status
from tuyere.engine.plant.opcua.browse import browse
from tuyere.engine.plant.opcua.client import security_options
from tuyere.engine.plant.opcua.first_history import server_history
from tuyere.engine.project.config.alarms import AlarmType
from tuyere.engine.project.config.connection import Connection, OpcUa
from tuyere.engine.sensor.sensor import predict
from tuyere.engine.settings import Settings


@contextmanager
def simulator(port):
    """The demo furnace, at four rows a second. It ends by a kill."""
    command = [TUYERE, "simulate", "--port", str(port), "--speed", "2400"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("opc.tcp://" in line for line in process.stderr)
            yield
        finally:
            process.kill()


def on_server(url, path):
    server = OpcUa(url, security_options(url).certificate.fingerprint)
    nodes = {variable.name: variable.node for variable in browse(server).variables}
    server = structs.replace(server, lab_node=nodes.pop("Silicon"), nodes=tuple(nodes.items()))
    record = server_history(server, "Europe/Berlin", days=4, delays=[3600]).record()
    connection = Connection(server, zone="Europe/Berlin")
    return go_live(path, record, Settings(model="pls"), connection)


def test_a_stopped_server_makes_the_status_bad_and_its_return_mends_it(tmp_path, monkeypatch):
    monkeypatch.setenv("TUYERE_HOME", str(tmp_path))
    port = free_port()
    with ExitStack() as stack:
        with simulator(port):
            session = on_server(f"opc.tcp://127.0.0.1:{port}", tmp_path / "s.tuyere")
            stack.enter_context(closing(session))
            step_until(session, lambda s: s.fresh and s.status != Status.BAD)
        down = step_until(session, lambda s: s.stale)
        assert (down.status, "No data since" in down.reason) == (Status.BAD, True)
        step_until(session, lambda s: any(a.kind is AlarmType.STALE and a.active for a in s.alarms))
        with simulator(port):
            back = step_until(session, lambda s: s.fresh and s.status != Status.BAD)
        assert not any(alarm.kind is AlarmType.STALE and alarm.active for alarm in back.alarms)
        assert back.last_lab.drawn > down.last_lab.drawn
        record, shown = session.sensor().record(), session.sensor().shown().estimates
        offline = predict(record, session.sensor().settings_for_record())
    np.testing.assert_array_equal(np.unique(np.diff(record.time)), [600])
    assert np.isfinite(record.values).all(axis=1).mean() > 0.95
    expected = offline.estimate[np.isin(offline.time, shown.time)]
    np.testing.assert_allclose(shown.estimate, expected, atol=1e-6 * record.labs.value.std())
