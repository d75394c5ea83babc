"""Exact leave-one-out for a loss of linear and quadratic pieces, without training again.

The coefficient c of the row is taken to 0 while all others stay optimal. Each of those is either free, so that
its c moves and its residual e stays, or fixed, with the roles reversed. So all moves are linear until a row
changes its role, which is one pivot of the tableau T. The analogue of Eq. (9) is the first piece of this path.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.model._ramp import RampPenalty, ramp_dual
from replica_solver.realdata._prox import AT_BOUND

_MOST_PIVOTS = 400
_RIDGE, _RIDGE_ALLOWED = 1e-7, 1e-3  # what a ridge against repeated inputs should, and may, do to a field
_FREEDOM = 1e6  # how far the largest coefficient would move the intercept by itself


class Stairs(NamedTuple):
    """The pairs (c, e) that are optimal for a row form a staircase. c moves on its odd steps, and e on the even."""

    ends: FloatArray  # rows × steps × 2
    step: IntArray
    place: FloatArray


def stairs_of(
    penalty: RampPenalty, weights: FloatArray, signs: FloatArray, c: FloatArray, lack: FloatArray
) -> Stairs:
    """For the residuals `lack` = y − f. Where the fit is inexact, its targets count as moved that much."""
    low = weights * np.where(signs > 0, penalty.lower, -penalty.upper)
    high = weights * np.where(signs > 0, penalty.upper, -penalty.lower)
    tube, top = penalty.tube, c >= AT_BOUND * high
    if tube:
        knots = [-math.inf, -tube, low, 0.0, -tube, tube, 0.0, high, tube, math.inf]
        step = np.select([c == 0, c <= AT_BOUND * low, top], [2, 0, 4], 2 + np.sign(c)).astype(np.int64)
    else:
        knots = [-math.inf, 0.0, low, high, 0.0, math.inf]
        step = np.where(c <= AT_BOUND * low, 0, 1 + top)
    ends = np.empty((len(c), len(knots) // 2, 2))
    for n, knot in enumerate(knots):
        ends[:, n // 2, n % 2] = knot
    own = ends[np.arange(len(c)), step]
    place = np.where(step % 2, c, lack - penalty.ridge / weights * c)
    return Stairs(ends, step, np.clip(place, own[:, 0], own[:, 1]))


def follow(
    K: FloatArray,
    penalty: RampPenalty,
    intercept: bool,
    stairs: Stairs,
    rows: FloatArray,
    asked: IntArray,
    signs_only: bool,
) -> tuple[FloatArray, bool]:
    """The left-out fields of the rows asked for, NaN where rounding bars the path, and whether a bound was met.

    The free rows come first, and K is overwritten. `rows` holds (sign, c, f, weight, the weight of its twins).
    With `signs_only` a path ends once the label is missed.
    """
    size, largest = float(K.diagonal().mean()), float(np.abs(rows[1]).max())
    ridge = min(max(_RIDGE / largest, 1e-13 * size), _RIDGE * size)
    own = ridge + penalty.ridge / rows[3]
    K.ravel()[:: len(K) + 1] += own
    free = int(np.count_nonzero(stairs.step % 2))
    if ridge * largest > _RIDGE_ALLOWED or not _sweep(K, free, size, intercept * _FREEDOM / largest):
        return np.full(len(asked), math.nan), True
    slack = 100 * largest / _FREEDOM if intercept and penalty.ridge == 0 else 0.0
    return _paths(K, own, penalty, stairs, rows, asked, signs_only, slack)


def _sweep(T: FloatArray, free: int, size: float, constant: float) -> bool:
    """Turn [[A, B], [Bᵀ, D]] into [[−A⁻¹, A⁻¹B], [BᵀA⁻¹, D − BᵀA⁻¹B]], after adding `constant` to all of it."""
    S, N = slice(free), slice(free, None)
    if constant:  # A part of it keeps A regular, and the rest enters as a border.
        T += size
    if free:
        factor, failed = lapack.dpotrf(T[S, S], lower=True)
        if failed:
            return False
        inverse = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
        if free < len(T):
            half = blas.dtrmm(1.0, inverse, T[N, S].T, lower=True)
            T[N, N] -= half.T @ half
            T[S, N] = blas.dtrmm(1.0, inverse, half, lower=True, trans_a=True, overwrite_b=True)
            T[N, S] = T[S, N].T
        lower = lapack.dlauum(inverse, lower=True, overwrite_c=True)[0]
        np.subtract(-lower.T, lower, out=T[S, S])
        T.ravel()[: free * (len(T) + 1) : len(T) + 1] /= 2
    if constant:
        border = (np.arange(len(T)) >= free) - T[S].sum(axis=0)
        blas.dger(1 / (1 / constant + border[S].sum()), border, border, a=T.T, overwrite_a=True)
    return True


@compiled()
def _paths(
    T: FloatArray,
    own: FloatArray,
    penalty: RampPenalty,
    stairs: Stairs,
    rows: FloatArray,
    asked: IntArray,
    signs_only: bool,
    slack: float,
) -> tuple[FloatArray, bool]:
    """T's column for a row says how fast −place moves at all others, as its c grows."""
    size, last = len(T), stairs.ends.shape[1] - 1
    columns = np.empty((_MOST_PIVOTS + 1, size))  # each pivot's column, as it stood then
    pivots, turns = np.empty(_MOST_PIVOTS + 1, np.int64), np.empty(_MOST_PIVOTS + 1)
    step, place, low, high = stairs.step.copy(), np.empty(size), np.empty(size), np.empty(size)
    for j in range(size):
        low[j], high[j] = stairs.ends[j, step[j], 0], stairs.ends[j, step[j], 1]
    out, bounded, rates = np.empty(len(asked)), False, np.empty(size)
    for n in range(len(asked)):
        i, count = asked[n], 0
        sign, c, f, weight, twins = rows[0, i], rows[1, i], rows[2, i], rows[3, i], rows[4, i]
        for j in range(size):
            place[j], rates[j] = stairs.place[j], T[i, j]
        lack = penalty.ridge / weight * c + (math.copysign(penalty.tube, c) if step[i] % 2 else place[i])
        low[i], high[i], k, turn = -math.inf, math.inf, i if step[i] % 2 else -1, -1.0
        while True:
            if k >= 0:
                column = columns[count]
                for j in range(size):
                    column[j] = T[k, j]
                for earlier in range(count):
                    _pivot(column, k, columns[earlier], pivots[earlier], turns[earlier])
                pivots[count], turns[count] = k, turn
                count += 1
                if count > _MOST_PIVOTS or not turn * column[k] > 0:
                    f = math.nan
                    break
                _pivot(rates, i, column, k, turn)
            chi, move = rates[i] - own[i], -c
            if twins > 0:
                stiff = max(chi, 1e-3 * own[i])
                move += sign * ramp_dual(penalty, twins, sign * (lack + stiff * c), stiff)
                bounded = bounded or abs(move) > 1e-9 * abs(c)
            reach, k = move, -1
            for j in range(size):
                moved = place[j] - reach * rates[j]
                if moved > high[j] or moved < low[j]:
                    room = place[j] - (high[j] if reach * rates[j] < 0 else low[j])
                    reach, k = room / rates[j], j
                    if not reach * move > 0:
                        reach = 0.0
                        break
            for j in range(size):
                place[j] = min(max(place[j] - reach * rates[j], low[j]), high[j])
            c, f, lack = c + reach, f + reach * chi, lack - reach * chi
            if k < 0 and slack > 0 and (twins == 0 or abs(c) >= twins * penalty.upper - slack):
                # Twins that stay are at their bound, and the intercept may not lift them over the margin.
                room = max(abs(lack) - penalty.tube, 0.0) if twins > 0 else math.inf
                up, down = (room, math.inf) if c > 0 else (math.inf, room)
                f += _to_midpoint(stairs.ends, step, place, i, slack, up, down)
            if k < 0 or (signs_only and sign * f < 0):
                break
            upward = move * rates[k] < 0
            turn = -1.0 if step[k] % 2 else 1.0
            step[k] += 1 if upward else -1
            low[k], high[k] = stairs.ends[k, step[k], 0], stairs.ends[k, step[k], 1]
            bounded = bounded or (step[k] % last == 0 and place[k] != 0)
            place[k] = low[k] if upward else high[k]
        out[n], bounded = f, bounded or math.isnan(f)
        for earlier in range(count + 1):
            j = pivots[earlier] if earlier < count else i
            step[j] = stairs.step[j]
            low[j], high[j] = stairs.ends[j, step[j], 0], stairs.ends[j, step[j], 1]
    return out, bounded


