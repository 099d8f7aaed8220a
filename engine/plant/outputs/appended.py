"""The estimate appended to a CSV file."""

import csv
import io
import os
import time
from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np

from tuyere.engine.data.clock import Clock
from tuyere.engine.data.record import Plant
from tuyere.engine.export import COLUMNS, write_estimates
from tuyere.engine.plant.errand import Errand
from tuyere.engine.sensor.estimates import Estimates, Status

_HEADER = ",".join((*COLUMNS, "heartbeat")).encode()
_REPEAT_EVERY = 60.0  # seconds between lines while the estimate is stale
_MOST_WAITING = 100_000  # writes kept while the file cannot be written to


class AppendedCsv:
    """`predict`'s columns, and as `heartbeat` the time at which the line was made.

    The file is open only while it is written to, so that others can read, move or delete it.
    """

    def __init__(self, path: str, plant: Plant, zone: str) -> None:
        self._path, self._plant, self._clock = Path(path), plant, Clock(zone=zone)
        self._waiting: deque[bytes] = deque()
        self._errand = Errand(self._write)
        self._last: Estimates | None = None
        self._repeat_at = 0.0
        self._trouble = ""

    def publish(self, estimates: Estimates | None, stale: str = "") -> str:
        if estimates is not None and len(estimates):
            self._queue(estimates)
            self._last, self._repeat_at = estimates[-1:], 0.0
        if stale and time.monotonic() >= self._repeat_at:
            self._queue_bad(stale)
        if self._waiting or self._trouble:
            answer = self._errand.answer()
            self._trouble = self._trouble if answer is None else answer
            if self._errand.hung:
                return f"{self._path} does not answer"
        return self._trouble

    def close(self) -> None:
        self._queue_bad("Tuyere has stopped")
        self._errand.close(self._write)

    def _queue_bad(self, reason: str) -> None:
        """The last row again, so that whoever reads the last line does not take it as good."""
        if self._last is not None:
            status, words = np.array([Status.BAD]), np.array([reason], dtype=object)
            self._queue(replace(self._last, status=status, reason=words, lab=np.array([np.nan])))
            self._repeat_at = time.monotonic() + _REPEAT_EVERY

    def _queue(self, estimates: Estimates) -> None:
        plain, lines = io.StringIO(), io.StringIO()
        write_estimates(estimates, self._plant, plain, header=False)
        plain.seek(0)
        beat = self._clock.iso(np.array([time.time() // 1]))
        csv.writer(lines, lineterminator="\n").writerows(row + beat for row in csv.reader(plain))
        if len(self._waiting) < _MOST_WAITING:
            self._waiting.append(lines.getvalue().encode())

    def _write(self) -> str:
        count = len(self._waiting)
        if not count:
            return ""
        try:
            with self._path.open("a+b") as file:
                file.seek(0)
                first = file.readline(2 * len(_HEADER))
                if first and first.strip() != _HEADER:
                    return f"{self._path} holds something else, and is left alone"
                file.seek(-1 if first else 0, os.SEEK_END)
                torn = file.read(1) not in (b"\n", b"")  # by a power cut
                opening = (b"\n" if torn else b"") if first else _HEADER + b"\n"
                file.write(opening + b"".join(list(self._waiting)[:count]))
        except OSError as error:
            return f"Cannot write {self._path}: {error.strerror}"
        for _ in range(count):
            self._waiting.popleft()
        return ""
