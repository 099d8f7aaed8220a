"""What ENLR, its baselines and the plain GPR must all do."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.utils.estimator_checks import parametrize_with_checks

from support.enlr_samples import awkward, modes
from tuyere.engine.models.enlr import ENLR
from tuyere.engine.models.gpr import GPR
from tuyere.engine.models.local import ICAJLSSVR, JGPR, JLSSVR

AWKWARD, QUICK = awkward(), ENLR((2, 3), quick=True)
every_model = pytest.mark.parametrize(
    "model",
    [ENLR(), QUICK, ENLR((2, 3), exact=True), GPR(), JGPR(), JLSSVR(), ICAJLSSVR()],
    ids=["enlr", "quick", "exact", "gpr", "jgpr", "jlssvr", "ica-jlssvr"],
)


@parametrize_with_checks([ENLR(), GPR(), JGPR(), JLSSVR(), ICAJLSSVR()])
def test_estimator_checks_pass_with_no_exemption(estimator, check):
    check(estimator)


@every_model
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_input_gives_a_sane_repeatable_answer(model, name):
    X, y = AWKWARD[name]
    queries = X[[0, -1]]
    mean, std = clone(model).fit(X, y).predict(queries, return_std=True)
    slack = 0.2 * np.ptp(y) + 1e-12 * abs(y[0])
    assert (mean >= y.min() - slack).all() and (mean <= y.max() + slack).all()
    assert (std > 0).all() and (std < 2 * (y.std() or y[0])).all()
    np.testing.assert_array_equal(clone(model).fit(X, y).predict(queries, True), (mean, std))


@every_model
def test_repeated_inputs_give_their_mean_and_scatter(model):
    rng = np.random.default_rng(0)
    X = np.tile(rng.normal(size=(5, 2)), (30, 1))
    y = np.tile([0.0, 3, -2, 1, 5], 30) + 0.3 * rng.normal(size=150)
    mean, std = clone(model).fit(X, y).predict(X[:5], return_std=True)
    np.testing.assert_allclose(mean, [0, 3, -2, 1, 5], atol=0.25)
    np.testing.assert_allclose(std, 0.3, rtol=0.4)


@every_model
@pytest.mark.filterwarnings("error")
def test_far_queries_stay_near_the_labs_seen(model):
    X, y = modes(150)
    queries = np.outer([30, -1e3, 1e12, -1e308], [1, -1, 0.5, 1])
    mean, std = clone(model).fit(X, y).predict(queries, return_std=True)
    assert (np.abs(mean - y.mean()) < 2 * np.ptp(y)).all()
    assert np.isfinite(std).all()


@every_model
def test_units_do_not_change_the_answer(model):
    X, y = modes(123)
    other = X * [1e3, 0.01, 7, 1] + [0, 5, -300, 1]
    mean, std = clone(model).fit(X[3:], y[3:]).predict(X[:3], return_std=True)
    found = clone(model).fit(other[3:], 40 * y[3:] + 9).predict(other[:3], return_std=True)
    np.testing.assert_allclose(found, (40 * mean + 9, 40 * std), atol=1e-4)
