"""The law of the label or target y at each value of the teacher's field u."""

from dataclasses import dataclass
from typing import ClassVar, TypeAlias

from replica_solver.model._link import Link


@dataclass(frozen=True)
class SignLabels:
    """y = sign(link(u) − θ + s·ξ), then flipped. Only |u − θ| > γ occurs under the identity link."""

    link: Link
    threshold: float
    gap: float
    noise: float
    flip: float

    name: ClassVar[str] = "sign"  # by which the samplers are found


@dataclass(frozen=True)
class LogisticLabels:
    """y = 1 with probability 1/(1 + e^(−β(link(u) − θ))), then flipped."""

    link: Link
    threshold: float
    gap: float
    slope: float
    flip: float

    name: ClassVar[str] = "logistic"


@dataclass(frozen=True)
class Clusters:
    """y = 1 with probability π, and x is shifted by y·Δ along the teacher. Then y is flipped."""

    separation: float
    positive_fraction: float
    flip: float

    name: ClassVar[str] = "clusters"


@dataclass(frozen=True)
class RealTargets:
    """y = link(u) + s·ξ. The share `outliers` of the examples has `outlier_noise` for s."""

    link: Link
    noise: float
    outliers: float
    outlier_noise: float

    name: ClassVar[str] = "real"


Labels: TypeAlias = SignLabels | LogisticLabels | Clusters | RealTargets
