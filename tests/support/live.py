"""A small plant file that grows, and a live session on it."""

import itertools
import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import numpy as np

from tuyere.engine.core.estimates import Estimates
from tuyere.engine.core.progress import silent
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Labs, Plant, PlantData, Record, Tag
from tuyere.engine.demo.plants import simulate
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.project.config.alarms import AlarmType
from tuyere.engine.project.config.connection import Connection, FollowFile
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.config.setup import ProjectSetup, QualitySetup
from tuyere.engine.records import read_record
from tuyere.engine.sensor.sensor import predict
from tuyere.engine.settings import Settings

READING = ReadOptions(lab_delay="1h")
STEP = 1800.0
ROWS_PER_LAB = 4
HEATER_HISTORY = 400  # rows


def small_record(name="furnace", labs=80, seed=0):
    return simulate(
        name, seed, labs=labs, step=STEP, lab_interval=ROWS_PER_LAB * STEP, faults=False
    )


def heater(later_heat):
    """The quality is 10 + 2 x heat, an hour later. The heat is 0 for a while after the history,
    and then `later_heat`."""
    rng = np.random.default_rng(0)
    heat = np.r_[
        np.repeat(rng.uniform(-2, 2, HEATER_HISTORY // 8), 8), np.zeros(10), [later_heat] * 50
    ]
    time = 1.7e9 + 1000 + 1800.0 * np.arange(len(heat))
    tags = np.column_stack([heat, np.zeros(len(heat))]) + rng.normal(0, 0.02, (len(heat), 2))
    quality = 10 + 2 * np.roll(heat, 2) + rng.normal(0, 0.1, len(heat))
    labs = Labs(time[3::4], time[3::4] + 3600, quality[3::4])
    return Record(Plant((Tag("Heat"), Tag("Other")), "lab"), time, tags, labs)


def csv_lines(record):
    """The header and a line for each row, with each lab result on the row nearest to its draw."""
    lab = np.full(len(record.time), np.nan)
    lab[np.searchsorted(record.time, record.labs.drawn, side="right") - 1] = record.labs.value
    lines = [",".join(["time", *(tag.name for tag in record.plant.tags), "lab"])]
    for stamp, row in zip(
        record.plant.clock.iso(record.time), np.c_[record.values, lab], strict=True
    ):
        lines.append(",".join([stamp, *("" if np.isnan(x) else f"{x:.7g}" for x in row)]))
    return [f"{line}\n" for line in lines]


def go_live(path, record, settings, connection, progress=silent, *, specs=(), **more):
    """A live project with one quality."""
    quality = QualitySetup(record.plant.target, settings, tuple(specs))
    setup = ProjectSetup(settings.reading, (quality,), connection)
    return LiveProject.create(path, PlantData.of(record), setup, progress, **more)


class GrowingFile:
    """A record's first `rows` in a CSV file. Its clock, `now`, moves with the rows appended."""

    def __init__(self, folder, record, rows):
        self.path, self.saved = folder / "plant.csv", folder / "sensor.tuyere"
        self.time, self.lines = record.time, csv_lines(record)
        self.path.write_text(self.lines[0], encoding="utf-8")
        self.rows = 0
        self.append(rows)

    def append(self, rows=1):
        with self.path.open("a", encoding="utf-8") as stream:
            stream.writelines(self.lines[1 + self.rows : 1 + self.rows + rows])
        self.rows = min(self.rows + rows, len(self.time))
        self.now = float(self.time[self.rows - 1])

    def go_live(self, specs=(), connection=None, **settings):
        record = read_record(self.path, READING)
        settings = {"model": "pls", "train": len(record.labs), "reading": READING} | settings
        connection = replace(connection or Connection(None), source=FollowFile(str(self.path)))
        return go_live(
            self.saved, record, Settings(**settings), connection, specs=specs, real_time=self.clock
        )

    def resume(self):
        return LiveProject.open(self.saved, real_time=self.clock)

    def feed(self, session, rows=1):
        """Append rows, and give the snapshot that has them."""
        self.append(rows)
        return step_until(session, lambda s: self.time[self.rows - 1] in s.trend.estimates.time)

    def clock(self):
        return self.now


def step_until(session, wanted, quality=""):
    """The first snapshot that is as wanted and not behind, with all the rows since as `fresh`."""
    deadline, fresh = time.monotonic() + 120, []
    while time.monotonic() < deadline:
        snapshot = session.step().quality(quality)
        fresh += [replace(snapshot.fresh, traces={}, weights={})] if snapshot.fresh else []
        if wanted(snapshot) and not snapshot.behind:
            return replace(snapshot, fresh=Estimates.join(fresh) if fresh else None)
        time.sleep(0.002)
    raise TimeoutError(f"Still waiting, with {snapshot.reason!r} and {snapshot.notices}")


def assert_same(live, offline, scale):
    first = np.diff(offline.time, prepend=-np.inf) > 0  # each version of a result has a row
    offline = offline[first & np.isin(offline.time, live.time)]
    np.testing.assert_array_equal(live.time, offline.time)
    for name in ("estimate", "lower", "upper", "lower50", "upper50"):
        np.testing.assert_allclose(
            getattr(live, name), getattr(offline, name), rtol=0, atol=1e-6 * scale
        )
    np.testing.assert_array_equal(live.status, offline.status)


def assert_predictable(session, quality="", since=-np.inf):
    """What was shown is what `predict` gives for the rows, arrivals and verdicts in the file."""
    sensor = session.sensor(quality)
    record = sensor.record()
    offline = predict(record, sensor.settings_for_record())
    assert_same(sensor.shown(since).estimates, offline, record.labs.value.std())


def alter(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(statement)


def banded(estimate, spread=1.0, status=0, step=60.0):
    """Estimates with normal bands, a row every `step`."""
    estimate = np.asarray(estimate, dtype=float)
    count = len(estimate)
    nothing = np.full(count, np.nan)
    return Estimates(
        step * np.arange(count),
        estimate,
        *(estimate + score * spread for score in (-1.959964, 1.959964, -0.6744898, 0.6744898)),
        np.broadcast_to(status, count),
        np.full(count, "", dtype=object),
        nothing,
        nothing,
        nothing,
        np.ones(count, dtype=bool),
    )


def operate_until_killed(path, confirmations, first_value):
    """Enter results and acknowledge alarms without pause, and report each once it is confirmed."""
    session = LiveProject.open(path)
    for count in itertools.count():
        snapshot = session.step().quality()
        value, drawn = first_value + count * 1e-6, snapshot.now - 1 - first_value - count * 1e-3
        session.sensor().enter_lab(value, drawn)
        confirmations.send(("lab", drawn, value))
        alarm = snapshot.alarms[0]
        if not alarm.acknowledged:
            session.sensor().alarms.acknowledge(AlarmType.OFF_SPEC)
            confirmations.send(("acknowledged", snapshot.now))
        session.sensor().set_specs(() if alarm.active else [Spec(high=-1.0)])
