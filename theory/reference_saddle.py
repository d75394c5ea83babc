"""The three saddle-point equations of the reference solver, Newton's method and the continuation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from mpmath import mp, mpf

from theory.reference_field import Field
from theory.reference_losses import Averages, Triple, averages
from theory.reference_quadrature import Accuracy, UnresolvedError
from theory.reference_spectrum import Level

ROUGH = Accuracy(order=7, depth=24)  # good for Jacobians and for the way to the solution


def responses(level: Level, c: mpf) -> Triple:
    """b, h = s·b and 1 − a of one level."""
    if not level.weight:
        return mpf(0), mpf(0), mpf(1)
    if mp.isinf(level.load):
        return mpf(0), 1 / c, mpf(0)
    unlearnt = 1 / (1 + level.load * c * level.weight)
    return level.weight * unlearnt, level.load * level.weight * unlearnt, unlearnt


@dataclass(frozen=True)
class Problem:
    """One point of a learning curve. Its unknowns are the logarithms of those of R, σ, χ that are not 0."""

    levels: Sequence[Level]
    field: Field
    loss: str
    C: mpf
    digits: int

    @property
    def tolerance(self) -> mpf:
        return mpf(10) ** (-0.4 * self.digits)

    @cached_property
    def nonzero(self) -> tuple[bool, bool, bool]:
        """Which of R, σ and χ the model leaves positive."""
        present = [level for level in self.levels if level.weight]
        seen = [level for level in present if level.share and level.load]
        R = bool(seen) and self.field.flip != 0.5
        unseen = len(seen) < sum(bool(level.share) for level in self.levels)
        sigma = (R and unseen) or any(0 < level.load < mp.inf for level in present)
        return R, sigma, any(level.load < mp.inf for level in present)

    def pack(self, state: Sequence[mpf]) -> list[mpf]:
        return [mp.log(value) for value, free in zip(state, self.nonzero, strict=True) if free]

    def unpack(self, logs: Sequence[mpf]) -> Triple:
        """A σ or χ that is 0 stands in the formulas as a number far below the tolerance."""
        values, tiny = iter(logs), mpf(10) ** -self.digits
        R, sigma, chi = (
            mp.exp(next(values)) if free else zero
            for free, zero in zip(self.nonzero, (mpf(0), tiny, tiny), strict=True)
        )
        return R, sigma, chi

    def set_precision(self, state: Triple) -> None:
        """Add the digits that cancel in (1 − Rv)/σ and between the hinge's two ramps."""
        R, sigma, chi = state
        lost = max(0, mp.log10((1 + R) / sigma))
        if self.loss == "hinge":
            lost += max(0, mp.log10((1 + sigma) / (chi * self.C)))
        if lost > 150:
            raise UnresolvedError("σ or χ·C is too small to resolve")
        mp.dps = self.digits + 2 * int(lost)

    def residuals(self, logs: Sequence[mpf], accuracy: Accuracy) -> tuple[list[mpf], Averages]:
        """The logarithm of right side over left side, for each equation."""
        state = R, sigma, chi = self.unpack(logs)
        means = averages(self.loss, self.C, self.field, state, accuracy)
        b, h, unlearnt = zip(*(responses(level, means.c) for level in self.levels), strict=True)
        shares = [level.share for level in self.levels]
        h_mean = mp.fdot(shares, h)
        variance, balance = means.d * mp.fdot(h, b), mpf(1)
        if R:
            # R = r·h̄ with r = E[gv] + Rc, after R·ā is taken from both sides.
            balance = h_mean * means.pull / (h_mean * means.push + R * mp.fdot(shares, unlearnt))
            variance += R**2 * mp.fdot(shares, [(value / h_mean - 1) ** 2 for value in h])
        return self.pack([balance, mp.sqrt(variance) / sigma, mp.fsum(b) / chi]), means


def _size(vector: Sequence[mpf]) -> mpf:
    return max(abs(value) for value in vector)


