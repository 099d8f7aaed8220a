"""Open the source that a connection describes, loading only what that source needs."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from threading import Event

from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import PlantData, TagList
from tuyere.engine.core.threads import BackgroundCall
from tuyere.engine.data.formulas.calculator import without_calculated
from tuyere.engine.plant.sources.base import Batch, DuplicateRowFilter, Source
from tuyere.engine.plant.sources.leaps import LeapFilter
from tuyere.engine.plant.sources.replay import open_replay
from tuyere.engine.project.config.connection import Connection, FollowFile, Replay


def open_source(
    connection: Connection,
    known: PlantData,
    reading: ReadOptions,
    password: str | None = None,
    *,
    real_time: Callable[[], float] = time.time,
    folder: Path | None = None,
) -> Source:
    """A source that goes on after the `known` rows, and gives none of the known labs again.

    Without a `password`, that of an OPC UA user is looked for in the keyring. A file to replay
    that has moved is looked for in `folder`. Its batches have no columns for calculated tags.
    """
    known = without_calculated(known)
    described, duplicates = connection.source, DuplicateRowFilter(known)

    if isinstance(described, Replay):
        return open_replay(described, known, reading, folder)  # read whole, and so in order
    if isinstance(described, FollowFile):
        from tuyere.engine.plant.sources.followed import FollowedFile

        name, closing = described.path, Event()
        source: Source = FollowedFile(name, known, reading, duplicates)
    else:
        from tuyere.engine.plant.opcua.source import OpcUaSource

        source = client = OpcUaSource(described, known, connection.zone, reading, password)
        name, closing = described.url, client.closing
    in_order = LeapFilter(source, known, duplicates, connection.zone, real_time)
    return NonBlockingSource(in_order, known.tags, name, closing)


class NonBlockingSource:
    """Polls `source` on a thread of its own. `name` is for the message when it hangs.

    `closing` is set on closing, for a source that can then cut its poll short.
    """

    def __init__(
        self, source: Source, tags: TagList, name: str, closing: Event | None = None
    ) -> None:
        self._source, self._name, self._closing = source, name, closing or Event()
        self._call = BackgroundCall(source.poll)
        self._waiting = replace(Batch.empty(tags), behind=True)

    def poll(self) -> Batch:
        batch = self._call.answer()
        if batch is None:
            if self._call.hung:
                return replace(self._waiting, problem=f"{self._name} does not answer", behind=False)
            return self._waiting
        self._waiting = replace(
            self._waiting, problem=batch.problem, notice=batch.notice, behind=batch.behind
        )
        return batch

    def close(self) -> None:
        self._closing.set()
        self._call.close(self._source.close)
