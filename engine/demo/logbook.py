"""A simulated process as its historian and its lab would record it."""

from typing import TYPE_CHECKING

import numpy as np

from tuyere.engine.core.arrays import Floats
from tuyere.engine.core.record import Labs, Plant, Record
from tuyere.engine.demo.furnace import furnace
from tuyere.engine.demo.polymer import polymer
from tuyere.engine.demo.signals import Signals

if TYPE_CHECKING:
    from tuyere.engine.demo.plants import Demo

_PROCESSES = {"furnace": furnace, "polymer": polymer}
_FAULT_CYCLE, _SLIPPED, _FROZEN, _THAWED = 400, 330, 360, 365  # counted in lab results


def log_plant(
    name: str,
    demo: "Demo",
    seed: int,
    labs: int,
    step: float,
    lab_interval: float,
    faults: bool,
    start: float,
) -> Record:
    """Run the process, and sample it in the middle of each lab interval."""
    per_lab = lab_interval / step
    signals = Signals(seed, int(np.ceil(labs * per_lab)), step)
    process = _PROCESSES[name](signals)
    time = start + signals.time
    values = np.column_stack([_displayed(signal) for signal in process.tags.values()])
    sampled = ((np.arange(labs) + 0.5) * per_lab).astype(np.intp)
    results = process.quality[sampled]
    if faults:
        results[_SLIPPED::_FAULT_CYCLE] *= 10
        column = [tag.name for tag in process.tags].index(demo.freezes)
        for first in sampled[_FROZEN::_FAULT_CYCLE]:
            values[first : first + int((_THAWED - _FROZEN) * per_lab), column] = values[
                first, column
            ]
    return Record(
        plant=Plant(tuple(process.tags), demo.target, demo.unit, delay=demo.delay),
        time=time,
        values=values,
        labs=Labs(time[sampled], time[sampled] + demo.delay, results.round(3)),
        grade=process.grade,
    )


def _displayed(signal: Floats) -> Floats:
    """Rounded to about five digits, as an instrument gives it."""
    return signal.round(4 - int(np.log10(signal[0])))
