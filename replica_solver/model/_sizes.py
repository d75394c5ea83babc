"""The sample sizes that a call asks for, as α = m/N^order and as m."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from replica_solver.core._checks import NumberList, number_list, whole
from replica_solver.core._errors import InputError
from replica_solver.core._plotting import scale_for
from replica_solver.core._types import FloatArray
from replica_solver.model._model import MAX_TEACHER_DEGREE, Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

CHAPTER_N = 201
MAX_N = 10**6


@dataclass(frozen=True)
class Scale:
    """N = None is the limit N → ∞. With a spectrum, N is its number of features."""

    N: int | None
    order: int

    @property
    def unit(self) -> float:
        """m/α."""
        return math.nan if self.N is None else float(self.N) ** self.order

    def alpha_and_m(self, samples: FloatArray) -> tuple[FloatArray, FloatArray]:
        """From the theory's samples, which are m at finite N and α in the limit."""
        return (
            (samples, np.full(len(samples), math.nan)) if self.N is None else (samples / self.unit, samples)
        )

    def to_dict(self) -> dict[str, Any]:
        return {"N": self.N, "order": self.order}


@dataclass(frozen=True)
class Sizes:
    scale: Scale
    alpha: FloatArray  # as asked, or m/N^order
    m: FloatArray  # whole numbers; NaN in the limit


def as_scale(model: Model, N: int | None, order: int | None, default_N: int | None = None) -> Scale:
    power = whole("order", 1 if order is None else order, 1, MAX_TEACHER_DEGREE)
    if model.spectrum is not None:
        features = sum(model.spectrum.multiplicity)
        if N is not None and features != N:
            raise InputError("N", f"with --spectrum, N is its number of features, {features}; leave N out")
        if power != 1:
            raise InputError("order", "with --spectrum, α is m over the number of features; leave order out")
        return Scale(features, 1)
    size = default_N if N is None else whole("N", N, 1, MAX_N)
    degree = len(model.teacher or ())
    if size is not None and size < degree:
        raise InputError("N", f"a teacher of degree {degree} needs N ≥ {degree}; got {size}")
    return Scale(size, power)


def as_sizes(
    scale: Scale, alpha: NumberList | None, m: NumberList | None, default_alpha: NumberList
) -> Sizes:
    if m is not None:
        if alpha is not None:
            raise InputError("m", "cannot be combined with --alpha; give one of them")
        if scale.N is None:
            raise InputError("m", "needs --N; in the limit N → ∞ give --alpha")
        counts = number_list("m", m, integers=True)
        return Sizes(scale, counts / scale.unit, counts)
    loads = number_list("alpha", default_alpha if alpha is None else alpha, high=1e100)
    return Sizes(scale, loads, np.rint(loads * scale.unit))


def alpha_label(order: int) -> str:
    """The axis label of α."""
    return rf"$\alpha^{{({order})}} = m/N{'' if order == 1 else f'^{{{order}}}'}$"


def label_curve(ax: "Axes", model: Mapping[str, Any], alpha: FloatArray, error: FloatArray) -> None:
    """The scales and labels of a learning curve, for a result's description of its model."""
    ax.set(xscale=scale_for(alpha), yscale=scale_for(error), xlabel=alpha_label(model["order"]))
    ax.set_ylabel("mean squared error" if model["regression"] else "generalization error")
