"""Seeded random tasks of finite size over every option, with the places where the theory is in doubt drawn often.

A task depends on its seed and index alone, and at the capacity's edge on `capacity`. So the runs in a store stay
valid when the theory changes.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

import replica_solver as rs

Options: TypeAlias = dict[str, Any]

_SECONDS = 0.4  # for all runs of a task, by the estimate in `_seconds_per_run`
_LEAST_RUNS, _MOST_RUNS = 16, 100
_TEST_SIZE = 2000
_DEGREES = {"linear": 1, "poly:1,1": 1, "quadratic": 2, "poly:1,2,1": 2, "poly:0,0,1": 2}
_CUBIC = ("rbf:0.5", "rbf:1", "rbf:1", "poly:0,0.5,0,0.5", "poly:1,3,3,1", "poly:0,0,0,1")
_WITH_CONSTANT = ("poly:1,1", "poly:1,2,1", "rbf:2", "rbf:5", "rbf:20", "relu", "relu-ntk")


def softplus(u: Any) -> Any:
    return np.logaddexp(0, 2 * u) / 2


def sinh_kernel(z: Any) -> Any:
    return np.sinh(z) + z * z / 4


EXPONENTIAL = rs.Loss(
    name="exponential", value=lambda t: math.exp(-t), derivatives=lambda t: (-math.exp(-t), math.exp(-t))
)
PSEUDO_HUBER = rs.Loss(
    name="pseudo-huber",
    value=lambda e: math.sqrt(1 + e * e) - 1,
    derivatives=lambda e: (e / math.sqrt(1 + e * e), (1 + e * e) ** -1.5),
    on="residual",
)


class Dice:
    """Numbers have two digits, so that a task can be typed again."""

    def __init__(self, seed: int, index: int) -> None:
        self._rng = np.random.default_rng([seed, index])

    def chance(self, probability: float) -> bool:
        return bool(self._rng.random() < probability)

    def pick(self, *choices: Any) -> Any:
        return choices[self._rng.integers(len(choices))]

    def even(self, low: float, high: float) -> float:
        return float(f"{self._rng.uniform(low, high):.2g}")

    def spread(self, low: float, high: float) -> float:
        return float(f"{math.exp(self._rng.uniform(math.log(low), math.log(high))):.2g}")

    def count(self, low: float, high: float) -> int:
        return math.floor(math.exp(self._rng.uniform(math.log(low), math.log(high + 1))))


def audit_task(seed: int, index: int) -> tuple[str, Options]:
    """The name of the place from which a task is drawn, and its keywords for `validate`."""
    dice = Dice(seed, index)
    place = dice.pick(*(name for name, (_, weight) in PLACES.items() for _ in range(weight)))
    task = {name: value for name, value in PLACES[place][0](dice).items() if value is not None}
    runs = min(max(round(_SECONDS / _seconds_per_run(task)), _LEAST_RUNS), _MOST_RUNS)
    return place, task | {"runs": runs, "test_size": _TEST_SIZE, "seed": 10**6 * seed + index}


def _seconds_per_run(task: Options) -> float:
    """A rough fit to measured times. It stands here so that no change to the package changes a task."""
    m, N, real = int(task["m"]), _dimension(task), task.get("inputs", "cube") != "cube"
    if "spectrum" in task:
        columns: int = sum(min(count, m) for _, count, _ in task["spectrum"])
        return 0.002 + 1e-7 * m * columns
    drawing = _TEST_SIZE * N * 2e-8 if real else 0.0
    if _DEGREES.get(task["kernel"]) == 1:
        return 0.002 + drawing + 1e-7 * m * N
    return 0.003 + drawing + (3e-5 * m + 6e-8 * m * m if real else 3e-8 * m * m)


def _dimension(task: Options) -> int:
    return int(task.get("N") or sum(count for _, count, _ in task["spectrum"]))


def _features(task: Options) -> float:
    """Roughly: the sphere has a few more than the cube."""
    N, degree = _dimension(task), 1 if "spectrum" in task else _DEGREES.get(task["kernel"])
    return math.inf if degree is None else N if degree == 1 else N * (N + 1) // 2


def _inputs(
    dice: Dice, N: int, kinds: tuple[str, ...] = ("cube", "cube", "cube", "sphere", "gaussian")
) -> Options:
    inputs = dice.pick(*kinds)
    kernels = (
        "linear",
        "poly:1,1",
        "quadratic",
        "quadratic",
        "rbf:2",
        *_DEGREES,
        *_CUBIC[1:5],
        *_WITH_CONSTANT[3:],
    )
    kernel = sinh_kernel if dice.chance(0.03) else dice.pick(*kernels)
    if inputs == "gaussian" and dice.chance(0.75):
        kernel = dice.pick("linear", "linear", "poly:1,1")
    mixed = f"1,{dice.spread(0.1, 3)}" + (f",{dice.spread(0.1, 1)}" if N <= 40 and dice.chance(0.5) else "")
    teacher = dice.pick("linear", "linear", "linear", "linear", "quadratic", "quadratic", mixed, mixed, "0,1")
    weights = dice.pick(None, "gaussian")
    return {"inputs": inputs, "kernel": kernel, "teacher": teacher, "teacher_weights": weights, "N": N}


def _spectrum(dice: Dice, levels: list[tuple[float, int, float]]) -> Options:
    """With the trace 1."""
    trace = sum(eigenvalue * count for eigenvalue, count, _ in levels)
    return {"spectrum": [(float(f"{value / trace:.2g}"), count, share) for value, count, share in levels]}


def _link(dice: Dice) -> Any:
    return dice.pick(
        "relu", "abs", "tanh", "hermite:0,1,0.5", "hermite:0,1,0,0.4", "hermite:0.3,0.5,0.5,0.5", softplus
    )


def _labels(dice: Dice, task: Options) -> Options:
    flip = {"flip": dice.even(0.02, 0.25) if dice.chance(0.25) else None}
    clusterable = "spectrum" in task or (task["inputs"], task["teacher"]) == ("gaussian", "linear")
    if clusterable and dice.chance(0.45):
        return flip | {
            "separation": dice.even(0.3, 2),
            "positive_fraction": dice.pick(None, dice.even(0.1, 0.9)),
        }
    labels: Options = dice.pick({}, {}, {}, {"noise": dice.spread(0.1, 1.5)}, {"slope": dice.spread(0.7, 10)})
    if dice.chance(0.15):
        return flip | labels | {"link": _link(dice), "threshold": dice.even(0.4, 0.8)}
    threshold = dice.even(-1.2, 1.2) if dice.chance(0.25) else None
    return (
        flip | labels | {"threshold": threshold, "gap": dice.even(0.05, 1.2) if dice.chance(0.25) else None}
    )


def _classifier(dice: Dice) -> Options:
    loss = dice.pick("hard", "hard", "hinge", "hinge", "squared-hinge", "square", "logistic")
    machine = {"loss": loss, "intercept": dice.chance(0.35) or None}
    if loss == "hard":
        return machine
    weight = dice.pick("balanced", dice.spread(0.2, 5)) if dice.chance(0.25) else None
    own = {"loss": EXPONENTIAL} if dice.chance(0.03) else {}
    return machine | own | {"C": dice.spread(0.1, 100), "class_weight": weight}


def _regression(dice: Dice) -> Options:
    robust = (f"huber:{dice.spread(0.1, 2)}", "absolute", f"epsilon-insensitive:{dice.spread(0.03, 0.8)}")
    outliers = (
        {"outliers": dice.even(0.03, 0.3), "outlier_noise": dice.even(1.5, 5)} if dice.chance(0.3) else {}
    )
    return outliers | {
        "regression": True,
        "link": _link(dice) if dice.chance(0.35) else None,
        "noise": dice.spread(0.05, 1) if dice.chance(0.7) else None,
        "loss": PSEUDO_HUBER if dice.chance(0.05) else dice.pick("square", "square", *robust),
        "C": dice.spread(0.1, 100),
        "intercept": dice.chance(0.35) or None,
    }


def _completed(dice: Dice, task: Options) -> Options:
    """Any labels, learner and sample size for these inputs."""
    task = task | (_regression(dice) if dice.chance(0.25) else _labels(dice, task) | _classifier(dice))
    N = min(_dimension(task), 150)
    m = dice.count(N / 2, 12 * N) if dice.chance(0.75) else dice.count(N * N / 10, N * N)
    cheap = _features(task) == N or task.get("inputs") == "cube"
    m = min(m, dice.count(600, 1200) if cheap else dice.count(300, 600))
    if task["loss"] == "hard" and dice.chance(0.8):  # Beyond the capacity there is no error to compare.
        m = int(min(m, dice.even(0.3, 1.6) * _features(task)))
    if task["loss"] == "logistic" and _features(task) == N and dice.chance(0.4):
        task |= {"C": math.inf, "flip": dice.even(0.05, 0.2)}
        m = dice.count(3 * N, 12 * N)
    return task | {"m": max(m, 8)}


def _anywhere(dice: Dice) -> Options:
    if dice.chance(0.88):
        return _completed(dice, _inputs(dice, dice.count(30, 150)))
    counts = [dice.count(20, 150), *(dice.count(50, 5000) for _ in range(dice.pick(0, 1, 2)))]
    levels = [(dice.spread(0.1, 1) / count, count, dice.spread(0.03, 1)) for count in counts]
    return _completed(dice, _spectrum(dice, levels))


def _small_N(dice: Dice) -> Options:
    return _completed(dice, _inputs(dice, dice.count(13, 30)))


def _beyond_cubic_features(dice: Dice) -> Options:
    task = _inputs(dice, 13, ("cube", "cube", "sphere"))
    N = dice.count(15, 18) if task["inputs"] == "cube" else dice.count(13, 14)
    task |= {"N": N, "kernel": dice.pick(*_CUBIC), "teacher": dice.pick("linear", "linear", task["teacher"])}
    cubic = (
        sum(math.comb(N, level) for level in range(4)) if task["inputs"] == "cube" else math.comb(N + 3, 3)
    )
    return _completed(dice, task) | {"m": dice.count(cubic, 1.5 * cubic)}


def _small_C_with_a_constant(dice: Dice) -> Options:
    task = _inputs(dice, dice.count(30, 150), ("cube", "cube", "sphere"))
    task = _completed(dice, task | {"kernel": dice.pick(*_WITH_CONSTANT), "teacher": "linear"})
    bounded = ("absolute", "huber:0.3") if task.get("regression") else ("hinge", "hinge", "hinge", "logistic")
    return task | {"loss": dice.pick(*bounded), "C": dice.spread(0.01, 2)}


def _commensurate_N(dice: Dice) -> Options:
    """±1 teachers whose field lies on a lattice."""
    teacher, N = dice.pick(
        ("quadratic", dice.pick(19, 33, 51)),
        ("quadratic", dice.pick(19, 33, 73)),
        ("linear", dice.pick(16, 25, 36, 49, dice.count(14, 80), dice.count(14, 80))),
        ("0,1", dice.count(14, 41)),
    )
    kernel = dice.pick("quadratic", "quadratic", "poly:1,2,1", "rbf:2", "relu")
    task = _completed(dice, {"inputs": "cube", "kernel": kernel, "teacher": teacher, "N": N})
    return task | {"m": dice.count(min(N * N / 2, 600), min(3 * N * N, 1300))} if dice.chance(0.6) else task


def _few_large_eigenvalues(dice: Dice) -> Options:
    decay, fall = dice.even(1, 3), dice.even(1, 4)
    power_law = [(float(2**k) ** -decay, 2**k, float(f"{2.0 ** (k - fall * k):.2g}")) for k in range(9)]
    spike = [
        (1.0, dice.count(1, 30), 1.0),
        (dice.spread(1e-4, 0.1), dice.count(50, 500), dice.pick(0.0, 0.2)),
    ]
    return _completed(dice, _spectrum(dice, dice.pick(power_law, spike))) | {"m": dice.count(8, 300)}


def _few_features(dice: Dice) -> Options:
    task = _inputs(dice, dice.count(20, 120))
    if task["inputs"] != "gaussian" and dice.chance(0.3):
        return task | {"kernel": "quadratic", "N": dice.count(13, 20)}
    return task | {"kernel": dice.pick("linear", "linear", "poly:1,1")}


def _edge_of_the_capacity(dice: Dice) -> Options:
    task = _few_features(dice)
    task |= _labels(dice, task) | {"intercept": dice.chance(0.35) or None}
    if not task.keys() & {"noise", "slope"}:
        task["flip"] = dice.even(0.05, 0.3)
    task |= dice.pick({}, {}, {"loss": "logistic", "C": math.inf})
    share = 1 + dice.pick(-1, 1 if "loss" in task else -1, 1) * dice.even(0, 0.7)
    edge = float(rs.capacity(**{name: task[name] for name in task.keys() - {"loss", "C"}}).m[0])
    return task | {"m": max(8, int(float(f"{min(share * edge, 1500):.2g}")))}


def _few_free_support_vectors(dice: Dice) -> Options:
    task = _completed(dice, _few_features(dice)) | {"intercept": True, "C": dice.spread(0.01, 2)}
    if task.get("regression"):
        return task | {"loss": dice.pick("absolute", "epsilon-insensitive:0.3")}
    return task | {
        "loss": "hinge",
        "class_weight": dice.pick("balanced", "balanced", None, dice.spread(0.3, 3)),
    }


def _repeated_inputs(dice: Dice) -> Options:
    N = dice.count(13, 24)
    task = _inputs(dice, N, ("cube",)) | {"kernel": dice.pick("rbf:0.5", "rbf:2", "relu-ntk")}
    noise: Options = dice.pick(
        {"flip": dice.even(0.02, 0.2)}, {"noise": dice.even(0.2, 1)}, {"slope": dice.even(1, 5)}
    )
    soft = {"loss": dice.pick("hinge", "square"), "C": dice.spread(10, 1000)}
    machine: Options = dice.pick({}, {}, soft)
    return task | noise | machine | {"m": dice.count(60, 900)}


def _peak_of_least_squares(dice: Dice) -> Options:
    task = _few_features(dice)
    task |= _regression(dice) | {"noise": dice.spread(0.1, 1)} if dice.chance(0.6) else _labels(dice, task)
    features = _features(task)
    distance = dice.pick(-1, 1) * (dice.count(1, 0.7 * features) - 1)
    return task | {
        "loss": "square",
        "C": dice.pick(math.inf, dice.spread(100, 1e6)),
        "m": features + distance,
    }


# Each place, with its share in per cent
PLACES: dict[str, tuple[Callable[[Dice], Options], int]] = {
    "anywhere": (_anywhere, 45),
    "N from 13 to 30": (_small_N, 15),
    "beyond the cubic features": (_beyond_cubic_features, 5),
    "small C with a constant": (_small_C_with_a_constant, 6),
    "commensurate N": (_commensurate_N, 9),
    "few large eigenvalues": (_few_large_eigenvalues, 4),
    "the capacity's edge": (_edge_of_the_capacity, 4),
    "few free support vectors": (_few_free_support_vectors, 4),
    "repeated inputs": (_repeated_inputs, 4),
    "the peak of least squares": (_peak_of_least_squares, 4),
}
