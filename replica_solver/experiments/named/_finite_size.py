"""Curves over m at finite N, which join the scales."""

import math
from typing import TYPE_CHECKING

import numpy as np

from replica_solver.api._curve import curve
from replica_solver.api._experiment import Experiment, Outcome, Settings, near
from replica_solver.api._model import Model
from replica_solver.core._plotting import line
from replica_solver.experiments._drawing import ERROR, draw_points, guide, legend
from replica_solver.experiments._study import Study, limit_error

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHARES = (0.4, 0.3, 0.3)
_CUBIC = Model(kernel="poly:0,0.4,0.3,0.3", teacher=_SHARES)
_CUBIC_N = 21
_LARGE = (10**4, 10**6)


def _step(level: int) -> float:
    """The error once the levels up to this one are learnt."""
    return math.acos(math.sqrt(sum(_SHARES[:level]))) / math.pi


def run(settings: Settings) -> Outcome:
    study, model, sizes = Study(settings), Model(), (21, 41, settings.size(81))
    quadratic = [
        study.validate("quadratic", model, N=N, m=np.rint(np.geomspace(N / 2, 2 * N * N, 7))) for N in sizes
    ]
    cubic = study.validate("cubic", _CUBIC, N=_CUBIC_N, m=(10, 30, 100, 300, 1000, 2000))
    claims = [study.agreement()]
    for order in (1, 2):
        limit = limit_error(model, 1, order)
        small, large = (curve(model, alpha=1, order=order, N=N).error[0] - limit for N in _LARGE)
        power = math.log(large / small) / math.log(_LARGE[1] / _LARGE[0])
        claims.append(near(f"At α({order}) = 1 the limit is approached as 1/N: exponent", power, -1, 0.01))
    for level in (1, 2):
        error = curve(_CUBIC, N=_LARGE[1], m=round(_LARGE[1] ** (level + 0.5))).error[0]
        claims.append(
            near(f"At m = N^{level}.5 a cubic teacher's step {level} is reached", error, _step(level), 2e-3)
        )

    def draw(axes: list["Axes"]) -> None:
        for series, N in enumerate((*sizes, _LARGE[0])):
            theory = curve(model, N=N, m=np.unique(np.rint(np.geomspace(1, 10 * N * N, 120))))
            axes[0].plot(
                theory.m, theory.error, **line(series), label=f"N = {N:,}" if N not in sizes else None
            )
        for series, result in enumerate(quadratic):
            draw_points(axes[0], series, result.m, [result])
        guide(axes[0], 0.25, "plateau")
        for series, N in enumerate((_CUBIC_N, 201, *_LARGE)):
            theory = curve(_CUBIC, N=N, m=np.unique(np.rint(float(N) ** np.linspace(0.3, 3.5, 160))))
            label = f"N = {N:,}" if series else None
            axes[1].plot(np.log(theory.m) / math.log(N), theory.error, **line(series), label=label)
        draw_points(axes[1], 0, np.log(cubic.m) / math.log(_CUBIC_N), [cubic])
        for level in (1, 2):
            guide(axes[1], _step(level), f"step {level}")
        axes[0].set(xscale="log", xlabel="examples m", title="quadratic kernel and teacher")
        axes[1].set(xlabel="ln m / ln N", title="cubic kernel and teacher")
        for ax, trained in zip(axes, (sizes, [_CUBIC_N]), strict=True):
            ax.set(ylabel=ERROR, ylim=(0, 0.5))
            legend(ax, [f"N = {N}" for N in trained])

    return Outcome(study.table(), claims, draw, panels=2)


EXPERIMENT = Experiment(
    "One finite-N curve joins the scales, with a step for each level of the teacher.", run
)
