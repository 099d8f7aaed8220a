"""Batched FastICA, against scikit-learn and planted sources."""

import numpy as np
import pytest
from sklearn.decomposition import FastICA

from tuyere.engine.models.ica import unmix


def mixed(seed, count=400):
    """Two heavy-tailed and two flat sources, and their mixture."""
    rng = np.random.default_rng(seed)
    sources = np.hstack([rng.laplace(size=(count, 2)), rng.uniform(-2, 2, (count, 2))])
    return sources, sources @ rng.normal(size=(4, 4)) + 3


def components(X, size):
    return unmix([X], [size], len(X))[0].components(X)[0]


def worst_match(a, b):
    return np.abs(np.corrcoef(a.T, b.T)[: a.shape[1], a.shape[1] :]).max(axis=1).min()


@pytest.mark.parametrize("seed", range(6))
def test_components_are_scikit_learns_and_the_planted_sources(seed):
    sources, X = mixed(seed)
    found = components(X, 4)
    assert worst_match(found, FastICA(4, random_state=0, tol=1e-8).fit_transform(X)) > 0.999
    assert worst_match(found, sources) > 0.95
    np.testing.assert_allclose(found.T @ found / len(X), np.eye(4), atol=1e-9)


def test_fewer_components_come_from_the_leading_principal_ones():
    sources, _ = mixed(0)
    X = sources * [3, 0.1, 3, 0.1] @ np.linalg.qr(np.random.default_rng(1).normal(size=(4, 4)))[0]
    assert worst_match(components(X, 2), FastICA(2, random_state=0).fit_transform(X)) > 0.999


def test_a_set_gets_the_same_bits_in_any_company():
    sets = [np.random.default_rng(count).normal(size=(count, 5)) for count in (30, 90, 55)]
    for points, together in zip(sets, unmix(sets, [2, 3, 5], 100), strict=True):
        alone = unmix([points], [3], 100)[0]
        np.testing.assert_array_equal(together.matrices[1, :, :3], alone.matrices[0])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(5))
def test_gaussian_sources_give_white_components_that_rounding_does_not_move(seed):
    X = np.random.default_rng(seed).normal(size=(150, 6))
    found = components(X, 6)
    np.testing.assert_allclose(found.T @ found / 150, np.eye(6), atol=1e-9)
    np.testing.assert_allclose(components(X * 1.7 + 0.3, 6), found, atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_constant_and_copied_columns_give_components_of_zeros():
    X = mixed(0)[1][:, :2]
    found = components(np.column_stack([X, X.sum(axis=1), np.full(len(X), 0.1)]), 4)
    np.testing.assert_allclose(found.T @ found / len(X), np.diag([1, 1, 0, 0]), atol=1e-9)
    assert not components(np.full((20, 3), 0.1), 2).any()
