"""The law of the label or target y at each value of the teacher's field u."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, TypeAlias

import numpy as np

from replica_solver.core._errors import InputError
from replica_solver.core._types import FloatArray
from replica_solver.model._link import Link, as_link

Function: TypeAlias = Callable[[FloatArray], FloatArray]


class Branch(NamedTuple):
    """One class, or one level of noise. Its shortfall is sign·(y − f), with Gaussian noise of this variance."""

    sign: float
    log_weight: Callable[..., FloatArray]  # of (u, log_density of the field), unnormalised
    noise_variance: float = 0.0


class NoiseMixture(NamedTuple):
    """The noise on v = u − threshold as a mixture of centred Gaussians."""

    threshold: float
    variances: FloatArray
    shares: FloatArray


class ClassLabels(ABC):
    """y = ±1, flipped last."""

    flip: float
    are_classes: ClassVar[bool] = True
    target: ClassVar[None] = None

    @abstractmethod
    def log_weight(self, y: float, u: FloatArray, log_density: Function) -> FloatArray:
        """Of the class y before flips."""

    def branches(self) -> list[Branch]:
        def observed(y: float) -> Callable[[FloatArray, Function], FloatArray]:
            def log_weight(u: FloatArray, log_density: Function) -> FloatArray:
                kept = self.log_weight(y, u, log_density)
                if not self.flip:
                    return kept
                flipped = self.log_weight(-y, u, log_density) + math.log(self.flip)
                return np.logaddexp(kept + math.log1p(-self.flip), flipped)

            return log_weight

        return [Branch(y, observed(y)) for y in (1.0, -1.0)]


class _Thresholded(ClassLabels):
    """Labels that depend on v = link(u) − θ. Under the identity link only |v| > γ occurs."""

    link: Link
    threshold: float
    gap: float

    @property
    @abstractmethod
    def blur(self) -> float:
        """Beyond this |v| the label is certain, to rounding."""

    @abstractmethod
    def log_chance(self, v: FloatArray) -> FloatArray:
        """ln P(y = 1) for a positive blur."""

    def log_weight(self, y: float, u: FloatArray, log_density: Function) -> FloatArray:
        v = self.link(u) - self.threshold
        if self.blur:
            return log_density(u) + self.log_chance(y * v)
        return np.where((v > (0 if self.link.is_identity else 1e-15)) == (y > 0), log_density(u), -math.inf)

    @property
    def excluded(self) -> tuple[float, float] | None:
        """The closed interval of u that never occurs."""
        return (self.threshold - self.gap, self.threshold + self.gap) if self.link.is_identity else None

    def edges(self) -> list[float]:
        """Where the law jumps or turns sharply."""
        return list(self.excluded or self.link.crossings(self.threshold))

    def turns(self) -> list[float]:
        """Where such a turn is over, and where the named links have their kinks."""
        ends = (self.threshold - self.blur, self.threshold + self.blur) if 0 < self.blur < 8 else ()
        kinks = [0.0] if self.blur and not self.link.is_identity else []
        return kinks + [u for end in ends for u in self.link.crossings(end)]

    @property
    def is_symmetric(self) -> bool:
        """Whether (u, y) and (−u, −y) are equally likely."""
        return self.threshold == 0 and self.link.is_odd and (self.blur > 0 or not self.link.rests_at_zero)

    def clean(self) -> "Labels":
        return SignLabels(self.link, self.threshold, self.gap, 0.0, 0.0)

    def require_variety(self, limit: Callable[[], float]) -> None:
        """Refuse a task whose teacher gives one class to all u up to |u| = limit()."""
        if self.is_symmetric and self.link.is_identity:
            return
        reach = min(limit(), 10.0) - self.gap
        if not any(abs(u) < reach for u in self.link.crossings(self.threshold + 1e-15)):
            raise InputError(
                "threshold" if self.threshold else "link",
                f"the task has one class only: {self.link.name} of the teacher's field never crosses the "
                f"threshold {self.threshold:g}{' outside the gap' if self.gap else ''}",
            )

    def _require_plain(self) -> None:
        if self.gap:
            raise InputError("gap", "the Bayes-optimal error is known only without a gap; leave out --gap")
        _require_identity(self.link)


@dataclass(frozen=True)
class SignLabels(_Thresholded):
    """y = sign(link(u) − θ + s·ξ), then flipped."""

    link: Link
    threshold: float
    gap: float
    noise: float
    flip: float

    name: ClassVar[str] = "sign"  # by which the samplers are found

    @property
    def blur(self) -> float:
        return 8.5 * self.noise

    def log_chance(self, v: FloatArray) -> FloatArray:
        from scipy.special import log_ndtr

        return np.asarray(log_ndtr(v / self.noise))

    def noise_mixture(self) -> NoiseMixture:
        self._require_plain()
        return NoiseMixture(self.threshold, np.array([self.noise**2]), np.ones(1))


@dataclass(frozen=True)
class LogisticLabels(_Thresholded):
    """y = 1 with probability 1/(1 + e^(−β(link(u) − θ))), then flipped."""

    link: Link
    threshold: float
    gap: float
    slope: float
    flip: float

    name: ClassVar[str] = "logistic"

    @property
    def blur(self) -> float:
        return 36 / self.slope

    def log_chance(self, v: FloatArray) -> FloatArray:
        return np.asarray(-np.logaddexp(0, -self.slope * v))

    def noise_mixture(self) -> NoiseMixture:
        """A logistic variable is 2κ times a normal one, where κ has Kolmogorov's distribution."""
        from scipy.stats import kstwobign

        self._require_plain()
        kappa = np.exp(np.arange(-1.8, 1.6, 0.08))
        shares = kappa * kstwobign.pdf(kappa)
        return NoiseMixture(self.threshold, (2 * kappa / self.slope) ** 2, shares / shares.sum())


