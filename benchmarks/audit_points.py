"""Seeded random tasks of finite size, in families. Each option is drawn over its whole domain, mostly by logarithms.

Each number depends on the seed, the family, the index and its own name alone. So a new option or family moves no other
draw, and the runs in a store stay valid. Only the capacity's edge asks the theory, for two digits of `capacity`.
"""

import hashlib
import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import replica_solver as rs
from benchmarks.audit_budget import affordable_m, budget, features

Options: TypeAlias = dict[str, Any]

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


class Dice(NamedTuple):
    """The draws of one task. Numbers have two digits, so that a task can be typed again."""

    seed: int
    family: str
    number: int

    def bits(self, name: str) -> int:
        text = f"{self.seed}|{self.family}|{self.number}|{name}"
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:6])

    def _unit(self, name: str) -> float:
        return self.bits(name) / 2**48

    def chance(self, name: str, probability: float) -> bool:
        return self._unit(f"{name}?") < probability

    def pick(self, name: str, *choices: Any) -> Any:
        return choices[int(self._unit(f"which {name}") * len(choices))]

    def even(self, name: str, low: float, high: float) -> float:
        return float(f"{low + (high - low) * self._unit(name):.2g}")

    def spread(self, name: str, low: float, high: float) -> float:
        return float(f"{low * (high / low) ** self._unit(name):.2g}")

    def whole(self, name: str, low: float, high: float) -> int:
        return math.floor(low * math.pow((high + 1) / low, self._unit(name)))

    def sometimes(self, name: str, probability: float, low: float, high: float) -> float | None:
        return self.spread(name, low, high) if self.chance(name, probability) else None

    def sign(self, name: str) -> int:
        return 1 if self.chance(f"sign of {name}", 0.5) else -1


def audit_task(dice: Dice) -> Options:
    """The keywords for `validate`."""
    task = {name: value for name, value in FAMILIES[dice.family].draw(dice).items() if value is not None}
    return task | budget(task) | {"seed": dice.bits("seed")}


def audit_dice(seeds: list[int], families: list[str]) -> list[Dice]:
    return [
        Dice(seed, family, number)
        for seed in seeds
        for family in families
        for number in range(FAMILIES[family].tasks)
    ]


def _rbf(dice: Dice) -> str:
    return f"rbf:{dice.spread('width', 0.02, 100)}"


def _polynomial(dice: Dice, least: int) -> str:
    """z^d, (1 + z)^d/2^d, or z^d with a linear part."""
    degree = dice.whole("degree", least, 20)
    power, binomial = [0.0] * degree + [1.0], [math.comb(degree, k) / 2**degree for k in range(degree + 1)]
    terms = dice.pick("terms", power, binomial, [0.0, dice.spread("linear part", 0.01, 3), *power[2:]])
    return "poly:" + ",".join(f"{term:.3g}" for term in terms)


def _inputs(
    dice: Dice, N: int, kinds: tuple[str, ...] = ("cube", "cube", "cube", "sphere", "gaussian")
) -> Options:
    """Gaussian inputs take a linear kernel here. The others have a family of their own."""
    inputs = dice.pick("inputs", *kinds)
    named = ("linear", "poly:1,1", "quadratic", "quadratic", "poly:1,2,1", "relu", "relu-ntk")
    kernel = dice.pick("kernel", *named, _rbf(dice), _rbf(dice), _rbf(dice), _polynomial(dice, 2))
    if inputs == "gaussian":
        kernel = dice.pick("linear kernel", "linear", "linear", "poly:1,1")
    elif dice.chance("own kernel", 0.03):
        kernel = sinh_kernel
    mixed = f"1,{dice.spread('quadratic share', 0.03, 10)}"
    if N <= 30 and dice.chance("cubic share", 0.5):
        mixed += f",{dice.spread('cubic share', 0.03, 3)}"
    teacher = dice.pick("teacher", *["linear"] * 5, "quadratic", "quadratic", mixed, mixed, "0,1")
    weights = dice.pick("teacher weights", None, "gaussian")
    return {"inputs": inputs, "kernel": kernel, "teacher": teacher, "teacher_weights": weights, "N": N}


def _spectrum(levels: list[tuple[float, int, float]]) -> Options:
    """With the trace 1."""
    trace, total = sum(value * count for value, count, _ in levels), sum(share for *_, share in levels)
    return {
        "spectrum": [(float(f"{value / trace:.2g}"), count, share / total) for value, count, share in levels]
    }


