"""A slow, high-precision solver for the equations of derivation.md. It shares no code with the package.

    >>> from theory.reference_solver import solve
    >>> print(f"{float(solve(alpha=1)['error']):.10f}")
    0.3841948483

`digits` is the least working precision. An answer is returned only if two quadrature rules agree on it
to 0.4·digits figures (12 by default); otherwise `UnresolvedError` is raised. Where an error is as small as
exp(−10¹⁵), those are figures of `log_error`. A point that has no finite solution raises `ValueError`.
"""

from collections.abc import Sequence
from contextlib import suppress

from mpmath import mp, mpf

from theory.reference_bounds import bayes_errors, examples_per_feature
from theory.reference_field import Field, LatticeField
from theory.reference_losses import LOSSES, Averages, Triple, misfit_level
from theory.reference_quadrature import Accuracy, UnresolvedError
from theory.reference_saddle import Problem, approach, continue_from_few_examples, polish, responses
from theory.reference_spectrum import Level, Rows, Teacher, decimal, levels_of

__all__ = ["UnresolvedError", "bayes", "capacity", "solve"]

GUARD_DIGITS = 30  # for the constants of a problem


def solve(
    *,
    kernel: str = "quadratic",
    teacher: Teacher = (0.5, 0.5),
    teacher_weights: str = "binary",
    gap: float = 0,
    flip: float = 0,
    noise: float = 0,
    loss: str = "hard",
    C: float = 1,
    regression: bool = False,
    spectrum: Rows | None = None,
    order: int = 1,
    alpha: float | None = None,
    N: int | None = None,
    m: float | None = None,
    start: Sequence[float] | None = None,
    digits: int = 30,
) -> dict[str, mpf]:
    """One point of a learning curve, with the options and the keys of `curve`, and `sigma`.

    `spectrum` has rows (eigenvalue, multiplicity, share) and needs `m`. `start` = (R, σ, χ) is a first
    guess, which saves the continuation. `support_fraction` is P(t < 1) for every loss. Regression always
    takes the square loss with the given C; its errors are mean squares and its `support_fraction` is 1.
    """
    if loss not in LOSSES or (regression and (gap or flip)):
        raise ValueError(f"the loss must be one of {LOSSES}, and regression has neither gap nor flips")
    with mp.workdps(digits + GUARD_DIGITS):
        levels = levels_of(kernel, teacher, spectrum, order, alpha, N, m)
        lattice = _lattice_size(levels, teacher_weights, N, spectrum)
        strength = decimal(C)
        if regression:
            loss = "regression"
        elif loss == "hard" or (mp.isinf(strength) and loss in ("hinge", "squared-hinge")):
            loss, strength = "hard", mp.inf
        problem = Problem(levels, _field(gap, flip, noise, lattice), loss, strength, digits)
        _require_finite_solution(problem)
        state, means, residual = _solution(problem, start)
        errors = _errors(problem, state, _field(gap, 0, 0, lattice))
        return errors | _order_parameters(problem, state, means) | {"residual": residual}


def capacity(
    *,
    kernel: str = "quadratic",
    teacher: Teacher = (0.5, 0.5),
    teacher_weights: str = "binary",
    gap: float = 0,
    flip: float = 0,
    noise: float = 0,
    spectrum: Rows | None = None,
    order: int = 1,
    N: int | None = None,
    digits: int = 30,
) -> dict[str, mpf]:
    """Where the hard margin ends: `examples_per_feature`, and `alpha` and `m` where they have a meaning.

    `alpha` and `m` are infinite if the kernel has features of load 0.
    """
    with mp.workdps(digits + 10):
        levels = levels_of(kernel, teacher, spectrum, order, 1, N, 1)
        field = _field(gap, flip, noise, _lattice_size(levels, teacher_weights, N, spectrum))
        per_feature = examples_per_feature(levels, field, digits)
        size = per_feature if mp.isinf(per_feature) else per_feature * _features_per_example(levels)
        if spectrum is not None:
            return {"examples_per_feature": per_feature, "m": size}
        if N is None:
            return {"examples_per_feature": per_feature, "alpha": size}
        return {"examples_per_feature": per_feature, "alpha": size / N**order, "m": size}


def bayes(
    *,
    teacher: Teacher = (0.5, 0.5),
    flip: float = 0,
    noise: float = 0,
    regression: bool = False,
    spectrum: Rows | None = None,
    order: int = 1,
    alpha: float | None = None,
    N: int | None = None,
    m: float | None = None,
    digits: int = 30,
) -> dict[str, mpf]:
    """The Bayes-optimal `error`, `log_error`, `clean_error` and overlap `Q`, for Gaussian teacher weights."""
    with mp.workdps(digits):
        levels = levels_of("linear", teacher, spectrum, order, alpha, N, m)  # the kernel plays no part
        return bayes_errors(levels, decimal(flip), decimal(noise), regression, digits)


