"""Certificates, names and history paging, without a server."""

import asyncio
import os
import socket
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import keyring
import pytest
from asyncua import ua
from asyncua.common.utils import Buffer
from asyncua.server.internal_server import InternalServer
from asyncua.ua.ua_binary import struct_to_binary
from cryptography import x509

from support.opcua import private_home  # noqa: F401
from tuyere.engine.core.errors import InputError
from tuyere.engine.plant.opcua import certificates, history, secure_server
from tuyere.engine.plant.opcua import values as opc_values
from tuyere.engine.plant.opcua.certificates import Certificate, home, own_identity
from tuyere.engine.plant.opcua.passwords import store_password, stored_password
from tuyere.engine.plant.opcua.values import resolve, saved_name
from tuyere.engine.project.config.connection import OpcUa
from tuyere.engine.project.config.node_mapping import Variable, match


def test_our_certificate_is_kept_and_its_key_is_private():
    identity = own_identity("client")
    assert own_identity("client") == identity
    assert Certificate.parse(identity.file.read_bytes()) == identity.certificate
    assert not identity.warning()
    assert "PRIVATE" not in repr(identity)
    assert os.name == "nt" or (home() / "client.key").stat().st_mode & 0o077 == 0


def test_our_certificate_warns_before_its_end_and_is_renewed_after_it(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(certificates, "_LIFE_DAYS", 30)
        ageing = own_identity("server", renew=True)
        assert "expires on" in ageing.warning()
        assert own_identity("server") == ageing
        patch.setattr(certificates, "_LIFE_DAYS", 1e-9)
        expired = own_identity("server", renew=True)
    renewed = own_identity("server")
    assert renewed.certificate != expired.certificate
    assert not renewed.warning()
    assert renewed.file.read_bytes() == renewed.certificate.der


def test_our_servers_certificate_names_the_computers_addresses(monkeypatch):
    def network(*addresses):
        card = [
            SimpleNamespace(family=socket.AF_INET6 if ":" in a else socket.AF_INET, address=a)
            for a in ("127.0.0.1", "fe80::1%eth0", *addresses)
        ]
        monkeypatch.setattr(certificates.psutil, "net_if_addrs", lambda: {"eth0": card})

    def named(identity, kind):
        extensions = x509.load_der_x509_certificate(identity.certificate.der).extensions
        names = extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        return [str(name) for name in names.get_values_for_type(kind)]

    network("192.0.2.7", "2001:db8::7")
    monkeypatch.setenv("USERDNSDOMAIN", "PLANT.EXAMPLE")
    ours = own_identity("server", renew=True)
    assert named(ours, x509.IPAddress) == ["127.0.0.1", "192.0.2.7", "2001:db8::7"]
    assert f"{socket.gethostname()}.plant.example" in named(ours, x509.DNSName)
    assert named(own_identity("client"), x509.IPAddress) == ["127.0.0.1"]
    network("192.0.2.7", "192.0.2.8")
    assert not any(map(ours.address_warning, ("127.0.0.1", "0.0.0.0", "192.0.2.7")))
    assert "192.0.2.8" in ours.address_warning("192.0.2.8")
    network("192.0.2.9")
    assert "192.0.2.9" in ours.address_warning("0.0.0.0")
    assert own_identity("server") == ours


def test_of_a_chain_the_first_certificate_counts():
    first, second = own_identity("client").certificate, own_identity("server").certificate
    assert Certificate.parse(first.der + second.der) == first


@pytest.mark.parametrize("content", [b"", b"hello", b"-----BEGIN CERTIFICATE-----"])
def test_what_is_no_certificate_is_refused(content):
    with pytest.raises(InputError, match="not a certificate"):
        Certificate.parse(content)


def test_without_a_keyring_the_password_must_be_asked_for(monkeypatch):
    def absent(*entry):
        raise keyring.errors.NoKeyringError

    monkeypatch.setattr(keyring, "get_password", absent)
    monkeypatch.setattr(keyring, "set_password", absent)
    assert stored_password(OpcUa("", user="ann")) is None
    with pytest.raises(InputError, match="no keyring"):
        store_password(OpcUa("", user="ann"), "x")


@pytest.mark.parametrize("identifier", [7, 70_000, "FIC101.PV", "a;s=b", b"\x01\xff"])
def test_a_node_is_found_again_when_namespaces_are_renumbered(identifier):
    saved = saved_name(ua.NodeId(identifier, 2), ["ua", "app", "urn:a;b%3B", "other"])
    assert resolve(saved, ["ua", "app", "other", "urn:a;b%3B"]) == ua.NodeId(identifier, 3)


def test_names_match_whatever_their_spelling_but_never_nearly_or_ambiguously():
    paths = ["A/FIC101/PV", "A/FIC101/SP", "A/TI_101", "A/Level", "B/Level", "B/炉温"]
    variables = [Variable(f"ns=2;i={i}", tuple(path.split("/"))) for i, path in enumerate(paths)]
    names = ["fic101.pv", "FIC101", "TI-101", "TI102", "Level", "B.Level", "炉温", "%"]
    found = {name: "/".join(variable.path) for name, variable in match(names, variables).items()}
    assert found == {
        "fic101.pv": "A/FIC101/PV",
        "FIC101": "A/FIC101/PV",
        "TI-101": "A/TI_101",
        "B.Level": "B/Level",
        "炉温": "B/炉温",
    }


def read_history(answer, stated=0):
    """The stamps that are read from a server whose pages `answer(start, point)` makes."""

    async def send_request(request, timeout):
        asked = request.Parameters
        start = asked.HistoryReadDetails.StartTime.timestamp() - 1e9
        stamps, point = answer(start, asked.NodesToRead[0].ContinuationPoint)
        values = [
            ua.DataValue(1.0, SourceTimestamp=opc_values.moment(1e9 + abs(stamp)))
            for stamp in stamps
        ]
        for stamp, value in zip(stamps, values, strict=True):
            if stamp < 0:
                value.StatusCode = ua.StatusCode(ua.StatusCodes.BadBoundNotFound)
        result = ua.HistoryReadResult(ContinuationPoint=point, HistoryData=ua.HistoryData(values))
        return Buffer(struct_to_binary(ua.HistoryReadResponse(Results=[result])))

    client = Mock()
    client.uaclient.protocol.send_request = send_request
    client.get_node().read_value = AsyncMock(return_value=stated)
    query = history.HistoryQuery(ua.NodeId("Flow", 2), 1e9 + 1, 1e9 + 8)
    found = asyncio.run(history.HistoryReader(client).read([query]))[query]
    return [sample.stamp - 1e9 for sample in found.samples]


def test_a_server_that_stops_at_its_stated_limit_is_asked_for_the_rest():
    assert read_history(lambda start, point: (range(int(start), 8)[:2], None), 2) == [*range(1, 8)]


def test_history_paging_ends_and_loses_nothing_whatever_the_servers_habit(monkeypatch):
    monkeypatch.setattr(history, "_PAGE", 3)
    one_point = iter([([1, 2, 3], b"p"), ([4, 5, 6], b"p"), ([7], None)])
    empty_page = iter([([1], b"p"), ([], b"q"), ([2], None)])
    assert read_history(lambda start, point: ([1, 2], b"again")) == [1, 2]
    assert read_history(lambda start, point: ([], b"again")) == []
    assert read_history(lambda start, point: next(one_point)) == [1, 2, 3, 4, 5, 6, 7]
    assert read_history(lambda start, point: next(empty_page)) == [1, 2]
    assert read_history(lambda start, point: (range(int(start), 8)[:3], None)) == [*range(1, 8)]
    assert read_history(lambda start, point: ([-1, 5, 9], None)) == [5]


@pytest.mark.parametrize(
    ("kind", "moves"), [(InternalServer, True), (secure_server._GuardedServer, False)]
)
def test_on_our_servers_no_session_moves_to_another_channel(kind, moves):
    server = kind()
    session = server.create_session("client", external=True)
    assert (server.lookup_external_session(session.auth_token) is session) == moves
