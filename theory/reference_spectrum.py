"""Levels of the reference solver: their weights and drives, and the shares of the teacher's orders on them."""

from collections.abc import Sequence
from fractions import Fraction
from math import factorial
from typing import NamedTuple

import numpy as np
from mpmath import mp, mpf

from theory.reference_kernels import degree_of, level_weights, multiplicity, taylor, total_weight
from theory.reference_numbers import PRECISE, Real, decimal

Teacher = str | Sequence[float]
Rows = Sequence[Sequence[float]]

INFINITE = mpf(10) ** 150  # stands for an infinite drive
MOST_LEVELS = 80


class Levels(NamedTuple):
    """Level 0 is the constant. The last entry lumps all that follow, with the drive 0."""

    weight: Real  # Λ_l
    drive: Real  # μ_l
    size: Real  # n_l, or in the limit n_l/N^L; 0 if the machine lacks the level
    shares: Real  # w_kl, one row for each order k

    def with_intercept(self, m: mpf) -> "Levels":
        weight, drive, size = self.weight.copy(), self.drive.copy(), self.size.copy()
        weight[0], drive[0], size[0] = INFINITE / m, INFINITE, 1 if m < mp.inf else 1 / INFINITE
        return Levels(weight, drive, size, self.shares)


def teacher_shares(teacher: Teacher) -> list[Fraction]:
    """τ_0 = 0, τ_1, τ_2, …"""
    named = {"linear": "1", "quadratic": "1,1"}
    words = named.get(teacher, teacher).split(",") if isinstance(teacher, str) else map(str, teacher)
    shares = [Fraction(word) for word in ("0", *words)]
    return [share / sum(shares) for share in shares]


def _as_numbers(shares: Sequence[Fraction]) -> Real:
    return np.array([mpf(share.numerator) / share.denominator for share in shares])


def spectrum_levels(rows: Rows, m: mpf) -> Levels:
    """Each row (eigenvalue, multiplicity, share) is a level. Only the orders 0 and 1 exist."""
    value, count = (np.array([mpf(0), *(decimal(row[i]) for row in rows), mpf(0)]) for i in (0, 1))
    shares = [PRECISE.of(np.eye(len(value))[0]), _as_numbers(teacher_shares([*(row[2] for row in rows), 0]))]
    return Levels(value * count, value * m, count * (value > 0), np.array(shares))


def finite_levels(kernel: str, teacher: Sequence[Fraction], N: int, cube: bool, m: mpf) -> Levels:
    if any(teacher[N + 1 :]):
        raise ValueError("the teacher's degree exceeds N")
    count = min(N if cube else MOST_LEVELS, degree_of(kernel) or MOST_LEVELS) + 1
    sizes = [multiplicity(level, N, cube) for level in range(count)]
    if degree_of(kernel) is None:  # From here on μ_l ≤ m/n_l is negligible beside the teacher's own drives.
        enough = max(m, sizes[min(len(teacher), count) - 1]) * 1e20
        count = next((level + 1 for level, size in enumerate(sizes) if size > enough), count)
    weights = level_weights(kernel, N, cube, count)
    complete = degree_of(kernel) is not None or (cube and count > N)
    with mp.workdps(130):
        rest = mpf(0) if complete else max(total_weight(kernel) - mp.fsum(weights), mpf(0))
    weight, size = PRECISE.of([*weights, rest]), PRECISE.of([*sizes[:count], mp.inf])
    return Levels(weight, weight * m / size, np.where(weight > 0, size, mpf(0)), _powers(teacher, count))


def limit_levels(kernel: str, teacher: Sequence[Fraction], order: int, alpha: mpf) -> Levels:
    """The term z^(l+2j) gives level l a weight of order N^−j, and the least such j decides its drive."""
    count = max(order, degree_of(kernel) or 0) + 1
    terms = taylor(kernel, 2 * count + 2)
    drive, size = [mpf(0)] * (count + 1), [mpf(0)] * (count + 1)
    for level in range(count):
        j = next((j for j, term in enumerate(terms[level::2]) if term), None)
        if j is None:
            continue
        size[level] = (
            1 / INFINITE if level < order else mp.inf if level > order else mpf(1) / factorial(order)
        )
        if level + j < order:
            drive[level] = INFINITE
        elif level + j == order:
            drive[level] = alpha * terms[level + 2 * j] * factorial(level + 2 * j) / (2**j * factorial(j))
    rest = mpf(0) if degree_of(kernel) is not None else total_weight(kernel) - mp.fsum(terms[:count])
    size[-1] = mp.inf if rest else mpf(0)
    return Levels(np.array([*terms[:count], rest]), np.array(drive), np.array(size), _powers(teacher, count))


def _powers(teacher: Sequence[Fraction], count: int) -> Real:
    """The coefficients of (Σ τ_j t^j)^k, with those of t^count and above summed."""
    shares, rows = _as_numbers(teacher), [PRECISE.of(np.eye(count + 1)[0])]
    for _ in range(max(count - 1, 1)):
        product = np.convolve(rows[-1], shares)
        rows.append(np.append(product[:count], product[count:].sum()))
    return np.array(rows)
