"""Simulated plants with a long dead time, a cycle or neither, among tags that merely drift."""

from dataclasses import dataclass

import numpy as np

from support.toy import HOUR, START, delayed, wander
from tuyere.engine.core.record import Labs, Plant, Record, Tag

INTERVAL = 2 * HOUR
KINDS = ("belt", "silo", "kiln", "pipeline", "two feeds", "daily", "weekly", "none", "steps")


@dataclass(frozen=True)
class Truth:
    """Each delayed tag's dead time at usual flow and its pacer, and the cycles' names."""

    delays: dict
    cycles: tuple = ()


def carried(values, flow, rows):
    """The values after a plug flow that takes so many rows at the median flow."""
    distance = np.cumsum(flow / np.median(flow))
    return np.interp(distance - rows, distance, values)


def true_length(dead_time, record):
    """A found dead time at the whole record's median flow, as in `Truth`."""
    flow = 1.0 if dead_time.pacer is None else np.median(record.values[:, dead_time.pacer])
    return dead_time.length * dead_time.usual_flow / flow


def slow_plant(kind, seed=0, labs=500, tags=12, every=4):
    """A record and its truth. T0 is the feed's property, T1 the throughput, T2 acts at once.

    Each seed draws its own delay, noise and time scales. Half of the other tags drift like random
    walks, and a few swing with the time of day.
    """
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    labs *= 2 if kind == "weekly" else 1  # for enough weeks
    rows, step = labs * every, INTERVAL / every
    time = START + np.arange(rows) * step
    hour, day = time / HOUR % 24, (time // (24 * HOUR) + 3) % 7
    memory = every * np.exp(rng.uniform(np.log(1.5), np.log(15), tags))
    memory[tags // 2 :] *= 40
    z = np.column_stack([wander(rng, rows, each) for each in memory])
    z[:, 4::5] += np.sin(2 * np.pi * hour / 24)[:, None]
    if kind == "steps":
        z = z[np.maximum.accumulate(np.arange(rows) * (rng.random(rows) < 0.02 / every))]
    swing = 0.0 if kind == "belt" else rng.uniform(0.12, 0.3)
    z[:, 1] = wander(rng, rows, 40 * every)
    flow = np.exp(swing * z[:, 1])
    dead = int(every * rng.uniform(*{"pipeline": (20, 45), "kiln": (4, 10)}.get(kind, (8, 25))))
    lag = every * {"silo": 3.0, "kiln": 1.0}.get(kind, 0.0)
    arrived = delayed(carried(z[:, 0], flow, dead), 0, lag)
    truth = Truth({"T0": (dead * step, "" if kind == "belt" else "T1")})
    if kind == "kiln":
        arrived = 1.3 * np.tanh(arrived) + 0.3 * z[:, 1]
    elif kind == "two feeds":
        arrived = 0.8 * arrived + 0.7 * delayed(z[:, 3], dead // 2, 0)
        truth.delays["T3"] = (dead // 2 * step, "")
    elif kind == "daily":
        arrived = 1.6 * np.exp(2 * np.cos(2 * np.pi * (hour - rng.uniform(0, 24)) / 24) - 2)
        truth = Truth({}, ("Time of day",))
    elif kind == "weekly":
        arrived, truth = 1.5 * delayed(1.0 * (day >= 5), 0, every), Truth({}, ("Day of week",))
    elif kind in ("none", "steps"):
        arrived, truth = (
            0.6 * delayed(z[:, 0], 1, every) + wander(rng, rows, 200 * every),
            Truth({}),
        )
    quality = 20 + arrived + 0.5 * delayed(z[:, 2], 1, 2) + 0.4 * wander(rng, rows, 30 * every)
    drawn = slice(every - 1, None, every)
    results = quality[drawn] + rng.uniform(0.08, 0.25) * rng.standard_t(5, labs)
    values = 100 + rng.uniform(1, 15, tags) * (z + 0.05 * rng.normal(size=z.shape))
    if swing:
        values[:, 1] = 80 * flow * (1 + 0.01 * rng.normal(size=rows))
    plant = Plant(tuple(Tag(f"T{tag}") for tag in range(tags)), "Quality", delay=INTERVAL)
    return Record(plant, time, values, Labs(time[drawn], time[drawn] + INTERVAL, results)), truth
