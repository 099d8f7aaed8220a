"""Accuracy, band and status on both demo plants, pinned so that no change moves them unnoticed."""

import numpy as np
import pytest

from tuyere.engine import predict, read_record

# Mean absolute error, mean width of the band, share of results in the band, share of rows Good.
PINNED = {"furnace": (0.0521, 0.114, 0.958, 0.971), "polymer": (0.611, 0.859, 0.967, 0.966)}


@pytest.mark.parametrize("demo", PINNED)
def test_default_settings_give_the_pinned_figures(demo):
    found = predict(read_record(f"demo:{demo}"))
    labs = found[np.isfinite(found.lab)]
    error, width, held, good = PINNED[demo]
    # The margins allow for another processor's rounding, which can tip a split in the trees.
    assert np.abs(labs.estimate - labs.lab).mean() == pytest.approx(error, rel=0.02)
    assert (labs.upper - labs.lower).mean() == pytest.approx(width, rel=0.04)
    in_band = (labs.lower <= labs.lab) & (labs.lab <= labs.upper)
    assert in_band.mean() == pytest.approx(held, abs=0.015)
    assert (found.status == 0).mean() == pytest.approx(good, abs=0.025)
