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
    """`delay` is the lab's, in seconds. `freezes` names the tag that sticks for a while."""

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
    from tuyere.engine.demo.logbook import log_plant

    return log_plant(name, DEMOS[name], seed, labs, step, lab_interval, faults, start)
