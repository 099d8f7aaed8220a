"""20 windows on one service: `bench_service.py [WINDOWS] [QUALITIES]`.

The project is that of `bench_project.py`, on a followed file, with a week of live rows so that its
trends are full. The service and each window are processes of their own, all on this computer.
A row's time runs from its being appended to the file until the last window has been painted with
it. Every other window shows the Overview, and the rest one quality each.
The timed rows take two minutes at any size. The whole run fails once it passes `TIME_LIMIT`.
"""

import multiprocessing
import os
import queue
import sys
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1]))  # for `support`
if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

import numpy as np
import pandas as pd
import psutil
from bench_project import DAY, HISTORY_DAYS, LAB_EVERY, NAMES, SimulatedSource, say

from support.service import ServiceProcess, wait_for
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.data.follow import Follower
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.project.config.alarms import AlarmRules
from tuyere.engine.project.config.connection import Connection, FollowFile
from tuyere.engine.project.config.setup import ProjectSetup, QualitySetup
from tuyere.engine.service.client import attach
from tuyere.engine.settings import Settings

WINDOWS = int(sys.argv[1]) if sys.argv[1:] else 20
LIVE_DAYS, PROBED, PAUSE = 7, 120, 1.0
TIME_LIMIT = 300 + 60 * len(NAMES) + 30 * WINDOWS  # seconds: several times what a run needs
BEGAN = time.monotonic()


def seconds_left():
    left = BEGAN + TIME_LIMIT - time.monotonic()
    assert left > 0, f"not done in {TIME_LIMIT} s"
    return left


class PlantFile:
    """The simulated plant as a CSV file, whose last row is stamped with the present."""

    def __init__(self, path):
        source, count = SimulatedSource(), (HISTORY_DAYS + LIVE_DAYS) * DAY + PROBED
        source.offer(count)
        batch = source.poll()
        table = pd.DataFrame(batch.values, batch.time, [tag.name for tag in source.tags.tags])
        table = table.join(
            pd.DataFrame({n: pd.Series(v.value, v.drawn) for n, v in batch.labs.items()})
        )
        self.times = batch.time + time.time() // 60 * 60 - batch.time[-1]
        table.index = pd.to_datetime(self.times, unit="s").rename("time")
        header, *self._lines = table.to_csv(float_format="%.6g").splitlines(keepends=True)
        self.path, self.rows = path, 0
        path.write_text(header)

    def append(self, count):
        """Gives the last row's time."""
        with self.path.open("a") as stream:
            stream.writelines(self._lines[self.rows : self.rows + count])
        self.rows += count
        return self.times[self.rows - 1]


def newest(snapshot):
    return min(each.trend.estimates.time[-1:].sum() for each in snapshot.qualities)


def make_project(path, file):
    file.append(HISTORY_DAYS * DAY)
    options = ReadOptions(lab_delay="1h").with_targets(NAMES)
    report, rules = Follower(file.path, options).reading, AlarmRules(stale_after=86400.0)
    settings = {name: Settings(train=len(report.data.labs[name])) for name in NAMES}
    qualities = tuple(QualitySetup(name, settings[name], rules=rules) for name in NAMES)
    setup = ProjectSetup(report.options, qualities, Connection(FollowFile(str(file.path))))
    with closing(LiveProject.create(path, report.data, setup)) as project:
        for _ in range(LIVE_DAYS * DAY // LAB_EVERY):
            last = file.append(LAB_EVERY)
            wait_for(lambda last=last: newest(project.step()) == last, seconds_left())
        for name in NAMES:  # at this pace it has had no time to, and would have to learn again
            project.sensor(name).models.save_checkpoint()


def desk(number, url, token, folder, painted):
    """One real window. It reports each new row, and when it was painted."""
    from bench_window import start
    from PySide6.QtCore import QEventLoop

    from support.window import settle, wait_until

    window = start(folder)
    window.live.with_view(lambda view: None)
    settle(window)
    view, shown = window.live.view, None
    view.attach(attach(url, token), lambda: None)
    wait_until(lambda: view.console, seconds_left())
    if number % 2:
        view.console.show_quality(NAMES[number % len(NAMES)])
    while True:
        start.app.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
        if (row := newest(view.console.project.snapshot)) != shown:
            for _ in range(2):  # a plot asks to be painted in one round, and is in the next
                start.app.processEvents()
            painted.put((shown := row, time.time()))


def next_painted(painted, desks):
    """The next window's row, and when it was painted."""
    while True:
        assert all(each.is_alive() for each in desks), "a window has ended"
        with suppress(queue.Empty):
            return painted.get(timeout=min(seconds_left(), 1))


def mebibytes(process):
    return psutil.Process(process.pid).memory_info().rss / 2**20


def cpu(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2])


def probe(file, service, desks, painted):
    first, last, used = [], [], [cpu(each) for each in (service.process, *desks)]
    for _ in range(PROBED):
        time.sleep(PAUSE)
        began, row = time.time(), file.append(1)
        rows, times = zip(*(next_painted(painted, desks) for _ in desks), strict=True)
        assert set(rows) == {row}
        first.append(min(times) - began)
        last.append(max(times) - began)
    say(f"{WINDOWS} windows, {len(NAMES)} qualities", "Median", "95%", "Longest")
    say(*["---"] * 4)
    for what, times in (("Row to the first screen", first), ("Row to every screen", last)):
        say(what, *(f"{1000 * t:.0f} ms" for t in np.quantile(times, [0.5, 0.95, 1])))
    each = (np.array([cpu(each) for each in (service.process, *desks)]) - used) / PROBED * 1000
    print(
        f"\nCPU for a row and the {PAUSE:g} s after it: {each[0]:.0f} ms in the service, and "
        f"{each[1:].mean():.0f} ms in a window. The service takes "
        f"{mebibytes(service.process):.0f} MiB, and a window {max(map(mebibytes, desks)):.0f} MiB."
    )


def measure(path, file):
    spawn, folder = multiprocessing.get_context("spawn"), str(path.parent)
    painted, desks = spawn.Queue(), []
    with ServiceProcess(path) as service:
        try:
            for number in range(WINDOWS):
                given = (number, service.url, service.token("viewer"), folder, painted)
                desks.append(spawn.Process(target=desk, args=given, daemon=True))
                desks[-1].start()
                next_painted(painted, desks)
            probe(file, service, desks, painted)
        finally:
            for each in desks:
                each.kill()
                each.join()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        os.environ["TUYERE_HOME"] = temporary
        saved, plant_file = Path(temporary, "unit.tuyere"), PlantFile(Path(temporary, "plant.csv"))
        make_project(saved, plant_file)
        print(f"The project was made in {time.monotonic() - BEGAN:.0f} s.\n", flush=True)
        measure(saved, plant_file)
