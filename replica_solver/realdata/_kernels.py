"""Kernels on rows of real features, and the memory that their matrices need."""

import numpy as np

from replica_solver.core._checks import number
from replica_solver.core._errors import InputError
from replica_solver.core._memory import available_bytes, gigabytes
from replica_solver.core._types import FloatArray
from replica_solver.model._kernel import Kernel, KernelLike
from replica_solver.model._kernel_choice import as_kernel
from replica_solver.model.kernels._rbf import RadialKernel

_BLOCK = 1 << 16  # entries computed at a time, so that the temporaries stay in the cache
_ALWAYS_FITS = 1 << 27  # bytes


def data_kernel(kernel: KernelLike, l2: object, features: int) -> Kernel:
    """`rbf` is exp(−‖x − x′‖²/l²), with l² = 2·features unless given. The others have N = features."""
    chosen = as_kernel(kernel)
    if l2 is None:
        if not isinstance(chosen, RadialKernel):
            chosen.require_positive(None)
        return chosen
    if kernel != "rbf":
        raise InputError("l2", f"is the width of --kernel rbf; leave it out with {chosen.name}")
    return RadialKernel("rbf", number("l2", l2, 1e-12, 1e100) / features)


def width_of(kernel: Kernel, features: int) -> float | None:
    """l², for a kernel that has one."""
    return float(f"{kernel.width * features:.15g}") if isinstance(kernel, RadialKernel) else None


def gram(kernel: Kernel, X: FloatArray, Y: FloatArray | None = None) -> FloatArray:
    """K(X, Y), with no temporary of its size."""
    others = X if Y is None else Y
    if not isinstance(kernel, RadialKernel):
        matrix = np.empty((len(X), len(others)))
        step = max(64, _BLOCK // max(len(others), 1))
        with np.errstate(over="ignore", invalid="ignore"):
            for start in range(0, len(X), step):
                matrix[start : start + step] = kernel.gram(X[start : start + step], others)
        if not np.isfinite(matrix.sum()):
            raise InputError("kernel", f"{kernel.name} overflows on these rows; take a lower degree, or rbf")
        return matrix
    matrix = _exponents(X, others, kernel.width * X.shape[1])
    if Y is None:
        np.fill_diagonal(matrix, 0.0)
    return np.exp(matrix, out=matrix)


def _exponents(X: FloatArray, Y: FloatArray, l2: float) -> FloatArray:
    """−‖x − y‖²/l² as the one product (x, −½‖x‖², 1)·(y, 1, −½‖y‖²), about the centre of X."""
    centre = X.mean(axis=0) if len(X) else 0.0
    left, right = (np.ones((len(rows), X.shape[1] + 2)) for rows in (X, Y))
    for extended, rows, place in ((left, X, -2), (right, Y, -1)):
        scaled = (rows - centre) * np.sqrt(2 / l2)
        extended[:, :-2], extended[:, place] = scaled, -0.5 * np.einsum("ij,ij->i", scaled, scaled)
    exponents: FloatArray = left @ right.T
    return np.minimum(exponents, 0.0, out=exponents)


def require_memory(entries: float, what: str, remedy: str, option: str | None = None) -> None:
    """Refuse work on this many matrix entries if they do not fit."""
    if (needed := 8 * entries) > _ALWAYS_FITS and needed > (free := available_bytes()):
        raise InputError(
            option, f"{what} needs {gigabytes(needed)} of memory, and {gigabytes(free)} are free; {remedy}"
        )
