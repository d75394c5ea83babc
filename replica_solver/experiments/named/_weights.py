"""What the linear and the quadratic weights do on the linear scale."""

import math
from typing import TYPE_CHECKING

import numpy as np

from replica_solver.api._curve import curve
from replica_solver.api._experiment import Experiment, Outcome, Settings, above, below
from replica_solver.api._model import Model
from replica_solver.core._plotting import alpha_label, limit_line, line, points
from replica_solver.core._result import Result
from replica_solver.core._types import FloatArray
from replica_solver.experiments._drawing import ERROR, draw_curves, legend
from replica_solver.experiments._study import Study
from replica_solver.model._sizes import CHAPTER_N

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COSINES = ("cosine_1", "cosine_2")
_HALF = 0.5  # the linear level's share of the teacher, and its weight in the kernel


def _linear_error(result: Result) -> FloatArray:
    """The error of the machine without its quadratic weights."""
    return np.asarray(np.arccos(result["cosine_1"] * math.sqrt(_HALF)) / math.pi)


def run(settings: Settings) -> Outcome:
    study, model = Study(settings, also=_COSINES), Model()
    result = study.validate("quadratic SVM", model, alpha=(0.25, 0.5, 1, 2, 5, 10, 20))
    trained, theory = result.simulated, result.theory_curve
    alpha = np.unique(np.rint(np.geomspace(0.1, 40, 100) * CHAPTER_N)) / CHAPTER_N
    limit, finite = curve(model, alpha=alpha), curve(model, alpha=alpha, N=CHAPTER_N)
    late = curve(model, alpha=1e4)
    quadratic_share = 1 - late.q[0] / (_HALF * late.alpha[0] * late.norm2_per_example[0])
    miss = max(np.abs(trained[name] - theory[name]).max() for name in _COSINES)
    fading = [curve(model, alpha=5, N=N)["cosine_2"][0] for N in (10**4, 10**6)]
    claims = [
        study.agreement(),
        below("The trained cosines follow the theory: largest miss", miss, 0.03),
        above("The linear weights align with the teacher's: cosine at α = 10⁴", late["cosine_1"][0], 0.999),
        below("The quadratic ones stay random: cosine at α = 5, N = 10⁶", fading[1], 0.01),
        below("That cosine falls as 1/√N: its ratio to N = 10⁴", fading[1] / fading[0], 0.11),
        above("Yet they carry most of the norm: their share at α = 10⁴", quadratic_share, 0.99),
        below(
            "They are harmless: leaving them out of the trained machines lowers the error by at most",
            (trained.error - _linear_error(trained)).max(),
            0.005,
        ),
    ]

    def draw(axes: list["Axes"]) -> None:
        for series, name in enumerate(_COSINES):
            axes[0].plot(alpha, limit[name], **limit_line(series))
            axes[0].plot(alpha, finite[name], **line(series))
            axes[0].errorbar(trained.alpha, trained[name], trained[f"{name}_se"], **points(series))
        draw_curves(axes[1], 0, model, alpha, result)
        axes[1].plot(alpha, _linear_error(finite), **line(1))
        axes[1].errorbar(trained.alpha, _linear_error(trained), **points(1))
        for ax, label in zip(axes, ("cosine to the teacher's weights", ERROR), strict=True):
            ax.set(xscale="log", xlabel=alpha_label(1), ylabel=label, title=f"N = {CHAPTER_N}")
        legend(axes[0], ["linear weights", "quadratic weights"])
        legend(axes[1], ["the whole machine", "its linear weights alone"], key=True)

    return Outcome(study.table(), claims, draw, panels=2)


EXPERIMENT = Experiment(
    "At m ∼ N the linear weights align, and the quadratic ones stay random and harmless.", run
)
