"""How the reference solver finds its root: a convex problem in the R_k, inside Newton's method in σ and c."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from theory.reference_numbers import FLOATS, PRECISE, Numbers, Real, UnresolvedError, floats
from theory.reference_saddle import Probe, Problem, Response

TOLERANCE = 1e-11  # on the last Newton step, in mpmath
_ON_THE_WAY = 1e-3


def minimise(probe: Callable[[Real], Probe], R: Real, scale: float, tolerance: float) -> tuple[Probe, float]:
    """Newton's method on a convex function, and its remaining error. It ends early where rounding rules."""
    here, last = probe(R), np.inf
    for _ in range(100):
        length = abs(here.step).max(initial=0) / (abs(floats(here.R)).max(initial=0) + scale)
        if max(length, here.size) < tolerance:
            return here, max(length, here.size)
        direction = here.step / max(1, length / 10)
        there = probe(here.R + direction)
        error = max(length, *abs(floats(there.residual - here.residual)))
        if error < tolerance or last / 2 < error < 1e-5:
            return there, error
        here, last = there if error < 1e-5 else _line_search(probe, here, there, direction), error
    raise UnresolvedError("the mean field did not settle")


def _line_search(probe: Callable[[Real], Probe], here: Probe, there: Probe, direction: Real) -> Probe:
    """A point on the line at which the slope has fallen to a fifth."""
    first = floats(here.gradient) @ direction
    low, high, t = 0.0, np.inf, 1.0
    for _ in range(30):
        ratio = floats(there.gradient) @ direction / first
        if abs(ratio) < 0.2 or (0 < ratio < 1 and t < 1 and high < 1.2 * t):
            return there
        low, high = (t, high) if ratio > 0 else (low, t)
        if high == np.inf:
            t *= 2
        else:
            t = (low * high) ** 0.5 if low else high * max(1 / (1 - ratio), 0.05)
        there = probe(here.R + direction * t)
    raise UnresolvedError("rounding hides the minimum")


class Point(NamedTuple):
    """`state` is ln σ, ln c, ln‖R‖ and R/‖R‖, in which solutions move along nearly straight lines."""

    state: Real
    response: Response
    probe: Probe
    error: float


