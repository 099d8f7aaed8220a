"""Work that can hang, such as a read from a share that has gone, kept off the caller's thread."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

T = TypeVar("T")

_PATIENCE = 0.25  # seconds for which a caller waits, once, for an answer
_GLANCE = 0.005  # and each time after that, so that asking in a loop does not spin
_HUNG = 15.0
_CLOSING = 2.0  # Windows gives a program five seconds in all to end

_Call = tuple[Callable[[], Any], Future[Any]]


class BackgroundCall(Generic[T]):
    """Runs `work` again and again on one thread of its own, never twice at once.

    The thread is a daemon, and not an executor's, for which Python would wait at exit.
    """

    def __init__(self, work: Callable[[], T]) -> None:
        self._work = work
        self._calls: SimpleQueue[_Call | None] = SimpleQueue()
        self._running: Future[T] | None = None
        self._began = 0.0
        threading.Thread(target=self._serve, name="errand", daemon=True).start()

    def answer(self) -> T | None:
        """Start the work unless it is under way, and give its answer if that has come."""
        patience = _GLANCE
        if self._running is None:
            self._running, self._began = self._submit(self._work), time.monotonic()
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
        """Run `last` after the work under way, and wait a short while for it."""
        ending = self._submit(last)
        self._calls.put(None)
        wait([ending], 0 if self.hung else _CLOSING)

    def _submit(self, work: Callable[[], Any]) -> Future[Any]:
        future: Future[Any] = Future()
        self._calls.put((work, future))
        return future

    def _serve(self) -> None:
        for work, future in iter(self._calls.get, None):
            try:
                future.set_result(work())
            except BaseException as error:  # raised again where the answer is taken
                future.set_exception(error)
