"""A small simulated plant whose truth is known, for testing the sensor."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from tuyere.engine.core.record import Labs, Plant, Record, Tag

START = 1_704_067_200.0  # 2024-01-01 00:00
HOUR = 3600.0


def wander(rng, shape, rows, tails=None):
    """Unit-variance noise that remembers about this many rows."""
    kept = np.exp(-1 / rows)
    kicks = rng.normal(size=shape) if tails is None else rng.standard_t(tails, size=shape)
    path = lfilter([1.0], [1, -kept], kicks, axis=0)
    return path / path.std(axis=0)


def delayed(values, dead, lag):
    """Dead time and first-order lag, both in rows."""
    kept = np.exp(-1 / lag) if lag else 0.0
    return lfilter([1 - kept], [1, -kept], np.r_[np.zeros(dead), values[: len(values) - dead]])


def toy(seed=0, labs=160, every=4, tags=4, noise=0.1, drift=0.2, tails=None, effect=1.0):
    """A lab every 2 h, an hour late, and `every` rows to a lab.

    Quality is about 10. It follows T0 two hours later, T1 at once, and T2 in a curve; no other tag
    matters.
    """
    rng = np.random.default_rng(seed)
    rows = labs * every
    time = START + np.arange(rows) * 2 * HOUR / every
    z = wander(rng, (rows, tags), 2 * every, tails)
    moved = delayed(z[:, 0], every, every / 4) - 0.6 * z[:, 1] + 0.4 * np.tanh(2 * z[:, 2])
    quality = 10 + effect * moved + drift * wander(rng, rows, 30 * every)
    drawn = time[every - 1 :: every]
    error = rng.normal(size=labs) if tails is None else rng.standard_t(tails, size=labs)
    results = Labs(drawn, drawn + HOUR, quality[every - 1 :: every] + noise * error)
    plant = Plant(tuple(Tag(f"T{tag}") for tag in range(tags)), "Quality", delay=HOUR)
    return Record(plant, time, 100 + 5 * z, results)


def as_table(record):
    """As a historian would export it, with each result on its draw row."""
    table = pd.DataFrame(record.values, columns=[tag.name for tag in record.plant.tags])
    table.insert(0, "time", pd.to_datetime(record.time, unit="s"))
    table.loc[record.time.searchsorted(record.labs.drawn), record.plant.target] = record.labs.value
    return table


def with_labs(record, **arrays):
    return replace(record, labs=replace(record.labs, **arrays))


def with_drifting(record, seed, count=300):
    """With so many more tags, N0 and on, that are random walks and have no effect."""
    walks = np.random.default_rng(seed).normal(size=(len(record.time), count)).cumsum(axis=0)
    more = tuple(Tag(f"N{at}") for at in range(count))
    plant = replace(record.plant, tags=record.plant.tags + more)
    return replace(record, plant=plant, values=np.hstack([record.values, walks]))


def error(estimates, where=True):
    """Mean absolute error on the rows that have a lab result."""
    scored = np.isfinite(estimates.lab) & where
    return np.abs(estimates.estimate - estimates.lab)[scored].mean()


def coverage(estimates, where=True):
    scored = estimates[np.isfinite(estimates.lab) & where]
    return ((scored.lower <= scored.lab) & (scored.lab <= scored.upper)).mean()
