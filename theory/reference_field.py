"""The law of v = y·u for the reference solver, and the law of the margin t = R·v + σ·z."""

from fractions import Fraction
from math import isqrt

from mpmath import mp, mpf

from theory.reference_quadrature import (
    Accuracy,
    Bell,
    Features,
    Nodes,
    Panel,
    Pole,
    adaptive_sum,
    gauss_nodes,
    graded_panels,
    longest_step,
)
from theory.reference_spectrum import decimal


class Field:
    """A Gaussian |u| above the gap. The label agrees with u on the side +1 and not on the side −1."""

    whole_panels = False

    def __init__(self, gap: float, flip: float, noise: float) -> None:
        self.edge, self.flip, self.noise = decimal(gap), decimal(flip), decimal(noise)
        self.mass = mp.ncdf(-self.edge)
        self.noisy = bool(flip or noise)

    def nodes(self, features: Features, accuracy: Accuracy) -> Nodes:
        """A rule for the mean over v of a function with these features."""
        nodes = []
        for side in self._sides():
            end = Bell(0, 1).end(self.edge, accuracy.depth)
            if side < 0 and not self.flip:
                end = min(end, Bell(0, self.noise).end(self.edge, accuracy.depth))
            for panel in self._panels(self._seen_from(side, features), end, accuracy.depth):
                nodes += self._labelled(side, panel, accuracy.order)
        return nodes

    def chance_below(self, level: mpf, R: mpf, sigma: mpf, accuracy: Accuracy, tolerance: mpf) -> mpf:
        """P(t < level), to a relative tolerance however small it is."""
        if not R:
            return mp.ncdf(level / sigma)
        features = [Bell(level / R, sigma / R)]
        # A rare event happens near the joint mode of φ(v), the tail in z and, perhaps, the tail in ξ.
        for prior in [1, 1 + self.noise**-2] if self.noise else [1]:
            curvature = prior + (R / sigma) ** 2
            if level < 0:
                features.append(Bell(level * R / sigma**2 / curvature, 1 / mp.sqrt(curvature)))
        end = max(self.edge, -level * R / (R**2 + sigma**2)) + mp.sqrt(2 * accuracy.depth)

        def one_side(side: int) -> mpf:
            def estimates(panel: Panel) -> tuple[mpf, mpf]:
                coarse, fine = (
                    mp.fdot((w, mp.ncdf((level - R * v) / sigma)) for v, w in self._labelled(side, panel, n))
                    for n in (accuracy.order, accuracy.order + 4)
                )
                return coarse, fine

            panels = self._panels(self._seen_from(side, features), end, accuracy.depth)
            return adaptive_sum(panels, estimates, tolerance, self.whole_panels)

        return mp.fsum(map(one_side, self._sides()))

    def _sides(self) -> list[int]:
        return [1, -1] if self.noisy else [1]

    def _seen_from(self, side: int, features: Features) -> Features:
        """The features in |u|, with those of the density itself."""
        seen: list[Bell | Pole] = [Bell(0, 1), Bell(0, self.noise)] if self.noise else [Bell(0, 1)]
        return seen + [feature._replace(centre=side * feature.centre) for feature in features]

    def _labelled(self, side: int, panel: Panel, order: int) -> Nodes:
        nodes = []
        for u, weight in self._rule(panel, order):
            unflipped = mp.ncdf(side * u / self.noise) if self.noise else side > 0
            nodes.append((side * u, weight * (self.flip + (1 - 2 * self.flip) * unflipped)))
        return nodes

    def _panels(self, features: Features, end: mpf, depth: float) -> list[Panel]:
        return graded_panels(features, self.edge, end, depth)

    def _rule(self, panel: Panel, order: int) -> Nodes:
        scale = 1 / (mp.sqrt(2 * mp.pi) * self.mass)
        return [(u, weight * scale * mp.exp(-u * u / 2)) for u, weight in gauss_nodes(panel, order)]


class LatticeField(Field):
    """u = (2k − N)/√N with binomial k. A panel is a range of k; a long one is summed by a Gauss rule."""

    whole_panels = True

    def __init__(self, gap: float, flip: float, noise: float, N: int) -> None:
        super().__init__(gap, flip, noise)
        self.N, self.root = N, mp.sqrt(N)
        largest_excluded = isqrt(int(Fraction(str(gap)) ** 2 * N))  # of 2k − N
        self.first = (N + largest_excluded) // 2 + 1
        if self.first > N:
            raise ValueError("no input lies outside the gap")
        self.edge = self._position(self.first)
        self._binomials: dict[mpf, mpf] = {}
        self.mass, term, k = mpf(0), self._binomial(self.first), self.first
        while term > mp.eps * self.mass:
            self.mass, term, k = self.mass + term, term * (N - k) / (k + 1), k + 1

    def _position(self, k: mpf) -> mpf:
        return (2 * k - self.N) / self.root

    def _binomial(self, k: mpf) -> mpf:
        """C(N, k)/N!, for real k."""
        if k not in self._binomials:
            with mp.extradps(10):
                self._binomials[k] = mp.exp(-mp.loggamma(k + 1) - mp.loggamma(self.N - k + 1))
        return self._binomials[k]

    def _panels(self, features: Features, end: mpf, depth: float) -> list[Panel]:
        panels, k = [], self.first
        stop = min(self.N, int((self.N + end * self.root) / 2) + 1) + 1
        while k < stop:
            step = longest_step(features, self._position(k), self.edge, depth)
            count = max(1, int(min(stop - k, step * self.root / 2)))
            count = 1 << (count.bit_length() - 1)  # few sizes, so few rules to construct
            panels.append((k, k + count))
            k += count
        return panels

    def _rule(self, panel: Panel, order: int) -> Nodes:
        start, stop = panel
        if stop - start <= order:
            nodes = [(k, 1) for k in range(start, stop)]
        else:
            nodes = gauss_nodes((start - 0.5, stop - 0.5), order, stop - start)
        return [(self._position(k), weight * self._binomial(k) / self.mass) for k, weight in nodes]
