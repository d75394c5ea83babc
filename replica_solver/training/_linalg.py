"""Dense factorisations, straight from LAPACK because the wrappers cost more than a small matrix does.

The costly routines are called by their addresses: scipy's wrappers hold the GIL, and would stop other threads.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address
from scipy.linalg import lapack

from replica_solver.core._errors import InputError
from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray, IntArray

# The largest side of a matrix that is factorised in every step, and of a Gram matrix that is stored.
FACTOR_LIMIT = 6000
GRAM_LIMIT = 12000


def not_a_kernel() -> InputError:
    return InputError(
        "kernel", "is not positive semidefinite on these inputs, so training has no minimum; choose another"
    )


@cache
def _routine(library: str, name: str, arguments: int) -> Any:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arguments)(address)


def _integer(value: int) -> Any:
    return ctypes.byref(ctypes.c_int(value))


def _address(matrix: FloatArray) -> int:
    assert matrix.flags.f_contiguous and matrix.dtype == np.float64
    return int(matrix.ctypes.data)


def factor_in_place(matrix: FloatArray, ridge: FloatArray | float, clean: bool = True) -> FloatArray | None:
    """Cholesky's factor of matrix + diag(ridge), if it has one. Unless `clean`, its upper triangle is arbitrary."""
    matrix.ravel()[:: len(matrix) + 1] += ridge
    side, step, start, failed = (
        _integer(len(matrix)),
        _integer(len(matrix) or 1),
        _address(matrix.T),
        ctypes.c_int(),
    )
    _routine("lapack", "dpotrf", 5)(b"L", side, start, step, ctypes.byref(failed))
    if clean and len(matrix) > 1:  # The triangle above the diagonal starts in the second column.
        rest, zero = _integer(len(matrix) - 1), ctypes.byref(ctypes.c_double())
        _routine("lapack", "dlaset", 7)(b"U", rest, rest, zero, zero, start + matrix.strides[0], step)
    return None if failed.value else matrix.T


def inverted_in_place(factor: FloatArray) -> FloatArray:
    side, step = _integer(len(factor)), _integer(len(factor) or 1)
    _routine("lapack", "dtrtri", 6)(b"L", b"N", side, _address(factor), step, _integer(0))
    return factor


def multiply_in_place(factor: FloatArray, matrix: FloatArray, transposed: bool = False) -> FloatArray:
    """The matrix becomes L·matrix, or Lᵀ·matrix, where L is the lower triangle of the factor. Neither is empty."""
    rows, columns, one = *map(_integer, matrix.shape), ctypes.byref(ctypes.c_double(1.0))
    manner = b"R", b"L", b"N" if transposed else b"T", b"N"  # BLAS sees the transpose of the matrix.
    _routine("blas", "dtrmm", 11)(
        *manner, columns, rows, one, _address(factor), rows, _address(matrix.T), columns
    )
    return matrix


def symmetric_product(matrix: FloatArray, vector: FloatArray) -> FloatArray:
    """It reads only half of the matrix."""
    side, step, product = _integer(len(matrix)), _integer(1), np.zeros(len(matrix))
    one = ctypes.byref(ctypes.c_double(1.0))
    _routine("blas", "dsymv", 10)(
        b"U", side, one, _address(matrix.T), side, _address(vector), step, one, _address(product), step
    )
    return product


def cholesky(matrix: FloatArray, ridge: FloatArray | float) -> FloatArray:
    """The factor of matrix + diag(ridge). The diagonal is raised a little if rounding made it indefinite."""
    for lift in (0.0, 1e-14, 1e-12, 1e-10, 1e-8):
        if (factor := factor_in_place(matrix.copy(), ridge + lift * matrix.diagonal(), False)) is not None:
            return factor
    raise not_a_kernel()


def solve_factored(factor: FloatArray, right: FloatArray) -> FloatArray:
    half = lapack.dtrtrs(factor, right, lower=True)[0]
    return np.asarray(lapack.dtrtrs(factor, half, lower=True, trans=1)[0])


def gather(matrix: FloatArray, rows: IntArray) -> FloatArray:
    """matrix[np.ix_(rows, rows)], several times as fast."""
    block = np.empty((len(rows), len(rows)))
    _gather(matrix, rows.view(np.uint64), block)
    return block


@compiled(allocates=False)
def _gather(matrix: FloatArray, rows: IntArray, block: FloatArray) -> None:
    for i in range(len(rows)):
        row = matrix[rows[i]]
        for j in range(len(rows)):
            block[i, j] = row[rows[j]]
