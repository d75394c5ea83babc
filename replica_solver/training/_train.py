"""The trainer's public face."""

import numpy as np
from numpy.typing import ArrayLike

from replica_solver.core._checks import number
from replica_solver.core._errors import InputError
from replica_solver.core._memory import available_bytes, gigabytes
from replica_solver.core._types import FloatArray
from replica_solver.model._kernel import Kernel, KernelLike
from replica_solver.model._kernel_choice import as_kernel
from replica_solver.model._legacy import old_penalty
from replica_solver.model._loss import as_loss
from replica_solver.training._fit import Fit, expand, real_array
from replica_solver.training._footprint import layout, training_bytes
from replica_solver.training._judge import not_converged
from replica_solver.training._kernel_space import GramSpace, KernelSpace
from replica_solver.training._polynomial import LinearSpace, QuadraticSpace, metric, triangle
from replica_solver.training._problem import pose
from replica_solver.training._rows import Rows, SignRows, as_rows, kernel_matrix
from replica_solver.training._solve import solve
from replica_solver.training._space import Space


def train(
    X: ArrayLike,
    y: ArrayLike,
    kernel: KernelLike = "quadratic",
    loss: str = "hard",
    C: float = 1.0,
    tol: float = 1e-3,
    *,
    regression: bool = False,
) -> Fit:
    """Minimise ½‖f‖² + C·Σ ℓ(y·f(x)) over the functions of a kernel, without a bias term.

    X: one row per example. Inputs that are all ±1 train fastest, and may be int8.
    y: labels ±1. With the square loss any real targets, which makes it a regression.
    kernel: a name such as "linear" or "rbf:2", or a function k(z) of z = x·x′/N.
    loss: "hard", "hinge", "squared-hinge", "square" or "logistic".
    C: ignored by the hard margin. With the square loss, inf gives the least-squares fit of least norm.
    tol: the largest violation of the optimality conditions that is accepted, in units of the margin.
    regression: treat y as real targets even if all of them are ±1.

    Raises NotSeparableError if a hard margin does not exist, and NotConvergedError, whose `fit` is the best
    machine found, if the tolerance is out of reach.
    """
    function = as_kernel(kernel)
    penalty = old_penalty(as_loss(loss), number("C", C, 0, above=True, infinite=True))
    tol = number("tol", tol, 0, 0.5, above=True)
    inputs, targets = real_array("X", X, 2), real_array("y", y, 1).astype(np.float64)
    if len(inputs) != len(targets) or not len(targets):
        raise InputError(
            "y", f"has {len(targets)} entries and X has {len(inputs)} rows; they must match and be at least 1"
        )
    problem = pose(targets, penalty, tol)
    regression = _is_regression(targets, regression, problem.is_linear_system)
    rows = as_rows(inputs)
    _require_kernel(function, rows)
    _require_memory(function, rows, loss)

    coefficients, fields, violation, method = solve(_space(function, rows), problem)
    margins = fields if regression else targets * fields
    expansion = expand(function, rows, coefficients)
    fit = Fit(coefficients, margins, float(coefficients @ fields), violation, method, expansion, regression)
    if not violation <= problem.tol:
        raise not_converged(violation, problem.tol, fit)
    return fit


def _is_regression(y: FloatArray, asked: bool, possible: bool) -> bool:
    others = y[np.abs(y) != 1]
    if asked and not possible:
        raise InputError("loss", "regression needs the square loss")
    if len(others) and not possible:
        raise InputError(
            "y", f"labels must be −1 or +1; found {others[0]:g}. Recode them, or regress with the square loss"
        )
    return bool(asked or len(others))


def _require_kernel(kernel: Kernel, rows: Rows) -> None:
    """Only a user's function, or a polynomial with a negative term, can fail to be a kernel."""
    if not kernel.named or min(kernel.coefficients or (0.0,)) < 0:
        kernel.require_positive(rows.N if isinstance(rows, SignRows) else None)


def _require_memory(kernel: Kernel, rows: Rows, loss: str) -> None:
    needed = training_bytes(len(rows), rows.N, kernel, loss, signs=isinstance(rows, SignRows))
    if needed > 1e9 and needed > (free := available_bytes()):
        raise InputError(
            "X",
            f"training may need {gigabytes(needed)} of memory and {gigabytes(free)} is free; use fewer rows",
        )


def _space(kernel: Kernel, rows: Rows) -> Space:
    diagonal = rows.diagonal(kernel)
    match layout(len(rows), rows.N, kernel, isinstance(rows, SignRows)):
        case "linear":
            return LinearSpace(rows, np.sqrt(metric(kernel, rows.N)), diagonal)
        case "quadratic":
            return QuadraticSpace(rows, kernel, triangle(kernel, rows.N), diagonal)
        case "kernel":
            return KernelSpace(rows, kernel, diagonal)
        case "gram":
            return GramSpace(kernel_matrix(kernel, rows, rows), diagonal)
