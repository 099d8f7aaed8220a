"""The Gaussian process and its fitting, against scikit-learn and finite differences."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from sklearn.gaussian_process import GaussianProcessRegressor

from support.enlr_reference import kernel_logs, stock_gp, stock_kernel
from support.enlr_samples import smooth
from tuyere.engine.core.errors import InputError
from tuyere.engine.models.gp import GpKernel, GpPosterior, inverse_factors
from tuyere.engine.models.gp_evidence import (
    ValueAndDerivatives,
    fit_kernel,
    minimise,
    negative_log_likelihood,
)
from tuyere.engine.models.gpr import GPR, MOST_ROWS


def random_stack(seed, count=None):
    """Three processes with their own hyperparameters, inputs and targets."""
    rng = np.random.default_rng(seed)
    count, width = count or rng.integers(2, 150), rng.integers(1, 6)
    theta = rng.normal(-1, 1, (3, 4 + width))
    return theta, rng.normal(size=(3, count, width)), rng.normal(size=(3, count))


@pytest.mark.parametrize("seed", range(6))
def test_mean_variance_and_likelihood_match_scikit_learn(seed):
    theta, X, y = random_stack(seed)
    queries = np.random.default_rng(seed).normal(0, 2, (3, 130, X.shape[2]))
    mean, variance = GpPosterior.given(GpKernel.from_logs(theta), X, y).predict(queries)
    value = negative_log_likelihood(theta, X, y).value
    for m in range(3):
        peer = stock_gp(theta[m], X[m], y[m])
        peer_mean, peer_std = peer.predict(queries[m], return_std=True)
        np.testing.assert_allclose(mean[m], peer_mean, atol=1e-9)
        np.testing.assert_allclose(variance[m], peer_std**2, rtol=1e-9)
        assert value[m] == pytest.approx(-peer.log_marginal_likelihood_value_, rel=1e-10)


@pytest.mark.parametrize("seed", range(4))
def test_gradient_matches_finite_differences(seed):
    theta, X, y = random_stack(seed, 40)
    gradient = negative_log_likelihood(theta, X, y).gradient
    for at, nudge in enumerate(1e-5 * np.eye(theta.shape[1])):
        up, down = (negative_log_likelihood(theta + way, X, y).value for way in (nudge, -nudge))
        np.testing.assert_allclose(gradient[:, at], (up - down) / 2e-5, rtol=1e-5, atol=1e-6)


def test_curvature_is_the_average_information():
    theta, X, y = random_stack(0, 30)
    covariance = lambda logs: stock_gp(logs, X[0], y[0]).kernel_(X[0])  # noqa: E731
    alpha = np.linalg.solve(covariance(theta[0]), y[0])
    moves = approx_fprime(theta[0], lambda logs: covariance(logs) @ alpha, 1e-7)
    expected = 0.5 * moves.T @ np.linalg.solve(covariance(theta[0]), moves)
    found = negative_log_likelihood(theta, X, y).curvature[0]
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_learning_in_any_pieces_equals_learning_at_once(seed):
    theta, X, y = random_stack(seed, 200)
    kernel = GpKernel.from_logs(theta)
    cuts = [1, 64, *np.sort(np.random.default_rng(seed).integers(64, 200, 5)), 200]
    posterior = GpPosterior.given(kernel, X[:, :1], y[:, :1])
    for start, stop in pairwise(cuts):
        posterior = posterior.extended(X[:, start:stop], y[:, start:stop])
    whole = GpPosterior.given(kernel, X, y)
    np.testing.assert_allclose(posterior.predict(X + 0.3), whole.predict(X + 0.3), atol=1e-9)


def test_a_kernel_depends_neither_on_its_neighbours_nor_on_padding():
    X, y = smooth(60, 3)
    stack = np.stack([X * [1, 1, 0], X, X[::-1]])
    together = kernel_logs(fit_kernel(stack, np.tile(y, (3, 1))))
    alone = kernel_logs(fit_kernel(X[None, :, :2], y[None]))
    np.testing.assert_allclose(together[0, :6], alone[0], atol=1e-8)


def test_fitting_finds_the_noise_and_the_inputs_that_matter():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 3))
    y = np.sin(2 * X[:, 1]) + 0.2 * rng.normal(size=150)
    kernel = fit_kernel(X[None], y[None])
    assert kernel.noise[0, 0] == pytest.approx(0.04, rel=0.3)
    assert kernel.relevance[0, 1] > 20 * kernel.relevance[0, [0, 2]].max()


def test_priors_keep_a_tiny_set_from_claiming_certainty():
    for seed in range(20):
        X, y = np.split(np.random.default_rng(seed).normal(size=(1, 8, 7)), [6], axis=2)
        assert fit_kernel(X, y[:, :, 0] / y.std()).noise[0, 0] > 0.02


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(4))
def test_gpr_is_no_less_likely_than_scikit_learns(seed):
    X, y = smooth(100, 3, seed)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    model = GPR().fit(X, 5 + 2 * y)
    ours = stock_gp(kernel_logs(model.posterior_.kernel)[0], X, y)
    peer = GaussianProcessRegressor(stock_kernel(3)).fit(X, y)
    assert ours.log_marginal_likelihood_value_ > peer.log_marginal_likelihood_value_ - 0.01
    mean, std = ours.predict(X + 0.1, return_std=True)
    np.testing.assert_allclose(model.predict(X + 0.1, True), (5 + 2 * mean, 2 * std), atol=1e-7)


def test_gpr_refuses_more_samples_than_it_can_hold():
    with pytest.raises(InputError, match="at most 4,000 samples"):
        GPR().fit(*smooth(MOST_ROWS + 1, 2))


def test_a_query_on_a_training_point_keeps_the_noise():
    X = np.repeat(np.linspace(-2, 2, 10), 20)[None, :, None]
    kernel = GpKernel.from_logs(np.log([[1e2, 1e2, 1e2, 1e-4, 1.0]]))
    mean, variance = GpPosterior.given(kernel, X, np.sin(X[:, :, 0])).predict(X)
    np.testing.assert_allclose(mean, np.sin(X[:, :, 0]), atol=1e-5)
    np.testing.assert_allclose(variance, 1e-4 * (1 + 1 / 20), rtol=1e-3)


def test_inverse_factors_whiten_and_refuse_an_indefinite_matrix():
    half = np.random.default_rng(0).normal(size=(2, 6, 9))
    matrices = half @ half.mT
    expected = np.linalg.inv(np.linalg.cholesky(matrices))
    np.testing.assert_allclose(inverse_factors(matrices.copy().mT), expected, atol=1e-12)
    with pytest.raises(np.linalg.LinAlgError, match="add more noise"):
        inverse_factors(-matrices)


def test_newton_reaches_the_bounded_minima_that_scipy_does():
    rng = np.random.default_rng(0)
    A, b = rng.normal(size=(12, 9, 4)), rng.normal(0, 3, size=(12, 9))

    def objective(x, which):
        miss = np.matvec(A[which], x) - b[which]
        gradient = np.vecmat(np.tanh(miss), A[which])
        curvature = A[which].mT @ (A[which] / np.cosh(miss)[:, :, None] ** 2)
        return ValueAndDerivatives(np.log(np.cosh(miss)).sum(axis=1), gradient, curvature)

    found = minimise(objective, np.zeros((12, 4)), -np.ones(4), np.ones(4), 1e-12)
    assert (np.abs(found) == 1).any()
    for at, point in enumerate(found):
        value = lambda x, at=at: objective(x[None], [at]).value[0]  # noqa: E731
        peer = minimize(value, np.zeros(4), bounds=[(-1, 1)] * 4)
        assert value(point) == pytest.approx(peer.fun, abs=1e-4)
