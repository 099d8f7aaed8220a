"""The service: where it listens, whether with TLS, and its life from start to stop."""

import asyncio
import logging
import os
import socket
import ssl
from collections.abc import Callable
from contextlib import AsyncExitStack, closing, suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from ipaddress import ip_address
from pathlib import Path

from aiohttp import web
from aiohttp.http import HttpProcessingError
from aiohttp.typedefs import Handler as RequestHandler
from aiohttp.typedefs import Middleware
from yarl import URL

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Cancelled, Progress
from tuyere.engine.service.admission import Admission, json_response
from tuyere.engine.service.handler import Handler
from tuyere.engine.service.json_calls import JsonCalls
from tuyere.engine.service.project_thread import ProjectThread
from tuyere.engine.service.window_calls import WindowCalls

DEFAULT_PORT = 4850
_IDLE = 20.0  # seconds after which a connection that sends no whole request is closed
_STOP_CHECK = 0.1  # seconds between looks for a request to stop
_LAST_REQUESTS = 2.0  # seconds that requests under way are given when the service stops

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listener:
    """A bound socket. With `tls`, windows pin the `fingerprint` and scripts trust `pem`."""

    socket: socket.socket
    url: str
    tls: ssl.SSLContext | None = None
    fingerprint: str = ""
    pem: Path | None = None

    def close(self) -> None:
        self.socket.close()


def is_loopback(host: str) -> bool:
    """Whether only this computer can be meant."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def parse_address(text: str) -> tuple[str, int]:
    """`HOST:PORT`, `HOST` or `PORT`. A host that is left out is loopback."""
    try:
        url = URL(
            f"//127.0.0.1:{text.lstrip(':')}" if text.lstrip(":").isdecimal() else f"//{text}"
        )
        host, port = url.host, url.explicit_port
    except ValueError:
        host = None
    if not host or url.path not in ("", "/"):
        raise InputError(f"{text!r} is not an address. Give it like 127.0.0.1:{DEFAULT_PORT}.")
    return host, DEFAULT_PORT if port is None else port


def listen(address: str, tls: bool = False, certificate: Path | None = None) -> Listener:
    """Any address but loopback means TLS, with our own certificate unless another is given."""
    host, port = parse_address(address)
    secured = _tls(certificate) if tls or certificate or not is_loopback(host) else None
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        bound = socket.create_server(
            ("127.0.0.1" if host == "localhost" else host, port), family=family
        )
    except OSError as error:
        cause = (
            error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        )
        raise InputError(f"Cannot listen on {address}: {cause}. Try --listen HOST:PORT.") from None
    name = socket.gethostname() if host in ("0.0.0.0", "::") else host
    url = URL.build(scheme="https" if secured else "http", host=name, port=bound.getsockname()[1])
    return Listener(bound, str(url), *secured or ())


def _tls(given: Path | None) -> tuple[ssl.SSLContext, str, Path]:
    from tuyere.engine.plant.opcua.certificates import Certificate, own_identity

    if given is None:
        identity = own_identity("service")
        with_key, pem = identity.file.with_suffix(".key"), identity.file.with_suffix(".pem")
        pem.write_text(ssl.DER_cert_to_PEM_cert(identity.certificate.der), encoding="ascii")
        if warning := identity.warning():
            _log.warning(warning)
    else:
        with_key = pem = given
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(with_key, password="")
    except OSError:
        words = f"{with_key} must be a PEM file with a certificate and its unencrypted key."
        raise InputError(words) from None
    return context, Certificate.parse(pem.read_bytes()).fingerprint, pem


async def serve(
    path: Path,
    opener: Callable[[Progress], Handler],
    listener: Listener,
    ready: Callable[[Handler], object],
    stopped: Callable[[], bool],
) -> None:
    """Open the project at `path`, and run it until it is `stopped` or an engineer stops it.

    While it opens, /health says that it is starting and other requests wait.
    """

    def unless_stopped(done: float, doing: str) -> None:
        if stopped():
            raise Cancelled

    stop, opened = asyncio.Event(), asyncio.Event()
    async with AsyncExitStack() as stack:
        stack.enter_context(suppress(Cancelled))
        project = stack.enter_context(closing(ProjectThread()))
        admission = stack.enter_context(closing(Admission(path)))
        windows = WindowCalls(project, admission, stop)
        app = web.Application(middlewares=[_held_until(opened), admission.check])
        app.add_routes([*JsonCalls(project).routes(), *windows.routes()])
        runner = web.AppRunner(
            app,
            logger=_log,
            access_log=None,
            auto_decompress=False,
            keepalive_timeout=_IDLE,
            shutdown_timeout=_LAST_REQUESTS,
        )
        await runner.setup()
        tasks: list[asyncio.Task[None]] = []
        stack.callback(lambda: [task.cancel() for task in tasks])
        stack.push_async_callback(runner.cleanup)
        stack.callback(stop.set)
        await web.SockSite(runner, listener.socket, ssl_context=listener.tls).start()
        await project.open(partial(opener, unless_stopped))
        await admission.holders()  # its file is opened now, so that a fault stops the start
        tasks += map(asyncio.create_task, (project.keep_stepping(), windows.watch_tokens()))
        opened.set()
        _log.info("Serving %s on %s", path, listener.url)
        ready(project.handler)
        while not (stop.is_set() or stopped()):
            for failed in (await asyncio.wait(tasks, timeout=_STOP_CHECK))[0]:
                failed.result()
    _log.info("The service has stopped")


def _held_until(opened: asyncio.Event) -> Middleware:
    @web.middleware
    async def hold(request: web.Request, handler: RequestHandler) -> web.StreamResponse:
        if request.path == "/health" and not opened.is_set():
            response = json_response({"status": "starting"}, HTTPStatus.SERVICE_UNAVAILABLE)
            response.headers["Retry-After"] = "1"
            return response
        await opened.wait()
        return await handler(request)

    return hold


def _worth_logging(note: logging.LogRecord) -> bool:
    """Not a malformed request: it is no fault of ours, and its text may hold a token."""
    return not (note.exc_info and isinstance(note.exc_info[1], HttpProcessingError))


_log.addFilter(_worth_logging)
