"""The ENLR paper's steps on stock libraries, and its protocol's samples."""

import warnings

import numpy as np
import pandas as pd
import skfuzzy
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, WhiteKernel
from sklearn.preprocessing import StandardScaler

PAPER_INPUTS = [
    "Hot blast temperature",
    "Cold blast flow",
    "Blast furnace permeability index",
    "Top gas pressure",
    "Top temperature",
    "Coal injection set value",
    "Oxygen enrichment rate",
]


def furnace_samples(plant_data):
    """The first 340 furnace samples left once 3-sigma outliers are dropped."""
    table = pd.read_csv(plant_data / "cases" / "furnace.csv")[[*PAPER_INPUTS, "lab"]].dropna()
    usual = ((table - table.mean()).abs() <= 3 * table.std()).all(axis=1)
    values = table[usual].to_numpy()[:340]
    return values[:, :-1], values[:, -1]


def paper_split(X, y, seed):
    """230 samples of history and 110 to test, as (X, y, queries, truth)."""
    order = np.random.default_rng(seed).permutation(len(y))
    history, test = np.sort(order[:230]), order[230:]
    return X[history], y[history], X[test], y[test]


def stock_kernel(width):
    """The paper's kernel from scikit-learn's parts, at their defaults."""
    return (
        ConstantKernel()
        + ConstantKernel() * DotProduct(0.0, "fixed")
        + ConstantKernel() * RBF(np.ones(width))
        + WhiteKernel()
    )


def stock_enlr(X, y, query, clusters=(2, 6), components=(2, 7), seed=0):
    """One query's mean, with the query joining the clustering and every member fitted for it."""
    points = StandardScaler().fit(X).transform(np.vstack([X, query]))
    means, variances = [], []
    for p in range(clusters[0], clusters[1] + 1):
        labels = skfuzzy.cmeans(points.T, p, 1.5, 1e-3, 1000, seed=seed)[1].argmax(axis=0)
        similar = np.flatnonzero(labels[:-1] == labels[-1])
        for d in range(components[0], components[1] + 1):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", ConvergenceWarning)
                ica = FastICA(d, random_state=seed).fit(points[similar])
                gp = GaussianProcessRegressor(stock_kernel(d), normalize_y=True)
                gp.fit(ica.transform(points[similar]), y[similar])
            mean, std = gp.predict(ica.transform(points[-1:]), return_std=True)
            means.append(mean[0])
            variances.append(std[0] ** 2)
    return np.average(means, weights=1 / np.array(variances))


def stock_gp(theta, X, y):
    """scikit-learn's GP with the kernel fixed at log(a0, a1, v0, b, w...)."""
    a0, a1, v0, b, *w = theta
    lengths = -0.5 * (np.array(w) + np.log(2))
    kernel = stock_kernel(len(w)).clone_with_theta(np.r_[a0, a1, v0, lengths, b])
    return GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(X, y)


def kernel_logs(kernel):
    """A row of log(a0, a1, v0, b, w...) for each process of one of our kernels."""
    parts = kernel.offset, kernel.slope, kernel.signal, kernel.noise, kernel.relevance
    return np.log(np.hstack(parts))
