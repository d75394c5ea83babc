"""A linear teacher, learnt by kernels that are richer than it."""

from typing import TYPE_CHECKING

import numpy as np

from replica_solver.api._curve import curve
from replica_solver.api._experiment import Experiment, Outcome, Settings, above, near
from replica_solver.api._model import Model
from replica_solver.core._plotting import alpha_label, line
from replica_solver.experiments._drawing import ERROR, draw_curves, legend, log_ticks
from replica_solver.experiments._study import PERCEPTRON_CONSTANT, Study, exponent, limit_error
from replica_solver.model._sizes import CHAPTER_N

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_KERNELS = ("linear", "quadratic", "rbf:1", "relu")
_BAYES_CONSTANT = 0.4417


def run(settings: Settings) -> Outcome:
    study, task = Study(settings), Model(teacher="linear", teacher_weights="gaussian")
    models, bayes = [task.replace(kernel=kernel) for kernel in _KERNELS], task.replace(loss="bayes")
    results = [
        study.validate(kernel, model, alpha=(1, 2, 5, 10))
        for kernel, model in zip(_KERNELS, models, strict=True)
    ]
    alpha = np.geomspace(0.1, 1e6, 141)
    bound, curves = curve(bayes, alpha=alpha).error, [curve(model, alpha=alpha).error for model in models]
    claims = [
        study.agreement(),
        near(
            "The perceptron learns as 1/α: error·α",
            1e6 * limit_error(models[0], 1e6),
            PERCEPTRON_CONSTANT,
            1e-4,
        ),
        *(
            near(f"{kernel} learns as α^(−2/3): exponent", exponent(model, alpha=1e8), -2 / 3, 0.005)
            for kernel, model in zip(_KERNELS[1:], models[1:], strict=True)
        ),
        near("The Bayes bound falls as 1/α: error·α", 1e6 * bound[-1], _BAYES_CONSTANT, 5e-4),
        above("No kernel beats it: least relative excess", float(np.min(curves / bound)) - 1, 0),
    ]

    def draw(axes: list["Axes"]) -> None:
        near_grid, lowest = np.geomspace(0.7, 14, 60), line(len(_KERNELS)) | {"label": "Bayes bound"}
        for series, model in enumerate(models):
            draw_curves(axes[0], series, model, near_grid, results[series])
            axes[1].plot(alpha, curves[series], **line(series), label=_KERNELS[series])
        axes[0].plot(near_grid, curve(bayes, alpha=near_grid).error, **lowest)
        axes[1].plot(alpha, bound, **lowest)
        axes[1].annotate("$α^{-2/3}$", (2e4, 1.5e-3))
        axes[1].annotate("$1/α$", (4e3, 1e-5))
        for ax, title in zip(axes, (f"N = {CHAPTER_N}", "N → ∞"), strict=True):
            ax.set(xscale="log", yscale="log", xlabel=alpha_label(1), ylabel=ERROR, title=title)
        log_ticks(axes[0].xaxis, (1, 2, 5, 10))
        log_ticks(axes[0].yaxis, (0.03, 0.1, 0.3))
        legend(axes[0], _KERNELS, key=True, loc="lower left")
        axes[1].legend(loc="lower left")

    return Outcome(study.table(), claims, draw, panels=2)


EXPERIMENT = Experiment(
    "A perceptron learns a linear teacher as 1/α, and every nonlinear kernel as α^(−2/3).", run
)
