"""A user's Python function k(z) as a kernel. It is only ever called with floats."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from replica_solver.core._errors import InputError
from replica_solver.core._types import FloatArray
from replica_solver.model._kernel import Kernel
from replica_solver.model.kernels._poly import polynomial_weights

_ROUNDING = 4e-16
_DEGREE = 64
_DIRECT_SUM_UP_TO = 400  # Above this N, overlaps |z| > ½ have probability below 1e-22.


@dataclass(frozen=True)
class FunctionKernel(Kernel):
    function: Callable[[Any], Any]
    samples: bytes  # A function that reads a changed global is another kernel, and must miss the cache.

    named: ClassVar[bool] = False

    def profile(self, z: Any, math: Any = np) -> Any:
        return _evaluate(self.function, np.asarray(z, dtype=np.float64))

    def raw_weights(self, N: int | None, top: int) -> FloatArray:
        size = float(np.abs(self.by_distance(_DEGREE)).max())
        direct = N is not None and N <= _DIRECT_SUM_UP_TO
        weights, errors = self._summed(N or 0, top) if direct else self._interpolated(N, top)
        weights = np.where(np.abs(weights) > errors * size, weights, 0.0)
        rest = float(self.profile(1.0)) - weights.sum()
        uncertain = (_ROUNDING + errors[weights != 0].sum()) * size
        return np.append(weights, rest if abs(rest) > uncertain else 0.0)

    def _summed(self, N: int, top: int) -> tuple[FloatArray, FloatArray]:
        """The weights by their definition. The rounding of k(z) is magnified by at most √n_l."""
        import mpmath

        from replica_solver.model._weights import krawtchouk_sums, level_size

        values = self.by_distance(N)
        with mpmath.workdps(30 + N // 3):
            sums = krawtchouk_sums(lambda z: float(values[round(N * (1 - float(z)) / 2)]), N, top)
        errors = _ROUNDING * np.sqrt([level_size(N, level) for level in range(top + 1)])
        return np.array(sums, dtype=np.float64), errors

    def _interpolated(self, N: int | None, top: int) -> tuple[FloatArray, FloatArray]:
        """The weights of the polynomial that equals k to rounding near z = 0, and bounds on their errors."""
        for reach in (1.0, 0.8, 0.5):
            series = Chebyshev.interpolate(self.profile, _DEGREE, domain=[-reach, reach]).coef
            noise = 20 * _ROUNDING * np.abs(series).sum()
            if np.abs(series[-4:]).max() <= noise:
                break
        else:
            raise InputError(
                "kernel", f"{self.name} must be smooth for |z| ≤ ½ at this N; it has no series there"
            )
        kept = np.where(np.abs(series) > noise, series, 0.0)
        degree = int(np.flatnonzero(kept).max(initial=0))

        def taylor(coefficients: FloatArray) -> FloatArray:
            return np.asarray(Chebyshev(coefficients, [-reach, reach]).convert(kind=Polynomial).coef, float)

        last_terms = np.eye(degree + 3)[-2:].sum(axis=0)
        errors = polynomial_weights(np.abs(taylor(last_terms)), N, top)[:-1] * 40 * _ROUNDING
        return polynomial_weights(taylor(kept[: degree + 1]), N, top)[:-1], errors + _ROUNDING


def _evaluate(function: Callable[[Any], Any], z: FloatArray) -> FloatArray:
    try:
        try:
            values = np.array(np.broadcast_to(function(z.copy()), z.shape), dtype=np.float64)
        except (TypeError, ValueError):  # The function takes one number at a time.
            values = np.vectorize(function, otypes=[np.float64])(z)
    except (TypeError, ValueError, ArithmeticError) as error:
        raise InputError(
            "kernel", f"the function must map z = x·x′/N to a number; it raised: {error}"
        ) from error
    if not np.isfinite(values).all():
        raise InputError("kernel", f"the function is not finite at z = {z[~np.isfinite(values)].flat[0]:g}")
    return values


def wrap_function(function: Callable[[Any], Any]) -> Kernel:
    samples = _evaluate(function, np.cos(np.linspace(0, math.pi, 17)))
    if samples[0] <= 0:
        raise InputError("kernel", f"the function is not a kernel: k(1) = {samples[0]:g} must be positive")
    name = f"function {getattr(function, '__name__', type(function).__name__)}"
    return FunctionKernel(name, function, samples.tobytes())
