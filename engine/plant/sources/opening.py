"""Open the source that a connection describes, loading only what that source needs."""

import time
from collections.abc import Callable
from pathlib import Path

from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Record
from tuyere.engine.plant.sources.base import Source
from tuyere.engine.plant.sources.duplicates import DuplicateRowFilter
from tuyere.engine.plant.sources.leaps import LeapFilter
from tuyere.engine.plant.sources.non_blocking import NonBlockingSource
from tuyere.engine.plant.sources.replay import open_replay
from tuyere.engine.project.config.connection import Connection, FollowFile, Replay


def open_source(
    connection: Connection,
    known: Record,
    reading: ReadOptions,
    password: str | None = None,
    *,
    real_time: Callable[[], float] = time.time,
    folder: Path | None = None,
) -> Source:
    """A source that goes on after the `known` rows, and gives none of the known labs again.

    Without a `password`, that of an OPC UA user is looked for in the keyring. A file to replay
    that has moved is looked for in `folder`.
    """
    described, ledger = connection.source, DuplicateRowFilter(known)

    def in_order(rows: Source) -> Source:
        return LeapFilter(rows, known, ledger, connection.zone, real_time)

    if isinstance(described, Replay):
        return open_replay(described, known, reading, folder)  # read whole, and so in order
    if isinstance(described, FollowFile):
        from tuyere.engine.plant.sources.followed import FollowedFile

        followed = FollowedFile(described.path, known, reading, ledger)
        return NonBlockingSource(in_order(followed), known.plant, described.path)
    from tuyere.engine.plant.opcua.source import OpcUaSource

    when_drawn = reading.lab_stamp == "drawn"
    client = OpcUaSource(described, known, connection.zone, when_drawn, password)
    return NonBlockingSource(in_order(client), known.plant, described.url, client.closing)
