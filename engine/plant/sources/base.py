"""The one interface behind which every live source stands."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from tuyere.engine.arrays import Floats, Texts
from tuyere.engine.data.record import Labs, Plant

MOST_ROWS = 20_000
"""A source that is far behind catches up in batches of about this many rows."""


@dataclass(frozen=True, eq=False)
class Batch:
    """What is new since the last poll, on the record's clock and in the plant's order of tags.

    `time` never decreases, within a batch or from one to the next. A lab's `arrived` is its report
    time. A lab drawn at the same time as an earlier one, with another value, corrects it.
    `problem` says why no rows can be had just now; `notice` is trouble that does not stop them.
    Both are repeated for as long as they hold. `behind` means that more rows are waiting.
    """

    time: Floats
    values: Floats
    labs: Labs = field(default_factory=Labs)
    grade: Texts | None = None
    problem: str = ""
    notice: str = ""
    behind: bool = False

    @staticmethod
    def empty(plant: Plant, problem: str = "") -> "Batch":
        """No rows and no labs."""
        return Batch(np.empty(0), np.empty((0, len(plant.tags))), problem=problem)


class Source(Protocol):
    """Used from one thread, never the window's."""

    def poll(self) -> Batch:
        """What is new. Trouble outside is a batch's `problem`, and the source recovers unaided."""

    def close(self) -> None:
        """Let go of files, connections and threads."""
