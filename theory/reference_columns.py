"""What follows from a solution of the reference solver."""

from collections import defaultdict

from mpmath import mp, mpf
from scipy.special import ndtr

from theory.reference_losses import Cavity
from theory.reference_numbers import FLOATS, Real, UnresolvedError, floats
from theory.reference_quadrature import Feature, bell, tail
from theory.reference_saddle import Problem
from theory.reference_search import Point
from theory.reference_task import Branch


def columns(problem: Problem, point: Point, finite: bool) -> dict[str, mpf]:
    """The means over examples are taken with two rules, which must agree. Floats serve where they can."""
    kinds = [problem.num]
    if problem.sharp or problem.scatter(point.state) > 1e-5:
        kinds.insert(0, FLOATS._replace(narrow=1e-13))
    for num in kinds:
        means, check = (_means(problem.using(num._replace(nodes=nodes)), point) for nodes in (18, 14))
        unsettled = [name for name in means if not _agree(means[name], check[name])]
        if not unsettled and (means["error"] > 1e-290 or num is problem.num):
            return means | _order_parameters(problem, point, finite)
    raise UnresolvedError(f"a finer rule changes {', '.join(unsettled)}")


def _agree(value: mpf, other: mpf) -> bool:
    """A probability of e^−x is compared through x."""
    if not value or not other:
        return bool(value == other)
    return bool(abs(mp.ln(abs(value / other))) < 3e-11 * max(3, abs(mp.ln(abs(value)))))


def _solution(problem: Problem, point: Point) -> tuple[Real, Real]:
    """σ, and the R_k of the orders that are kept."""
    state = problem.num.of(point.state)
    return problem.scatter(state), state[3:][point.response.orders] * problem.num.exp(state[2])


def _means(problem: Problem, point: Point) -> dict[str, Real]:
    sums: dict[str, Real] = defaultdict(int)
    masses, misses = [], []
    for branch in problem.task.branches:
        weight, values = _branch_values(problem, point, branch)
        for name, value in values.items():
            sums[name] += weight @ value
        masses.append(weight.sum())
        misses.append(weight @ values["error"] / masses[-1])
    means = {name: total / sum(masses) for name, total in sums.items()}
    if not problem.task.regression:
        means |= {"false_negative_rate": misses[0], "false_positive_rate": misses[-1]}
        means["balanced_error"] = (misses[0] + misses[-1]) / 2
    if problem.sharp:  # What the stand-in for σ = 0 leaves over is 0.
        exact = ["clean_error"] if problem.task.noisy else list(means)
        means |= {name: mpf(0) for name in exact if means[name] < 1e3 * problem.num.narrow}
    # Only the error has a logarithm that is wanted beyond the range of floats.
    return {name: mpf(value if value > 1e-290 or name == "error" else 0) for name, value in means.items()}


def _branch_values(problem: Problem, point: Point, branch: Branch) -> tuple[Real, dict[str, Real]]:
    """The weights of a rule in u, and each column's mean over z at its nodes."""
    num, loss, task = problem.num, problem.loss, problem.task
    sigma, R = _solution(problem, point)
    cavity = problem.cavity(branch, sigma, point.response._replace(b=num.of(point.response.b)))
    untrained = Cavity(cavity.sigma, 0, cavity.C)
    misfit = 1 + cavity.chi * cavity.C * loss.steepness  # the shortfall that training leaves at 1
    interpolates = misfit > 1e40

    def features(e: Real) -> list[Feature]:
        found = loss.features(e, cavity, num) + loss.features(e, untrained, num)
        if task.regression:
            return found
        distances = [floats(e - knot) for knot in ([1, 0] if interpolates else [1, 0, misfit])]
        return found + [kind(distance, sigma) for distance in distances for kind in (bell, tail)]

    def of_clean_error(e: Real, clean: Real) -> list[Feature]:
        return [] if task.regression else [tail(floats(e - 1) * clean * branch.sign, sigma)]

    weight, _, e, clean = task.nodes(branch, point.response.orders, R, features, num, far=of_clean_error)
    trained = loss.trained(e, cavity, num)
    values = {"test_loss": loss.trained(e, untrained, num)["loss"], "training_loss": trained["loss"]}
    values |= {"support_fraction": trained["support"], "bound_fraction": trained["bound"]}
    if task.regression:
        values |= {"error": e * e + cavity.sigma**2, "clean_error": e * e + sigma**2}
        values["training_error"] = trained["square"]
    else:
        error, agrees = num.cdf((e - 1) / sigma), clean == branch.sign
        values |= {"error": error, "clean_error": error.copy()}
        values["clean_error"][~agrees] = num.cdf((1 - e[~agrees]) / sigma)
        if not interpolates:
            values["training_error"] = num.cdf((e - misfit) / sigma)
        if len(loss.sides) == 2:
            values["support_fraction"] = num.cdf(e / sigma)
    if interpolates:
        values["training_loss"] = values["training_error"] = e * 0
    return weight, values


def _order_parameters(problem: Problem, point: Point, finite: bool) -> dict[str, mpf]:
    (h, b, unlearnt, orders, h_bar, *_), d, levels = point.response, point.probe.d, problem.levels
    sigma, R = _solution(problem, point)
    sigma, coefficients = sigma * (not problem.sharp), dict(zip(orders, R, strict=True))
    signal = (R / h_bar) ** 2 @ levels.shares[orders] if len(R) else h * 0  # Σ_k r_k² w_kl
    noise = d * h * b
    # ‖w‖²/m = Σ q_l/μ_l, in which nothing cancels
    norm = (signal * h + d * b) @ unlearnt
    result = {
        "R": coefficients.get(1, mpf(0)),
        "offset": coefficients.get(0, mpf(0)),
        "q": mp.fsum(R * R) + sigma**2,
        "scatter": sigma,
        "chi": mp.chop(b.sum(), 1e-70),
        "norm2_per_example": mp.chop(norm, 1e-100),
        "residual": mpf(point.error),
    }
    if finite and sigma:
        result["modes"] = sigma**4 / mp.fsum(x * x / n for x, n in zip(noise, levels.size, strict=True) if n)
    r_1 = result["R"] / (levels.shares[1] @ h) if result["R"] else 0
    for level in range(1, len(h) - 1):
        along = r_1 * h[level] * mp.sqrt(levels.shares[1, level])
        result[f"cosine_{level}"] = along and along / mp.sqrt(signal[level] * h[level] ** 2 + noise[level])
    if not problem.task.regression and sigma:
        result |= _auc(problem, point, float(mp.sqrt(2 * abs(sigma**2 - noise[0]))))
    return result


def _auc(problem: Problem, point: Point, width: float) -> dict[str, mpf]:
    """A double sum in floats, over rules that ignore its ridge. It is given only where two of them agree."""
    R, values = floats(_solution(problem, point)[1]), []
    for nodes in (24, 32):
        num = FLOATS._replace(nodes=nodes)
        rules = [
            problem.task.nodes(y, point.response.orders, R, lambda e: [], num) for y in problem.task.branches
        ]
        first, second = rules[0], rules[-1]
        lead = 2 - first.shortfall[:, None] - second.shortfall  # F(u₊) − F(u₋)
        values.append(
            first.weight @ ndtr(lead / width) @ second.weight / first.weight.sum() / second.weight.sum()
        )
    return {"auc": mpf(values[1])} if abs(values[0] - values[1]) < 1e-10 else {}
