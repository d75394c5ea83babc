"""`train`: one exact fit of a kernel machine."""

import numpy as np
from numpy.typing import ArrayLike

from replica_solver.core._checks import number
from replica_solver.core._errors import InputError, NotConvergedError
from replica_solver.core._types import FloatArray
from replica_solver.model._kernel import KernelLike
from replica_solver.model._kernel_choice import as_kernel
from replica_solver.model._learner import as_learner
from replica_solver.model._loss import RESIDUAL, Loss, LossLike, as_loss
from replica_solver.training._fit import Fit, expand, real_array
from replica_solver.training._judge import Trained
from replica_solver.training._rows import as_rows
from replica_solver.training._solve import solve
from replica_solver.training._spaces import space_of


def train(
    X: ArrayLike,
    y: ArrayLike,
    kernel: KernelLike = "quadratic",
    loss: LossLike = "hard",
    C: float = 1.0,
    tol: float = 1e-3,
    *,
    regression: bool = False,
    intercept: bool = False,
    class_weight: float | str | None = None,
) -> Fit:
    """Minimise ½‖f‖² + C·Σ ℓ over the functions of a kernel."""
    function = as_kernel(kernel)
    tol = number("tol", tol, 0, 0.5, above=True)
    inputs, targets = real_array("X", X, 2), real_array("y", y, 1).astype(np.float64)
    if len(inputs) != len(targets) or not len(targets):
        raise InputError(
            "y", f"has {len(targets)} entries and X has {len(inputs)} rows; they must match and be at least 1"
        )
    regression = bool(regression) or _is_regression(
        targets, loss if isinstance(loss, Loss) else as_loss(loss)
    )
    learner = as_learner(function, loss, C, intercept, class_weight, regression=regression)
    rows = as_rows(inputs)

    def as_fit(trained: Trained) -> Fit:
        coefficients, offset, fields, violation, method = trained
        margins = fields if regression else targets * fields
        expansion = expand(function, rows, coefficients, offset)
        return Fit(coefficients, margins, trained.norm2, violation, method, expansion, regression, offset)

    try:
        return as_fit(solve(space_of(learner, rows), targets, learner, tol))
    except NotConvergedError as error:
        error.fit = as_fit(error.fit)
        raise


def _is_regression(y: FloatArray, loss: Loss) -> bool:
    """Of the losses on residuals, only the square loss also serves labels."""
    others = y[np.abs(y) != 1]
    if loss.on == RESIDUAL:
        return bool(len(others)) or not loss.penalty(1.0).is_linear
    if len(others):
        raise InputError(
            "y", f"labels must be −1 or +1; found {others[0]:g}. Recode them, or regress with the square loss"
        )
    return False
