"""`data curve`: the learning curve of a table."""

import math
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import numpy as np

from replica_solver.core._checks import NumberList, choice, whole
from replica_solver.core._errors import NotConvergedError, warn
from replica_solver.core._plotting import GUIDE, line, log_axis, plain, points, scale_for
from replica_solver.core._progress import progress_bar
from replica_solver.core._result import NOT_CONVERGED, OK
from replica_solver.core._types import FloatArray, IntArray, TextArray
from replica_solver.realdata._averages import Shortfall, fluctuation
from replica_solver.realdata._data_result import DataResult
from replica_solver.realdata._extrapolation import anchor_sizes, fit_power_law
from replica_solver.realdata._learner import Learner
from replica_solver.realdata._metrics import (
    SQUARED,
    ZERO_ONE,
    band,
    error_unit,
    least_band,
    metric_label,
    named_metric,
)
from replica_solver.realdata._pool import Pool
from replica_solver.realdata._pool_theory import (
    STIFF_CONFLICTS,
    PoolTheory,
    has_stiff_conflicts,
    warn_of_misses,
)
from replica_solver.realdata._request import DataOptions, read_request, run_count, sample_sizes
from replica_solver.realdata._sites import PAPER, SCHEMES, SUBSAMPLE
from replica_solver.realdata._splits import resample

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Point: TypeAlias = dict[str, Any]

THEORY, RESAMPLING, EXTRAPOLATION = "theory", "resampling", "extrapolation"
_DEFAULT_RUNS = 50
_VALUES = ("error", "error_low", "error_high")
_DETAILS = ("fluctuation", "bias2", "variance", "rank")
_CHECKED = ("resampled", "resampled_se")


class DataCurve(DataResult):
    """The expected test error after training on m rows, in the target's units.

    error_low, error_high: the 95% band that the table's finite size puts on it.
    fluctuation: the standard deviation of the test error between training sets drawn from this table.
    bias2, variance: the squared bias and the variance of the predictions, averaged over the rows.
    rank: of the kernel matrix that the theory used.
    resampled, resampled_se: with `check`, the error in real training and its standard error.
    """

    m: IntArray
    status: TextArray
    error: FloatArray
    error_low: FloatArray
    error_high: FloatArray
    method: TextArray
    fluctuation: FloatArray
    bias2: FloatArray
    variance: FloatArray
    rank: FloatArray

    _shown = ("m", "status", *_VALUES, "method", *_CHECKED)

    def __repr__(self) -> str:
        power = self.settings["exponent"]
        if power is None:
            return super().__repr__()
        return (
            f"{super().__repr__()}\nTwice the {self.model['rows']:,} rows would leave about "
            f"{2**-power:.0%} of the error, if the curve goes on as m^-{power:.2f}. That is a heuristic."
        )

    def _draw(self, ax: "Axes", **style: Any) -> None:
        series, order = len(ax.collections), np.argsort(self.m)
        m, error, beyond = self.m[order], self.error[order], self.method[order] == EXTRAPOLATION
        style = (
            line(series) | {"label": self.settings["method"], "marker": "." if len(m) < 4 else None} | style
        )
        ax.plot(m[~beyond], error[~beyond], **style)
        ax.fill_between(
            m, self.error_low[order], self.error_high[order], color=style["color"], alpha=0.15, lw=0
        )
        if beyond.any():
            tail = slice(max(int(beyond.argmax()) - 1, 0), None)
            ax.plot(m[tail], error[tail], **style | {"linestyle": ":", "label": "extrapolation (heuristic)"})
            ax.axvline(self.model["rows"], **GUIDE, label="the table's size")
        if "resampled" in self.columns:
            ax.errorbar(self.m, self.resampled, self.resampled_se, **points(series), label="resampling")
        tested = (
            "on all rows, training rows included" if self.settings["scheme"] == PAPER else "on unseen rows"
        )
        log_axis(ax, m)
        ax.set(yscale=scale_for(error), xlabel="training rows m")
        ax.set_ylabel(f"{metric_label(self.settings['metric'])}\n{tested}")
        ax.set_title(plain(f"{self.model['name']}: {self.model['target']}"), wrap=True)
        ax.legend()


