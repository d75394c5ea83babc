"""The search over kernel widths and regularisations, each scored from one fit."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from replica_solver.core._checks import number_list
from replica_solver.core._errors import InputError, NotConvergedError, NotSeparableError, warn
from replica_solver.core._progress import progress_bar
from replica_solver.core._result import NOT_CONVERGED, NOT_SEPARABLE, OK
from replica_solver.core._types import FloatArray, TextArray
from replica_solver.model._kernel import Kernel
from replica_solver.realdata._gp_fit import gp_path, negative_log_evidence
from replica_solver.realdata._kernels import gram, require_memory
from replica_solver.realdata._learner import GP, checked_learner, strength_option
from replica_solver.realdata._metrics import Metric, row_errors
from replica_solver.realdata._row_fit import RowFit
from replica_solver.realdata._svm_fit import svm_fit

ESTIMATE, EVIDENCE, PROFILED = CRITERIA = ("estimate", "evidence", "profiled-evidence")
_MAX_CELLS = 10_000


class Scores(NamedTuple):
    """Arrays of kernels × strengths. A cell whose status is not ok holds NaN."""

    status: TextArray
    error: FloatArray
    loss: FloatArray  # the mean training loss of the left-out predictions, which breaks ties
    evidence: FloatArray  # −ln Z; NaN for an SVM
    profiled: FloatArray

    def best(self, criterion: str = ESTIMATE) -> tuple[int, int]:
        """The indices of the kernel and the strength. If no cell was fitted, the reason is raised."""
        if np.all(self.status == NOT_SEPARABLE):
            raise NotSeparableError("no hard margin exists for these rows and kernels; give a finite C")
        if not np.any(self.status == OK):
            raise NotConvergedError("no fit of the grid converged; give smaller values of C")
        score = {ESTIMATE: self.error, EVIDENCE: self.evidence, PROFILED: self.profiled}[criterion]
        return divmod(int(np.lexsort((self.loss.ravel(), score.ravel()))[0]), int(score.shape[1]))


def default_widths(features: int) -> FloatArray:
    """Values of l² around 2·features, the mean squared distance of z-scored rows."""
    return 2.0 * features * 2.0 ** np.arange(-4, 7)


def default_strengths(learner: str) -> FloatArray:
    """σ² from 1e-5 to 10, or C from 0.1 to 1000."""
    decades = range(-5, 1) if learner == GP else range(-1, 3)
    steps = [float(f"{step}e{decade}") for decade in decades for step in (1, 3)]
    return np.array([*steps, 10.0 ** (decades[-1] + 1)])


def strength_list(learner: str, values: Any) -> FloatArray:
    """Values of σ² or C from a LIST or a sequence, in which C may be inf. None is the default grid."""
    if values is None:
        return default_strengths(learner)
    items: Any = values.split(",") if isinstance(values, str) and ":" not in values else values
    if isinstance(items, str) or np.ndim(items) > 1 or np.size(items) == 0:
        items = number_list(strength_option(learner), items)
    return np.array([checked_learner(learner, item).strength for item in np.atleast_1d(items).tolist()])


def warn_of_edges(axes: Mapping[str, tuple[FloatArray, int]]) -> None:
    """`axes` gives each option's values and the index of its best."""
    for option, (values, best) in axes.items():
        if (
            values.min() < values.max()
            and values[best] in (values.min(), values.max())
            and values[best] < math.inf
        ):
            side = "smaller" if values[best] == values.min() else "larger"
            warn(f"The best {option}, {values[best]:g}, lies on the edge of the grid; try {side} values too.")


def score_grid(
    X: FloatArray,
    y: FloatArray,
    kernels: Sequence[Kernel],
    learner: str,
    strengths: FloatArray,
    metric: Metric,
) -> Scores:
    """y may have a column of ±1 for each class; the error is then that of the class with the largest field."""
    if (cells := len(kernels) * len(strengths)) > _MAX_CELLS:
        raise InputError("l2", f"the grid has {cells:,} cells; the limit is {_MAX_CELLS:,}")
    require_memory(4 * len(y) ** 2, f"selection on {len(y):,} rows", "select on a random part of the rows")
    status = np.full((len(kernels), len(strengths)), OK, dtype="U16")
    scores = Scores(status, *(np.full(status.shape, math.nan) for _ in range(4)))
    with progress_bar(status.size, "Selecting") as bar:
        for i, kernel in enumerate(kernels):
            K = gram(kernel, X)
            fits = gp_path(K, y, strengths) if learner == GP else _svm_path(K, y, strengths)
            for j, fit in enumerate(fits):
                bar.update(1)
                if isinstance(fit, str):
                    status[i, j] = fit
                    continue
                scores.error[i, j] = _errors(metric, fit.left_out, y).mean()
                if learner == GP:
                    scores.loss[i, j] = np.mean((fit.left_out - y) ** 2)
                    scores.evidence[i, j] = negative_log_evidence(fit, y)
                    scores.profiled[i, j] = negative_log_evidence(fit, y, profiled=True)
                else:
                    scores.loss[i, j] = np.maximum(1 - y * fit.left_out, 0.0).mean()
    return scores


def _errors(metric: Metric, predictions: FloatArray, y: FloatArray) -> FloatArray:
    if y.ndim == 1:
        return row_errors(metric, predictions, y)
    return np.asarray(predictions.argmax(axis=1) != y.argmax(axis=1), dtype=np.float64)


def _svm_path(K: FloatArray, y: FloatArray, values: FloatArray) -> Iterator[RowFit | str]:
    """A fit or a status for each C."""
    fit, fitted_at = None, 0.0
    for C in values:
        try:
            # A fit with no weight at its cap also solves every larger C, unless twins share a weight.
            if fit is None or fitted_at > C or np.abs(fit.coefficients).max() > 0.499 * fitted_at:
                columns = [svm_fit(K, labels, C) for labels in np.atleast_2d(y.T)]
                arrays = (np.array([c[part] for c in columns]).T.reshape(y.shape) for part in range(3))
                fit, fitted_at = RowFit(next(arrays), next(arrays), next(arrays)), C
            yield fit
        except NotSeparableError:
            yield NOT_SEPARABLE
        except NotConvergedError:
            yield NOT_CONVERGED
