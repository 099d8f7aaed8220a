"""What plants use today, each run causally: a prediction for every lab result after the history."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

LAGS = (0, 1, 2, 4, 8, 12)


@dataclass
class Case:
    """Per lab result: its value, its tags now and lagged, and how many results were known."""

    y: np.ndarray
    tags: np.ndarray
    lagged: np.ndarray
    known: np.ndarray
    history: int

    @staticmethod
    def of(record, history):
        labs = record.labs
        filled = pd.DataFrame(record.values).ffill().bfill().to_numpy()
        rows = record.time.searchsorted(labs.drawn, "right") - 1
        lagged = np.hstack([filled[np.maximum(rows - lag, 0)] for lag in LAGS])
        known = np.minimum(
            labs.arrived.searchsorted(labs.drawn, "right"), labs.drawn.searchsorted(labs.drawn)
        )
        return Case(labs.value, filled[rows], lagged, np.maximum(known, 1), history)

    @property
    def trained(self):
        return self.known[self.history]


def last_lab(case):
    return case.y[case.known - 1]


def screened_last_lab(case):
    """Passes over a result seven times off the last kept one, unless it repeats the one before."""
    kept = case.y.copy()
    for i in range(1, len(kept)):
        far = not kept[i - 1] / 7 <= case.y[i] <= kept[i - 1] * 7
        if far and not case.y[i - 1] / 2 <= case.y[i] <= case.y[i - 1] * 2:
            kept[i] = kept[i - 1]
    return kept[case.known - 1]


def with_bias(case, static):
    """The filtered lab correction, its gain tuned on the history."""
    errors = pd.Series(case.y - static)
    tried = [
        static + errors.ewm(alpha=gain, adjust=False).mean().to_numpy()[case.known - 1]
        for gain in (0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 1.0)
    ]
    return min(tried, key=lambda estimate: np.abs(estimate - case.y)[: case.trained].mean())


def pls(case, inputs):
    most = min(inputs.shape[1], 10, case.trained // 2)
    search = GridSearchCV(
        PLSRegression(), {"n_components": range(1, most + 1)}, scoring="neg_mean_squared_error"
    )
    search.fit(inputs[: case.trained], case.y[: case.trained])
    return with_bias(case, search.predict(inputs).ravel())


def gaussian_process(case):
    kernel = ConstantKernel() * RBF(np.sqrt(case.tags.shape[1])) + WhiteKernel(0.3)
    model = make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True))
    latest = slice(max(case.trained - 700, 0), case.trained)
    return with_bias(case, model.fit(case.tags[latest], case.y[latest]).predict(case.tags))


def lightgbm(case):
    """Lagged tags and the last three results; least absolute error; refitted every 100 results."""
    from lightgbm import LGBMRegressor

    results = case.y[np.maximum(case.known[:, None] - np.arange(1, 4), 0)]
    inputs = np.hstack([case.lagged, results])
    estimate = last_lab(case).copy()
    for first in range(case.history, len(case.y), 100):
        known = case.known[first]
        model = LGBMRegressor(objective="l1", learning_rate=0.05, n_jobs=1, verbose=-1)
        model.fit(inputs[:known], case.y[:known])
        estimate[first : first + 100] = model.predict(inputs[first : first + 100])
    return estimate


PEERS = {
    "Last lab": last_lab,
    "Screened last lab": screened_last_lab,
    "Smoothed labs": lambda case: with_bias(case, np.zeros(len(case.y))),
    "PLS + bias": lambda case: pls(case, case.tags),
    "Lagged PLS + bias": lambda case: pls(case, case.lagged),
    "scikit-learn GP + bias": gaussian_process,
    "LightGBM": lightgbm,
}


def half_widths(case, estimate):
    """A peer's 95% band: that quantile of its own last 300 known errors."""
    errors = pd.Series(np.abs(estimate - case.y))
    return errors.rolling(300, min_periods=1).quantile(0.95, "higher").to_numpy()[case.known - 1]
