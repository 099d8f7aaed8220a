"""Keeps a live session stepping on a worker of its own, whatever the window is doing."""

import itertools
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from PySide6.QtCore import QObject, Signal

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Progress
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.plant.snapshot import Snapshot
from tuyere.gui.common.worker import Worker

T = TypeVar("T")
Opener = Callable[[Progress], LiveProject]
Failure = Callable[[str], object]

_POLL = 0.006
_HEARTBEAT = 0.25


class _Run:
    """One session from opening to closing. The window's thread only reads it, and sets `wake`."""

    def __init__(self) -> None:
        self.session: LiveProject | None = None
        self.snapshot: Snapshot | None = None
        self.stepped = time.monotonic()
        self.wake = threading.Event()

    def steps(self, session: LiveProject) -> Iterator[None]:
        """Yields when there is something to show, when another job waits, and as a heartbeat."""
        self.session, busy, shown = session, True, -_HEARTBEAT
        try:
            while True:
                if woken := self.wake.wait(0 if busy else _POLL):
                    self.wake.clear()
                snapshot = self.snapshot = session.step()
                self.stepped, busy = time.monotonic(), snapshot.fresh is not None
                if busy or woken or self.stepped - shown >= _HEARTBEAT:
                    shown, busy = self.stepped, busy and snapshot.behind
                    yield
        finally:
            self.close()

    def close(self) -> None:
        session, self.session = self.session, None
        if session:
            session.close()


class Runner(QObject):
    """`stepped` says that there is a newer `snapshot`: none pile up behind a busy window.

    `ended` gives why the sensor stopped or did not start, or nothing if that was asked for.
    `failed` gives the refusal of a request that has no `on_failed`.
    """

    stepped = Signal()
    ended = Signal(str)
    failed = Signal(str)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.worker = Worker(self)
        self._run = _Run()
        self._numbers = itertools.count()
        self._requests: set[str] = set()
        self.worker.failed.connect(self.failed)
        self.worker.cancelled.connect(self._cancelled)

    @property
    def active(self) -> bool:
        """Whether a sensor is starting or running."""
        return self.worker.running("run")

    @property
    def snapshot(self) -> Snapshot | None:
        """The newest, while the sensor runs."""
        return self._run.snapshot if self.active else None

    @property
    def silence(self) -> float:
        """The seconds since the session last finished a step."""
        return time.monotonic() - self._run.stepped

    def start(self, opener: Opener) -> None:
        """Run the session that `opener` gives, in place of any other."""
        self.stop()
        before, run = self._run, _Run()
        self._run = run

        def work(progress: Progress) -> Iterator[None]:
            before.close()
            return run.steps(opener(progress))

        self.worker.stream("run", work, lambda _: self.stepped.emit(), None, self._end)

    def stop(self) -> None:
        """Stop the sensor and let go of its file."""
        self.worker.cancel("run")
        self._run.wake.set()

    def do(
        self,
        work: Callable[[LiveProject], T],
        on_done: Callable[[T], object] = lambda _: None,
        on_failed: Failure | None = None,
        kind: str | None = None,
    ) -> None:
        """Run `work` between two steps. Only a request with a `kind` supersedes another."""
        self.stream(lambda session: [work(session)], on_done, on_failed, kind)

    def stream(
        self,
        work: Callable[[LiveProject], Iterable[T]],
        on_part: Callable[[T], object],
        on_failed: Failure | None = None,
        kind: str | None = None,
    ) -> None:
        """As `do`, for long work: the sensor steps between its parts."""
        run = self._run

        def parts(progress: Progress) -> Iterator[T]:
            if run.session is None:
                raise InputError("The sensor has stopped. Resume it and try again.")
            for part in work(run.session):
                run.wake.set()
                yield part

        kind = kind or f"entry {next(self._numbers)}"
        self._requests = {kind, *filter(self.worker.running, self._requests)}
        self.worker.stream(kind, parts, on_part, None, on_failed, quiet=True)
        run.wake.set()

    def close(self) -> None:
        """Stop, and wait until the file is closed."""
        self.stop()
        self.worker.close()

    def _cancelled(self, kind: str) -> None:
        if kind == "run":
            self._end("")

    def _end(self, why: str) -> None:
        """Whoever made a request is about to go, and must hear no more of it."""
        for kind in self._requests:
            self.worker.cancel(kind)
        self.ended.emit(why)
