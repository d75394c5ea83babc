"""Trials on this machine: in this process while that is quicker, and then in worker processes.

The workers are loky's, which need no `__main__` guard. They stay for a while, ready for the next call.
"""

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager

from replica_solver.core._errors import InputError
from replica_solver.montecarlo._dispatch import Batch, Outcomes, dispatch, run_batch
from replica_solver.montecarlo._setup import Setup

_START_SECONDS = 1.0  # what starting a worker costs, roughly
_IDLE_SECONDS = 30
_ONE_THREAD = dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)


def core_count() -> int:
    """The cores that this process may use, within the quota of its container or batch job."""
    from joblib import cpu_count

    return int(cpu_count())


class _Workers:
    def __init__(self, jobs: int) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        self.jobs, self.parent = jobs, os.getpid()
        self.executor = ProcessPoolExecutor(
            jobs, timeout=_IDLE_SECONDS, initializer=_start_worker, initargs=(self.parent,), env=_ONE_THREAD
        )
        with _deaf_children():
            self.ready = self.executor.submit(int)

    def stop(self) -> None:
        self.executor.shutdown(kill_workers=True)


_idle: deque[tuple[_Workers, float]] = deque()


def _take_idle(jobs: int) -> _Workers | None:
    try:
        workers, since = _idle.pop()
    except IndexError:
        return None
    if workers.parent != os.getpid():  # This process is a fork of their owner.
        return None
    if workers.jobs == jobs and time.monotonic() - since < 0.8 * _IDLE_SECONDS:
        return workers
    workers.stop()
    return None


def run_locally(
    setup: Setup, batches: list[Batch], seconds: Mapping[int, float], jobs: int
) -> Generator[Outcomes, None, None]:
    if jobs == 1 or len(batches) == 1 or multiprocessing.current_process().daemon:
        yield from (run_batch(setup, batch) for batch in batches)
        return
    waiting = deque((batch, sum(seconds[trial.m] for trial in batch)) for batch in batches)
    left = sum(cost for _, cost in waiting)
    workers, start = _take_idle(jobs), time.monotonic()
    try:
        while waiting:
            batch, cost = waiting[0]
            if workers is None and max(left, time.monotonic() - start) > 2 * _START_SECONDS:
                workers = _Workers(jobs)
            if workers is not None and (workers.ready.done() or cost > _START_SECONDS):
                yield from dispatch(workers.executor, setup, (batch for batch, _ in waiting), 2 * jobs)
                break
            yield run_batch(setup, batch)
            left -= waiting.popleft()[1]
    except BaseException as error:
        if workers is not None:
            workers.stop()
        if isinstance(error, BrokenExecutor):
            raise InputError(
                "jobs",
                "a worker process was killed, most often for lack of memory; try again with fewer jobs",
            ) from error
        raise
    if workers is not None:
        _idle.append((workers, time.monotonic()))


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Ctrl-C reaches the whole process group. Workers inherit this mask, and leave it to their parent."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()
    import replica_solver.montecarlo._trial  # noqa: F401  (so that `ready` means ready)


def _die_with(parent: int) -> None:
    """A parent that is killed outright cannot end its workers."""
    import psutil

    try:
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.25)
    except psutil.NoSuchProcess:
        pass
    os._exit(1)
