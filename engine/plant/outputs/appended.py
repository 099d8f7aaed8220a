"""The estimate appended to a CSV file."""

import csv
import io
import math
import os
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import itemgetter
from pathlib import Path

import numpy as np

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.estimates import Estimates, Status
from tuyere.engine.core.export import (
    COLUMNS,
    FORECAST_COLUMNS,
    Line,
    as_text,
    columns,
    estimate_cells,
    result_cells,
    with_quality,
)
from tuyere.engine.core.record import PlantData
from tuyere.engine.core.threads import BackgroundCall
from tuyere.engine.core.windows import cause_of
from tuyere.engine.project.store.project_file import ProjectFile

_LAB, _STATUS = COLUMNS.index("lab"), COLUMNS.index("status")
_REASON = COLUMNS.index("reason")
_FORECAST = ("forecast_time", *FORECAST_COLUMNS)
"""The columns after `heartbeat`. A file that was begun without them goes on without them."""
_REPEAT_EVERY = 60.0  # seconds between lines while stale, so that readers see that Tuyere runs
_TAIL_BYTES = 2**16  # for each quality, in which its last estimate is looked for
_STOPPED, _FOUND_STOPPED = "Tuyere has stopped", "Tuyere had stopped"
QualityUpdate = tuple[Estimates | None, str, Estimates | None]
"""A step's new rows, why the estimate is stale, and its changed lab results."""
StoredRows = Callable[[float, str], Estimates]
"""Gives a quality's live rows after a time, as they were shown."""


@dataclass(frozen=True)
class Unwritten:
    """What the file lacks: the rows from the time `start` on, and these lines of lab results."""

    start: float | None = None
    results: tuple[Line, ...] = ()


