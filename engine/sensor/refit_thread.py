"""Refits on a background thread, which pauses while a live row is estimated."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.core.progress import Cancelled, Progress
from tuyere.engine.core.threads import JobThread, finishes_soon

T = TypeVar("T")

SHORTEST, LONGEST, REST = 0.035, 0.25, 0.15
"""Seconds: live rows have priority for long enough to be drawn, and for no longer than they may
take. Rows that follow within `REST` get none, or refits would never end."""
_PAUSE = 0.005  # seconds between looks at whether the priority has ended


class Priority:
    """Pauses other threads for a live row, since they all share Python's one GIL."""

    def __init__(self) -> None:
        self._until, self._thread = -float("inf"), 0

    @contextmanager
    def held(self) -> Iterator[None]:
        """Give this thread priority."""
        began = time.monotonic()
        if began > self._until + REST:
            self._thread, self._until = threading.get_ident(), began + LONGEST
        try:
            yield
        finally:
            self.release(began + SHORTEST)

    def release(self, not_before: float = 0.0) -> None:
        """End this thread's priority, if it has it."""
        if threading.get_ident() == self._thread:
            self._until = min(self._until, max(time.monotonic(), not_before))

    def give_way(self) -> None:
        """Sleep while another thread has priority."""
        while time.monotonic() < self._until and threading.get_ident() != self._thread:
            time.sleep(_PAUSE)


PRIORITY = Priority()


_SHARED: WeakValueDictionary[int, JobThread] = WeakValueDictionary()  # by process id


class RefitThread:
    """One sensor's use of the thread that runs all refits, in the order given.

    With a thread each, twenty sensors would need twenty refits' memory and crowd out live rows.
    """

    def __init__(self) -> None:
        self._thread = _SHARED.setdefault(os.getpid(), JobThread("tuyere-refit"))
        self._running, self._closed = threading.Lock(), False

    def submit(self, job: Callable[[Progress], T]) -> Future[T]:
        def run(_: Progress) -> T:
            with self._running:
                self._check(0.0, "")
                return one_blas_thread(job)(self._check)

        return self._thread.submit(run)

    def close(self) -> None:
        """Cancel this sensor's jobs, and wait for the one that is running."""
        self._closed = True
        with self._running:
            pass

    def _check(self, done: float, doing: str) -> None:
        PRIORITY.give_way()
        if self._closed:
            raise Cancelled


class RefitJob(Generic[T]):
    """A call of `fitter.fit(*inputs, progress)`. An input that is a job stands for its result.

    `fitted` is None until the call has succeeded. A checkpoint keeps an unfinished job's inputs.
    """

    not_saved = ("_future",)

    def __init__(self, thread: RefitThread, fitter: Any, *inputs: Any) -> None:
        self.fitted: T | None = None
        self._thread, self._fitter, self._inputs = thread, fitter, inputs
        self.resume()

    def resume(self) -> None:
        """Queue the job, unless it is done."""
        if self.fitted is None:
            self._future = self._thread.submit(self._run)

    def wait(self) -> Iterator[None]:
        """Yields now and then until the job has ended, so that the caller can cancel."""
        if self.fitted is None:
            PRIORITY.release()
        while self.fitted is None and not finishes_soon(self._future):
            yield

    def result(self) -> T:
        """What was fitted. Raises what the fit raised."""
        return self._future.result() if self.fitted is None else self.fitted

    def _run(self, progress: Progress) -> T:
        inputs = [each.result() if isinstance(each, RefitJob) else each for each in self._inputs]
        fitted: T = self._fitter.fit(*inputs, progress)
        self.fitted, self._inputs = fitted, ()  # or each refit would keep the one before alive
        return fitted
