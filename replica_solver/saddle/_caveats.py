"""Where the theory is known to miss real training. docs/accuracy.md gives the evidence for each kind."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from replica_solver.core._errors import warn
from replica_solver.core._types import FloatArray, TextArray
from replica_solver.model._field_law import FieldLaw
from replica_solver.model._loss import RESIDUAL
from replica_solver.saddle import _state as at
from replica_solver.saddle._columns import modes
from replica_solver.saddle._solution import FEWEST_FREE, Part, Solution
from replica_solver.saddle._solver import Solver
from replica_solver.saddle.questions._capacity import features

SMALLEST_N = 13
_FEWEST_MODES = 13
_GAUSSIAN_TAILS = 200  # Below this N they change a squared error by more than 2%.
_RARE_CONFLICT = 2e-4  # in one training set, so that 50 runs meet one once in a hundred times
_CHECK = "check it with simulate"


class Caveat(NamedTuple):
    label: str  # for the column
    reason: str
    advice: str = _CHECK


SMALL_N = Caveat("small N", f"fields are far from Gaussian for N < {SMALLEST_N}")
REPEATS = Caveat("inputs repeat", "the theory treats inputs as distinct, and they repeat for m > 2^N/16")
CONFLICTS = Caveat(
    "repeated inputs with both labels",
    "some training sets hold equal or opposite inputs whose labels no machine of this kernel fits",
    "take a soft margin or a larger N",
)  # fmt: skip
FEW_MODES = Caveat(
    "few modes", f"fewer than {_FEWEST_MODES} directions carry the scatter, so runs differ widely"
)
MIXED_LEVELS = Caveat(
    "teacher on several levels", "the higher orders of a teacher on several levels are approximate"
)
LOOSE_INTERCEPT = Caveat(
    "loose intercept",
    "hardly any example lies on the margin, so a whole range of intercepts is optimal",
    "raise C",
)
NEAR_CAPACITY = Caveat("near the capacity", "this close to the capacity some runs are separable and some not")
NEAR_PEAK = Caveat(
    "near the peak", "with about as many examples as features the mean over runs has heavy tails", "lower C"
)
VARYING_NORM = Caveat(
    "Gaussian inputs, nonlinear kernel", "the theory takes the length of Gaussian inputs as fixed",
    f"take the inputs on the sphere, or {_CHECK}",
)  # fmt: skip
FIELD_TAILS = Caveat(
    "tails of the field",
    f"a link weighs the tails of this teacher's field, which are not Gaussian for N < {_GAUSSIAN_TAILS}",
)
NO_DRIVE = Caveat(
    "machine vanishes",
    "on this scale f tends to 0, and its sign depends on terms that the limit drops",
    "give N",
)
BALANCED_CONSTANT = Caveat(
    "balanced constant",
    "balanced weights cancel much of the constant's response, which the training columns leave out",
)
UNAVERAGED = Caveat(
    "constant not averaged", "the constant differs from run to run, and the average over that has no solution"
)
HIGH_ORDERS = Caveat(
    "very high orders", "the machine learns polynomials of u beyond the highest order that is solved for"
)
SLOW_LIMIT = Caveat(
    "limit is far",
    "nearly every example has the weight C, and the limit N → ∞ then misses real training at any practical N",
    "give N, or raise C",
)


def caveats(solver: Solver, solution: Solution | None, samples: FloatArray) -> dict[Caveat, Any]:
    """Each kind that applies, with where. Without a solution, those that depend on the sizes alone."""
    found = list(_of_sizes(solver, samples)) if solver.scale.N else []
    if solution is not None:
        found += _of_solution(solver, solution, samples)
    return {caveat: where for caveat, where in found if where is True or (where is not False and where.any())}


def _of_sizes(solver: Solver, samples: FloatArray) -> Iterator[tuple[Caveat, Any]]:
    inputs, N = solver.task.inputs, solver.scale.N or 0
    yield SMALL_N, N < SMALLEST_N
    yield REPEATS, samples > inputs.distinct(N) / 16
    target = solver.task.labels.target
    if target and not target.is_identity:
        yield FIELD_TAILS, N < _GAUSSIAN_TAILS and not inputs.has_exact_field(solver.task.teacher)
    yield VARYING_NORM, not inputs.has_exact_levels(solver.learner.kernel)


def _of_solution(solver: Solver, solution: Solution, samples: FloatArray) -> Iterator[tuple[Caveat, Any]]:
    levels = solver.setting.levels(False)
    if not solver.task.teacher.is_linear and len(levels.orders) and levels.orders[-1] > 1:
        yield MIXED_LEVELS, solution.mean(_higher_share, plain=True) > 0.02
    if not solver.scale.N:
        yield NO_DRIVE, not solver.setting.has_drive
        if math.isfinite(solver.penalty.bound) and solver.setting.has_infinite_drive:
            yield SLOW_LIMIT, (solution.mean(_constant_at_large_N, plain=True) > 1) & (samples > 0)
        return
    if len(levels.orders) and levels.orders[-1] >= max(solver.task.inputs.highest_order - 1, 2):
        yield HIGH_ORDERS, solution.mean(_highest_order_learnt, plain=True) > 0.01
    yield UNAVERAGED, solution.unaveraged
    yield FEW_MODES, modes(solution) < _FEWEST_MODES
    if solver.learner.intercept and math.isfinite(solver.penalty.bound):
        yield LOOSE_INTERCEPT, (solution.mean(Part.free_examples, plain=True) < FEWEST_FREE) & (samples > 0)
    if solver.learner.is_balanced and not solver.learner.intercept:
        yield BALANCED_CONSTANT, solution.mean(_cancelled_response, plain=True) > 0.3
    count = features(solver.setting)
    if solver.learner.loss.on == RESIDUAL:
        yield NEAR_PEAK, (solution.mean(_room_to_peak, plain=True) < 20) | solution.peak
    if solver.penalty.is_hard or solver.needs_overlap:
        yield (
            CONFLICTS,
            solver.penalty.is_hard
            and _conflicts(solver, samples) + _opposites(solver, samples) > _RARE_CONFLICT,
        )
        width = 3.5 / math.sqrt(count) if count else 0.0
        if math.isfinite(count) and samples.max() > 2 * count * math.exp(-width):
            lowest, highest = min(solver.capacities), max(solver.capacities)
            yield NEAR_CAPACITY, (samples > lowest * math.exp(-width)) & (samples < highest * math.exp(width))


def _highest_order_learnt(part: Part) -> FloatArray:
    """c·h̄_k"""
    levels = part.system.levels
    return np.asarray(levels.share[-1:].sum(axis=0) @ _learnt(part))


def _learnt(part: Part) -> FloatArray:
    """c·h_l, with a row for each level."""
    drive = part.rows[:, at.SAMPLE] * np.exp(part.rows[:, at.LOG_C])
    return np.asarray(drive / (drive + part.system.levels.resistance[:, None]))


def _cancelled_response(part: Part) -> FloatArray:
    """The share of χ that is the constant's b_0, times the share of its variance that the weights cancel."""
    rows, levels = part.rows, part.system.levels
    b = levels.size[0] / (levels.resistance[0] + rows[:, at.SAMPLE] * np.exp(rows[:, at.LOG_C]))
    return np.asarray(
        b / rows[:, at.CHI] * (1 - (rows[:, at.D_CONSTANT] + 1e-300) / (rows[:, at.D] + 1e-300))
    )


