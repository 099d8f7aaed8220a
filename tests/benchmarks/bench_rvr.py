"""RVR against fastrvm (C++) and sklearn-rvm, and QSFA-RVR with all its cross-validation.

Arguments of 120, 500 or 2000 run only the comparison at those sizes.
"""

import sys
import time
import tracemalloc

import fastrvm
import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1, make_friedman2, make_friedman3
from sklearn_rvm import EMRVR

from support.enlr_reference import PAPER_INPUTS
from support.paths import PLANT_DATA
from support.slow_signals import rms, slow_problem, zscores
from tuyere.engine.models.qsfa_rvr import QSFARVR
from tuyere.engine.models.rvr import RVR

SHUFFLES = {120: range(20, 30), 500: range(20, 26), 2000: range(20, 22)}
TESTED = 1000
MOST_FOR_SKLEARN_RVM = 120  # its time grows with the cube of the samples


def problems():
    """A name, the inputs, the target and gamma."""
    X, y = make_friedman1(3000, 5, noise=1, random_state=1)
    yield "Friedman 1", zscores(X), y, 0.2
    X, y = make_friedman1(3000, 15, noise=2, random_state=2)
    yield "Friedman 1, 10 idle inputs, wide kernel", zscores(X), y, 0.01
    X, y = make_friedman2(3000, noise=30, random_state=3)
    yield "Friedman 2", zscores(X), y, 0.1
    X, y = make_friedman3(3000, noise=0.3, random_state=4)
    yield "Friedman 3, noisy, narrow kernel", zscores(X), y, 0.5
    if PLANT_DATA.is_dir():
        furnace = pd.read_excel(PLANT_DATA / "blast_furnace_silicon.xlsx", engine="calamine")
        furnace = furnace.dropna()
        yield "Furnace", zscores(furnace[PAPER_INPUTS].to_numpy()), furnace["SI"].to_numpy(), 1 / 7
        column = np.loadtxt(PLANT_DATA / "debutanizer.txt", skiprows=2)
        yield "Debutanizer", zscores(column[:, :-1]), column[:, -1], 1 / 7
        sulphur = np.loadtxt(PLANT_DATA / "sulphur_recovery.txt")
        yield "Sulphur", zscores(sulphur[:, :5]), sulphur[:, 6], 0.2
        yield "Sulphur, unscaled", sulphur[:, :5], sulphur[:, 6], 0.2


def time_and_error(model, X, y, train, test):
    start = time.perf_counter()
    model.fit(X[train], y[train])
    seconds = time.perf_counter() - start
    try:
        return seconds, rms(model.predict(X[test]) - y[test])
    except ValueError:  # fastrvm cannot predict once it has pruned every vector
        return seconds, np.nan


def shuffled(model, X, y, size, seeds):
    """Mean time and mean test error."""
    orders = (np.random.default_rng(seed).permutation(len(y)) for seed in seeds)
    return np.mean(
        [time_and_error(model, X, y, o[:size], o[size:][:TESTED]) for o in orders], axis=0
    )


def against_peers(sizes):
    print("| RVR fit | Samples | Ours | Peer | Its time | Ratio | Our RMSE over its |")
    print("|---|---|---|---|---|---|---|")
    RVR().fit(*make_friedman1(50))  # the first call looks up the BLAS libraries
    for name, X, y, gamma in problems():
        for size in sizes:
            peers = {"fastrvm": (fastrvm.RVR(gamma=gamma, fit_intercept=True), SHUFFLES[size])}
            if size <= MOST_FOR_SKLEARN_RVM:
                peers["sklearn-rvm"] = EMRVR(gamma=gamma), SHUFFLES[size][:2]
            for peer, (model, seeds) in peers.items():
                ours, theirs = (shuffled(each, X, y, size, seeds) for each in (RVR(gamma), model))
                print(
                    f"| {name} | {size:,} | {ours[0]:.4f} s | {peer} | {theirs[0]:.4f} s "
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
        X, start = zscores(X), time.perf_counter()
        model.fit(X[:history], y[:history]).predict(X[history:], return_std=True)
        seconds = time.perf_counter() - start
        tracemalloc.start()
        model.fit(X[:history], y[:history])
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        print(
            f"| {name} | {history:,} + {tested:,} | {inputs} | {seconds:.3f} s | {peak:.1f} MiB |"
        )


def main():
    sizes = [int(size) for size in sys.argv[1:]]
    against_peers(sizes or SHUFFLES)
    if not sizes:
        print()
        growth()


if __name__ == "__main__":
    main()
