"""Jobs in joblib's spawned processes, with progress, and a cancel that does not wait for them."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from multiprocessing import Pipe
from typing import Any, TypeVar

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from tuyere.engine.core.progress import Progress

T = TypeVar("T")

_POLL = 0.05  # seconds between looks for progress and for a cancel
# The processes fill the cores between them, and our matrices are too small to gain from threads.
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OPENBLAS", "MKL", "OMP")}
_reporter: Any = None


def run_apart(
    jobs: Sequence[Callable[[Progress], T]], progress: Progress, *, gently: bool = True
) -> list[T]:
    """The jobs' results in order. `Parallel` would wait for a result before it heard a cancel.

    Jobs run `gently` give way to the window and to a live sensor.
    """
    # Should this process die, the pipe breaks, and that ends the jobs at their next report.
    reports, reporter = Pipe(duplex=False)
    workers = min(len(jobs), cpu_count())
    pool = ProcessPoolExecutor(
        workers, timeout=10, initializer=_join, initargs=(reporter, gently), env=_ONE_THREAD
    )
    shares, doing = [0.0] * len(jobs), "Starting"
    results: dict[int, T] = {}
    sent: dict[Future[T], int] = {}
    try:
        while len(results) < len(jobs):
            for number in range(len(results) + len(sent), len(jobs))[: 2 * workers - len(sent)]:
                sent[pool.submit(_run, jobs[number], number)] = number
            for future in wait(sent, _POLL, FIRST_COMPLETED).done:
                results[sent.pop(future)] = future.result()
            while reports.poll():
                number, shares[number], doing = reports.recv()
            progress((len(results) + sum(shares[n] for n in sent.values())) / len(jobs), doing)
        pool.shutdown()
        return [results[number] for number in range(len(jobs))]
    finally:
        # loky's own thread dies of a KeyError if it is killed with a job yet to be queued. Its
        # queue has room for two jobs a worker, so those that were sent get there at once.
        while not all(future.running() or future.done() for future in sent):
            time.sleep(0.001)
        pool.shutdown(kill_workers=True)
        reports.close()
        reporter.close()


def _join(reporter: Any, gently: bool) -> None:
    global _reporter
    _reporter = reporter
    if sys.stderr is None:  # under a Windows program with no console; loky would die of it next
        os.environ["PYTHONFAULTHANDLER"] = "0"
    if sys.platform != "win32" and gently:
        os.nice(5)


def _run(job: Callable[[Progress], T], number: int) -> T:
    reported = -_POLL

    def progress(done: float, doing: str) -> None:
        nonlocal reported
        if time.monotonic() - reported >= _POLL:
            reported = time.monotonic()
            _reporter.send((number, done, doing))

    return job(progress)
