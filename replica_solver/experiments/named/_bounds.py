"""The classical bounds on the error: the fraction of support vectors, and radius²/(margin²·m)."""

import math
from typing import TYPE_CHECKING

import numpy as np

from replica_solver.api._curve import curve
from replica_solver.api._experiment import Experiment, Outcome, Settings, above, below, near
from replica_solver.api._model import Model
from replica_solver.core._plotting import alpha_label, limit_line, line, points
from replica_solver.experiments._drawing import legend
from replica_solver.experiments._study import PERCEPTRON_CONSTANT, Study
from replica_solver.model._sizes import CHAPTER_N

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Both kernels have k(1) = 1, so the radius is 1 and the second bound is ‖w‖²/m.
_BOUNDS = ("support_fraction", "norm2_per_example")
_PERCEPTRON = Model(kernel="linear", teacher="linear", teacher_weights="gaussian")
# name: the task, its scale and the values of α that are trained
_CASES = {
    "perceptron": (_PERCEPTRON, 1, (0.5, 1, 2, 5, 10)),
    "quadratic SVM": (Model(), 2, (0.1, 0.25, 0.5, 1, 2)),
    "quadratic SVM, gap 1": (Model(gap=1), 2, (0.1, 0.25, 0.5, 1, 1.5)),
}


def run(settings: Settings) -> Outcome:
    study, sizes = Study(settings, also=_BOUNDS), {1: CHAPTER_N, 2: settings.size(61)}
    results = [
        study.validate(name, model, alpha=alpha, order=order, N=sizes[order])
        for name, (model, order, alpha) in _CASES.items()
    ]
    table = study.table()
    miss = max(np.abs(table[name] / table[f"{name}_theory"] - 1).max() for name in _BOUNDS)
    slack = min((table[name] / table["simulation"]).min() for name in _BOUNDS)
    plain, gapped = curve(_PERCEPTRON, alpha=(1e5, 1e6)), curve(gap=1, alpha=(10, 1e5, 1e6), order=2)
    claims = [
        study.agreement(),
        below("Both trained bounds follow the theory: largest relative miss", miss, 0.1),
        above("Both lie above the trained error: least ratio", slack, 1),
        near(
            "Without a gap the support fraction is about twice the error: ratio at large α",
            plain.support_fraction[-1] / plain.error[-1],
            1 / PERCEPTRON_CONSTANT,
            1e-3,
        ),
        near("The radius-margin bound grows with α: exponent", _power(plain.norm2_per_example), 1, 0.01),
        *(
            near(f"With a gap {name} falls only as 1/α: exponent", _power(gapped[name]), -1, 0.05)
            for name in _BOUNDS
        ),
        above(
            "So it is far too loose: ratio at α(2) = 10", gapped.support_fraction[0] / gapped.error[0], 1e30
        ),
    ]

    def draw(axes: list["Axes"]) -> None:
        for ax, result, (name, (model, order, alpha)) in zip(axes, results, _CASES.items(), strict=True):
            grid, trained = np.geomspace(alpha[0] / 2, 3 * alpha[-1], 80), result.simulated
            limit, finite = (curve(model, alpha=grid, order=order, N=N) for N in (None, sizes[order]))
            for series, column in enumerate(("error", *_BOUNDS)):
                ax.plot(grid, limit[column], **limit_line(series))
                ax.plot(grid, finite[column], **line(series))
                ax.errorbar(trained.alpha, trained[column], trained[f"{column}_se"], **points(series))
            ax.set(xscale="log", yscale="log", xlabel=alpha_label(order), ylim=(1e-4, 40))
            ax.set_title(f"{name}, N = {sizes[order]}")
        axes[0].set_ylabel("the error and its bounds")
        labels = ["generalization error", "fraction of support vectors", "radius-margin bound"]
        legend(axes[0], labels, key=True, loc="lower left")

    return Outcome(table, claims, draw, panels=3)


def _power(values: np.ndarray) -> float:
    """The exponent over the last decade."""
    return math.log10(values[-1] / values[-2])


EXPERIMENT = Experiment(
    "The support-vector bound is within a factor of two; with a gap both bounds are loose.", run
)
