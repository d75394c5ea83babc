"""The margins y·f of the training examples, under the hard margin and two soft ones."""

from typing import TYPE_CHECKING

import numpy as np

from replica_solver.api._capacity import capacity
from replica_solver.api._experiment import Experiment, Outcome, Settings, above, below, near
from replica_solver.api._margins import Margins, margins
from replica_solver.api._model import Model
from replica_solver.core._formats import stack
from replica_solver.core._types import FloatArray
from replica_solver.model._gaussian import plain_normal_cdf

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N, _ALPHA, _NOISE = 200, 3, 0.3
_TASK = Model(kernel="linear", teacher="linear", inputs="gaussian", noise=_NOISE)
_MACHINES = {
    "hard margin": _TASK,
    "hinge loss, C = 1": _TASK.replace(loss="hinge", C=1),
    "logistic loss, C = 10": _TASK.replace(loss="logistic", C=10),
}


def _trained_cumulative(result: Margins) -> FloatArray:
    """The share of the trained margins up to each bin's upper edge."""
    atoms = sum(share * (result.high >= place) for place, share in result.training_atoms.items())
    return np.asarray(np.cumsum(result.training_density * (result.high - result.low)) + atoms)


def run(settings: Settings) -> Outcome:
    results = {
        name: margins(model, N=_N, alpha=_ALPHA, runs=settings.runs, seed=settings.seed)
        for name, model in _MACHINES.items()
    }
    trained = {name: _trained_cumulative(result) for name, result in results.items()}
    hard, hinge, _ = results.values()
    inside = float(np.sum(hinge.training_density * (hinge.high - hinge.low), where=hinge.high <= 1))
    guesses = Model(kernel="linear", flip=0.5)
    gardner = margins(guesses, alpha=float(capacity(guesses, margin=1).alpha[0]))
    claims = [
        *(
            below(
                f"{name}: the trained distribution is the theory's: largest miss of a share",
                np.abs(trained[name] - result.cumulative).max(),
                0.025,
            )
            for name, result in results.items()
        ),
        near(
            "The hard margin puts a share of them at exactly 1", hard.training_atoms[1], hard.atoms[1], 0.015
        ),
        near("The hinge loss keeps a smaller one there", hinge.training_atoms[1], hinge.atoms[1], 0.015),
        above("It leaves far more inside the margin: trained ratio", inside / hinge.training_atoms[1], 2),
        near(
            "Random labels at Gardner's margin κ = 1 have the atom Φ(1)",
            gardner.atoms[1],
            plain_normal_cdf(1),
            1e-6,
        ),
    ]
    blocks = []
    for name, result in results.items():
        described = {"series": name, "N": _N, "alpha": _ALPHA, "runs": settings.runs}
        atoms = {
            "atom_at_1": result.atoms.get(1, 0.0),
            "training_atom_at_1": result.training_atoms.get(1, 0.0),
        }
        columns = {column: result[column] for column in result.columns}
        blocks.append(described | columns | {"training_cumulative": trained[name]} | atoms)

    def draw(axes: list["Axes"]) -> None:
        for ax, (name, result) in zip(axes, results.items(), strict=True):
            result.plot(ax).set_title(f"{name}, α = {_ALPHA}, N = {_N}")

    return Outcome(stack(blocks), claims, draw, panels=3)


EXPERIMENT = Experiment(
    "Training piles examples up at the margin 1, and a soft margin leaves others inside it.", run
)
