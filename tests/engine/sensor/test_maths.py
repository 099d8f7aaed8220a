"""Each fast path of the sensor against the slow, obvious one."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.stats import t as student

from tuyere.engine.sensor import recent_rows
from tuyere.engine.sensor.combine import blend
from tuyere.engine.sensor.gp.hyperparameters import FREEDOM, Deviations, HyperparameterFit
from tuyere.engine.sensor.gp.kernel import LOST_MEMORY, SHIFT_VARIANCE, GpPoints
from tuyere.engine.sensor.gp.posterior import DynamicPosterior
from tuyere.engine.sensor.recent_rows import RecentRowBuffer
from tuyere.engine.sensor.tags.activity import QuietSpells, hold
from tuyere.engine.sensor.tags.filters import FilterCascade


def problem(seed, count=30, stretch=30):
    rng = np.random.default_rng(seed)
    time = np.cumsum(rng.exponential(size=count))
    points = GpPoints(
        rng.normal(size=(count, 6)),
        time,
        np.arange(count) // 20 * 1.0,
        0.4 * (np.arange(count) % 30 > 22),
        np.zeros(count),
    )
    values = np.exp(points.features[:, 0] / 2 + rng.normal(size=count) / 5)
    evidence = HyperparameterFit(points, values, np.array([0.7, 0.3]), stretch)
    deviations = Deviations(rng.normal(size=(2, 3, 4)) / 2, rng.normal(size=9) / 2)
    return points, values, evidence, deviations


def dense(kernel, points):
    size, quick, short, slow, long, swell, smooth, _, _ = kernel.sizes
    rows = list(zip(points.features, points.time, points.shifts, points.unseen, strict=True))

    def covariance(x, t, n, a, y, u, m, b):
        r, s = np.sqrt(3 * kernel.matern @ (x - y) ** 2), abs(t - u) / smooth
        tags = kernel.linear @ (x * y) + size * (1 + r) * np.exp(-r)
        time = quick * np.exp(-abs(t - u) / short) + slow * np.exp(-abs(t - u) / long)
        time += a * b * np.exp(-abs(t - u) / LOST_MEMORY)
        return (
            1 + tags + time + swell * (1 + s + s * s / 3) * np.exp(-s) + SHIFT_VARIANCE * min(n, m)
        )

    return np.array([[covariance(*a, *b) for b in rows] for a in rows]) + kernel.noise * np.eye(
        len(rows)
    )


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("stretch", [30, 15])
def test_the_evidence_scores_each_result_by_the_earlier_ones(seed, stretch):
    points, values, evidence, deviations = problem(seed, stretch=stretch)
    kernel, warp = evidence.decode(deviations)
    vector = np.r_[deviations.relevance.ravel(), deviations.sizes]
    slope = (warp.forward(values + 1e-6) - warp.forward(values - 1e-6)) / 2e-6
    expected = vector @ vector / 2 - np.log(slope).sum() + 30 * student(FREEDOM).logpdf(0)
    full, warped = dense(kernel, points), warp.forward(values)
    for at in range(30):
        earlier = slice(at - at % stretch, at)
        gain = np.linalg.solve(full[earlier, earlier], full[earlier, at])
        scale = np.sqrt(full[at, at] - gain @ full[earlier, at])
        expected -= student(FREEDOM, gain @ warped[earlier], scale).logpdf(warped[at])
    value, gradient = evidence(vector)
    assert value == pytest.approx(expected, abs=1e-6)
    numeric = approx_fprime(vector, lambda at: evidence(at)[0], 1e-7)
    np.testing.assert_allclose(gradient, numeric, atol=1e-3)
    np.testing.assert_allclose(warp.back(warp.forward(values)), values)


@pytest.mark.parametrize("seed", range(3))
def test_adding_results_one_by_one_equals_a_dense_solve(seed):
    points, values, evidence, deviations = problem(seed)
    kernel, _ = evidence.decode(deviations)
    posterior = DynamicPosterior(kernel, points[:10], values[:10], room=15)
    for at in range(10, 25):
        posterior.add(points[at : at + 1], values[at])
    full = dense(kernel, points)
    gain = np.linalg.solve(full[:25, :25], full[:25, 25:]).T
    mean, deviation = posterior.predict(points[25:])
    np.testing.assert_allclose(mean, gain @ values[:25])
    np.testing.assert_allclose(deviation**2, np.diag(full[25:, 25:] - gain @ full[:25, 25:]))

    query = points[25:]
    other = query.features.copy()
    other[:, 3:] = 0.5
    moved = posterior.predict(GpPoints(other, query.time, query.shifts, query.unseen, query.given))[
        0
    ]
    nudges = 1e-6 * np.eye(6)
    nudged = [posterior.mean(replace(query, features=query.features + by)) for by in nudges]
    slopes = (np.array(nudged) - mean).mean(axis=1) / 1e-6
    np.testing.assert_allclose(posterior.slopes(query.features), slopes, atol=1e-5)
    known = np.maximum(np.arange(25) - 2, 0)
    foreseen = [
        full[i, :k] @ np.linalg.solve(full[:k, :k], values[:k]) for i, k in enumerate(known)
    ]
    np.testing.assert_allclose(posterior.foreseen(known), foreseen, atol=1e-9)
    effects = posterior.effects(query.features, np.full((5, 6), 0.5), tags=2)
    np.testing.assert_allclose(effects[:, 1], mean - moved, atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_the_cascade_equals_a_loop_and_is_the_same_to_the_bit_in_pieces(seed):
    rng = np.random.default_rng(seed)
    time, values = np.cumsum(rng.choice([0, 1, 1, 7.5], 60)), rng.normal(size=(60, 3))
    constants = np.array([1.0, 2.0, 9.0])
    expected = np.repeat(values[:, :, None], 4, axis=2)
    for row in range(1, 60):
        for stage, constant in enumerate(constants, 1):
            before = expected[row - 1, :, stage]
            share = 1 - np.exp((time[row - 1] - time[row]) / constant)
            expected[row, :, stage] = before + share * (expected[row, :, stage - 1] - before)
    whole = FilterCascade(constants).run(time, values)
    np.testing.assert_allclose(whole, expected, atol=1e-12)
    cascade = FilterCascade(constants)
    pieces = np.split(np.arange(60), np.unique(rng.integers(1, 60, 25)))
    np.testing.assert_array_equal(
        np.vstack([cascade.run(time[p], values[p]) for p in pieces]), whole
    )


def test_hold_keeps_the_last_fresh_value():
    values = np.arange(8.0).reshape(4, 2)
    fresh = np.array([[0, 1], [1, 0], [0, 0], [1, 1]], dtype=bool)
    assert hold(values, fresh, np.array([-1.0, -2.0])).tolist() == [[-1, 1], [2, 1], [2, 1], [6, 7]]


@pytest.mark.parametrize("seed", range(3))
def test_shortcuts_for_healthy_rows_equal_the_whole_sum(seed):
    rng, time = np.random.default_rng(seed), np.arange(80.0)
    event, counted = rng.random((80, 3)) < 0.9, rng.random(80) < 0.8
    values = ~event * (time[:, None] > 20) * 1.0
    whole, spells, filters = QuietSpells(3), QuietSpells(3), FilterCascade(np.array([4.0]))
    rows = [slice(at, at + 1) for at in range(80)]
    by_row = np.hstack([spells.run(time[row], event[row], counted[row]) for row in rows])
    np.testing.assert_array_equal(by_row, whole.run(time, event, counted))
    np.testing.assert_array_equal(spells.counts, whole.counts)
    stages = np.vstack([filters.run(time[row], values[row]) for row in rows])
    np.testing.assert_array_equal(stages, FilterCascade(np.array([4.0])).run(time, values))


def test_the_buffer_keeps_its_span_and_little_more(monkeypatch):
    monkeypatch.setattr(recent_rows, "_BLOCK_BYTES", 100)
    buffer = RecentRowBuffer(span=10)
    for first in range(0, 3000, 3):
        time = first + np.arange(3.0)
        buffer.append(time, time[:, None] * 2)
        wanted = max(first - 10.5, 0)
        assert buffer.at(wanted)[1] == 2 * np.floor(wanted)
    assert buffer.at(2900) is None
    assert buffer.exactly(2998.5) is None


def test_the_blend_finds_the_best_convex_weights(monkeypatch):
    monkeypatch.setattr(blend, "MEMORY", 1.0)
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(3000, 3)) * [1, 2, 0.3]
    errors[:, 2] += 1.5 * errors[:, 0]
    learner = blend.Blend(np.ones(3), 1.0)
    for row in errors:
        learner._learn(row)
    best = minimize(
        lambda w: np.abs(errors @ w).mean(),
        np.ones(3) / 3,
        bounds=[(0, 1)] * 3,
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
    )
    np.testing.assert_allclose(learner._weights, best.x, atol=0.02)
