"""`validate`: theory and simulation side by side, with a verdict on each point."""

import math
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from replica_solver.api._curve import Curve, curve
from replica_solver.api._model import Model, ModelOptions, as_model
from replica_solver.api._plots import draw_validation
from replica_solver.core._checks import FileName, NumberList
from replica_solver.core._errors import InputError, warn
from replica_solver.core._result import NOT_CONVERGED, NOT_SEPARABLE, OK, Result
from replica_solver.core._types import BoolArray, FloatArray, TextArray
from replica_solver.montecarlo._simulate import Simulation, execute, plan

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Validation(Result):
    """The error in theory at this N, in the limit N → ∞, and in training.

    A point agrees if |simulation − theory| ≤ `tolerance` = 3.5·SE + min(0.3, 8·theory)/N, or if both sides
    find the data not separable. `z` is (simulation − theory)/SE. `theory_curve` and `simulated` are the
    full results of `curve` and `simulate`.
    """

    alpha: FloatArray
    m: FloatArray
    status: TextArray
    theory: FloatArray
    limit: FloatArray
    simulation: FloatArray
    simulation_se: FloatArray
    z: FloatArray
    tolerance: FloatArray
    agrees: BoolArray

    theory_curve: Curve
    simulated: Simulation

    @property
    def _shown(self) -> tuple[str, ...]:  # type: ignore[override]
        status = ("status",) if np.any(self.status != OK) else ()
        return ("alpha", "m", *status, "theory", "limit", "simulation", "simulation_se", "z", "agrees")

    def _failed(self) -> bool:
        return not self.agrees.all()

    def _drawable(self) -> list[str]:
        return list(
            dict.fromkeys(super()._drawable() + self.theory_curve._drawable() + self.simulated._drawable())
        )

    def _draw_column(self, ax: "Axes", column: str, **style: Any) -> None:
        draw_validation(ax, self, self.theory_curve, self.simulated, column, style)


def validate(
    model: Model | None = None,
    *,
    alpha: NumberList | None = None,
    m: NumberList | None = None,
    N: int | None = None,
    order: int | None = None,
    runs: int = 50,
    seed: int = 0,
    test_size: int = 10_000,
    jobs: int | None = None,
    store: FileName | None = None,
    scheduler: str | None = None,
    **options: Unpack[ModelOptions],
) -> Validation:
    """Set real training against the theory at the same N. It takes the arguments of `simulate`."""
    task = as_model(model, options)
    work = plan(task, alpha=alpha, m=m, N=N, order=order, runs=runs, seed=seed, test_size=test_size,
                jobs=jobs, store=store, scheduler=scheduler)  # fmt: skip
    if work.runs < 2:
        raise InputError("runs", "a verdict needs a standard error, and so at least 2 runs")
    sizes = work.sizes
    theory = curve(task, m=sizes.m, N=sizes.scale.N, order=sizes.scale.order)
    limit = math.nan if task.spectrum else _limit(task, sizes.alpha, sizes.scale.order)
    return compare(theory, execute(work), limit)


def _limit(model: Model, alpha: FloatArray, order: int) -> FloatArray | float:
    try:
        return curve(model, alpha=alpha, order=order).error
    except InputError as error:  # A function can be a kernel at this N and not in the limit.
        warn(f"There is no limit N → ∞: {error}")
        return math.nan


def compare(theory: Curve, simulated: Simulation, limit: FloatArray | float = math.nan) -> Validation:
    settings = simulated.settings
    se = np.maximum(simulated.error_se, 1 / (settings["runs"] * settings["test_size"]))
    tolerance = 3.5 * se + np.minimum(0.3, 8 * theory.error) / simulated.model["N"]
    miss = simulated.error - theory.error
    inseparable = (theory.status == NOT_SEPARABLE) & (simulated.status == NOT_SEPARABLE)
    if np.any((theory.status == NOT_SEPARABLE) != (simulated.status == NOT_SEPARABLE)):
        warn(
            "At some points only one side finds the data not separable. "
            "At finite N that is to be expected near the capacity, where runs fall on both sides of it."
        )
    status = np.where(simulated.status == OK, theory.status, simulated.status)
    columns = {
        "alpha": simulated.alpha,
        "m": simulated.m,
        "status": np.where(theory.status == NOT_CONVERGED, NOT_CONVERGED, status),
        "theory": theory.error,
        "limit": np.broadcast_to(limit, len(theory)),
        "simulation": simulated.error,
        "simulation_se": simulated.error_se,
        "z": miss / se,
        "tolerance": tolerance,
        "agrees": (np.abs(miss) <= tolerance) | inseparable,
    }
    result = Validation(simulated.model, columns, settings)
    result.theory_curve, result.simulated = theory, simulated
    return result
