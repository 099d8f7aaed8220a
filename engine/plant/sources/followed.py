"""A text file that another program appends rows to, rewrites or rotates."""

import time
from dataclasses import replace
from pathlib import Path

from tuyere.engine.arrays import Bools
from tuyere.engine.data.follow import Appended, Follower
from tuyere.engine.data.options import ReadOptions
from tuyere.engine.data.record import Labs, Record
from tuyere.engine.errors import InputError
from tuyere.engine.plant.sources.base import MOST_ROWS, Batch, file_trouble
from tuyere.engine.plant.sources.ledger import Ledger
from tuyere.engine.plant.sources.tail import Tail

_RETRY_EVERY = 2.0  # seconds, for a file that cannot be understood
_MOMENT = 2.0  # for which a writer may lock the file or, in rotating it, leave none
_NOTICE_FOR = 600.0


class FollowedFile:
    """The rows of the file at `path` after those `known`. A line counts once it has its ending."""

    def __init__(self, path: str, known: Record, reading: ReadOptions) -> None:
        self._path, self._plant, self._reading = Path(path), known.plant, reading
        self._ledger = Ledger(known)
        self._open: tuple[Follower, Tail] | None = None
        self._waiting = Batch.empty(known.plant)
        self._refusal, self._retry_at = "", 0.0
        self._notice, self._notice_until = "", 0.0
        self._read_at = -_MOMENT

    def poll(self) -> Batch:
        if time.monotonic() < self._retry_at:
            return Batch.empty(self._plant, self._refusal)
        try:
            if not len(self._waiting.time):
                self._waiting = self._read_on(*self._open) if self._open else self._read_whole()
        except OSError as error:
            lasting = time.monotonic() - self._read_at >= _MOMENT
            return Batch.empty(self._plant, file_trouble(self._path, error) if lasting else "")
        except InputError as error:
            self._open, self._refusal = None, file_trouble(self._path, error)
            self._retry_at = time.monotonic() + _RETRY_EVERY
            return Batch.empty(self._plant, self._refusal)
        self._read_at = time.monotonic()
        batch, self._waiting = self._waiting.split(MOST_ROWS)
        return replace(batch, notice=self._notice if time.monotonic() < self._notice_until else "")

    def close(self) -> None:
        """The file is never kept open."""

    def _read_whole(self) -> Batch:
        self._path.stat()
        follower = Follower(str(self._path), self._reading, plant=self._plant)
        record = follower.reading.record
        if not self._plant.clock.stamped and len(record.time) <= self._ledger.last:
            raise InputError("It has no time stamps, and fewer rows than the sensor has had")
        labs = record.labs
        if self._plant.habits.lab_held and len(labs) and self._ledger.held_over(labs):
            record = replace(record, labs=labs[1:])
        self._open = follower, Tail(self._path, follower.offset)
        return replace(self._take(record, self._ledger.unseen(record.time)), behind=True)

    def _read_on(self, follower: Follower, tail: Tail) -> Batch:
        growth = tail.read()
        if growth.anew:
            follower.restart()
        if not growth.data:
            return Batch.empty(self._plant)
        added = follower.feed(growth.data)
        if added.notes:
            self._notice = f"{self._path.name}: {added.notes[-1]}"
            self._notice_until = time.monotonic() + _NOTICE_FOR
        batch = self._take(added, added.time >= self._ledger.last)
        return replace(batch, behind=growth.more and len(batch.time) > 0)

    def _take(self, rows: Record | Appended, new: Bools) -> Batch:
        self._ledger.enter(rows.time[new])
        grade = None if rows.grade is None else rows.grade[new]
        # Where the history's results came from a lab file, a column of them here is only a copy.
        labs = Labs() if self._reading.lab_file else self._ledger.new_labs(rows.labs)
        return Batch(rows.time[new], rows.values[new], labs, grade)
