"""Fetch the history of a gap while live values go on being read, and give up if it is slow."""

import asyncio
import math
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from asyncua.client.client import Client

from tuyere.engine.plant.opcua.history import HistoryQuery, HistoryReader, NodeHistory, unread

TOO_SLOW = "too slow"
"""The fault of a query that was given up."""
_PATIENCE = 30.0  # seconds for which live rows wait for one stretch of history
_MOST_BREAKS = 3  # lost connections during one fetch, after which it is given up
_REST = 600.0  # seconds for which a history that was too slow is not asked again
_AT_A_TIME = 3.0  # seconds of waiting after which live values are read again


class GapHistory:
    """Fetches one set of queries at a time. If `patient`, it waits however long that takes."""

    _reader: HistoryReader

    def __init__(self, patient: bool) -> None:
        self._patient = patient
        self._task: asyncio.Task[dict[HistoryQuery, NodeHistory]] | None = None
        self._waited, self._resting_until = 0.0, -math.inf

    def attach(self, client: Client) -> None:
        """Begin with a new connection."""
        if self._task is not None:  # the fetch itself may be what breaks each connection
            self._waited += _PATIENCE / _MOST_BREAKS
        self._drop()
        self._reader = HistoryReader(client)

    @contextmanager
    def timed(self) -> Iterator[None]:
        """Count the time in this block as waited, if a fetch is then still under way."""
        began = time.monotonic()
        try:
            yield
        finally:
            if self._task is not None:
                self._waited += time.monotonic() - began

    async def fetch(
        self, queries: Collection[HistoryQuery]
    ) -> dict[HistoryQuery, NodeHistory] | None:
        """The answers, or None for the caller to ask again with the same queries."""
        if self._patient or not queries:
            return await self._reader.read(queries)
        if self._waited >= _PATIENCE and not (self._task and self._task.done()):
            self._drop()
            self._waited, self._resting_until = 0.0, time.monotonic() + _REST
        if time.monotonic() < self._resting_until:
            return {query: unread(query, TOO_SLOW) for query in queries}
        self._task = self._task or asyncio.create_task(self._reader.read(queries))
        if not (await asyncio.wait([self._task], timeout=_AT_A_TIME))[0]:
            return None
        answers = self._task.result()
        self._task, self._waited = None, 0.0
        return answers

    def _drop(self) -> None:
        if self._task is not None and not self._task.cancel():
            self._task.exception()  # or asyncio logs that nobody asked
        self._task = None
