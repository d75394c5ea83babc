"""The space in which a learner is trained on some inputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from replica_solver.core._errors import InputError
from replica_solver.core._memory import available_bytes, gigabytes
from replica_solver.model._learner import Learner
from replica_solver.model.kernels._rbf import RadialKernel
from replica_solver.training._footprint import layout, training_bytes
from replica_solver.training._kernel_space import KernelSpace, RadialSpace, gram_space
from replica_solver.training._polynomial import LinearSpace, QuadraticSpace, metric, triangle
from replica_solver.training._rows import RealRows, Rows, SignRows, as_rows, kernel_matrix
from replica_solver.training._space import KernelOperator


def space_of(learner: Learner, X: NDArray[Any] | Rows) -> KernelOperator:
    """X holds finite numbers. Refuses a function that is no kernel, and work that does not fit in memory."""
    kernel, rows = learner.kernel, as_rows(X)
    m, N, signs = len(rows), rows.N, isinstance(rows, SignRows)
    # Only a user's function, or a polynomial with a negative term, can fail to be a kernel.
    if not kernel.named or min(kernel.coefficients or (0.0,)) < 0:
        kernel.require_positive(N if signs else None)
    if (needed := training_bytes(m, N, learner, signs=signs)) > 1e9 and needed > (free := available_bytes()):
        raise InputError(
            "X",
            f"training may need {gigabytes(needed)} of memory and {gigabytes(free)} is free; use fewer rows",
        )
    diagonal = rows.diagonal(kernel)
    match layout(m, N, learner, signs):
        case "linear":
            return LinearSpace(rows, np.sqrt(metric(kernel, N)), diagonal)
        case "quadratic":
            return QuadraticSpace(rows, kernel, triangle(kernel, N), diagonal)
        case "gram":
            return gram_space(kernel_matrix(kernel, rows, rows))
    if isinstance(kernel, RadialKernel) and isinstance(rows, RealRows):
        return RadialSpace(kernel.points(rows.X), diagonal)
    return KernelSpace(rows, kernel, diagonal)
