"""Read a plant file into a Record."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tuyere.engine.data.options import ReadOptions
from tuyere.engine.data.record import Labs, Plant, Record, Tag
from tuyere.engine.progress import Progress, silent

_GUESS = ReadOptions()


def read_record(
    path: str | Path, options: ReadOptions = _GUESS, progress: Progress = silent
) -> Record:
    """The record in a clean CSV file whose first column is the time, or a demo."""
    if str(path).startswith("demo:"):
        from tuyere.engine.demo.plants import simulate

        return simulate(str(path).removeprefix("demo:"))
    table = pd.read_csv(path)
    stamps = pd.to_datetime(table.pop(table.columns[0]))
    time = ((stamps - pd.Timestamp(0)) / pd.Timedelta(seconds=1)).to_numpy()
    target = options.target or table.columns[-1]
    lab = table.pop(target).to_numpy(float)
    table = table[list(options.inputs or table.columns)].drop(columns=list(options.ignore))
    drawn = time[np.isfinite(lab)]
    plant = Plant(tuple(map(Tag, table.columns)), target)
    if options.lab_delay:
        plant = replace(plant, delay=pd.Timedelta(options.lab_delay).total_seconds())
    else:
        plant = replace(plant, delay=float(np.median(np.diff(drawn))), delay_assumed=True)
    labs = Labs(drawn, drawn + plant.delay, lab[np.isfinite(lab)])
    return Record(plant, time, np.ascontiguousarray(table.to_numpy(float)), labs)
