"""The two kinds of number in which the reference solver evaluates the same formulas."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from mpmath import mp, mpf
from scipy import special

# A float or an mpf, or a numpy array of either. In a product the array stands first, which mpmath does faster.
Real: TypeAlias = Any

DIGITS = 36

with mp.workdps(DIGITS):
    _MINUS_ROOT_HALF = -mp.sqrt(0.5)


class UnresolvedError(ArithmeticError):
    """The reference solver cannot vouch for its answer."""


class Numbers(NamedTuple):
    """Functions that act on each element, and how finely an integral is resolved."""

    of: Callable[[Real], Real]
    exp: Callable[[Real], Real]
    log: Callable[[Real], Real]
    tanh: Callable[[Real], Real]
    cdf: Callable[[Real], Real]
    log_gamma: Callable[[Real], Real]
    eps: float
    narrow: float  # stands for a scatter that is exactly 0
    nodes: int  # on each panel of a Gauss rule

    def pdf(self, z: Real) -> Real:
        return self.exp(z * z / -2) / self.of(2 * mp.pi) ** 0.5


def floats(values: Real) -> Real:
    return np.asarray(values, dtype=float)[()]


def decimal(value: float | str) -> mpf:
    """The number as it was typed: 0.1 is one tenth."""
    return mpf(str(value))


def _cdf(z: mpf) -> mpf:
    if z < -1e6:  # mpmath's own series is slow out here
        return mp.npdf(z) / -z * (1 - z**-2 + 3 * z**-4)
    return mpf(1) if z > 13 else mp.erfc(z * _MINUS_ROOT_HALF) / 2


FLOATS = Numbers(floats, np.exp, np.log, np.tanh, special.ndtr, special.gammaln, 2e-16, 1e-7, 10)
PRECISE = Numbers(
    np.frompyfunc(mpf, 1, 1),
    np.frompyfunc(mp.exp, 1, 1),
    np.frompyfunc(mp.ln, 1, 1),
    np.frompyfunc(mp.tanh, 1, 1),
    np.frompyfunc(_cdf, 1, 1),
    np.frompyfunc(mp.loggamma, 1, 1),
    10.0**-DIGITS,
    1e-20,
    14,
)
