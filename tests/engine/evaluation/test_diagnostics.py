import numpy as np
import pytest

from tuyere.engine import ENLR, QSFARVR
from tuyere.engine.evaluation.diagnostics import ensemble, normal_plot, slow_features, stacked

RNG = np.random.default_rng(0)
X = RNG.uniform(size=(120, 4)).cumsum(axis=0) % 7
Y = X[:, 0] - X[:, 1] + RNG.normal(0, 0.1, 120)


def test_gaussian_values_lie_on_the_reference_line_and_skewed_ones_do_not():
    gaussian = normal_plot(np.random.default_rng(1).normal(5, 2, 5000))
    assert (gaussian.intercept, gaussian.slope) == pytest.approx((5, 2), abs=0.1)
    assert gaussian.line[1] == pytest.approx(5 + 2 * gaussian.line[0], abs=0.4)
    assert gaussian.straightness > 0.999
    assert normal_plot(np.random.default_rng(1).exponential(size=5000)).straightness < 0.93


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[3.0], [3.0, 3.0, 3.0]])
def test_a_constant_has_a_flat_line_and_no_straightness(values):
    plot = normal_plot(np.array(values))
    assert plot.line[1].tolist() == [3, 3] and np.isnan(plot.straightness)


def test_the_grid_holds_the_weights_of_the_ranges_and_the_plots_the_similar_set():
    model, ranges = ENLR(clusters=(2, 4), components=(2, 4)).fit(X, Y), ((3, 4), (2, 3))
    found = ensemble(model, X[5], tuple("abcd"), ranges, pair=(2, 4))
    members = model.members(X[5:6])
    precision = dict(zip(members.pairs, 1 / members.variance[0], strict=True))
    expected = np.array([[precision[p, d] for d in (2, 3)] for p in (3, 4)])
    assert (found.clusters, found.components) == ((3, 4), (2, 3))
    assert found.weights == pytest.approx(expected / expected.sum())
    assert precision[found.pair] == expected.max()
    chosen = ensemble(model, X[5], tuple("abcd"), ranges, pair=(4, 3))
    similar = model.similar_set(X[5], 4, 3)
    assert chosen.names[3:5] == ("d", "Independent component 1") and len(chosen.plots) == 7
    assert np.array_equal(chosen.plots[1].values, np.sort(similar.inputs[:, 1]))
    assert np.array_equal(chosen.plots[6].values, np.sort(similar.components[:, 2]))


def test_each_slow_feature_keeps_its_shape_within_its_own_lane():
    model = QSFARVR(n_features=2).fit(X, Y)
    found = slow_features(model, np.arange(120.0), X)
    assert found.retained == 2 and found.cv_errors is None and len(found.lanes) == 4
    for k, (lane, feature) in enumerate(zip(found.lanes, model.qsfa_.transform(X).T, strict=True)):
        assert abs(lane + k + 1).max() < 0.5
        assert np.corrcoef(lane, feature)[0, 1] == pytest.approx(1)


def test_layers_stand_on_each_other():
    layers = stacked({"a": np.array([0.25, 1.0]), "b": np.array([0.75, 0.0])}, slice(None))
    assert np.array(list(layers.values())).tolist() == [
        [[0, 0], [25, 100]],
        [[25, 100], [100, 100]],
    ]
