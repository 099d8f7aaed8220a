"""Cutting records, and polling sources until something has come."""

import time
from dataclasses import replace

import numpy as np
import pandas as pd

from tuyere.engine.core.record import Labs, PlantData, Record
from tuyere.engine.plant.sources.base import join_labs
from tuyere.engine.plant.sources.opening import open_source

PATIENCE = 60  # seconds: only a failing test waits this long


def until(condition):
    """The first true answer of `condition`."""
    deadline = time.monotonic() + PATIENCE
    while not (answer := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return answer


def first_rows(record, rows):
    """The record as it was known at its row `rows - 1`."""
    grade = None if record.grade is None else record.grade[:rows]
    labs = record.labs[record.labs.arrived <= record.time[rows - 1]]
    return replace(
        record, time=record.time[:rows], values=record.values[:rows], labs=labs, grade=grade
    )


def write_qualities_file(data, path, tags=True):
    """A wide CSV with a column for each quality, and perhaps the tags."""
    frame = pd.DataFrame(data.values, data.time, [tag.name for tag in data.tags.tags])
    frame = frame.assign(**{n: pd.Series(labs.value, labs.drawn) for n, labs in data.labs.items()})
    frame = frame if tags else frame[list(data.names)].dropna(how="all")
    frame.set_index(pd.to_datetime(frame.index, unit="s").rename("Time")).to_csv(path)
    return path


def without_rows(plant):
    return PlantData.of(Record(plant, np.empty(0), np.empty((0, len(plant.tags))), Labs()))


def source_after(connection, known, *how, **more):
    """The source that goes on after one quality's record."""
    return open_source(connection, PlantData.of(known), *how, **more)


class Listener:
    """Polls a source and keeps all that it gives."""

    def __init__(self, source):
        self.source, self.batches = source, []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.source.close()

    def until(self, condition):
        """Poll until `condition` holds of the latest batch, and give that batch."""

        def polled():
            self.batches.append(self.source.poll())
            return condition(self.batches[-1])

        until(polled)
        return self.batches[-1]

    def reach(self, time):
        """Poll until the row at `time` has come, and nothing more is waiting."""
        return self.until(lambda batch: time in self.time and not batch.behind)

    def gathered(self, name):
        return np.concatenate([getattr(batch, name) for batch in self.batches if len(batch.time)])

    @property
    def time(self):
        return np.concatenate([batch.time for batch in self.batches])

    @property
    def by_quality(self):
        return join_labs(*(batch.labs for batch in self.batches))

    @property
    def labs(self):
        """Those of the only quality."""
        [labs] = self.by_quality.values() or [Labs()]
        return labs
