"""With an intercept, a kernel of degree one gives the same machine wherever the rows' origin lies.

Far from their origin, the differences between rows are lost in the rounding of K. So such rows are centred.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from replica_solver.core._types import FloatArray
from replica_solver.model._kernel import Kernel
from replica_solver.training._polynomial import low_degree

_FAR = 10.0  # times the distance between rows


def recentred(kernel: Kernel, intercept: bool, X: NDArray[Any]) -> tuple[NDArray[Any], FloatArray | None]:
    """The rows less their mean, and that mean. Where that is not allowed, or a few rows show no need: X and None."""
    if not (intercept and len(X) and low_degree(kernel) == 1):
        return X, None
    probed = X[:: len(X) // 8 + 1].astype(np.float64)
    if not _FAR * np.abs(probed - probed[0]).max() < np.abs(probed[0]).max() < 1e300 / len(X):
        return X, None
    origin = X.mean(axis=0, dtype=np.float64)
    return X - origin, origin
