"""The result of `data curve`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from replica_solver.api.data._result import ErrorResult
from replica_solver.core._plotting import GUIDE, line, log_axis, plain, points
from replica_solver.core._types import FloatArray, IntArray, TextArray
from replica_solver.realdata._curve import EXTRAPOLATION, RESAMPLING
from replica_solver.realdata._metrics import metric_label
from replica_solver.realdata._pool import PAPER

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LONG_LABEL = 2000
_HEADROOM = 2.0  # The plot reaches at most so many times the highest error.


class DataCurve(ErrorResult):
    """The expected test error after training on m rows, in the target's units.

    Attributes
    ----------
    error_low, error_high
        The 95% band that the table's finite size puts on the error.
    method
        theory, resampling or extrapolation.
    baseline
        The error of the best constant prediction.
    r2, auc
        Beside a squared error or its root, the share of the target's variance that is explained. With the metric
        auc, the area under the ROC curve, which is 1 − error.
    training_error
        The mean error on the training rows themselves. `plot(training=False)` leaves it out.
    balanced_error, class_errors
        For classes: the mean of their error rates, and each one's own.
    caveat
        Empty, or in a few words why the point or its band may be off.
    fluctuation
        Of the theory, as are the next three: the standard deviation of the test error between training sets
        drawn from this table.
    bias2, variance
        The squared bias and the variance of the predictions, averaged over the rows.
    rank
        The rank of the kernel matrix that the theory used.
    resampled, resampled_se
        Where there was real training, its mean error and the standard error of that.
    rows_needed, rows_needed_low, rows_needed_high
        With `target_error`, where the curve and the edges of its band reach it. They are the same at each
        point, and NaN where the table cannot tell.
    """

    m: IntArray
    status: TextArray
    error_low: FloatArray
    error_high: FloatArray
    method: TextArray
    training_error: FloatArray
    fluctuation: FloatArray
    bias2: FloatArray
    variance: FloatArray
    rank: FloatArray
    resampled: FloatArray
    resampled_se: FloatArray
    rows_needed: FloatArray
    rows_needed_low: FloatArray
    rows_needed_high: FloatArray

    _shown = (
        "m",
        "status",
        "error",
        "error_low",
        "error_high",
        "baseline",
        "r2",
        "auc",
        "method",
        "resampled",
        "resampled_se",
    )
    _answers: tuple[str, ...] = ()

    @property
    def _last_within(self) -> int:
        return int(np.argmax(self.m * (self.method != EXTRAPOLATION)))

    def _table(self) -> tuple[dict[str, Any], list[str]]:
        table, notes = super()._table()
        if np.array_equal(
            table.get("resampled", ()), np.where(self.method == RESAMPLING, self.error, np.nan), True
        ):
            del table["resampled"]
        return table, notes

    def _sentences(self) -> list[str]:
        by_class = self._class_sentences(self._last_within, f" at m = {self.m[self._last_within]:,}")
        return [*super()._sentences(), *by_class, *self._answers]

    def _draw(self, ax: "Axes", *, training: bool = True, **style: Any) -> None:
        from matplotlib.ticker import LogLocator

        series, order = len(ax.collections), np.argsort(self.m)
        m, error, beyond = self.m[order], self.error[order], self.method[order] == EXTRAPOLATION
        style = line(series) | {"label": "test error", "marker": "." if len(m) < 4 else None} | style
        ax.plot(m[~beyond], error[~beyond], **style)
        ax.fill_between(
            m, self.error_low[order], self.error_high[order], color=style["color"], alpha=0.15, lw=0
        )
        if training:
            thin = {"linestyle": "-.", "linewidth": 0.9, "label": "training error"}
            ax.plot(m[~beyond], self.training_error[order][~beyond], **style | thin)
        if beyond.any():
            tail = slice(max(int(beyond.argmax()) - 1, 0), None)
            ax.plot(m[tail], error[tail], **style | {"linestyle": ":", "label": "extrapolation (heuristic)"})
            ax.axvline(self.model["rows"], **GUIDE, label="the table's size")
        highest = _HEADROOM * np.nanmax(error, initial=0)
        if self.baseline[0] <= min(1.5 * np.nanmax(self.error_high, initial=0), highest):
            dashed: dict[str, Any] = GUIDE | {"linestyle": "--"}
            ax.axhline(self.baseline[0], **dashed, label="the best constant")
        if "resampled" in self._table()[0]:
            ax.errorbar(self.m, self.resampled, self.resampled_se, **points(series), label="resampling")
        log_axis(ax, m)
        # The labels of 2 and 5 times a power of ten would run into each other.
        if m[-1] > max(_LONG_LABEL, 30 * m[0]):
            ax.xaxis.set_major_locator(LogLocator())
        ax.set(xlabel="training rows m")
        if 0 < 10 * np.nanmin(error, initial=np.inf) <= np.nanmax(error, initial=0):
            ax.set_yscale("log")
            ax.yaxis.set_major_formatter("{x:g}")
        # Neither a vast band nor a training error near 0 may squeeze the curve. Several curves need all the room.
        ax.autoscale(axis="y")
        if not series and ax.get_yscale() == "log":
            bottom, top = ax.get_ylim()
            ax.set_ylim(max(bottom, np.nanmin(error) / 10), min(top, highest), auto=None)
        elif not series and ax.get_ylim()[1] > highest > 0:
            ax.set_ylim(max(ax.get_ylim()[0], -0.03 * highest), highest, auto=None)
        tested = "\non all rows, training rows included" if self.settings["scheme"] == PAPER else ""
        ax.set_ylabel(metric_label(self.settings["metric"]) + tested)
        ax.set_title(plain(f"{self.model['name']}: {self.model['target']}"), wrap=True)
        ax.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2)
