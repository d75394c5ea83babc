"""`data estimate`: the test error from one fit, without a test set."""

import math
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from replica_solver.core._errors import InputError
from replica_solver.core._plotting import GUIDE, Style, plain, points
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.realdata._data_result import DataResult
from replica_solver.realdata._gp_fit import negative_log_evidence
from replica_solver.realdata._metrics import Metric, as_metric, band, metric_name
from replica_solver.realdata._one_fit import GRAM_ROWS, fit_rows
from replica_solver.realdata._request import DataOptions, read_request
from replica_solver.realdata._svm_fit import svm_refits

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Estimate(DataResult):
    """One row: the test error of the machine trained on the whole table, with its 95% band.

    `predictions` holds what each row would be given if it were left out, and `targets` its target, in the
    order of the source. Classes are ±1.
    """

    m: IntArray
    error: FloatArray
    error_low: FloatArray
    error_high: FloatArray
    training_error: FloatArray
    support_fraction: FloatArray  # of an SVM
    negative_log_evidence: FloatArray  # of a GP, for the standardised target

    predictions: FloatArray
    targets: FloatArray

    def _draw(self, ax: "Axes", **style: Any) -> None:
        if self.model["task"] == "regression":
            ax.plot(
                self.targets,
                self.predictions,
                **{"color": points(0)["color"], "marker": ".", "ls": ""} | style,
            )
            ax.axline((self.targets[0],) * 2, slope=1, **GUIDE)
            ax.set(xlabel=plain(self.model["target"]), ylabel="prediction when left out")
            return
        for label, dashes, name in zip((-1, 1), ("-", "--"), self.model["classes"], strict=True):
            defaults: Style = {
                "bins": 30,
                "histtype": "step",
                "linestyle": dashes,
                "label": f"class {plain(name)}",
            }
            ax.hist(self.predictions[self.targets == label], **defaults | style)
        ax.axvline(0, **GUIDE)
        ax.set(xlabel="prediction when left out", ylabel="rows")
        ax.legend()


def estimate(
    source: object,
    y: object = None,
    *,
    metric: Metric | None = None,
    exact: bool = False,
    **options: Unpack[DataOptions],
) -> Estimate:
    """Estimate the test error from one fit on the whole table.

    For a GP this is Eq. (9) of Malzahn and Opper, which is exact leave-one-out. For an SVM it is that
    equation's analogue, which is approximate and mostly a little too high.

    source, y, options: the table and the learner; see `replica_solver.data`.
    metric: `squared`, `absolute`, `zero-one`, or a function (predictions, targets) ↦ an error for each row.
    exact: make an SVM's estimate exact leave-one-out too, with one more fit for each support vector.
    """
    pool, learner = read_request(source, y, options)
    metric = as_metric(metric, pool.classification)
    refit = exact and not learner.is_gp
    if refit and len(pool) > GRAM_ROWS:
        raise InputError("exact", f"refits for each support vector, and is limited to {GRAM_ROWS:,} rows")
    fit = fit_rows(pool.kernel, pool.X, pool.y, learner)
    left_out = svm_refits(pool.gram, pool.y, learner.strength, fit) if refit else fit.left_out
    errors = pool.errors(metric, left_out)
    low, high = band(metric, float(errors.mean()), errors)
    columns = {
        "m": len(pool),
        "error": errors.mean(),
        "error_low": low,
        "error_high": high,
        "training_error": pool.errors(metric, fit.fitted).mean(),
        "support_fraction": math.nan if learner.is_gp else np.mean(fit.coefficients != 0),
        "negative_log_evidence": negative_log_evidence(fit, pool.y) if learner.is_gp else math.nan,
    }
    settings = {"metric": metric_name(metric), "exact": bool(exact or learner.is_gp)}
    result = Estimate(pool.describe() | learner.describe(), columns, settings)
    result.predictions, result.targets = map(pool.in_source_order, (pool.in_units(left_out), pool.target))
    return result
