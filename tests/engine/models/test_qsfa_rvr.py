import copy

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.utils.estimator_checks import parametrize_with_checks

from support.slow_signals import rms, slow_problem, zscores
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Cancelled
from tuyere.engine.models.baselines import LASSO, PCARVR, PLS, QSFR, AllInputsRVR
from tuyere.engine.models.qsfa import QSFA, SFA
from tuyere.engine.models.qsfa_rvr import QSFARVR
from tuyere.engine.models.rvr import RVR

REGRESSORS = [RVR, QSFARVR, AllInputsRVR, PCARVR, QSFR, PLS, LASSO]
every_regressor = pytest.mark.parametrize("kind", REGRESSORS)


@parametrize_with_checks([kind() for kind in (SFA, QSFA, *REGRESSORS)])
def test_estimator_checks_pass_with_no_exemption(estimator, check):
    check(estimator)


def test_a_bent_function_of_slow_signals_is_learned_better_than_by_the_baselines():
    errors = {QSFARVR: [], QSFR: [], PCARVR: []}
    for seed in range(5):
        X, y = slow_problem(rows=400, seed=seed)
        for kind, found in errors.items():
            found.append(rms(kind().fit(X[:300], y[:300]).predict(X[300:]) - y[300:]))
    assert np.mean(errors[QSFARVR]) < 0.5 * min(np.mean(errors[QSFR]), np.mean(errors[PCARVR]))


@pytest.mark.parametrize("seed", range(4))
def test_setting_the_chosen_count_gives_the_cross_validated_model(seed):
    X, y = slow_problem(seed=seed, noise=0.3)
    chosen = QSFARVR().fit(X, y)
    given = QSFARVR(chosen.n_features_).fit(X, y)
    assert_array_equal(given.predict(X, return_std=True), chosen.predict(X, return_std=True))
    assert given.cv_errors_ is None
    assert len(chosen.cv_errors_) == 9
    assert chosen.cv_errors_[chosen.n_features_ - 1] <= 1.01 * chosen.cv_errors_.min()


def test_drift_is_not_taken_for_a_bend():
    X, y = slow_problem(rows=300)
    drift = np.random.default_rng(0).normal(size=300).cumsum()
    assert QSFARVR().fit(X, y).regressor_.eager
    assert not QSFARVR().fit(X, zscores(X[:, 0]) + drift).regressor_.eager


def test_the_count_is_clipped_to_what_exists():
    X, y = slow_problem(inputs=3)
    assert QSFARVR(50).fit(np.column_stack([X, X]), y).n_features_ == 3
    with pytest.raises(InputError, match="At least one"):
        QSFARVR(0).fit(X, y)


def test_kappa_is_one_over_n_on_a_tie_and_otherwise_the_better():
    X, y = slow_problem()
    assert QSFARVR().fit(X[:, :1], y).qsfa_.kappa is None
    chosen = []
    for count in range(1, 10):
        graded, peaked = (QSFARVR(kappa=k).fit(X, y).cv_errors_[count - 1] for k in (1 / 136, 1.0))
        chosen.append(QSFARVR(count).fit(X, y).qsfa_.kappa)
        assert chosen[-1] == (1 if graded > 1.01 * peaked else None)  # folds learn from 136 rows
    assert set(chosen) == {None, 1}
    assert QSFARVR(kappa=0.3).fit(X, y).qsfa_.kappa == 0.3


def test_cross_validation_does_not_see_the_rows_that_it_scores():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(100, 60)), random.normal(size=100)
    assert QSFARVR(kappa=1.0).fit(X, y).cv_errors_.min() > y.std()


def test_partial_fit_follows_new_labs_and_spares_a_snapshot():
    X, y = slow_problem(rows=400)
    model = QSFARVR().fit(X[:200], y[:200])
    snapshot, before = copy.copy(model), model.predict(X, return_std=True)
    whole = copy.copy(model).partial_fit(X[200:], y[200:] + 1)
    model.partial_fit(X[200:201], y[200:201] + 1).partial_fit(X[201:], y[201:] + 1)
    assert_array_equal(snapshot.predict(X, return_std=True), before)
    assert_allclose(model.predict(X, return_std=True), whole.predict(X, return_std=True))
    assert (model.predict(X) - before[0]).mean() == pytest.approx(0.5, abs=0.1)


def test_progress_rises_and_can_cancel():
    shares = []
    QSFARVR().fit(*slow_problem(), progress=lambda done, doing: shares.append(done))
    assert len(shares) > 45
    assert shares == sorted(shares)
    assert shares[-1] <= 1

    def cancel(done, doing):
        raise Cancelled

    with pytest.raises(Cancelled):
        QSFARVR().fit(*slow_problem(), progress=cancel)


@pytest.mark.filterwarnings("error")
def test_nine_thousand_rows_of_fifty_columns():
    X, y = slow_problem(rows=9500, inputs=50)
    assert QSFARVR().fit(X[:9000], y[:9000]).score(X[9000:], y[9000:]) > 0.98


def awkward():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(60, 4)), random.normal(5, size=60)
    return {
        "two rows": (X[:2], y[:2]),
        "three rows": (X[:3], y[:3]),
        "identical rows": (np.tile(X[0], (60, 1)), y),
        "constant column": (np.column_stack([X, np.full(60, 0.1)]), y),
        "a column that moves once": (np.column_stack([X, np.arange(60) > 55]), y),
        "repeated inputs": (np.tile(X[:6], (10, 1)), y),
        "copied and summed columns": (np.column_stack([X, X[:, 0], X.sum(axis=1)]), y),
        "many noisy columns": (random.normal(size=(60, 200)), y),
        "constant target": (X, np.full(60, 0.3)),
        "no noise": (X, X[:, 0]),
        "huge and tiny units": (X * [1e12, 1e-12, 1, 1], y * 1e-9),
    }


@every_regressor
@pytest.mark.parametrize("case", awkward())
@pytest.mark.filterwarnings("error")
def test_awkward_inputs_give_repeatable_answers_within_the_results(kind, case):
    X, y = awkward()[case]
    model = kind().fit(X, y)
    mean = model.predict(X)
    assert_array_equal(kind().fit(X, y).predict(X), mean)
    assert rms(mean - y) <= y.std() * (1 + 1e-6) + 1e-15
    if kind in (RVR, QSFARVR):
        std = model.predict(X, return_std=True)[1]
        assert ((std > 0) & (std < 3 * y.std() + 1e-2)).all()


@every_regressor
def test_an_unrelated_target_gives_about_its_mean(kind):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(600, 5)), random.normal(5, size=600)
    assert rms(kind().fit(X[:300], y[:300]).predict(X[300:]) - 5) < 0.35
