"""Keep a read cancellable, however long one call into a library takes."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event
from typing import TypeVar

from tuyere.engine.core.progress import Cancelled, Progress, silent

Result = TypeVar("Result")
_EVERY = 0.05


def cancellable(work: Callable[[Progress], Result], progress: Progress) -> Result:
    """Run `work` on another thread, and pass on its latest report from this one.

    Once `progress` has raised, the work is left to stop by itself at its next report.
    """
    if progress is silent:
        return work(silent)
    latest = 0.0, "Opening the file"
    abandoned = Event()

    def report(done: float, doing: str) -> None:
        nonlocal latest
        if abandoned.is_set():
            raise Cancelled
        latest = max(done, latest[0]), doing

    pool = ThreadPoolExecutor(1, "reader")
    future = pool.submit(work, report)
    pool.shutdown(wait=False)
    try:
        while True:
            finished = wait([future], _EVERY).done
            progress(*latest)
            if finished:
                return future.result()
    finally:
        abandoned.set()
