"""One Gaussian process with ENLR's kernel, on the whole history."""

from typing import Any, Self

from numpy.typing import ArrayLike

from tuyere.engine.core.blas import one_blas_thread
from tuyere.engine.core.errors import InputError
from tuyere.engine.models.gp import GpPosterior
from tuyere.engine.models.gp_evidence import likeliest_kernel
from tuyere.engine.models.scaling import ZScoredRegressor

MOST_ROWS = 4000  # time grows with the cube of the rows


class GPR(ZScoredRegressor):
    """A Gaussian process whose kernel maximises the marginal likelihood, with no priors."""

    @one_blas_thread
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        scores, target = self._scored_samples(X, y, reset=True)
        if len(target) > MOST_ROWS:
            raise InputError(f"GPR takes at most {MOST_ROWS:,} samples. Use ENLR for more.")
        stack = scores[None], target[None]
        self.posterior_ = GpPosterior.given(likeliest_kernel(*stack), *stack)
        return self

    @one_blas_thread
    def predict(self, X: ArrayLike, return_std: bool = False) -> Any:
        """The mean, and on request the standard deviation of a lab result about it."""
        queries = self._scored_queries(X)
        mean, variance = self.posterior_.predict_warily(queries[None])
        return self._unscored(mean[0], variance[0], return_std)
