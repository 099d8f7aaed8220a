"""Refits on a background thread, which pauses while a live row is estimated."""

import threading
import time
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from tuyere.engine.core.progress import Progress
from tuyere.engine.core.threads import JobThread, finishes_soon

T = TypeVar("T")

CLAIM, REST = 0.035, 0.15
"""Seconds for which a live row has priority, and after which the next one may have it."""


class Priority:
    """Pauses other threads for a live row, since they all share Python's one GIL."""

    def __init__(self) -> None:
        self._until, self._thread = -float("inf"), 0

    def claim(self) -> None:
        """Take priority. Rows in quick succession do not all get it, or refits would never end."""
        now = time.monotonic()
        if now > self._until + REST:
            self._thread, self._until = threading.get_ident(), now + CLAIM

    def give_way(self) -> None:
        """Sleep while another thread has priority."""
        left = self._until - time.monotonic()
        if left > 0 and threading.get_ident() != self._thread:
            time.sleep(left)


PRIORITY = Priority()


class RefitThread(JobThread):
    """Runs refits in the order given."""

    def __init__(self) -> None:
        super().__init__("tuyere-refit", PRIORITY.give_way)


class RefitJob(Generic[T]):
    """A call of `fitter.fit(*inputs, progress)`. An input that is a job stands for its result.

    `fitted` is None until the call has succeeded.
    """

    def __init__(self, thread: RefitThread, fitter: Any, *inputs: Any) -> None:
        self.fitted: T | None = None
        self._fitter, self._inputs = fitter, inputs
        self._future = thread.submit(self._run)

    def wait(self) -> Iterator[None]:
        """Yields now and then until the job has ended, so that the caller can cancel."""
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
