"""Each row's prediction by the machine that did not see it, or its group. The kind of loss picks the method."""

from collections.abc import Iterator, Sequence
from typing import TypeAlias

import numpy as np

from replica_solver.core._errors import NotConvergedError, NotSeparableError
from replica_solver.core._progress import progress_bar
from replica_solver.core._types import BoolArray, FloatArray
from replica_solver.model._learner import Learner
from replica_solver.realdata._pool import Pool
from replica_solver.realdata.fits._by_row import ContestPath
from replica_solver.realdata.fits._least_squares import least_squares_fits, noise_of
from replica_solver.realdata.fits._machines import ACCEPTED, PoolTrainer, contests, votes_over_pairs
from replica_solver.realdata.fits._row_fit import EXACT, SIGNS, VALUES, RowFit
from replica_solver.training._judge import Trained

FitOrFailure: TypeAlias = RowFit | NotSeparableError | NotConvergedError

_TOLERANCE = {SIGNS: ACCEPTED, VALUES: 1e-6, EXACT: 1e-6}


def leave_out(pool: Pool, learner: Learner, wanted: str = VALUES) -> RowFit:
    """Raises NotSeparableError and NotConvergedError."""
    fit = next(leave_out_along(pool, learner, [learner.C], wanted))
    if isinstance(fit, Exception):
        raise fit
    return fit


def leave_out_along(pool: Pool, learner: Learner, Cs: Sequence[float], wanted: str) -> Iterator[FitOrFailure]:
    """A fit for each C. Each is the next one's start, so C should rise."""
    if pool.groups is not None and (learner.is_balanced or not learner.penalty.is_linear):
        yield from _by_group(pool, learner, Cs, wanted)
        return
    nobody = np.zeros(len(pool), dtype=bool)
    if not learner.is_balanced:
        yield from _at_weights(pool, learner, Cs, wanted, pool.class_weights(learner), ~nobody)
        return
    # Balanced weights follow the counts, and so depend on the class of the row that is left out.
    members = [pool.labels == k for k in range(pool.classes)]
    paths = [_at_weights(pool, learner, Cs, wanted, pool.class_weights(learner), nobody)]
    for rows in members:
        weights = pool.class_weights(learner, 1.0 * (np.arange(len(pool)) != rows.argmax()))
        paths.append(_at_weights(pool, learner, Cs, wanted, weights, rows))
    for found in zip(*paths, strict=True):
        fits = [fit for fit in found if isinstance(fit, RowFit)]
        if len(fits) < len(found):
            yield next(fit for fit in found if not isinstance(fit, RowFit))
            continue
        for rows, fit in zip(members, fits[1:], strict=True):
            fits[0].left_out[:, rows] = fit.left_out[:, rows]
        yield fits[0]


def _by_group(pool: Pool, learner: Learner, Cs: Sequence[float], wanted: str) -> Iterator[FitOrFailure]:
    trainer, whole = PoolTrainer(pool, learner, _TOLERANCE[wanted]), list[Trained | None]()
    for C in Cs:
        trainer.set_C(C)
        try:
            whole = trainer.fit(np.ones(len(pool)), whole)
            fit = trainer.row_fit(whole, trainer.fields(whole))
            with progress_bar(pool.unit_count, "leaving out groups") as bar:
                for group in range(pool.unit_count):
                    out = pool.units == group
                    fit.left_out[:, out] = trainer.fields(trainer.fit(1.0 * ~out, whole))[:, out]
                    bar.update(1)
            yield fit
        except (NotSeparableError, NotConvergedError) as failure:
            yield failure


def _at_weights(
    pool: Pool, learner: Learner, Cs: Sequence[float], wanted: str, weights: FloatArray, asked: BoolArray
) -> Iterator[FitOrFailure]:
    if learner.penalty.is_linear:
        Y = np.array([contest.y for contest in contests(pool, learner)])
        sigma2s = noise_of(learner, Cs)
        yield from least_squares_fits(
            pool.gram(learner.kernel), Y, weights, sigma2s, learner.intercept, pool.groups
        )
        return
    site, first = pool.site_of_row, ~pool.repeats_row
    counts = np.bincount(site).astype(np.float64)
    trainer = PoolTrainer(pool.distinct, learner, _TOLERANCE[wanted])
    if wanted == SIGNS and pool.classes > 2 and not votes_over_pairs(pool.classes, learner):
        wanted = VALUES  # The largest field wins.
    paths = [
        ContestPath(trainer, each, counts, weights[first], asked[first], wanted) for each in trainer.contests
    ]
    for C, following in zip(Cs, [*Cs[1:], None], strict=True):
        trainer.set_C(C)
        try:
            for path in paths:
                path.refit(following)
        except (NotSeparableError, NotConvergedError) as failure:
            yield failure
            continue
        fit = trainer.row_fit(
            [path.machine for path in paths], np.array([path.left_out[site] for path in paths])
        )
        yield fit._replace(coefficients=(fit.coefficients / counts)[:, site], fitted=fit.fitted[:, site])
