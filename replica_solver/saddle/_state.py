"""The unknowns, and what one evaluation of the equations yields."""

from typing import NamedTuple

from replica_solver.core._jit import compiled
from replica_solver.core._types import FloatArray


class State(NamedTuple):
    """(R, σ, χ). The shortfall 1 − R·anchor is kept too: R alone would round it away where σ is tiny."""

    R: float
    sigma: float
    chi: float
    anchor: float
    shortfall: float


class Averages(NamedTuple):
    """Over examples: c = E[−g′], d = E[g²], and E[g·v] = gain − drag with both parts positive."""

    c: float
    d: float
    gain: float
    drag: float


# Between calls a point is a row: its State, then c, d and the residual. NaN means that it has no value.
ROW_LENGTH = 8
RESIDUAL = 7


@compiled()
def read_state(row: FloatArray) -> State:
    return State(row[0], row[1], row[2], row[3], row[4])


@compiled()
def write_row(row: FloatArray, state: State, c: float, d: float, residual: float) -> None:
    row[0], row[1], row[2], row[3], row[4] = state
    row[5], row[6], row[RESIDUAL] = c, d, residual
