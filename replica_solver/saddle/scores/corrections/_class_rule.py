"""Nodes in the teacher's field u, with the chance of each class, for averages that are not taken in compiled code."""

import itertools
import math
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from replica_solver.core._types import FloatArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.model._labels import Labels

SIGNS = np.array([1.0, -1.0])  # of the classes, in the order of the labels' branches
_DEPTH = 16.0  # The rule ends where each class has fallen by so many nats.
_FINEST_LATTICE = 0.14  # A finer one is taken as the continuum.
_TIE = 1e-12


class ClassRule(NamedTuple):
    """It covers the inputs that do not occur too, such as those in a gap."""

    u: FloatArray
    width: FloatArray  # of a node, which is 1 on a lattice
    chance: FloatArray  # for each class, its weight at a node over that of the field's own law
    weight: FloatArray  # P(node and class)
    is_lattice: bool


def class_rule(
    field: FieldLaw, labels: Labels, turns: Iterable[float], scale: float, order: int
) -> ClassRule:
    """The integrand turns within `scale` of the labels' edges and of `turns`. `order` nodes lie on a side of each."""
    low, high, blur = _extent(field, labels)
    if field.step >= _FINEST_LATTICE:
        steps = np.arange(math.ceil(low / field.step - field.phase), high / field.step - field.phase)
        u, width = field.step * (steps + field.phase), np.ones(len(steps))
    else:
        cuts = sorted({cut for cut in (*labels.edges(), *turns) if low < cut < high}) or [0.0]
        u, width = graded_nodes([low, *cuts, high], min(scale, blur, 1.0), order)
    return weighed(field, labels, u, width)


def weighed(field: FieldLaw, labels: Labels, u: FloatArray, width: FloatArray) -> ClassRule:
    logs = np.array([branch.log_weight(u, field.log_density) for branch in labels.branches()])
    is_lattice = field.step >= _FINEST_LATTICE
    tie, (low, high) = _TIE if is_lattice else 0.0, labels.included
    logs[:, (u < low + tie) | (u > high - tie)] = -math.inf
    if labels.excluded:
        logs[:, (u > labels.excluded[0] - tie) & (u < labels.excluded[1] + tie)] = -math.inf
    weight = np.exp(logs - logs.max()) * width
    return ClassRule(u, width, np.exp(logs - field.log_density(u)), weight / weight.sum(), is_lattice)


@lru_cache(maxsize=64)
def _extent(field: FieldLaw, labels: Labels) -> tuple[float, float, float]:
    """The least and the largest u that count, and the width on which noise blurs the labels."""
    limit = field.limit + 1e-9 * bool(field.step)
    u = np.linspace(-1, 1, 385) * min(limit, 24)
    logs = np.array([field.log_density(u), *(b.log_weight(u, field.log_density) for b in labels.branches())])
    counted = np.flatnonzero((logs > logs.max(axis=1, keepdims=True) - _DEPTH).any(axis=0))
    distances = [abs(turn - edge) for turn in labels.turns() for edge in labels.edges() if turn != edge]
    return (
        u[max(counted[0] - 1, 0)],
        u[min(counted[-1] + 1, len(u) - 1)],
        min(distances, default=math.inf) / 4,
    )


def graded_nodes(cuts: list[float], scale: float, order: int) -> tuple[FloatArray, FloatArray]:
    """Gauss' rule in asinh(distance/scale), from each inner cut to the end or halfway to the next."""
    reaches = [(cuts[1], cuts[0] - cuts[1]), (cuts[-2], cuts[-1] - cuts[-2])]
    for low, high in itertools.pairwise(cuts[1:-1]):
        reaches += [(low, (high - low) / 2), (high, (low - high) / 2)]
    nodes, widths = [], []
    for cut, reach in reaches:
        places, weights = _gauss(math.ceil(order * min(0.3 + abs(reach) / 5, 1)))
        end = math.asinh(abs(reach) / scale)
        nodes.append(cut + math.copysign(scale, reach) * np.sinh(end * places))
        widths.append(scale * end * np.cosh(end * places) * weights)
    u = np.concatenate(nodes)
    increasing = np.argsort(u)
    return u[increasing], np.concatenate(widths)[increasing]


@cache
def _gauss(order: int) -> tuple[FloatArray, FloatArray]:
    places, weights = np.polynomial.legendre.leggauss(order)
    return (places + 1) / 2, weights / 2
