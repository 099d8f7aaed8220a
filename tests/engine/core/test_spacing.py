"""The usual time between rows."""

import numpy as np

from tuyere.engine.core.spacing import usual_spacing


def test_repeats_outages_and_order_do_not_sway_it():
    times = np.array([60.0, 0, 60, 60, 120, 180, 9000, 9010, 9020])
    assert usual_spacing(times, 1) == 60
    assert usual_spacing(times, 1, last=3) == 10
    assert usual_spacing(times, 1, quantile=1) == 8820
    assert usual_spacing(times[2:4], 7) == usual_spacing(times[:0], 7) == 7
