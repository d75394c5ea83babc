"""What the experiments on synthetic tasks share: their comparisons, the table of these, and the laws' measures."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from replica_solver.api._curve import curve
from replica_solver.api._experiment import Claim, Settings
from replica_solver.api._model import Model
from replica_solver.api._validate import Validation, validate
from replica_solver.core._formats import stack
from replica_solver.core._result import OK
from replica_solver.model._gaussian import plain_normal_cdf

END_OF_SCALE = 1e8  # the α that stands for ∞
PERCEPTRON_CONSTANT = 0.50049  # error·α at large α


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

    def validate_at_best(self, series: str, model: Model, **size: Any) -> Validation:
        """At one size, with the C that the theory finds best there."""
        # Rounded, so that a stored run does not hang on the last digits of a search.
        C = float(f"{curve(model, C='best', **size).C[0]:.2g}")
        return self.validate(f"{series} = {C:g}", model.replace(C=C), **size)

    def table(self) -> dict[str, NDArray[Any]]:
        return stack(self._blocks)

    def agreement(self) -> Claim:
        table = self.table()
        trained = table["status"] == OK
        used = np.abs(table["simulation"] - table["theory"])[trained] / table["tolerance"][trained]
        return _all_within("Training agrees with the finite-N theory at every point", table["agrees"], used)

    def agreement_in(self, name: str, statement: str) -> Claim:
        table = self.table()
        return follows(statement, table[f"{name}_theory"], table[name], table[f"{name}_se"], table["N"])


def follows(statement: str, theory: ArrayLike, trained: ArrayLike, se: ArrayLike, N: ArrayLike) -> Claim:
    """The claim that a measure lies within 3.5 standard errors of its theory, plus the share 4/N of that."""
    tolerance = 3.5 * np.asarray(se) + 4 * np.abs(theory) / N
    used = np.ravel(np.abs(np.subtract(trained, theory)) / tolerance)
    return _all_within(statement, used <= 1, used)


def _all_within(statement: str, agrees: NDArray[Any], used: NDArray[Any]) -> Claim:
    measured = f"{agrees.sum()} of {len(agrees)} points; the worst uses {used.max():.0%} of its tolerance"
    return Claim(statement, measured, bool(agrees.all()))


def limit_error(model: Model, alpha: float, order: int = 1) -> float:
    return float(curve(model, alpha=alpha, order=order).error[0])


def exponent(model: Model, floor: float = 0.0, alpha: float = 1e6) -> float:
    """The power of α with which the error approaches the floor, over the decade below `alpha`."""
    early, late = curve(model, alpha=[alpha / 10, alpha]).error - floor
    return math.log10(late / early)


def plateau(gap: float, linear_share: float = 0.5) -> float:
    """The error of the teacher's linear part alone: ∫ φ(u)·Φ(−u·√(τ₁/τ₂)) du/Φ(−γ) from γ on."""
    slope = math.sqrt(linear_share / (1 - linear_share))
    nodes, weights = np.polynomial.legendre.leggauss(60)
    u = gap + 4 * (1 + nodes)
    area = 4 * weights @ (np.exp(-u * u / 2) * [plain_normal_cdf(-slope * each) for each in u])
    return float(area / (math.sqrt(2 * math.pi) * plain_normal_cdf(-gap)))
