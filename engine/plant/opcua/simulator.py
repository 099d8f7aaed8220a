"""Keep a demo plant running as an OPC UA server."""

import asyncio
import csv
import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import tzlocal

from tuyere.engine.core.clock import Clock
from tuyere.engine.core.export import atomic_write
from tuyere.engine.core.record import Record
from tuyere.engine.demo.plants import DEMOS, LAB_INTERVAL, LABS, simulate
from tuyere.engine.demo.timeline import SimulationClock
from tuyere.engine.plant.opcua.certificates import home
from tuyere.engine.plant.opcua.plant_server import PlantServer
from tuyere.engine.project.config.connection import grouped

_TICK = 0.05  # seconds
_TICKS_BETWEEN_SAVES = 100


@dataclass(frozen=True)
class Simulation:
    """A demo as it is to be served. Unless `fresh`, it goes on from its last run."""

    name: str
    seed: int
    step: float
    speed: float
    port: int
    fresh: bool = False
    history_file: str | None = None


async def serve(run: Simulation, say: Callable[[str], None]) -> None:
    """Serve until cancelled."""
    demo = DEMOS[run.name]
    saved = home() / f"{run.name}-{run.seed}-{run.step:g}.json"
    timeline = SimulationClock.begin(LABS * LAB_INTERVAL, run.step, run.speed)
    if not run.fresh:
        timeline = timeline.resumed(saved)
    now = timeline.now()
    record = _reaching(run, timeline.start, now)
    server = PlantServer(demo.title, record, run.port)
    await server.open(now)
    try:
        delay = Clock().span(demo.delay).replace(" ", "")
        if run.history_file:
            write_history(record, now, Path(run.history_file))
            say(f"History written to {run.history_file}")
        say(f"Certificate SHA-256: {grouped(server.identity.certificate.fingerprint)}")
        say(f"{demo.target} is reported {delay} after each sample is drawn")
        say(f"{demo.title} at {server.url}, speed {run.speed:g}x. Ctrl+C stops it.")
        for tick in count():
            if tick % _TICKS_BETWEEN_SAVES == 0:
                timeline.save(saved)
            now = timeline.now()
            if now >= record.time[-1]:
                record = _reaching(run, timeline.start, now)
                server.load(record)
            await server.show(now)
            await asyncio.sleep(_TICK)
    finally:
        await server.close()


def write_history(record: Record, until: float, path: Path) -> None:
    """The rows up to `until`, in this computer's time zone, with the results reported by then."""
    plant, rows = record.plant, int(np.searchsorted(record.time, until, side="right"))
    labs = record.labs[record.labs.arrived <= until]
    results = dict(zip(labs.drawn.tolist(), labs.value.tolist(), strict=True))
    columns: list[list[object]] = [
        ["Time", "", *Clock(zone=tzlocal.get_localzone_name()).iso(record.time[:rows])]
    ]
    for tag, values in zip(plant.tags, record.values[:rows].T.tolist(), strict=True):
        columns.append([tag.name, tag.unit, *values])
    if record.grade is not None:
        columns.append(["Grade", "", *record.grade[:rows]])
    columns.append([plant.target, plant.unit, *map(results.get, record.time[:rows].tolist())])
    with atomic_write(path) as scratch, scratch.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(zip(*columns, strict=True))


def _reaching(run: Simulation, start: float, now: float) -> Record:
    """The plant's record until well after `now`."""
    labs = math.ceil(1.5 * (now - start) / LAB_INTERVAL)
    return simulate(run.name, run.seed, labs=labs, step=run.step, start=start)
