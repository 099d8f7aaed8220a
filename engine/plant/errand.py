"""Work that can hang, such as a read from a share that has gone, kept off the caller's thread."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, TypeVar

T = TypeVar("T")

_PATIENCE = 0.25  # seconds for which a caller waits, once, for an answer
_GLANCE = 0.005  # and each time after that, so that asking in a loop does not spin
_HUNG = 15.0


class Errand(Generic[T]):
    """Runs `work` again and again on one thread of its own, never twice at once."""

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="errand")
        self._running: Future[T] | None = None
        self._began = 0.0

    def answer(self) -> T | None:
        """Start the work unless it is under way, and give its answer if that has come."""
        patience = _GLANCE
        if self._running is None:
            self._running, self._began = self._thread.submit(self._work), time.monotonic()
            patience = _PATIENCE
        if not wait([self._running], patience).done:
            return None
        finished, self._running = self._running, None
        return finished.result()

    @property
    def hung(self) -> bool:
        """Whether an answer is long overdue."""
        return self._running is not None and time.monotonic() - self._began > _HUNG

    def close(self, last: Callable[[], object]) -> None:
        """Run `last` after the work under way, and wait for it unless it hangs."""
        finished, _ = wait([self._thread.submit(last)], 0 if self.hung else _HUNG)
        self._thread.shutdown(wait=bool(finished))
