"""RVR against fastrvm (C++) and sklearn-rvm, and QSFA-RVR with all its cross-validation."""

import time
import tracemalloc

import fastrvm
import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1
from sklearn_rvm import EMRVR

from support.enlr_reference import PAPER_INPUTS
from support.paths import PLANT_DATA
from support.slow_signals import rms, slow_problem, zscores
from tuyere.engine.models.qsfa_rvr import QSFARVR
from tuyere.engine.models.rvr import RVR

SHUFFLES = range(20, 26)
TESTED = 1000
MOST_FOR_SKLEARN_RVM = 500  # its time grows with the cube of the samples


def problems():
    yield "Friedman 1", *make_friedman1(3000, 5, noise=1, random_state=1)
    if PLANT_DATA.is_dir():
        furnace = pd.read_excel(PLANT_DATA / "blast_furnace_silicon.xlsx", engine="calamine")
        furnace = furnace.dropna()
        yield "Furnace", furnace[PAPER_INPUTS].to_numpy(), furnace["SI"].to_numpy()
        column = np.loadtxt(PLANT_DATA / "debutanizer.txt", skiprows=2)
        yield "Debutanizer", column[:, :-1], column[:, -1]


def time_and_error(model, X, y, train, test):
    start = time.process_time()
    model.fit(X[train], y[train])
    return time.process_time() - start, rms(model.predict(X[test]) - y[test])


def shuffled(model, X, y, size, seeds):
    """Mean time and mean test error."""
    orders = (np.random.default_rng(seed).permutation(len(y)) for seed in seeds)
    return np.mean(
        [time_and_error(model, X, y, o[:size], o[size:][:TESTED]) for o in orders], axis=0
    )


def against_peers():
    print("| RVR fit | Samples | Ours | Peer | Its time | Ratio | Our RMSE over its |")
    print("|---|---|---|---|---|---|---|")
    for name, X, y in problems():
        X, gamma = zscores(X), 1 / X.shape[1]
        for size in (120, 500, 2000):
            peers = {"fastrvm": (fastrvm.RVR(gamma=gamma, fit_intercept=True), SHUFFLES)}
            if size <= MOST_FOR_SKLEARN_RVM:
                peers["sklearn-rvm"] = EMRVR(gamma=gamma), SHUFFLES[: 1000 // size]
            for peer, (model, seeds) in peers.items():
                ours, theirs = (shuffled(each, X, y, size, seeds) for each in (RVR(gamma), model))
                print(
                    f"| {name} | {size:,} | {ours[0]:.3f} s | {peer} | {theirs[0]:.3f} s "
                    f"| {theirs[0] / ours[0]:.1f}x | {ours[1] / theirs[1]:.3f} |"
                )


def growth():
    print("| Fit and predict, simulated | Samples | Inputs | Time | Peak memory |")
    print("|---|---|---|---|---|")
    for name, model, history, tested, inputs in (
        ("QSFA-RVR, cross-validated", QSFARVR(), 119, 51, 9),
        ("QSFA-RVR, cross-validated", QSFARVR(), 1000, 400, 8),
        ("QSFA-RVR, 4 features set", QSFARVR(4), 1000, 400, 8),
        ("QSFA-RVR, cross-validated", QSFARVR(), 10_000, 4000, 8),
        ("RVR", RVR(0.125), 2000, 1000, 8),
        ("RVR", RVR(0.125), 20_000, 1000, 8),
        ("RVR, width cross-validated", RVR(), 9000, 1000, 50),
    ):
        X, y = slow_problem(history + tested, inputs, seed=20)
        X, start = zscores(X), time.process_time()
        model.fit(X[:history], y[:history]).predict(X[history:], return_std=True)
        seconds = time.process_time() - start
        tracemalloc.start()
        model.fit(X[:history], y[:history])
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        print(
            f"| {name} | {history:,} + {tested:,} | {inputs} | {seconds:.3f} s | {peak:.1f} MiB |"
        )


def main():
    against_peers()
    print()
    growth()


if __name__ == "__main__":
    main()
