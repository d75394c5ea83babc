"""Unequal classes: what an intercept and balanced weights do to each class's error in scikit-learn's SVMs."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from replica_solver.api._curve import curve
from replica_solver.api._experiment import Experiment, Outcome, Settings, above, below
from replica_solver.api._model import Model
from replica_solver.core._formats import stack
from replica_solver.core._plotting import CAVEAT, alpha_label, line, log_axis, points
from replica_solver.core._types import FloatArray
from replica_solver.experiments._drawing import legend
from replica_solver.experiments._study import follows
from replica_solver.model._gaussian import plain_normal_cdf

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N, _ALPHA = 100, np.array([1, 2, 4, 8, 14])
_THRESHOLD, _NOISE, _C = 1.0, 0.3, 3.0
_RARE = plain_normal_cdf(-_THRESHOLD / math.hypot(1, _NOISE))  # the share of the class +1
_TASK = Model(kernel="linear", teacher="linear", inputs="gaussian", threshold=_THRESHOLD, noise=_NOISE)
_MACHINES: dict[str, dict[str, Any]] = {
    "no intercept (LinearSVC)": {},
    "an intercept (SVC)": {"intercept": True},
    "an intercept and balanced weights (SVC)": {"intercept": True, "class_weight": "balanced"},
}
_RATES = {"false_negative_rate": "the rare class", "false_positive_rate": "the common class", "error": "all"}


def _draw_examples(random: np.random.Generator, m: int) -> tuple[FloatArray, FloatArray]:
    """Gaussian inputs have no special direction, so the teacher's can be the first. x/√N gives our kernel."""
    X = random.standard_normal((m, _N))
    return X / math.sqrt(_N), np.sign(X[:, 0] + _NOISE * random.standard_normal(m) - _THRESHOLD)


def _weights(X: FloatArray, y: FloatArray, intercept: bool = False, **options: Any) -> tuple[Any, Any]:
    """SVC always has an intercept, and LinearSVC penalises its own. So each serves where it is our machine."""
    from sklearn.svm import SVC, LinearSVC

    plain = LinearSVC(loss="hinge", C=_C, fit_intercept=False, dual=True, max_iter=10**5, random_state=0)
    machine = (SVC(kernel="linear", C=_C, **options) if intercept else plain).fit(X, y)
    return machine.coef_[0], machine.intercept_


def _one_run(settings: Settings, run: int) -> FloatArray:
    """The rates, by machine, rate and size. No code of ours draws or trains here."""
    random = np.random.default_rng([settings.seed, run])
    (X, y), (X_test, y_test) = (_draw_examples(random, m) for m in (_N * _ALPHA[-1], settings.test_size))
    rates = []
    for options in _MACHINES.values():
        fits = [_weights(X[:m], y[:m], **options) for m in _N * _ALPHA]
        wrong = np.array([y_test * (X_test @ w + b) < 0 for w, b in fits])
        rates.append([part.mean(axis=1) for part in (wrong[:, y_test > 0], wrong[:, y_test < 0], wrong)])
    return np.array(rates)


def run(settings: Settings) -> Outcome:
    runs = np.array([_one_run(settings, run) for run in range(settings.runs)])
    means, spreads = runs.mean(axis=0), runs.std(axis=0, ddof=1) / math.sqrt(len(runs))
    models = [_TASK.replace(loss="hinge", C=_C, **options) for options in _MACHINES.values()]
    curves = [curve(model, N=_N, alpha=_ALPHA) for model in models]
    theory, blocks = np.array([[each[rate] for rate in _RATES] for each in curves]), []
    for name, result, mean, spread in zip(_MACHINES, curves, means, spreads, strict=True):
        block = {"series": name, "N": _N, "alpha": result.alpha, "m": result.m, "runs": len(runs)}
        for rate, values, se in zip(_RATES, mean, spread, strict=True):
            block |= {f"{rate}_theory": result[rate], rate: values, f"{rate}_se": se}
        blocks.append(block | {"caveat": result.caveat})
    (_, _, without), (rare, common, error), (rare_balanced, common_balanced, error_balanced) = means
    claims = [
        follows("scikit-learn agrees with the theory, in each class and in all", theory, means, spreads, _N),
        above("Without an intercept it does worse than always saying no: least error", min(without), _RARE),
        below("An intercept lowers the error at every size: largest ratio", max(error / without), 0.5),
        above("But the rare class bears it: least ratio of the two classes' errors", min(rare / common), 5),
        below("Balanced weights help the rare class: ratio at α = 14", rare_balanced[-1] / rare[-1], 0.5),
        above("The common class pays: ratio at α = 14", common_balanced[-1] / common[-1], 2),
        above("So the error in all rises: ratio at α = 14", error_balanced[-1] / error[-1], 1.1),
    ]

    def draw(axes: list["Axes"]) -> None:
        grid = np.geomspace(0.7, 30, 40)
        for ax, block, model, mean, spread in zip(axes, blocks, models, means, spreads, strict=True):
            result, doubted = curve(model, N=_N, alpha=grid), np.asarray(block["caveat"]) != ""
            for series, rate in enumerate(_RATES):
                ax.plot(result.alpha, result[rate], **line(series))
                ax.errorbar(_ALPHA, mean[series], spread[series], **points(series))
                if doubted.any():
                    ax.plot(_ALPHA[doubted], mean[series, doubted], **CAVEAT)
            log_axis(ax, grid)
            ax.set(xlabel=alpha_label(1), ylabel="error rate", ylim=(0, 0.9), title=block["series"])
        heading = f"{_RARE:.0%} rare, N = {_N}, C = {_C:g}"
        legend(axes[0], list(_RATES.values()), key=True, limit=False, loc="upper right", title=heading)

    return Outcome(stack(blocks), claims, draw, panels=3)


EXPERIMENT = Experiment(
    "With unequal classes an intercept lowers the error, and balanced weights share it out.", run
)
