"""`data select`: the kernel's width, and σ² or C, each pair scored from one fit."""

import math
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from replica_solver.api._table_options import TableOptions
from replica_solver.core._checks import NumberList, choice, number_list
from replica_solver.core._errors import InputError
from replica_solver.core._formats import table_text
from replica_solver.core._plotting import line, plain
from replica_solver.core._types import BoolArray, FloatArray, TextArray
from replica_solver.model._kernel import KernelLike
from replica_solver.realdata._data_result import DataResult
from replica_solver.realdata._grid import (
    CRITERIA,
    ESTIMATE,
    default_widths,
    score_grid,
    strength_list,
    warn_of_edges,
)
from replica_solver.realdata._kernels import data_kernel
from replica_solver.realdata._learner import GP, learner_name, strength_option
from replica_solver.realdata._metrics import Metric, as_metric, metric_label, metric_name
from replica_solver.realdata._pool import refuse_conflicts
from replica_solver.realdata._request import read_pool

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SCORES = dict(zip(CRITERIA, ("error", "negative_log_evidence", "profiled_evidence"), strict=True))


class Selection(DataResult):
    """One row for each pair of `l2` and `sigma2` or `C`; `best` marks the chosen one.

    `error` is that of `estimate`. The lowest of many estimates is somewhat too low.
    `profiled_evidence` is −ln Z after the kernel and σ² are scaled by the factor that suits the data best.
    """

    l2: FloatArray
    status: TextArray
    error: FloatArray
    best: BoolArray
    negative_log_evidence: FloatArray
    profiled_evidence: FloatArray

    @property
    def chosen(self) -> dict[str, float]:
        """The best values, as keywords for the other calls."""
        names = ("l2", self._strength) if self.model["kernel"] == "rbf" else (self._strength,)
        return {name: float(self[name][self.best][0]) for name in names}

    @property
    def _strength(self) -> str:
        return strength_option(self.model["learner"])

    def _ridge(self) -> tuple[str, list[int]]:
        """The axis along which the grid is shown, and the best row at each of its values."""
        axis = "l2" if len(np.unique(self.l2)) > 1 else self._strength
        order = np.lexsort((~self.best, self[_SCORES[self.settings["criterion"]]]))
        return axis, order[np.unique(self[axis][order], return_index=True)[1]].tolist()

    def __repr__(self) -> str:
        axis, rows = self._ridge()
        names = dict.fromkeys([*self.chosen, "status", "error", _SCORES[self.settings["criterion"]], "best"])
        shown = f"The best {self._strength} for each {axis}; CSV and JSON hold all {len(self)} pairs.\n"
        flags = " ".join(f"--{name} {value:g}" for name, value in self.chosen.items())
        table = table_text({name: self[name][rows] for name in names})
        return f"{table}\n{shown * (len(rows) < len(self))}{self._subject()}\nBest: {flags}"

    def _draw(self, ax: "Axes", **style: Any) -> None:
        axis, rows = self._ridge()
        ax.plot(self[axis][rows], self.error[rows], **line(len(ax.lines)) | {"marker": "."} | style)
        ax.plot(self[axis][self.best], self.error[self.best], "k*", markersize=11, label="chosen")
        ax.set(xscale="log", xlabel={"l2": "kernel width $l^2$", "sigma2": "$σ^2$"}.get(axis, axis))
        ax.set(ylabel=f"estimated {metric_label(self.settings['metric'])}", title=plain(self.model["name"]))
        ax.legend()


def select(
    source: object,
    y: object = None,
    *,
    learner: str | None = None,
    kernel: KernelLike = "rbf",
    l2: NumberList | None = None,
    sigma2: NumberList | None = None,
    C: NumberList | None = None,
    metric: Metric | None = None,
    criterion: str = ESTIMATE,
    **reading: Unpack[TableOptions],
) -> Selection:
    """Choose the kernel's width, and σ² or C. It warns if the best value lies on the edge of the grid.

    source, y, learner, kernel, reading: see `replica_solver.data`.
    l2, sigma2, C: the values to try; one number fixes that parameter. By default each spans several decades.
    metric: as in `estimate`.
    criterion: `estimate`, or for a GP `evidence` or `profiled-evidence`.
    """
    criterion = choice("criterion", criterion, CRITERIA)
    pool = read_pool(source, y, kernel, None, reading)
    name = learner_name(pool.classification, learner, sigma2, C)
    if name != GP and criterion != ESTIMATE:
        raise InputError("criterion", "an SVM has no evidence; take estimate, or --learner gp")
    metric, features = as_metric(metric, pool.classification), pool.X.shape[1]
    strengths = strength_list(name, sigma2 if name == GP else C)
    if np.isinf(strengths).all():
        refuse_conflicts(pool)
    if l2 is None and kernel != "rbf":
        widths, kernels = np.array([pool.l2 or math.nan]), [pool.kernel]
    else:
        widths = default_widths(features) if l2 is None else number_list("l2", l2)
        kernels = [data_kernel(kernel, width, features) for width in widths]

    scores = score_grid(pool.X, pool.y, kernels, name, strengths, lambda f, _: pool.errors(metric, f))
    i, j = scores.best(criterion)
    warn_of_edges({"l2": (widths, i), strength_option(name): (strengths, j)})
    columns = {
        "l2": np.repeat(widths, len(strengths)),
        strength_option(name): np.tile(strengths, len(widths)),
        "status": scores.status.ravel(),
        "error": scores.error.ravel(),
        "best": np.arange(scores.error.size) == i * len(strengths) + j,
        "negative_log_evidence": scores.evidence.ravel(),
        "profiled_evidence": scores.profiled.ravel(),
    }
    model = pool.describe() | {
        "kernel": "rbf" if kernel == "rbf" else pool.kernel.name,
        "l2": None,
        "learner": name,
    }
    return Selection(model, columns, {"metric": metric_name(metric), "criterion": criterion})
