"""A text file that another program appends rows to, rewrites or rotates."""

import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import PlantData
from tuyere.engine.core.windows import open_shared
from tuyere.engine.data.follow import Appended, Follower
from tuyere.engine.data.roles.labs import stamps_are_reports
from tuyere.engine.plant.sources.base import (
    MOST_ROWS,
    RECENT_ROWS,
    Batch,
    DuplicateRowFilter,
    SourceNotice,
    file_trouble,
    usual_step,
)
from tuyere.engine.plant.sources.leaps import disproved, rows_of
from tuyere.engine.plant.sources.rotated import earlier_files
from tuyere.engine.plant.sources.tail import FileTail

_RETRY_EVERY = 2.0  # seconds: a file that cannot be understood is costly to read again
_LOCKED_FOR = 2.0  # seconds for which a writer may lock the file or, in rotating it, leave none
_GAP_STEPS = 1.5  # a longer step than so many usual ones has room for a row


class FollowedFile:
    """A source that gives a text file's rows after those `known`, once their lines are ended.

    Whoever takes the rows enters them in `duplicates`, so that reading again gives only the others.
    """

    def __init__(
        self, path: str, known: PlantData, reading: ReadOptions, duplicates: DuplicateRowFilter
    ) -> None:
        self._path, self._reading, self._tags = Path(path), reading, known.tags
        self._known = replace(known, time=known.time[:0].copy(), values=known.values[:0].copy())
        self._seen, self._step = duplicates, usual_step(known.time)
        self._known_times = known.time[-RECENT_ROWS:].copy()
        self._open: tuple[Follower, FileTail] | None = None
        self._waiting = self._given = Batch.empty(known.tags)
        self._last_values = known.values[-1]
        self._rereading = False
        self._refusal, self._retry_at = "", 0.0
        self._notice = SourceNotice()
        self._read_at = -_LOCKED_FOR

    def poll(self) -> Batch:
        if time.monotonic() < self._retry_at:
            return Batch.empty(self._tags, self._refusal)
        if len(taken := self._given.values[self._given.time == self._seen.last]):
            self._last_values = taken[-1]
        try:
            if not len(self._waiting.time):
                self._waiting = self._read_on(*self._open) if self._open else self._read_whole()
        except OSError as error:
            lasting = time.monotonic() - self._read_at >= _LOCKED_FOR
            return Batch.empty(self._tags, file_trouble(self._path, error) if lasting else "")
        except InputError as error:
            self._open, self._refusal = None, file_trouble(self._path, error)
            self._retry_at = time.monotonic() + _RETRY_EVERY
            return Batch.empty(self._tags, self._refusal)
        self._read_at = time.monotonic()
        self._given, self._waiting = self._waiting.split(MOST_ROWS)
        return replace(self._given, notice=self._notice.text)

    def close(self) -> None:
        """The file is never kept open."""

    def _follower(self, path: Path) -> Follower:
        return Follower(path, self._reading, known=self._known)

    def _read_whole(self) -> Batch:
        self._path.stat()
        follower = self._follower(self._path)
        record, last = follower.reading.data, self._seen.last
        if not self._tags.clock.stamped and len(record.time) <= last:
            raise InputError("It has no time stamps, and fewer rows than the sensor has had")
        tail, parts = FileTail(self._path, follower.offset), [follower.start]
        if self._tags.clock.stamped and (not len(record.time) or record.time[0] > last):
            follower, parts = self._with_earlier_files(follower)
        parts[0] = replace(parts[0], data=self._without_held_over(parts[0].data))
        whole = Batch.empty(self._tags)
        for batch in map(self._batch, parts):
            if len(batch.time):
                self._tell_of_gap(whole.time[whole.time <= batch.time[0]], batch.time[0])
            whole = Batch.join(whole, batch.rows(~np.isin(batch.time, whole.time)))
        self._open, self._rereading = (follower, tail), False
        return replace(whole.rows(self._seen.unseen(whole.time)), behind=True)

    def _without_held_over(self, data: PlantData) -> PlantData:
        """Without a held column's first result, where that is an earlier one, still standing."""
        labs = dict(data.labs)
        for name in (quality.name for quality in data.qualities if quality.held):
            if labs[name] and self._seen.held_over(name, labs[name]):
                labs[name] = labs[name][1:]
        return replace(data, labs=labs)

    def _with_earlier_files(self, current: Follower) -> tuple[Follower, list[Appended]]:
        """What was rotated away and then the file itself, read as if followed all the while."""
        record = current.reading.data
        paths = earlier_files(
            self._path,
            lambda path: self._follower(path).reading.data,
            (self._seen.last, self._last_values),
            until=record.time[0] if len(record.time) else np.inf,
        )
        if not paths:
            return current, [current.start]
        follower = self._follower(paths[0])
        parts = [follower.start]
        for path in (*paths[1:], self._path):
            follower.restart()
            with open_shared(path) as file:
                data = file.read(current.offset if path == self._path else -1)
            parts.append(follower.feed(data))
        return follower, parts

    def _read_on(self, follower: Follower, tail: FileTail) -> Batch:
        growth = tail.read()
        if growth.anew:
            follower.restart()
            self._rereading = True
        if not growth.data:
            return Batch.empty(self._tags)
        added = follower.feed(growth.data)
        if added.notes:
            self._notice.say(f"{self._path.name}: {added.notes[-1]}")
        if self._rereading and self._skips_rows(added.data.time):
            self._open = None
            return self._read_whole()
        batch = self._batch(added)
        if self._rereading:
            batch = batch.rows(batch.time > self._seen.last)
            self._rereading = growth.more or not len(batch.time)
        return replace(batch, behind=growth.more and len(batch.time) > 0)

    def _skips_rows(self, rows: Floats) -> bool:
        """Whether a new file begins after a gap. A long export ends an old row first."""
        if not len(rows) or rows[0] <= self._seen.last:
            return False
        return bool(np.diff(rows[:2], prepend=self._seen.last).max() > _GAP_STEPS * self._step)

    def _tell_of_gap(self, earlier: Floats, first: float) -> None:
        last, label = earlier.max(initial=self._seen.last), self._tags.clock.label
        if first - last > _GAP_STEPS * self._step:
            self._notice.say(
                f"{self._path.name} was begun anew, and no file beside it has the rows between"
                f" {label(last)} and {label(first)}"
            )

    def _batch(self, added: Appended) -> Batch:
        """The added rows and new results, but for those on lines that are stamped wrongly ahead."""
        data, labs = added.data, dict(added.data.labs)
        wrong = np.zeros(len(data.time), bool)
        if added.lines is not None:
            wrong = disproved(data.time, added.lines, self._known_times, self._seen.last)
        if len(times := data.time[wrong & (data.time > self._seen.last)]):
            self._notice.say(f"{rows_of(self._tags.clock, times)} wrongly ahead: set aside")
        for name, cells in added.lab_cells.items() if wrong.any() else ():
            own, false = labs[name], set(zip(data.time[wrong], cells[wrong], strict=True))
            reported = stamps_are_reports(self._reading, data.quality(name).held)
            stamped = zip(own.arrived if reported else own.drawn, own.value, strict=True)
            labs[name] = own[np.array([result not in false for result in stamped], bool)]
        return Batch(data.time, data.values, self._seen.new_labs(labs), data.grade).rows(~wrong)
