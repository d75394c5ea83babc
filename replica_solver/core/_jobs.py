"""Fits, or the parts of one product, side by side in threads, with the same digits for any number of them.

Long fits spend their time in compiled code and in BLAS, which release the GIL. Unlike processes, threads start at
once and share the table.
"""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import Context, ContextVar, copy_context
from functools import cache
from itertools import repeat
from typing import Any, NamedTuple, TypeVar

from replica_solver.core._checks import whole
from replica_solver.core._memory import ALWAYS_FITS, available_bytes
from replica_solver.core._progress import CALLED_OFF

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_USUAL_MOST, _MOST = 8, 1024  # Beyond the first, threads mostly wait for the GIL.
_AS_BLAS = -1
_BRIEF = 4e-3  # seconds. A shorter fit is mostly Python.
_LEAST_SHARE = 1 << 26  # multiply-adds. Fewer take no longer than waking a thread.
_MOST_PER_CALL = 1 << 33  # Ctrl-C waits for a compiled call.

_jobs: ContextVar[int] = ContextVar("jobs", default=0)  # 0 where no call has asked for any
_helpers: ContextVar[ThreadPoolExecutor] = ContextVar("helpers")  # They wait from one product to the next.
_holding = threading.Lock()
_limits: list[Any] = []


class Load(NamedTuple):
    """Roughly what one piece of work takes. No clock is read, so that each run is the same."""

    seconds: float = 0.0
    bytes: float = 0.0


@contextmanager
def allowing_jobs(jobs: object) -> Iterator[None]:
    """Within it, `side_by_side` takes so many threads. None is as many as BLAS would take, up to eight."""
    count = _AS_BLAS if jobs is None else whole("jobs", jobs, 1, _MOST)
    token, of_helpers = _jobs.set(count), _helpers.set(helpers := ThreadPoolExecutor(max(count - 1, 1)))
    try:
        yield
    finally:
        _jobs.reset(token)
        _helpers.reset(of_helpers)
        helpers.shutdown(cancel_futures=True)


def divided(count: int, cost: float, longest: int | None = None) -> list[slice]:
    """Even slices of `count` items that each take about so many multiply-adds: one for each job, or a multiple."""
    work = count * cost
    if work < _LEAST_SHARE and count <= (longest or count):
        return [slice(0, count)]
    jobs = max(1, min(_jobs.get(), int(work // _LEAST_SHARE)))
    calls = max(work / _MOST_PER_CALL, count / (longest or count))
    parts = min(count, jobs * math.ceil(calls / jobs))
    return [slice(k * count // parts, (k + 1) * count // parts) for k in range(parts)]


def shared(function: Callable[[Item], Answer], parts: Sequence[Item]) -> list[Answer]:
    """The function of each part of a product, of which the caller takes its share. A part may last only 0.1 ms.

    No digit may depend on how the product is divided: parts are whole rows or columns of it, or sums of integers.
    Only a number of jobs that the user has named counts, since BLAS may have threads of its own at work.
    """
    if len(parts) < 2 or (jobs := _jobs.get()) < 2:
        return [function(part) for part in parts]
    submit = _helpers.get().submit
    futures = {k: submit(copy_context().run, function, part) for k, part in enumerate(parts) if k % jobs}
    own = {k: function(parts[k]) for k in range(0, len(parts), jobs)}
    return [futures[k].result() if k % jobs else own[k] for k in range(len(parts))]


def at_once(own: Callable[[], Answer], other: Callable[[], Answer], cost: float) -> list[Answer]:
    """Two independent steps, of which the other takes about so many multiply-adds and shares none of its own."""
    return [own(), other()] if cost < _LEAST_SHARE else shared(lambda step: step(), [own, other])


def side_by_side(
    function: Callable[[Item], Answer],
    items: Sequence[Item],
    load: Load,
    keep: Callable[[Item, Answer], object],
) -> None:
    """The caller's thread keeps the function of each item, in their order.

    Whether BLAS has threads of its own depends on the work alone, and never on the number of jobs.
    """
    if not _jobs.get() or len(items) < 2 or load.seconds < _BRIEF:
        for item in items:
            keep(item, function(item))
        return
    jobs, called_off = _affordable_jobs(len(items), load), threading.Event()

    def answer(item: Item) -> Answer:
        _jobs.set(0)
        CALLED_OFF.set(called_off if jobs > 1 else None)
        return function(item)

    with one_blas_thread(), ThreadPoolExecutor(jobs) as threads:
        try:
            if jobs == 1:
                answers: Iterator[Answer] = (copy_context().run(answer, item) for item in items)
            else:
                answers = threads.map(Context.run, [copy_context() for _ in items], repeat(answer), items)
            for item, found in zip(items, answers, strict=True):
                keep(item, found)
        finally:
            called_off.set()
            threads.shutdown(cancel_futures=True)


def _affordable_jobs(items: int, load: Load) -> int:
    if (jobs := _jobs.get()) == _AS_BLAS:
        counts = [each["num_threads"] for each in thread_pools().info() if each["user_api"] == "blas"]
        jobs = min(max(counts, default=1), _USUAL_MOST)
    if (jobs := min(jobs, items)) > 1 and jobs * load.bytes > ALWAYS_FITS:
        return max(min(jobs, int(available_bytes() / load.bytes)), 1)
    return jobs


@cache
def thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (It brings a BLAS of its own, which must be loaded to be limited.)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Threads would change the order of sums. The limit is the process's, so the last to leave lifts it."""
    with _holding:
        _limits.append(thread_pools().limit(limits=1))
    try:
        yield
    finally:
        with _holding:
            _limits.pop().restore_original_limits()
