"""Open the outputs that a connection describes."""

from collections.abc import Sequence
from dataclasses import dataclass

from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.record import Plant
from tuyere.engine.plant.outputs.appended import AppendedCsv
from tuyere.engine.plant.outputs.base import Output, StoredRows
from tuyere.engine.plant.outputs.server import ServerOutput
from tuyere.engine.project.config.connection import Connection
from tuyere.engine.project.store.tables import Store


def open_outputs(
    connection: Connection,
    plant: Plant,
    stored: StoredRows | None = None,
    store: Store | None = None,
) -> Output:
    """All of them as one, which may be none. Their trouble shows when they publish."""
    outputs: list[Output] = []
    if connection.csv:
        outputs.append(AppendedCsv(connection.csv.path, plant, connection.zone, stored, store))
    if connection.server:
        outputs.append(ServerOutput(connection.server, plant, connection.zone))
    return _Together(outputs)


@dataclass(frozen=True)
class _Together:
    outputs: Sequence[Output]

    def publish(
        self, estimates: Estimates | None, stale: str = "", results: Estimates | None = None
    ) -> str:
        troubles = [output.publish(estimates, stale, results) for output in self.outputs]
        return "; ".join(filter(None, troubles))

    def close(self) -> None:
        for output in self.outputs:
            output.close()
