"""Short histories with hundreds of tags, and what the engines are given."""

from dataclasses import replace

import numpy as np
import pytest

from support.toy import delayed, error, toy, wander, with_drifting, with_labs
from tuyere.engine import Settings, predict
from tuyere.engine.settings import TagRule

HALF = Settings(train=0.5)


@pytest.mark.parametrize("seed", [21, 22])
def test_three_hundred_drifting_tags_are_screened_out(seed):
    record = toy(seed, labs=150, noise=0.2)
    wide = predict(with_drifting(record, seed), HALF)
    assert error(wide) < 1.12 * error(predict(record, HALF))
    kept = [fit.name for fit in wide.tags if fit.weight > 0]
    assert {"T0", "T1", "T2"} <= set(kept) and len(kept) < 15


def test_a_hundred_tags_that_each_matter_a_little_are_all_kept():
    record = toy(25, labs=160, tags=100, effect=0.0)
    effect = (record.values[3::4] - 100) / 5 @ np.random.default_rng(25).normal(size=100) / 8
    found = predict(with_labs(record, value=record.labs.value + effect), HALF)
    assert all(fit.weight > 0 for fit in found.tags)
    assert error(found) < 0.7 * np.abs(np.diff(effect)).mean()


def test_twenty_results_are_enough_to_learn_strong_effects():
    errors = [error(predict(toy(seed, labs=40), HALF)) for seed in range(26, 31)]
    assert np.mean(errors) < 0.45  # holding the last result gives about 0.9


def test_a_tag_with_a_rule_is_never_screened_out():
    record = toy(23, labs=80)
    settings = Settings(rules=(TagRule("N5", weight=0.2),))
    fits = predict(with_drifting(record, 23, 100), settings).tags
    assert {fit.name: fit.weight for fit in fits}["N5"] == pytest.approx(0.2)


@pytest.mark.parametrize("model", ["enlr", "qsfa-rvr"])
def test_the_engines_follow_a_response_that_no_dead_time_and_lag_describe(model):
    """The quality first rises with the tag and then falls back, as under a controller."""
    record, rng = toy(24, labs=200, every=8), np.random.default_rng(24)
    tag = (record.values[:, 0] - 100) / 5
    quality = 10 + 2 * (tag - delayed(tag, 0, 4)) + 0.1 * wander(rng, len(tag), 200)
    results = quality[7::8] + 0.05 * rng.normal(size=200)
    found = predict(with_labs(record, value=results), replace(HALF, model=model))
    assert error(found) < 0.2 * np.abs(results - results.mean()).mean()
