"""The one interface behind which every live source stands."""

from dataclasses import dataclass, field, replace
from pathlib import Path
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

    def split(self, rows: int) -> tuple["Batch", "Batch"]:
        """The first `rows` rows with the labs drawn by then, and the rest."""
        more = len(self.time) > rows
        early = self.labs.drawn < (self.time[rows] if more else np.inf)
        first, rest = (
            replace(
                self,
                time=self.time[part],
                values=self.values[part],
                labs=self.labs[results],
                grade=None if self.grade is None else self.grade[part],
            )
            for part, results in ((slice(rows), early), (slice(rows, None), ~early))
        )
        return replace(first, behind=more or self.behind), rest


class Source(Protocol):
    """Used from one thread, never the window's."""

    def poll(self) -> Batch:
        """What is new. Trouble outside is a batch's `problem`, and the source recovers unaided."""

    def close(self) -> None:
        """Let go of files, connections and threads."""


def usual_step(times: Floats, otherwise: float = 60.0) -> float:
    """The median time between the latest distinct `times`."""
    steps = np.diff(np.unique(times[-1000:]))
    return float(np.median(steps)) if len(steps) else otherwise


def file_trouble(path: Path, error: Exception) -> str:
    """Why a followed file gives nothing."""
    return f"Cannot read {path}: {error.strerror if isinstance(error, OSError) else error}"
