"""A record played back as if it were happening."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import silent
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import PlantData
from tuyere.engine.plant.sources.base import (
    MOST_ROWS,
    Batch,
    DuplicateRowFilter,
    Source,
    split_labs,
    usual_step,
)
from tuyere.engine.project.config.connection import Replay
from tuyere.engine.records import read

_LONGEST_WAIT = 3  # rows: a shutdown is not sat through


def open_replay(
    replay: Replay, known: PlantData, reading: ReadOptions, folder: Path | None
) -> Source:
    """A replay of the file, which may have moved to `folder`. If it is lost, each poll says so."""
    lab_file = reading.lab_file and _found(reading.lab_file, folder)
    try:
        path = _found(replay.path, folder)
        record = read(path, replace(reading, lab_file=lab_file), silent, known).data
    except (InputError, OSError) as error:
        problem = f"Cannot replay {replay.path}: choose the file under Source and outputs. {error}"
        return ReplaySource(known, known, replay.speed, at_end=problem)
    return ReplaySource(record, known, replay.speed)


def _found(path: str, folder: Path | None) -> str:
    if folder is None or path.startswith("demo:") or Path(path).is_file():
        return path
    beside = folder / PureWindowsPath(path).name  # which knows both kinds of slash
    return str(beside) if beside.is_file() else path


class ReplaySource:
    """A source that gives the rows of `record` after those `known`, each with its lab results."""

    def __init__(
        self,
        record: PlantData,
        known: PlantData,
        speed: float,
        now: Callable[[], float] = time.monotonic,
        at_end: str = "The replay has reached the end of the record",
    ) -> None:
        if not 0 < speed < np.inf:
            raise InputError("The speed of a replay must be a number above 0.")
        duplicates = DuplicateRowFilter(known)
        self._record, self._now, self._at_end = record, now, at_end
        self._first = self._next = int(np.sum(~duplicates.unseen(record.time)))
        self._labs = duplicates.new_labs(record.labs)
        waits = np.diff(record.time[self._first :], prepend=record.time[max(self._first - 1, 0)])
        longest = _LONGEST_WAIT * usual_step(record.time)
        self._due = now() + np.cumsum(np.minimum(waits, longest)) / speed

    def poll(self) -> Batch:
        record = self._record
        due = self._first + int(np.searchsorted(self._due, self._now(), side="right"))
        rows = slice(self._next, min(due, self._next + MOST_ROWS))
        if self._next == len(record.time):
            return Batch.empty(record.tags, self._at_end)
        if rows.start == rows.stop:
            return Batch.empty(record.tags)
        self._next = rows.stop
        labs, self._labs = split_labs(self._labs, record.time[rows.stop - 1])
        grade = None if record.grade is None else record.grade[rows]
        return Batch(record.time[rows], record.values[rows], labs, grade, behind=rows.stop < due)

    def close(self) -> None:
        """A replay holds nothing open."""
