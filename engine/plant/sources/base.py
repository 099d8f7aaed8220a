"""What all live sources share: the batch that a poll gives, and the check against duplicates."""

import time
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints, Texts
from tuyere.engine.core.record import Labs, Plant, Record
from tuyere.engine.core.spacing import usual_spacing

MOST_ROWS = 20_000
"""A source that is far behind catches up in batches of about this many rows."""
_NOTICE_FOR = 600.0  # seconds: long enough for an operator to come by
RECENT_ROWS = 1000
"""The newest rows, from which the usual step is judged."""
usual_step = partial(usual_spacing, default=60.0, last=RECENT_ROWS)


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
    def join(*parts: "Batch") -> "Batch":
        """All their rows in time order, with all their labs and the trouble of the last."""
        grades = [part.grade for part in parts if part.grade is not None]
        both = replace(
            parts[-1],
            time=np.concatenate([part.time for part in parts]),
            values=np.concatenate([part.values for part in parts]),
            labs=Labs.join(*(part.labs for part in parts)),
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
    """A notice of a one-off event, which is shown for some minutes."""

    def __init__(self) -> None:
        self._text, self._until = "", 0.0

    def say(self, text: str) -> None:
        self._text, self._until = text, time.monotonic() + _NOTICE_FOR

    @property
    def text(self) -> str:
        return self._text if time.monotonic() < self._until else ""


class Source(Protocol):
    """Gives live rows and lab results. Used from one thread, never the window's."""

    def poll(self) -> Batch:
        """What is new. Trouble outside is a batch's `problem`, and the source recovers unaided."""

    def close(self) -> None:
        """Let go of files, connections and threads."""


def file_trouble(path: Path, error: Exception) -> str:
    """Why a followed file gives nothing."""
    return f"Cannot read {path}: {error.strerror if isinstance(error, OSError) else error}"


class DuplicateRowFilter:
    """Remembers the rows and results that a project holds, so that none is given twice."""

    def __init__(self, known: Record) -> None:
        self.last, self._repeats = -np.inf, 0  # the newest time, and how many rows bear it
        self._labs: dict[float, set[float]] = {}
        self.enter(known.time)
        self.new_labs(known.labs)

    def unseen(self, time: Floats) -> Bools:
        """Which rows of a whole record come after those held."""
        new = time > self.last
        new[np.flatnonzero(time == self.last)[self._repeats :]] = True
        return new

    def enter(self, time: Floats) -> None:
        """These rows are now held too."""
        if len(time):
            earlier = self._repeats if time[-1] == self.last else 0
            self.last = float(time[-1])
            self._repeats = earlier + int(np.sum(time == self.last))

    def held_over(self, first: Labs) -> bool:
        """Whether the `first` result of a held column is only an earlier one, still standing."""
        before = [drawn for drawn in self._labs if drawn <= first.drawn[0]]
        return bool(before) and first.value[0] in self._labs[max(before)]

    def new_labs(self, labs: Labs) -> Labs:
        """The results of each draw time whose values are not those that were last given."""
        values: dict[float, set[float]] = {}
        for drawn, value in zip(labs.drawn.tolist(), labs.value.tolist(), strict=True):
            values.setdefault(drawn, set()).add(value)
        changed = [drawn for drawn, given in values.items() if given != self._labs.get(drawn)]
        self._labs |= values
        return labs[np.isin(labs.drawn, changed)]
