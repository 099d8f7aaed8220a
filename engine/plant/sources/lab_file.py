"""A lab file that is followed beside another source."""

import math
import os
import time
from dataclasses import replace
from pathlib import Path

from tuyere.engine.data.files import form_of
from tuyere.engine.data.follow import read_labs
from tuyere.engine.data.options import ReadOptions
from tuyere.engine.data.record import Labs, Record
from tuyere.engine.errors import InputError
from tuyere.engine.plant.errand import Errand
from tuyere.engine.plant.sources.base import Batch, Source, file_trouble
from tuyere.engine.plant.sources.ledger import Ledger

_WRITING = 10.0  # seconds after which a line without an ending is no longer taken to be on its way


class WithLabFile:
    """`source`, and the results in the file at `path`. Trouble with that file stops no rows.

    A lab file is small and is edited anywhere, so it is read whole each time that it changes.
    """

    def __init__(self, source: Source, path: str, known: Record, reading: ReadOptions) -> None:
        self._source, self._path = source, Path(path)
        self._plant, self._reading = known.plant, reading
        self._ledger = Ledger(known)
        self._errand = Errand(self._read)
        self._seen: tuple[int, int, int] | None = None
        self._trouble, self._unfinished_since = "", math.inf

    def poll(self) -> Batch:
        labs = self._errand.answer() or Labs()
        batch = self._source.poll()
        return replace(
            batch,
            labs=self._ledger.new_labs(Labs.join(labs, batch.labs)),
            notice="; ".join(filter(None, (batch.notice, self._notice()))),
        )

    def close(self) -> None:
        self._errand.close(lambda: None)
        self._source.close()

    def _notice(self) -> str:
        if self._errand.hung:
            return f"{self._path} does not answer"
        if not self._trouble and time.monotonic() - self._unfinished_since > _WRITING:
            return f"The last line of {self._path.name} is not read until it is ended with Enter"
        return self._trouble

    def _read(self) -> Labs:
        try:
            with self._path.open("rb") as file:  # a share may answer a mere stat from its cache
                stat = os.fstat(file.fileno())
                file.seek(max(0, stat.st_size - 2))
                ending = file.read().strip(b"\0")[-1:]  # UTF-16 pads it
            seen = (stat.st_ino, stat.st_size, stat.st_mtime_ns)
            if seen == self._seen:
                return Labs()
            self._seen = seen
            labs = read_labs(str(self._path), self._reading, self._plant)
        except (OSError, InputError) as error:
            self._trouble = file_trouble(self._path, error)
            if isinstance(error, OSError):
                self._seen = None  # it may come back, or be let go of, unchanged
            return Labs()
        unfinished = ending not in (b"", b"\n", b"\r") and form_of(self._path) == "text"
        self._trouble = ""
        self._unfinished_since = time.monotonic() if unfinished else math.inf
        return labs