def _lattice_size(levels: list[Level], weights: str, N: int | None, spectrum: Rows | None) -> int | None:
    linear = all(level.degree == 1 for level in levels if level.share)
    return N if linear and weights == "binary" and spectrum is None else None


def _field(gap: float, flip: float, noise: float, lattice: int | None) -> Field:
    with mp.extradps(GUARD_DIGITS):
        return Field(gap, flip, noise) if lattice is None else LatticeField(gap, flip, noise, lattice)


def _features_per_example(levels: Sequence[Level]) -> mpf:
    return mp.fsum(1 / level.load if level.load else mp.inf for level in levels if level.weight)


def _require_finite_solution(problem: Problem) -> None:
    levels, loss = problem.levels, problem.loss
    learnt = all(level.weight and mp.isinf(level.load) for level in levels if level.share)
    if not any(problem.nonzero[:2]):
        raise ValueError("the learnt function is zero")
    if learnt and not problem.field.noisy and loss not in ("square", "regression"):
        raise ValueError("a noiseless teacher below the scale is learnt perfectly: no finite solution")
    if mp.isinf(problem.C):
        features = _features_per_example(levels)
        if loss == "logistic" or (loss != "hard" and features <= 1):
            raise ValueError("with this loss and C = ∞ the equations have no finite solution")
        if loss == "hard" and features <= 0.5:  # the capacity is never below 2
            limit = examples_per_feature(levels, problem.field, 20)
            if not features or limit * features <= 1:
                raise ValueError("not separable: beyond the capacity")


def _solution(problem: Problem, start: Sequence[float] | None) -> tuple[Triple, Averages, mpf]:
    if start is not None and all(
        0 < x < mp.inf for x, free in zip(start, problem.nonzero, strict=True) if free
    ):
        guess = [mpf(value) for value in start]
        with suppress(UnresolvedError, ZeroDivisionError):
            return polish(problem, guess)
        with suppress(UnresolvedError, ZeroDivisionError):
            return polish(problem, approach(problem, guess, 20, 1e-4)[0])
    return polish(problem, approach(problem, continue_from_few_examples(problem), 20, 1e-4)[0])


def _errors(problem: Problem, state: Triple, clean_field: Field) -> dict[str, mpf]:
    R, sigma, chi = state
    field, exact = problem.field, not problem.nonzero[1]

    def chance(level: mpf, law: Field = field) -> mpf:
        with mp.workdps(problem.digits + 2 * int(mp.log10(1 + (abs(level) + R) / sigma))):
            accuracy = Accuracy(problem.digits * 2 // 5, 1.3 * problem.digits)
            return law.chance_below(level, R, sigma, accuracy, problem.tolerance)

    if problem.loss == "regression":
        clean = mpf(0) if exact else (1 - R) ** 2 + sigma**2
        error, support = clean + field.noise**2, mpf(1)
        training = error / (1 + 2 * problem.C * chi) ** 2
    else:
        clean = mpf(0) if exact else chance(0, clean_field)
        error, support = chance(0) if field.noisy else clean, chance(1)
        fitted = mp.isinf(problem.C) or not error
        training = mpf(0) if fitted else chance(misfit_level(problem.loss, problem.C, chi))
    return {
        "error": error,
        "log_error": mp.log(error),
        "clean_error": clean,
        "training_error": training,
        "support_fraction": support,
    }


def _order_parameters(problem: Problem, state: Triple, means: Averages) -> dict[str, mpf]:
    R, sigma, chi = (value if free else mpf(0) for value, free in zip(state, problem.nonzero, strict=True))
    table = [(level, *responses(level, means.c)) for level in problem.levels]
    r = R / mp.fsum(level.share * h for level, _, h, _ in table) if R else mpf(0)
    result = {"R": R, "sigma": sigma, "q": R**2 + sigma**2, "chi": chi}
    result["norm2_per_example"] = mp.fsum(
        (r**2 * level.share * h + means.d * b) * unlearnt for level, b, h, unlearnt in table
    )
    last = max(2, *(level.degree for level in problem.levels if level.share))
    for level, b, h, _ in table:
        if 1 <= level.degree <= last:
            signal = r * h * mp.sqrt(level.share)
            cosine = signal / mp.sqrt(signal**2 + means.d * h * b) if signal else mpf(0)
            result[f"cosine_{level.degree}"] = cosine
    return result
