"""Whether a loss's value, derivatives and pieces describe one convex function.

Theory and trainers share the derivatives, so their agreement could never show a wrong one.
"""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from replica_solver.core._errors import InputError, warn
from replica_solver.core._types import FloatArray
from replica_solver.model._ramp import RampPenalty

_DISTANCES = np.geomspace(0.0137, 41.3, 19)
_GRID = np.concatenate([-_DISTANCES[::-1], _DISTANCES])
_BESIDE_A_BEND = np.outer((-1, 1), np.append(np.geomspace(1e-5, 0.0137, 9)[:-1], _DISTANCES[:7])).ravel()
_FAR = (1e2, 1e4, 1e8, 1e12)
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(10)
_TOLERANCE = 1e-6


def _refusal(name: str, finding: str) -> InputError:
    return InputError("loss", f"{name}: {finding}")


def _sampled(
    name: str, part: str, function: Callable[[float], Any], t: FloatArray, *shape: int
) -> FloatArray:
    try:
        values = np.array([function(point) for point in t.ravel().tolist()], float).reshape(*t.shape, *shape)
    except (TypeError, ValueError, ArithmeticError) as error:
        result = "a pair of numbers" if shape else "a number"
        raise _refusal(name, f"its {part} must map a number to {result}; it raised: {error}") from error
    if np.isnan(values).any():
        raise _refusal(
            name, f"its {part} gives NaN at t = {t[tuple(np.argwhere(np.isnan(values))[0][: t.ndim])]:g}"
        )
    return values


def check_derivatives(
    name: str,
    value: Callable[[float], float] | None,
    derivatives: Callable[[float], Any],
    bends: tuple[float, ...],
) -> float:
    """Between neighbouring points of a grid, each derivative must integrate to the change of the one before.

    Returns the scale on which ℓ″ changes, at most the 1 of the logistic loss, whose |ℓ‴| stays below 0.4·max ℓ″.
    """
    ends = np.unique(np.concatenate([_GRID, bends, *(bend + _BESIDE_A_BEND for bend in bends)]))
    half = np.diff(ends)[:, None] / 2
    nodes = ends[:-1, None] + half * (1 + _NODES)
    slope, curvature = np.moveaxis(_sampled(name, "derivatives", derivatives, nodes, 2), -1, 0)
    end_slopes = _sampled(name, "derivatives", derivatives, ends, 2)[:, 0]
    pairs = [("curvature ℓ″", curvature, "slope ℓ′", end_slopes)]
    if value is not None:
        pairs.insert(0, ("slope ℓ′", slope, "value", _sampled(name, "value", value, ends)))
    for part, inside, whole, at_ends in pairs:
        integral, change = (half * inside) @ _WEIGHTS, np.diff(at_ends)
        rounding = 1e-12 * (1 + np.abs(at_ends[1:]) + np.abs(ends[1:]))
        wrong = ~(np.abs(integral - change) <= _TOLERANCE * (np.abs(half * inside) @ _WEIGHTS) + rounding)
        if wrong.any():
            j = min(np.flatnonzero(wrong), key=lambda j: abs(ends[j]))
            raise _refusal(
                name,
                f"its {part} is not the derivative of its {whole}. From t = {ends[j]:.4g} to {ends[j + 1]:.4g} "
                f"that changes by {change[j]:.6g}, and the derivative gives {integral[j]:.6g}. "
                "If ℓ″ jumps there, name the place in `bends`",
            )
    if curvature.min() < -1e-12:
        raise _refusal(name, f"it is not convex: ℓ″ < 0 at t = {nodes.flat[curvature.argmin()]:.4g}")
    far = {}
    for t in (*_FAR, *(-t for t in _FAR)):
        with suppress(ArithmeticError, ValueError), np.errstate(all="ignore"):
            far[t] = derivatives(t)
    for t in (t for t, (rise, bend) in far.items() if bend * abs(t) < -1e-6 * abs(rise) - 1e-12):
        raise _refusal(name, f"it is not convex: ℓ″ < 0 at t = {t:.4g}")
    if not slope.any():
        raise _refusal(name, "it is constant, so there is nothing to minimise")
    steepness = np.abs(np.diff(curvature) / np.diff(nodes)).max(
        axis=1, initial=0, where=np.diff(nodes) > 1e-9
    )
    near = (ends[:-1, None] <= ends[1:] + 1) & (ends[1:, None] >= ends[:-1] - 1)
    peaks = (near * curvature.max(axis=1)).max(axis=1) + 1e-6 * np.abs(slope).max(axis=1) + 1e-12
    return 1 / max(float((steepness / peaks).max()) / 0.4, 1.0)


def samples_of(function: Callable[[float], Any], bends: tuple[float, ...]) -> FloatArray:
    """Values at t and at −t, near, far and round each bend, that tell one function from another. NaN where it fails."""
    between = np.convolve(bends or (0.0,), (0.382, 0.618))
    places = np.concatenate([_DISTANCES, _FAR, between, *(bend + _BESIDE_A_BEND[::2] for bend in bends)])
    found = np.full((2, len(places), np.size(function(1.0))), math.nan)
    with np.errstate(all="ignore"):
        for side, j in np.ndindex(found.shape[:2]):
            with suppress(ArithmeticError, ValueError):
                found[side, j] = function(float(-places[j] if side else places[j]))
    return found


def sampled_derivatives(
    derivatives: Callable[[float], Any], bends: tuple[float, ...]
) -> tuple[FloatArray, bool, float, bool]:
    """Samples that tell one loss from another, whether ℓ″ jumps, the largest |ℓ′|, and whether ℓ is even."""
    samples = samples_of(derivatives, bends)
    sides = [[derivatives(bend + side * 1e-9)[1] for side in (-1, 1)] for bend in bends]
    jumps = any(abs(left - right) > 1e-6 * (left + right) for left, right in sides)
    nearer, far = np.abs(samples[:, len(_DISTANCES) - 2 : len(_DISTANCES), 0]).max(axis=0).tolist()
    even = np.allclose(samples[0, :, 0], -samples[1, :, 0], rtol=1e-13, atol=0, equal_nan=True)
    return np.append(samples, bends), jumps, far if far < 1.1 * nearer else math.inf, even


def check_pieces(
    name: str,
    value: Callable[[float], float] | None,
    penalties: Mapping[float, RampPenalty],
    origin: float,
    direction: float,
) -> None:
    """At each C the pieces must give C times the value, up to a constant."""
    for penalty in penalties.values():
        if not (penalty.ridge >= 0 and penalty.lower <= 0 < penalty.upper and penalty.tube >= 0):
            raise _refusal(name, "it is not convex: a ramp needs ridge ≥ 0, lower ≤ 0 < upper and tube ≥ 0")
    if value is None:
        one, *others = (penalty.cost(_GRID) / C for C, penalty in penalties.items())
        if not np.allclose(one, others, rtol=1e-9, atol=1e-12):
            warn(f"The pieces of {name} are not C times one loss, so C does not have its usual meaning.")
        return
    x = np.concatenate([_GRID, _FAR, np.negative(_FAR)])
    t = origin + direction * x
    values = _sampled(name, "value", value, t) - value(origin)
    for C, penalty in penalties.items():
        implied = penalty.cost(x) / C
        for j in np.flatnonzero(~np.isclose(implied, values, rtol=1e-9, atol=1e-12)):
            raise _refusal(
                name,
                f"its pieces are not those of its value. At t = {t[j]:.4g} and C = {C:g} they give "
                f"{implied[j]:.6g}, and the value is {values[j]:.6g}",
            )
