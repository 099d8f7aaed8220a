"""What the qualities of a live project share: the file, the setup, the time and the log."""

import logging
import math
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.record import Labs, PlantData
from tuyere.engine.plant.freshness import Freshness
from tuyere.engine.project.config.limits import GradeLog
from tuyere.engine.project.config.setup import ProjectSetup
from tuyere.engine.project.store.documents import author_or_login
from tuyere.engine.project.store.notes import LONGEST_NOTE, Note
from tuyere.engine.project.store.project_file import ProjectFile
from tuyere.engine.project.store.rows import TagRows

_NEWEST_ROWS = 2000  # enough to measure the usual step, and to know a row that comes again
_RECENT_NOTES = 500  # in a snapshot: more than a trend of a month has room for

_log = logging.getLogger(__name__)


class ProjectContext:
    """`views` and `plants` give the setup and the tags as each quality sees them, by its name.

    `author` makes the entries just now. If it is empty, the log names this computer's log-in.
    If `apart`, long jobs run in processes of their own.
    """

    def __init__(self, file: ProjectFile, real_time: Callable[[], float]) -> None:
        self.file, self.real_time, self.author = file, real_time, ""
        self.apart = False
        self.reload()
        self.clock = self.tags.clock
        newest, heard = file.rows.span()[1], file.last_heard()
        self.freshness = Freshness(self.clock, newest, heard, self.connection)
        self.notes = file.notes(most=_RECENT_NOTES)
        self.gains_fit: Future[Any] | None = None  # the latest, of any quality

    def reload(self) -> None:
        """Read again what an entry has changed in the file's tags, qualities or rows."""
        self._use(self.file.setup())
        self.tags, self.qualities = self.file.tags(), self.file.qualities()
        self.plants = {name: self.tags.plant(self.qualities, name) for name in self.setup.names}
        self.first_row, _, self.row_count = self.file.rows.span()
        self.grades = GradeLog(*self.file.rows.grade_changes())

    @property
    def stale_after(self) -> float:
        """In seconds. There is one connection, so it is the same in all qualities' rules."""
        return self.setup.qualities[0].rules.stale_after

    @property
    def holds_for(self) -> float:
        """For how long, on the record's clock, a row's estimate stands."""
        return self.stale_after if self.clock.stamped else math.inf

    @property
    def latest_draw(self) -> float:
        """A draw time after this is in the future. The lab's clock may be a little ahead."""
        return self.freshness.now + (self.stale_after if self.clock.stamped else 0)

    def rows(self, skip: int = 0) -> TagRows:
        """The stored rows but the first `skip`."""
        self.file.commit()
        return self.file.rows.read(skip=skip)

    def newest_data(self, labs: Mapping[str, Labs]) -> PlantData:
        """The newest rows, with these results: all that a source or a reader needs to go on."""
        rows = self.rows(self.row_count - _NEWEST_ROWS)
        labs = {name: labs.get(name, Labs()) for name in self.setup.names}
        return PlantData(self.tags, rows.time, rows.values, self.qualities, labs, rows.grade)

    def change_setup(self, setup: ProjectSetup) -> None:
        self._use(setup)
        self.file.put_setup(setup)

    def change_quality(self, name: str, **chosen: object) -> None:
        """Change these fields of a quality's setup."""
        changed = replace(self.setup.quality(name), **chosen)  # type: ignore[arg-type]
        self.change_setup(self.setup.with_quality(changed))

    def log(self, text: str, quality: str = "", author: str = "") -> None:
        """Add a line to the project's log, and to the program's."""
        _log.info("%s%s", quality and f"{quality}: ", text)
        self.file.add_log(self.real_time(), text, author or self.author, quality)

    def pin_note(self, text: str, time: float | None, quality: str) -> None:
        """Keep an operator's note, pinned to a time or else to the present, and log it."""
        if not 0 < len(text := text.strip()) <= LONGEST_NOTE:
            raise InputError(f"Write a note of up to {LONGEST_NOTE:,} characters.")
        if time is not None and not self.first_row <= time <= self.latest_draw:
            raise InputError("Pin the note to a time between the project's first row and now.")
        when = "" if time is None else f" on {self.clock.label(time)}"
        time = self.freshness.now if time is None else time
        note = Note(time, text, author_or_login(self.author), self.real_time(), quality)
        with self.entry(f"Note{when}: {text}", quality and self.setup.quality(quality).name):
            self.file.add_note(note)
        self.notes = self.file.notes(most=_RECENT_NOTES)

    @contextmanager
    def entry(self, text: str, quality: str = "") -> Iterator[None]:
        """Log the block's changes and put them on the disk, or else take them back."""
        setup = self.setup
        try:
            with self.file.confirmed():
                yield
                self.log(text, quality)
        except BaseException:
            self._use(setup)
            raise

    def _use(self, setup: ProjectSetup) -> None:
        self.views = {name: setup.of(name) for name in setup.names}
        self.setup, self.connection = setup, self.views[setup.names[0]].connection
