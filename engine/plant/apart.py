"""Long jobs on a record, in a process of their own.

A thread would share Python's one GIL with the window, which then takes several times as long to
draw. Large arrays travel by way of files, since copying them into a message holds the GIL too.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np

from tuyere.engine.core.progress import Progress
from tuyere.engine.core.record import Record
from tuyere.engine.evaluation.processes import run_apart

T = TypeVar("T")


def on_record_apart(job: Callable[[Record, Progress], T], record: Record, progress: Progress) -> T:
    """What `job` makes of the record. It must be a module's function, or a `partial` of one."""
    with TemporaryDirectory(prefix="tuyere-", ignore_cleanup_errors=True) as scratch:
        np.save(values := Path(scratch, "values.npy"), record.values, allow_pickle=False)
        rest = replace(record, values=np.empty((0, 0)))
        return run_apart([partial(_with_values, job, rest, values)], progress, gently=False)[0]


def _with_values(
    job: Callable[[Record, Progress], T], rest: Record, values: Path, progress: Progress
) -> T:
    return job(replace(rest, values=np.load(values)), progress)
