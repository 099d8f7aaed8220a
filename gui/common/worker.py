"""The QThread that does all computing and file reading, and the jobs that it runs.

A job is a plain function of a `Progress` callback. It never touches a widget: its results are
handed to callbacks on the window's thread, unless it was cancelled or superseded meanwhile.
"""

import gc
import logging
import sys
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from queue import SimpleQueue
from types import ModuleType
from typing import Any, TypeVar

from PySide6.QtCore import QObject, Qt, QThread, QTimer, Signal

from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Cancelled, Progress
from tuyere.engine.core.windows import cause_of

T = TypeVar("T")

_PROGRESS_INTERVAL = 0.05  # seconds: more frequent reports would only keep the window busy
_DELIVERY_TURN = 0.005  # seconds of taking results, after which the window answers the user

log = logging.getLogger(__name__)


class _OthersWait(Cancelled):
    """Stops idle work, since another job is waiting."""


@dataclass(eq=False)
class _Job:
    kind: str
    work: Callable[[Progress], Iterable[Any]]
    on_part: Callable[[Any], object]
    on_done: Callable[[], object] | None
    on_failed: Callable[[str], object] | None
    quiet: bool
    cancelled: bool = False
    reported: float = 0.0


class Worker(QObject):
    """Runs jobs in order on one thread. Between the parts of a stream, other jobs get a turn.

    A new job supersedes the one of its `kind`. A `quiet` job shows no progress and is spared by a
    plain `cancel()`. A failure goes to the job's `on_failed`, or without one to `failed`.
    `delivering` comes just before a job's callback is called.
    """

    busy_changed = Signal(bool)
    progressed = Signal(float, str)
    failed = Signal(str)
    cancelled = Signal(str)
    delivering = Signal()
    _posted = Signal(object, object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._jobs: dict[str, _Job] = {}
        self.busy = False  # whether a job that shows progress is under way
        self._closed = False
        self._thread = _Thread(self._posted.emit, self)
        self._posted.connect(self._receive, Qt.ConnectionType.QueuedConnection)
        self._received: deque[tuple[_Job, Callable[[], object]]] = deque()
        self._delivery = QTimer(self, singleShot=True, interval=1)
        self._delivery.timeout.connect(self._deliver)

    def running(self, kind: str | None = None) -> bool:
        """Whether a job of this kind, or of any kind, has yet to finish."""
        return bool(self._jobs) if kind is None else kind in self._jobs

    def submit(
        self,
        kind: str,
        work: Callable[[Progress], T],
        on_done: Callable[[T], object],
        on_failed: Callable[[str], object] | None = None,
        *,
        quiet: bool = False,
    ) -> None:
        """Run a job that has one result."""
        results: list[T] = []

        def finish() -> None:
            on_done(results.pop())

        self.stream(kind, lambda p: [work(p)], results.append, finish, on_failed, quiet=quiet)

    def stream(
        self,
        kind: str,
        work: Callable[[Progress], Iterable[T]],
        on_part: Callable[[T], object],
        on_done: Callable[[], object] | None = None,
        on_failed: Callable[[str], object] | None = None,
        *,
        quiet: bool = False,
    ) -> None:
        """Run a job that yields its result in parts."""
        if self._closed:
            return
        if older := self._jobs.get(kind):
            older.cancelled = True
        job = self._jobs[kind] = _Job(kind, work, on_part, on_done, on_failed, quiet)
        self._thread.queue.put(self._steps(job))
        if not self._thread.isRunning():
            self._thread.start()
        self._update_busy()

    def when_idle(self, kind: str, work: Callable[[Progress], object]) -> None:
        """Do work that only saves time later. It is stopped for any other job, and called again."""

        def in_the_gaps(progress: Progress) -> Iterator[None]:
            def give_way(done: float, doing: str) -> None:
                progress(done, doing)
                if not self._thread.queue.empty():
                    raise _OthersWait

            while True:
                with suppress(_OthersWait):
                    work(give_way)
                    return
                yield

        self.stream(kind, in_the_gaps, lambda _: None, None, lambda _: None, quiet=True)

    def cancel(self, kind: str | None = None) -> None:
        """Cancel the job of this kind, or all that show progress. Nothing more is heard of them."""
        for job in list(self._jobs.values()):
            if job.kind == kind or (kind is None and not job.quiet):
                job.cancelled = True
                self._end(job)
                self.cancelled.emit(job.kind)

    def close(self) -> None:
        """Cancel everything and wait for the thread. Call this before the worker is destroyed."""
        self._closed = True
        for kind in list(self._jobs):
            self.cancel(kind)
        self._thread.queue.put(None)
        self._thread.wait()

    def _steps(self, job: _Job) -> Generator[tuple[_Job, Callable[[], object]]]:
        """Runs on the thread. Yields what the window's thread is to do after each step."""
        try:
            if job.cancelled:
                return
            for part in job.work(partial(self._progress, job)):
                yield job, partial(job.on_part, part)
                if job.cancelled:
                    return
        except Cancelled:
            yield job, partial(self.cancel, job.kind)
        except Exception as error:
            yield job, partial(self._fail, job, explain(error))
        else:
            yield job, partial(self._finish, job)

    def _progress(self, job: _Job, done: float, doing: str) -> None:
        if job.cancelled:
            raise Cancelled
        now = time.monotonic()
        if not job.quiet and now - job.reported >= _PROGRESS_INTERVAL:
            job.reported = now
            self._posted.emit(job, lambda: self.progressed.emit(done, doing))

    def _receive(self, job: _Job, action: Callable[[], object]) -> None:
        """Qt hands over all waiting signals in one turn, however long their results take."""
        self._received.append((job, action))
        if not self._delivery.isActive():
            self._delivery.start()

    def _deliver(self) -> None:
        until = time.perf_counter() + _DELIVERY_TURN
        while self._received and time.perf_counter() < until:
            job, action = self._received.popleft()
            self._delivery.start()  # for the rest, should the action fail or open a dialog
            if not job.cancelled:
                self.delivering.emit()
                action()
        if self._received:
            self._delivery.start()

    def _finish(self, job: _Job) -> None:
        del self._jobs[job.kind]
        try:
            if job.on_done:
                job.on_done()
        finally:
            self._update_busy()

    def _fail(self, job: _Job, message: str) -> None:
        self._end(job)
        (job.on_failed or self.failed.emit)(message)

    def _end(self, job: _Job) -> None:
        self._jobs.pop(job.kind, None)
        self._update_busy()

    def _update_busy(self) -> None:
        busy = any(not job.quiet for job in self._jobs.values())
        if busy != self.busy:
            self.busy = busy
            self.busy_changed.emit(busy)


class _Thread(QThread):
    """Advances each queued job by one step in turn, until it takes None from the queue."""

    def __init__(self, post: Callable[..., None], parent: QObject) -> None:
        super().__init__(parent)
        self.queue: SimpleQueue[Generator[tuple[_Job, Callable[[], object]]] | None] = SimpleQueue()
        self._post = post

    def run(self) -> None:
        while self._advance():
            pass
        while not self.queue.empty():
            if steps := self.queue.get():
                steps.close()

    def _advance(self) -> bool:
        steps = self.queue.get()
        if steps and (step := next(steps, None)):
            self.queue.put(steps)
            self._post(*step)
        return steps is not None


def import_and_freeze(name: str) -> ModuleType:
    """Import a module, and freeze its objects: collecting them would stop every thread."""
    new = name not in sys.modules
    module = import_module(name)
    if new:
        gc.freeze()
    return module


def explain(error: BaseException) -> str:
    """What went wrong and what to do about it, for the user. A fault is also logged."""
    if isinstance(error, InputError):
        log.info("Refused: %s", error)
        return str(error)
    log.error("Failed", exc_info=error)
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        return (
            f"{where}{cause_of(error)}. Check that the place exists, has room and is open "
            "to you, and that no other program holds the file. Then try again."
        )
    if isinstance(error, MemoryError):
        return "This computer ran out of memory. Close other programs, or use a shorter record."
    return (
        f"Tuyere met an unexpected fault ({type(error).__name__}: {error}). Your files are "
        "unchanged. Try again or with other settings, and if it returns, send the log file (Help)."
    )