def _higher_share(part: Part) -> FloatArray:
    return np.asarray(part.rows[:, at.HIGHER_PART] * np.exp(-2 * part.rows[:, at.LOG_SIGMA]))


def _constant_at_large_N(part: Part) -> FloatArray:
    """A level of infinite drive adds d/(c²·m) to σ². This is its share of q, at 1,000 examples per unit of α."""
    rows = part.rows
    q = (at.heads(rows) ** 2).sum(axis=1) + np.exp(2 * rows[:, at.LOG_SIGMA])
    return np.asarray(
        rows[:, at.D] / np.maximum(1e3 * rows[:, at.SAMPLE] * q * np.exp(2 * rows[:, at.LOG_C]), 1e-280)
    )


def _room_to_peak(part: Part) -> FloatArray:
    """m − Σ n_l·(c·h_l)², which is |m − features| close to the peak. Far below the peak it does not count."""
    levels, m = part.system.levels, part.rows[:, at.SAMPLE]
    learnt = levels.size @ _learnt(part) ** 2
    return np.where(learnt > m / 2, m - learnt, math.inf)


def _conflicts(solver: Solver, samples: FloatArray) -> FloatArray:
    """The expected number of pairs of equal inputs with different labels."""
    labels, distinct = solver.task.labels, solver.task.inputs.distinct(solver.scale.N or 0)
    if labels.is_clean or samples.max() ** 2 < 1e-6 * distinct:
        return 0 * samples
    field = solver.setting.fields[0]
    u = (np.arange(-200, 201) + field.phase) * max(field.step, 0.03)
    u = u[np.abs(u) <= field.limit]
    total = np.exp(field.log_density(u) - (peak := field.log_density(u).max())).sum()
    if labels.excluded:
        u = u[(u < labels.excluded[0]) | (u > labels.excluded[1])]
    positive, negative = (
        np.exp(branch.log_weight(u, field.log_density) - peak) / total for branch in labels.branches()
    )
    both = positive + negative + 1e-300
    return np.asarray(
        samples**2 / distinct * (positive * negative / both).sum() / max(both.sum(), 1e-30) ** 2
    )


def _opposites(solver: Solver, samples: FloatArray) -> FloatArray:
    """About the number of pairs x and −x whose labels an odd or an even kernel cannot fit."""
    task, weight = solver.task, solver.setting.kernel_levels.weight
    odd_kernel, even_kernel = not weight[2::2].any(), not weight[1::2].any()
    odd_task = not any(task.teacher.shares[1::2]) and task.labels.is_symmetric(FieldLaw())
    fits = task.labels.is_clean and (odd_task if odd_kernel else not any(task.teacher.shares[::2]))
    # Of a linear machine's inputs the capacity takes account, wherever they lie.
    if fits or not weight[2:].any() or solver.setting.kernel_levels.rest or not (odd_kernel or even_kernel):
        return 0 * samples
    return np.asarray(samples**2 / task.inputs.distinct(solver.scale.N or 0) / 8)


def caveat_column(found: dict[Caveat, Any], count: int) -> TextArray:
    rows = zip(*(np.broadcast_to(where, count).tolist() for where in found.values()), strict=True)
    labels = [
        "; ".join(caveat.label for caveat, applies in zip(found, row, strict=True) if applies) for row in rows
    ]
    return np.array(labels or [""] * count)


def warn_of(found: dict[Caveat, Any]) -> None:
    if found:
        parts = " ".join(f"{c.label[0].upper()}{c.label[1:]}: {c.reason}; {c.advice}." for c in found)
        warn(f"Real training may differ from the theory at the points with a caveat. {parts}")
