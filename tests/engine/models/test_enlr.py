"""ENLR: its ensemble, its learning, and its agreement with the paper's steps."""

import copy
import pickle

import numpy as np
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression

from support.enlr_reference import furnace_samples, kernel_logs, paper_split, stock_enlr, stock_gp
from support.enlr_samples import modes, smooth
from support.slow_signals import rms
from tuyere.engine.core.errors import InputError
from tuyere.engine.core.progress import Cancelled
from tuyere.engine.models.enlr import ENLR, LEAST_CLUSTER, EnlrPredictions
from tuyere.engine.models.enlr_members import MOST_SAMPLES, recent_and_spread

X, y = modes(700, 5)
QUERIES, TRUTH = X[500:], y[500:]


def clusters_of(model):
    return [cluster for clusters in model.clusters_.values() for cluster in clusters]


@pytest.fixture(scope="module", params=[False, True], ids=["full", "quick"])
def model(request):
    return ENLR(quick=request.param).fit(X[:300], y[:300])


def test_it_follows_each_modes_law_with_a_band_that_holds(model):
    mean, std = model.predict(QUERIES, return_std=True)
    line = LinearRegression().fit(X[:300], y[:300]).predict(QUERIES)
    assert rms(mean - TRUTH) < 0.4 * rms(line - TRUTH)
    assert np.mean(np.abs(mean - TRUTH) < 1.96 * std) > 0.93
    assert np.median(std) < 0.3 * y.std()


def test_members_are_weighed_by_their_precision():
    members = EnlrPredictions(
        ((2, 2), (2, 3), (3, 2)), np.array([[1.0, 4, 9]]), np.array([[1.0, 2, 5]])
    )
    np.testing.assert_allclose(members.weights((2, 2), (2, 3)), [[2 / 3, 1 / 3, 0]])
    np.testing.assert_allclose(members.combine((2, 2), (2, 3)), [[2], [np.sqrt(4 / 3 + 2)]])
    np.testing.assert_allclose(members.weights((5, 9), (1, 2)), [[0, 0, 1]])


@pytest.mark.parametrize(("p", "d"), [(2, 2), (4, 3), (6, 5)])
def test_a_member_is_a_gp_on_its_similar_sets_components(p, d):
    model, query = ENLR((p, p)).fit(X[:300], y[:300]), X[7]
    similar = model.similar_set(query, p, d)
    rows = np.abs(similar.inputs[:, None] - X).sum(axis=2).argmin(axis=1)
    np.testing.assert_allclose(similar.inputs, X[rows], atol=1e-12)
    np.testing.assert_allclose(np.cov(similar.components.T, bias=True), np.eye(d), atol=1e-9)
    cluster = next(each for each in model.clusters_[p] if len(each.y) == len(rows))
    theta = kernel_logs(cluster.kernel)[d - 2, : 4 + d]
    level, spread = y[rows].mean(), y[rows].std()
    peer = stock_gp(theta, similar.components, (y[rows] - level) / spread)
    mean, std = peer.predict(similar.components[rows == 7], return_std=True)
    members = model.members([query])
    at = members.pairs.index((p, d))
    assert members.mean[0, at] == pytest.approx(level + spread * mean[0])
    assert members.variance[0, at] == pytest.approx((spread * std[0]) ** 2)


@pytest.mark.parametrize("ranges", [((3, 4), (3, 4)), ((6, 6), (2, 2)), ((2, 5), (5, 9))])
def test_narrowing_the_ranges_equals_a_fresh_fit(model, ranges):
    fresh = ENLR(*ranges, quick=model.quick).fit(X[:300], y[:300]).predict(QUERIES, True)
    np.testing.assert_allclose(model.members(QUERIES).combine(*ranges), fresh, atol=1e-9)


def test_an_answer_does_not_depend_on_its_batch(model):
    whole = model.predict(np.tile(QUERIES, (101, 1)), return_std=True)
    for at in (0, 97, 20_199):
        alone = model.predict(QUERIES[[at % 200]], return_std=True)
        np.testing.assert_allclose(np.ravel(alone), np.array(whole)[:, at], atol=1e-10)


def test_the_fit_has_the_same_bits_whatever_the_memory_layout(model):
    again = ENLR(quick=model.quick).fit(np.asfortranarray(X[:300]), np.repeat(y[:300], 2)[::2])
    np.testing.assert_array_equal(again.members(QUERIES).mean, model.members(QUERIES).mean)


def test_the_band_widens_away_from_the_data(model):
    _, std = model.predict(X[0] + np.outer([0, 10, 40], [1, -1, 1, 1, -1]), return_std=True)
    assert 2 * std[0] < std[1] < std[2]


@pytest.mark.parametrize("quick", [False, True])
def test_new_labs_improve_the_model_and_leave_snapshots_alone(quick):
    learner = ENLR(quick=quick).fit(X[:60], y[:60])
    snapshot, before = copy.copy(learner), learner.predict(QUERIES)
    for start in range(60, 500, 20):
        learner.partial_fit(X[start : start + 20], y[start : start + 20])
    np.testing.assert_array_equal(snapshot.predict(QUERIES), before)
    assert rms(learner.predict(QUERIES) - TRUTH) < 0.8 * rms(before - TRUTH)


