"""Open the source that a connection describes, loading only what that source needs."""

from tuyere.engine.data.options import ReadOptions
from tuyere.engine.data.reader import read_record
from tuyere.engine.data.record import Record
from tuyere.engine.plant.connection import Connection, FollowFile, Replay
from tuyere.engine.plant.sources.base import Source
from tuyere.engine.plant.sources.patient import PatientSource
from tuyere.engine.plant.sources.replay import ReplaySource


def open_source(
    connection: Connection, known: Record, reading: ReadOptions, password: str | None = None
) -> Source:
    """A source that goes on after the `known` rows, and gives none of the known labs again.

    Without a `password`, that of an OPC UA user is looked for in the keyring.
    """
    described = connection.source
    source: Source
    if isinstance(described, Replay):
        source = ReplaySource(read_record(described.path, reading), known, described.speed)
    elif isinstance(described, FollowFile):
        from tuyere.engine.plant.sources.followed import FollowedFile

        followed = FollowedFile(described.path, known, reading)
        source = PatientSource(followed, known.plant, described.path)
    else:
        from tuyere.engine.plant.opcua.source import OpcUaSource

        when_drawn = reading.lab_stamp == "drawn"
        client = OpcUaSource(described, known, connection.zone, when_drawn, password)
        source = PatientSource(client, known.plant, described.url, client.closing)
    return source
