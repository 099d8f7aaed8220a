"""A growing plant file with three lab qualities, and a live project on it."""

from dataclasses import replace

import numpy as np

from support.live import GrowingFile, csv_lines, small_record, step_until
from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.plant.live_project import LiveProject
from tuyere.engine.project.config.connection import Connection, FollowFile
from tuyere.engine.project.config.setup import ProjectSetup, QualitySetup
from tuyere.engine.records import read
from tuyere.engine.settings import Settings

NAMES = ("lab", "ash", "heat")
READING = ReadOptions(lab_delay="1h").with_targets(NAMES).with_lab_delay("heat", "2h")


class ThreeQualities(GrowingFile):
    """`ash` follows `lab`, and so uses it as an input. `heat` starts on row `heat_from`."""

    def __init__(self, folder, rows=160, labs=80, heat_from=0):
        record = small_record(labs=labs)
        super().__init__(folder, record, 0)
        rng, row = np.random.default_rng(1), np.arange(len(record.time))
        lab = np.interp(record.time - 3 * 3600, record.labs.drawn, record.labs.value)
        ash = np.where(row % 4 == 1, 10 * lab + rng.normal(0, 0.1, len(row)), np.nan)
        heat = record.values[:, 1] + rng.normal(0, 0.3 * record.values[:, 1].std(), len(row))
        heat[(row % 5 != 2) | ((row < heat_from) & (row > 12))] = np.nan
        cells = [",".join("" if np.isnan(x) else f"{x:.6g}" for x in r) for r in np.c_[ash, heat]]
        both = zip(csv_lines(record), ["ash,heat", *cells], strict=True)
        self.lines = [f"{line.rstrip()},{more}\n" for line, more in both]
        self.path.write_text(self.lines[0], encoding="utf-8")
        self.append(rows)

    def go_live(self, reading=READING, path=None, **settings):
        report = read(path or self.path, reading)
        chosen = Settings(**{"model": "pls", "train": 0.7} | settings)
        qualities = tuple(QualitySetup(name, chosen) for name in NAMES)
        setup = ProjectSetup(reading, qualities, Connection(FollowFile(str(self.path))))
        return LiveProject.create(self.saved, report.data, setup, real_time=self.clock)


def settled(project):
    """The project's snapshot once no model is learning."""
    for name in project.qualities * 2:
        step_until(
            project,
            lambda s: s.applying is None and not (s.candidate and s.candidate.learning is not None),
            name,
        )
    return project.step()


def with_model(sensor, model, **more):
    return replace(sensor.setup.settings, model=model, **more)