def curve(
    source: object,
    y: object = None,
    *,
    m: NumberList | None = None,
    metric: str | None = None,
    scheme: str = SUBSAMPLE,
    method: str | None = None,
    check: int | None = None,
    seed: int = 0,
    rank: int | None = None,
    **options: Unpack[DataOptions],
) -> DataCurve:
    """Predict the test error after training on m rows. From the table's own size on, it is extrapolated.

    source, y, options: the table and the learner; see `replica_solver.data`.
    m: the sizes. By default eight up to nine tenths of the table, and twice the table.
    metric: `squared`, `absolute` or `zero-one`; by default the last for classes and else the first.
    scheme: `subsample` trains on distinct rows, `bootstrap` on rows drawn with replacement, and both test on
        the others. `paper` tests on all rows, which is not a test error.
    method: `theory`, or `resampling` with `check` runs (50 by default). It is `theory` by default, unless
        the table is of a kind on which that fails.
    check, seed: train this many times at each m too, and give the mean beside the theory.
    rank: of the kernel matrix in the theory. By default it is raised as far as accuracy needs and time allows.
    """
    scheme = choice("scheme", scheme, SCHEMES)
    runs = None if check is None else run_count("check", check)
    seed, sizes = whole("seed", seed), None if m is None else sample_sizes(m)
    pool, learner = read_request(source, y, options)
    metric = named_metric(metric, pool.classification)
    method = _method(method, pool, learner)
    checked = runs is not None and method == THEORY
    resamples = checked or method == RESAMPLING
    runs = runs or _DEFAULT_RUNS
    sizes = default_sizes(len(pool), scheme) if sizes is None else sizes
    within = sizes[sizes < len(pool)]
    anchors = anchor_sizes(len(pool)) if len(within) < len(sizes) else within[:0]

    def solved(wanted: IntArray, scheme: str) -> dict[int, Point]:
        if method == THEORY:
            return _by_theory(PoolTheory(pool, learner, scheme, rank), metric, np.unique(wanted))
        arguments = runs, seed, scheme
        return {int(k): _by_resampling(pool, learner, metric, int(k), *arguments) for k in np.unique(wanted)}

    if method == THEORY:
        warn_of_misses(pool, learner, scheme, int(sizes.min()))
    found = solved(np.append(within, anchors) if scheme == SUBSAMPLE else within, scheme)
    exponent = None
    if len(anchors):
        ends = found if scheme == SUBSAMPLE else solved(anchors, SUBSAMPLE)
        exponent = _extrapolate(found, sizes[sizes >= len(pool)], ends, len(pool), metric)
        if scheme != SUBSAMPLE:
            warn(f"Past the table the curve is extrapolated from the scheme subsample, not from {scheme}.")
    for size in np.unique(within).tolist() if checked else ():
        trained = _by_resampling(pool, learner, metric, size, runs, seed, scheme)
        found[size] |= {name: trained.get(name, math.nan) for name in _CHECKED}
    names = ("status", *_VALUES, "method", *_DETAILS, *(_CHECKED if resamples else ()))
    columns = {name: [found[size].get(name, math.nan) for size in sizes.tolist()] for name in names}
    settings = {
        "metric": metric,
        "scheme": scheme,
        "method": method,
        "runs": runs if resamples else None,
        "seed": seed,
    }
    return DataCurve(
        pool.describe() | learner.describe(), {"m": sizes, **columns}, settings | {"exponent": exponent}
    )


def _method(asked: str | None, pool: Pool, learner: Learner) -> str:
    if asked is None and has_stiff_conflicts(pool, learner):
        warn(f"{STIFF_CONFLICTS}, so the curve is resampled.")
        return RESAMPLING
    return choice("method", THEORY if asked is None else asked, (THEORY, RESAMPLING))


def default_sizes(rows: int, scheme: str) -> IntArray:
    """The last sizes below the pool's are those that the extrapolation needs anyway."""
    anchors = anchor_sizes(rows)
    first = np.rint(np.geomspace(min(25, max(anchors[0] / 3, 1)), anchors[0], 5)).astype(np.int64)
    return np.unique([*first, *anchors, *[2 * rows] * (scheme == SUBSAMPLE)])


def _by_theory(theory: PoolTheory, metric: str, sizes: IntArray) -> dict[int, Point]:
    found = {}
    with progress_bar(len(sizes), "solving") as bar:
        for m in sizes.tolist():
            try:
                found[m] = _point(theory, metric, m)
            except NotConvergedError as error:
                warn(f"At m = {m:,} {error}. The method resampling needs no such iteration.")
                found[m] = {"status": NOT_CONVERGED}
            found[m]["method"] = THEORY
            bar.update(1)
    return found


def _point(theory: PoolTheory, metric: str, m: int) -> Point:
    solution, pool, counts = theory.at(m), theory.pool, theory.sites.counts
    shortfall, weights = Shortfall(solution), counts / len(pool)
    rows, unit, squared = (
        shortfall.statistics(metric),
        error_unit(metric, pool.scale),
        error_unit(SQUARED, pool.scale),
    )
    error = unit * float(weights @ rows.error)
    low, high = band(metric, error, unit * np.repeat(rows.error, counts))
    return {
        "status": OK,
        "error": error,
        "error_low": low,
        "error_high": high,
        "fluctuation": unit * fluctuation(solution, shortfall.hermite(metric), weights),
        "bias2": squared * float(weights @ (rows.mean - theory.sites.y) ** 2),
        "variance": squared * float(weights @ rows.variance),
        "rank": float(theory.rank),
    }


def _by_resampling(
    pool: Pool, learner: Learner, metric: str, m: int, runs: int, seed: int, scheme: str
) -> Point:
    try:
        error, se, rows = resample(pool, learner, metric, m, runs, seed, scheme)
    except NotConvergedError as failure:
        warn(f"At m = {m:,} {failure}.")
        return {"status": NOT_CONVERGED, "method": RESAMPLING}
    values = error, *band(metric, error, rows, se), error, se
    return {"status": OK, "method": RESAMPLING} | dict(zip(_VALUES + _CHECKED, values, strict=True))


def _extrapolate(
    found: dict[int, Point], sizes: IntArray, ends: dict[int, Point], rows: int, metric: str
) -> float | None:
    """Add the points past the pool to `found`. Returns the exponent, if the curve's end gives one."""
    anchors = anchor_sizes(rows)
    fitted = [ends[m] for m in anchors.tolist()]
    if any(point["status"] != OK for point in fitted):
        found |= {m: {"status": NOT_CONVERGED, "method": EXTRAPOLATION} for m in sizes.tolist()}
        return None
    law, last = fit_power_law(anchors, np.array([point["error"] for point in fitted])), fitted[-1]
    too_few = metric == ZERO_ONE and law.error < 1 / rows
    if too_few:
        warn(
            "Less than one row of the table is misclassified, which is too few to extrapolate: the curve is held level."
        )
        law = law._replace(exponent=0.0)
    for m in sizes.tolist():
        low, high = law.band(m, last["error_low"], last["error_high"], metric == ZERO_ONE)
        high = max(high, least_band(metric, rows))
        values = law.error * law.factor(m), low, high
        found[m] = {"status": OK, "method": EXTRAPOLATION} | dict(zip(_VALUES, values, strict=True))
    return None if too_few else law.exponent
