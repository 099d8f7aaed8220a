"""The time and size of a live project's reports, on a year of minute rows with 30 tags.

The estimates are made up, so that no sensor has to run through the year. A number of days may be
given instead of a year.
"""

import sys
import tempfile
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from support.live import banded
from support.toy import toy
from tuyere.engine import ReadOptions, write_report
from tuyere.engine.core.record import PlantData
from tuyere.engine.plant.labs import results_of
from tuyere.engine.project.config.connection import Connection, FollowFile
from tuyere.engine.project.config.limits import Spec
from tuyere.engine.project.config.setup import ProjectSetup, QualitySetup
from tuyere.engine.project.store.journal import LabJournal, opening_events
from tuyere.engine.project.store.project_file import ProjectFile
from tuyere.engine.project.store.trend import Trend


def write_project(path, days):
    record = toy(labs=12 * days, every=120, tags=30)
    labs, start = record.labs, float(record.time[0])
    shown = banded(np.interp(record.time, labs.drawn + 1800, labs.value), 0.3)
    own = QualitySetup("Quality", history_end=start)
    with ProjectFile.create(path) as file:
        file.put_setup(ProjectSetup(ReadOptions(), (own,), Connection(FollowFile("a.csv")), start))
        file.put_data(PlantData.of(record))
        results = [replace(lab, id=n) for n, lab in enumerate(results_of(labs, "source"), 1)]
        store = file.quality("Quality")
        store.add_lab_events(LabJournal(), opening_events(results, ()), start)
        store.add_trend(Trend.judge(replace(shown, time=record.time), [Spec(7, 10, 13)]), start)
    return file


def main(folder, days):
    path = Path(folder) / "year.tuyere"
    print("| Report | CPU | Size |\n|---|---|---|")
    with closing(write_project(path, days)):
        for name, kind, start in (
            ("Shift handover", "shift", ""),
            ("Monthly check", "monthly", ""),
            (f"The same over all {days} days", "monthly", "2000-01-01"),
        ):
            began = time.process_time()
            report = write_report(path, path.with_suffix(".html"), kind, start)
            took = time.process_time() - began
            print(f"| {name} | {took:.2f} s | {len(report.html) / 1000:.0f} kB |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch, int(sys.argv[1]) if sys.argv[1:] else 365)
