"""Trials on this machine: in this process while that is quicker, and then in joblib's worker processes."""

import gc
import math
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Iterable, Mapping
from concurrent.futures import BrokenExecutor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import Any

from replica_solver.core._errors import InputError, WorkerLostError
from replica_solver.montecarlo._batches import Batch, Keep, as_records, packed, run_packed
from replica_solver.montecarlo._limits import run_seconds
from replica_solver.montecarlo._setup import Setup, Trial
from replica_solver.montecarlo._trial import run_trials, thread_pools

_START_SECONDS = 1.0  # what starting the workers costs, roughly
_IDLE_SECONDS = 30  # for which they then wait for the next call
_last_use: dict[int, float] = {}  # of the workers, by their number
# joblib has one pool, and resizing it during another thread's work hangs. Such a thread works on its own meanwhile.
_in_use = threading.Lock()


def core_count() -> int:
    """The cores that this process may use, within the quota of its container or batch job."""
    from joblib import cpu_count

    return int(cpu_count())


def run_locally(
    setup: Setup, batches: list[Batch], seconds: Mapping[int, float], jobs: int, keep: Keep
) -> None:
    waiting = deque((batch, sum(seconds[trial.m] for trial in batch)) for batch in batches)
    alone = jobs == 1 or len(batches) == 1 or multiprocessing.current_process().daemon
    left, start, started = sum(cost for _, cost in waiting), time.monotonic(), None
    awake = start - _last_use.get(jobs, -math.inf) < 0.8 * _IDLE_SECONDS
    worth = _START_SECONDS * (0.3 if awake else 2)  # the least work for which the workers are quicker
    with ExitStack() as held:
        while waiting:
            batch, cost = waiting[0]
            wanted = not (alone or started) and max(left, time.monotonic() - start) > worth
            if wanted and _in_use.acquire(blocking=False):
                held.callback(_in_use.release)
                parcel, started = packed(setup), _start_workers(jobs)
                _rehearse(setup, seconds, max(0.05, 0.01 * left / jobs))
            if started and (awake or started.done() or cost > _START_SECONDS):
                _hand_over(parcel, (batch for batch, _ in waiting), jobs, started, keep)
                return
            keep(run_trials(setup, batch))
            left -= waiting.popleft()[1]


def _rehearse(setup: Setup, sizes: Iterable[int], seconds: float) -> None:
    """Small runs compile here what the workers need, and they find it in the cache."""
    brief = replace(setup, test_size=min(setup.test_size, 200))
    small = max(sizes)
    while small > 1 and run_seconds(brief, small) > seconds:
        small = small * 3 // 4
    with suppress(InputError):  # The runs that were asked for speak for themselves.
        run_trials(brief, [Trial(m, 0) for m in {small, min(small, *sizes)}])


def _hand_over(parcel: bytes, batches: Iterable[Batch], jobs: int, started: Future[None], keep: Keep) -> None:
    try:
        started.result()
        stream = _pool(jobs)((run_packed, (parcel, batch), {}) for batch in batches)
        try:
            for plain in stream:
                keep(as_records(plain))
        except BaseException as error:
            stream.throw(error)  # joblib ends its workers, and raises it again.
    except BrokenExecutor as error:
        raise WorkerLostError(
            "jobs", "a worker process was killed, most often for lack of memory; try again with fewer jobs"
        ) from error
    _last_use.clear()
    _last_use[jobs] = time.monotonic()


def _pool(jobs: int) -> Any:
    from joblib import Parallel, parallel_config

    workers = {
        "initializer": _prepare_worker,
        "initargs": (os.getpid(),),
        "idle_worker_timeout": _IDLE_SECONDS,
    }
    with parallel_config("loky", inner_max_num_threads=1):
        return Parallel(jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None, **workers)


def _start_workers(jobs: int) -> Future[None]:
    """In a thread of their own, so that this one can work meanwhile and keeps its signal mask."""
    thread_pools()  # Listing the loaded libraries while another thread loads one can hang both.

    def start() -> None:
        if os.name == "posix":
            from multiprocessing import resource_tracker

            from joblib.externals.loky.backend import resource_tracker as loky_tracker

            # Ctrl-C reaches the whole process group. Workers inherit this mask, and leave it to their
            # parent. Starting a tracker would lift it.
            resource_tracker.ensure_running()
            loky_tracker.ensure_running()
            signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        list(_pool(jobs)([(int, (), {})]))

    thread = ThreadPoolExecutor(1)
    started = thread.submit(start)
    thread.shutdown(wait=False)
    return started


def _prepare_worker(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    gc.freeze()  # The libraries' objects are no garbage.
    threading.Thread(target=_die_with, args=(parent,), daemon=True).start()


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
