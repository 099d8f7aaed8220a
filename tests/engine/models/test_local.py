"""The just-in-time baselines, each against a plain solve of its own definition."""

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import StandardScaler

from support.enlr_reference import stock_gp
from support.enlr_samples import modes, smooth
from tuyere.engine.core.errors import InputError
from tuyere.engine.models.local import ICAJLSSVR, JGPR, JLSSVR
from tuyere.engine.models.lssvr import QUICK_SAMPLES

X, y = modes(124)
HISTORY, LABS, QUERIES = X[4:], y[4:], X[:4]


def similar_set(query, history=HISTORY, labs=LABS):
    """The z-scored similar set, its labs and the query."""
    scaler = StandardScaler().fit(history)
    scores, query = scaler.transform(history), scaler.transform([query])
    similarity = np.exp(-np.linalg.norm(scores - query, axis=1))
    rows = []
    for row in np.argsort(-similarity):
        if len(rows) < 20 or (similarity[rows].sum() < 0.8 * similarity.sum() and len(rows) < 100):
            rows.append(row)
    return scores[rows], labs[rows], query


def bordered_lssvr(gram, labs, cross, ridge):
    ones = np.ones((len(labs), 1))
    system = np.block([[np.zeros((1, 1)), ones.T], [ones, gram + ridge * np.eye(len(labs))]])
    return np.r_[1, cross] @ np.linalg.solve(system, np.r_[0, labs])


def brute_lssvr(inputs, labs, query, with_choice=False):
    """The least leave-one-out error over the grid, by really leaving each out, and its answer."""
    tried = []
    for gamma in np.array([1 / 32, 1 / 8, 1 / 2, 2]) / inputs.shape[1]:
        gram, cross = rbf_kernel(inputs, gamma=gamma), rbf_kernel(query, inputs, gamma=gamma)[0]
        for ridge in 10.0 ** np.arange(-3, 2):
            held = [
                bordered_lssvr(gram[rest][:, rest], labs[rest], gram[at, rest], ridge)
                for at, rest in enumerate(~np.eye(len(labs), dtype=bool))
            ]
            error = np.sqrt(np.mean((held - labs) ** 2))
            tried.append((error, bordered_lssvr(gram, labs, cross, ridge), gamma, ridge))
    return min(tried)[: 4 if with_choice else 2]


def test_jlssvr_matches_a_brute_force_search():
    mean, std = JLSSVR().fit(HISTORY, LABS).predict(QUERIES, return_std=True)
    expected = [brute_lssvr(*similar_set(query)) for query in QUERIES]
    np.testing.assert_allclose(np.column_stack([std, mean]), expected, atol=1e-7)


def test_ica_jlssvr_matches_a_brute_force_search_on_whitened_inputs():
    """A radial kernel cannot see a rotation, so principal components give the same answer."""
    mean, std = ICAJLSSVR().fit(HISTORY, LABS).predict(QUERIES, return_std=True)
    for at, query in enumerate(QUERIES):
        inputs, labs, point = similar_set(query)
        tried = []
        for size in (2, 4):
            pca = PCA(size).fit(inputs)
            spread = pca.transform(inputs).std(axis=0)
            white = pca.transform(np.vstack([inputs, point])) / spread
            tried.append(brute_lssvr(white[:-1], labs, white[-1:]))
        np.testing.assert_allclose((std[at], mean[at]), min(tried), atol=1e-7)


def test_jgpr_matches_scikit_learns_gp_under_the_same_priors():
    mean, std = JGPR().fit(HISTORY, LABS).predict(QUERIES, return_std=True)
    centre, width = np.log([0.05, 0.01, 0.5, 0.2, *[3 / 4] * 4]), np.r_[1.5, 2, 1, 1.5, [2.5] * 4]
    for at, query in enumerate(QUERIES):
        inputs, labs, point = similar_set(query)
        samples = inputs - inputs.mean(axis=0), (labs - labs.mean()) / labs.std()

        def cost(theta, samples=samples):
            fit = stock_gp(theta, *samples).log_marginal_likelihood_value_
            return 0.5 * (((theta - centre) / width) ** 2).sum() - fit

        peer = stock_gp(minimize(cost, centre, method="L-BFGS-B", tol=1e-6).x, *samples)
        centred, spread = peer.predict(point - inputs.mean(axis=0), return_std=True)
        assert mean[at] == pytest.approx(labs.mean() + labs.std() * centred[0], abs=0.15 * std[at])
        assert std[at] == pytest.approx(labs.std() * spread[0], rel=0.1)


def test_a_long_history_gives_the_hundred_nearest_samples():
    history, labs = smooth(1500, 3)
    inputs, near, point = similar_set(history[0] + 0.1, history, labs)
    assert len(near) == 100
    mean, std = JLSSVR().fit(history, labs).predict(history[:1] + 0.1, return_std=True)
    np.testing.assert_allclose((std[0], mean[0]), brute_lssvr(inputs, near, point), atol=1e-7)


@pytest.mark.parametrize("kind", [JGPR, JLSSVR, ICAJLSSVR])
@pytest.mark.parametrize("quick", [False, True])
def test_an_answer_does_not_depend_on_its_batch(kind, quick):
    model, queries = kind(quick=quick).fit(HISTORY, LABS), modes(270, seed=1)[0]
    together = model.predict(queries)
    for at in (0, 100, 269):
        assert model.predict(queries[[at]])[0] == pytest.approx(together[at], abs=1e-9)


def test_quick_jlssvr_is_tuned_on_the_nearest_samples_and_solved_on_all():
    history, labs = smooth(1500, 3)
    inputs, near, point = similar_set(history[0] + 0.1, history, labs)
    *_, gamma, ridge = brute_lssvr(inputs[:QUICK_SAMPLES], near[:QUICK_SAMPLES], point, True)
    gram, cross = rbf_kernel(inputs, gamma=gamma), rbf_kernel(point, inputs, gamma=gamma)[0]
    answer = JLSSVR(quick=True).fit(history, labs).predict(history[:1] + 0.1)
    assert answer[0] == pytest.approx(bordered_lssvr(gram, near, cross, ridge), abs=1e-7)


def test_quick_jgpr_answers_nearly_as_the_full_search_does():
    mean, std = JGPR().fit(HISTORY, LABS).predict(QUERIES, return_std=True)
    assert (abs(JGPR(quick=True).fit(HISTORY, LABS).predict(QUERIES) - mean) < std / 2).all()


def test_a_bad_share_is_named():
    with pytest.raises(InputError, match="share must be"):
        JGPR(share=80).fit(X, y)
