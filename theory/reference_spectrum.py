"""Levels of the reference solver: each kernel's weights on the hypercube, the loads and the shares."""

from collections.abc import Sequence
from math import comb, factorial
from typing import NamedTuple

from mpmath import mp, mpf

Teacher = str | Sequence[float]
Rows = Sequence[Sequence[float]]

ALL_LEVELS_UP_TO = 256  # above this N, levels of negligible load are lumped


class Level(NamedTuple):
    """Features that share one eigenvalue."""

    degree: int  # or the row of a spectrum, from 1; -1 for the lumped rest
    weight: mpf  # Λ
    load: mpf  # s = examples per feature; may be 0 or ∞
    share: mpf  # τ


def decimal(value: float | str) -> mpf:
    """The number as it was typed: 0.1 is one tenth."""
    return mpf(str(value))


def normalised(values: Sequence[float | str]) -> list[mpf]:
    total = mp.fsum(map(decimal, values))
    return [decimal(value) / total for value in values]


def teacher_shares(teacher: Teacher) -> list[mpf]:
    """τ_0 = 0, τ_1, τ_2, …"""
    if isinstance(teacher, str):
        named = {"linear": "1", "quadratic": "1,1"}
        return [mpf(0), *normalised(named.get(teacher, teacher).split(","))]
    return [mpf(0), *normalised(teacher)]


def levels_of(
    kernel: str,
    teacher: Teacher,
    spectrum: Rows | None,
    order: int,
    alpha: float | None,
    N: int | None,
    m: float | None,
) -> list[Level]:
    """The levels of a spectrum, of a kernel at finite N, or of a kernel in the limit."""
    if spectrum is not None:
        if m is None:
            raise ValueError("a spectrum needs m")
        shares = normalised([row[2] for row in spectrum])
        return [
            Level(i + 1, decimal(value) * decimal(count), decimal(m) / decimal(count), shares[i])
            for i, (value, count, _) in enumerate(spectrum)
        ]
    shares = teacher_shares(teacher)
    if N is None:
        if alpha is None:
            raise ValueError("give alpha, or N and m")
        loads = [mp.inf] * order + [decimal(alpha) * factorial(order)] + [mpf(0)] * len(shares)
    else:
        if m is None and alpha is not None:
            m = round(alpha * N**order)
        if m is None or any(shares[N + 1 :]):
            raise ValueError("a finite N needs m or alpha, and a teacher of degree at most N")
        loads = _finite_loads(N, m, len(shares))
    weights, rest = _weights(kernel, N, len(loads))
    shares += [mpf(0)] * len(loads)
    levels = [Level(degree, weights[degree], load, shares[degree]) for degree, load in enumerate(loads)]
    return [*levels, Level(-1, rest, mpf(0), mpf(0))]


def _finite_loads(N: int, m: float, at_least: int) -> list[mpf]:
    loads: list[mpf] = []
    for degree in range(N + 1):
        loads.append(decimal(m) / comb(N, degree))
        if N > ALL_LEVELS_UP_TO and degree >= at_least and loads[-1] < mp.eps:
            break
    return loads


def _weights(kernel: str, N: int | None, count: int) -> tuple[list[mpf], mpf]:
    """Λ_0 … Λ_(count−1), and what they leave of k(1)."""
    name, _, argument = {"linear": "poly:0,1", "quadratic": "poly:0,.5,.5"}.get(kernel, kernel).partition(":")
    if name == "poly":
        taylor = [decimal(text) for text in argument.split(",")]
        weights = (taylor if N is None else _walk(taylor, N)) + [mpf(0)] * count
        return weights[:count], mp.fsum(weights[count:])
    with mp.extradps(100):  # the Krawtchouk sum cancels by up to 2^N, and so does the rest
        if name == "rbf":
            weights = [_rbf_weight(decimal(argument), N, degree) for degree in range(count)]
        elif name not in ("relu", "relu-ntk"):
            raise ValueError(f"unknown kernel {kernel!r}")
        elif N is None:
            weights = [_arc_coefficient(name, power) for power in range(count)]
        elif N <= ALL_LEVELS_UP_TO:
            weights = _arc_weights(name, N)
        else:
            # z^n has at most (n/N)^((n − l)/2) of its weight on level l, so the series is soon done.
            weights = _walk([_arc_coefficient(name, power) for power in range(count + 120)], N)[:count]
        return weights, mpf(0) if N is not None and count > N else 1 - mp.fsum(weights)


def _walk(taylor: Sequence[mpf], N: int) -> list[mpf]:
    """Level weights by Horner's rule. A factor z moves l/N of level l down and the remainder up."""
    weights: list[mpf] = []
    for coefficient in reversed(taylor):
        moved = [coefficient] + [mpf(0)] * len(weights)
        for degree, weight in enumerate(weights):
            if weight:
                moved[degree + 1] += weight * (N - degree) / N
                moved[degree - 1] += weight * degree / N
        weights = moved
    return weights


def _rbf_weight(width: mpf, N: int | None, degree: int) -> mpf:
    """The kernel is a product over coordinates, so its weights are binomial, and Poisson in the limit."""
    if N is None:
        return mp.exp(-2 / width) * (2 / width) ** degree / factorial(degree)
    chance = -mp.expm1(-4 / (width * N)) / 2
    return comb(N, degree) * chance**degree * (1 - chance) ** (N - degree)


def _arc_coefficient(name: str, power: int) -> mpf:
    """Taylor coefficient of z/2 + (a·√(1 − z²) + z·arcsin z)/π, with a = 1 (relu) or ½ (relu-ntk)."""
    if power % 2:
        return mpf(power == 1) / 2
    half = power // 2
    root = -mpf(comb(power, half)) / (4**half * (power - 1))
    arcsine = mpf(comb(power - 2, half - 1)) / (4 ** (half - 1) * (power - 1)) if half else 0
    return (root / (1 if name == "relu" else 2) + arcsine) / mp.pi


def _arc_weights(name: str, N: int) -> list[mpf]:
    """All N + 1 weights by the Krawtchouk sum. The kernel's odd part is exactly z/2."""
    overlaps = [1 - mpf(2 * distance) / N for distance in range(N + 1)]
    even_part = [
        (mp.sqrt(1 - z * z) / (1 if name == "relu" else 2) + z * mp.asin(z)) / mp.pi * comb(N, distance)
        for distance, z in enumerate(overlaps)
    ]
    weights = []
    below, current = [0] * (N + 1), [1] * (N + 1)
    for degree in range(N + 1):
        weights.append(mpf(degree == 1) / 2 if degree % 2 else mp.fdot(even_part, current) / 2**N)
        above = [
            ((N - 2 * d) * current[d] - (N - degree + 1) * below[d]) // (degree + 1) for d in range(N + 1)
        ]
        below, current = current, above
    return weights
