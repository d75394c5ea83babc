"""The two one-dimensional problems of the reference solver: the capacity and the Bayes-optimal error."""

from collections.abc import Callable, Sequence

from mpmath import mp, mpf

from theory.reference_field import Field
from theory.reference_losses import ramp_moments
from theory.reference_quadrature import Accuracy, Bell, Panel, UnresolvedError, adaptive_sum, gauss_nodes
from theory.reference_spectrum import Level


def _root(rising: Callable[[mpf], mpf], tolerance: mpf) -> mpf:
    """The zero of an increasing function: bracket it by doubling, then the Illinois method."""
    old, old_value = mpf(0), rising(mpf(0))
    new = mpf(1 if old_value < 0 else -1)
    while (value := rising(new)) * old_value > 0:
        if abs(new) > 1e9:
            raise UnresolvedError("no root in reach")
        old, old_value, new = new, value, 2 * new
    for _ in range(200):
        if abs(value) < tolerance:
            return new
        trial = new - value * (new - old) / (value - old_value)
        trial_value = rising(trial)
        old, old_value = (new, value) if trial_value * value < 0 else (old, old_value / 2)
        new, value = trial, trial_value
    raise UnresolvedError("the root did not settle")


def examples_per_feature(levels: Sequence[Level], field: Field, digits: int) -> mpf:
    """1/min_R E(−t)₊², with t = R·v + z·√(1 + R²(1/τ − 1))."""
    seen = mp.fsum(level.share for level in levels if level.weight)
    unseen = mp.fsum(level.share for level in levels if not level.weight)
    if not seen or field.flip == 0.5:
        return mpf(2)
    if not unseen and not field.noisy:
        return mp.inf
    tolerance = mpf(10) ** (-0.4 * digits)
    accuracy = Accuracy(digits // 2, 1.5 * digits)

    def cost_and_imbalance(log_R: mpf, accuracy: Accuracy) -> tuple[mpf, mpf]:
        """E(−t)₊², and the log of the ratio of the positive to the negative part of its derivative."""
        R = mp.exp(log_R)
        sigma = mp.sqrt(1 + R**2 * unseen / seen)
        cost = up = down = mpf(0)
        for v, weight in field.nodes([Bell(0, sigma / R)], accuracy):
            chance, first, second = ramp_moments(-R * v, sigma)
            cost += weight * second
            up += weight * (chance * R * unseen / seen + first * max(0, -v))
            down += weight * first * max(0, v)
        return cost, mp.log(up / down)

    log_R = _root(lambda x: cost_and_imbalance(x, accuracy)[1], tolerance)
    cost, _ = cost_and_imbalance(log_R, accuracy)
    check, imbalance = cost_and_imbalance(log_R, Accuracy(accuracy.order + 5, accuracy.depth + 5))
    if max(abs(check / cost - 1), imbalance**2) > tolerance:
        raise UnresolvedError("a finer rule changes the capacity")
    return 1 / check


def _information(Q: mpf, V: mpf, flip: mpf, digits: int) -> mpf:
    """ĉ = 2 E[(∂Z/∂ω)²/Z], as an integral over x = ω/√V."""

    def integrand(x: mpf) -> mpf:
        return mp.exp(-x * x * (1 + V / (2 * Q))) / (flip + (1 - 2 * flip) * mp.ncdf(x))

    def estimates(panel: Panel) -> tuple[mpf, mpf]:
        coarse, fine = (
            mp.fdot((weight, integrand(x)) for x, weight in gauss_nodes(panel, order))
            for order in (digits // 2, digits // 2 + 4)
        )
        return coarse, fine

    reach = mp.sqrt(3 * digits / (1 + V / Q))
    panels = [(reach * k / 3, reach * (k + 1) / 3) for k in range(-3, 3)]
    integral = adaptive_sum(panels, estimates, mpf(10) ** (-0.45 * digits))
    return 2 * (1 - 2 * flip) ** 2 * integral / mp.sqrt((2 * mp.pi) ** 3 * Q * V)


def bayes_errors(
    levels: Sequence[Level], flip: mpf, noise: mpf, regression: bool, digits: int
) -> dict[str, mpf]:
    """Solve for the odds Q/(1 − Q), which keeps the digits of both."""
    taught = [level for level in levels if level.share]
    known = mp.fsum(level.share for level in taught if mp.isinf(level.load))
    hidden = mp.fsum(level.share for level in taught if not level.load)
    active = [level for level in taught if 0 < level.load < mp.inf]

    def split(log_odds: mpf) -> tuple[mpf, mpf]:
        return 1 / (1 + mp.exp(-log_odds)), 1 / (1 + mp.exp(log_odds))

    def excess(log_odds: mpf) -> mpf:
        Q, rest = split(log_odds)
        V = rest + noise**2
        information = 1 / V if regression else _information(Q, V, flip, digits)
        odds = [(level.share, level.load * level.share * information) for level in active]
        learnt = known + mp.fsum(share * x / (1 + x) for share, x in odds)
        return log_odds - mp.log(learnt / (hidden + mp.fsum(share / (1 + x) for share, x in odds)))

    if flip == 0.5:
        Q, rest = mpf(0), mpf(1)
    elif not active:
        Q, rest = known, hidden
    elif regression and not noise and not hidden and mp.fsum(1 / level.load for level in active) <= 1:
        Q, rest = mpf(1), mpf(0)  # as many exact equations as unknowns
    else:
        Q, rest = split(_root(excess, mpf(10) ** (-0.5 * digits)))
    if regression:
        error, clean = rest + noise**2, rest
    else:
        error = flip + (1 - 2 * flip) * mp.atan2(mp.sqrt(rest + noise**2), mp.sqrt(Q)) / mp.pi
        clean = mp.atan2(mp.sqrt(rest), mp.sqrt(Q)) / mp.pi
    return {"error": error, "log_error": mp.log(error), "clean_error": clean, "Q": Q}
