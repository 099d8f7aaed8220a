"""Inverse Cholesky factors of stacks of small matrices."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri

from tuyere.engine.core.arrays import Floats


def inverse_factors(matrices: Floats) -> Floats:
    """`L^-1` for each `L L'` of a stack of symmetric matrices, whose memory it may take over.

    With the triangular inverse at hand, every later solve is a batched matrix product, which is
    several times faster than a triangular solve at these sizes and releases the GIL.
    """
    matrices = np.ascontiguousarray(matrices, dtype=np.float64)
    for matrix in matrices:
        # LAPACK works in place on the transposed view, whose upper triangle is our lower one.
        factor, failed = dpotrf(matrix.T, overwrite_a=True)
        if failed:
            raise np.linalg.LinAlgError("A covariance is not positive definite: add more noise.")
        dtrtri(factor, overwrite_c=True)
    return matrices
