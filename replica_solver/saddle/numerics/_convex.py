"""The R_k at fixed σ and c, where they minimise a convex function."""

import math

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray
from replica_solver.saddle import _state as at
from replica_solver.saddle._equations import DIRECTION, FORCE, STEP, Linearised, System, Workspace, linearise
from replica_solver.saddle.numerics._newton import ROUNDING_LIMIT, move, start_cold


@compiled(allocates=False, brief=True)
def minimise(system: System, row: FloatArray, work: Workspace, by_sigma: float, by_c: float) -> Linearised:
    """Move ln σ and ln c, or with NaN start cold. Then solve for R, by Newton steps with a line search."""
    orders, steps = system.levels.orders, work.steps
    if math.isnan(by_sigma):
        start_cold(system, row, work)
    else:
        move(orders, row, steps, 0.0, by_sigma, by_c)
    direction = steps[DIRECTION]
    initial = length = low = high = at_low = at_high = 0.0
    before, trials = math.inf, 0
    for evaluation in range(400):
        at_row = linearise(system, row, work)
        slope = 0.0
        for k in range(len(orders)):
            slope += steps[FORCE, k] * direction[k]
        pull = max(abs(at_row.sigma_after - at_row.sigma_miss), abs(at_row.c_after - at_row.c_miss))
        error = max(
            at_row.field_miss, pull if at_row.c_miss + row[at.LOG_C] + math.log(at_row.drive) > -30 else 0.0
        )
        stalled = before / 2 < error < (ROUNDING_LIMIT if evaluation < 40 else 1e-8)
        if error < 1e-13 or stalled or math.isnan(at_row.field_miss + at_row.sigma_miss):
            break
        taken = length
        if (
            -0.5 * initial <= slope <= 0.25 * initial
            or not initial > 0
            or trials > 50
            or error < min(1e-4, before / 2)
        ):
            before, initial, size, reach = error, 0.0, 0.0, 1.0 + math.exp(row[at.LOG_SIGMA])
            for k in range(len(orders)):
                direction[k], initial = steps[STEP, k], initial + steps[FORCE, k] * steps[STEP, k]
                size, reach = size + abs(direction[k]), reach + abs(row[at.FIELD + orders[k]])
            taken, length, low, high, at_low, trials = (
                0.0,
                min(1.0, 3 * reach / size),
                0.0,
                math.inf,
                initial,
                0,
            )
        else:
            if slope > 0:
                low, at_low = length, slope
            else:
                high, at_high = length, slope
            trials += 1
            share = min(max(at_low / (at_low - at_high), 0.1), 0.9) if trials % 2 else 0.5
            length = 3 * length if math.isinf(high) else low + (high - low) * share
        for k in range(len(orders)):
            at.add_to_field(row, orders[k], (length - taken) * direction[k])
    return at_row
