"""The demo plants, simulated on demand. Importing this module loads no numerical library."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from tuyere.engine.core.errors import InputError

if TYPE_CHECKING:
    from tuyere.engine.core.record import PlantData, Record


@dataclass(frozen=True)
class DemoLimits:
    """Specification limits and target, for one grade or, where that is None, for all."""

    low: float
    target: float
    high: float
    grade: str | None = None


@dataclass(frozen=True)
class DemoQuality:
    """A lab result of a demo plant. `delay` is the lab's, in seconds."""

    name: str
    unit: str
    delay: float
    limits: tuple[DemoLimits, ...]


@dataclass(frozen=True)
class Demo:
    """A demo plant. `freezes` names the tag that sticks for a while."""

    title: str
    summary: str
    qualities: tuple[DemoQuality, ...]
    freezes: str


_MELT_INDEX_LIMITS = (
    DemoLimits(2.4, 3.0, 3.7, "Raffia"),
    DemoLimits(4.8, 6.0, 7.4, "Moulding"),
    DemoLimits(9.6, 12.0, 14.8, "Fibre"),
)
DEMOS = {
    "furnace": Demo(
        title="Blast furnace (simulated)",
        summary="Silicon in hot metal from seven blast, burden and top gas tags",
        qualities=(DemoQuality("Silicon", "%", 3600.0, (DemoLimits(0.3, 0.45, 0.7),)),),
        freezes="Top pressure",
    ),
    "polymer": Demo(
        title="Polypropylene line (simulated)",
        summary="Melt index of three grades from nine feed and reactor tags",
        qualities=(DemoQuality("Melt index", "g/10 min", 5400.0, _MELT_INDEX_LIMITS),),
        freezes="Reactor pressure",
    ),
    "column": Demo(
        title="Debutaniser (simulated)",
        summary="Three qualities of a distillation column from eight tags",
        qualities=(
            DemoQuality("Top pentane", "%", 3600.0, (DemoLimits(0.4, 0.8, 1.3),)),
            DemoQuality("Bottom butane", "%", 5400.0, (DemoLimits(0.6, 1.2, 1.9),)),
            DemoQuality("Vapour pressure", "kPa", 1800.0, (DemoLimits(64.0, 67.5, 71.0),)),
        ),
        freezes="Top pressure",
    ),
}

LABS = 400
STEP = 600.0
LAB_INTERVAL = 7200.0
START = 1_709_251_200.0  # 1 March 2024, 00:00
_FAULT_CYCLE, _SLIPPED, _FROZEN, _THAWED = 400, 330, 360, 365  # counted in lab results
_DIGITS = 5  # about as many as an instrument shows


def simulate(name: str, seed: int = 0, **how: Any) -> "Record":
    """The record of the first quality alone, with the keywords of `simulate_data`."""
    data = simulate_data(name, seed, **how)
    return replace(data, qualities=data.qualities[:1]).record()


def simulate_data(
    name: str,
    seed: int = 0,
    *,
    labs: int = LABS,
    step: float = STEP,
    lab_interval: float = LAB_INTERVAL,
    faults: bool = True,
    start: float = START,
) -> "PlantData":
    """Data for as long as `labs` results take, with a row every `step` seconds from `start`.

    With `faults`, of every 400 results the first quality's 331st has its decimal point slipped, and
    one tag is frozen from the 361st to the 366th. A longer run begins as the shorter one does.
    """
    if name not in DEMOS:
        raise InputError(f"There is no demo {name!r}: choose {' or '.join(DEMOS)}.")
    if labs < 1 or not 0 < step <= lab_interval:
        raise InputError("A demo needs at least one lab result, and a row for each.")
    import numpy as np

    from tuyere.engine.core.record import Labs, PlantData, Quality, TagList
    from tuyere.engine.demo import column, furnace, polymer
    from tuyere.engine.demo.signals import Signals

    demo, per_lab = DEMOS[name], lab_interval / step
    signals = Signals(seed, int(np.ceil(labs * per_lab)), step)
    processes = {"furnace": furnace.furnace, "polymer": polymer.polymer, "column": column.column}
    process = processes[name](signals)
    time, tags = start + signals.time, tuple(process.tags)
    shown = [tag.round(_DIGITS - 1 - int(np.log10(tag[0]))) for tag in process.tags.values()]
    sampled = ((np.arange(labs) + 0.5) * per_lab).astype(np.intp)
    results = [quality[sampled] for quality in process.qualities]
    if faults:
        results[0][_SLIPPED::_FAULT_CYCLE] *= 10
        stuck = shown[[tag.name for tag in tags].index(demo.freezes)]
        for first in sampled[_FROZEN::_FAULT_CYCLE]:
            stuck[first : first + int((_THAWED - _FROZEN) * per_lab)] = stuck[first]
    qualities = tuple(Quality(own.name, own.unit, own.delay) for own in demo.qualities)
    drawn = time[sampled]
    found = {
        q.name: Labs(drawn, drawn + q.delay, own.round(3))
        for q, own in zip(qualities, results, strict=True)
    }
    return PlantData(TagList(tags), time, np.column_stack(shown), qualities, found, process.grade)
