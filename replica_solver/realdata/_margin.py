"""`data margin`: Eq. (10) of Malzahn and Opper, which relates the margin to the fields on unseen rows."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from replica_solver.api._table_options import TableOptions
from replica_solver.core._checks import NumberList, whole
from replica_solver.core._errors import InputError, NotConvergedError, NotSeparableError, warn
from replica_solver.core._plotting import GUIDE, points
from replica_solver.core._result import NOT_CONVERGED, NOT_SEPARABLE, OK
from replica_solver.core._types import FloatArray, IntArray, TextArray
from replica_solver.model._kernel import KernelLike
from replica_solver.realdata._averages import tails
from replica_solver.realdata._data_result import DataResult
from replica_solver.realdata._learner import SVM, Learner
from replica_solver.realdata._measured_fields import FieldSums, machines
from replica_solver.realdata._pool import Pool, refuse_conflicts
from replica_solver.realdata._request import read_pool, run_count, sample_sizes
from replica_solver.realdata._splits import mean_and_se

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEFAULT_M = (4, 9, 24, 50, 100)
_NO_RESPONSE = 1e-10  # of K(x, x): a χ below this is rounding
_VALUES = ("measured", "measured_se", "predicted", "predicted_averaged_last", "predicted_averaged_last_se")


class Margin(DataResult):
    """1/κ² of the hard margin, averaged over training sets: as trained, and by both forms of Eq. (10)."""

    m: IntArray
    status: TextArray
    measured: FloatArray
    measured_se: FloatArray
    predicted: FloatArray
    predicted_averaged_last: FloatArray
    predicted_averaged_last_se: FloatArray

    _shown = ("m", "status", *_VALUES[:-1])

    def _draw(self, ax: "Axes", **style: Any) -> None:
        series, kappa = len(ax.containers), self.measured**-0.5
        ax.errorbar(kappa, self.predicted**-0.5, **points(series) | {"label": "Eq. (10)"} | style)
        ax.errorbar(kappa, self.predicted_averaged_last**-0.5, **points(series + 1), label="averaged last")
        ax.axline((kappa[0], kappa[0]), (kappa[0] / 2, kappa[0] / 2), **GUIDE)
        ax.set(xlabel="measured margin $κ_*$", ylabel="predicted margin")
        ax.legend()


def margin(
    source: object,
    y: object = None,
    *,
    m: NumberList | None = None,
    kernel: KernelLike = "rbf",
    l2: float | None = None,
    runs: int = 200,
    seed: int = 0,
    **reading: Unpack[TableOptions],
) -> Margin:
    """Train hard-margin SVMs on `runs` random sets of m rows, and set their margin against Eq. (10).

    source, y, kernel, l2, reading: see `replica_solver.data`.
    """
    runs, seed = run_count("runs", runs), whole("seed", seed)
    pool = read_pool(source, y, kernel, l2, reading)
    if not pool.classification:
        raise InputError(
            "target", "a margin needs two classes, and this target is a quantity; choose another"
        )
    refuse_conflicts(pool, "remove one of them")
    pool, learner = _without_repeats(pool), Learner(SVM, math.inf)
    default = [size for size in _DEFAULT_M if size < 0.9 * len(pool)] or [1]
    sizes = sample_sizes(default if m is None else m, len(pool) - 1)
    found = {size: _point(pool, learner, size, runs, seed) for size in np.unique(sizes).tolist()}
    columns = {name: [found[size].get(name, math.nan) for size in sizes] for name in ("status", *_VALUES)}
    return Margin(pool.describe() | learner.describe(), {"m": sizes, **columns}, {"runs": runs, "seed": seed})


def _without_repeats(pool: Pool) -> Pool:
    """On the twin of a support vector both 1 − yf and χ vanish, and Eq. (10) would divide them."""
    kept = ~pool.repeats_row
    if not kept.all():
        warn(f"Left out {np.sum(~kept):,} rows that repeat others: m counts distinct rows.")
    return replace(pool, X=pool.X[kept], y=pool.y[kept], target=pool.target[kept], rows=pool.rows[kept])


def _point(pool: Pool, learner: Learner, m: int, runs: int, seed: int) -> dict[str, Any]:
    sums, norms, last = FieldSums(len(pool)), [], []
    floor = _NO_RESPONSE * pool.kernel.diagonal(pool.X)
    try:
        for machine in machines(pool, learner, m, runs, seed):
            sums.add(machine)
            norms.append(np.abs(machine.coefficients).sum())
            if len(machine.test):
                shortfall = np.maximum(1 - pool.y[machine.test] * machine.field, 0)
                last.append(m * _mean_pull(shortfall, machine.chi, floor[machine.test]))
    except NotSeparableError:
        return {"status": NOT_SEPARABLE}
    except NotConvergedError:
        return {"status": NOT_CONVERGED}
    known, (R, V, chi) = sums.fields()
    spread = np.sqrt(np.maximum(V, 1e-200))
    predicted = m * _mean_pull(spread * tails((1 - pool.y[known] * R) / spread)[1], chi, floor[known])
    if np.isnan([predicted, *last]).any():
        warn(
            f"At m = {m} the support vectors can span the kernel's features: χ = 0, and Eq. (10) has no value."
        )
    return {"status": OK} | dict(
        zip(_VALUES, (*mean_and_se(norms), predicted, *mean_and_se(last)), strict=True)
    )


def _mean_pull(shortfall: FloatArray, chi: FloatArray, floor: FloatArray) -> float:
    """The mean dual coefficient (1 − yf)₊/χ."""
    return (
        math.nan
        if np.any((chi <= floor) & (shortfall > 0))
        else float(np.mean(shortfall / np.maximum(chi, floor)))
    )
