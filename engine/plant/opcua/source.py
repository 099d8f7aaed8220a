"""An OPC UA server as a source. It only ever reads."""

import asyncio
import logging
import threading
import time
from contextlib import AsyncExitStack
from dataclasses import replace

import numpy as np
from asyncua.client.client import Client

from tuyere.engine.core.arrays import Texts
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Cancelled
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Labs, PlantData
from tuyere.engine.data.roles.grades import grade_key
from tuyere.engine.plant.opcua.certificates import own_identity
from tuyere.engine.plant.opcua.client import LogInRefusedError, connected, explained, watched
from tuyere.engine.plant.opcua.collector import RowCollector
from tuyere.engine.plant.opcua.lab_results import NewResultDetector
from tuyere.engine.plant.sources.base import Batch, SourceNotice, usual_step
from tuyere.engine.plant.utc import UtcConverter
from tuyere.engine.project.config.connection import OpcUa

_READ_EVERY = 0.25  # seconds, so that a new value is soon on the screen
_RETRY_EVERY = 2.0  # a restarting server is not flooded
_CHECK_EXPIRY_EVERY = 3600.0
_RECENT_LABS = 100  # enough to tell how often results come
_RETRY_LOG_IN_EVERY = 600.0  # a wrong password, tried often, locks the account


def lab_times(stamps: Labs, delay: float, stamped_when_drawn: bool) -> Labs:
    """Results with their draw and report times, from the one stamp that a server gives."""
    labs = stamps[np.argsort(stamps.drawn, kind="stable")]
    if stamped_when_drawn:
        return replace(labs, arrived=labs.drawn + delay)
    return replace(labs, drawn=labs.arrived - delay)


class OpcUaSource:
    """A source that gives a server's rows after those `known`, and reconnects by itself.

    A poll blocks while it talks to the server, unless another thread sets `closing`.
    """

    def __init__(
        self, server: OpcUa, known: PlantData, zone: str, reading: ReadOptions, password: str | None
    ) -> None:
        if not known.tags.clock.stamped:
            raise InputError("The history has no time stamps, so it cannot go on from OPC UA.")
        self.closing = threading.Event()
        self._server, self._password, self._tags = server, password, known.tags
        self._delays = {quality.name: quality.delay for quality in known.qualities}
        self._utc = UtcConverter(known.tags.clock, zone)
        self._stamped_when_drawn = reading.lab_stamp == "drawn"
        self._newest = float(known.time[-1])
        self._newest_utc = last = self._utc.to_utc(self._newest)
        detectors = {name: self._detector(name, known.labs[name], last) for name in known.names}
        step = server.step or usual_step(known.time)
        self._collector = RowCollector(server, known.tags, step, last, detectors, self._on_unread)
        self._gap_notice, self._gap = SourceNotice(), (0.0, 0.0)
        grades = () if known.grade is None else filter(None, set(known.grade))
        # The known rows are only the newest, and may lack some of the history's grades.
        self._spellings = {grade_key(g): g for g in (*grades, *known.tags.conventions.grades)}
        self._runner = asyncio.Runner()
        self._session = AsyncExitStack()
        self._client: Client | None = None
        self._idle = Batch.empty(known.tags)
        self._due = self._expiry_due = 0.0
        self._expiring = ""

    def poll(self) -> Batch:
        if time.monotonic() < self._due:
            return self._idle
        try:
            with explained(self._server.url):
                batch = self._on_our_clock(self._runner.run(watched(self._read(), self._check)))
            pause = 0.0 if batch.behind else _READ_EVERY
        except Cancelled:
            return self._idle
        except Exception as error:  # whatever a server sends, the sensor must outlive it
            self._disconnect()
            words = str(error) if isinstance(error, InputError) else f"OPC UA failed: {error!r}"
            if words != self._idle.problem:
                logging.getLogger(__name__).warning(words, exc_info=error)
            batch = Batch.empty(self._tags, words)
            may_lock_out = isinstance(error, LogInRefusedError) and self._server.user
            pause = _RETRY_LOG_IN_EVERY if may_lock_out else _RETRY_EVERY
        self._due = time.monotonic() + pause
        self._idle = replace(self._idle, problem=batch.problem, notice=batch.notice)
        return batch

    def close(self) -> None:
        self._disconnect()
        self._runner.close()

    def _detector(self, quality: str, known: Labs, last_row: float) -> NewResultDetector:
        labs = known[-_RECENT_LABS:]
        stamps = np.array([self._utc.to_utc(drawn) for drawn in labs.drawn])
        stamps += 0 if self._stamped_when_drawn else self._delays[quality]
        since = min([last_row, *stamps[-1:]])
        return NewResultDetector(Labs(stamps, stamps, labs.value), since, stamps)

    async def _read(self) -> Batch:
        if self._client is None:
            self._client = await self._session.enter_async_context(
                connected(self._server, self._password)
            )
            await self._collector.attach(self._client)
        if self._server.secure and time.monotonic() > self._expiry_due:
            self._expiring = own_identity("client").warning()
            self._expiry_due = time.monotonic() + _CHECK_EXPIRY_EVERY
        return await self._collector.collect(self._client)

    def _on_unread(self, start: float, end: float, why: str, failed: bool) -> None:
        self._gap = (self._gap[0] if start == self._gap[1] else start), end
        first, last = map(self._tags.clock.label, self._utc.from_utc(np.array(self._gap)))
        self._gap_notice.say(
            f"The gap from {first} to {last} stays: the server gave no history of {why}"
        )

    def _check(self) -> None:
        if self.closing.is_set():
            raise Cancelled

    def _disconnect(self) -> None:
        self._client = None
        self._runner.run(self._session.aclose())

    def _on_our_clock(self, batch: Batch) -> Batch:
        """A clock without a zone runs backwards in autumn: those rows have no place on it."""
        times = self._utc.from_utc(batch.time)
        if len(times) and batch.time[0] < self._newest_utc:  # the server's clock was set back
            self._newest = -np.inf
        self._newest_utc = batch.time[-1] if len(times) else self._newest_utc
        kept = times > np.maximum.accumulate(np.concatenate([[self._newest], times]))[:-1]
        self._newest = float(np.max(times, initial=self._newest))
        labs = {}
        for name, stamps in batch.labs.items():
            own = lab_times(stamps, self._delays[name], self._stamped_when_drawn)
            drawn = self._utc.from_utc(own.drawn)
            labs[name] = Labs(drawn, np.maximum(drawn, self._utc.from_utc(own.arrived)), own.value)
        grade = None if batch.grade is None else self._spelt(batch.grade)
        notice = ". ".join(filter(None, (batch.notice, self._gap_notice.text))) or self._expiring
        return replace(batch, time=times, labs=labs, grade=grade, notice=notice).rows(kept)

    def _spelt(self, grades: Texts) -> Texts:
        """Each grade as it was first spelt."""
        return np.array([self._spellings.setdefault(grade_key(g), g) for g in grades], dtype=object)
