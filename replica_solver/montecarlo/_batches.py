"""Batches of trials, and the form in which they travel to a worker and back."""

import pickle
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Any, TypeAlias

from replica_solver.core._errors import InputError
from replica_solver.montecarlo._setup import Records, RunRecord, Setup, Trial
from replica_solver.montecarlo._trial import run_trials

Batch: TypeAlias = list[Trial]
Keep: TypeAlias = Callable[[Records], None]  # takes the runs as they finish
Plain: TypeAlias = list[tuple[Any, ...]]  # needs none of our classes, so any process can pass it on

_BATCH_SECONDS = 0.05


def batched(trials: Iterable[Trial], seconds: Mapping[int, float]) -> list[Batch]:
    """Quick runs travel together, so that messages and commits stay a small part of the work."""
    batches: list[Batch] = []
    filled = _BATCH_SECONDS
    for trial in trials:
        if filled + seconds[trial.m] > _BATCH_SECONDS:
            batches.append([])
            filled = 0.0
        batches[-1].append(trial)
        filled += seconds[trial.m]
    return batches


def packed(setup: Setup) -> bytes:
    """With the code of a user's functions, if they come from a script or a notebook."""
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(setup))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            "jobs", f"your loss, link or kernel cannot be sent to another process ({error}); take one job"
        ) from error


@lru_cache(maxsize=4)
def _unpacked(setup: bytes) -> Setup:
    """Once, so that a user's loss stays the same object and is compiled once."""
    found: Setup = pickle.loads(setup)
    return found


def run_packed(setup: bytes, batch: Plain) -> Plain:
    records = run_trials(_unpacked(setup), [Trial(*trial) for trial in batch])
    return [(*trial, *record) for trial, record in records.items()]


def as_records(plain: Plain) -> Records:
    return {Trial(m, run): RunRecord(*record) for m, run, *record in plain}
