"""Seeded odd records: whatever the plant, every row gets a finite estimate inside its band."""

from dataclasses import replace

import numpy as np
import pytest

from support.toy import HOUR, toy
from tuyere.engine import Settings, predict
from tuyere.engine.core.record import Labs
from tuyere.engine.models.registry import MODELS
from tuyere.engine.settings import Verdict

TAG_HABITS = (
    lambda v, rng: v,
    lambda v, rng: v > 100,
    lambda v, rng: np.round(v / 20),
    lambda v, rng: np.exp(v - 100),
    lambda v, rng: np.where(rng.random(len(v)) < 0.9, np.nan, v),
    lambda v, rng: np.where(np.arange(len(v)) < 0.7 * len(v), np.nan, v),
    lambda v, rng: np.where(rng.random(len(v)) < 0.05, 3.4e38, v),
    lambda v, rng: np.where(np.arange(len(v)) < 0.8 * len(v), 0.0, 1e12),
    lambda v, rng: 1e9 + np.arange(len(v)),
)
LAB_HABITS = (
    lambda y, rng: y,
    lambda y, rng: -y,
    lambda y, rng: np.round(y / 4),
    lambda y, rng: (y > 11) * 1.0,
    lambda y, rng: np.exp(3 * y),
    lambda y, rng: 1e6 + y / 1e3,
    lambda y, rng: np.where(rng.random(len(y)) < 0.2, 9999.0, y),
    lambda y, rng: np.arange(len(y)) ** 2.0,
)


def odd(seed):
    rng = np.random.default_rng(seed)
    count, history = rng.choice([(14, 9), (45, 12), (45, 30)])
    record = toy(seed, count, every=int(rng.choice([1, 3])), tags=3)
    values = np.column_stack([rng.choice(TAG_HABITS)(tag, rng) for tag in record.values.T])
    time = record.time // rng.choice([1, 4 * HOUR]) * 1.0
    time = record.time[time.searchsorted(time)]
    drawn = np.sort(record.labs.drawn + rng.choice([0.0, 500.0], count))
    arrived = drawn + rng.choice([0.0, HOUR, 3 * HOUR], count)
    labs = Labs(drawn, arrived, rng.choice(LAB_HABITS)(record.labs.value, rng))
    verdicts = tuple(
        Verdict(
            drawn[at], labs.value[at], bool(rng.integers(2)), drawn[at] + rng.integers(9) * HOUR
        )
        for at in rng.integers(5, count, 4)
    )
    model = "auto" if seed % 2 else str(rng.choice(list(MODELS)))
    settings = Settings(model=model, train=int(history), verdicts=verdicts)
    return replace(record, time=time, values=values.astype(float), labs=labs), settings


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(24))
def test_every_row_has_a_finite_estimate_inside_its_band(seed):
    record, settings = odd(seed)
    found = predict(record, settings)
    ladder = np.array([found.lower, found.lower50, found.estimate, found.upper50, found.upper])
    assert np.isfinite(ladder).all()
    assert (np.diff(ladder, axis=0) >= 0).all()
    assert np.isfinite(found.lab).sum() == len(record.labs) - settings.train
    np.testing.assert_allclose(sum(found.weights.values()), 1.0)