def _power_law(dice: Dice) -> Options:
    """Eigenvalues j^−a and shares j^−b, in bins of doubling width from j = 4 on."""
    a, b = dice.spread("decay", 0.3, 5), dice.spread("fall of the shares", 0.5, 7)
    bins = [(1, 1), (2, 1), (3, 1), *((2**k, 2**k) for k in range(2, dice.whole("bins", 4, 9)))]
    middles = [(first + (count - 1) / 2, count) for first, count in bins]
    return _spectrum([(j**-a, count, float(f"{count * j**-b:.2g}")) for j, count in middles])


def _few_levels(dice: Dice) -> Options:
    """A leading level, up to two more, and at times a hidden one."""
    levels = [(1.0, dice.whole("leading count", 1, 200), 1.0)]
    for row in range(dice.pick("levels", 0, 1, 1, 2)):
        count, share = dice.whole(f"count {row}", 10, 10**5), dice.sometimes(f"share {row}", 0.7, 0.01, 3)
        levels.append((dice.spread(f"weight {row}", 0.003, 30) * levels[0][1] / count, count, share or 0.0))
    if hidden := dice.sometimes("hidden share", 0.15, 0.01, 1):
        levels.append((0.0, 1, hidden))
    return _spectrum(levels)


def _any_inputs(dice: Dice) -> Options:
    if dice.chance("spectrum", 0.15):
        return _power_law(dice) if dice.chance("power law", 0.5) else _few_levels(dice)
    return _inputs(dice, dice.whole("N", 13, 200))


def _link(dice: Dice) -> Any:
    hermites = ("hermite:0,1,0.5", "hermite:0,1,0,0.4", "hermite:0.3,0.5,0.5,0.5")
    return dice.pick("link", "relu", "abs", "tanh", *hermites, softplus)


def _has_clusters(dice: Dice, task: Options) -> bool:
    possible = "spectrum" in task or (task["inputs"], task["teacher"]) == ("gaussian", "linear")
    return possible and dice.chance("clusters", 0.25)


def _label_noise(dice: Dice) -> Options:
    noise, slope = {"noise": dice.spread("noise", 0.03, 3)}, {"slope": dice.spread("slope", 0.1, 100)}
    return {"flip": dice.sometimes("flip", 0.25, 0.01, 0.45), **dice.pick("blur", {}, {}, {}, noise, slope)}


def _labels(dice: Dice, task: Options) -> Options:
    labels = _label_noise(dice)
    if _has_clusters(dice, task):
        share = dice.even("positive fraction", 0.1, 0.9) if dice.chance("positive fraction", 0.5) else None
        return {
            "flip": labels["flip"],
            "separation": dice.spread("separation", 0.1, 3),
            "positive_fraction": share,
        }
    if dice.chance("link", 0.12):
        return labels | {"link": _link(dice), "threshold": dice.even("threshold", 0.4, 0.8)}
    room = min(1.0, task.get("N", 16) / 16)  # |u| stays below √N.
    threshold = dice.sometimes("threshold", 0.25, 0.05 * room, 1.3 * room)
    gap = dice.sometimes("gap", 0.25, 0.02 * room, 1.3 * room)
    return labels | {"threshold": threshold and dice.sign("threshold") * threshold, "gap": gap}


def _classifier(dice: Dice) -> Options:
    loss = dice.pick("loss", "hard", "hard", "hinge", "hinge", "squared-hinge", "square", "logistic")
    machine = {"loss": loss, "intercept": dice.chance("intercept", 0.35) or None}
    if loss == "hard":
        return machine
    weight = _class_weight(dice) if dice.chance("class weight", 0.2) else None
    own = {"loss": EXPONENTIAL} if dice.chance("own loss", 0.03) else {}
    return machine | own | {"C": dice.spread("C", 1e-3, 1e4), "class_weight": weight}


def _class_weight(dice: Dice) -> Any:
    return dice.pick("class weight", "balanced", dice.spread("class weight", 0.03, 30))


def _regression(dice: Dice) -> Options:
    huber, tube = dice.spread("huber", 0.03, 5), dice.spread("tube", 0.01, 1.5)
    loss = dice.pick("loss", "square", "square", f"huber:{huber}", "absolute", f"epsilon-insensitive:{tube}")
    outliers = dice.sometimes("outliers", 0.25, 0.01, 0.5)
    return {
        "regression": True,
        "link": _link(dice) if dice.chance("link", 0.3) else None,
        "noise": dice.sometimes("noise", 0.7, 0.01, 3),
        "outliers": outliers,
        "outlier_noise": outliers and dice.spread("outlier noise", 1, 30),
        "loss": PSEUDO_HUBER if dice.chance("own loss", 0.05) else loss,
        "C": dice.spread("C", 1e-3, 1e4),
        "intercept": dice.chance("intercept", 0.35) or None,
    }


