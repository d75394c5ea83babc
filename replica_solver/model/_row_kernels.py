"""Kernels that exist on rows of features alone: a function of two matrices, and a matrix that is given."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from replica_solver.core._checks import number
from replica_solver.core._equal_rows import first_equal
from replica_solver.core._errors import InputError
from replica_solver.core._types import BoolArray, FloatArray
from replica_solver.model._kernel import Kernel
from replica_solver.model._kernel_choice import as_kernel
from replica_solver.model._spaces import CUBE, Space
from replica_solver.model._user_function import function_name
from replica_solver.model.kernels._rbf import RadialKernel

PRECOMPUTED = "precomputed"
_BLOCK = 128  # rows of which the diagonal is taken at a time


@dataclass(frozen=True)
class RowKernel(Kernel):
    """K = function(X, Y), as a scikit-learn kernel gives it."""

    function: Callable[[FloatArray, FloatArray], ArrayLike] = field(hash=False)

    def profile(self, z: Any, math: Any = np) -> Any:
        raise InputError("kernel", f"{self.name} is no function of x·x′, so it serves only rows of data")

    def require_positive(self, N: int | None, space: Space = CUBE) -> None:
        """Only its matrix on given rows can tell."""

    def gram(self, X: ArrayLike, Y: ArrayLike | None = None) -> FloatArray:
        rows = np.asarray(X, dtype=np.float64)
        others = rows if Y is None else np.asarray(Y, dtype=np.float64)
        if not (len(rows) and len(others)):
            return np.empty((len(rows), len(others)))
        try:
            matrix = np.array(self.function(rows.copy(), others.copy()), dtype=np.float64, order="C")
        except (TypeError, ValueError, ArithmeticError) as error:
            raise InputError(
                "kernel", f"{self.name} must map two matrices to one; it raised: {error}"
            ) from error
        if matrix.shape != (len(rows), len(others)):
            raise InputError(
                "kernel",
                f"{self.name} must give a value for each pair of rows, in the shape {len(rows), len(others)}; "
                f"got {matrix.shape}",
            )
        return matrix

    def diagonal(self, X: ArrayLike) -> FloatArray:
        rows = np.asarray(X, dtype=np.float64)
        return np.concatenate(
            [self.gram(rows[i : i + _BLOCK]).diagonal() for i in range(0, len(rows), _BLOCK)]
        )


def row_kernel(kernel: Any, l2: object, X: FloatArray) -> Kernel:
    """The kernel that a user means for these rows. `rbf` alone is exp(−‖x − x′‖²/l2), and needs its `l2`."""
    if isinstance(kernel, str) and kernel == "rbf":
        return RadialKernel("rbf", number("l2", l2, 1e-12, 1e100) / X.shape[1])
    chosen = _of_matrices(kernel, X) if _takes_matrices(kernel) else as_kernel(kernel)
    if l2 is not None:
        raise InputError("l2", f"is the width of --kernel rbf; leave it out with {chosen.name}")
    if not isinstance(chosen, RadialKernel):
        chosen.require_positive(None)
    return chosen


def width_of(kernel: Kernel, features: int) -> float | None:
    """l², for a kernel that has one."""
    return float(f"{kernel.width * features:.15g}") if isinstance(kernel, RadialKernel) else None


def usual_width(X: FloatArray, scaled: BoolArray | bool = False) -> float:
    """The default l²: the mean squared distance of two rows. A `scaled` column counts as 1, even if constant."""
    with np.errstate(over="ignore"):
        return 2 * float(np.where(scaled, 1.0, X.var(axis=0)).sum())


def given_matrix(K: FloatArray) -> tuple[Kernel, FloatArray]:
    """A kernel that looks its values up in K, and rows for it: their indices, equal where the rows of K are."""
    if K.shape[0] != K.shape[1]:
        raise InputError("kernel", f"{PRECOMPUTED} needs a column for each row; got the shape {K.shape}")
    if np.abs(K - K.T).max() > 1e-6 * np.abs(K).max():
        raise InputError("kernel", f"the {PRECOMPUTED} matrix is not symmetric")
    matrix = (K + K.T) / 2

    def look_up(X: FloatArray, Y: FloatArray) -> FloatArray:
        return matrix[np.ix_(X[:, 0].astype(np.int64), Y[:, 0].astype(np.int64))]

    return RowKernel(PRECOMPUTED, look_up), first_equal(matrix).astype(np.float64)[:, None]


def _takes_matrices(kernel: Any) -> bool:
    """Whether it is called as k(X, Y), and not as k(z). scikit-learn's have the optional parameter Y."""
    try:
        second = list(inspect.signature(kernel).parameters.values())[1]
    except (TypeError, ValueError, IndexError):
        return False
    positional = second.kind in (second.POSITIONAL_ONLY, second.POSITIONAL_OR_KEYWORD)
    return positional and (second.default is second.empty or second.name == "Y")


def _of_matrices(function: Any, X: FloatArray) -> Kernel:
    is_object = hasattr(function, "diag")
    kernel = RowKernel(repr(function) if is_object else function_name(function), function)
    if is_object and not np.allclose(function.diag(X[:8]), kernel.diagonal(X[:8]), rtol=1e-6, atol=0):
        raise InputError(
            "kernel", f"{kernel.name} holds white noise; leave that out, and give it as --sigma2"
        )
    return kernel
