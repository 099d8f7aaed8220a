"""A simulated debutaniser: the purity of both products and the bottom's vapour pressure.

More reboiler heat drives butane out of the bottom and pentane into the top; more reflux sharpens
both. The feed's composition is not measured, and shows only in the temperatures. Fouling of the
trays does not show at all.
"""

import numpy as np

from tuyere.engine.core.record import Tag
from tuyere.engine.demo.signals import DAY, HOUR, Process, Signals


def column(s: Signals) -> Process:
    """Changes of rate, reflux and heat, with a wandering feed and slow fouling."""
    rate = s.lag(1 + 0.1 * s.moves(18 * HOUR), 0.3 * HOUR)
    reflux, steam = 0.09 * s.moves(9 * HOUR), 0.05 * s.moves(7 * HOUR)  # as shares of the usual
    pressure, preheat = s.moves(20 * HOUR), s.wander(10 * HOUR)
    lightness, fouling = s.wander(16 * HOUR), s.wander(40 * DAY)

    cut = s.lag(13 * steam - 4 * reflux - 0.25 * pressure + 0.12 * preheat - 0.2 * lightness, HOUR)
    sharpness = s.lag(2 * reflux - 0.8 * (rate - 1) - 0.03 * fouling, 0.7 * HOUR)
    pentane = 0.8 * np.exp(s.lag(0.45 * cut - sharpness, 0.6 * HOUR, 0.3 * HOUR))
    butane = 1.2 * np.exp(s.lag(-0.4 * cut - sharpness, HOUR, 0.5 * HOUR))
    vapour_pressure = 62 + 4.5 * butane + 0.7 * s.lag(lightness, 1.5 * HOUR, 0.5 * HOUR)
    return Process(
        tags={
            Tag("Feed flow", "t/h"): 85 * rate + 0.4 * s.noise(),
            Tag("Feed temperature", "°C"): 118 + 2 * preheat + 0.15 * s.noise(),
            Tag("Reflux flow", "t/h"): 46 * rate * (1 + reflux) + 0.25 * s.noise(),
            Tag("Reboiler steam", "t/h"): 11 * rate * (1 + steam) + 0.05 * s.noise(),
            Tag("Top pressure", "kPa"): 1050 + 25 * pressure + 1.5 * s.noise(),
            Tag("Top temperature", "°C"): 64 + pressure + 1.4 * pentane + 0.12 * s.noise(),
            Tag("Tray temperature", "°C"): 112 + 1.1 * pressure + 5 * cut + 0.3 * s.noise(),
            Tag("Bottom temperature", "°C"): 171
            + pressure
            - 2 * butane
            - lightness
            + 0.2 * s.noise(),
        },
        qualities=(
            pentane * (1 + 0.03 * s.noise()),
            butane * (1 + 0.03 * s.noise()),
            vapour_pressure + 0.3 * s.noise(),
        ),
    )