def _sized(dice: Dice, task: Options, least: int = 20) -> Options:
    """Smaller samples have a family of their own."""
    most = affordable_m(task)
    if task["loss"] == "hard" and dice.chance(
        "separable", 0.8
    ):  # Beyond the capacity there is no error to compare.
        most = int(min(most, 1.6 * features(task)))
    return task | {"m": dice.whole("m", max(2, min(least, most / 2)), max(most, 2))}


def _completed(dice: Dice, task: Options, real_targets: float = 0.25) -> Options:
    """Any labels, learner and sample size for these inputs."""
    real = dice.chance("regression", real_targets)
    return _sized(dice, task | (_regression(dice) if real else _labels(dice, task) | _classifier(dice)))


def _anywhere(dice: Dice) -> Options:
    return _completed(dice, _any_inputs(dice))


def _widths(dice: Dice) -> Options:
    task = _inputs(dice, dice.whole("N", 13, 150), ("cube", "cube", "sphere"))
    return _completed(dice, task | {"kernel": _rbf(dice)}, 0.15)


def _degrees(dice: Dice) -> Options:
    task = _inputs(dice, dice.whole("N", 13, 150), ("cube", "cube", "sphere"))
    return _completed(dice, task | {"kernel": _polynomial(dice, 3)}, 0.15)


def _gaussian_perceptron(dice: Dice) -> Options:
    return _completed(dice, _inputs(dice, dice.whole("N", 3, 200), ("gaussian",)) | {"teacher": "linear"})


def _gaussian_nonlinear(dice: Dice) -> Options:
    return _completed(dice, _inputs(dice, dice.whole("N", 13, 200), ("sphere",)) | {"inputs": "gaussian"})


def _rare_classes(dice: Dice) -> Options:
    task = _any_inputs(dice)
    if _has_clusters(dice, task):
        rare = dice.spread("positive fraction", 0.02, 0.2)
        task |= {"separation": dice.spread("separation", 0.1, 3), "positive_fraction": rare}
    else:
        task |= _label_noise(dice) | {"threshold": dice.sign("threshold") * dice.even("threshold", 0.8, 2)}
    task |= _classifier(dice) | {"intercept": dice.chance("intercept", 0.6) or None}
    if task["loss"] != "hard" and dice.chance("class weight", 0.7):
        task["class_weight"] = _class_weight(dice)
    return _sized(dice, task, 50)


def _few_examples(dice: Dice) -> Options:
    return _anywhere(dice) | {"m": dice.whole("m", 2, 20)}


def _small_N(dice: Dice) -> Options:
    task = _completed(dice, _inputs(dice, dice.whole("N", 4, 12), ("cube", "sphere")))
    return task | {"m": min(task["m"], dice.whole("m", 5, 300))}


def _unpenalised_logistic(dice: Dice) -> Options:
    task: Options = _few_features(dice, 13, 60)
    task |= {"kernel": "linear", "loss": "logistic", "C": math.inf}
    task |= {"slope": dice.spread("slope", 0.3, 3), "intercept": dice.chance("intercept", 0.5) or None}
    return task | {"m": dice.whole("m", 4 * task["N"], 12 * task["N"])}


def _beyond_cubic_features(dice: Dice) -> Options:
    task = _inputs(dice, dice.whole("N", 13, 15), ("cube",)) | {"kernel": dice.pick("kernel", *_CUBIC)}
    cubic = sum(math.comb(task["N"], level) for level in range(4))
    return _completed(dice, task) | {"m": dice.whole("m", cubic, 1.2 * cubic)}


def _small_C_with_a_constant(dice: Dice) -> Options:
    task = _inputs(dice, dice.whole("N", 20, 150), ("cube", "cube", "sphere"))
    task = _completed(dice, task | {"kernel": dice.pick("kernel", *_WITH_CONSTANT), "teacher": "linear"})
    bounded = ("absolute", "huber:0.3") if task.get("regression") else ("hinge", "hinge", "hinge", "logistic")
    return task | {"loss": dice.pick("bounded loss", *bounded), "C": dice.spread("C", 0.003, 2)}


