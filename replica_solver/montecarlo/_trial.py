"""One run: draw a task, train a machine on it, and measure the machine."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from replica_solver.api._model import Model
from replica_solver.core._errors import InputError, NotConvergedError, NotSeparableError
from replica_solver.core._result import NOT_CONVERGED, NOT_SEPARABLE, OK
from replica_solver.core._types import FloatArray
from replica_solver.model._legacy import trainable_penalty
from replica_solver.montecarlo._cube import CubeTask
from replica_solver.montecarlo._features import FeatureTask
from replica_solver.montecarlo._setup import REVISION, Outcome, Setup, Trial
from replica_solver.montecarlo._task import Task
from replica_solver.training._fit import Fit
from replica_solver.training._train import train

_LEAST_SQUARED_ERROR = 1e-14  # to which regression is resolved


def run_trials(setup: Setup, trials: Sequence[Trial]) -> dict[Trial, Outcome]:
    """What a worker is asked to do."""
    if setup.revision != REVISION:
        raise InputError(
            "scheduler", "a worker has another version of replica-solver; install the same on all"
        )
    with _one_blas_thread():
        return {trial: run_trial(setup, trial) for trial in trials}


def run_trial(setup: Setup, trial: Trial) -> Outcome:
    start = time.perf_counter()
    try:
        status, measures = OK, _measure(setup, trial)
    except NotSeparableError:
        status, measures = NOT_SEPARABLE, {}
    except NotConvergedError:
        status, measures = NOT_CONVERGED, {}
    return Outcome(status, measures, time.perf_counter() - start)


def streams(setup: Setup, trial: Trial) -> list[np.random.Generator]:
    """Independent generators for the task, the test inputs, and the noise and flips of either's labels."""
    root = np.random.SeedSequence(setup.seed, spawn_key=(setup.N % 2**32, *trial))
    return [np.random.Generator(np.random.PCG64(child)) for child in root.spawn(6)]


def labels(model: Model, u: FloatArray, noise: np.random.Generator, flips: np.random.Generator) -> FloatArray:
    y = u + model.noise * noise.standard_normal(len(u)) if model.noise else u
    if model.regression:
        return y
    flipped = flips.random(len(u)) < model.flip
    return np.where((y < 0) != flipped, -1.0, 1.0)


def _measure(setup: Setup, trial: Trial) -> dict[str, float]:
    model, m = setup.model, trial.m
    for_task, for_test, *for_labels = streams(setup, trial)
    task: Task = (FeatureTask if model.spectrum else CubeTask)(setup, m, for_task)
    y = labels(model, task.u, *for_labels[:2])
    fit = _train(task, y, model, setup.tolerance) if m else None

    totals = np.zeros(3)
    for u, f in task.test_fields(fit, setup.test_size, for_test):
        targets = labels(model, u, *for_labels[2:])
        if model.regression:
            totals[:2] += np.sum((targets - f) ** 2), np.sum((u - f) ** 2)
        else:
            totals += _mistakes(targets * f), _mistakes(np.sign(u) * f), float(np.sum(targets * f < 1))
    error, clean_error, inside_margin = totals / setup.test_size

    R, q, cosines = task.overlaps(np.zeros(0) if fit is None else fit.coefficients)
    measures = {"error": error, "clean_error": clean_error, "R": R, "q": q}
    measures |= {f"cosine_{level}": value for level, value in cosines.items()}
    if fit is not None:
        measures["norm2_per_example"] = fit.norm2 / m
        if model.regression:
            measures["training_error"] = np.mean((y - fit.margins) ** 2)
        else:
            measures["training_error"] = _mistakes(fit.margins) / m
            # An example is a support vector just if, left out, it would fall inside the margin. So both
            # estimate P(t < 1), and the second serves losses under which every example has weight.
            sparse = trainable_penalty(model).is_sparse
            measures["support_fraction"] = np.count_nonzero(fit.coefficients) / m if sparse else inside_margin
    if not np.isfinite(list(measures.values())).all():
        raise NotConvergedError("the machine's weights are beyond the range of floating point")
    return {name: float(measures[name]) for name in setup.measures if name in measures}


def _mistakes(margins: FloatArray) -> float:
    """f = 0 is a guess, and counts half."""
    return float(np.count_nonzero(margins < 0) + np.count_nonzero(margins == 0) / 2)


def _train(task: Task, y: FloatArray, model: Model, tolerance: float) -> Fit:
    C = trainable_penalty(model).C
    aim = tolerance
    while True:
        fit = train(task.X, y, task.kernel, model.loss, C, aim, regression=model.regression)
        if not model.regression:
            return fit
        # A machine may come closer to its teacher than the tolerance, which would then be all one measures.
        R, q, _ = task.overlaps(fit.coefficients)
        distance = math.sqrt(max(1 - 2 * R + q, _LEAST_SQUARED_ERROR))
        if not distance < 100 * min(aim, fit.violation):
            return fit
        aim = distance / 1000


_holding = threading.Lock()
_limits: list[Any] = []


@cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (It brings a BLAS of its own, which must be loaded to be limited.)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Threads would change the order of sums. The limit is the process's, so the last to leave lifts it."""
    with _holding:
        _limits.append(_thread_pools().limit(limits=1))
    try:
        yield
    finally:
        with _holding:
            _limits.pop().restore_original_limits()
