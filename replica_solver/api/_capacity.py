"""`capacity`: where the hard margin ceases to exist."""

import math
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from replica_solver.api._curve import curve
from replica_solver.api._model import Model, ModelOptions, as_model
from replica_solver.core._errors import InputError, warn
from replica_solver.core._plotting import GUIDE
from replica_solver.core._result import Result
from replica_solver.core._types import FloatArray
from replica_solver.model._sizes import Scale, as_scale
from replica_solver.saddle._capacity import examples_per_feature, feature_count
from replica_solver.saddle._solver import Solver
from replica_solver.saddle._theory import warn_of_misses

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Capacity(Result):
    """One row: the capacity per feature of the kernel, as α and as m. It is ∞ where the data always separate."""

    examples_per_feature: FloatArray
    alpha: FloatArray
    m: FloatArray

    _task: Model

    def _draw(self, ax: "Axes", **style: Any) -> None:
        """The hard margin's learning curve up to its end."""
        end = float(self.alpha[0])
        alpha = np.linspace(0, 0.999 * end if 0 < end < math.inf else 10, 200)
        curve(self._task, alpha=alpha, N=self.model["N"], order=self.model["order"]).plot(ax, **style)
        if end < math.inf:
            ax.axvline(end, **GUIDE, label="capacity")
            ax.legend()


def capacity(
    model: Model | None = None,
    *,
    N: int | None = None,
    order: int | None = None,
    **options: Unpack[ModelOptions],
) -> Capacity:
    """The sample size beyond which no function of the kernel separates the training data.

    model, options: the task; see `Model`. The loss plays no part.
    N, order: α = m/N^order. Without N, the limit N → ∞ is taken. The order is by default the degree of a
        polynomial kernel, on whose scale the capacity lies, and otherwise 1.
    """
    task = as_model(model, options)
    if task.regression:
        raise InputError("regression", "has no margin and so no capacity; leave it out")
    task = task.replace(loss="hard", C=1.0)
    degree = len((task.kernel and task.kernel.coefficients) or ()) - 1
    scale = as_scale(task.task, N, max(degree, 1) if order is None else order)
    solver = Solver(task, scale, 0.0)
    features = feature_count(solver.levels)
    per_feature = examples_per_feature(solver.field, solver.levels)
    _explain(task, scale, solver.capacity, features)
    alpha, m = scale.alpha_and_m(np.array([solver.capacity]))
    columns = {
        "examples_per_feature": math.inf if math.isinf(features) else per_feature,
        "alpha": alpha,
        "m": m,
    }
    result = Capacity(task.to_dict() | scale.to_dict(), columns)
    result._task = task
    return result


def _explain(model: Model, scale: Scale, largest: float, features: float) -> None:
    if math.isinf(features):
        warn(
            "The kernel has weight above this scale, which lets it separate any labels: the capacity is infinite."
        )
    elif math.isinf(largest):
        warn("The kernel can express the teacher, and (next to) no label is wrong: the capacity is infinite.")
    else:
        warn_of_misses(model, scale, largest)
