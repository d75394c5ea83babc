"""The example side of the reference solver: means of the dual coefficient g over the margin."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from mpmath import mp, mpf

from theory.reference_field import Field
from theory.reference_quadrature import (
    Accuracy,
    Bell,
    Features,
    Nodes,
    Pole,
    UnresolvedError,
    gauss_nodes,
    graded_panels,
)

Triple = tuple[mpf, mpf, mpf]
Smoothed = tuple[Callable[[mpf], Triple], Features]  # x -> E_z of (−g′, g, g²) at t = x + σz; features in x

LOSSES = ("hard", "hinge", "squared-hinge", "square", "logistic")


class Averages(NamedTuple):
    """E[g·v] = pull − push is kept in two positive parts, so that their ratio can be solved for."""

    c: mpf
    d: mpf
    pull: mpf
    push: mpf


def averages(loss: str, C: mpf, field: Field, state: Triple, accuracy: Accuracy) -> Averages:
    R, sigma, chi = state
    if loss == "regression":
        c = 1 / (chi + 1 / (2 * C))
        return Averages(c, c * c * ((1 - R) ** 2 + sigma**2 + field.noise**2), c, c * R)
    if loss == "logistic":
        smoothed, features = _logistic(C, sigma, chi, accuracy, R * field.edge)
    elif loss == "hinge":
        smoothed, features = _hinge(C, sigma, chi)
    else:
        smoothed, features = _ramp(chi + 1 / (2 * C), sigma, one_sided=loss != "square")
    if not R:
        c, _, d = smoothed(mpf(0))
        return Averages(c, d, mpf(0), mpf(0))
    c = d = pull = push = mpf(0)
    for v, weight in field.nodes([type(f)(f[0] / R, f[1] / R) for f in features], accuracy):
        slope, g, square = smoothed(R * v)
        c, d, force = c + weight * slope, d + weight * square, weight * g * v
        pull, push = (pull + force, push) if force > 0 else (pull, push - force)
    return Averages(c, d, pull, push)


def misfit_level(loss: str, C: mpf, chi: mpf) -> mpf:
    """The t at which prox(t) = 0, that is t = C·χ·ℓ′(0)."""
    return -C * chi * {"hinge": 1, "logistic": 0.5}.get(loss, 2)


def ramp_moments(mean: mpf, sigma: mpf) -> Triple:
    """P(w > 0), E w₊ and E w₊² for w ~ N(mean, σ²)."""
    z = mean / sigma
    chance = mp.ncdf(z)
    first = mean * chance + sigma * mp.exp(-z * z / 2) / mp.sqrt(2 * mp.pi)
    return chance, first, mean * first + sigma * sigma * chance


def _ramp(softness: mpf, sigma: mpf, one_sided: bool) -> Smoothed:
    """g = (1 − t)₊/softness, or the same without the kink."""

    def smoothed(x: mpf) -> Triple:
        moments = ramp_moments(1 - x, sigma) if one_sided else (1, 1 - x, (1 - x) ** 2 + sigma**2)
        return moments[0] / softness, moments[1] / softness, moments[2] / softness**2

    return smoothed, [Bell(1, sigma)] if one_sided else []


def _hinge(C: mpf, sigma: mpf, chi: mpf) -> Smoothed:
    """χ·g is the difference of two ramps, which begin at 1 and at 1 − χC."""
    span = chi * C

    def smoothed(x: mpf) -> Triple:
        if 1 - span - x < 0:
            upper, lower = ramp_moments(1 - x, sigma), ramp_moments(1 - span - x, sigma)
            first, second = upper[1] - lower[1], upper[2] - lower[2] - 2 * span * lower[1]
        else:
            # Mostly at the bound: the mirrored ramps, which make up χ(C − g), keep the digits of c.
            upper, lower = ramp_moments(x - 1 + span, sigma), ramp_moments(x - 1, sigma)
            first = span - upper[1] + lower[1]
            second = span * (span - 2 * upper[1]) + upper[2] - lower[2]
        return (upper[0] - lower[0]) / chi, first / chi, second / chi**2

    return smoothed, [Bell(1, sigma), Bell(1 - span, sigma)]


def _logistic(C: mpf, sigma: mpf, chi: mpf, accuracy: Accuracy, lowest_margin: mpf) -> Smoothed:
    """g(t) is analytic but for branch points π off the axis, near the two ends of its ramp."""
    span = chi * C
    knee = max(mpf(0), mp.log(span) - 1)
    knees = [knee, -span - knee]
    reach = sigma * mp.sqrt(2 * accuracy.depth)
    scale, exponent = 1 / (sigma * mp.sqrt(2 * mp.pi)), -1 / (2 * sigma**2)

    def weighted(t: mpf, weight: mpf) -> Triple:
        fraction = _logistic_fraction(t, span)
        g, curvature = C * fraction, C * fraction * (1 - fraction)
        weight *= scale
        return weight * curvature / (1 + chi * curvature), weight * g, weight * g * g

    # Both rules in t serve many x: a uniform grid for a narrow Gaussian, else graded panels.
    spacing = min(sigma * 0.7 * math.sqrt(14 / accuracy.order), mpf(7) / accuracy.order)
    block = 3.5 * sigma

    @cache
    def cell(origin: mpf, index: int) -> tuple[list[mpf], list[Triple]]:
        nodes: Nodes = [(origin + index * spacing, spacing)]
        if sigma > 2:
            poles = [Pole(centre, 3) for centre in knees]
            panels = graded_panels(poles, index * block, (index + 1) * block, accuracy.depth)
            nodes = [node for panel in panels for node in gauss_nodes(panel, accuracy.order)]
        return [t for t, _ in nodes], [weighted(*node) for node in nodes]

    def smoothed(x: mpf) -> Triple:
        # Above the knee g² falls as exp(−2t), which moves the Gaussian's peak down by 2σ².
        low, high = min(x, max(knee, x - 2 * sigma**2, x - 2 * reach)) - reach, x + reach
        size = block if sigma > 2 else spacing
        # A very fine grid moves with x: otherwise its ripple, small as it is, spoils the Jacobian.
        origin = x if sigma < 1e-3 else 0
        bells, values = [], []
        for index in range(int(mp.floor((low - origin) / size)), int((high - origin) / size) + 1):
            margins, triples = cell(origin, index)
            inside = slice(bisect_left(margins, low), bisect_right(margins, high))
            bells += [mp.exp(exponent * (t - x) ** 2) for t in margins[inside]]
            values += triples[inside]
        slope, g, square = (mp.fdot(bells, column) for column in zip(*values, strict=True))
        return slope, g, square

    features: list[Bell | Pole] = [Pole(centre, 3 * max(1, sigma)) for centre in knees]
    if lowest_margin > knee:
        features.append(Pole(lowest_margin, 3))
    if sigma > 1:
        features += [Bell(centre, sigma) for centre in knees]
    return smoothed, features


def _logistic_fraction(t: mpf, span: mpf) -> mpf:
    """g/C = 1/(1 + e^a), where the trained margin a solves a = t + span/(1 + e^a)."""
    if t < -span / 2:
        return 1 - _logistic_fraction(-t - span, span)
    # Now a ≥ 0, where the equation is concave: Newton's method climbs to the root from below.
    rough_t, rough_span = float(t), float(span)
    rough = max(0.0, rough_t)
    for _ in range(1000):
        tail = math.exp(-rough) / (1 + math.exp(-rough))
        change = (rough_t + rough_span * tail - rough) / (1 + rough_span * tail * (1 - tail))
        rough += change
        if change < 1e-8:
            break
    a = mpf(rough)
    for _ in range(20):
        fraction = 1 / (1 + mp.exp(a))
        slope = fraction * (1 - fraction)
        step = (t + span * fraction - a) / (1 + span * slope)
        if step * step < 1e6 * mp.eps:
            return fraction - slope * step
        a += step
    raise UnresolvedError("the logistic proximal point did not settle")
