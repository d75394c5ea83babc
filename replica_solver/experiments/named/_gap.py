"""What a gap around the teacher's boundary does on each scale."""

from typing import TYPE_CHECKING

import numpy as np

from replica_solver.api._curve import curve
from replica_solver.api._experiment import Experiment, Outcome, Settings, below, near
from replica_solver.api._model import Model
from replica_solver.core._plotting import alpha_label, limit_line, line
from replica_solver.experiments._drawing import ERROR, draw_curves, draw_points, legend
from replica_solver.experiments._study import PERCEPTRON_CONSTANT, Study, exponent, limit_error, plateau
from replica_solver.model._sizes import CHAPTER_N

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# gap: the values of α(2) at which a test set still holds errors
_QUADRATIC = {0: (0.25, 1, 2, 3), 0.5: (0.25, 1, 2, 3), 1: (0.25, 0.5, 1, 1.5, 2)}


def run(settings: Settings) -> Outcome:
    study, N = Study(settings), settings.size(61)
    models = {gap: Model(gap=gap) for gap in _QUADRATIC}
    linear = [study.validate(f"gap {gap}", models[gap], alpha=(0.25, 0.5, 1, 2, 4)) for gap in models]
    quadratic = [
        study.validate(f"gap {gap}", models[gap], alpha=alpha, order=2, N=N)
        for gap, alpha in _QUADRATIC.items()
    ]
    claims = [study.agreement()]
    for gap, model in models.items():
        power = exponent(model, plateau(gap), alpha=1e5)
        claims.append(near(f"γ = {gap}: the plateau is reached as 1/α(1): exponent", power, -1, 0.005))
    product = 2e6 * limit_error(models[0], 1e6, order=2)
    claims.append(
        near("γ = 0: the error then falls as 1/α(2): 2·error·α", product, PERCEPTRON_CONSTANT, 1e-4)
    )
    for gap in (0.5, 1):
        early, late = curve(models[gap], alpha=(1e4, 1e5), order=2).log_error
        claims.append(
            near(f"γ = {gap}: ln(error) falls as −α(2)²: exponent", np.log10(late / early), 2, 0.01)
        )
    drop = quadratic[-1].simulation[-1] / quadratic[0].simulation[2]
    claims.append(below("At α(2) = 2 a gap of 1 cuts the trained error a hundredfold: ratio", drop, 0.01))

    def draw(axes: list["Axes"]) -> None:
        wide, short = np.geomspace(0.1, 1000, 100), np.geomspace(0.1, 5, 50)
        for series, (gap, model) in enumerate(models.items()):
            floor = plateau(gap)
            axes[0].plot(wide, curve(model, alpha=wide).error - floor, **limit_line(series))
            axes[0].plot(short, curve(model, alpha=short, N=CHAPTER_N).error - floor, **line(series))
            draw_points(axes[0], series, linear[series].alpha, [linear[series]], floor)
            draw_curves(axes[1], series, model, np.linspace(0, 4, 160), quadratic[series])
        axes[0].set(xscale="log", yscale="log", xlabel=alpha_label(1), ylabel="error − plateau")
        axes[0].set_title(f"linear scale, N = {CHAPTER_N}")
        axes[1].set(yscale="log", xlabel=alpha_label(2), ylabel=ERROR, ylim=(1e-8, 1))
        axes[1].set_title(f"quadratic scale, N = {N}")
        legend(axes[0], [f"gap γ = {gap}" for gap in models], key=True, loc="lower left")

    return Outcome(study.table(), claims, draw, panels=2)


EXPERIMENT = Experiment(
    "The plateau is reached slowly; after it, a gap makes the error fall as exp(−α²).", run
)