def _commensurate_N(dice: Dice) -> Options:
    """±1 teachers whose field lies on a lattice."""
    teacher, N = dice.pick(
        "teacher",
        ("quadratic", dice.pick("N", 19, 33, 51)),
        ("quadratic", dice.pick("N", 19, 33, 73)),
        ("linear", dice.pick("N", 16, 25, 36, 49, dice.whole("N", 14, 80), dice.whole("N", 14, 80))),
        ("0,1", dice.whole("N", 14, 41)),
    )
    kernel = dice.pick("kernel", "quadratic", "quadratic", "poly:1,2,1", _rbf(dice), "relu")
    task = _completed(dice, {"inputs": "cube", "kernel": kernel, "teacher": teacher, "N": N})
    return _sized(dice, task, 100)


def _few_features(dice: Dice, least: int = 13, most: int = 100) -> Options:
    task = _inputs(dice, dice.whole("N", least, most))
    if task["inputs"] != "gaussian" and dice.chance("quadratic", 0.25):
        return task | {"kernel": "quadratic", "N": dice.whole("N", 13, 16)}
    return task | {"kernel": dice.pick("kernel", "linear", "linear", "poly:1,1")}


def _edge_of_the_capacity(dice: Dice) -> Options:
    task = _few_features(dice)
    task |= _labels(dice, task) | {"intercept": dice.chance("intercept", 0.35) or None}
    task["flip"] = dice.even("flip", 0.05, 0.3)
    edge = float(rs.capacity(**{name: value for name, value in task.items() if value is not None}).m[0])
    task |= dice.pick("loss", {}, {}, {"loss": "logistic", "C": math.inf})
    side = dice.pick("side", -1, 1 if "loss" in task else -1, 1)
    share = 1 + side * dice.even("distance", 0, 0.7)
    return task | {"m": max(8, int(float(f"{min(share * edge, 600):.2g}")))}


def _few_free_support_vectors(dice: Dice) -> Options:
    task = _completed(dice, _few_features(dice)) | {"intercept": True, "C": dice.spread("C", 0.01, 2)}
    if task.get("regression"):
        return task | {"loss": dice.pick("corner", "absolute", "epsilon-insensitive:0.3")}
    return task | {
        "loss": "hinge",
        "class_weight": dice.pick("weighted", _class_weight(dice), "balanced", None),
    }


def _repeated_inputs(dice: Dice) -> Options:
    kernel = dice.pick("kernel", "rbf:0.5", "rbf:2", "relu-ntk")
    task = _inputs(dice, dice.whole("N", 13, 24), ("cube",)) | {"kernel": kernel}
    soft = {"loss": dice.pick("loss", "hinge", "square"), "C": dice.spread("C", 10, 1000)}
    task |= _label_noise(dice) | dice.pick("machine", {"loss": "hard"}, {"loss": "hard"}, soft)
    return _sized(dice, task | {"flip": dice.spread("flip", 0.01, 0.2)}, 60)


def _peak_of_least_squares(dice: Dice) -> Options:
    task = _few_features(dice)
    real = dice.chance("regression", 0.6)
    task |= _regression(dice) | {"noise": dice.spread("noise", 0.1, 1)} if real else _labels(dice, task)
    peak = int(features(task))
    distance = dice.sign("distance") * (dice.whole("distance", 1, 0.7 * peak) - 1)
    strength = dice.pick("ridge", math.inf, dice.spread("C", 100, 1e6))
    return task | {"loss": "square", "C": strength, "m": peak + distance}


def _modest(dice: Dice, most: int) -> Options:
    """Any task, with so few examples that several machines can be trained in each run."""
    task = _anywhere(dice)
    return task | {"m": task["m"] if task["m"] <= most else dice.whole("modest m", 20, most)}


def _members(dice: Dice) -> Options:
    return {"ensemble": dice.pick("members", None, None, 2, 3, 6)}


def _with_features(dice: Dice, task: Options) -> Options:
    if task.get("kernel") in ("relu-ntk", sinh_kernel) or (
        task.get("inputs") == "sphere" and dice.chance("unit", 0.4)
    ):
        units = [f"activation:{name}" for name in ("sign", "tanh", "erf", "relu", "hermite:0.5,1,-0.5")]
        task = task | {"kernel": dice.pick("unit", *units, rs.activation(softplus))}
    P = dice.whole("features", 4, 600)
    separable = task["loss"] == "hard" and dice.chance("within the capacity", 0.9)
    return task | {"features": max(P, task["m"]) if separable else P}


