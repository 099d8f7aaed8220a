import copy
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn.metrics.pairwise import rbf_kernel

from support.slow_signals import rms, slow_problem, zscores
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import silent
from tuyere.engine.models import rvr, rvr_evidence
from tuyere.engine.models.rbf import covering_rows, trial_errors
from tuyere.engine.models.rvr import RVR

GRID = np.linspace(-10, 10, 500)[:, None]


def sinc(x):
    return np.sinc(x[:, 0] / np.pi)


def noisy_sinc(seed, rows=100):
    x = np.linspace(-10, 10, rows)[:, None]
    return x, sinc(x) + np.random.default_rng(seed).normal(0, 0.1, rows)


def test_sinc_is_as_accurate_and_sparse_as_by_fastrvm():
    fastrvm = pytest.importorskip("fastrvm")  # it has no wheel for Windows
    ours = [RVR(1 / 9).fit(*noisy_sinc(seed)) for seed in range(20)]
    theirs = [fastrvm.RVR(gamma=1 / 9, fit_intercept=True).fit(*noisy_sinc(s)) for s in range(20)]

    def error(models):
        return np.mean([rms(model.predict(GRID) - sinc(GRID)) for model in models])

    def vectors(models):
        return np.mean([len(model.relevance_vectors_) for model in models])

    assert error(ours) < min(1.05 * error(theirs), 0.035)
    assert vectors(ours) < vectors(theirs) + 2
    assert np.mean([model.noise_**0.5 for model in ours]) == pytest.approx(0.1, rel=0.05)


def test_the_width_is_found_in_any_units_and_the_band_holds():
    x, y = noisy_sinc(0, rows=400)
    mean, std = RVR().fit(1e4 * x + 1e6, 1e-3 * y).predict(1e4 * GRID + 1e6, return_std=True)
    fresh = sinc(GRID) + np.random.default_rng(1).normal(0, 0.1, len(GRID))
    assert rms(1e3 * mean - sinc(GRID)) < 0.025
    assert 0.92 < np.mean(abs(1e-3 * fresh - mean) < 1.96 * std) < 0.98


def search_problem(seed):
    X, y = slow_problem(rows=60, inputs=3, seed=seed, noise=0.3)
    columns = zscores(rbf_kernel(zscores(X), gamma=0.7)) / np.sqrt(len(y))
    target = zscores(y)
    return (
        columns,
        target,
        rvr_evidence.GramMoments(columns.T @ columns, target @ columns, 60.0, 60),
    )


