"""Jobs in joblib's spawned processes, with progress, and a cancel that does not wait for them."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, wait
from multiprocessing import Pipe
from typing import Any, TypeVar

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from tuyere.engine.progress import Progress

T = TypeVar("T")

_POLL = 0.05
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
    pool = ProcessPoolExecutor(
        min(len(jobs), cpu_count()),
        timeout=10,
        initializer=_join,
        initargs=(reporter, gently),
        env=_ONE_THREAD,
    )
    shares, doing = [0.0] * len(jobs), "Starting"
    try:
        futures = [pool.submit(_run, job, number) for number, job in enumerate(jobs)]
        while True:
            finished, waiting = wait(futures, _POLL, FIRST_EXCEPTION)
            for future in finished:
                future.result()
            if not waiting:
                pool.shutdown()
                return [future.result() for future in futures]
            while reports.poll():
                number, shares[number], doing = reports.recv()
            done = sum(1 if f.done() else share for f, share in zip(futures, shares, strict=True))
            progress(done / len(jobs), doing)
    finally:
        pool.shutdown(kill_workers=True)
        reports.close()
        reporter.close()


def _join(reporter: Any, gently: bool) -> None:
    global _reporter
    _reporter = reporter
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
