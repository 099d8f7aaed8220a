"""The link to a project that runs in a service. It has a thread of its own for the network."""

import asyncio
import io
import logging
import threading
import time
import uuid
from collections.abc import Coroutine
from dataclasses import dataclass, replace
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar

import aiohttp
import msgspec
from yarl import URL

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.export import atomic_write
from tuyere.engine.core.progress import Progress, silent
from tuyere.engine.plant.snapshot import ProjectSnapshot, Snapshot
from tuyere.engine.project.store.database import check_free
from tuyere.engine.service import wire
from tuyere.engine.service.handler import Person, RoleError, check_role
from tuyere.engine.service.messages import Message, Query, Reply, UserRole
from tuyere.engine.service.server import DEFAULT_PORT, is_loopback
from tuyere.engine.service.updates import Greeting, SnapshotCopy, Update, shared_rows

T = TypeVar("T")

_SILENCE = 3.5  # seconds without an update before figures are greyed; the promise is 5
_DEAD_SOCKET = 10.0  # seconds without a frame before a new socket is tried
_WHOLE_SNAPSHOT = 60.0  # seconds for the first update, which holds every trend
_RETRY = 0.5  # seconds between tries to connect, or to send
_KEEP_TRYING = 5.0  # seconds for which a message is sent again when its answer was lost
_SAME_COMMAND = 300.0  # seconds within which a user's repeat of such a command counts as the same
_NETWORK_FAULTS = (aiohttp.ClientError, OSError)  # TimeoutError is an OSError

_log = logging.getLogger(__name__)


class TokenError(InputError):
    """The service does not know the token."""


class UntrustedServiceError(InputError):
    """The service's certificate is not the pinned one. Nothing was sent to it."""

    def __init__(self, url: str, fingerprint: str, pinned: str) -> None:
        change = "has changed" if pinned else "is not yet trusted"
        super().__init__(f"The certificate of {url} {change}. Check it against the service's own.")
        self.fingerprint = fingerprint


@dataclass(frozen=True)
class _Received:
    """The newest snapshot, the number of its update, and when that came."""

    snapshot: ProjectSnapshot
    number: int
    at: float


def service_url(text: str) -> str:
    """An address in its one spelling. Plain HTTP, which would expose the token, stays local."""
    try:
        url = URL(text.strip())
        port = url.explicit_port or DEFAULT_PORT
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError(f"Give the service's address like http://127.0.0.1:{DEFAULT_PORT}.")
    if url.scheme == "http" and not is_loopback(url.host):
        raise InputError(f"A service on another computer needs https://, and {text} has http://.")
    return f"{url.scheme}://{url.host_subcomponent}:{port}"


def attach(url: str, token: str, fingerprint: str = "") -> "Client":
    """Connect, and wait for the first snapshot. `fingerprint` pins an https service."""
    client = Client(service_url(url), token.strip(), fingerprint)
    try:
        client.connect()
    except BaseException:
        client.close()
        raise
    return client


