"""What an attached window calls: messages, the socket for updates, and a backup to download."""

import asyncio
import logging
from contextlib import ExitStack
from http import HTTPStatus
from pathlib import Path
from tempfile import TemporaryDirectory

from aiohttp import WSCloseCode, web

from tuyere.engine.project.store.database import StoreError
from tuyere.engine.service import wire
from tuyere.engine.service.admission import (
    SENDER,
    TOKEN_HASH,
    Admission,
    RequestError,
    command_key,
    read_body,
)
from tuyere.engine.service.handler import check_role
from tuyere.engine.service.messages import StopService, UserRole
from tuyere.engine.service.project_thread import ProjectThread
from tuyere.engine.service.updates import Greeting, Update

MOST_WINDOWS = 64
_HEARTBEAT = 1.0  # seconds; a window that misses three greys its figures
_TOKEN_CHECK = 0.5  # seconds for which a revoked token's socket may stay open
_SLOWEST_WINDOW = 60.0  # seconds for one update, which may be a whole snapshot, to be taken

_log = logging.getLogger(__name__)


class WindowCalls:
    """`stop` is set when an engineer stops the service."""

    def __init__(self, project: ProjectThread, admission: Admission, stop: asyncio.Event) -> None:
        self._project, self._admission, self._stop = project, admission, stop
        self._windows = 0
        self._admitted: set[str] = set()  # the hashes of the tokens that may hold a socket
        self._backing_up = asyncio.Lock()

    def routes(self) -> list[web.RouteDef]:
        return [
            web.post("/api/messages/{name}", self._message),
            web.get("/api/updates", self._updates),
            web.get("/api/backup", self._backup, allow_head=False),
        ]

    async def watch_tokens(self) -> None:
        """Until cancelled, keep track of the tokens whose sockets may stay open."""
        while True:
            await asyncio.sleep(_TOKEN_CHECK)
            in_use = set(self._admitted)
            try:
                if in_use:
                    self._admitted -= in_use - set(await self._admission.holders())
            except StoreError as error:
                _log.error("The tokens cannot be read: %s", error)

    async def _message(self, request: web.Request) -> web.Response:
        if (kind := wire.MESSAGES.get(request.match_info["name"])) is None:
            words = "The service does not take that message. Is it the same release as this window?"
            raise RequestError(HTTPStatus.NOT_FOUND, words)
        sender = request[SENDER]
        check_role(sender, kind.role)  # before a large body is read
        body = await read_body(request, wire.MEBIBYTE + wire.LARGEST_FILE * wire.carries_file(kind))
        with ExitStack() as scratch:
            message = await asyncio.to_thread(wire.decode_message, body, kind, scratch)
            reply = await self._project.send(message, sender, command_key(request, body))
        if isinstance(message, StopService):
            self._stop.set()
        content = await asyncio.to_thread(wire.encode, reply)
        shown_in = {"Tuyere-Update": str(self._project.newest.number)}
        return web.Response(body=content, content_type="application/msgpack", headers=shown_in)

    async def _updates(self, request: web.Request) -> web.StreamResponse:
        if self._windows >= MOST_WINDOWS:
            words = f"The service has {MOST_WINDOWS} windows attached, which is its limit."
            raise RequestError(HTTPStatus.SERVICE_UNAVAILABLE, words)
        socket = web.WebSocketResponse(compress=False, max_msg_size=1024, timeout=1.0)
        sender, digest = request[SENDER], request[TOKEN_HASH]
        await socket.prepare(request)
        self._windows += 1
        self._admitted.add(digest)
        _log.info("%s attached from %s", sender.name, request.remote)
        # A window sends nothing: whatever comes from it, its closing included, ends the socket.
        tasks = [
            asyncio.create_task(socket.receive()),
            asyncio.create_task(self._feed(socket, request)),
        ]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            self._windows -= 1
            if request.transport:
                request.transport.abort()  # `close` would wait for a hung window to read
        _log.info("%s left from %s", sender.name, request.remote)
        return socket

    async def _feed(self, socket: web.WebSocketResponse, request: web.Request) -> None:
        sender, project, sent = request[SENDER], self._project, None
        file_name = project.handler.label
        frame = wire.encode(Greeting(wire.PROTOCOL, sender.name, sender.role, file_name))
        try:
            while request[TOKEN_HASH] in self._admitted and not self._stop.is_set():
                async with asyncio.timeout(_SLOWEST_WINDOW):
                    await socket.send_bytes(frame)
                await project.newer_than(sent.number if sent else 0, _HEARTBEAT)
                before, sent = sent, project.newest
                same = before is sent
                frame = wire.encode(Update(sent.number)) if same else sent.update_since(before)
            code = WSCloseCode.GOING_AWAY if self._stop.is_set() else WSCloseCode.POLICY_VIOLATION
            async with asyncio.timeout(_HEARTBEAT):
                await socket.close(code=code)
        except (TimeoutError, ConnectionError) as error:
            _log.info("The window of %s does not take updates: %r", sender.name, error)

    async def _backup(self, request: web.Request) -> web.StreamResponse:
        """The copy is made in the service's temporary folder, and the asker saves it."""
        check_role(request[SENDER], UserRole.ENGINEER)
        if self._backing_up.locked():
            raise RequestError(HTTPStatus.CONFLICT, "Another backup is under way. Try again later.")
        async with self._backing_up:
            with TemporaryDirectory(prefix="tuyere-") as scratch:
                copy = Path(scratch, "copy.tuyere")
                await asyncio.to_thread(self._project.handler.project.file.back_up, copy)
                response = web.StreamResponse()
                response.content_length = copy.stat().st_size
                await response.prepare(request)
                with copy.open("rb") as stream:
                    while part := await asyncio.to_thread(stream.read, wire.MEBIBYTE):
                        async with asyncio.timeout(_SLOWEST_WINDOW):
                            await response.write(part)
        return response