def test_a_light_copy_is_small_and_answers_and_learns_alike(model):
    learner = copy.copy(model).partial_fit(X[300:320], y[300:320])
    light = learner.light()
    assert len(pickle.dumps(light)) < len(pickle.dumps(learner)) / 10
    np.testing.assert_allclose(
        light.predict(QUERIES, True), learner.predict(QUERIES, True), atol=1e-8
    )
    for each in (light, learner):
        each.partial_fit(X[320:330], y[320:330])
    np.testing.assert_allclose(light.predict(QUERIES), learner.predict(QUERIES), atol=1e-8)


def test_long_records_keep_recent_labs_and_a_spread_of_old_ones():
    inputs, labs = smooth(6000, 2)
    learner = ENLR((1, 2)).fit(inputs[:5000], labs[:5000])
    for start in range(5000, 6000, 25):
        learner.partial_fit(inputs[start : start + 25], labs[start : start + 25])
        assert max(len(cluster.y) for cluster in clusters_of(learner)) <= MOST_SAMPLES
    similar = learner.similar_set(inputs[0], 1, 2).inputs
    rows = np.abs(similar[:, None] - inputs).sum(axis=2).argmin(axis=1)
    np.testing.assert_array_equal(rows[-90:], np.arange(5910, 6000))
    assert (np.histogram(rows, 5, (0, 5000))[0] >= 8).all()


def test_thinning_is_ordered_and_ends_with_the_newest():
    for count in range(1, 40):
        for most in range(2, 12):
            rows = recent_and_spread(count, most)
            assert len(rows) == min(count, most)
            assert (np.diff(rows) > 0).all() and (rows[0], rows[-1]) == (0, count - 1)


@pytest.mark.parametrize("quick", [False, True])
def test_wild_labs_and_inputs_can_be_learned_without_failing(quick):
    inputs, _ = smooth(200, 3)
    learner = ENLR(quick=quick).fit(inputs, inputs.sum(axis=1))
    learner.partial_fit(np.repeat(inputs[:4] * 1e9, 10, axis=0), np.zeros(40))
    assert rms(learner.predict(inputs) - inputs.sum(axis=1)) < 2


def test_a_few_outliers_do_not_form_a_cluster_that_claims_certainty():
    inputs = np.vstack([X[:100], np.full((3, 5), 40.0)])
    fitted = ENLR().fit(inputs, np.append(y[:100], [1, 1, 1]))
    assert min(len(cluster.y) for cluster in clusters_of(fitted)) == LEAST_CLUSTER
    assert np.isclose(fitted.similar_set(inputs[-1], 6, 2).inputs[:, 0], 40).sum() == 3
    assert fitted.predict(inputs[-1:])[0] == pytest.approx(1, abs=0.1)


def test_ranges_are_clipped_to_the_data():
    assert ENLR().fit(X[:3, :1], y[:3]).members(X[:1, :1]).pairs == ((2, 1), (3, 1))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"clusters": (4, 2)}, "range of clusters"),
        ({"clusters": 3}, "range of clusters"),
        ({"components": (0, 2)}, "range of components"),
        ({"components": (1.5, 2)}, "range of components"),
        ({"fuzzifier": 1}, "above 1"),
        ({"clusters": (2, 10**9)}, "Narrow either range"),
    ],
)
def test_bad_settings_are_named(settings, words):
    with pytest.raises(InputError, match=words):
        ENLR(**settings).fit(X, y)


def test_progress_rises_and_a_cancelled_fit_leaves_no_model(model):
    shares = []

    def progress(done, doing):
        shares.append(done)
        if done > 0.9:
            raise Cancelled

    again = copy.copy(model)
    with pytest.raises(Cancelled):
        again.fit(X[:50], y[:50], progress)
    assert len(shares) > 20 and shares == sorted(shares)
    with pytest.raises(NotFittedError):
        again.predict(QUERIES)


def test_the_exact_form_is_close_to_the_fast_one():
    exact = ENLR(exact=True).fit(X[:200], y[:200])
    fast = ENLR().fit(X[:200], y[:200]).predict(QUERIES[:10])
    assert 0 < rms(exact.predict(QUERIES[:10]) - fast) < 0.05 * y.std()


def test_in_the_exact_form_the_query_joins_the_clustering():
    line = np.linspace(0, 1, 100)[:, None]
    fast, exact = (ENLR((2, 2), exact=form).fit(line, line[:, 0]) for form in (False, True))
    assert len(fast.similar_set([30.0], 2, 1).inputs) == 50
    assert len(exact.similar_set([30.0], 2, 1).inputs) == LEAST_CLUSTER
    exact.partial_fit([[0.9]] * 10, [0.9] * 10)
    assert len(exact.similar_set([0.9], 2, 1).inputs) > 55


def test_both_forms_agree_with_the_papers_steps_on_stock_libraries():
    ranges = (2, 3), (4, 5)
    stock = [stock_enlr(X[:150], y[:150], query, *ranges) for query in QUERIES[:6]]
    for exact in (False, True):
        ours = ENLR(*ranges, exact=exact).fit(X[:150], y[:150]).predict(QUERIES[:6])
        assert rms(ours - stock) < 0.1 * y.std()


def test_it_agrees_with_the_papers_steps_on_the_furnace(plant_data):
    inputs, labs = furnace_samples(plant_data)
    gaps = []
    for seed in range(6):
        history, known, queries, _ = paper_split(inputs, labs, seed)
        ours = ENLR().fit(history, known).predict(queries[:1])[0]
        gaps.append(ours - stock_enlr(history, known, queries[0]))
    assert rms(gaps) < 0.2 * labs.std()
