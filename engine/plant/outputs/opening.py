"""Open the outputs that a connection describes."""

from collections.abc import Mapping

from tuyere.engine.core.record import PlantData
from tuyere.engine.plant.outputs.appended import AppendedCsv, QualityUpdate, StoredRows
from tuyere.engine.plant.outputs.server import ServerOutput
from tuyere.engine.project.config.connection import Connection
from tuyere.engine.project.store.project_file import ProjectFile


class Outputs:
    """All of a connection's outputs, perhaps none. Used from one thread, never the window's."""

    def __init__(
        self,
        connection: Connection,
        known: PlantData,
        stored: StoredRows | None = None,
        store: ProjectFile | None = None,
    ) -> None:
        self._all: list[AppendedCsv | ServerOutput] = []
        if csv := connection.csv:
            self._all.append(AppendedCsv(csv.path, known, connection.zone, stored, store))
        if connection.server:
            self._all.append(ServerOutput(connection.server, known, connection.zone))

    def publish(self, updates: Mapping[str, QualityUpdate]) -> str:
        """Send each quality's news, and a heartbeat: call it after every poll.

        A reason why the estimate is stale makes its status Bad. The changed results are those that
        are new but not in the new rows, or were withdrawn (NaN).
        The answer says what is wrong with the outputs themselves, or is empty.
        """
        troubles = [output.publish(updates) for output in self._all]
        return "; ".join(filter(None, troubles))

    def close(self) -> None:
        """Tell readers that the sensor has stopped, and let go."""
        for output in self._all:
            output.close()
