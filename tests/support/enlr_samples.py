"""Simulated samples for ENLR and its baselines."""

import numpy as np


def modes(count, width=4, seed=0, noise=0.1):
    """Three operating modes with heavy-tailed inputs, and a different law in each."""
    rng = np.random.default_rng(seed)
    mode = rng.integers(3, size=count)
    local = rng.laplace(scale=0.6, size=(count, width))
    centres = 4 * np.cos(2.1 * np.arange(3)[:, None] + np.arange(width))
    a, b = local[:, 0], local[:, -1]
    y = np.choose(mode, [np.sin(1.5 * a) + 0.5 * b, 2 - a, np.tanh(a * b) - b])
    return local + centres[mode], y + noise * rng.normal(size=count)


def smooth(count, width, seed=0):
    """Standardised samples of a trend with a wave on it, and noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, width))
    y = np.sin(2 * X[:, 0]) + 0.5 * X[:, -1] + 0.3 * X[:, 0] * X[:, width // 2]
    y += 0.2 * rng.normal(size=count)
    return X, (y - y.mean()) / y.std()


def awkward():
    """Inputs that have broken other implementations of ICA, GPs and fuzzy c-means, by name."""
    rng = np.random.default_rng(0)
    X, y = modes(90)
    noisy = rng.normal(size=(60, 200))
    gaussian = rng.normal(size=(90, 4))
    return {
        "identical rows in a cluster": (np.vstack([X, np.full((40, 4), 9.0)]), np.resize(y, 130)),
        "a column constant in a cluster": (np.column_stack([X, X[:, 0] > 0]), y),
        "a constant column": (np.column_stack([X, np.full(90, 0.1)]), y),
        "only one distinct row": (np.ones((30, 3)), y[:30]),
        "gaussian sources": (gaussian, gaussian[:, 0]),
        "repeated inputs with different outputs": (np.tile(X[:10], (9, 1)), y),
        "repeated inputs without noise": (np.tile(X[:10], (9, 1)), np.tile(y[:10], 9)),
        "many noisy columns": (noisy, noisy[:, 0]),
        "a column that sums others": (np.column_stack([X, X[:, 0], X.sum(axis=1)]), y),
        "an unrelated target": (X, rng.normal(size=90)),
        "a constant target": (X, np.full(90, 2.5)),
        "two rows": (X[:2], y[:2]),
        "five rows of one input": (X[:5, :1], y[:5]),
        "a wild input": (np.vstack([X[1:], [1e12, 0, 0, 0]]), y),
        "extreme units": (X * [1e-30, 1, 1e30, 1e-3] + [0, 1e9, 0, 0], y * 1e-20),
    }
