"""Each baseline against a solve that shares no code with it."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eig
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from support.slow_signals import rms, slow_problem, zscores
from tuyere.engine.models.baselines import LASSO, PCARVR, PLS, QSFR, AllInputsRVR
from tuyere.engine.models.registry import MODELS
from tuyere.engine.settings import Settings

X, Y = slow_problem(rows=150, inputs=6, noise=0.3)
Z = zscores(X)


def least_squares(features):
    return Y.mean() + features @ np.linalg.solve(features.T @ features, features.T @ Y)


@pytest.mark.parametrize("count", [1, 2, 4])
def test_pls_is_least_squares_in_the_krylov_space(count):
    krylov = [np.linalg.matrix_power(Z.T @ Z / 150, k) @ Z.T @ Y for k in range(count)]
    assert_allclose(PLS(count).fit(X, Y).predict(X), least_squares(Z @ np.transpose(krylov)))


def test_the_shared_cross_validation_equals_scikit_learns():
    held_out = [cross_val_predict(PLSRegression(k), X, Y, cv=KFold(5)) for k in range(1, 7)]
    assert_allclose(PLS().fit(X, Y).cv_errors_, [rms(each - Y) for each in held_out])


def test_qsfr_is_least_squares_on_the_dense_features():
    model, steps, target = QSFR(2).fit(X, Y), np.diff(Z, axis=0), zscores(Y)
    weight = (model.map_.kappa or 1 / 150) * np.outer(target, target) + np.eye(150)
    features = zscores(Z @ eig(Z.T @ weight @ Z, steps.T @ steps)[1].real)
    best = np.argsort(-abs(target @ features))[:2]
    assert_allclose(model.predict(X), least_squares(features[:, best]))


def test_lasso_minimises_its_penalised_error():
    model, target = LASSO().fit(X, Y), zscores(Y)
    both = np.column_stack([Z, -Z])  # a weight is the difference of two that are not negative

    def cost(weights):
        residual = both @ weights - target
        value = residual @ residual / 300 + model.alpha_ * weights.sum()
        return value, residual @ both / 150 + model.alpha_

    best = minimize(cost, np.zeros(12), jac=True, bounds=[(0, None)] * 12, tol=1e-14).x
    assert_allclose(model.predict(X), Y.mean() + Y.std() * both @ best, atol=0.01)


def test_pca_rvr_is_rvr_on_scikit_learns_components():
    model = PCARVR(3).fit(X, Y)
    steps = StandardScaler(), PCA(3), StandardScaler(), clone(model.regressor_)
    assert_allclose(model.predict(X), make_pipeline(*steps).fit(X, Y).predict(X))


def test_plain_rvr_takes_every_input():
    model = AllInputsRVR().fit(X, Y)
    assert_allclose(model.predict(X), clone(model.regressor_).fit(Z, Y).predict(Z))


@pytest.mark.parametrize("name", [name for name, model in MODELS.items() if model.build])
def test_every_listed_model_builds_and_learns(name):
    held = np.arange(150) % 5 == 0
    model = MODELS[name].build(Settings()).fit(X[~held], Y[~held])
    assert model.score(X[held], Y[held]) > 0.3


def test_builders_take_the_settings():
    settings = Settings(clusters=(3, 4), components=(2, 3), features=5)
    enlr = MODELS["enlr"].build(settings)
    assert (enlr.clusters, enlr.components) == ((3, 4), (2, 3))
    assert MODELS["qsfa-rvr"].build(settings).n_features == 5


def test_the_list_and_the_commands_options_load_no_numerical_library():
    code = "import sys, tuyere.engine.cli.compare; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