@pytest.mark.parametrize("seed", range(3))
def test_additions_made_together_equal_those_made_after_a_fresh_solve(seed):
    together, singly = (rvr_evidence._EvidenceSearch(search_problem(seed)[2], 0.01) for _ in "ab")
    together.add(8)
    assert all(singly.add(1) for _ in range(8))
    assert_array_equal(together.columns, singly.columns)
    assert_allclose(together.alpha, singly.alpha, rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_deletions_equal_a_fresh_solve(seed):
    search = rvr_evidence._EvidenceSearch(search_problem(seed)[2], 1e-4)
    search.add(20)
    search.noise = 0.3
    search.solve()
    search._delete_needless()
    fresh = copy.copy(search)
    fresh.solve()
    assert 0 < len(search.columns) < 19
    assert_allclose([search.mu, search.variance], [fresh.mu, fresh.variance], rtol=1e-6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("eager", [False, True])
def test_no_single_change_raises_the_dense_evidence(seed, eager):
    columns, target, moments = search_problem(seed)
    found = rvr_evidence.maximise_evidence(moments, eager, silent)
    prior = np.zeros(len(target))
    prior[found.columns] = 1 / found.alpha

    def dense(prior, noise):
        covariance = (columns * prior) @ columns.T + noise * np.eye(len(target)) + 1e4
        return multivariate_normal.logpdf(target, cov=covariance)

    peak = dense(prior, found.noise)
    assert max(dense(prior, found.noise * change) for change in (0.9, 1.1)) < peak
    for column in range(len(prior)):
        for variance in (0, prior[column] / 2 or 0.05, prior[column] * 2 or 1):
            moved = np.where(np.arange(len(prior)) == column, variance, prior)
            assert dense(moved, found.noise) < peak + 2 * rvr_evidence.TOLERANCE


@pytest.mark.parametrize("extra", [0, 30])
def test_mean_and_variance_are_the_dense_posterior(monkeypatch, extra):
    found, maximise = [], rvr.maximise_evidence
    monkeypatch.setattr(rvr, "maximise_evidence", lambda *a: found.append(maximise(*a)) or found[0])
    monkeypatch.setattr(rvr, "_CHUNK", 37)
    x, y = noisy_sinc(0)
    model = RVR(0.2).fit(x, y)
    kernel = rbf_kernel(x, model.relevance_vectors_, gamma=0.2)
    alpha = found[0].alpha * len(y) * kernel.var(axis=0) / y.var()
    if extra:
        more, shifted = noisy_sinc(1, extra)
        model.partial_fit(more, shifted + 1)
        x, y = np.vstack([x, more]), np.append(y, shifted + 1)

    def design(points):
        kernel = rbf_kernel(points, model.relevance_vectors_, gamma=0.2)
        return np.column_stack([np.ones(len(points)), kernel])

    sigma = np.linalg.inv(design(x).T @ design(x) / model.noise_ + np.diag([0, *alpha]))
    mean, std = model.predict(GRID, return_std=True)
    assert_allclose(mean, design(GRID) @ sigma @ design(x).T @ y / model.noise_, atol=1e-6)
    assert_allclose(std**2, model.noise_ + np.diag(design(GRID) @ sigma @ design(GRID).T), 1e-6)


def test_repeated_inputs_give_the_mean_and_scatter_of_their_outputs():
    x = np.repeat([[0.0], [1.0], [2.0]], 40, axis=0)
    y = np.repeat([1.0, 5.0, 2.0], 40) + np.tile([-0.2, 0.2], 60)
    mean, std = RVR(1.0).fit(x, y).predict([[0], [1], [2]], return_std=True)
    assert_allclose(mean, [1, 5, 2], atol=0.01)
    assert_allclose(std, 0.2, rtol=0.05)


@pytest.mark.parametrize("gamma", [1e-12, 1e-4, 1e3, 1e12])
def test_extreme_widths_do_no_worse_than_the_mean(gamma):
    x, y = noisy_sinc(0)
    mean, std = RVR(gamma).fit(x, y).predict(x, return_std=True)
    assert rms(mean - y) <= y.std() * (1 + 1e-9)
    assert (std > 0).all()


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.filterwarnings("error")
def test_nearly_collinear_columns_follow_a_bend_and_stay_stable(seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(random.choice([300, 3000]), random.integers(1, 5)))
    truth, noise = X[:, 0] + X[:, -1] ** 2, random.choice([0, 0.001, 0.05])
    y = truth + noise * random.normal(size=len(X))
    model = RVR(random.choice([0.01, 0.03, 0.1]), 250).fit(X, y)
    assert rms(model.predict(X) - truth) < 0.05 * truth.std()


def test_nine_thousand_rows_of_fifty_columns_fit_in_little_memory():
    random = np.random.default_rng(0)
    X = random.normal(size=(9500, 50))
    y = X[:, 0] + np.sin(X[:, 1]) + 0.1 * random.normal(size=9500)
    tracemalloc.start()
    model = RVR().fit(X[:9000], y[:9000])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert model.score(X[9000:], y[9000:]) > 0.9
    assert peak < 100e6


def test_candidates_cover_rare_conditions_and_skip_repeats():
    X = np.random.default_rng(0).normal(size=(500, 2))
    X[123] = 30
    assert 123 in covering_rows(X, 3)
    assert_array_equal(covering_rows(np.repeat([[0.0], [1.0]], 50, axis=0), 10), [0, 50])


def test_candidates_stop_once_every_row_is_near_one():
    X = 1e6 + np.random.default_rng(0).normal(size=(500, 2))
    chosen = covering_rows(X, 500, near=0.25)
    gaps = ((X[:, None] - X[chosen]) ** 2).sum(axis=2)
    assert gaps.min(axis=1).max() <= 0.25 < gaps[:, :-1].min(axis=1).max()
    assert len(covering_rows(X, 500, near=1e9, least=30)) == 30


def test_the_trial_model_ranks_widths_as_rvr_does():
    x, y = noisy_sinc(0, rows=300)
    held, widths = np.arange(300) % 3 == 0, np.array([1e-4, 0.1, 30.0])
    real = [
        ((RVR(g).fit(x[~held], y[~held]).predict(x[held]) - y[held]) ** 2).sum() for g in widths
    ]
    tried = trial_errors(x, y, held, widths)
    assert tried.argmin() == np.argmin(real) == 1
    assert tried[1] == pytest.approx(real[1], rel=0.1)


@pytest.mark.parametrize("gamma", [0, -1, np.nan, np.inf])
def test_a_bad_width_is_named(gamma):
    with pytest.raises(InputError, match="gamma"):
        RVR(gamma).fit(*noisy_sinc(0))
