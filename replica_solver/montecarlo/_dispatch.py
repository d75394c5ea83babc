"""Batches of trials, and their passage through any executor."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from itertools import islice
from typing import TypeAlias

from replica_solver.montecarlo._setup import Outcome, Setup, Trial

Batch: TypeAlias = list[Trial]
Outcomes: TypeAlias = dict[Trial, Outcome]

_BATCH_SECONDS = 0.05
_POLL_SECONDS = 0.5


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


def run_batch(setup: Setup, batch: Batch) -> Outcomes:
    """Only a process that trains pays for importing the compiled code."""
    from replica_solver.montecarlo._trial import run_trials

    return run_trials(setup, [Trial(*trial) for trial in batch])


def dispatch(
    executor: Executor,
    setup: Setup,
    batches: Iterable[Batch],
    window: int,
    watch: Callable[[], None] = lambda: None,
) -> Iterator[Outcomes]:
    """Outcomes as they come, with `window` batches under way. `watch` is called while none comes."""
    waiting = iter(batches)
    running: set[Future[Outcomes]] = set()
    done: set[Future[Outcomes]] = set()
    while True:
        # Finished work is handed over before a failure can end the loop.
        for future in sorted(done, key=lambda future: future.cancelled() or future.exception() is not None):
            # Dask hands named tuples back as plain ones.
            yield {Trial(*trial): Outcome(*outcome) for trial, outcome in future.result().items()}
        running |= {
            executor.submit(run_batch, setup, batch) for batch in islice(waiting, window - len(running))
        }
        if not running:
            return
        done, running = wait(running, _POLL_SECONDS, FIRST_COMPLETED)
        if not done:
            watch()
            yield {}
