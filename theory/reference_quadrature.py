"""Gauss rules for integrals and for long sums, on panels that follow the integrand's features."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from mpmath import mp, mpf

Nodes = list[tuple[mpf, mpf]]  # (position, weight)
Panel = tuple[mpf, mpf]  # (start, end)


class UnresolvedError(ArithmeticError):
    """The reference solver cannot vouch for its answer."""


class Accuracy(NamedTuple):
    """How hard one evaluation tries."""

    order: int  # nodes on a panel
    depth: float  # tails are followed until they have fallen by exp(−depth)


class Bell(NamedTuple):
    """A factor that turns like a Gaussian or its integral."""

    centre: mpf
    width: mpf

    def end(self, edge: mpf, depth: float) -> mpf:
        """Where the tail is negligible beside its largest value above `edge`."""
        first = max(0, (edge - self.centre) / self.width)
        return self.centre + self.width * mp.sqrt(first**2 + 2 * depth)

    def step(self, x: mpf, edge: mpf, depth: float) -> mpf:
        if x >= self.end(edge, depth):
            return mp.inf
        z, first = (x - self.centre) / self.width, max(0, (edge - self.centre) / self.width)
        if z <= 4:
            return self.width * max(3.5, -z - mp.sqrt(2 * depth))
        return self.width * min(3.5, (14 + (z * z - first**2) / 2) / z)


class Pole(NamedTuple):
    """A singularity about `distance` off the real axis. Panels grow geometrically away from it."""

    centre: mpf
    distance: mpf

    def step(self, x: mpf, edge: mpf, depth: float) -> mpf:
        return max(self.distance, 1.5 * (x - self.centre), 0.6 * (self.centre - x))


Features = Sequence[Bell | Pole]


def longest_step(features: Features, x: mpf, edge: mpf, depth: float) -> mpf:
    """The widest panel from x that every feature allows, on a domain that begins at `edge`."""
    return min(feature.step(x, edge, depth) for feature in features)


def graded_panels(features: Features, start: mpf, end: mpf, depth: float) -> list[Panel]:
    panels, x = [], start
    while x < end:
        panels.append((x, min(end, x + longest_step(features, x, start, depth))))
        x = panels[-1][1]
        if len(panels) > 5000:
            raise UnresolvedError("a feature is too narrow for the working precision")
    return panels


@cache
def _unit_rule(order: int, points: int | None) -> Nodes:
    """Gauss rule for the mean over (−½, ½), or over the midpoints of its `points` equal cells."""
    with mp.workdps(3 * order + 20):
        # Monic recurrence p_(k+1) = x·p_k − β_k·p_(k−1), of Legendre or of discrete Chebyshev.
        betas = [mpf(k * k) / (16 * k * k - 4) for k in range(order)]
        if points is not None:
            betas = [beta * (1 - mpf(k * k) / points**2) for k, beta in enumerate(betas)]
        norm, rough = mp.fprod(betas[1:]), [float(beta) for beta in betas]
        nodes = []
        for index in range(order):
            x = mpf(_rough_root(rough, index))
            for _ in range(2 + order.bit_length() // 2):
                below, value, below_slope, slope = 0, 1, 0, 0
                for beta in betas:
                    below_slope, slope = slope, value + x * slope - beta * below_slope
                    below, value = value, x * value - beta * below
                x -= value / slope
            nodes.append((x, norm / (below * slope)))
        return nodes


def _rough_root(betas: list[float], index: int) -> float:
    """Bisection on Sturm's count of the roots below x."""
    low, high = -0.5, 0.5
    for _ in range(50):
        x, ratio, count = (low + high) / 2, 1.0, 0
        for beta in betas:
            ratio = x - beta / ratio or 1e-100
            count += ratio > 0
        low, high = (low, x) if count > index else (x, high)
    return low


def gauss_nodes(panel: Panel, order: int, points: int | None = None) -> Nodes:
    middle, width = mpf(panel[0] + panel[1]) / 2, panel[1] - panel[0]
    return [(middle + width * x, width * weight) for x, weight in _unit_rule(order, points)]


def adaptive_sum(
    panels: list[Panel], estimates: Callable[[Panel], tuple[mpf, mpf]], tolerance: mpf, whole: bool = False
) -> mpf:
    """Halve the worst panel until the two `estimates` of a positive integral agree, relatively."""
    table = {panel: estimates(panel) for panel in panels}
    for _ in range(500):
        total = mp.fsum(fine for _, fine in table.values())
        errors = {panel: abs(coarse - fine) for panel, (coarse, fine) in table.items()}
        if mp.fsum(errors.values()) <= tolerance * total:
            return total
        start, end = max(errors, key=errors.__getitem__)
        middle = (start + end) // 2 if whole else (start + end) / 2
        del table[start, end]
        table |= {half: estimates(half) for half in ((start, middle), (middle, end))}
    raise UnresolvedError("an integral did not settle")
