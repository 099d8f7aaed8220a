"""The service's one thread for the project: it takes steps and messages in turn."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from functools import partial
from typing import TypeVar

from tuyere.engine.service.handler import Handler, Person
from tuyere.engine.service.messages import Message, Query, Reply
from tuyere.engine.service.updates import NumberedSnapshot

T = TypeVar("T")

_POLL = 0.02  # seconds between steps while no rows come
_REFRESH = 0.25  # seconds between updates while no rows come: the data's age still changes
_LEAST_GAP = 0.05  # seconds between updates while catching up: no eye follows more
HUNG_AFTER = 10.0
"""The seconds without a step after which the service is unwell, and its estimates are Bad."""


class ProjectThread:
    """Used from the event loop, which it never holds up. `newest` was published last."""

    def __init__(self) -> None:
        self.handler: Handler
        self.newest: NumberedSnapshot
        self._opened = ExitStack()
        self._published = time.monotonic()
        self._thread = ThreadPoolExecutor(1, "project")
        self._turn = asyncio.Lock()  # one message between two steps, however many wait
        self._news = asyncio.Event()
        self._due = False

    @property
    def hung(self) -> bool:
        return time.monotonic() - self._published > HUNG_AFTER

    async def open(self, opener: Callable[[], Handler]) -> None:
        """Open the project and take its first step. Only `close` may be called before this."""
        self.handler = await self._run(lambda: self._opened.enter_context(closing(opener())))
        self.newest = NumberedSnapshot(await self._run(self.handler.step), None)
        self._published = time.monotonic()

    async def keep_stepping(self) -> None:
        """Until cancelled. A fault ends the service, for whatever started it to start it again."""
        while True:
            entered, self._due = self._due, False
            snapshot = await self._run(self.handler.step)
            waited = time.monotonic() - self._published
            rows = any(
                new.trend is not old.trend
                for new, old in zip(
                    snapshot.qualities, self.newest.snapshot.qualities, strict=False
                )
            )
            if entered or waited >= (_LEAST_GAP if rows else _REFRESH):
                self.newest = NumberedSnapshot(snapshot, self.newest)
                self._published = time.monotonic()
                self._news.set()
                self._news = asyncio.Event()
            if not (snapshot.behind or self._due):
                await asyncio.sleep(_POLL)

    async def newer_than(self, number: int, seconds: float) -> None:
        """Wait until a later snapshot has been published, but no longer than this."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.newest.number <= number:
                    await self._news.wait()

    async def send(self, message: Message[Reply], sender: Person, key: str = "") -> Reply:
        """When this returns, `newest` shows what the message changed."""
        send = partial(self.handler.send_remote, message, sender, key)
        if not message.needs_project:
            return await asyncio.to_thread(send)
        async with self._turn:
            reply = await self._run(send)
        if not isinstance(message, Query):
            self._due = True
            await self.newer_than(self.newest.number, 1.0)
        return reply

    def close(self) -> None:
        """Wait for the step or message under way, and close the project."""
        self._thread.shutdown(cancel_futures=True)
        self._opened.close()

    async def _run(self, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)
