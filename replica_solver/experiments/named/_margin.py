"""Figure 2 of Malzahn and Opper: the margin of an SVM on real data, against Eq. (10)."""

from typing import TYPE_CHECKING

import numpy as np

from replica_solver.api._experiment import Experiment, Outcome, Settings, below
from replica_solver.api.data._margin import margin
from replica_solver.core._formats import stack
from replica_solver.core._plotting import GUIDE, line, points
from replica_solver.experiments._datasets import public_datasets

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_M = np.array([4, 5, 6, 7, 9, 14, 19, 24, 33, 50, 100])
_FORMS = {"predicted": "Eq. (10)", "predicted_averaged_last": "Eq. (10), averaged last"}


def run(settings: Settings) -> Outcome:
    sonar, pima = public_datasets(settings.data, "sonar", "pima")
    runs, cases = settings.splits, (("Sonar", sonar, 120), ("Pima", pima, 2), ("Pima", pima, 14))
    results = [margin(data, m=_M, l2=l2, runs=runs, seed=settings.seed) for _, data, l2 in cases]
    plain, last = ([result[form] / result.measured for result in results] for form in _FORMS)
    claims = [
        below("Eq. (10) holds on Sonar: largest relative miss", max(abs(plain[0] - 1)), 0.15),
        below("It holds on Pima with a narrow kernel: largest relative miss", max(abs(plain[1] - 1)), 0.15),
        below("With a wider one it falls short: largest ratio at m ≥ 24", max(plain[2][_M >= 24]), 0.8),
        below(
            "Averaging last repairs that: largest relative miss there", max(abs(last[2][_M >= 24] - 1)), 0.15
        ),
    ]
    table = stack(
        [
            {"data": name.lower(), "l2": l2, "runs": runs}
            | {column: result[column] for column in result.columns}
            for (name, _, l2), result in zip(cases, results, strict=True)
        ]
    )

    def draw(axes: list["Axes"]) -> None:
        for ax, (form, title) in zip(axes, _FORMS.items(), strict=True):
            for series, ((name, _, l2), result) in enumerate(zip(cases, results, strict=True)):
                style = points(series) | line(series) | {"linewidth": 0.8, "label": f"{name}, $l^2$ = {l2}"}
                ax.errorbar(result.measured**-0.5, result[form] ** -0.5, **style)
            ax.plot((0.012, 0.6), (0.012, 0.6), **GUIDE)
            ax.set(xscale="log", yscale="log", title=f"{title}; m from 100 (left) to 4")
            ax.set(xlabel="measured margin $κ_*$", ylabel="predicted margin")
        axes[0].legend()

    return Outcome(table, claims, draw, panels=2)


EXPERIMENT = Experiment("The fields on unseen rows predict an SVM's margin, but not at every width.", run)
