"""The sparse posterior against a dense solve with the covariance that it stands for."""

import numpy as np
import pytest

from support.enlr_samples import smooth
from tuyere.engine.models.gp import GpKernel, GpPosterior
from tuyere.engine.models.sparse_gp import _JITTER, SparsePosterior

KERNEL = GpKernel.from_logs(np.log([[0.3, 0.05, 0.8, 0.1, 0.5, 0.2, 1.0]]))
X, Y = (each[None] for each in smooth(150, 3))


@pytest.mark.parametrize("batches", [(), (1,), (7, 1, 20)])
def test_it_is_fitc_on_the_first_samples_and_exact_on_the_later(batches):
    count, inducing = 80, np.arange(0, 80, 5)
    posterior = SparsePosterior.given(KERNEL, X[:, :count], Y[:, :count], inducing)
    for size in batches:
        posterior = posterior.extended(X[:, count : count + size], Y[:, count : count + size])
        count += size
    radial = KERNEL.radial(X, X)[0]
    among = radial[np.ix_(inducing, inducing)] + _JITTER * 0.8 * np.eye(len(inducing))
    dense = radial[:, inducing] @ np.linalg.solve(among, radial[inducing])
    dense[80:, 80:] = radial[80:, 80:]
    np.fill_diagonal(dense, radial.diagonal() + 0.1)
    dense += KERNEL.linear(X, X)[0]
    solved = np.linalg.solve(dense[:count, :count], dense[:count, count:])
    mean, variance = posterior.predict(X[:, count:])
    np.testing.assert_allclose(mean[0], Y[0, :count] @ solved, atol=1e-8)
    explained = (dense[:count, count:] * solved).sum(axis=0)
    np.testing.assert_allclose(variance[0], dense.diagonal()[count:] - explained, atol=1e-8)


def test_with_every_sample_as_a_point_it_is_the_full_process():
    sparse = SparsePosterior.given(KERNEL, X[:, :30], Y[:, :30], np.arange(30))
    full = GpPosterior.given(KERNEL, X[:, :30], Y[:, :30])
    np.testing.assert_allclose(sparse.predict(X), full.predict(X), atol=5e-3)
