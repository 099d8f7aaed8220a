import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eig

from support.slow_signals import slow_problem, zscores
from tuyere.engine.core.errors import InputError
from tuyere.engine.models.qsfa import QSFA, SFA


def dense_features(left, right, z):
    features = z @ eig(left, right)[1].real
    return features / features.std(axis=0)


def test_sfa_recovers_a_planted_slow_signal():
    random = np.random.default_rng(0)
    planted = np.sin(np.arange(1000) / 40)
    X = np.column_stack([planted, 5 * random.normal(size=(1000, 5))]) @ random.normal(size=(6, 6))
    assert max(abs(np.corrcoef(column, planted)[0, 1]) for column in X.T) < 0.3
    assert abs(np.corrcoef(SFA().fit_transform(X)[:, 0], planted)[0, 1]) > 0.999


def test_sfa_equals_a_dense_solve():
    X, _ = slow_problem()
    z, model = zscores(X), SFA().fit(X)
    steps = np.diff(z, axis=0)
    expected = dense_features(steps.T @ steps, z.T @ z, z)
    slowness = (np.diff(expected, axis=0) ** 2).mean(axis=0)
    assert_allclose(model.slowness_, np.sort(slowness))
    assert_allclose(abs(model.transform(X)), abs(expected[:, slowness.argsort()]), atol=1e-7)


@pytest.mark.parametrize("kappa", [None, 1.0, 0.05])
@pytest.mark.parametrize("seed", range(3))
def test_qsfa_equals_a_dense_solve_of_its_formula(kappa, seed):
    X, y = slow_problem(seed=seed)
    breaks = np.random.default_rng(seed).random(len(y)) < 0.05
    z, target = zscores(X), zscores(y)
    steps = np.array([z[i] - z[i - 1] for i in range(1, len(y)) if not breaks[i]])
    weight = (kappa or 1 / len(y)) * np.outer(target, target) + np.eye(len(y))
    expected = dense_features(z.T @ weight @ z, steps.T @ steps, z)
    correlation = target @ expected / len(y)
    expected = (expected * np.sign(correlation))[:, np.argsort(-abs(correlation))]

    model = QSFA(kappa).fit(X, y, breaks)
    assert_allclose(model.transform(X), expected, atol=1e-6)
    assert_allclose(model.correlation_, np.sort(abs(correlation))[::-1], atol=1e-8)
    assert_allclose(model.slowness_, (np.diff(expected, axis=0)[~breaks[1:]] ** 2).mean(axis=0))


def test_a_jump_across_a_break_does_not_count_as_speed():
    random = np.random.default_rng(1)
    level = np.repeat(random.normal(size=100), 2)
    X = np.column_stack([level, np.sin(np.arange(200) / 5)])
    assert abs(np.corrcoef(SFA().fit_transform(X)[:, 0], level)[0, 1]) < 0.3
    marked = SFA().fit_transform(X, breaks=np.arange(200) % 2 == 0)
    assert abs(np.corrcoef(marked[:, 0], level)[0, 1]) > 0.999


@pytest.mark.parametrize("kind", [SFA, QSFA])
def test_copied_summed_and_constant_columns_add_no_feature(kind):
    X, y = slow_problem(inputs=4)
    wider = np.column_stack([X, X[:, 0], X[:, 1] + X[:, 2], np.full(len(y), 0.1)])
    assert_allclose(abs(kind().fit_transform(wider, y)), abs(kind().fit_transform(X, y)), atol=1e-6)


@pytest.mark.parametrize("kind", [SFA, QSFA])
@pytest.mark.parametrize("constant_target", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_signs_survive_a_change_of_units_and_column_order(kind, constant_target, seed):
    X, y = slow_problem(inputs=5, seed=seed)
    X, y = np.column_stack([X, X[:, 0]]), np.ones(len(y)) if constant_target else y
    other = 7.3 * X[:, np.random.default_rng(seed).permutation(6)] - 40
    assert_allclose(kind().fit_transform(other, y), kind().fit_transform(X, y), atol=1e-6)


def test_bad_settings_are_named():
    X, y = slow_problem()
    with pytest.raises(InputError, match="kappa"):
        QSFA(-1).fit(X, y)
    with pytest.raises(InputError, match="170 rows"):
        QSFA().fit(X, y, breaks=[3, 40])
