import numpy as np
import pytest

from tuyere.engine.core.spacing import SamplingIntervals
from tuyere.engine.sensor.forecast.calibration import HorizonBands
from tuyere.engine.sensor.forecast.later_stages import ExampleRows, LaterStages
from tuyere.engine.sensor.tags.filters import FilterCascade

CONSTANTS = np.geomspace(1, 20, 6)
INTERVALS = SamplingIntervals(step=1.0, interval=10.0, delay=0.0, gap=10.0, overdue=40.0)


def filtered(values):
    return FilterCascade(CONSTANTS).run(np.arange(len(values), dtype=float), values)


@pytest.mark.parametrize("rows", [1, 7, 24])
def test_it_equals_running_the_filters_on(rows):
    values = np.random.default_rng(rows).normal(size=(50 + rows, 2))
    values[50:, 0] = values[49, 0]
    stages, coming = filtered(values), values[None, 50:] + [np.nan, 0]
    later = LaterStages(float(rows), CONSTANTS, 1.0, 2)
    np.testing.assert_allclose(later(stages[49:50], coming)[0], stages[-1], atol=1e-12)


@pytest.mark.parametrize("cuts", [[], [1, 333, 334]])
def test_a_swing_goes_on_and_a_tag_at_rest_stays(cuts):
    time = np.arange(2000.0)
    stages = filtered(np.c_[np.sin(time / 6), np.full(len(time), 5.0)])
    later, examples = LaterStages(5.0, CONSTANTS, 1.0, 2), ExampleRows(time[:1500], INTERVALS)
    held = later(stages[1500:-5])
    for part in np.split(stages, cuts):
        examples.take(part, [later])
    later.learn(examples.period)
    errors = [
        np.abs(each - stages[1505:]).mean(axis=(0, 2)) for each in (held, later(stages[1500:-5]))
    ]
    assert errors[1][0] < 0.1 * errors[0][0]
    assert errors[1][1] < 1e-9


def test_each_horizons_band_holds_its_share_of_heavy_tailed_errors():
    errors = np.abs(np.random.default_rng(0).standard_t(3, (1500, 2))) * [0.01, 0.3]
    bands, inside = HorizonBands(np.ones(2), spread=1.0), []
    for error in errors:
        scale = bands.scale(np.array([0.03]))[0]
        inside.append(error[:, None] <= scale[:, None] * bands.widths)
        bands.learn(np.arange(2), error, scale, scale * bands.widths[:, 1])
    shares = np.mean(inside[200:], axis=0)
    np.testing.assert_allclose(shares[:, 0], 0.5, atol=0.05)
    np.testing.assert_allclose(shares[:, 1], 0.95, atol=0.015)
