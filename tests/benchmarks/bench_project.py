"""A live project with 20 qualities on 300 minute tags: `bench_project.py [DAYS] [QUALITIES]`.

Each quality has a result every 4 hours, and ten days of history. A row's time runs from its being
offered by the source until the step has estimated it, flushed it to the disk and made the snapshot;
`bench_live.py` measures what the window adds. Rows are made as needed, so they take no memory.
"""

import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
from scipy.signal import lfilter

from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Labs, PlantData, Quality, Tag, TagList
from tuyere.engine.plant import wiring
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.plant.sources.base import Batch
from tuyere.engine.project.config.connection import Connection, FollowFile
from tuyere.engine.project.config.setup import ProjectSetup, QualitySetup
from tuyere.engine.sensor.refit_thread import RefitThread
from tuyere.engine.settings import Settings

DAYS, QUALITIES = [*map(int, sys.argv[1:]), *(90, 20)[len(sys.argv) - 1 :]]
TAGS, CAUSES, DAY, HISTORY_DAYS, LAB_EVERY, DELAY = 300, 25, 1440, 10, 240, 3600.0
NAMES = [f"Quality {number}" for number in range(QUALITIES)]
START = 1_700_000_040.0


class SimulatedSource:
    """Tags that mix slow causes, and qualities that follow a few of them with a lag."""

    def __init__(self):
        self._rng = rng = np.random.default_rng(0)
        self._mixing = rng.normal(size=(CAUSES, TAGS)) * (rng.random((CAUSES, TAGS)) < 0.1)
        self._gains = rng.normal(size=(CAUSES, QUALITIES)) * (rng.random((CAUSES, QUALITIES)) < 0.2)
        self._causes, self._lagged = np.zeros((1, CAUSES)), np.zeros((1, QUALITIES))
        self.rows, self._waiting = 0, None
        self.tags = TagList(tuple(Tag(f"Tag {number}") for number in range(TAGS)))

    def now(self):
        return START + 60.0 * (self.rows - 1)

    def offer(self, count):
        rng, row = self._rng, self.rows + np.arange(count)
        moves = rng.normal(0, 0.06, (count, CAUSES))
        causes, self._causes = lfilter([1], [1, -0.998], moves, axis=0, zi=self._causes)
        true, self._lagged = lfilter([0.02], [1, -0.98], causes @ self._gains, 0, self._lagged)
        times, labs = START + 60.0 * row, {}
        for number, name in enumerate(NAMES):  # four rounds of sampling to a lab interval
            if (drawn := row % LAB_EVERY == number % 4 * 60).any():
                value = 50 + true[drawn, number] + rng.normal(0, 0.3, drawn.sum())
                labs[name] = Labs(times[drawn], times[drawn] + DELAY, value)
        values = 100 + causes @ self._mixing + rng.normal(0, 0.1, (count, TAGS))
        self.rows, self._waiting = self.rows + count, Batch(times, values, labs)

    def poll(self):
        batch, self._waiting = self._waiting, None
        return batch or Batch.empty(self.tags)

    def close(self):
        pass


def say(*cells):
    print(f"| {' | '.join(cells)} |", flush=True)


def timed(call):
    began = time.perf_counter()
    return call(), time.perf_counter() - began


def go_live(path, source):
    source.offer(HISTORY_DAYS * DAY)
    rows, qualities = source.poll(), tuple(Quality(name, delay=DELAY) for name in NAMES)
    data = PlantData(source.tags, rows.time, rows.values, qualities, rows.labs)
    chosen = tuple(QualitySetup(name, Settings(train=len(rows.labs[name]))) for name in NAMES)
    setup = ProjectSetup(ReadOptions(), chosen, Connection(FollowFile("simulated.csv")))
    return LiveProject.create(path, data, setup, real_time=source.now)


def probe(project, source, day):
    """Single rows through one lab interval, with an idle step between them."""
    times, used, idle = [], [], []
    for _ in range(LAB_EVERY):
        idle.append(timed(project.step)[1])
        RefitThread().submit(lambda _: None).result()  # as it would end in the minute to the next
        source.offer(1)
        before = time.thread_time()
        snapshot, took = timed(project.step)
        assert all(len(quality.fresh) == 1 for quality in snapshot.qualities)
        times.append(took)
        used.append(time.thread_time() - before)
    figures = (np.median(used), *np.quantile(times, [0.5, 0.95, 1]), max(idle))
    say(f"Day {day}", memory(), *(f"{1000 * seconds:.0f} ms" for seconds in figures))


def memory():
    return f"{psutil.Process().memory_info().rss / 2**20:.0f} MiB"


def main(folder):
    path, source = Path(folder) / "unit.tuyere", SimulatedSource()
    with patch.object(wiring, "open_source", lambda *args, **more: source):
        project, starting = timed(lambda: go_live(path, source))
        say("Project", "Memory", "Row, CPU", "Median", "95%", "Longest", "Longest idle step")
        say(*["---"] * 7)
        for day in range(1, DAYS + 1):
            for _ in range(DAY // LAB_EVERY):
                source.offer(LAB_EVERY)
                project.step()
                project.step()
            if day in (10, DAYS):
                probe(project, source, day)
            elif day % 10 == 0:
                say(f"Day {day}", memory(), *[""] * 5)
        _, closing = timed(project.close)
        project, reopening = timed(lambda: LiveProject.open(path, real_time=source.now))
        month = source.now() - 30 * 86400, source.now()
        _, fetching = timed(lambda: project.tag_range("Tag 150", *month))
        project.close()
    print(
        f"\nGoing live took {starting:.1f} s, closing {closing:.1f} s and reopening "
        f"{reopening:.1f} s. A month of one tag took {1000 * fetching:.0f} ms. "
        f"The file has {path.stat().st_size / 2**20:.0f} MiB."
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(temporary)
