"""A small plant, the ways its files get written, and the record that they must all give."""

import csv
import io

import numpy as np
import pandas as pd

from tuyere.engine.core.read_options import ReadOptions
from tuyere.engine.core.record import Labs, PlantData, Record
from tuyere.engine.records import read

TAGS = ["Top temperature", "Blast flow", "Ratio"]


def plant(rows=96, every=4, seed=0, start="2024-03-10", step="2h"):
    """Time, three tags and a silicon result on every so many rows."""
    random = np.random.default_rng(seed)
    silicon = random.normal(0.45, 0.05, rows).round(4)
    return pd.DataFrame(
        {
            "Time": pd.date_range(start, periods=rows, freq=step),
            "Top temperature": random.normal(150, 5, rows).round(2),
            "Blast flow": random.normal(16000, 900, rows).round(1),
            "Ratio": random.normal(1.5, 0.2, rows).round(3),
            "Silicon": np.where(np.arange(rows) % every == 0, silicon, np.nan),
        }
    )


def long_form(frame):
    """A row for each time, tag and value."""
    melted = frame.melt("Time", var_name="Tag", value_name="Value").dropna()
    return melted.sort_values("Time", kind="stable").reset_index(drop=True)


def cells(frame, stamp="%Y-%m-%d %H:%M:%S", number=repr):
    """The header and the rows as text."""

    def text(cell):
        if isinstance(cell, pd.Timestamp):
            return stamp(cell) if callable(stamp) else cell.strftime(stamp)
        return "" if pd.isna(cell) else number(cell) if isinstance(cell, float) else str(cell)

    return [list(frame.columns), *([*map(text, row)] for row in frame.itertuples(index=False))]


def as_text(rows, separator=",", end="\n", quoting=csv.QUOTE_MINIMAL):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator=end, quoting=quoting).writerows(rows)
    return stream.getvalue()


def save(folder, content, name="plant.csv", encoding="utf-8"):
    """Write a frame, rows of cells, text or bytes."""
    content = cells(content) if isinstance(content, pd.DataFrame) else content
    content = as_text(content) if isinstance(content, list) else content
    path = folder / name
    path.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
    return path


def opened(folder, content, **options):
    return read(save(folder, content), ReadOptions(**options))


def seconds(stamps):
    """Naive stamps as the record counts them."""
    return ((pd.Series(stamps) - pd.Timestamp(0)) / pd.Timedelta(seconds=1)).to_numpy()


def assert_is(record, frame, tags=TAGS, time=None):
    """The record holds exactly the frame's times, tags and silicon results."""
    time = seconds(frame["Time"]) if time is None else time
    sampled = frame["Silicon"].notna().to_numpy()
    np.testing.assert_array_equal(record.time, time)
    np.testing.assert_array_equal(record.values, frame[tags].to_numpy(float))
    np.testing.assert_array_equal(record.labs.drawn, time[sampled])
    np.testing.assert_array_equal(record.labs.value, frame["Silicon"][sampled])


def roles(reading):
    return {column.name: column.role for column in reading.columns}


def skipped(reading):
    return {(aside.column, aside.reason): aside.lines.tolist() for aside in reading.skipped}


def as_known(described):
    """A `Plant` as the reader takes a known one."""
    return PlantData.of(Record(described, np.empty(0), np.empty(0), Labs()))
