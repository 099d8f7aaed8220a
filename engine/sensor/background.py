"""The thread on which refits run, one after another, while the walk goes on."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, TypeVar

from tuyere.engine.core.progress import Cancelled, Progress
from tuyere.engine.sensor.priority import PRIORITY

T = TypeVar("T")


class Background:
    """Jobs run in the order given, so one may take the result of any before it."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1, "tuyere-refit")
        self._closed = False

    def submit(self, job: Callable[[Progress], T]) -> Future[T]:
        """The job's progress callback stops it once this is closed."""
        return self._pool.submit(job, self._check)

    def close(self) -> None:
        """Drop what waits and stop what runs."""
        self._closed = True
        self._pool.shutdown(cancel_futures=True)

    def _check(self, done: float, doing: str) -> None:
        PRIORITY.give_way()
        if self._closed:
            raise Cancelled


def ready(future: Future[Any]) -> bool:
    """Wait for a moment: no longer than a cancel may take."""
    return future.done() or bool(wait([future], timeout=0.05).done)
