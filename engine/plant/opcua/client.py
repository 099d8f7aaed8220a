"""Connect to a server: signed, encrypted and pinned unless the user has chosen otherwise."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, TypeVar
from urllib.parse import urlparse

from asyncua import ua
from asyncua.client.client import Client
from asyncua.crypto import security_policies as policies
from asyncua.crypto.uacrypto import CertProperties
from asyncua.ua.uaerrors import UaError, UaStatusCodeError

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.core.threads import CANCEL_TIME, CLOSING_TIME
from tuyere.engine.plant.opcua.certificates import Certificate, ServerSecurityOptions, own_identity
from tuyere.engine.plant.opcua.passwords import stored_password
from tuyere.engine.project.config.connection import OpcUa

T = TypeVar("T")

_TIMEOUT = 10.0  # seconds for one request: a historian under load takes several
_POLICIES = (  # best first; those built on SHA-1 are deprecated and left out
    policies.SecurityPolicyAes256Sha256RsaPss,
    policies.SecurityPolicyAes128Sha256RsaOaep,
    policies.SecurityPolicyBasic256Sha256,
)
_LOG_IN_REFUSED = ("BadUserAccessDenied", "BadIdentityTokenInvalid", "BadIdentityTokenRejected")


class LogInRefusedError(InputError):
    """The server did not accept our user, password or certificate."""


def security_options(url: str, progress: Progress = silent) -> ServerSecurityOptions:
    """What the server at `url` offers, before anything is trusted."""
    return run_client(url, _offer(url), lambda: progress(0.0, f"Calling {url}"))[0]


def run_client(url: str, work: Coroutine[Any, Any, T], check: Callable[[], None]) -> T:
    """Do `work` with the server at `url`, as `watched` and `explained` do."""
    with explained(url):
        return asyncio.run(watched(work, check))


async def watched(work: Coroutine[Any, Any, T], check: Callable[[], None]) -> T:
    """Do `work`, calling `check` all the while, which stops it by raising."""
    task = asyncio.create_task(work)
    try:
        while not task.done():
            check()
            await asyncio.wait([task], timeout=CANCEL_TIME)
    finally:
        task.cancel()
        await asyncio.wait([task])
    return task.result()


@asynccontextmanager
async def connected(server: OpcUa, password: str | None) -> AsyncIterator[Client]:
    """A session on `server`. Without a `password`, its user's is taken from the keyring."""
    client = await _prepare(server, password)
    try:
        await _log_in(client, server)
        yield client
    finally:
        with suppress(TimeoutError):  # a lost server does not answer the goodbye
            await asyncio.wait_for(client.disconnect(), CLOSING_TIME / 2)
        client.disconnect_socket()


@contextmanager
def explained(url: str) -> Iterator[None]:
    """Turn whatever the network or the server does wrong into an InputError."""
    try:
        yield
    except UaStatusCodeError as error:
        name = ua.StatusCode(error.code).name
        if name in _LOG_IN_REFUSED:
            raise LogInRefusedError(
                f"{url} refused the log-in ({name}). Check the user and password, "
                "and that the server trusts Tuyere's certificate"
            ) from error
        if name.startswith(("BadCertificate", "BadSecurityChecks")):
            raise _not_trusted(f"{url} refused Tuyere's certificate ({name})") from error
        raise InputError(f"{url} answered {name}") from error
    except (OSError, UaError) as error:
        reason = f" ({error})" if isinstance(error, UaError) else ""
        raise InputError(f"No connection to {url}{reason}") from error


def check_address(url: str) -> None:
    """InputError unless `url` is an OPC UA address with no log-in in it."""
    if "@" in url:
        raise InputError("Give the user and password on their own, not in the address.")
    with suppress(ValueError):
        parts = urlparse(url)
        if parts.scheme == "opc.tcp" and parts.hostname and parts.port:
            parts.hostname.encode("idna")
            return
    raise InputError(f"{url!r} is not an OPC UA address. Write it as opc.tcp://host:4840.")


async def _log_in(client: Client, server: OpcUa) -> None:
    try:
        await client.connect()
    except (AssertionError, ConnectionError) as error:  # asyncua asserts that the channel opened
        if not server.secure or isinstance(error, ConnectionRefusedError):
            raise ConnectionError from error
        # It has only just listed its endpoints, so it is running and within reach.
        raise _not_trusted(
            f"{server.url} closed the secure connection, "
            "as servers do that do not trust Tuyere's certificate"
        ) from error


def _not_trusted(what_happened: str) -> InputError:
    return InputError(
        f"{what_happened}. Have its administrator trust {own_identity('client').file}"
    )


def _client(url: str) -> Client:
    check_address(url)
    # Our own reads notice a dead server; the library's watchdog would also drop a slow one.
    client = Client(url, timeout=_TIMEOUT, watchdog_intervall=3600)
    client.name = client.description = "Tuyere"
    client.product_uri = "urn:tuyere"
    client.session_timeout = 60_000  # so that sessions lost with the network do not pile up
    return client


async def _offer(url: str) -> tuple[ServerSecurityOptions, type[policies.SecurityPolicy] | None]:
    """The server's options, and the best policy among them."""
    endpoints = await _client(url).connect_and_get_server_endpoints()
    name = (endpoints[0].Server.ApplicationName.Text or url) if endpoints else url
    unsecured = any(end.SecurityMode == ua.MessageSecurityMode.None_ for end in endpoints)
    for policy in _POLICIES:
        for end in endpoints:
            encrypted = end.SecurityMode == ua.MessageSecurityMode.SignAndEncrypt
            if encrypted and end.SecurityPolicyUri == policy.URI and end.ServerCertificate:
                certificate = Certificate.parse(end.ServerCertificate)
                return ServerSecurityOptions(name, certificate, unsecured), policy
    return ServerSecurityOptions(name, None, unsecured), None


async def _prepare(server: OpcUa, password: str | None) -> Client:
    client = _client(server.url)
    if not server.secure:
        if server.user:
            raise InputError("Tuyere sends no password over an unsecured connection")
        return client
    offer, policy = await _offer(server.url)
    if offer.certificate is None or policy is None:
        raise InputError(f"{server.url} offers no signed and encrypted connection")
    if offer.certificate.fingerprint != server.fingerprint:
        raise InputError(
            f"The certificate of {server.url} is not the one that was trusted. "
            "Confirm the new one with the server's administrator, then trust it in the connection"
        )
    identity = own_identity("client")
    client.application_uri = identity.uri
    await client.set_security(
        policy,
        identity.certificate.der,
        CertProperties(identity.key, "pem"),
        server_certificate=offer.certificate.der,
    )
    if server.user:
        password = stored_password(server) if password is None else password
        if password is None:
            raise InputError(f"The password of {server.user} at {server.url} is needed")
        client.set_user(server.user)
        client.set_password(password)
    return client
