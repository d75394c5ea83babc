"""Linear regression under outliers: four losses, each at its best C."""

import math
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from replica_solver.api._curve import curve
from replica_solver.api._experiment import Experiment, Outcome, Settings, above, below, near
from replica_solver.api._model import Model
from replica_solver.api._validate import Validation
from replica_solver.core._plotting import alpha_label, line, log_axis, points
from replica_solver.core._types import FloatArray
from replica_solver.experiments._drawing import legend, log_ticks
from replica_solver.experiments._study import Study

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N, _NOISE, _OUTLIER_NOISE = 100, 0.5, 5.0
_LOSSES = {
    "square": "square",
    "huber:0.5": "Huber, δ = 0.5",
    "absolute": "absolute",
    "epsilon-insensitive:0.75": "ε-insensitive, ε = 0.75",
}
# One panel varies α at the share of outliers _SHARE, and the other that share at _ALPHA.
_SHARE, _ALPHAS = 0.1, (0.5, 2, 5, 12)
_ALPHA, _SHARES = 5, (0, _SHARE, 0.3)
_LATE = 1e5


def _model(loss: str, share: float) -> Model:
    task = Model(kernel="linear", teacher="linear", inputs="gaussian", regression=True, noise=_NOISE)
    return task.replace(loss=loss, outliers=share, outlier_noise=_OUTLIER_NOISE, C="best")


def _trained(results: Sequence[Sequence[Validation]], column: str = "clean_error") -> FloatArray:
    return np.array([[result.simulated[column][0] for result in row] for row in results])


def run(settings: Settings) -> Outcome:
    study = Study(settings.at_most(test_size=2000), also=("clean_error",))

    @cache
    def point(loss: str, share: float, alpha: float) -> Validation:
        return study.validate_at_best(
            f"{loss}, outliers {share}, best C", _model(loss, share), N=_N, alpha=alpha
        )

    by_size = [[point(loss, _SHARE, alpha) for alpha in _ALPHAS] for loss in _LOSSES]
    by_share = [[point(loss, share, _ALPHA) for share in _SHARES] for loss in _LOSSES]
    last, (clean, _, spoilt) = _trained(by_size)[:, -1], _trained(by_share).T
    square, absolute = (curve(_model(loss, _SHARE), alpha=_LATE) for loss in ("square", "absolute"))
    like_mean, like_median = (_LATE * result.clean_error[0] for result in (square, absolute))
    variance = (1 - _SHARE) * _NOISE**2 + _SHARE * _OUTLIER_NOISE**2
    density = ((1 - _SHARE) / _NOISE + _SHARE / _OUTLIER_NOISE) / math.sqrt(2 * math.pi)  # of the noise, at 0
    claims = [
        study.agreement(),
        study.agreement_in("clean_error", "So does the error against the clean targets"),
        below("Robust losses win at α = 12: largest trained ratio", max(last[1:] / last[0]), 0.5),
        above("Without outliers the square loss wins: least trained ratio", min(clean[1:] / clean[0]), 1),
        below("With 30% of them it loses: largest trained ratio", max(spoilt[1:] / spoilt[0]), 0.75),
        near("Its best C is 1/(2·variance of the noise)", square.C[0], 0.5 / variance, 1e-3),
        near("At large α it pays for that whole variance: error·α", like_mean, variance, 1e-3),
        near("The absolute loss pays as a median does: error·α", like_median, 0.25 / density**2, 1e-3),
    ]

    def draw(axes: list["Axes"]) -> None:
        alpha, shares = np.geomspace(0.3, 30, 18), 0.4 * np.linspace(0, 1, 15) ** 2
        for series, loss in enumerate(_LOSSES):
            axes[0].plot(alpha, curve(_model(loss, _SHARE), alpha=alpha).clean_error, **line(series))
            errors = [curve(_model(loss, share), alpha=_ALPHA).clean_error[0] for share in shares]
            axes[1].plot(shares, errors, **line(series))
            for ax, x, results in zip(axes, (_ALPHAS, _SHARES), (by_size, by_share), strict=True):
                se = _trained(results, "clean_error_se")[series]
                ax.errorbar(x, _trained(results)[series], se, **points(series))
        titles = (f"{_SHARE:.0%} outliers", f"α = {_ALPHA}")
        for ax, title in zip(axes, titles, strict=True):
            ax.set(yscale="log", ylabel="mean squared error on clean targets")
            ax.set_title(f"{title}; lines: N → ∞; points: N = {_N}")
        log_axis(axes[0], alpha)
        log_ticks(axes[0].yaxis, (0.02, 0.05, 0.1, 0.2, 0.5, 1))
        log_ticks(axes[1].yaxis, (0.05, 0.1, 0.2, 0.5))
        axes[0].set_xlabel(alpha_label(1))
        axes[1].set(xlabel="share of outliers", xticks=(0, 0.1, 0.2, 0.3, 0.4))
        legend(axes[0], list(_LOSSES.values()), loc="lower left", title="each at its best C")

    return Outcome(study.table(), claims, draw, panels=2)


EXPERIMENT = Experiment(
    "A few outliers cost least squares dearly, even at its best C, and robust losses little.", run
)
