"""A fixed-point iteration with Anderson's acceleration."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from replica_solver.core._types import FloatArray

_MEMORY = 5


class Visit(NamedTuple):
    """A point, where the map sends it, and the weighted difference whose size decides convergence."""

    point: FloatArray
    image: FloatArray
    residual: FloatArray

    @property
    def size(self) -> float:
        size = math.sqrt(self.residual @ self.residual / len(self.residual))
        return size if math.isfinite(size) else math.inf


def anderson(
    visit: Callable[[FloatArray], Visit], start: Visit, tol: float, steps: int, damping: float = 1.0
) -> Visit:
    """The first visit within tol, or else the best one."""
    best, history = start, [start]
    point = start.point + damping * (start.image - start.point)
    for _ in range(steps):
        if best.size < tol:
            break
        last, current = history[-1], visit(point)
        if math.isinf(current.size):
            point, history = (point + last.point) / 2, [last]
            continue
        if current.size < best.size:
            best = current
        if current.size > last.size:
            history = [current]
            point = current.point + damping / 2 * (current.image - current.point)
        else:
            history = [*history[-_MEMORY:], current]
            point = _mixed(history, damping)
    return best


def _mixed(history: list[Visit], damping: float) -> FloatArray:
    """The step from the mixture of recent points that has the smallest residual."""
    residuals = np.array([each.residual for each in history])
    changes = residuals[:-1] - residuals[-1]
    normal = changes @ changes.T
    normal.ravel()[:: len(normal) + 1] *= 1 + 1e-8
    _, shares, failed = lapack.dposv(normal, -(changes @ residuals[-1]))
    weights = np.append(0 * changes[:, 0], 1.0) if failed else np.append(shares, 1 - shares.sum())
    image: FloatArray = weights @ np.array([each.image for each in history])
    if damping == 1:
        return image
    return np.asarray(damping * image + (1 - damping) * (weights @ np.array([h.point for h in history])))
