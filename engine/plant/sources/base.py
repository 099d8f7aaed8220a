"""What all live sources share: the batch that a poll gives, and the check against duplicates."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from tuyere.engine.core.arrays import Bools, Floats, Ints, Texts
from tuyere.engine.core.record import Labs, PlantData, TagList
from tuyere.engine.core.spacing import usual_spacing
from tuyere.engine.core.windows import cause_of

MOST_ROWS = 20_000
"""A source that is far behind catches up in batches of about this many rows."""
_NOTICE_FOR = 600.0  # seconds: long enough for an operator to come by
RECENT_ROWS = 1000
"""The newest rows, from which the usual step is judged."""
usual_step = partial(usual_spacing, default=60.0, last=RECENT_ROWS)
LabsByQuality = Mapping[str, Labs]


def join_labs(*parts: LabsByQuality) -> LabsByQuality:
    """All these results, by quality."""
    names = dict.fromkeys(name for part in parts for name in part)
    return {name: Labs.join(*(part[name] for part in parts if name in part)) for name in names}


def split_labs(labs: LabsByQuality, time: float) -> tuple[LabsByQuality, LabsByQuality]:
    """The results drawn up to `time`, and the later ones. Qualities with none are left out."""
    early = {name: own[own.drawn <= time] for name, own in labs.items()}
    late = {name: own[own.drawn > time] for name, own in labs.items()}
    return {n: own for n, own in early.items() if own}, {n: own for n, own in late.items() if own}


@dataclass(frozen=True, eq=False)
class Batch:
    """What is new since the last poll, on the record's clock and in the plant's order of tags.

    `time` never decreases within a batch nor, past a `LeapFilter`, from one to the next. `labs`
    names only the qualities that have new results. A result's `arrived` is its report time, and
    one drawn at the same time as an earlier one corrects it.
    `problem` says why no rows can be had just now; `notice` is trouble that does not stop them.
    Both are repeated for as long as they hold. `behind` means that more rows are waiting.
    """

    time: Floats
    values: Floats
    labs: LabsByQuality = field(default_factory=dict)
    grade: Texts | None = None
    problem: str = ""
    notice: str = ""
    behind: bool = False

    @staticmethod
    def empty(tags: TagList, problem: str = "") -> "Batch":
        """No rows and no labs."""
        return Batch(np.empty(0), np.empty((0, len(tags.tags))), problem=problem)

    @staticmethod
    def join(*parts: "Batch") -> "Batch":
        """All their rows in time order, with all their labs and the trouble of the last."""
        grades = [part.grade for part in parts if part.grade is not None]
        both = replace(
            parts[-1],
            time=np.concatenate([part.time for part in parts]),
            values=np.concatenate([part.values for part in parts]),
            labs=join_labs(*(part.labs for part in parts)),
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
        until = np.nextafter(self.time[rows], -np.inf) if more else np.inf
        early, late = split_labs(self.labs, until)
        first = replace(self.rows(slice(rows)), labs=early, behind=more or self.behind)
        return first, replace(self.rows(slice(rows, None)), labs=late)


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
    return f"Cannot read {path}: {cause_of(error) if isinstance(error, OSError) else error}"


class DuplicateRowFilter:
    """Remembers the rows and results that a project holds, so that none is given twice."""

    def __init__(self, known: PlantData) -> None:
        self.last, self._repeats = -np.inf, 0  # the newest time, and how many rows bear it
        self._labs: dict[str, dict[float, set[float]]] = {name: {} for name in known.names}
        self._since = {name: labs.drawn[0] for name, labs in known.labs.items() if labs}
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

    def held_over(self, quality: str, first: Labs) -> bool:
        """Whether the `first` result of a held column is only an earlier one, still standing."""
        given = self._labs[quality]
        before = [drawn for drawn in given if drawn <= first.drawn[0]]
        return bool(before) and first.value[0] in given[max(before)]

    def new_labs(self, labs: LabsByQuality) -> LabsByQuality:
        """The results of each draw time whose values are not those that were last given.

        Those before a quality's first known result are the past, of which nothing can be told.
        """
        new = {}
        for name, own in labs.items():
            given, since = self._labs[name], self._since.get(name, -np.inf)
            values: dict[float, set[float]] = {}
            for drawn, value in zip(own.drawn.tolist(), own.value.tolist(), strict=True):
                if drawn >= since:
                    values.setdefault(drawn, set()).add(value)
            if changed := [drawn for drawn, now in values.items() if now != given.get(drawn)]:
                new[name] = own[np.isin(own.drawn, changed)]
            given |= values
        return new
