"""A simulated polypropylene line: melt index from nine flows, temperatures and pressures.

Hydrogen ends chains, so the logarithm of the melt index follows that of the hydrogen to propylene
ratio, and rises with temperature. New polymer mixes into the reactor's hold-up and reaches the
sampling point later. Poisons in the feed and the ageing of the catalyst are not measured.
"""

import numpy as np

from tuyere.engine.core.record import Tag
from tuyere.engine.demo.signals import DAY, HOUR, Process, Signals

GRADES = {"Raffia": 3.0, "Moulding": 6.0, "Fibre": 12.0}
"""The melt index that each grade aims at, in g/10 min."""

_CHAIN_TRANSFER = 1.4  # slope of log melt index on log hydrogen ratio


def polymer(s: Signals) -> Process:
    """Three grades on a production wheel, with rate changes, feed poisons and catalyst ageing."""
    grade = s.modes(len(GRADES), 3 * DAY)
    aim = np.log(np.array(list(GRADES.values())) / 6)[grade]
    poison = s.lag(s.upsets(2 * DAY, 4 * HOUR), 0.5 * HOUR)
    ageing = s.wander(30 * DAY)

    rate = s.lag(1 + 0.1 * s.moves(16 * HOUR), 0.4 * HOUR)
    propylene = 28 * rate
    recycle = 9 * rate * (1 + 0.08 * s.moves(12 * HOUR))
    catalyst = 1.1 * rate * (1 + 0.09 * s.moves(10 * HOUR))
    activity = s.lag(np.log(catalyst / (1.1 * rate)) - 0.09 * poison + 0.02 * ageing, 0.7 * HOUR)
    hydrogen = 2.4 * rate * np.exp(aim / _CHAIN_TRANSFER + 0.085 * s.moves(6 * HOUR))
    temperature = 70 + 0.9 * s.moves(14 * HOUR) + 5 * activity + 0.12 * s.wander(HOUR)
    level = 62 + 5 * s.moves(DAY) + 0.8 * s.wander(2 * HOUR)

    # Recycled propylene brings some hydrogen back with it.
    ratio = s.lag(np.log(hydrogen / 2.4 * 28 / propylene) + 0.25 * np.log(recycle / 9), 0.5 * HOUR)
    measured_ratio = 1800 * np.exp(ratio + 0.02 * ageing)
    pressure = 3.4 + 0.055 * (temperature - 70) + 0.07 * np.exp(ratio) + 0.008 * s.wander(HOUR)
    made = (
        _CHAIN_TRANSFER * ratio
        + (0.055 + 0.02 * ratio) * (temperature - 70)
        - 0.004 * (level - 62)
        + 0.07 * poison
        + 0.035 * ageing
        + 0.02 * s.wander(8 * HOUR)
    )
    melt_index = 6 * np.exp(s.lag(made, 1.2 * HOUR, 0.7 * HOUR))
    return Process(
        tags={
            Tag("Propylene feed", "t/h"): propylene + 0.12 * s.noise(),
            Tag("Propylene recycle", "t/h"): recycle + 0.07 * s.noise(),
            Tag("Hydrogen feed", "kg/h"): hydrogen * (1 + 0.008 * s.noise()),
            Tag("Catalyst feed", "kg/h"): catalyst + 0.008 * s.noise(),
            Tag("Cocatalyst feed", "kg/h"): 5 * rate * (1 + 0.1 * s.moves(DAY)) + 0.04 * s.noise(),
            Tag("Reactor temperature", "°C"): temperature + 0.05 * s.noise(),
            Tag("Reactor pressure", "MPa"): pressure + 0.004 * s.noise(),
            Tag("Reactor level", "%"): level + 0.4 * s.noise(),
            Tag("Hydrogen concentration", "ppm"): measured_ratio * (1 + 0.02 * s.noise()),
        },
        qualities=(melt_index * (1 + 0.018 * s.noise()),),
        grade=np.array(list(GRADES), dtype=object)[grade],
    )
