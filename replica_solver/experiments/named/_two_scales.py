"""Figure 1 of Opper's chapter."""

from typing import TYPE_CHECKING

import numpy as np

from replica_solver.api._experiment import Experiment, Outcome, Settings, below, near
from replica_solver.api._model import Model
from replica_solver.core._plotting import alpha_label
from replica_solver.experiments._drawing import ERROR, draw_curves, guide, legend
from replica_solver.experiments._study import END_OF_SCALE, Study, limit_error, plateau
from replica_solver.model._sizes import CHAPTER_N

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GAPS = (0, 1)
_ALPHAS = {1: (0.5, 1, 2, 3, 5, 7.5, 10), 2: (0.1, 0.25, 0.5, 1, 1.5, 2, 2.5)}


def run(settings: Settings) -> Outcome:
    study, sizes = Study(settings), {1: CHAPTER_N, 2: settings.size(61)}
    results = {
        (order, gap): study.validate(f"gap {gap}", Model(gap=gap), alpha=alpha, order=order, N=sizes[order])
        for order, alpha in _ALPHAS.items()
        for gap in _GAPS
    }
    doubted = int(np.count_nonzero(study.table()["caveat"]))
    claims = [study.agreement(), near("None of them has a caveat: count", doubted, 0, 0)]
    for gap in _GAPS:
        end, start = limit_error(Model(gap=gap), END_OF_SCALE), limit_error(Model(gap=gap), 1e-8, order=2)
        last = results[2, gap].simulation[-1]
        claims += [
            near(f"γ = {gap}: the linear scale ends on the plateau Φ(−γ)/2", end, plateau(gap), 1e-6),
            near(f"γ = {gap}: the quadratic scale starts on it", start, plateau(gap), 1e-6),
            below(f"γ = {gap}: at α(2) = 2.5 the trained error is under half the plateau", last, end / 2),
        ]
    ratios = [results[order, 1].simulation / results[order, 0].simulation for order in _ALPHAS]
    claims.append(below("The gap lowers every trained error: largest ratio", float(np.max(ratios)), 1))

    def draw(axes: list["Axes"]) -> None:
        for ax, (order, alpha) in zip(axes, _ALPHAS.items(), strict=True):
            grid = 1.04 * alpha[-1] * np.linspace(0, 1, 200) ** 2
            for series, gap in enumerate(_GAPS):
                draw_curves(ax, series, Model(gap=gap), grid, results[order, gap])
                guide(ax, plateau(gap), f"plateau, γ = {gap}", x=0.4)
            title = f"{'linear' if order == 1 else 'quadratic'} scale, N = {sizes[order]}"
            ax.set(
                xlabel=alpha_label(order), ylabel=ERROR, title=title, xlim=(0, grid[-1]), ylim=(-0.012, 0.5)
            )
        legend(axes[1], [f"gap γ = {gap}" for gap in _GAPS], key=True, loc="upper right")

    return Outcome(study.table(), claims, draw, panels=2)


EXPERIMENT = Experiment("A quadratic SVM learns the linear part at m ∼ N, and the rest at m ∼ N².", run)
