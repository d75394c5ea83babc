"""The square loss peaks wherever the examples are as many as the features up to some level."""

import math
from typing import TYPE_CHECKING

import numpy as np

from replica_solver.api._curve import curve
from replica_solver.api._experiment import Experiment, Outcome, Settings, above, below, near
from replica_solver.api._model import Model
from replica_solver.core._plotting import GUIDE, line
from replica_solver.experiments._drawing import ERROR, draw_points, legend
from replica_solver.experiments._study import Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N = 41
_TASK = Model(kernel="poly:0,1,0.002", loss="square")  # little weight above the linear level
_STRENGTHS = (1e6, "best")
_PEAKS = (_N, 1 + _N + math.comb(_N, 2))
_M = (10, 20, 41, 100, 250, 500, 862, 1400, 3000)


def run(settings: Settings) -> Outcome:
    study, (large, best) = Study(settings), (_TASK.replace(C=C) for C in _STRENGTHS)
    peaked = study.validate("C = 1e6", large, N=_N, m=_M)
    tuned = [study.validate_at_best("best C", _TASK, N=_N, m=m) for m in _M]
    grid = np.unique(np.rint(np.geomspace(3, 1e4, 240)))
    curves = [curve(model, N=_N, m=grid) for model in (large, best)]
    errors = curves[0].error
    tops = grid[1:-1][(errors[1:-1] > errors[:-2]) & (errors[1:-1] > errors[2:])]
    trained, smooth = peaked.simulation, np.array([result.simulation[0] for result in tuned])
    claims = [
        study.agreement(),
        near("At large C the curve has two peaks: count", len(tops), 2, 0),
        *(
            near(f"Peak {level} lies at the number of features up to its level: m", top, size, 0.05 * size)
            for level, (top, size) in enumerate(zip(tops, _PEAKS, strict=False), 1)
        ),
        above("Training shows the second: error at m = 862 over that at 250", trained[6] / trained[4], 1.2),
        below("At the best C the error never rises: largest step", np.diff(curves[1].error).max(), 0),
        below("Nor does it in training: largest step", np.diff(smooth).max(), 0),
    ]

    def draw(axes: list["Axes"]) -> None:
        for series, (theory, results) in enumerate(zip(curves, ([peaked], tuned), strict=True)):
            axes[0].plot(grid, theory.error, **line(series))
            draw_points(axes[0], series, _M, results)
        axes[1].plot(grid, curves[1].C, **line(1))
        for ax, label in zip(axes, (ERROR, "the best C"), strict=True):
            ax.set(xscale="log", xlabel="examples m", ylabel=label)
            ax.set_title(f"square loss, k = z + 0.002 z², N = {_N}")
            for size in _PEAKS:
                ax.axvline(size, ymin=0.36, **GUIDE)
        axes[1].set_yscale("log")
        legend(axes[0], ["C = $10^6$", "the best C"], key=True, limit=False, loc="lower left")

    return Outcome(study.table(), claims, draw, panels=2)


EXPERIMENT = Experiment(
    "The square loss peaks where m equals the number of features; the best C removes the peaks.", run
)
