"""The one check of every request: its token, role, rate and size. Faults become JSON answers."""

import asyncio
import hashlib
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path

import msgspec
from aiohttp import web

from tuyere.engine.core.errors import InputError
from tuyere.engine.project.store.database import StoreError
from tuyere.engine.project.store.project_file import ProjectFile
from tuyere.engine.service.handler import Person, RoleError
from tuyere.engine.service.tokens import TokenHolder, find_holder, holders, token_hash

RATE, BURST = 100, 300
"""Requests a second for one token, and at one go. A window makes a few a second."""
MOST_AT_ONCE = 40
"""Requests under way for one token, its open windows included."""
_SLOWEST_UPLOAD = 2**18  # bytes a second, after the first `_BODY_SECONDS`
_BODY_SECONDS = 10.0

SENDER = web.RequestKey("sender", Person)
TOKEN_HASH = web.RequestKey("token hash", str)

_log = logging.getLogger(__name__)


class RequestError(Exception):
    """A refusal with its HTTP status."""

    def __init__(self, status: HTTPStatus, words: str) -> None:
        super().__init__(words)
        self.status = status


@dataclass
class _Allowance:
    """What one token may still ask for."""

    left: float = BURST
    at: float = field(default_factory=time.monotonic)
    under_way: int = 0

    def take(self) -> bool:
        now = time.monotonic()
        self.left, self.at = min(BURST, self.left + (now - self.at) * RATE), now
        allowed = self.left >= 1 and self.under_way < MOST_AT_ONCE
        self.left -= allowed
        return allowed


class Admission:
    """Tokens are read from the file for each request, so a new or revoked one counts at once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._file: ProjectFile | None = None  # until the project has been opened, and converted
        self._thread = ThreadPoolExecutor(1, "tokens")
        self._allowances: defaultdict[str, _Allowance] = defaultdict(_Allowance)

    async def holders(self) -> dict[str, TokenHolder]:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._holders)

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        if self._file:
            self._file.close()

    @web.middleware
    async def check(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        if request.method in ("GET", "HEAD") and request.path == "/health":
            return await handler(request)
        try:
            allowance = await self._admit(request)
            allowance.under_way += 1
            try:
                return await handler(request)
            finally:
                allowance.under_way -= 1
        except ConnectionError:
            _log.info("%s went away during %s", request.remote, request.rel_url.raw_path)
            return web.Response(status=HTTPStatus.BAD_REQUEST)
        except Exception as error:
            return _refusal(error)

    def _holders(self) -> dict[str, TokenHolder]:
        self._file = self._file or ProjectFile.visit(self._path)
        return holders(self._file)

    async def _admit(self, request: web.Request) -> _Allowance:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        digest = token_hash(token.strip())
        try:
            known = await self.holders() if scheme.lower() == "bearer" else {}
        except StoreError as error:  # its words name the file, and the asker is still unknown
            _log.error("The tokens cannot be read: %s", error)
            words = "The service cannot read its file just now."
            raise RequestError(HTTPStatus.SERVICE_UNAVAILABLE, words) from None
        if (holder := find_holder(known, digest)) is None:
            words = "The token is missing, wrong or revoked. Get one with: tuyere token"
            raise RequestError(HTTPStatus.UNAUTHORIZED, words)
        if not self._allowances[digest].take():
            words = f"A token may make {RATE} requests a second, and {MOST_AT_ONCE} at once."
            raise RequestError(HTTPStatus.TOO_MANY_REQUESTS, words)
        request[SENDER], request[TOKEN_HASH] = Person(holder.name, holder.role), digest
        return self._allowances[digest]


async def read_body(request: web.Request, most: int) -> bytes:
    """The body, unless it is over `most` bytes or comes too slowly."""
    length = request.content_length or 0
    if length > most:
        raise web.HTTPRequestEntityTooLarge(most, length)
    try:
        async with asyncio.timeout(_BODY_SECONDS + length / _SLOWEST_UPLOAD):
            return await request.clone(client_max_size=most).read()
    except TimeoutError:
        raise RequestError(HTTPStatus.REQUEST_TIMEOUT, "The request came too slowly.") from None


def command_key(request: web.Request, body: bytes) -> str:
    """What a command shares with its repeats and with nothing else. Empty if it has no key."""
    key = request.headers.get("Idempotency-Key")
    sender_and_call = repr((request[TOKEN_HASH], request.path, key)).encode()
    return hashlib.sha256(sender_and_call + body).hexdigest() if key else ""


def json_response(value: object, status: int = HTTPStatus.OK) -> web.Response:
    """NaN is written as null."""
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, content_type="application/json")


def _refusal(error: Exception) -> web.Response:
    status: int
    words = str(error)
    match error:
        case RequestError():
            status = error.status
        case web.HTTPException():
            status, words = error.status, error.text or error.reason
        case RoleError():
            status = HTTPStatus.FORBIDDEN
        case StoreError() | OSError():
            status = HTTPStatus.INSUFFICIENT_STORAGE
        case InputError():
            status = HTTPStatus.BAD_REQUEST
        case msgspec.DecodeError() | RecursionError():  # the second for endless nesting
            status, words = HTTPStatus.BAD_REQUEST, f"The request is not understood: {error}."
        case _:
            _log.error("A request failed", exc_info=error)
            status = HTTPStatus.INTERNAL_SERVER_ERROR
            words = f"The service met an unexpected fault ({type(error).__name__}). See its log."
    response = json_response({"error": words}, status)
    if status == HTTPStatus.UNAUTHORIZED:
        response.headers["WWW-Authenticate"] = "Bearer"
    elif status in (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.SERVICE_UNAVAILABLE):
        response.headers["Retry-After"] = "1"
    return response