@compiled(inner=True, reassociate=True)
def _pivot(column: FloatArray, index: int, pivot: FloatArray, k: int, turn: float) -> None:
    """The tableau's column `index`, after row k is freed (turn = 1) or fixed (−1). `pivot` is k's column before."""
    ratio = column[k] / pivot[k]
    if index == k:
        scale = turn / pivot[k]
        for j in range(len(column)):
            column[j] = scale * pivot[j]
        column[k] = -1 / pivot[k]
    else:
        for j in range(len(column)):
            column[j] -= ratio * pivot[j]
        column[k] = turn * ratio


@compiled(inner=True)
def _to_midpoint(
    ends: FloatArray, step: IntArray, place: FloatArray, out: int, slack: float, up: float, down: float
) -> float:
    """If no row is left inside its box, a whole interval of intercepts is optimal. The trainers take its middle."""
    for j in range(len(step)):
        at, e = step[j], place[j]
        if j == out:
            continue
        if at % 2:
            if min(e - ends[j, at, 0], ends[j, at, 1] - e) > slack:
                return 0.0
            upper = e - ends[j, at, 0] > slack
            at += 1 if upper else -1
            e = ends[j, at, 0 if upper else 1]
        up, down = min(up, e - ends[j, at, 0]), min(down, ends[j, at, 1] - e)
    return (up - down) / 2 if up + down < math.inf else 0.0
