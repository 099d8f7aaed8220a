"""Fuzzy c-means, against scikit-fuzzy."""

import numpy as np
import pytest
import skfuzzy
from scipy.spatial.distance import cdist, pdist

from support.enlr_samples import modes
from tuyere.engine.models.fcm import distinct_centres, fuzzy_centres, memberships, nearest


@pytest.mark.parametrize("fuzzifier", [1.3, 1.5, 2.0])
@pytest.mark.parametrize("count", [2, 3])
def test_centres_and_memberships_match_scikit_fuzzy(count, fuzzifier):
    X, _ = modes(200, seed=count)
    start = memberships(X, X[:count] + 0.1, fuzzifier)
    expected, shares = skfuzzy.cmeans(X.T, count, fuzzifier, 1e-12, 1000, init=start)[:2]
    centres = fuzzy_centres(X, X[:count] + 0.1, fuzzifier, tolerance=1e-12)
    np.testing.assert_allclose(centres, expected, atol=1e-8)
    np.testing.assert_allclose(memberships(X, centres, fuzzifier), shares, atol=1e-8)
    np.testing.assert_array_equal(nearest(X, centres), shares.argmax(axis=0))


def test_clustering_from_its_own_start_finds_the_same_centres():
    X, _ = modes(200)
    expected = skfuzzy.cmeans(X.T, 3, 1.5, 1e-9, 1000, seed=0)[0]
    assert cdist(expected, distinct_centres(X, 3, 1.5, 0)).min(axis=1).max() < 1e-2


@pytest.mark.parametrize("count", range(2, 7))
def test_centres_stay_apart_among_many_noisy_columns(count):
    X = np.random.default_rng(0).normal(size=(200, 60))
    assert pdist(skfuzzy.cmeans(X.T, count, 2.0, 1e-6, 1000, seed=0)[0]).max() < 0.01
    centres = distinct_centres(X, count, 2.0, 0)
    assert pdist(centres).min() > 0.7
    assert len(np.unique(nearest(X, centres))) == count


@pytest.mark.parametrize("seed", range(5))
def test_as_many_clusters_as_distinct_rows_gives_each_its_own(seed):
    rows = np.random.default_rng(seed).normal(size=(4, 2))
    centres = distinct_centres(np.repeat(rows, [50, 30, 2, 1], axis=0), 4, 1.5, seed)
    assert cdist(rows, centres).min(axis=1).max() < 0.01


def test_a_point_on_a_centre_belongs_to_it_alone():
    np.testing.assert_allclose(memberships(np.eye(3), np.eye(3), 1.5), np.eye(3), atol=1e-12)
