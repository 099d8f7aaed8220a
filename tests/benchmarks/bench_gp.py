"""One Gaussian process fit, against scikit-learn's with the same kernel."""

import time
import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor

from support.enlr_reference import kernel_logs, stock_gp, stock_kernel
from support.enlr_samples import modes, smooth
from tuyere.engine.models.gpr import GPR
from tuyere.engine.models.scaling import Scaling

WIDTH = 4


def compare(X, y):
    """Seconds for ours and the peer, and our gain in log likelihood, as the peer works it out."""
    start = time.perf_counter()
    kernel = GPR().fit(X, y).posterior_.kernel
    ours = time.perf_counter() - start
    peer = GaussianProcessRegressor(stock_kernel(WIDTH)).fit(X, y)
    theirs = time.perf_counter() - start - ours
    likelihood = stock_gp(kernel_logs(kernel)[0], X, y).log_marginal_likelihood_value_
    return ours, theirs, likelihood - peer.log_marginal_likelihood_value_


def main():
    warnings.simplefilter("ignore", ConvergenceWarning)
    compare(*smooth(50, WIDTH))
    print("| One GP fit | Data sets | Ours | scikit-learn | Ratio | Log likelihood gained |")
    print("|---|---|---|---|---|---|")
    for count, seeds in ((100, 8), (300, 3), (1000, 1)):
        sets = [make(count, WIDTH, seed) for make in (smooth, modes) for seed in range(seeds)]
        ours, theirs, gain = np.transpose(
            [compare(Scaling.of(X).apply(X), Scaling.of(y).apply(y)) for X, y in sets]
        )
        print(
            f"| {count:,} x {WIDTH} | {len(sets)} | {ours.mean():.4f} s | {theirs.mean():.3f} s "
            f"| {theirs.sum() / ours.sum():.0f}x "
            f"| mean {gain.mean():+.3f}, from {gain.min():+.3f} to {gain.max():+.3f} |"
        )


if __name__ == "__main__":
    main()
