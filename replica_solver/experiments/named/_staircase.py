"""A target link(w·x) on the sphere is learnt one order of the link at each scale m ∼ N^L."""

import math
from typing import TYPE_CHECKING

import numpy as np

from replica_solver.api._curve import curve
from replica_solver.api._experiment import Experiment, Outcome, Settings, above, below, near
from replica_solver.api._model import Model
from replica_solver.core._plotting import GUIDE, limit_line, line, log_axis
from replica_solver.experiments._drawing import draw_points, guide, legend
from replica_solver.experiments._study import Study, limit_error

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHARES = (0.5, 0.3, 0.2)  # of the target's variance, in the Hermite polynomials of the orders 1, 2 and 3
_STEPS = (1.0, 0.5, 0.2, 0.0)  # what is left once the orders up to 0, 1, 2 and 3 are learnt
_LINK = f"hermite:0,{','.join(str(math.sqrt(share)) for share in _SHARES)}"
_TASK = Model(
    kernel="poly:0,0.6,0.3,0.1", teacher="linear", inputs="sphere", regression=True, link=_LINK, C=30
)
_QUADRATIC = _TASK.replace(kernel="poly:0,0.6,0.4")
_TRAINED = {16: (8, 30, 100, 300, 700, 1500), 100: (100, 300, 1000)}  # N: m
_LARGE_N, _HUGE_N = 10**3, 10**5
_ERROR = "mean squared error"


def run(settings: Settings) -> Outcome:
    study = Study(settings.at_most(runs=25, test_size=4000))
    small, large = (study.validate("cubic kernel", _TASK, N=N, m=m) for N, m in _TRAINED.items())
    blind = study.validate("quadratic kernel", _QUADRATIC, N=16, m=_TRAINED[16][2:])
    claims = [study.agreement()]
    for order in (1, 2, 3):
        ends = [limit_error(_TASK, alpha, order) for alpha in (1e-4, 1e4)]
        miss = np.abs(np.subtract(ends, _STEPS[order - 1 : order + 1])).max()
        claims.append(below(f"The scale N^{order} learns the order {order} and no other: miss", miss, 1e-3))
    claims += [
        near("Training stands on step 1 at N = 100, m = N^1.5", large.simulation[-1], _STEPS[1], 0.08),
        below("At N = 16 it learns the last order too: error at m = 1500", small.simulation[-1], _STEPS[2] / 10),
        above("A quadratic kernel cannot: ratio of the errors there", blind.simulation[-1] / small.simulation[-1], 10),
    ]  # fmt: skip

    def draw(axes: list["Axes"]) -> None:
        shown = [(_TASK, small), (_TASK, large), (_QUADRATIC, blind)]
        lines = [(model, result.model["N"]) for model, result in shown] + [(_TASK, _HUGE_N)]
        for series, (model, N) in enumerate(lines):
            theory = curve(model, N=N, m=np.unique(np.rint(float(N) ** np.linspace(0.4, 3.4, 100))))
            label = f"N = {N:,}" if N == _HUGE_N else None
            axes[0].plot(np.log(theory.m) / math.log(N), theory.error, **line(series), label=label)
        for series, (_, result) in enumerate(shown):
            draw_points(axes[0], series, np.log(result.m) / math.log(result.model["N"]), [result])
        axes[0].set(xlabel="ln m / ln N", title="a cubic kernel and link, on the sphere")
        legend(axes[0], ["N = 16", "N = 100", "N = 16, quadratic kernel"], loc="upper right")
        alpha, N = np.geomspace(0.01, 100, 60), _LARGE_N
        for series, order in enumerate((1, 2, 3)):
            axes[1].plot(alpha, curve(_TASK, alpha=alpha, order=order).error, **limit_line(series))
            finite = curve(_TASK, alpha=alpha, order=order, N=N)
            axes[1].plot(finite.alpha, finite.error, **line(series), label=f"L = {order}")
        log_axis(axes[1], alpha)
        axes[1].set(xlabel=r"$\alpha^{(L)} = m/N^L$", title=f"each scale; bands: N → ∞; lines: N = {N:,}")
        axes[1].legend(loc="upper right")
        for ax in axes:
            ax.set(ylabel=_ERROR, ylim=(-0.02, 1.05))
        for order in (1, 2):
            guide(axes[0], _STEPS[order], f"step {order}")
            axes[1].axhline(_STEPS[order], **GUIDE)

    return Outcome(study.table(), claims, draw, panels=2)


EXPERIMENT = Experiment("A function of one direction is learnt one polynomial order at each scale.", run)
