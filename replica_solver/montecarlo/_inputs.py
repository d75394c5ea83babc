"""Independent uniform inputs from {±1}^N outside a teacher's gap.

Every candidate takes the same count of random numbers, so the inputs do not depend on the size of the blocks.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np

from replica_solver.core._errors import InputError
from replica_solver.core._types import FloatArray
from replica_solver.montecarlo._limits import RAREST_INPUT, is_tilted, passing_share
from replica_solver.montecarlo._teacher import Teacher
from replica_solver.training._bits import Bits, row_bytes

_CELLS_PER_BLOCK = 1 << 23
_TERMS_PER_BLOCK = 1 << 33


def draw_inputs(
    teacher: Teacher, gap: float | None, count: int, rng: np.random.Generator
) -> Iterator[tuple[Bits, FloatArray]]:
    """Blocks of packed inputs and the teacher's sums on them. With `gap` None every input is taken."""
    N = teacher.N
    tilted = gap is not None and is_tilted(teacher.levels, gap)
    propose = _tilted(teacher, gap or 0.0, rng) if tilted else lambda size: _uniform(N, size, rng)
    terms = sum(map(len, teacher.weights))
    largest = max(16, min(_CELLS_PER_BLOCK // max(64, 8 * N if tilted else N), _TERMS_PER_BLOCK // terms))
    expected = passing_share(teacher.levels, gap or 0.0)
    found = tried = 0
    while found < count:
        share = (found + 1) / (tried + 1 / expected)
        size = min(largest, math.ceil(1.02 * (count - found) / share) + 16)
        bits = propose(size)
        sums = teacher.sums(bits)
        kept = np.arange(len(bits)) if gap is None else np.flatnonzero(teacher.outside(sums, gap))
        kept = kept[: count - found]
        found, tried = found + len(kept), tried + size
        if len(kept):
            yield bits[kept], sums[:, kept]
        if tried > (found + 8) * min(4 / RAREST_INPUT, 1000 / expected):
            raise _unreachable(N, f"{found:,} of {tried:,} inputs lay outside it")


def _unreachable(N: int, finding: str) -> InputError:
    return InputError(
        "gap", f"is too wide for a teacher drawn at N = {N}: {finding}. Take a smaller gap or a larger --N"
    )


def _uniform(N: int, size: int, rng: np.random.Generator) -> Bits:
    words = rng.bit_generator.random_raw((size, row_bytes(N) // 8))
    words[:, -1] &= np.uint64((1 << N % 64) - 1)
    return np.asarray(words.astype("<u8", copy=False).view(np.uint8))


def _tilted(teacher: Teacher, gap: float, rng: np.random.Generator) -> Callable[[int], Bits]:
    """Candidates for a linear teacher u = w·x that are uniform where |u| > γ, however far out that is.

    Under the density ∝ e^(λu) the places are independent. Keeping x with probability e^(−λ(u − γ))
    undoes the tilt, and a random sign gives the other tail. Any λ is exact; E u = γ wastes least.
    """
    N, w = teacher.N, teacher.scales[0] * teacher.weights[0].astype(np.float64)
    if np.abs(w).sum() <= gap:
        raise _unreachable(N, f"its largest |u| is {np.abs(w).sum():.4g}")
    tilt = gap
    for _ in range(30):  # Newton, from below on a concave function
        means = np.tanh(tilt * w)
        if (missing := gap - w @ means) < 0.01:
            break
        tilt += missing / (w**2 @ (1 - means**2))
    chance_of_minus = (1 - np.tanh(tilt * w)) / 2

    def propose(size: int) -> Bits:
        uniform = rng.random((size, N + 2))
        minus = uniform[:, :N] < chance_of_minus
        u = w.sum() - 2 * (minus @ w)
        kept = (u > 0) & (np.log1p(-uniform[:, N]) < -tilt * (u - gap))
        minus = minus[kept] ^ (uniform[kept, N + 1 :] < 0.5)
        bits = np.zeros((len(minus), row_bytes(N)), np.uint8)
        bits[:, : (N + 7) // 8] = np.packbits(minus, axis=1, bitorder="little")
        return bits

    return propose
