"""The project's file with three years of 300 minute tags: fetching, appending, opening, backup.

It needs 8 GB in the temporary folder. A number of days may be given instead of three years.
"""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from support.live import banded
from support.project_files import new_project
from tuyere.engine.project.store.project_file import ProjectFile
from tuyere.engine.project.store.trend import Trend

TAGS = [f"Tag {number}" for number in range(300)]
QUALITIES, DAY, MONTH = 20, 1440, 31 * 86400.0


def timed(work, *arguments):
    """Milliseconds by the clock, which has the waiting for the disk, and of CPU time."""
    start = np.array([time.perf_counter(), time.process_time()])
    work(*arguments)
    return 1000 * ([time.perf_counter(), time.process_time()] - start)


def show(what, times):
    (middle, cpu), longest = np.median(times, axis=0), np.max(times, axis=0)[0]
    print(f"| {what} | {middle:,.1f} ms | {longest:,.0f} ms | {cpu:,.1f} ms |", flush=True)


def append(file, values, estimate=None):
    file.rows.append(file.rows.span()[1] + 60.0 * np.arange(1, len(values) + 1), values, None)
    for quality in range(QUALITIES if estimate else 0):
        file.quality(str(quality)).add_trend(estimate, 0.0)
    file.commit()


def main(days=3 * 365):
    rng = np.random.default_rng(0)
    values, estimate = rng.normal(size=(5 * DAY, len(TAGS))), Trend.judge(banded([0.0]), [])
    print("| | Median | Longest | Median CPU |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "plant.tuyere")
        with closing(new_project(path, DAY, TAGS)) as file:
            steps = [timed(append, file, values[:1], estimate) for _ in range(1100)]
            show(f"A row and {QUALITIES} estimates, flushed, on the second day", steps)
            for _ in range(days // 5):
                append(file, values)
            steps = [timed(append, file, values[:1], estimate) for _ in range(2000)]
            show(f"The same after {days:,} days", steps)
        show("Opening", [timed(lambda: ProjectFile.open(path).close()) for _ in range(5)])
        with closing(ProjectFile.open(path)) as file:
            last = file.rows.span()[1]
            for what, ends in (("any", rng.uniform(MONTH, last, 50)), ("the newest", [last] * 50)):
                asked = zip(ends, rng.choice(TAGS, 50).tolist(), strict=True)
                fetches = [timed(file.rows.read, end - MONTH, end, [tag]) for end, tag in asked]
                show(f"One tag, {what} month", fetches)
            size = path.stat().st_size / 1e9
            show(f"Backup of {size:.1f} GB", [timed(file.back_up, Path(folder, "copy.tuyere"))])


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
