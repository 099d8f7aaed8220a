"""Small seeded problems for the slow-feature models and their baselines."""

import numpy as np
from scipy.signal import lfilter


def slow_problem(rows=170, inputs=9, seed=0, noise=0.05):
    """Mixtures of two slow signals and fast noise, in plant-like units. y bends with the slow."""
    random = np.random.default_rng(seed)
    slow = lfilter([0.436], [1, -0.9], random.normal(size=(rows, 2)), axis=0)
    sources = np.column_stack([slow, random.normal(size=(rows, inputs - 2))])
    X = sources @ random.normal(size=(inputs, inputs)) * np.logspace(-1, 2, inputs) + 500
    y = 10 + slow[:, 0] + 0.5 * slow[:, 0] ** 2 + 0.5 * slow[:, 1]
    return X, y + noise * random.normal(size=rows)


def zscores(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))