def _inverse_jacobian(problem: Problem, logs: list[mpf], base: list[mpf], accuracy: Accuracy) -> mpf:
    shift = mpf(10) ** (3 - mp.dps // 2)
    columns = []
    for index in range(len(logs)):
        moved, _ = problem.residuals([x + shift * (i == index) for i, x in enumerate(logs)], accuracy)
        columns.append([(after - before) / shift for after, before in zip(moved, base, strict=True)])
    with mp.extradps(mp.dps):
        return mp.inverse(mp.matrix(columns).T)


def _correction(inverse: mpf, residuals: list[mpf]) -> list[mpf]:
    return list(-inverse * mp.matrix(residuals))


def _moved(logs: list[mpf], step: list[mpf], length: mpf = 1) -> list[mpf]:
    return [x + length * change for x, change in zip(logs, step, strict=True)]


def approach(problem: Problem, state: Sequence[mpf], iterations: int, enough: float) -> tuple[Triple, int]:
    """Damped Newton on the rough rule. Returns the state and the number of Jacobians it took."""
    logs = problem.pack(state)
    residuals = None
    for count in range(1, iterations + 1):
        problem.set_precision(problem.unpack(logs))
        residuals = residuals or problem.residuals(logs, ROUGH)[0]
        inverse = _inverse_jacobian(problem, logs, residuals, ROUGH)
        step = _correction(inverse, residuals)
        length = 1 / max(1, _size(step) / 2)
        for _ in range(6):
            trial = _moved(logs, step, length)
            residuals = problem.residuals(trial, ROUGH)[0]
            following = _correction(inverse, residuals)
            if _size(following + residuals) < enough:
                return problem.unpack(_moved(trial, following)), count
            if _size(following) < _size(step):
                break
            length /= 3
        else:
            break
        logs = trial
    raise UnresolvedError("Newton's method did not converge")


def polish(problem: Problem, state: Sequence[mpf]) -> tuple[Triple, Averages, mpf]:
    """Solve on one rule, and accept only if the next finer rule finds nothing left to correct."""
    logs, inverse = problem.pack(state), None
    problem.set_precision(problem.unpack(logs))
    first = problem.digits * 7 // 15
    for stage, order in enumerate((first, first + 3, first * 3 // 2 + 3, first * 5 // 2)):
        accuracy, previous = Accuracy(order, 1.3 * problem.digits + 3 * stage), mp.inf
        for iteration in range(12):
            residuals, means = problem.residuals(logs, accuracy)
            if inverse is None:
                inverse = _inverse_jacobian(problem, logs, problem.residuals(logs, ROUGH)[0], ROUGH)
            step = _correction(inverse, residuals)
            if _size(step) > previous / 10:
                inverse = _inverse_jacobian(problem, logs, residuals, accuracy)
                step = _correction(inverse, residuals)
            size, previous = _size(step + residuals), _size(step)
            if stage and not iteration and size < problem.tolerance:
                return problem.unpack(logs), means, _size(residuals)
            if not previous < 0.1:
                raise UnresolvedError("too far from the solution")
            logs = _moved(logs, step)
            if size < 1000 * problem.tolerance:
                break
    raise UnresolvedError("finer rules keep changing the solution")


def continue_from_few_examples(problem: Problem) -> Triple:
    """Cap all loads, solve where the cap is so low that Hebb's rule is a good guess, and raise it."""
    # A level of infinite load that carries no signal drops out. Capped, it would fade only as 1/√(ln cap)
    # where the hinge has all examples at the bound.
    levels = [
        level._replace(weight=mpf(0))
        if mp.isinf(level.load) and not (level.share and problem.nonzero[0])
        else level
        for level in problem.levels
    ]

    def capped(log_cap: mpf) -> Problem:
        cap = mp.exp(log_cap)
        return replace(problem, levels=[x._replace(load=min(x.load, cap)) for x in levels])

    finite = [level.load for level in levels if level.weight and 0 < level.load < mp.inf]
    top = mp.log(max(finite, default=1))
    unbounded = any(level.weight and mp.isinf(level.load) for level in levels)
    total = mp.fsum(level.weight for level in levels)
    here = min(top, mp.log(0.01))
    g = min(problem.C, 1 / total) * total
    guess = (g * mp.exp(here) / 4, g * mp.exp(here / 2) / 2, total)
    state, _ = approach(capped(here), guess, 40, 1e-4)
    slope, stride = [mpf(1), mpf(0.5), mpf(0)], mpf(2)
    for _ in range(1000):
        if here >= top and not unbounded:
            return state
        if here >= top and _size([s for s, free in zip(slope, problem.nonzero, strict=True) if free]) < 1e-5:
            return state
        there = here + stride if unbounded else min(top, here + stride)
        try:
            guess_there = [x * mp.exp(s * (there - here)) for x, s in zip(state, slope, strict=True)]
            found, effort = approach(capped(there), guess_there, 5, 1e-4)
        except (UnresolvedError, ZeroDivisionError):
            stride = (there - here) / 3
            if stride < 1e-9:
                break
            continue
        slope = [
            mp.log(new / old) / (there - here) if old else 0 for new, old in zip(found, state, strict=True)
        ]
        state, here, stride = (
            found,
            there,
            min(8, stride * (2 if effort <= 2 else 1.3 if effort == 3 else 0.8)),
        )
    raise UnresolvedError("the continuation stalled")
