"""OPC UA servers on 127.0.0.1 for the tests, with certificates and passwords kept apart."""

import asyncio
import socket
import threading

import keyring
import pytest
from asyncua import Server, ua
from asyncua.crypto.permission_rules import User, UserRole

from support.sources import PATIENCE
from tuyere.engine.core.record import PlantData
from tuyere.engine.plant.opcua.certificates import own_identity
from tuyere.engine.plant.opcua.simulator import NAMESPACE, PlantServer
from tuyere.engine.plant.opcua.values import moment
from tuyere.engine.project.config.connection import OpcUa


@pytest.fixture(scope="module", autouse=True)
def private_home(tmp_path_factory):
    """Certificates in a temporary folder, and a keyring that is the dictionary given."""
    vault = {}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TUYERE_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setattr(keyring, "get_password", lambda *key: vault.get(key))
        patch.setattr(keyring, "set_password", lambda *entry: vault.update({entry[:2]: entry[2]}))
        yield vault


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Background:
    """An event loop on a thread of its own, whose server is stopped on leaving."""

    def __init__(self):
        self.port = free_port()
        self.url = f"opc.tcp://127.0.0.1:{self.port}"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def do(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()
        self.do(self._loop.shutdown_default_executor())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()


class Simulator(Background):
    """The server of `tuyere simulate`, with its clock moved by hand to a row of `record`."""

    def __init__(self, record, row):
        super().__init__()
        self.data = record if isinstance(record, PlantData) else PlantData.of(record)
        self.record = record
        self.start(row)

    def start(self, row):
        self.server = PlantServer("Test plant", self.data, self.port)
        self.do(self.server.open(self.record.time[row]))

    def show(self, row):
        self.do(self.server.show(self.record.time[row]))

    def stop(self):
        self.do(self.server.close())

    def described(self):
        return described(self.url, self.server.identity.certificate.fingerprint, self.data)


def described(url, fingerprint, data):
    """A simulator with all of its variables mapped."""
    data = data if isinstance(data, PlantData) else PlantData.of(data)
    node = f"nsu={NAMESPACE};s={{}}".format
    return OpcUa(
        url,
        fingerprint,
        nodes=tuple((tag.name, node(tag.name)) for tag in data.tags.tags),
        lab_node=node(data.names[0]),
        lab_nodes=tuple((name, node(name)) for name in data.names[1:]),
        grade_node="" if data.grade is None else node("Grade"),
    )


class StockServer(Background):
    """asyncua's own server, with no history: Flow, Heat and Lab, and a user with a password.

    Its clock is set by hand. Without `secure` it offers no security at all.
    """

    def __init__(self, secure):
        super().__init__()
        self.log_ins = []
        self.identity = own_identity("simulator")
        self.do(self._start(secure))

    def get_user(self, iserver, username=None, password=None, certificate=None):
        self.log_ins.append(username)
        return User(UserRole.User) if username is None or password == "open sesame" else None

    async def _start(self, secure):
        self.server = server = Server(user_manager=self)
        await server.init()
        server.set_endpoint(self.url)
        server.disable_clock()
        policy = ua.SecurityPolicyType.NoSecurity
        if secure:
            policy = ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt
            await server.load_certificate(self.identity.certificate.der, "der")
            await server.load_private_key(self.identity.key, format="pem")
        server.set_security_policy([policy])
        space = await server.register_namespace("urn:stock")
        unit = await server.nodes.objects.add_object(space, "Unit <b>1</b>")
        for name in ("Flow", "Heat", "Lab"):
            await unit.add_variable(ua.NodeId(name, space), name, 0.0)
        await server.start()

    def set(self, now, **samples):
        """Each sample is a value stamped `now`, or (value, source time, status)."""

        async def write():
            await self.server.iserver.current_time_node.write_value(moment(now))
            for name, sample in samples.items():
                value, stamp, status = (
                    sample if isinstance(sample, tuple) else (sample, now, "Good")
                )
                code = ua.StatusCode(getattr(ua.StatusCodes, status))
                data = ua.DataValue(float(value), code, stamp and moment(stamp), moment(now))
                await self.server.write_attribute_value(ua.NodeId(name, 2), data)

        self.do(write())

    def stop(self):
        self.do(self.server.stop())
