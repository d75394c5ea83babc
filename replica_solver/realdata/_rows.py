"""`data rows`: the fields of each row at one m. And the mean free energy, which comes from the same fields."""

import math
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from replica_solver.core._checks import NumberList, choice
from replica_solver.core._errors import InputError
from replica_solver.core._plotting import GUIDE, line, log_axis, plain, points
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.realdata._averages import Shortfall
from replica_solver.realdata._data_result import DataResult
from replica_solver.realdata._equations import Solution
from replica_solver.realdata._kernels import require_memory
from replica_solver.realdata._learner import GP
from replica_solver.realdata._metrics import error_unit, named_metric
from replica_solver.realdata._pool_theory import PoolTheory, warn_of_misses
from replica_solver.realdata._request import DataOptions, read_request, sample_sizes
from replica_solver.realdata._sites import SCHEMES, SUBSAMPLE, site_of_each_row

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RowFields(DataResult):
    """For each row, over the training sets of m other rows, in the target's units.

    row: its position among the source's data rows, from 1.
    mean, variance: of its prediction. They are the fields R and V, unless the row has twins.
    bias, error: mean − target, and the mean error.
    chi: the response χ of the prediction to a force; for a GP the posterior variance.
    """

    row: IntArray
    target: FloatArray
    mean: FloatArray
    bias: FloatArray
    variance: FloatArray
    chi: FloatArray
    error: FloatArray

    _solution: Solution
    _sites: IntArray
    _scale: float

    def covariance(self) -> FloatArray:
        """V(x, x′) between all rows. A row with twins is taken as an input that training never saw."""
        size = len(self)
        require_memory(3 * size**2, f"the covariance of {size:,} rows", "take a random part of the rows")
        loadings = self._solution.response.rows(self._sites) * (
            self._scale * np.sqrt(self._solution.sources.lam)
        )
        return np.asarray(loadings @ loadings.T)

    def _draw(self, ax: "Axes", **style: Any) -> None:
        faint = {"markersize": 2.5, "elinewidth": 0.4, "capsize": 0, "alpha": 0.6}
        ax.errorbar(self.target, self.mean, np.sqrt(self.variance), **points(0) | faint | style)
        ax.axline((self.target[0],) * 2, slope=1, **GUIDE)
        ax.set(xlabel=plain(self.model["target"]), ylabel="prediction: mean ± s.d. over training sets")


def rows(
    source: object,
    y: object = None,
    *,
    m: int | None = None,
    metric: str | None = None,
    scheme: str = SUBSAMPLE,
    rank: int | None = None,
    **options: Unpack[DataOptions],
) -> RowFields:
    """Each row's bias and variance after training on m other rows: by default half the table.

    The other arguments are those of `curve`. Raises NotConvergedError if the equations do not converge.
    """
    scheme = choice("scheme", scheme, SCHEMES)
    pool, learner = read_request(source, y, options)
    metric = named_metric(metric, pool.classification)
    size, *others = sample_sizes(len(pool) // 2 if m is None else m, len(pool) - 1).tolist()
    if others:
        raise InputError("m", "takes one number here")
    warn_of_misses(pool, learner, scheme, size)
    theory = PoolTheory(pool, learner, scheme, rank)
    solution = theory.at(size)
    sites = site_of_each_row(pool)[np.argsort(pool.rows)]
    found, target = Shortfall(solution).statistics(metric), pool.in_source_order(pool.target)
    mean = pool.in_units(found.mean[sites])
    columns = {
        "row": np.sort(pool.rows) + 1,
        "target": target,
        "mean": mean,
        "bias": mean - target,
        "variance": pool.scale**2 * found.variance[sites],
        "chi": pool.scale**2 * solution.fields.chi[sites],
        "error": error_unit(metric, pool.scale) * found.error[sites],
    }
    settings = {"m": size, "metric": metric, "scheme": scheme, "rank": theory.rank}
    result = RowFields(pool.describe() | learner.describe(), columns, settings)
    result._solution, result._sites, result._scale = solution, sites, pool.scale
    return result


class FreeEnergy(DataResult):
    """The mean of −ln Z over training sets of m distinct rows, for the standardised target, in nats."""

    m: IntArray
    free_energy: FloatArray

    def _draw(self, ax: "Axes", **style: Any) -> None:
        order = np.argsort(self.m)
        ax.plot(self.m[order], (self.free_energy / self.m)[order], **line(len(ax.lines)) | style)
        log_axis(ax, self.m)
        ax.set(xlabel="training rows m", ylabel="−ln Z per row")


def free_energy(
    source: object,
    y: object = None,
    *,
    m: NumberList,
    rank: int | None = None,
    **options: Unpack[DataOptions],
) -> FreeEnergy:
    """A GP's negative log evidence, averaged over training sets. m may be as large as the table."""
    pool, learner = read_request(source, y, {"learner": GP} | options)
    if not learner.is_gp:
        raise InputError("learner", "only a GP has an evidence; take gp")
    sizes, theory = sample_sizes(m, len(pool)), PoolTheory(pool, learner, SUBSAMPLE, rank)
    found = {k: _free_energy(theory.at(k, k / len(pool))) for k in np.unique(sizes).tolist()}
    return FreeEnergy(
        pool.describe() | learner.describe(), {"m": sizes, "free_energy": [found[k] for k in sizes]}
    )


def _free_energy(solution: Solution) -> float:
    """½[ln det B + Σ_k p_k·(k·y·(y − R)/(σ² + kχ) + k·ln 2πσ² + ln(1 + kχ/σ²)) − ln(1 + uχ)] over the sites."""
    equations, (R, _, chi) = solution.equations, solution.fields
    (site, k, chance), sigma2, y = equations.draws, equations.penalty.ridge, equations.sites.y
    fit = k * (y * (y - R))[site] / (sigma2 + k * chi[site])
    local = fit + k * math.log(2 * math.pi * sigma2) + np.log1p(k * chi[site] / sigma2)
    return float(solution.response.log_det + chance @ local - np.log1p(solution.sources.u * chi).sum()) / 2