@dataclass
class _Search:
    """The work is counted, so that a hopeless point ends, and ends alike on every machine."""

    budget: float = 2e8

    def settle(self, problem: Problem, state: Real, tolerance: float) -> Point:
        """Solve for the R_k at the state's σ and c."""
        num, logs = problem.num, state[:2]
        response = problem.response(num.exp(logs[1]))

        def probe(R: Real) -> Probe:
            if self.budget < 0:
                raise UnresolvedError("the search took too long")
            result = problem.probe(logs, response, R)
            self.budget -= 2e4 + result.cost * (1 if num.eps > 1e-20 else 100)
            return result

        guess = state[3:][response.orders] * num.exp(state[2])
        found, error = minimise(probe, guess, float(problem.scatter(logs)), tolerance)
        R = np.zeros_like(state[3:])
        R[response.orders] = found.R + found.step
        length = (R @ R + num.of(1e-200)) ** 0.5
        return Point(np.array([*logs, num.log(length), *R / length]), response, found, error)

    def slopes(self, problem: Problem, point: Point) -> tuple[Real, Real]:
        """The derivatives of the residual and of the state by ln σ and ln c."""
        h = 1e-4
        shifts = np.eye(len(point.state))[:2] * h
        near = [self.settle(problem, point.state + shift, 1e-9) for shift in shifts]
        jacobian = floats([other.probe.residual - point.probe.residual for other in near]).T / h
        return jacobian, floats([other.state - point.state for other in near]).T / h

    def newton(
        self, problem: Problem, state: Real, tolerance: float, slopes: tuple[Real, Real] | None = None
    ) -> tuple[Point, tuple[Real, Real]]:
        """In mpmath each step takes a finer rule than the last, so a small step shows that two rules agree."""
        inner = min(tolerance, 1e-9)
        point = self.settle(problem, state, inner)
        for _ in range(16):
            fresh = slopes is None
            jacobian, tangent = slopes = slopes or self.slopes(problem, point)
            inverse = np.linalg.pinv(jacobian, 1e-14)
            step = -inverse @ floats(point.probe.residual)
            length = max(*abs(step), *abs(floats(point.probe.residual)) / 1000)
            if max(length, point.error) < tolerance:
                return point._replace(error=max(length, point.error)), slopes
            if tolerance <= TOLERANCE:
                problem = replace(problem, num=problem.num._replace(nodes=problem.num.nodes + 1))
            for t in np.array([1, 0.3, 0.1, 0.03][: 4 if fresh else 1]) / max(1, length / 8):
                with suppress(UnresolvedError):
                    trial = self.settle(problem, point.state + tangent @ step * t, inner)
                    ratio = abs(inverse @ floats(trial.probe.residual)).max() / length
                    fall = abs(trial.probe.residual).max() / (abs(point.probe.residual).max() + 1e-300)
                    if min(ratio, fall) < 1 - t / 4 or length < tolerance:
                        point, slopes = trial, slopes if ratio < 0.1 else None
                        break
            else:
                if fresh:
                    break
                slopes = None
        raise UnresolvedError("Newton's method did not converge")

    def start(self, eased: Callable[[float, Numbers], Problem], t: float) -> tuple[float, Real]:
        """Ease the problem until plain iteration comes close enough for Newton's method."""
        for back in (0, 3, 7, 12, 20, 30, 45, 65):
            problem = eased(t - back, FLOATS)
            state = np.zeros(3 + len(problem.levels.shares))
            state[1] = np.log(min(problem.C, 1))
            with suppress(UnresolvedError):
                for _ in range(4):
                    point = self.settle(problem, state, _ON_THE_WAY)
                    state = np.array([*point.state[:2] + point.probe.residual, *point.state[2:]])
                return t - back, self.newton(problem, state, _ON_THE_WAY)[0].state
        raise UnresolvedError("no first solution was found")

    def follow(
        self, eased: Callable[[float, Numbers], Problem], t: float, state: Real, num: Numbers
    ) -> tuple[float, Real]:
        """Continue from t towards 0, as far as these numbers go."""
        stride, state = 1.5, num.of(state)
        heading = np.zeros(len(state))
        while t < 0 and stride > 0.02 and self.budget > 0:
            stride = min(stride, -t)
            try:
                new = self.newton(eased(t + stride, num), state + heading * stride, _ON_THE_WAY)[0].state
            except UnresolvedError:
                stride /= 4
            else:
                t, state, heading = t + stride, new, floats(new - state) / stride
                stride = max(2 * stride, 0.03)
        return t, state

    def polish(self, problem: Problem, state: Real) -> Point:
        slopes = None
        with suppress(UnresolvedError):
            rough = problem.using(FLOATS._replace(nodes=13))
            point, slopes = self.newton(rough, floats(state), 1e-6)
            state = point.state
            state = self.newton(rough, state, TOLERANCE / 5, slopes)[0].state
        return self.newton(problem, PRECISE.of(state), TOLERANCE, slopes)[0]


def find(problem: Problem) -> Point:
    """Continue from a smaller C or, failing that, from fewer examples. Floats go first, and mpmath ends."""
    copies = {FLOATS.eps: problem.using(FLOATS), PRECISE.eps: problem}

    def softer(t: float, num: Numbers) -> Problem:
        return replace(copies[num.eps], C=copies[num.eps].C * np.exp(t), num=num)

    def fewer(t: float, num: Numbers) -> Problem:
        levels = copies[num.eps].levels
        return replace(copies[num.eps], levels=levels._replace(drive=levels.drive * np.exp(t)), num=num)

    search, stalled = _Search(), []
    for eased, first in ((softer, min(0, -np.log(float(problem.C)))), (fewer, -3)):
        with suppress(UnresolvedError):
            t, state = search.follow(eased, *search.start(eased, first), FLOATS)
            if t == 0:
                return search.polish(problem, state)
            stalled.append((eased, t, state))
    for eased, t, state in stalled:
        t, state = search.follow(eased, t, state, PRECISE._replace(nodes=8))
        if t == 0:
            return search.polish(problem, state)
    raise UnresolvedError("no continuation reached the point")
