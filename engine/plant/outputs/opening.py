"""Open the outputs that a connection describes."""

from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.record import Plant
from tuyere.engine.plant.outputs.appended import AppendedCsv, StoredRows
from tuyere.engine.plant.outputs.server import ServerOutput
from tuyere.engine.project.config.connection import Connection
from tuyere.engine.project.store.tables import Store


class Outputs:
    """All of a connection's outputs, perhaps none. Used from one thread, never the window's."""

    def __init__(
        self,
        connection: Connection,
        plant: Plant,
        stored: StoredRows | None = None,
        store: Store | None = None,
    ) -> None:
        self._all: list[AppendedCsv | ServerOutput] = []
        if csv := connection.csv:
            self._all.append(AppendedCsv(csv.path, plant, connection.zone, stored, store))
        if connection.server:
            self._all.append(ServerOutput(connection.server, plant, connection.zone))

    def publish(
        self, estimates: Estimates | None, stale: str = "", results: Estimates | None = None
    ) -> str:
        """Send the new rows, if any, and a heartbeat: call it after every poll.

        `stale` says why the last estimate no longer holds, and makes its status Bad. `results`
        has a row for each lab result that is new but not in `estimates`, or was withdrawn (NaN).
        The answer says what is wrong with the outputs themselves, or is empty.
        """
        troubles = [output.publish(estimates, stale, results) for output in self._all]
        return "; ".join(filter(None, troubles))

    def close(self) -> None:
        """Tell readers that the sensor has stopped, and let go."""
        for output in self._all:
            output.close()
