"""Two Gaussian clusters of unequal size: three losses, and the boundary of separability."""

import math
from typing import TYPE_CHECKING

import numpy as np

from replica_solver.api._experiment import Experiment, Outcome, Settings, above, below, near
from replica_solver.api._model import Model
from replica_solver.core._formats import stack
from replica_solver.core._plotting import GUIDE, alpha_label, line, log_axis, points
from replica_solver.experiments._drawing import ERROR, draw_curves, guide, legend, log_ticks
from replica_solver.experiments._separability import boundary_claim, limit_capacity, trained_capacity
from replica_solver.experiments._study import END_OF_SCALE, Study, limit_error
from replica_solver.model._gaussian import plain_normal_cdf

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N, _SEPARATION, _FRACTION = 100, 1.2, 0.3
_TASK = Model(
    kernel="linear", inputs="gaussian", separation=_SEPARATION, positive_fraction=_FRACTION, intercept=True
)
# name: the machine, and the values of α that are trained
_MACHINES = {
    "hard margin": (_TASK, (0.3, 0.6, 1, 2, 3)),
    "logistic, C = 3": (_TASK.replace(loss="logistic", C=3), (0.3, 0.6, 1, 2, 3, 6, 15)),
    "square, C = 100": (_TASK.replace(loss="square", C=100), (0.3, 0.6, 1, 2, 3, 6, 15)),
}
_BOUNDARY_N, _FRACTIONS, _SEPARATIONS = 60, (0.5, 0.1), (0.3, 0.8, 1.3)


def _bayes_error() -> float:
    """The best rule cuts the line between the centres where the two weighted densities meet."""
    cut = math.log(1 / _FRACTION - 1) / (2 * _SEPARATION)
    return _FRACTION * plain_normal_cdf(cut - _SEPARATION) + (1 - _FRACTION) * plain_normal_cdf(
        -cut - _SEPARATION
    )


def _clusters(fraction: float, separation: float) -> Model:
    return _TASK.replace(positive_fraction=fraction, separation=separation)


def run(settings: Settings) -> Outcome:
    study = Study(settings.at_most(test_size=2000))
    results = [study.validate(name, model, N=_N, alpha=alpha) for name, (model, alpha) in _MACHINES.items()]
    boundary = stack(
        [
            trained_capacity(
                settings.at_most(runs=25), f"π = {share}, Δ = {apart}", _clusters(share, apart), _BOUNDARY_N
            )
            for share in _FRACTIONS
            for apart in _SEPARATIONS
        ]
    )
    trained, spread = (boundary[name].reshape(len(_FRACTIONS), -1) for name in ("capacity", "capacity_se"))
    hard, logistic, square = (result.simulation for result in results)
    late, cover = limit_error(_TASK.replace(loss="logistic"), END_OF_SCALE), _clusters(0.5, 1e-4)
    claims = [
        study.agreement(),
        above(
            "The square loss peaks at m = N: trained error there over that at 0.3", square[2] / square[0], 1.2
        ),
        below(
            "A ridge beats the hard margin at α = 3: ratio of the trained errors", logistic[4] / hard[4], 0.9
        ),
        near("The logistic loss reaches the best possible error", late, _bayes_error(), 1e-6),
        boundary_claim(boundary),
        near("Clusters that coincide have Cover's capacity", limit_capacity(cover), 2, 1e-4),
        above(
            "Unequal clusters stay separable longer: least trained ratio", min(trained[1] / trained[0]), 1.2
        ),
    ]

    def draw(axes: list["Axes"]) -> None:
        end = limit_capacity(_TASK)
        for series, ((model, _), result) in enumerate(zip(_MACHINES.values(), results, strict=True)):
            draw_curves(axes[0], series, model, np.geomspace(0.2, 30 if series else 0.999 * end, 120), result)
        axes[0].axvline(end, ymax=0.5, **GUIDE)
        axes[0].annotate(" capacity", (end, 0.205), color="0.35", fontsize=8)
        guide(axes[0], _bayes_error(), "the best possible error")
        log_axis(axes[0], (0.2, 30))
        axes[0].set(xlabel=alpha_label(1), ylabel=ERROR, ylim=(0.07, 0.41))
        axes[0].set_title(f"Δ = {_SEPARATION}, π = {_FRACTION}, N = {_N}, with an intercept")
        legend(axes[0], list(_MACHINES), key=True, loc="upper right")
        grid = np.linspace(0.01, 1.7, 30)
        for series, share in enumerate(_FRACTIONS):
            axes[1].plot(grid, [limit_capacity(_clusters(share, apart)) for apart in grid], **line(series))
            axes[1].errorbar(_SEPARATIONS, trained[series], spread[series], **points(series))
        axes[1].set(yscale="log", xlabel="separation Δ", ylabel="capacity $α_c$", ylim=(1.5, 30))
        log_ticks(axes[1].yaxis, (2, 5, 10, 20))
        axes[1].set_title(f"lines: N → ∞; points: training at N = {_BOUNDARY_N}")
        axes[1].annotate("separable", (1.3, 2.3))
        axes[1].annotate("not separable", (0.15, 10))
        legend(axes[1], [f"share of the class +1: π = {share}" for share in _FRACTIONS], loc="upper left")

    return Outcome(stack([study.table(), boundary]), claims, draw, panels=2)


EXPERIMENT = Experiment(
    "On two clusters the hard margin ends, the square loss peaks, and the logistic loss gets to the best error.",
    run,
)
