"""The estimate appended to a CSV file."""

import csv
import io
import math
import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.core.export import COLUMNS, as_text, estimate_cells, result_cells
from tuyere.engine.core.record import Plant
from tuyere.engine.core.threads import BackgroundCall
from tuyere.engine.project.store.tables import Store

_HEADER = ",".join((*COLUMNS, "heartbeat")).encode()
_LAB, _STATUS = COLUMNS.index("lab"), COLUMNS.index("status")
_REPEAT_EVERY = 60.0  # seconds between lines while stale, so that readers see that Tuyere runs
_TAIL_BYTES = 2**16  # in which the last estimate is looked for
_STOPPED, _FOUND_STOPPED = "Tuyere has stopped", "Tuyere had stopped"
_Line = tuple[str, ...]
StoredRows = Callable[[float], Estimates]
"""Gives the live rows after a time, as they were shown."""


@dataclass(frozen=True)
class Unwritten:
    """What the file lacks: the rows from the time `start` on, and these lines of lab results."""

    start: float | None = None
    results: tuple[_Line, ...] = ()


@dataclass(frozen=True)
class _Lines:
    text: bytes
    lacking: Unwritten


class AppendedCsv:
    """Appends `predict`'s columns to a file, with the time of writing as `heartbeat`.

    Every write ends with the newest row, so the last line is always the current one. At the start,
    the rows after the file's last are filled in from those `stored`. While the file cannot be
    written, `store` keeps what it lacks, since the file may not be there to tell.
    The file is open only while it is written to, so that others can read, move or delete it.
    """

    def __init__(
        self, path: str, plant: Plant, zone: str, stored: StoredRows | None, store: Store | None
    ) -> None:
        self._path, self._plant, self._clock = Path(path), plant, Clock(zone=zone)
        self._stored, self._store = stored, store
        self._kept = store.get("unwritten", Unwritten, Unwritten()) if store else Unwritten()
        self._owed: Unwritten | None = self._kept  # by the last run, until it is filled in
        self._found: _Line | None = None  # the file's last estimate, or (), once it has been read
        self._waiting: deque[_Lines] = deque()
        self._last: _Line = ()
        self._repeat_at = 0.0
        self._trouble = ""
        self._call = BackgroundCall(self._write)

    def publish(
        self, estimates: Estimates | None, stale: str = "", results: Estimates | None = None
    ) -> str:
        labs = tuple(result_cells(results, self._plant.clock)) if results else ()
        rows = list(estimate_cells(estimates, self._plant.clock)) if estimates else []
        if stale and (rows or labs or time.monotonic() >= self._repeat_at):
            rows += _repeated(rows[-1] if rows else self._last, stale)
            self._repeat_at = time.monotonic() + _REPEAT_EVERY if rows else 0.0
        elif rows:
            self._repeat_at = 0.0
        if labs or rows:
            rows = rows or _repeated(self._last)
            start = float(estimates.time[0]) if estimates else None
            self._waiting.append(self._lines([*labs, *rows], Unwritten(start, labs)))
            self._last = rows[-1] if rows else ()
        if self._owed is not None:
            self._write_soon()
            self._fill_in()
        if self._waiting or self._trouble:
            self._write_soon()
        if not self._waiting or (self._trouble and (labs or self._kept.start is None)):
            self._keep_unwritten()
        return self._trouble

    def close(self) -> None:
        self.publish(None)
        self._waiting.append(self._lines(_repeated(self._last, _STOPPED), Unwritten()))
        self._call.close(self._write)
        self._keep_unwritten()

    def _write_soon(self) -> None:
        answer = self._call.answer()
        if self._call.hung:
            answer = f"{self._path} does not answer"
        self._trouble = self._trouble if answer is None else answer

    def _fill_in(self) -> None:
        """Queue what the last run did not write, and say that it stopped if it could not."""
        if self._found is None or self._owed is None:
            return
        known = [self._time_of(self._found)] if self._found else []
        if self._owed.start is not None:
            known.append(math.nextafter(self._owed.start, -math.inf))
        rows: list[_Line] = []
        if self._stored and known:
            try:
                missed = self._stored(max(known))
            except InputError:  # the sensor's file has trouble, which is shown: try again later
                return
            starts = [w.lacking.start for w in self._waiting if w.lacking.start is not None]
            missed = missed[missed.time < min(starts, default=math.inf)]
            rows += estimate_cells(missed, self._plant.clock)
        last = rows[-1] if rows else self._found
        if last and (last[-1] not in (_STOPPED, _FOUND_STOPPED) or self._owed.results):
            rows += _repeated(last, _FOUND_STOPPED)
        start = math.nextafter(max(known), math.inf) if rows else None
        lines = self._lines([*self._owed.results, *rows], Unwritten(start, self._owed.results))
        if not self._last:
            self._last = rows[-1] if rows else last
            if self._waiting:  # only lab results, which no row follows yet
                self._waiting.append(self._lines(_repeated(self._last), Unwritten()))
        self._waiting.appendleft(lines)
        self._owed = None

    def _keep_unwritten(self) -> None:
        lacks = [self._owed or Unwritten(), *(lines.lacking for lines in list(self._waiting))]
        start = next((lack.start for lack in lacks if lack.start is not None), None)
        unwritten = Unwritten(start, tuple(line for lack in lacks for line in lack.results))
        if self._store and unwritten != self._kept:
            self._store.put("unwritten", unwritten)
            self._kept = unwritten

    def _lines(self, lines: list[_Line], lacking: Unwritten) -> _Lines:
        text, beat = io.StringIO(), self._clock.iso(np.array([time.time() // 1]))
        csv.writer(text, lineterminator="\n").writerows([*line, *beat] for line in lines)
        return _Lines(text.getvalue().encode(), lacking)

    def _time_of(self, line: _Line) -> float:
        with suppress(ValueError):
            if not self._plant.clock.stamped:
                return float(line[0])
            moment = datetime.fromisoformat(line[0])
            # A stamp is rounded to the microsecond.
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() + 1e-6
        return math.inf  # not one of this sensor's lines, so nothing is known to be missing

    def _write(self) -> str:
        """Append what waits. Until the last run is filled in, only read the file's end."""
        try:
            with self._path.open("a+b") as file:
                file.seek(0)
                first = file.readline(2 * len(_HEADER))
                if first and first.strip() != _HEADER:
                    return f"{self._path} holds something else, and is left alone"
                file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
                tail = file.read()
                if self._owed is not None:
                    self._found = _last_estimate(tail)
                    return ""
                torn = not tail.endswith(b"\n")  # by a power cut
                opening = (b"\n" if torn else b"") if first else _HEADER + b"\n"
                waiting = list(self._waiting)
                file.write(opening + b"".join(lines.text for lines in waiting))
        except OSError as error:
            return f"Cannot write {self._path}: {error.strerror}"
        for _ in waiting:
            self._waiting.popleft()
        return ""


def _repeated(line: _Line, bad_because: str = "") -> list[_Line]:
    """A row's line again, if there is one, without its lab result and perhaps as Bad."""
    verdict = (Status.BAD.label, as_text(bad_because)) if bad_because else line[_STATUS:]
    return [(*line[:_LAB], "", *verdict)] if line else []


def _last_estimate(tail: bytes) -> _Line:
    """The last whole line that has a status, without its heartbeat."""
    labels = [status.label for status in Status]
    for line in reversed(tail.decode(errors="replace").replace("\0", "").splitlines()):
        cells = next(csv.reader([line]), [])
        if len(cells) == len(COLUMNS) + 1 and cells[_STATUS] in labels:
            return tuple(cells[:-1])
    return ()