class Client:
    """A `ProjectLink` that reconnects by itself. Closing it stops nothing at the service."""

    def __init__(self, url: str, token: str, fingerprint: str) -> None:
        if not (token.isascii() and token.isprintable()):
            raise TokenError("That is not a token. Paste the line that `tuyere token` printed.")
        self.url, self.label, self.person = url, url, Person(role=UserRole.VIEWER)
        self._token, self._pinned = token, fingerprint
        self._session: aiohttp.ClientSession
        self._received: _Received
        self._given: ProjectSnapshot | None = None
        self._heard: float | None = None  # when the last frame came; None with no socket
        self._ended: Exception | None = None
        self._unanswered = (b"", "", 0.0)  # the last such command, its key, and when it was sent
        self._news = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="client", daemon=True)
        self._thread.start()

    @property
    def lost(self) -> bool:
        """Whether the service is not being heard."""
        heard = self._heard
        return heard is None or time.monotonic() - heard > _SILENCE

    def connect(self) -> None:
        self._run(self._connect())

    def step(self) -> ProjectSnapshot:
        """The newest snapshot, at once. InputError once the service will no longer have us."""
        if self._ended:
            raise self._ended
        received, given = self._received, self._given
        snapshot = self._given = received.snapshot
        silence, qualities = time.monotonic() - received.at, snapshot.qualities
        if self.lost or silence > _SILENCE:
            lost = f"The service at {self.url} is lost. Trying to reconnect"
            why = lost if self.lost else f"The service at {self.url} is held up"
            qualities = tuple(each.unheard(why, silence) for each in qualities)
        elif given is not snapshot:
            before = {each.name: each for each in given.qualities} if given else {}
            qualities = tuple(_with_fresh(each, before.get(each.name)) for each in qualities)
        return (
            snapshot if qualities is snapshot.qualities else replace(snapshot, qualities=qualities)
        )

    def send(self, message: Message[Reply]) -> Reply:
        """A command acts once, also if the user repeats it after its answer was lost."""
        if type(message).__name__ not in wire.MESSAGES:
            raise InputError("That cannot be done in a window that is attached to a service.")
        check_role(self.person, message.role)
        if self.lost:
            raise InputError(f"The service at {self.url} is lost. Try again once it is back.")
        content = self._run(self._send(message, wire.encode_message(message)))
        reply: Reply = wire.decode(content, wire.reply_type(type(message)))
        return reply

    def back_up(self, copy: Path, progress: Progress = silent) -> None:
        """Download a whole copy of the project to this computer. Safe on any thread."""
        check_free(copy)
        with atomic_write(copy) as scratch:
            self._run(self._download(scratch, progress))

    def close(self) -> None:
        if not self._loop.is_closed():
            self._run(self._close())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def _run(self, work: Coroutine[Any, Any, T]) -> T:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _connect(self) -> None:
        pin = aiohttp.Fingerprint(bytes.fromhex(self._pinned or "00" * 32))
        self._session = aiohttp.ClientSession(
            self.url,
            connector=aiohttp.TCPConnector(ssl=pin),
            headers={"Authorization": f"Bearer {self._token}"},
            timeout=aiohttp.ClientTimeout(connect=_SILENCE),
        )
        self._following = asyncio.create_task(self._follow())
        await self._news.wait()
        if self._ended:
            raise self._ended

    async def _close(self) -> None:
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        await asyncio.gather(
            *asyncio.all_tasks() - {asyncio.current_task()}, return_exceptions=True
        )
        if hasattr(self, "_session"):
            await self._session.close()

    async def _follow(self) -> None:
        """Keep a socket open. Only the first try, or a refusal that will stand, ends the link."""
        while not self._ended:
            try:
                await self._take_updates()
            except Exception as error:
                fault = self._explain(error)
                passing = isinstance(error, _NETWORK_FAULTS) and type(fault) is InputError
                if not (passing and hasattr(self, "_received")):
                    self._ended = fault
                if self._heard or self._ended:
                    _log.warning("No updates from %s: %s", self.url, _in_words(error))
            self._heard = None
            self._announce()
            await asyncio.sleep(_RETRY)

    async def _take_updates(self) -> None:
        closing_time = aiohttp.ClientWSTimeout(ws_close=_RETRY)
        async with asyncio.timeout(_DEAD_SOCKET):
            socket = await self._session.ws_connect(
                "/api/updates", max_msg_size=0, timeout=closing_time
            )
        async with socket:
            greeting: Greeting = wire.decode(await _frame(socket, _DEAD_SOCKET), Greeting)
            if greeting.protocol != wire.PROTOCOL:
                raise msgspec.DecodeError(f"protocol {greeting.protocol}")
            self.person = Person(greeting.name, greeting.role)
            self.label = f"{greeting.file_name} at {self.url}"
            copy, patience = SnapshotCopy(), _WHOLE_SNAPSHOT
            while True:
                update: Update = wire.decode(await _frame(socket, patience), Update)
                if update.changes:
                    self._received = _Received(copy.take(update), update.number, time.monotonic())
                self._heard, patience = time.monotonic(), _DEAD_SOCKET
                self._announce()

    def _announce(self) -> None:
        self._news.set()
        self._news = asyncio.Event()

    def _explain(self, error: Exception) -> Exception:
        match error:
            case aiohttp.ServerFingerprintMismatch():
                return UntrustedServiceError(self.url, error.got.hex().upper(), self._pinned)
            case aiohttp.ClientResponseError(status=HTTPStatus.UNAUTHORIZED):
                return TokenError(f"{self.url} does not accept this token: it is wrong or revoked.")
            case aiohttp.ClientResponseError(
                status=HTTPStatus.TOO_MANY_REQUESTS | HTTPStatus.SERVICE_UNAVAILABLE
            ):
                return InputError(f"{self.url} cannot take another window now. Try again later.")
            case msgspec.DecodeError():
                return InputError(f"{self.url} runs another release of Tuyere. Use the same one.")
            case aiohttp.ClientError() | OSError():
                return InputError(
                    f"No Tuyere service answers at {self.url}. Check that it runs, and the "
                    "address that it printed, with its http or https."
                )
        return error

    async def _send(self, message: Message[Any], body: bytes) -> bytes:
        command = not isinstance(message, Query)
        last, key, sent = self._unanswered
        if last != body or time.monotonic() - sent > _SAME_COMMAND:
            key = uuid.uuid4().hex
        try:
            response, content = await self._post(message, body, key if command else "")
        except _NETWORK_FAULTS as error:
            _log.warning("No answer from %s: %s", self.url, _in_words(error))
            if command:
                self._unanswered = body, key, time.monotonic()
            doubt = " It may have been done. Doing it again is safe: it acts once." * command
            raise InputError(f"The service was lost before it answered.{doubt}") from None
        if command:
            self._unanswered = b"", "", 0.0
        _raise_refusal(response.status, content)
        shown_in, until = int(response.headers["Tuyere-Update"]), time.monotonic() + _RETRY
        while command and self._received.number < shown_in and time.monotonic() < until:
            await asyncio.sleep(0.005)  # so that the next `step` shows what was done
        return content

    async def _post(
        self, message: Message[Any], body: bytes, key: str
    ) -> tuple[aiohttp.ClientResponse, bytes]:
        """It waits for as long as the service is heard, and tries again after a passing fault."""

        async def once() -> tuple[aiohttp.ClientResponse, bytes]:
            path, headers = f"/api/messages/{type(message).__name__}", {"Idempotency-Key": key}
            async with self._session.post(
                path, data=io.BytesIO(body), headers=headers, allow_redirects=False
            ) as response:
                return response, await response.read()

        until = time.monotonic() + _KEEP_TRYING
        while True:
            try:
                response, content = await self._while_heard(once())
                if response.status != HTTPStatus.TOO_MANY_REQUESTS or time.monotonic() > until:
                    return response, content
            except _NETWORK_FAULTS:
                if self.lost or time.monotonic() > until:
                    raise
            await asyncio.sleep(_RETRY)

    async def _while_heard(self, work: Coroutine[Any, Any, T]) -> T:
        task = asyncio.create_task(work)
        try:
            while not (await asyncio.wait([task], timeout=_RETRY / 2))[0]:
                if self.lost:
                    raise TimeoutError
            return task.result()
        finally:
            task.cancel()

    async def _download(self, file: Path, progress: Progress) -> None:
        async def whole() -> None:
            async with self._session.get("/api/backup", allow_redirects=False) as response:
                if response.status != HTTPStatus.OK:
                    _raise_refusal(response.status, await response.read())
                with file.open("wb") as stream:
                    async for part in response.content.iter_chunked(wire.MEBIBYTE):
                        await asyncio.to_thread(stream.write, part)
                        progress(stream.tell() / (response.content_length or 1), "Backing up")

        try:
            await self._while_heard(whole())
        except (aiohttp.ClientError, TimeoutError):
            raise InputError("The service was lost during the backup. No copy was made.") from None


async def _frame(socket: aiohttp.ClientWebSocketResponse, seconds: float) -> bytes:
    frame = await socket.receive(seconds)
    if frame.type is not aiohttp.WSMsgType.BINARY:
        raise ConnectionResetError("the socket was closed")
    return bytes(frame.data)


def _in_words(error: Exception) -> str:
    """For the log. The `repr` of aiohttp's errors has the request's headers, with the token."""
    return f"{type(error).__name__} {error}"


def _raise_refusal(status: int, content: bytes) -> None:
    if status != HTTPStatus.OK:
        kinds = {HTTPStatus.UNAUTHORIZED: TokenError, HTTPStatus.FORBIDDEN: RoleError}
        words = msgspec.json.decode(content, type=dict[str, str])["error"]
        raise kinds.get(HTTPStatus(status), InputError)(words)


def _with_fresh(quality: Snapshot, before: Snapshot | None) -> Snapshot:
    """With the rows that have come since `before` as `fresh`."""
    if before and before.trend is quality.trend:
        return quality
    rows = quality.trend.estimates[shared_rows(before.trend, quality.trend) if before else 0 :]
    return replace(quality, fresh=rows if len(rows) else None)
