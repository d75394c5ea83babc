"""Sur and Candès: where the logistic maximum-likelihood estimate exists, and how it inflates the coefficients."""

import math
from typing import TYPE_CHECKING

import numpy as np

from replica_solver.api._curve import curve
from replica_solver.api._experiment import Experiment, Outcome, Settings, above, near
from replica_solver.api._model import Model
from replica_solver.api._train import train
from replica_solver.core._formats import stack
from replica_solver.core._plotting import COLORS, GUIDE, line, points
from replica_solver.core._types import FloatArray
from replica_solver.experiments._drawing import legend
from replica_solver.experiments._separability import boundary_claim, limit_capacity, trained_capacity
from replica_solver.experiments._study import Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TASK = Model(kernel="linear", teacher="linear", inputs="gaussian")
_N, _BOUNDARY_N, _BOUNDARY_SLOPES = 100, 60, (0.5, 1.5, 3, 5, 8)
_PAPER_SLOPE, _PAPER_ALPHA, _PAPER_N = math.sqrt(5), 5, 400
# the slope's name: its value, and the values of α that are trained
_SLOPES = {"1": (1, (4, 6, 12)), "√5": (_PAPER_SLOPE, (5, 7, 12)), "5": (5, (9, 12))}
_RATIO = "features per example, N/m"


def _estimate(slope: float) -> Model:
    return _TASK.replace(slope=slope, loss="logistic", C=math.inf)


def _one_fit(seed: int) -> tuple[FloatArray, FloatArray]:
    """True and fitted coefficients at the paper's setting, for the field w·x/√N."""
    random = np.random.default_rng(seed)
    true, X = random.standard_normal(_PAPER_N), random.standard_normal((_PAPER_ALPHA * _PAPER_N, _PAPER_N))
    true *= _PAPER_SLOPE / math.sqrt(np.mean(true**2))
    y = np.sign(X @ true / math.sqrt(_PAPER_N) + random.logistic(size=len(X)))
    fit = train(X, y, "linear", "logistic", C=math.inf)
    return true, fit.decision_function(math.sqrt(_PAPER_N) * np.eye(_PAPER_N))


def run(settings: Settings) -> Outcome:
    study, few = Study(settings.at_most(test_size=2000), also=("R",)), settings.at_most(runs=25)
    results = [
        study.validate(f"slope {name}", _estimate(slope), N=_N, alpha=alpha)
        for name, (slope, alpha) in _SLOPES.items()
    ]
    boundary = stack(
        [trained_capacity(few, f"slope {b}", _TASK.replace(slope=b), _BOUNDARY_N) for b in _BOUNDARY_SLOPES]
    )
    paper, (true, fitted) = curve(_estimate(_PAPER_SLOPE), alpha=_PAPER_ALPHA), _one_fit(settings.seed)
    inflation, edge = paper.R[0] / _PAPER_SLOPE, 1 / limit_capacity(_estimate(_PAPER_SLOPE))
    one_fit = float(true @ fitted / (true @ true))
    least = min(min(result.simulated.R) / result.model["slope"] for result in results)
    claims = [
        study.agreement(),
        boundary_claim(boundary),
        near("At the slope √5 the estimate exists up to Candès and Sur's N/m", edge, 0.325589, 1e-6),
        near("At N/m = 0.2 the coefficients are inflated by Sur and Candès' factor", inflation, 1.50, 0.01),
        near("They scatter by their amount", paper.scatter[0] * math.sqrt(_PAPER_ALPHA), 4.75, 0.01),
        study.agreement_in("R", "The trained inflation follows the theory"),
        above("It is there at every size and slope: least trained factor", least, 1.05),
        near("One fit shows it: fitted over true coefficients", one_fit, inflation, 0.4),
    ]

    def draw(axes: list["Axes"]) -> None:
        slopes = np.linspace(0.01, 10, 50)
        ratios = [1 / limit_capacity(_TASK.replace(slope=slope)) for slope in slopes]
        axes[0].fill_betweenx(slopes, ratios, 0.6, color="0.92", linewidth=0)
        axes[0].plot(ratios, slopes, **line(3) | {"linestyle": "-"})
        ratio = 1 / boundary["capacity"]
        axes[0].errorbar(ratio, _BOUNDARY_SLOPES, xerr=boundary["capacity_se"] * ratio**2, **points(3))
        axes[0].annotate("the estimate exists", (0.03, 1))
        axes[0].annotate("the examples are\nseparable", (0.32, 7))
        axes[0].set(xlabel=_RATIO, ylabel="signal strength: the slope β", xlim=(0, 0.6), ylim=(0, 10))
        axes[0].set_title(f"line: N → ∞; points: training at N = {_BOUNDARY_N}")
        for series, ((slope, _), result) in enumerate(zip(_SLOPES.values(), results, strict=True)):
            grid, trained = np.linspace(0.002, 0.95, 50) / limit_capacity(_estimate(slope)), result.simulated
            axes[1].plot(grid, curve(_estimate(slope), alpha=1 / grid).R / slope, **line(series))
            axes[1].errorbar(1 / trained.alpha, trained.R / slope, trained.R_se / slope, **points(series))
        axes[1].set(xlabel=_RATIO, ylabel="inflation R/β", xlim=(0, 0.45), ylim=(1, 2.5))
        axes[1].set_title(f"lines: N → ∞; points: training at N = {_N}")
        legend(axes[1], [f"β = {name}" for name in _SLOPES], loc="lower right")
        axes[2].plot(true, fitted, ".", color=COLORS[1], markersize=3, alpha=0.6)
        ends = np.array([true.min(), true.max()])
        axes[2].plot(
            ends, inflation * ends, **line(3) | {"linestyle": "-"}, label=f"theory: × {inflation:.2f}"
        )
        axes[2].plot(ends, ends, **GUIDE, label="without bias")
        axes[2].set(xlabel="true coefficient", ylabel="fitted coefficient")
        axes[2].set_title(f"one fit: β = √5, N = {_PAPER_N}, m = {_PAPER_ALPHA * _PAPER_N}")
        axes[2].legend(loc="upper left")

    return Outcome(stack([study.table(), boundary]), claims, draw, panels=3)


EXPERIMENT = Experiment(
    "Logistic regression without a penalty exists only beyond the capacity, and overstates every effect.", run
)
