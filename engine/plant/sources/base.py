"""The one interface behind which every live source stands."""

import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints, Texts
from tuyere.engine.core.record import Labs, Plant

MOST_ROWS = 20_000
"""A source that is far behind catches up in batches of about this many rows."""
_NOTICE_FOR = 600.0  # seconds


@dataclass(frozen=True, eq=False)
class Batch:
    """What is new since the last poll, on the record's clock and in the plant's order of tags.

    `time` never decreases within a batch nor, past a `LeapFilter`, from one to the next. A lab's
    `arrived` is its report time. One drawn at the same time as an earlier one corrects it.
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

    @staticmethod
    def join(first: "Batch", second: "Batch") -> "Batch":
        """The rows of both in time order, with the labs of both and the trouble of the second."""
        grades = [part.grade for part in (first, second) if part.grade is not None]
        both = replace(
            second,
            time=np.concatenate([first.time, second.time]),
            values=np.concatenate([first.values, second.values]),
            labs=Labs.join(first.labs, second.labs),
            grade=np.concatenate(grades) if grades else None,
        )
        return both.rows(np.argsort(both.time, kind="stable"))

    def rows(self, which: slice | Bools | Ints) -> "Batch":
        """These rows only, with all the labs."""
        grade = None if self.grade is None else self.grade[which]
        return replace(self, time=self.time[which], values=self.values[which], grade=grade)

    def split(self, rows: int) -> tuple["Batch", "Batch"]:
        """The first `rows` rows with the labs drawn by then, and the rest."""
        more = len(self.time) > rows
        early = self.labs.drawn < (self.time[rows] if more else np.inf)
        first = replace(self.rows(slice(rows)), labs=self.labs[early], behind=more or self.behind)
        return first, replace(self.rows(slice(rows, None)), labs=self.labs[~early])


class SourceNotice:
    """Words about something that has passed, which are shown for some minutes."""

    def __init__(self) -> None:
        self._text, self._until = "", 0.0

    def say(self, text: str) -> None:
        self._text, self._until = text, time.monotonic() + _NOTICE_FOR

    @property
    def text(self) -> str:
        return self._text if time.monotonic() < self._until else ""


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
