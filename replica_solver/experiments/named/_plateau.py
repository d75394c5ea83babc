"""The plateau between the two scales."""

from typing import TYPE_CHECKING

import numpy as np

from replica_solver.api._curve import curve
from replica_solver.api._experiment import Experiment, Outcome, Settings, below
from replica_solver.api._model import Model
from replica_solver.core._plotting import limit_line, line
from replica_solver.experiments._drawing import ERROR, draw_points, legend
from replica_solver.experiments._study import END_OF_SCALE, Study, limit_error, plateau
from replica_solver.model._sizes import CHAPTER_N

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GAPS, _SHARES = (0, 0.5, 1, 1.5), (0.25, 0.5, 0.75)
_M = 14 * CHAPTER_N  # N^1.5, midway between the scales


def _model(gap: float, share: float) -> Model:
    return Model(gap=gap, teacher=(share, 1 - share))


def run(settings: Settings) -> Outcome:
    study, pairs = Study(settings), [(gap, share) for gap in _GAPS for share in _SHARES]
    results = {
        (gap, share): study.validate(f"gap {gap}, linear share {share}", _model(gap, share), m=_M)
        for gap, share in pairs
    }
    formula = np.array([plateau(*pair) for pair in pairs])
    ends = np.array([limit_error(_model(*pair), END_OF_SCALE) for pair in pairs])
    starts = np.array([limit_error(_model(*pair), 1e-8, order=2) for pair in pairs])
    trained = np.array([results[pair].simulation[0] for pair in pairs]).reshape(len(_GAPS), -1)
    claims = [
        study.agreement(),
        below("The plateau is the error of the teacher's linear part: miss", max(abs(ends - formula)), 1e-6),
        below("The linear scale ends where the quadratic one starts: miss", max(abs(ends - starts)), 1e-6),
        below("A wider gap lowers the trained error: largest ratio", np.max(trained[1:] / trained[:-1]), 1),
        below("So does a larger linear share: largest ratio", np.max(trained[:, 1:] / trained[:, :-1]), 1),
    ]

    def along(ax: "Axes", series: int, x: np.ndarray, models: list[Model]) -> None:
        ax.plot(x, [limit_error(model, END_OF_SCALE) for model in models], **limit_line(series))
        ax.plot(x, [curve(model, N=CHAPTER_N, m=_M).error[0] for model in models], **line(series))

    def draw(axes: list["Axes"]) -> None:
        gaps, shares = np.linspace(0, 2, 41), np.linspace(0.01, 0.99, 50)
        for series, share in enumerate(_SHARES):
            along(axes[0], series, gaps, [_model(gap, share) for gap in gaps])
            draw_points(axes[0], series, _GAPS, [results[gap, share] for gap in _GAPS])
        for series, gap in enumerate(_GAPS):
            along(axes[1], series, shares, [_model(gap, share) for share in shares])
            draw_points(axes[1], series, _SHARES, [results[gap, share] for share in _SHARES])
        title = f"bands: the plateau; lines: N = {CHAPTER_N}, m = {_M}"
        axes[0].set(xlabel="gap γ", ylabel=ERROR, title=title, ylim=(-0.01, 0.5))
        axes[1].set(xlabel="the teacher's linear share $τ_1$", title=title, ylim=(-0.01, 0.5))
        legend(axes[0], [f"$τ_1$ = {share}" for share in _SHARES], key=True)
        legend(axes[1], [f"γ = {gap}" for gap in _GAPS])

    return Outcome(study.table(), claims, draw, panels=2)


EXPERIMENT = Experiment(
    "The plateau is the error of the teacher's linear part, and joins the two scales.", run
)
