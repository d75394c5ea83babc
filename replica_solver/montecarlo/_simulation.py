"""The result of `simulate`: means over runs, with their standard errors."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from replica_solver.core._plotting import label_curve, points
from replica_solver.core._result import NOT_CONVERGED, NOT_SEPARABLE, OK, Result
from replica_solver.core._types import FloatArray, IntArray, TextArray
from replica_solver.montecarlo._setup import Outcome

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Simulation(Result):
    """What trained machines did, one row per sample size.

    Each measure has its standard error over runs in `…_se`, and `cosine_1`, `cosine_2`, … go up to the
    teacher's degree. If any of the `runs` was not separable or did not converge, the point
    has that `status` and no values, for a mean over the others would be biased.
    """

    alpha: FloatArray
    m: FloatArray
    status: TextArray
    runs: IntArray
    not_separable: IntArray
    not_converged: IntArray
    error: FloatArray
    error_se: FloatArray
    clean_error: FloatArray
    clean_error_se: FloatArray
    training_error: FloatArray
    training_error_se: FloatArray
    support_fraction: FloatArray
    support_fraction_se: FloatArray
    norm2_per_example: FloatArray
    norm2_per_example_se: FloatArray
    R: FloatArray
    R_se: FloatArray
    q: FloatArray
    q_se: FloatArray

    @property
    def _shown(self) -> tuple[str, ...]:  # type: ignore[override]
        failures = [name for name in ("not_separable", "not_converged") if self[name].any()]
        return (
            "alpha",
            "m",
            "status",
            "runs",
            *failures,
            "error",
            "error_se",
            "training_error",
            "support_fraction",
        )

    def _failed(self) -> bool:
        return bool(self.not_converged.any())

    def _draw(self, ax: "Axes", **style: Any) -> None:
        ax.errorbar(self.alpha, self.error, self.error_se, **points(len(ax.containers)) | style)
        label_curve(ax, self.model, self.alpha, self.error)


def summarise(outcomes: Sequence[Outcome], measures: Sequence[str]) -> dict[str, Any]:
    """One point's cells, from its runs in order."""
    statuses = [outcome.status for outcome in outcomes]
    status = next((failure for failure in (NOT_SEPARABLE, NOT_CONVERGED) if failure in statuses), OK)
    counted = outcomes if status == OK else []
    cells: dict[str, Any] = {
        "status": status,
        "runs": len(outcomes),
        "not_separable": statuses.count(NOT_SEPARABLE),
        "not_converged": statuses.count(NOT_CONVERGED),
    }
    for name in measures:
        values = np.array([outcome.measures.get(name, math.nan) for outcome in counted])
        cells[name] = math.fsum(values) / len(values) if len(values) else math.nan
        spread = math.hypot(*(values - cells[name])) if len(values) > 1 else math.nan
        cells[f"{name}_se"] = spread / math.sqrt(max(1, len(values) * (len(values) - 1)))
    return cells
