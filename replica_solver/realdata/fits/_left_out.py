"""Each row's prediction by the machine that did not see it, or its group. The kind of loss picks the method."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeAlias

import numpy as np

from replica_solver.core._errors import NotConvergedError, NotSeparableError
from replica_solver.core._progress import progress_bar
from replica_solver.core._types import BoolArray, FloatArray, IntArray
from replica_solver.model._learner import Learner
from replica_solver.model._ramp import RampPenalty
from replica_solver.realdata._gram import GRAM_ROWS, require_memory
from replica_solver.realdata._pool import Pool
from replica_solver.realdata._prox import compliances, pulls
from replica_solver.realdata.fits._least_squares import least_squares_fits
from replica_solver.realdata.fits._machines import ACCEPTED, Contest, PoolTrainer, contests, votes_over_pairs
from replica_solver.realdata.fits._pivots import Stairs, follow, stairs_of
from replica_solver.realdata.fits._row_fit import RowFit, from_others, isolated_rows
from replica_solver.realdata.theory._dense import DenseResponse
from replica_solver.realdata.theory._equations import FREE_CONSTANT
from replica_solver.realdata.theory._low_rank import LowRankResponse, Nystrom
from replica_solver.realdata.theory._sites import sites_of
from replica_solver.training._judge import Trained

FitOrFailure: TypeAlias = RowFit | NotSeparableError | NotConvergedError

# What is wanted of the left-out fields: which class they give, their values, or those to the last digits.
CLASSES, VALUES, EXACT = "classes", "values", "exact"
_TOLERANCE = {CLASSES: ACCEPTED, VALUES: 1e-6, EXACT: 1e-6}
_NEAREST = 300  # rows without weight that may gain some; at least as many as have weight
_RANK = 1000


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
        whole, *parts = [fit for fit in found if isinstance(fit, RowFit)] or [found[0]]
        if isinstance(whole, RowFit) and len(parts) == len(members):
            yield whole._replace(left_out=np.choose(pool.labels, [part.left_out for part in parts]))
        else:
            yield next(fit for fit in found if isinstance(fit, Exception))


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


class _Request(NamedTuple):
    """Of the distinct rows of a pool, for one contest."""

    contest: Contest
    weights: FloatArray
    twins: FloatArray  # the weight that stays when one row is left out
    asked: BoolArray
    wanted: str


def _at_weights(
    pool: Pool, learner: Learner, Cs: Sequence[float], wanted: str, weights: FloatArray, asked: BoolArray
) -> Iterator[FitOrFailure]:
    if learner.penalty.is_linear:
        Y = np.array([contest.y for contest in contests(pool, learner)])
        sigma2s = np.array([learner.loss.penalty(C)[0] for C in Cs])
        yield from least_squares_fits(
            pool.gram(learner.kernel), Y, weights, sigma2s, learner.intercept, pool.groups
        )
        return
    site, first = pool.site_of_row, ~pool.repeats_row
    counts, each = np.bincount(site), weights[first]
    trainer = PoolTrainer(pool.distinct, learner, _TOLERANCE[wanted])
    if wanted == CLASSES and pool.classes > 2 and not votes_over_pairs(pool.classes, learner):
        wanted = VALUES  # The largest field wins.
    requests = [
        _Request(contest, counts * each * contest.entered, (counts - 1) * each, asked[first], wanted)
        for contest in trainer.contests
    ]
    machines: list[Trained | None] = [None] * len(requests)
    left_out, unbound_from = np.empty((len(requests), len(counts))), np.full(len(requests), np.nan)
    for C in Cs:
        trainer.set_C(C)
        try:
            for n, request in enumerate(requests):
                # Where C only bounds the coefficients, and none came to its bound, a larger C changes nothing.
                if not unbound_from[n] <= C:
                    machine = machines[n] = trainer.solve(request.contest, request.weights, machines[n])
                    assert machine is not None
                    left_out[n], bounded = _one_machine(trainer, request, machine)
                    unbound_from[n] = np.nan if bounded else C
        except (NotSeparableError, NotConvergedError) as failure:
            yield failure
            continue
        fit = trainer.row_fit(machines, left_out[:, site])
        yield fit._replace(coefficients=(fit.coefficients / counts)[:, site], fitted=fit.fitted[:, site])


def _one_machine(trainer: PoolTrainer, request: _Request, machine: Trained) -> tuple[FloatArray, bool]:
    """The left-out fields, and whether they depend on C. Rows that the quick method cannot settle are refitted."""
    left_out, c, penalty = machine.fields.copy(), np.abs(machine.coefficients), trainer.learner.penalty
    # A row without weight matters only where it bounds an intercept that no row on the margin fixes.
    loose = trainer.learner.intercept and not np.any(
        (c > 0) & (c < 0.999 * request.weights * min(penalty.bound, 1e200))
    )
    asked = request.asked & request.contest.entered & ((c > 0) | loose)
    if request.wanted == CLASSES:  # Leaving a row out cannot mend its miss.
        asked &= request.contest.y * machine.fields >= 0
    bounded = True
    if not c.any():
        left_out[asked] = np.nan
    elif asked.any() and isinstance(penalty, RampPenalty):
        left_out[asked], bounded = _by_pivots(trainer, penalty, request._replace(asked=asked), machine)
    elif asked.any():
        left_out[asked] = _by_newton(trainer, request, machine)[asked]
    doubtful = np.flatnonzero(np.isnan(left_out))
    if doubtful.size:
        with progress_bar(len(doubtful), "refitting") as bar:
            for row in doubtful:
                weights = np.where(np.arange(len(asked)) == row, request.twins, request.weights)
                left_out[row] = trainer.fields([trainer.solve(request.contest, weights, machine)])[0, row]
                bar.update(1)
    return left_out, bounded


def _signs(trainer: PoolTrainer, contest: Contest) -> FloatArray:
    return contest.y if trainer.pool.classes else trainer.pool.signs


def _by_pivots(
    trainer: PoolTrainer, penalty: RampPenalty, request: _Request, machine: Trained
) -> tuple[FloatArray, bool]:
    learner, entered = trainer.learner, np.flatnonzero(request.contest.entered)
    parts = (
        _signs(trainer, request.contest),
        machine.coefficients,
        machine.fields,
        request.weights,
        request.twins,
    )
    sign, c, f, weights, _ = rows = np.array(parts)[:, entered]
    stairs = stairs_of(penalty, weights, sign, c, request.contest.y[entered] - f)
    kept = _working_rows(stairs, c, request.wanted)
    require_memory(
        2.2 * len(kept) ** 2, f"leaving out each of {len(kept):,} rows", "take a random part of the rows"
    )
    chosen = entered[kept]
    K, asked = trainer.pool.block(learner.kernel, chosen, chosen), np.flatnonzero(request.asked[chosen])
    isolated = np.empty(0, np.int64) if learner.intercept else isolated_rows(K)
    isolated = isolated[request.twins[chosen[isolated]] == 0]
    left_out, alone = machine.fields.copy(), from_others(K, isolated, c[kept])
    stairs, rows = Stairs(*(part[kept] for part in stairs)), np.ascontiguousarray(rows[:, kept])
    left_out[chosen[asked]], bounded = follow(
        K, penalty, learner.intercept, stairs, rows, asked, request.wanted == CLASSES
    )
    left_out[chosen[isolated]] = alone
    bounded = bounded or penalty.ridge > 0 or bool(np.any((stairs.step % 2 == 0) & (c[kept] != 0)))
    return left_out[request.asked], bounded


def _working_rows(stairs: Stairs, c: FloatArray, wanted: str) -> IntArray:
    """The free rows, then the others with weight, then those without that are nearest to gaining some."""
    ends = stairs.ends[np.arange(len(c)), stairs.step]
    distance = np.minimum(stairs.place - ends[:, 0], ends[:, 1] - stairs.place)
    order, support = np.argsort(np.where(c == 0, distance, -1.0 - stairs.step % 2)), np.count_nonzero(c)
    return order if wanted == EXACT else order[: support + max(_NEAREST, min(support, GRAM_ROWS - support))]


def _by_newton(trainer: PoolTrainer, request: _Request, machine: Trained) -> FloatArray:
    """One Newton step from the whole fit, for a smooth loss. NaN where it is long enough to leave a doubt."""
    learner, pool, entered = trainer.learner, trainer.pool, np.flatnonzero(request.contest.entered)
    left_out = np.full(len(pool), np.nan)
    if request.wanted == EXACT:
        return left_out
    sign, y = _signs(trainer, request.contest)[entered], request.contest.y[entered]
    c, f = machine.coefficients[entered], machine.fields[entered]
    u = np.maximum(
        1 / compliances(learner.penalty, request.weights[entered], sign * c, sign * (y - f)), 1e-30
    )
    sites = sites_of(replace(pool, X=pool.X[entered], y=y, classes=0), trainer.unweighted)
    constant = FREE_CONSTANT * learner.intercept * float(sites.diagonal.mean())
    try:
        if len(entered) <= GRAM_ROWS // 2:
            chi = DenseResponse(pool.block(learner.kernel, entered, entered), u, True, constant).chi
        else:
            chi = LowRankResponse(*Nystrom(sites).at_rank(_RANK), u, True, constant).chi
    except FloatingPointError:
        return left_out
    unseen = f - chi * c
    found = unseen + chi * sign * pulls(learner.penalty, request.twins[entered], sign * (y - unseen), chi)
    stride = np.abs(found - f)
    doubt = (stride > 0.5) & ((np.abs(found) < 0.3 * stride) | (pool.classes == 0))
    left_out[entered] = np.where(doubt, np.nan, found)
    return left_out