class _QualityLines:
    """One quality's lines that wait to be written, each group with what is lacking until it is.

    Every group ends with the newest row. `owed` is what the last run left unwritten.
    """

    def __init__(self, clock: Clock, zone: str, saved: Unwritten) -> None:
        self._clock, self._wall_clock = clock, Clock(zone=zone)
        self.saved = saved
        self.owed: Unwritten | None = saved
        self.waiting: deque[tuple[list[Line], Unwritten]] = deque()
        self._last: Line = ()
        self._repeat_at = 0.0

    def add(self, estimates: Estimates | None, stale: str, results: Estimates | None) -> None:
        labs = tuple(result_cells(results, self._clock)) if results else ()
        rows = _with_forecasts(estimates, self._clock) if estimates else []
        if stale and (rows or labs or time.monotonic() >= self._repeat_at):
            rows += _repeated(rows[-1] if rows else self._last, stale)
            self._repeat_at = time.monotonic() + _REPEAT_EVERY if rows else 0.0
        elif rows:
            self._repeat_at = 0.0
        if labs or rows:
            rows = rows or _repeated(self._last)
            start = float(estimates.time[0]) if estimates else None
            self.waiting.append((self._stamped([*labs, *rows]), Unwritten(start, labs)))
            self._last = rows[-1] if rows else ()

    def repeat_last(self, bad_because: str = "") -> None:
        self.waiting.append((self._stamped(_repeated(self._last, bad_because)), Unwritten()))

    def fill_in(self, found: Line, stored: StoredRows | None, name: str) -> None:
        """Queue what the last run did not write after the line `found`, and that it had stopped."""
        if (owed := self.owed) is None:
            return
        known = [self._time_of(found)] if found else []
        if owed.start is not None:
            known.append(math.nextafter(owed.start, -math.inf))
        rows: list[Line] = []
        if stored and known:
            missed = stored(max(known), name)
            starts = [lack.start for _, lack in self.waiting if lack.start is not None]
            rows += estimate_cells(missed[missed.time < min(starts, default=math.inf)], self._clock)
        last = rows[-1] if rows else found
        if last and (last[_REASON] not in (_STOPPED, _FOUND_STOPPED) or owed.results):
            rows += _repeated(last, _FOUND_STOPPED)
        if not self._last:
            self._last = rows[-1] if rows else last
            if self.waiting:  # only lab results, which no row follows yet
                self.repeat_last()
        lacking = Unwritten(math.nextafter(max(known), math.inf) if rows else None, owed.results)
        self.waiting.appendleft((self._stamped([*owed.results, *rows]), lacking))
        self.owed = None

    def unwritten(self) -> Unwritten:
        lacks = [self.owed or Unwritten(), *(lack for _, lack in list(self.waiting))]
        start = next((lack.start for lack in lacks if lack.start is not None), None)
        return Unwritten(start, tuple(line for lack in lacks for line in lack.results))

    def _stamped(self, lines: list[Line]) -> list[Line]:
        heartbeat = self._wall_clock.iso(np.array([time.time() // 1]))
        own, blank = len(COLUMNS), ("",) * len(_FORECAST)
        return [(*line[:own], *heartbeat, *(line[own:] or blank)) for line in lines]

    def _time_of(self, line: Line) -> float:
        with suppress(ValueError):
            if not self._clock.stamped:
                return float(line[0])
            moment = datetime.fromisoformat(line[0])
            # A stamp is rounded to the microsecond.
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() + 1e-6
        return math.inf  # not one of this sensor's lines, so nothing is known to be missing


class AppendedCsv:
    """Appends `predict`'s columns, the time of writing as `heartbeat`, and the forecast.

    A quality's last line is always its current one. At the start, the rows after the file's last
    are filled in from those `stored`. While the file cannot be written, `store` keeps what it
    lacks. It is open only while it is written to, so that others can read, move or delete it.
    """

    def __init__(
        self,
        path: str,
        known: PlantData,
        zone: str,
        stored: StoredRows | None,
        store: ProjectFile | None,
    ) -> None:
        self._path, self._stored, self._store = Path(path), stored, store
        self._several = len(known.names) > 1
        self._qualities: dict[str, _QualityLines] = {}
        for name in known.names:
            saved = store.get(self._key(name), Unwritten, Unwritten()) if store else Unwritten()
            self._qualities[name] = _QualityLines(known.tags.clock, zone, saved)
        self._found: dict[str, Line] | None = None  # the last estimates, once the file is read
        self._filled_in, self._trouble = False, ""
        self._call = BackgroundCall(self._write)

    def publish(self, updates: Mapping[str, QualityUpdate]) -> str:
        for name, update in updates.items():
            self._qualities[name].add(*update)
        if not self._filled_in:
            self._write_soon()
            self._fill_in()
        if self._trouble or any(lines.waiting for lines in self._qualities.values()):
            self._write_soon()
        for name, lines in self._qualities.items():
            new_results = name in updates and updates[name][2]
            if not lines.waiting or (self._trouble and (new_results or lines.saved.start is None)):
                self._save_unwritten(name)
        return self._trouble

    def close(self) -> None:
        self.publish({})
        for lines in self._qualities.values():
            lines.repeat_last(_STOPPED)
        self._call.close(self._write)
        for name in self._qualities:
            self._save_unwritten(name)

    def _key(self, name: str) -> str:
        return f"unwritten {name}" if self._several else "unwritten"

    def _write_soon(self) -> None:
        answer = self._call.answer()
        if self._call.hung:
            answer = f"{self._path} does not answer"
        self._trouble = self._trouble if answer is None else answer

    def _fill_in(self) -> None:
        if self._found is not None:
            with suppress(InputError):  # the project's file has trouble, which is shown: try later
                for name, lines in self._qualities.items():
                    lines.fill_in(self._found[name], self._stored, name)
                self._filled_in = True

    def _save_unwritten(self, name: str) -> None:
        lines = self._qualities[name]
        if self._store and (unwritten := lines.unwritten()) != lines.saved:
            self._store.put(self._key(name), unwritten)
            lines.saved = unwritten

    def _write(self) -> str:
        """Append what waits. Until the last run is filled in, only read the file's end."""
        names = (*columns(self._several), "heartbeat")
        shorter, header = (",".join(each).encode() for each in (names, names + _FORECAST))
        try:
            with self._path.open("a+b") as file:
                file.seek(0)
                first = file.readline(2 * len(header))
                if first and first.strip() not in (header, shorter):
                    return f"{self._path} holds something else, and is left alone"
                wanted = 1 if self._filled_in else _TAIL_BYTES * len(self._qualities)
                file.seek(max(0, file.seek(0, os.SEEK_END) - wanted))
                tail = file.read()
                if not self._filled_in:
                    self._found = self._last_estimates(tail)
                    return ""
                torn = not tail.endswith(b"\n")  # by a power cut
                opening = (b"\n" if torn else b"") if first else header + b"\n"
                waiting = {name: list(lines.waiting) for name, lines in self._qualities.items()}
                width = len(names) if first.strip() == shorter else None
                file.write(opening + self._text(waiting, width))
        except OSError as error:
            return f"Cannot write {self._path}: {cause_of(error)}"
        for name, groups in waiting.items():
            for _ in groups:
                self._qualities[name].waiting.popleft()
        return ""

    def _text(
        self, waiting: dict[str, list[tuple[list[Line], Unwritten]]], width: int | None
    ) -> bytes:
        """The qualities' lines in turn, such that the newest of each comes at the end.

        They are cut to `width` cells.
        """
        placed: list[tuple[int, Line]] = []
        for name, groups in waiting.items():
            own = [with_quality(line, name, self._several) for lines, _ in groups for line in lines]
            placed += enumerate(own, -len(own))
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerows(line[:width] for _, line in sorted(placed, key=itemgetter(0)))
        return text.getvalue().encode()

    def _last_estimates(self, tail: bytes) -> dict[str, Line]:
        """Each quality's last whole line that has a status, with the cells of `COLUMNS`, or ()."""
        labels, last = [status.label for status in Status], {}
        for line in tail.decode(errors="replace").replace("\0", "").splitlines():
            cells = next(csv.reader([line]), [])
            name = cells.pop(1) if self._several and cells[1:] else ""
            if len(cells) - len(COLUMNS) - 1 in (0, len(_FORECAST)) and cells[_STATUS] in labels:
                last[name] = tuple(cells[: len(COLUMNS)])
        return {n: last.get(as_text(n) if self._several else "", ()) for n in self._qualities}


def _with_forecasts(estimates: Estimates, clock: Clock) -> list[Line]:
    """Each row's cells under `COLUMNS`, and under `_FORECAST` unless it is Bad."""
    if not (forecast := estimates.forecast):
        return list(estimate_cells(estimates, clock))
    own, times = len(COLUMNS), clock.iso(forecast.time + forecast.ahead[forecast.reported])
    return [
        line[:own] if line[_STATUS] == Status.BAD.label else (*line[:own], when, *line[own:])
        for line, when in zip(estimate_cells(estimates, clock, forecast=True), times, strict=True)
    ]


def _repeated(line: Line, bad_because: str = "") -> list[Line]:
    """A row's line again, if there is one, without its lab result and perhaps as Bad."""
    verdict = (Status.BAD.label, as_text(bad_because)) if bad_because else line[_STATUS:]
    return [(*line[:_LAB], "", *verdict)] if line else []
