"""A simulated blast furnace: silicon in hot metal from the seven inputs of the ENLR paper.

Silicon follows the heat in the hearth. Hotter blast and more coal raise it within hours; more ore
to the coke lowers it once that burden has descended; faster driving and higher top pressure lower
it. Coke quality is not measured, and shows only faintly in permeability and top temperature.
"""

import numpy as np

from tuyere.engine.core.record import Tag
from tuyere.engine.demo.signals import DAY, HOUR, Process, Signals


def furnace(s: Signals) -> Process:
    """Reduced, normal and hard driving, with stove changes, hanging burden and wear."""
    drive = s.lag(s.modes(3, 3 * DAY).astype(np.float64) - 1, HOUR)
    hanging = s.lag(s.upsets(1.5 * DAY, 2 * HOUR), 0.3 * HOUR)
    coke = s.wander(14 * HOUR)
    wear = s.wander(40 * DAY)

    stove = 0.5 - s.time % (1.4 * HOUR) / (1.4 * HOUR)  # the blast cools until the stove is changed
    blast_heat = 1165 + 14 * drive + 26 * s.moves(9 * HOUR) + 10 * stove
    volume = 4300 + 260 * drive + 110 * s.moves(11 * HOUR) - 190 * hanging
    coal = 36 + 3.5 * drive + 4 * s.moves(7 * HOUR)
    burden = 4.45 + 0.13 * drive + 0.16 * s.moves(13 * HOUR)
    pressure = 215 + 13 * drive + 7 * s.moves(20 * HOUR)
    permeability = 27 * np.exp(
        0.03 * coke - 0.13 * hanging - 0.2 * (s.lag(burden, 2 * HOUR) - 4.45) + 0.02 * wear
    )

    heat = (
        s.lag(blast_heat - 1165, 1.5 * HOUR, 0.5 * HOUR) / 22
        + s.lag(coal - 36, 2.5 * HOUR, 1.5 * HOUR) / 3
        - s.lag(burden - 4.45, 2 * HOUR, 4 * HOUR) / 0.12
        - s.lag(volume - 4300, 1.5 * HOUR, HOUR) / 260
        + 0.45 * s.lag(coke, 2 * HOUR, HOUR)
    )
    top_heat = 165 * np.exp(0.035 * heat + 0.11 * hanging + 0.025 * s.wander(HOUR))
    cold_hearth = np.logaddexp(0, -2 * heat) / 2  # silicon falls ever more slowly as it cools
    silicon = 0.45 * np.exp(
        (0.19 - 0.03 * drive) * heat
        + 0.06 * cold_hearth
        - 0.004 * s.lag(pressure - 215, HOUR)
        + 0.05 * wear
        + 0.025 * s.wander(3 * HOUR)
    )
    return Process(
        tags={
            Tag("Blast temperature", "°C"): blast_heat + 1.5 * s.noise(),
            Tag("Blast volume", "m³/min"): volume + 18 * s.noise(),
            Tag("Gas permeability", "m³/(min·kPa)"): permeability + 0.2 * s.noise(),
            Tag("Top pressure", "kPa"): pressure + 3 * hanging + 0.7 * s.noise(),
            Tag("Top temperature", "°C"): top_heat + 2 * s.noise(),
            Tag("Ore/coke ratio", "t/t"): burden + 0.012 * s.noise(),
            Tag("Coal injection", "t/h"): coal + 0.3 * s.noise(),
        },
        qualities=(silicon + 0.014 * s.noise(),),
    )
