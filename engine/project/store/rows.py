"""The rows of a project's tags, in blocks that are found by tag and time."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tuyere.engine.core.arrays import Floats, Texts
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.record import TagList
from tuyere.engine.project.store.database import Database
from tuyere.engine.project.store.documents import Documents

BLOCK = 1024
"""Rows to a block: a month of minutes is 43 reads, and one block of 300 tags is a quick write."""
_NUMBERS = np.dtype("<f8")


@dataclass(frozen=True, eq=False)
class TagRows:
    """`values` has a row for each time and a column for each tag. `grade` is as in a `Record`."""

    time: Floats
    values: Floats
    grade: Texts | None


class RowStore:
    """New rows are kept whole, one small write a step, until they fill a block for each tag.

    A block's `start` is the number of its first row. Rows put in front have negative numbers.
    Arrays are held, not copied, until they are committed.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def append(self, time: Floats, values: Floats, grade: Texts | None) -> None:
        """Add later rows, with a column for each of the project's tags."""
        if len(time):
            self._database.queue(partial(self._append, TagRows(time, values, grade)))

    def prepend(self, time: Floats, values: Floats, grade: Texts | None) -> None:
        """Put earlier rows in front."""
        if len(time):
            if time[-1] > self.span()[0]:
                raise InputError("A longer history must end where the project's rows begin.")
            self._database.queue(partial(self._prepend, TagRows(time, values, grade)))

    def fill(self, tag: str, values: Floats) -> None:
        """Set a tag's values on the stored rows, from the first on."""
        self._database.queue(partial(self._fill, tag, values))

    def put_tags(self, tags: TagList) -> None:
        """Change the columns of rows to come. A new tag has no values on the stored rows."""
        if len({tag.name for tag in tags.tags}) < len(tags.tags):
            raise InputError("Two tags have the same name. Rename one of them.")
        self._database.queue(self._sort_by_tag)
        Documents(self._database).put("tags", tags)

    def read(
        self,
        start: float = -math.inf,
        end: float = math.inf,
        tags: Sequence[str] | None = None,
        skip: int = 0,
    ) -> TagRows:
        """The rows from `start` to `end` of these tags, or all, but not the file's first `skip`."""
        if unknown := set(tags or ()).difference(names := self._names()):
            raise InputError(f"The project has no tag {min(unknown)!r}.")
        with self._database.reading():
            first, stop = self._extent()
            first += max(skip, 0)
            after = "SELECT start FROM blocks WHERE last {} ? ORDER BY last, start LIMIT 1"
            holding = "SELECT max(start) FROM blocks WHERE start <= ?"
            low = max(
                self._number(after.format(">="), stop, start), self._number(holding, 0, first)
            )
            high = self._number(after.format(">"), stop, end)
            time, values = self._blocks(low, high, names if tags is None else tags)
            begin = max(first - low, int(time.searchsorted(start, "left")))
            rows = slice(begin, int(time.searchsorted(end, "right")))
            return TagRows(time[rows], values[rows], self._grades(low + np.arange(len(time))[rows]))

    def span(self) -> tuple[float, float, int]:
        """The times of the first and the last row, and the number of rows."""
        with self._database.reading():
            first, stop = self._extent()
            [(earliest,)] = self._database.read("SELECT first FROM blocks ORDER BY start LIMIT 1")
            [(latest,)] = self._database.read("SELECT last FROM blocks ORDER BY start DESC LIMIT 1")
        return earliest, latest, stop - first

    def grade_changes(self) -> tuple[Floats, Texts]:
        """The time of each row on which a grade began, and that grade."""
        found = self._database.read("SELECT time, grade FROM grades ORDER BY start")
        time, grade = np.array(found, dtype=object).reshape(-1, 2).T
        return time.astype(float), grade

    def _append(self, rows: TagRows) -> None:
        if rows.values.shape != (len(rows.time), len(self._names())):
            raise ValueError("The rows do not have a column for each of the project's tags")
        _, start = self._extent()
        newest = self._database.read("SELECT grade FROM grades ORDER BY start DESC LIMIT 1")
        self._put_grades(start, rows, newest)
        if len(rows.time) >= BLOCK:
            self._sort_by_tag()
            self._put_by_tag(start, rows.time, rows.values)
            return
        self._put_block(start, rows.time, np.column_stack([rows.time, rows.values]), by_tag=False)
        if start + len(rows.time) - self._first_unsorted(start) >= BLOCK:
            self._sort_by_tag()

    def _prepend(self, rows: TagRows) -> None:
        start = self._extent()[0] - len(rows.time)
        self._put_grades(start, rows, before=[])
        self._put_by_tag(start, rows.time, rows.values)

    def _fill(self, tag: str, values: Floats) -> None:
        self._sort_by_tag()
        first, stop = self._extent()
        padded = np.full(stop - first, np.nan)
        padded[: len(values)] = values
        for start, count in self._database.read("SELECT start, count FROM blocks"):
            self._put_tag_blocks(start, [tag], padded[start - first :][:count, None])

    def _sort_by_tag(self) -> None:
        """Move the rows that are still kept whole into a block for each tag."""
        _, stop = self._extent()
        if (start := self._first_unsorted(stop)) < stop:
            with self._database.reading():
                time, values = self._blocks(start, stop, self._names())
            self._database.execute("DELETE FROM blocks WHERE start >= ?", (start,))
            self._put_by_tag(start, time, values)

    def _put_by_tag(self, start: int, time: Floats, values: Floats) -> None:
        names, count = self._names(), max(len(time) // BLOCK, 1)
        for times, part in zip(*(np.array_split(a, count) for a in (time, values)), strict=True):
            self._put_block(start, times, times, by_tag=True)
            self._put_tag_blocks(start, names, part)
            start += len(times)

    def _put_block(self, start: int, time: Floats, numbers: Floats, by_tag: bool) -> None:
        self._database.execute(
            "INSERT INTO blocks (start, count, first, last, by_tag, crc32, numbers)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            (start, len(time), time[0], time[-1], by_tag, *_packed(numbers)),
        )

    def _put_tag_blocks(self, start: int, names: Sequence[str], values: Floats) -> None:
        statement = "REPLACE INTO tag_blocks (tag, start, crc32, numbers) VALUES (?, ?, ?, ?)"
        for name, column in zip(names, values.T, strict=True):
            self._database.execute(statement, (name, start, *_packed(column)))

    def _put_grades(self, start: int, rows: TagRows, before: list[Any]) -> None:
        """Note each change of grade. `before` holds the previous row's, if there is such a row."""
        grade = np.full(len(rows.time), None) if rows.grade is None else rows.grade
        changed = np.append(before != [(grade[0],)], grade[1:] != grade[:-1])
        for row in np.flatnonzero(changed).tolist():
            self._database.execute(
                "INSERT INTO grades (start, time, grade) VALUES (?, ?, ?)",
                (start + row, rows.time[row], grade[row]),
            )

    def _blocks(self, low: int, high: int, tags: Sequence[str]) -> tuple[Floats, Floats]:
        """Times and values of the blocks that start from row `low` to row `high`."""
        names = self._names()
        columns = 1 + np.array([names.index(tag) for tag in tags], dtype=int)
        between = "start BETWEEN ? AND ? ORDER BY start"
        query = f"SELECT start, count, by_tag, crc32, numbers FROM blocks WHERE {between}"
        blocks = self._database.read(query, low, high)
        size = sum(block[1] for block in blocks)
        time, values = np.empty(size), np.full((size, len(tags)), np.nan)
        rows_of, done = {}, 0
        for start, count, by_tag, *packed in blocks:
            if start != low + done:
                raise self._database.damaged()
            rows = rows_of[start] = slice(done, done := done + count)
            table = self._unpacked(*packed).reshape(count, 1 if by_tag else 1 + len(names))
            time[rows] = table[:, 0]
            if not by_tag:
                values[rows] = table[:, columns]
        query = f"SELECT start, crc32, numbers FROM tag_blocks WHERE tag = ? AND {between}"
        for column, tag in enumerate(tags):
            for start, *packed in self._database.read(query, tag, low, high):
                values[rows_of[start], column] = self._unpacked(*packed)
        return time, values

    def _grades(self, rows: Any) -> Texts | None:
        found = self._database.read("SELECT start, grade FROM grades ORDER BY start")
        starts, grade = np.array(found, dtype=object).reshape(-1, 2).T
        return grade[starts.astype(int).searchsorted(rows, "right") - 1] if any(grade) else None

    def _unpacked(self, crc32: int, numbers: bytes) -> Floats:
        if zlib.crc32(numbers) != crc32:
            raise self._database.damaged()
        return np.frombuffer(numbers, _NUMBERS)

    def _names(self) -> list[str]:
        return [tag.name for tag in Documents(self._database).get("tags", TagList).tags]

    def _extent(self) -> tuple[int, int]:
        """The number of the first row, and that of the next to come."""
        return (
            self._number("SELECT min(start) FROM blocks", 0),
            self._number("SELECT start + count FROM blocks ORDER BY start DESC LIMIT 1", 0),
        )

    def _first_unsorted(self, default: int) -> int:
        return self._number("SELECT min(start) FROM blocks WHERE NOT by_tag", default)

    def _number(self, query: str, default: int, *parameters: object) -> int:
        found = self._database.read(query, *parameters)
        return int(found[0][0]) if found and found[0][0] is not None else default


def _packed(values: Floats) -> tuple[int, bytes]:
    numbers = values.astype(_NUMBERS).tobytes()
    return zlib.crc32(numbers), numbers
