"""What the qualities of a live project share: the file, the setup, the time and the log."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tuyere.engine.core.clock import Clock
from tuyere.engine.plant.freshness import Freshness
from tuyere.engine.project.config.limits import GradeLog
from tuyere.engine.project.config.setup import Setup
from tuyere.engine.project.store.tables import Store

_log = logging.getLogger(__name__)


@dataclass
class ProjectContext:
    """`author` makes the entries just now. If it is empty, the log names this computer's log-in."""

    file: Store
    setup: Setup
    clock: Clock
    first_row: float
    grades: GradeLog
    freshness: Freshness
    real_time: Callable[[], float]
    author: str = ""

    @property
    def holds_for(self) -> float:
        """For how long, on the record's clock, a row's estimate stands."""
        return self.setup.rules.stale_after if self.clock.stamped else math.inf

    @property
    def latest_draw(self) -> float:
        """A draw time after this is in the future. The lab's clock may be a little ahead."""
        return self.freshness.now + (self.holds_for if self.clock.stamped else 0)

    def change_setup(self, setup: Setup) -> None:
        self.setup = setup
        self.file.put_setup(setup)

    def log(self, text: str, author: str = "") -> None:
        """Add a line to the project's log, and to the program's."""
        _log.info("%s", text)
        self.file.add_log(self.real_time(), text, author or self.author)

    @contextmanager
    def entry(self, text: str) -> Iterator[None]:
        """Log the block's changes and put them on the disk, or else take them back."""
        setup = self.setup
        try:
            with self.file.database.confirmed():
                yield
                self.log(text)
        except BaseException:
            self.setup = setup
            raise
