"""What the experiments on synthetic tasks share: their comparisons, the table of these, and the laws' measures."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replica_solver.api._curve import curve
from replica_solver.api._model import Model
from replica_solver.api._validate import Validation, validate
from replica_solver.core._formats import stack
from replica_solver.core._result import OK
from replica_solver.experiments._experiment import Claim, Settings

END_OF_SCALE = 1e8  # the α that stands for ∞
PERCEPTRON_CONSTANT = 0.50049  # ε·α at large α


class Study:
    """Trains beside the theory, and keeps every point for the table and the verdict."""

    def __init__(self, settings: Settings, also: tuple[str, ...] = ()) -> None:
        """`also` names measures that the table holds beside the error."""
        self._settings, self._also = settings, also
        self._blocks: list[dict[str, Any]] = []

    def validate(self, series: str, model: Model, **sizes: Any) -> Validation:
        result = validate(model, **sizes, **self._settings.execution)
        block: dict[str, Any] = {"series": series, "N": result.model["N"], "order": result.model["order"]}
        block |= {name: result[name] for name in result.columns} | {"runs": result.simulated.runs}
        for name in self._also:
            block[f"{name}_theory"] = result.theory_curve[name]
            block[name], block[f"{name}_se"] = result.simulated[name], result.simulated[f"{name}_se"]
        self._blocks.append(block)
        return result

    def table(self) -> dict[str, NDArray[Any]]:
        return stack(self._blocks)

    def agreement(self) -> Claim:
        table = self.table()
        trained = table["status"] == OK
        used = np.abs(table["simulation"] - table["theory"])[trained] / table["tolerance"][trained]
        return Claim(
            "Training agrees with the finite-N theory at every point",
            f"{table['agrees'].sum()} of {len(trained)} points; the worst uses {used.max():.0%} of its tolerance",
            bool(table["agrees"].all()),
        )


def limit_error(model: Model, alpha: float, order: int = 1) -> float:
    return float(curve(model, alpha=alpha, order=order).error[0])


def exponent(model: Model, floor: float = 0.0, alpha: float = 1e6) -> float:
    """The power of α with which the error approaches the floor, over the decade below `alpha`."""
    early, late = curve(model, alpha=[alpha / 10, alpha]).error - floor
    return math.log10(late / early)


def plateau(gap: float, linear_share: float = 0.5) -> float:
    """The error of the teacher's linear part alone: ∫ φ(u)·H(u·√(τ₁/τ₂)) du/H(γ) from γ on."""
    from scipy import integrate, special

    slope = math.sqrt(linear_share / (1 - linear_share))
    area = integrate.quad(lambda u: math.exp(-u * u / 2) * special.ndtr(-slope * u), gap, math.inf, epsabs=0)
    return float(area[0] / (math.sqrt(2 * math.pi) * special.ndtr(-gap)))
