"""The RBF matrix exp(−‖x − y‖²/l²) on real rows.

With rows centred and scaled by √2/l, the exponent is the one product (x, −½‖x‖², 1)·(y, 1, −½‖y‖²), which BLAS
computes in tiles that stay in the cache. It cancels where two rows are far from the centre and near each other.
Those entries are computed again from the differences of the rows as they were given.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray, IntArray
from replica_solver.model._gaussian import quick_exp

_TILE = 1 << 16  # entries
_COLUMNS = 240  # of a product's tile. Rows a power of two apart collide in the cache.
_BAND = 120
_FAR = 32.0  # Up to this ½‖x‖², an entry errs by about 1e-14 in double precision and 4e-6 in single.
_ROUGH_UP_TO = 500.0
_LEAST_EXPONENT = -708.0  # Below this an entry is 0.


@dataclass(frozen=True)
class RadialPoints:
    X: FloatArray  # as given, with the rows that `take` has left out
    index: IntArray
    extended: FloatArray  # (x, −½‖x‖², 1)
    centre: FloatArray
    l2: float

    def take(self, rows: IntArray | slice) -> "RadialPoints":
        return RadialPoints(self.X, self.index[rows], self.extended[rows], self.centre, self.l2)

    def gram(self, others: "RadialPoints") -> FloatArray:
        count = len(self.index)
        gram = np.empty((count, len(others.index)))
        if others is not self or count <= _BAND or self.extended.shape[1] < 16:
            for _, exponents in self._exponents(others, False, gram):
                _exponentiate(exponents.reshape(-1))
        else:  # Long rows make it worth computing half of the matrix, in bands.
            for start in range(0, count, _BAND):
                rows, end = slice(start, start + _BAND), min(start + _BAND, count)
                band = self.take(slice(end)).gram(self.take(rows))
                gram[:end, rows], gram[rows, :start] = band, band[:start].T
        if others is self:
            gram.reshape(-1)[:: count + 1] = 1.0
        return gram

    def product(self, others: "RadialPoints", vector: FloatArray, rough: bool = False) -> FloatArray:
        """gram(others) @ vector, without storing the matrix. `rough` permits single precision."""
        rough = rough and self._farthest < _ROUGH_UP_TO and 1e-20 < np.abs(vector).max(initial=0.0) < 1e20
        product = np.zeros(len(self.index))
        for start in range(0, len(vector), _COLUMNS):
            part = slice(start, start + _COLUMNS)
            weights = vector[part].astype(np.float32) if rough else vector[part]
            for rows, exponents in self._exponents(others.take(part), rough):
                (_exponentiate_roughly if rough else _exponentiate)(exponents.reshape(-1))
                product[rows] += exponents @ weights
        return product

    @cached_property
    def _farthest(self) -> float:
        return -float(self.extended[:, -2].min(initial=0.0))

    @cached_property
    def _single(self) -> NDArray[np.float32]:
        return self.extended.astype(np.float32)

    def _exponents(
        self, others: "RadialPoints", rough: bool, out: FloatArray | None = None
    ) -> Iterator[tuple[slice, NDArray[Any]]]:
        """Tiles of whole rows. They lie in `out`, or else each overwrites the last."""
        left: NDArray[Any] = self._single if rough else self.extended
        count = len(self.index)
        right = np.array(others.extended.T, left.dtype, order="C")
        right[-2], right[-1] = 1.0, others.extended[:, -2]
        step = max(16, 2 * len(right), (1 + rough) * _TILE // max(right.shape[1], 1))
        room = np.empty((min(step, count), right.shape[1]), left.dtype) if out is None else out
        for start in range(0, count, step):
            rows = slice(start, min(start + step, count))
            tile = room[: rows.stop - start] if out is None else out[rows]
            if rough or self._farthest <= _FAR:
                yield rows, np.matmul(left[rows], right, out=tile)
                continue
            with np.errstate(all="ignore"):
                np.matmul(left[rows], right, out=tile)
            _mend(tile, left[rows], self.X, self.index[rows], others.X, others.index, self.l2)
            yield rows, tile


def radial_points(X: FloatArray, l2: float, centre: FloatArray | None = None) -> RadialPoints:
    """Rows that meet in one matrix need the same centre."""
    rows = np.require(X, np.float64, ["C", "W"])
    extended = np.empty((len(rows), rows.shape[1] + 2))
    with np.errstate(all="ignore"):  # What overflows is far, and so is computed again.
        if centre is None:
            centre = np.full(len(rows), 1 / max(len(rows), 1)) @ rows
        scaled = np.subtract(rows, centre, out=extended[:, :-2])
        scaled *= math.sqrt(2 / l2)
        extended[:, -2], extended[:, -1] = -0.5 * np.einsum("ij,ij->i", scaled, scaled), 1.0
    return RadialPoints(rows, np.arange(len(rows)), extended, centre, float(l2))


@compiled(reassociate=True)
def _mend(
    exponents: FloatArray,
    left: FloatArray,
    X: FloatArray,
    rows: IntArray,
    Y: FloatArray,
    columns: IntArray,
    l2: float,
) -> None:
    """Compute again each exponent that is much smaller than its terms, unless it surely gives 0."""
    for i in range(len(rows)):
        far = -left[i, -2]
        if far <= _FAR:
            continue
        doubtful = max(-far / _FAR, _LEAST_EXPONENT - 1e-12 * far)
        for j in range(len(columns)):
            if not exponents[i, j] < doubtful:
                square = 0.0
                for k in range(X.shape[1]):
                    square += (X[rows[i], k] - Y[columns[j], k]) ** 2
                exponents[i, j] = -square / l2


@compiled()
def _exponentiate(values: FloatArray) -> None:
    """The exponents are at most 0, but for rounding."""
    for k in range(np.uint64(len(values))):
        values[k] = quick_exp(values[k] if values[k] < 0 else 0.0)


@compiled(reassociate=True)
def _exponentiate_roughly(values: NDArray[np.float32]) -> None:
    """The same in single precision, where entries stop at e^−40 so that no product is subnormal."""
    single = np.float32
    for k in range(len(values)):
        x = values[k] if values[k] > single(-40) else single(-40)
        n = np.rint(x * single(1.442695))
        r = x - n * single(0.6931472)
        tail = single(1 / 24) + r * (single(1 / 120) + r * single(1 / 720))
        series = single(1) + r * (single(1) + r * (single(1 / 2) + r * (single(1 / 6) + r * tail)))
        values[k] = series * np.int32(single(n + single(2**23 + 127)).view(np.int32) << 23).view(np.float32)
