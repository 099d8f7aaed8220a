"""Work on a background thread: long jobs that can be cancelled, and calls that may hang."""

import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

from tuyere.engine.core.progress import Cancelled, Progress, silent

T = TypeVar("T")

CLOSING_TIME = 2.0
"""Seconds that anything may take to close: Windows gives a program five in all to end."""
CANCEL_TIME = 0.05
"""Seconds between checks for a cancel, which then feels immediate."""
_FIRST_WAIT = 0.25  # seconds for a call's answer: a healthy file or server needs less
_LATER_WAIT = 0.005  # each time after that, so that asking in a loop does not spin
_HUNG_AFTER = 15.0  # longer than an OPC UA request's own time limit


class JobThread:
    """Runs jobs in the order given, so one may take the result of any before it.

    A job's progress callback calls `on_report`, keeps the report in `latest`, and raises
    `Cancelled` once closed. The thread is a daemon: at exit Python waits for an executor's.
    """

    def __init__(self, name: str, on_report: Callable[[], object] = lambda: None) -> None:
        self.latest = 0.0, ""
        self._on_report, self._cancelled = on_report, False
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._thread = threading.Thread(target=_serve, args=[self._jobs], name=name, daemon=True)
        self._end = weakref.finalize(self, self._jobs.put, None)

    def submit(self, job: Callable[[Progress], T]) -> Future[T]:
        """Queue a job. Its result, or what it raised, comes in the future."""
        if not self._end.alive:
            raise RuntimeError(f"The thread {self._thread.name} is closed")
        future: Future[T] = Future()

        def run() -> None:
            try:
                self._report(*self.latest)
                future.set_result(job(self._report))
            except BaseException as error:  # raised again where the result is taken
                future.set_exception(error)

        self._jobs.put(run)
        if self._thread.ident is None:
            self._thread.start()
        return future

    def close(self, timeout: float | None = None, cancel: bool = True) -> None:
        """End the thread, and wait up to `timeout` for it. Without `cancel` its jobs run first."""
        self._cancelled |= cancel
        self._end()
        if self._thread.is_alive():
            self._thread.join(timeout)

    def _report(self, done: float, doing: str) -> None:
        self._on_report()
        if self._cancelled:
            raise Cancelled
        self.latest = done, doing


def _serve(jobs: SimpleQueue[Callable[[], None] | None]) -> None:
    while job := jobs.get():
        job()
        del job  # or an idle thread would keep its owner and the last result alive


def finishes_soon(future: Future[Any]) -> bool:
    """Whether `future` is done, after waiting for no longer than a cancel may take."""
    return future.done() or bool(wait([future], CANCEL_TIME).done)


def cancellable(job: Callable[[Progress], T], progress: Progress, doing: str) -> T:
    """Run `job` so that `progress` can cancel it, however long one call into a library takes.

    `doing` is reported until the job reports. A cancelled job is left to stop at its next report.
    """
    if progress is silent:
        return job(silent)
    thread, share = JobThread("tuyere-job"), 0.0
    thread.latest = share, doing
    future = thread.submit(job)
    try:
        while True:
            finished = finishes_soon(future)
            done, doing = thread.latest
            progress(share := max(share, done), doing)
            if finished:
                return future.result()
    finally:
        thread.close(timeout=0)


class BackgroundCall(Generic[T]):
    """A call that may hang, such as a read from a lost share, repeated on a thread of its own."""

    def __init__(self, call: Callable[[], T]) -> None:
        self._call, self._thread = call, JobThread("tuyere-call")
        self._running: Future[T] | None = None
        self._began = 0.0

    def answer(self) -> T | None:
        """Start the call unless it is under way, and give its answer if that has come."""
        timeout = _LATER_WAIT
        if self._running is None:
            self._running = self._thread.submit(lambda _: self._call())
            self._began, timeout = time.monotonic(), _FIRST_WAIT
        if not wait([self._running], timeout).done:
            return None
        finished, self._running = self._running, None
        return finished.result()

    @property
    def hung(self) -> bool:
        """Whether an answer is long overdue."""
        return self._running is not None and time.monotonic() - self._began > _HUNG_AFTER

    def close(self, last: Callable[[], object] = lambda: None) -> None:
        """Run `last` after the call under way, and wait a short while for it."""
        self._thread.submit(lambda _: last())
        self._thread.close(0 if self.hung else CLOSING_TIME, cancel=False)
