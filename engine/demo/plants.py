"""The demo plants, simulated on demand. Importing this module loads no numerical library."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from tuyere.engine.core.errors import InputError

if TYPE_CHECKING:
    from tuyere.engine.core.record import Record


@dataclass(frozen=True)
class DemoLimits:
    """Specification limits and target, for one grade or, where that is None, for all."""

    low: float
    target: float
    high: float
    grade: str | None = None


@dataclass(frozen=True)
class Demo:
    """A demo plant. `delay` is the lab's, in seconds. `freezes` names the tag that sticks."""

    title: str
    summary: str
    target: str
    unit: str
    delay: float
    limits: tuple[DemoLimits, ...]
    freezes: str


DEMOS = {
    "furnace": Demo(
        title="Blast furnace (simulated)",
        summary="Silicon in hot metal from seven blast, burden and top gas tags",
        target="Silicon",
        unit="%",
        delay=3600.0,
        limits=(DemoLimits(0.3, 0.45, 0.7),),
        freezes="Top pressure",
    ),
    "polymer": Demo(
        title="Polypropylene line (simulated)",
        summary="Melt index of three grades from nine feed and reactor tags",
        target="Melt index",
        unit="g/10 min",
        delay=5400.0,
        limits=(
            DemoLimits(2.4, 3.0, 3.7, "Raffia"),
            DemoLimits(4.8, 6.0, 7.4, "Moulding"),
            DemoLimits(9.6, 12.0, 14.8, "Fibre"),
        ),
        freezes="Reactor pressure",
    ),
}

LABS = 400
STEP = 600.0
LAB_INTERVAL = 7200.0
START = 1_709_251_200.0  # 1 March 2024, 00:00
_FAULT_CYCLE, _SLIPPED, _FROZEN, _THAWED = 400, 330, 360, 365  # counted in lab results
_DIGITS = 5  # about as many as an instrument shows


def simulate(
    name: str,
    seed: int = 0,
    *,
    labs: int = LABS,
    step: float = STEP,
    lab_interval: float = LAB_INTERVAL,
    faults: bool = True,
    start: float = START,
) -> "Record":
    """A record as long as `labs` results take, with a row every `step` seconds from `start`.

    With `faults`, of every 400 results the 331st has its decimal point slipped, and one tag is
    frozen from the 361st to the 366th. A longer record begins as the shorter one does.
    """
    if name not in DEMOS:
        raise InputError(f"There is no demo {name!r}: choose {' or '.join(DEMOS)}.")
    if labs < 1 or not 0 < step <= lab_interval:
        raise InputError("A demo needs at least one lab result, and a row for each.")
    import numpy as np

    from tuyere.engine.core.record import Labs, Plant, Record
    from tuyere.engine.demo import furnace, polymer
    from tuyere.engine.demo.signals import Signals

    demo, per_lab = DEMOS[name], lab_interval / step
    signals = Signals(seed, int(np.ceil(labs * per_lab)), step)
    process = {"furnace": furnace.furnace, "polymer": polymer.polymer}[name](signals)
    time, tags = start + signals.time, tuple(process.tags)
    shown = [tag.round(_DIGITS - 1 - int(np.log10(tag[0]))) for tag in process.tags.values()]
    sampled = ((np.arange(labs) + 0.5) * per_lab).astype(np.intp)
    results = process.quality[sampled]
    if faults:
        results[_SLIPPED::_FAULT_CYCLE] *= 10
        stuck = shown[[tag.name for tag in tags].index(demo.freezes)]
        for first in sampled[_FROZEN::_FAULT_CYCLE]:
            stuck[first : first + int((_THAWED - _FROZEN) * per_lab)] = stuck[first]
    plant = Plant(tags, demo.target, demo.unit, delay=demo.delay)
    drawn = Labs(time[sampled], time[sampled] + demo.delay, results.round(3))
    return Record(plant, time, np.column_stack(shown), drawn, process.grade)
