"""Kernel matrices on a pool: the memory that they need, and whether they are a kernel's at all."""

import numpy as np

from replica_solver.core._errors import InputError
from replica_solver.core._memory import ALWAYS_FITS, available_bytes, gigabytes
from replica_solver.core._types import FloatArray
from replica_solver.model._kernel import Kernel
from replica_solver.training.spaces._rows import checked_gram

GRAM_ROWS = 5000  # the largest side of a kernel matrix that is stored without need
_PROBED = 48


def require_memory(entries: float, what: str, remedy: str, option: str | None = None) -> None:
    """Refuse work on this many matrix entries if they do not fit."""
    if (needed := 8 * entries) > ALWAYS_FITS and needed > (free := available_bytes()):
        raise InputError(
            option, f"{what} needs {gigabytes(needed)} of memory, and {gigabytes(free)} are free; {remedy}"
        )


def require_kernel(kernel: Kernel, X: FloatArray) -> None:
    """Probe the longest rows, where a function of x·x′ leaves its range first, and a spread of the others."""
    order = np.argsort(-np.einsum("ij,ij->i", X, X))
    probed = np.union1d(order[:_PROBED], order[:: len(X) // _PROBED + 1])
    require_semidefinite(checked_gram(kernel, X[probed]), kernel.name)


def require_semidefinite(K: FloatArray, name: str) -> None:
    values = np.linalg.eigvalsh(K)
    if values[-1] <= 0 or max(-values[0], np.abs(K - K.T).max()) > 1e-6 * values[-1]:
        raise InputError(
            "kernel",
            f"{name} is no kernel on these rows: its matrix is not symmetric and positive semidefinite, as "
            "happens past a pole of k(z); choose another",
        )