@dataclass(frozen=True)
class Clusters(ClassLabels):
    """y = 1 with probability π, and x is shifted by y·Δ along the teacher. Then y is flipped."""

    separation: float
    positive_fraction: float
    flip: float

    name: ClassVar[str] = "clusters"
    excluded: ClassVar[None] = None

    def log_weight(self, y: float, u: FloatArray, log_density: Function) -> FloatArray:
        share = self.positive_fraction if y > 0 else 1 - self.positive_fraction
        return math.log(share) + log_density(u - y * self.separation)

    def edges(self) -> list[float]:
        return []

    turns = edges

    def require_variety(self, limit: Callable[[], float]) -> None:
        if not 0 < self.positive_fraction < 1:
            raise InputError("positive_fraction", "must lie between 0 and 1, or the task has one class only")

    @property
    def is_symmetric(self) -> bool:
        return self.positive_fraction == 0.5

    def clean(self) -> "Labels":
        return Clusters(self.separation, self.positive_fraction, 0.0)

    def noise_mixture(self) -> NoiseMixture:
        raise InputError("separation", "the Bayes-optimal error is not derived for two clusters")


@dataclass(frozen=True)
class RealTargets:
    """y = link(u) + s·ξ. The share `outliers` of the examples has `outlier_noise` for s."""

    link: Link
    noise: float
    outliers: float
    outlier_noise: float

    name: ClassVar[str] = "real"
    are_classes: ClassVar[bool] = False
    excluded: ClassVar[None] = None
    flip: ClassVar[float] = 0.0

    @property
    def target(self) -> Link:
        return self.link

    def branches(self) -> list[Branch]:
        def part(share: float, noise: float) -> Branch:
            return Branch(1.0, lambda u, log_density: math.log(share) + log_density(u), noise * noise)

        parts = ((1 - self.outliers, self.noise), (self.outliers, self.outlier_noise))
        return [part(share, noise) for share, noise in parts if share]

    def edges(self) -> list[float]:
        return []

    def turns(self) -> list[float]:
        return [0.0]  # where the named links have their kinks

    def require_variety(self, limit: Callable[[], float]) -> None:
        """Any target will do."""

    @property
    def is_symmetric(self) -> bool:
        return self.link.is_odd

    def clean(self) -> "Labels":
        return RealTargets(self.link, 0.0, 0.0, 0.0)

    def noise_mixture(self) -> NoiseMixture:
        _require_identity(self.link)
        shares = np.array([1 - self.outliers, self.outliers])
        return NoiseMixture(0.0, np.square([self.noise, self.outlier_noise])[shares > 0], shares[shares > 0])


def _require_identity(link: Link) -> None:
    if link != as_link("identity"):
        raise InputError("link", "the Bayes-optimal error is derived only for the identity link")


Labels: TypeAlias = SignLabels | LogisticLabels | Clusters | RealTargets
