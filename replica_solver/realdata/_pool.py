"""A data set as the learners see it: standardised, with its kernel, and in an order of its own."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from replica_solver.api._dataset import Dataset
from replica_solver.core._errors import InputError, NotConvergedError, NotSeparableError
from replica_solver.core._types import BoolArray, FloatArray, IntArray
from replica_solver.model._kernel import Kernel, KernelLike
from replica_solver.realdata._kernels import data_kernel, gram, width_of
from replica_solver.realdata._metrics import Metric, row_errors

_ALL = slice(None)
_CHECKED_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Pool:
    """The rows are sorted, so nothing depends on their order in the file, and repeated rows are adjacent."""

    X: FloatArray
    y: FloatArray  # ±1, or (target − offset)/scale
    target: FloatArray  # in the user's units
    classification: bool
    kernel: Kernel
    rows: IntArray  # each row's position in the source, from 0
    offset: float = 0.0
    scale: float = 1.0
    source: Mapping[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def gram(self) -> FloatArray:
        return gram(self.kernel, self.X)

    @cached_property
    def repeats_input(self) -> BoolArray:
        """Whether a row has the features of the row before."""
        return np.append(False, (self.X[1:] == self.X[:-1]).all(axis=1))

    @cached_property
    def repeats_row(self) -> BoolArray:
        return np.asarray(self.repeats_input & np.append(False, self.y[1:] == self.y[:-1]))

    @property
    def l2(self) -> float | None:
        return width_of(self.kernel, self.X.shape[1])

    def in_units(self, predictions: FloatArray) -> FloatArray:
        return self.offset + self.scale * predictions

    def in_source_order(self, values: FloatArray) -> FloatArray:
        return values[np.argsort(self.rows)]

    def errors(self, metric: Metric, predictions: FloatArray, rows: IntArray | slice = _ALL) -> FloatArray:
        """The errors of predictions for some rows, in the target's units."""
        return row_errors(metric, self.in_units(predictions), self.target[rows])

    def describe(self) -> dict[str, Any]:
        return {
            **self.source,
            "rows": len(self),
            "repeated_rows": int(self.repeats_row.sum()),
            "features": self.X.shape[1],
            "task": "classification" if self.classification else "regression",
            "kernel": self.kernel.name if self.l2 is None else "rbf",
            "l2": self.l2,
        }


def standardised(values: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Z-scores, means and population deviations of the columns. A constant column becomes 0."""
    unit = np.ldexp(1.0, np.frexp(np.abs(values).max(axis=0))[1] - 1)  # Squares of 1e±200 must not overflow.
    centred = values / unit
    mean = centred.mean(axis=0)
    centred -= mean
    constant = (values == values[0]).all(axis=0)
    deviation = np.where(constant, 1.0, np.sqrt(np.mean(centred * centred, axis=0)))
    return np.where(constant, 0.0, centred / deviation), mean * unit, deviation * unit


def make_pool(
    X: FloatArray,
    y: FloatArray,
    classification: bool,
    kernel: Kernel,
    *,
    standardise: bool = True,
    rows: IntArray | None = None,
    source: Mapping[str, Any] | None = None,
) -> Pool:
    """From finite arrays, with labels ±1. `standardise` z-scores the features and a real target."""
    order = np.lexsort((y, *X.T[::-1]))
    inputs, target = np.ascontiguousarray(X[order]), y[order]
    outputs, offset, scale = target, 0.0, 1.0
    if standardise:
        inputs = standardised(inputs)[0]
    if standardise and not classification:
        outputs, mean, deviation = standardised(target)
        offset, scale = float(mean), float(deviation)
        if not 1e-140 < scale < 1e140:
            raise InputError("target", f"its spread, {scale:.3g}, cannot be squared; change its units")
    places = order if rows is None else rows[order]
    return Pool(inputs, outputs, target, classification, kernel, places, offset, scale, source or {})


def pool_of(dataset: Dataset, kernel: KernelLike, l2: object) -> Pool:
    classes = list(dataset.classes) if dataset.classes else None
    return make_pool(
        dataset.X,
        dataset.y,
        dataset.task == "classification",
        data_kernel(kernel, l2, dataset.X.shape[1]),
        rows=dataset.rows,
        source={"name": dataset.name, "target": dataset.target, "classes": classes},
    )


def refuse_conflicts(pool: Pool, remedy: str = "give a finite --C, or remove one of them") -> None:
    """No hard margin exists where one input has both labels."""
    if (conflicts := np.flatnonzero(pool.repeats_input & ~pool.repeats_row)).size:
        first, second = sorted(pool.rows[conflicts[0] - 1 : conflicts[0] + 1] + 1)
        more = f" ({conflicts.size:,} inputs are like this)" * (conflicts.size > 1)
        raise InputError(
            None,
            f"no hard margin exists: data rows {first} and {second} have the same features and "
            f"conflicting labels{more}; {remedy}",
        )


def require_separable(pool: Pool) -> None:
    """The field equations can converge although no hard margin exists, so this is settled first."""
    from replica_solver.training._train import train

    refuse_conflicts(pool)
    if pool.l2 is not None and len(pool) > _CHECKED_ROWS:  # A radial kernel separates any distinct inputs.
        return
    try:
        train(pool.X, pool.y, kernel=pool.kernel, loss="hard", tol=0.1)
    except (NotSeparableError, NotConvergedError):
        raise InputError(
            "C",
            "no hard margin exists: within rounding, this kernel does not separate the rows; "
            f"give a finite C, or {'--kernel rbf' if pool.l2 is None else 'a smaller --l2'}",
        ) from None
