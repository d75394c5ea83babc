"""What the `data` calls share: their options, read into a pool and a learner, and their sample sizes."""

from typing import Any

import numpy as np

from replica_solver.api._dataset import load
from replica_solver.api._table_options import TableOptions
from replica_solver.core._checks import NumberList, number_list, whole
from replica_solver.core._errors import InputError
from replica_solver.core._types import IntArray
from replica_solver.model._kernel import KernelLike
from replica_solver.realdata._learner import Learner, as_learner
from replica_solver.realdata._pool import Pool, pool_of, require_separable

_FEWEST_ROWS = 4
_MAX_SIZES = 1000
_MAX_RUNS = 1_000_000


class DataOptions(TableOptions, total=False):
    """How to read the table, and the machine that learns it. None stands for the default."""

    learner: str | None
    kernel: KernelLike | None
    l2: float | None
    sigma2: float | None
    C: float | None


def read_pool(source: object, y: object, kernel: KernelLike | None, l2: object, reading: Any) -> Pool:
    pool = pool_of(load(source, y, **reading), "rbf" if kernel is None else kernel, l2)
    if len(pool) < _FEWEST_ROWS:
        raise InputError(None, f"the table has {len(pool)} usable rows; at least {_FEWEST_ROWS} are needed")
    return pool


def read_request(source: object, y: object, options: DataOptions) -> tuple[Pool, Learner]:
    reading: dict[str, Any] = dict(options)
    name, kernel, l2, sigma2, C = (
        reading.pop(key, None) for key in ("learner", "kernel", "l2", "sigma2", "C")
    )
    pool = read_pool(source, y, kernel, l2, reading)
    learner = as_learner(pool.classification, name, sigma2, C)
    if learner.is_hard:
        require_separable(pool)
    return pool, learner


def sample_sizes(m: NumberList, most: float = 1e15) -> IntArray:
    sizes = number_list("m", m, 1, 1e15, integers=True)
    if len(sizes) > _MAX_SIZES:
        raise InputError("m", f"the limit is {_MAX_SIZES:,} sizes")
    if sizes.max() > most:
        raise InputError(
            "m", f"must be at most {most:,.0f}, which leaves rows to test on; got {sizes.max():g}"
        )
    return sizes.astype(np.int64)


def run_count(option: str, runs: object) -> int:
    return whole(option, runs, 2, _MAX_RUNS)
