"""What a run costs, roughly, and the refusal of what is too large. Nothing here compiles or allocates."""

import math
from collections.abc import Sequence

from replica_solver.api._model import Model
from replica_solver.core._errors import InputError, warn
from replica_solver.core._memory import available_bytes, gigabytes

MAX_RUNS = 1_000_000  # over all points
MAX_TEST_SIZE = 100_000_000
MAX_JOBS = 100_000
MAX_M = 100_000_000
MAX_TEACHER_WEIGHTS = 200_000_000
MAX_GAUSSIAN_GAP = 1000.0
RAREST_INPUT = 1e-5  # the least share of inputs that must pass the gap, where they are found by rejection

_TILT_FROM = 2.0
_LONGEST_DRAW = 3600.0
_LONGEST_RUN = 86400.0
_PROCESS_BYTES = 250e6  # an interpreter with its compiled code, and the blocks in which inputs are drawn


def is_tilted(levels: Sequence[int], gap: float) -> bool:
    """Whether inputs are drawn in the tail directly, as they can be for a linear teacher."""
    return list(levels) == [1] and gap > _TILT_FROM


def passing_share(levels: Sequence[int], gap: float) -> float:
    """The share of candidates that lie outside the gap, if the teacher's field is Gaussian."""
    if is_tilted(levels, gap):
        return 1 / (1 + math.sqrt(2 * math.pi) * gap)
    return math.erfc(gap / math.sqrt(2))


def _levels(model: Model) -> list[int]:
    return [level for level, share in enumerate(model.teacher or (), 1) if share]


def _teacher_weights(model: Model, N: int) -> int:
    return sum(math.comb(N, level) for level in _levels(model))


def _columns(model: Model, N: int, m: int) -> int:
    return sum(min(count, m + 1) for count in model.spectrum.multiplicity) if model.spectrum else N


def _seconds_per_input(model: Model, N: int) -> float:
    """To find one input outside the gap."""
    if model.spectrum:
        return 5e-8
    levels = _levels(model)
    terms = sum(math.comb(N, level) * (1e-11 if level <= 2 else 4e-11) for level in levels)
    places = N * (5e-9 if is_tilted(levels, model.gap) else 2e-10)
    return (2e-8 + places + terms) / passing_share(levels, model.gap)


def run_seconds(model: Model, N: int, m: int, test_size: int) -> float:
    """Right to a factor of ten or so: enough to batch runs, weigh progress and refuse the hopeless."""
    columns = _columns(model, N, m)
    degree = len(model.kernel.coefficients or range(99)) - 1 if model.kernel else 1
    by_pairs = m * (3e-10 + 1e-12 * columns)
    field = (
        min(by_pairs, 5e-8 + (2e-10 * columns if degree <= 1 else 5e-12 * N**2)) if degree <= 2 else by_pairs
    )
    testing = 0.0 if model.spectrum else test_size * (field + 1e-9 * N)
    return 1e-3 + (m + test_size) * _seconds_per_input(model, N) + 100 * m * field + testing


def check_size(model: Model, N: int, largest: float, test_size: int, option: str) -> None:
    """Refuse a run that cannot be drawn or would not end. `option` is the one that set m."""
    if largest > MAX_M:
        raise InputError(
            option, f"asks for m = {largest:.3g} examples; the limit is {MAX_M:,}. Use curve for such sizes"
        )
    m = int(largest)
    if (weights := _teacher_weights(model, N)) > MAX_TEACHER_WEIGHTS:
        raise InputError(
            "N",
            f"a teacher of degree {len(model.teacher or ())} has {weights:.3g} weights at N = {N}; "
            f"the limit is {MAX_TEACHER_WEIGHTS:,}. Take a smaller N, or a --teacher of lower degree",
        )
    _check_gap(model, N)
    drawing = (m + test_size) * _seconds_per_input(model, N)
    rare = not model.spectrum and passing_share(_levels(model), model.gap) < 0.01
    if drawing > _LONGEST_DRAW:
        raise InputError(
            "gap" if rare else "test_size" if test_size > m else option,
            f"drawing the {m + test_size:,} inputs of one run would take about {drawing / 3600:,.0f} h; "
            "the limit is 1 h. Take a smaller --gap, --N, --m or --test-size",
        )
    if (seconds := run_seconds(model, N, m, test_size)) > _LONGEST_RUN:
        raise InputError(
            "test_size" if test_size > 100 * m else option,
            f"one run with m = {m:,} at N = {N} would take about {seconds / 3600:,.0f} h; the limit is 24 h. "
            "Take a smaller --m, --N or --test-size",
        )
    if rare and drawing > 10:
        warn(f"few inputs lie outside this gap: finding them takes about {drawing:.0f} s in each run")


def _check_gap(model: Model, N: int) -> None:
    if model.gap > MAX_GAUSSIAN_GAP:
        raise InputError("gap", f"the limit is {MAX_GAUSSIAN_GAP:g}; got {model.gap:g}")
    if model.teacher is None:
        return
    reach = sum(
        math.sqrt(share * math.comb(N, level)) for level, share in enumerate(model.teacher, 1) if share
    )
    if model.gap >= reach:
        raise InputError(
            "gap", f"no input lies outside it: at N = {N}, |u| is at most {reach:.4g}. Take a smaller gap"
        )
    if passing_share(_levels(model), model.gap) < RAREST_INPUT:
        raise InputError(
            "gap",
            f"sampling cannot reach {model.gap:g}: the limit is 4.4, where one input in "
            f"{1 / RAREST_INPUT:,.0f} passes. Take a smaller gap, a linear --teacher or a --spectrum, "
            "or use curve",
        )


def run_bytes(model: Model, N: int, m: int) -> float:
    """The most that one run adds to the memory of its process."""
    from replica_solver.training._footprint import training_bytes

    columns = _columns(model, N, m)
    if model.spectrum:
        task = 2 * 8.0 * m * columns
    else:
        task = 40.0 * _teacher_weights(model, N) + 600.0 * N + m * (2.3 * N + 64 + 24 * len(_levels(model)))
    kernel, signs = model.kernel or "linear", model.spectrum is None
    return task + (training_bytes(m, columns, kernel, model.loss, signs=signs) if m else 0)


def affordable_jobs(model: Model, N: int, m: int, jobs: int, option: str) -> int:
    """As many of `jobs` as fit in memory side by side."""
    needed, available = run_bytes(model, N, m), available_bytes()
    if needed > available:
        raise InputError(
            option,
            f"one run with m = {m:,} at N = {N} needs about {gigabytes(needed)} of memory, and the limit is "
            f"the {gigabytes(available)} that are free. Take a smaller --m or --N, or a --scheduler with "
            "larger workers",
        )
    fitting = max(1, int(0.9 * available / (needed + _PROCESS_BYTES)))
    if fitting < jobs:
        warn(
            f"running {fitting} at a time instead of {jobs}: each run needs about "
            f"{gigabytes(needed + _PROCESS_BYTES)} of memory, and {gigabytes(available)} are free"
        )
    return min(jobs, fitting)
