"""Mend what a logger leaves when it is restarted: a line cut off, and a header written again."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tuyere.engine.data.names import listed
from tuyere.engine.data.tables.heading import Heading
from tuyere.engine.data.tables.rows import Row, kind_of
from tuyere.engine.data.tables.table import SkippedCells

_SAMPLE = 50  # rows that show how many cells the file's rows have
_ODD = 10  # one row in so many may be too short, and one too long
# Dates whose first figure is plain to see, even straight after a number.
_FULL_DATE = re.compile(r"(?=\d{4}([-/.])\d\d?\1\d\d?(?!\d)|\d\d([-/.])\d\d\2\d{4})")


def before_second_header(rows: Iterable[Row]) -> Iterator[Row]:
    """The rows up to a header that follows data, and is like an earlier one but not the same."""
    headers: list[list[str]] = []
    headed = 0  # how many of them have data below
    for row in rows:
        names = [_key(cell) for cell in row.cells]
        if any(names != old and _alike(names, old) for old in headers[:headed]):
            return
        if names and kind_of(row.cells[0]) in ("number", "stamp"):
            headed = len(headers)
        elif not headed and all(kind_of(name) in ("word", "empty") for name in names):
            headers.append(names)
        yield row


class LineRepair:
    """Puts a file's rows, taken in order, under its `heading`. `top` are the file's first rows."""

    def __init__(self, file: str, heading: Heading, top: Iterable[Row]) -> None:
        self._file, self._names = file, heading.names
        rows = list(islice(before_second_header(top), heading.start + _SAMPLE))
        data = [row.cells for row in rows if row.line >= heading.start and any(row.cells)]
        above = [r.cells for r in rows if r.line < heading.start and r.line not in heading.titles]
        self._header = [_key(c) for c in max(above, key=lambda own: len(set(own)), default=[])]
        self._unnamed = int(len(self._names) > 1 and self._header[:1] == [_key(self._names[1])])
        self._known = frozenset(name for name in self._header if kind_of(name) == "word")
        widths = sorted(map(len, data)) or [len(self._names)]
        least, most = widths[len(widths) // _ODD], widths[-1 - len(widths) // _ODD]
        self._usual = self._widths = min(least, len(self._names)), max(most, len(self._names))
        self._places: list[int | None] | None = None  # of each column, under another header
        self._stamp = data[0][0].strip() if data and kind_of(data[0][0]) == "stamp" else ""
        self._stamp_first, self._last_width = bool(self._stamp), 0
        self._skipped: list[SkippedCells] = []

    def passes(self, columns: Sequence[pa.Array]) -> bool:
        """Whether rows of equal width, given as columns of text, are sound as they stand."""
        if self._places is not None or len(columns) > self._widths[1]:
            return False
        names = pa.array(self._known, pa.string())
        for column in filter(_has_letters, (*columns[bool(self._stamp) : 3], columns[-1])):
            if pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(column)), names).true_count:
                return False
        if self._stamp and columns[0].null_count < len(columns[0]):
            lengths = pc.binary_length(columns[0])
            if kind_of(columns[0][pc.index(lengths, pc.max(lengths)).as_py()].as_py()) != "stamp":
                return False
            self._stamp = (columns[0][-1].as_py() or "").strip() or self._stamp
        self._last_width = len(columns)
        return True

    def mend(self, rows: Iterable[Row]) -> Iterator[Row]:
        """The rows with their cells in the heading's order, and with no value that was cut off."""
        for line, cells in rows:
            if self._is_new_header(line, cells):
                continue
            # A row as wide as the one before is the writer's habit, and no accident.
            sudden, self._last_width = len(cells) != self._last_width, len(cells)
            whole = self._after_cut(cells, sudden)
            if whole is not cells:
                self._skip(line, "a row that was cut off")
            elif sudden and len(cells) < self._widths[0]:
                whole = self._without_last_value(line, cells)
            if whole:
                if self._stamp_first and whole[0][:1].isdigit():
                    self._stamp = whole[0].strip()
                yield Row(line, self._in_order(whole))

    def take_skipped(self) -> tuple[SkippedCells, ...]:
        """What was left out since the last call."""
        skipped, self._skipped = tuple(self._skipped), []
        return skipped

    def _is_new_header(self, line: int, cells: list[str]) -> bool:
        """Take up a header that changes the order of the columns, or that ends a cut line."""
        telling = cells if len(cells) != self._last_width else cells[:3] + cells[-1:]
        if self._known.isdisjoint(map(_key, telling)):
            return False
        names = [_key(cell) for cell in cells]
        if cut := names[0][:1].isdigit() and names[0] not in self._header:
            known = next(place for place, name in enumerate(names) if name in self._known)
            values = [place for place in range(known) if kind_of(names[place]) != "word"]
            names = names[max(values, default=-1) + 1 :]
            names[0] = max(filter(names[0].endswith, self._known), key=len, default=names[0])
        if not _alike(names, self._known):
            return False
        if names == self._header and self._places is None and not cut:
            return False
        free = {place + self._unnamed: name for place, name in enumerate(names)}
        places: list[int | None] = [0] * self._unnamed
        for wanted in self._header:
            places.append(next((place for place, name in free.items() if name == wanted), None))
            free.pop(places[-1] if places[-1] is not None else -1, None)
        if self._stamp and places[0] is None and 0 in free:  # the time column, renamed
            places[0] = 0
        self._places = None if names == self._header else places
        self._widths = self._usual if self._places is None else (len(names) + self._unnamed,) * 2
        self._stamp_first = bool(self._stamp) and places[0] == 0
        missing = [name for name, place in zip(self._names, places, strict=False) if place is None]
        self._skip(line, "another header" + (f", without {listed(missing)}" if missing else ""))
        return True

    def _after_cut(self, cells: list[str], sudden: bool) -> list[str]:
        """Of a line in which a second row begins, that row, or nothing if its start is in doubt."""
        least, most = self._widths
        if not self._stamp_first:
            return [] if sudden and len(cells) > most and not cells[-1].strip() else cells
        if len(cells) <= most and len(cells[0].strip()) <= len(self._stamp):
            return cells
        day = re.split(r"\s|T(?=\d)", self._stamp)[0]
        for place in range(max(len(cells) - most, 0), len(cells) - least + 1):
            cell = cells[place].replace('"', "").strip()
            found = [match.start() for match in _FULL_DATE.finditer(cell)]
            start = cell.rfind(day) if len(day) > 5 else -1
            start = max([start, *found]) if _FULL_DATE.match(day) else start
            if start >= 0 and (place or start) and kind_of(cell[start:]) == "stamp":
                return [cell[start:], *cells[place + 1 :]]
            if place and len(cells) > most and re.search(r"\d[-/.]\w+[-/.]\d", cell):
                return []
        return cells

    def _without_last_value(self, line: int, cells: list[str]) -> list[str]:
        if not re.match(r"\s*[-+]?[.,]?\d", cells[-1]):
            return cells
        places = self._places or range(len(self._names))
        if name := dict(zip(places, self._names, strict=False)).get(len(cells) - 1):
            self._skip(line, "cut off", name)
        return cells[:-1]

    def _in_order(self, cells: list[str]) -> list[str]:
        if self._places is None:
            return cells
        own = [cells[at] if at is not None and at < len(cells) else "" for at in self._places]
        return (own + [""] * len(self._names))[: len(self._names)] + cells[self._widths[1] :]

    def _skip(self, line: int, reason: str, column: str = "") -> None:
        self._skipped.append(SkippedCells(self._file, column, reason, np.array([line])))


def _has_letters(column: pa.Array) -> bool:
    """Whether a column has any letter, which is far quicker to see than whether it has names."""
    return bool(np.frombuffer(column.buffers()[2] or b"", np.uint8).max(initial=0) >= ord("A"))


def _key(cell: str) -> str:
    return cell.strip().strip("\ufeff").lower()


def _alike(names: Sequence[str], others: Iterable[str]) -> bool:
    """Whether two headers share at least two names, and most of the shorter one's."""
    first, second = set(names) - {""}, set(others) - {""}
    return len(first & second) > max(1, min(len(first), len(second)) / 2)