def _with_draws(dice: Dice, task: Options) -> Options:
    if dice.chance("bootstrap", 0.5):
        return task | {"bootstrap": True, "subsample": dice.sometimes("draws", 0.5, 0.3, 5)}
    return task | {"subsample": dice.even("share", 0.2, 0.95)}


def _with_temperature(dice: Dice, task: Options) -> Options:
    """A stiff loss in the cold takes minutes to sample, as does a hard margin near its capacity."""
    if task["loss"] == "hard":
        task = task | {"m": int(min(task["m"], 1.3 * features(task), 1.3 * task.get("features", math.inf)))}
        return task | {"temperature": dice.pick("heat", math.inf, dice.spread("temperature", 0.05, 100))}
    C = min(task["C"], 30)
    return task | {"C": C, "temperature": float(f"{C * dice.spread('temperature', 0.05, 5):.2g}")}


def _with_test_law(dice: Dice, task: Options) -> Options:
    if task.get("separation"):
        law = {
            "separation": dice.spread("test separation", 0.1, 3),
            "positive_fraction": dice.even("test share", 0.1, 0.9),
        }
    elif task.get("regression"):
        law = {"noise": dice.spread("test noise", 0.01, 3), "outliers": 0}
    else:
        law = {
            "flip": dice.pick("test flip", 0, 0.1),
            "threshold": (task.get("threshold") or 0) + dice.even("shift", -0.1, 0.1),
        }
        if not task.get("link"):
            window = (task.get("gap") or 0) + dice.spread("window", 0.6, 2)
            task = task | ({"window": round(window, 2)} if dice.chance("window", 0.6) else {})
            gap = min(dice.spread("test gap", 0.05, 1), round(0.9 * window, 2))
            law |= {"window": math.inf, "gap": dice.pick("test gap", 0, gap)}
    if "spectrum" in task and not task.get("separation") and dice.chance("test variances", 0.7):
        rows = [(*row, dice.spread(f"test variance {n}", 0.2, 5)) for n, row in enumerate(task["spectrum"])]
        task = task | {"spectrum": rows}
    return task | {
        "tested_on": {name: value for name, value in law.items() if dice.chance(f"tested {name}", 0.7)}
    }


def _random_in_many_ways(dice: Dice) -> Options:
    task = _modest(dice, 120) | _members(dice)
    ways = (_with_features, _with_draws, _with_temperature, _with_test_law)
    left_out = dice.pick("left out", *itertools.combinations(ways, 1), *itertools.combinations(ways, 2))
    for way in ways:
        task = task if way in left_out else way(dice, task)
    return task


class Family(NamedTuple):
    draw: Callable[[Dice], Options]
    tasks: int  # of each seed


FAMILIES = {
    "anywhere": Family(_anywhere, 90),
    "widths": Family(_widths, 45),
    "degrees": Family(_degrees, 30),
    "power-laws": Family(lambda dice: _completed(dice, _power_law(dice)), 35),
    "few-levels": Family(lambda dice: _completed(dice, _few_levels(dice)), 25),
    "gaussian-perceptron": Family(_gaussian_perceptron, 15),
    "gaussian-nonlinear": Family(_gaussian_nonlinear, 10),
    "rare-classes": Family(_rare_classes, 30),
    "few-examples": Family(_few_examples, 25),
    "small-N": Family(_small_N, 10),
    "unpenalised-logistic": Family(_unpenalised_logistic, 5),
    "beyond-cubic": Family(_beyond_cubic_features, 5),
    "small-C": Family(_small_C_with_a_constant, 15),
    "lattices": Family(_commensurate_N, 20),
    "capacity": Family(_edge_of_the_capacity, 10),
    "free-support-vectors": Family(_few_free_support_vectors, 10),
    "repeated-inputs": Family(_repeated_inputs, 10),
    "peak": Family(_peak_of_least_squares, 10),
    "random-features": Family(lambda dice: _with_features(dice, _modest(dice, 300)) | _members(dice), 14),
    "resampling": Family(lambda dice: _with_draws(dice, _modest(dice, 300)) | _members(dice), 10),
    "temperature": Family(lambda dice: _with_temperature(dice, _modest(dice, 120)) | _members(dice), 10),
    "test-laws": Family(lambda dice: _with_test_law(dice, _anywhere(dice)), 10),
    "random-in-many-ways": Family(_random_in_many_ways, 8),
}
