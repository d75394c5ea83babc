"""Timing that the benchmarks share."""

import time
from collections.abc import Callable
from typing import Any


def seconds(call: Callable[[], object], repeats: int = 1) -> float:
    """The shortest of some elapsed times."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """The shortest of some processor times, and the last result."""
    times = []
    for _ in range(repeats):
        start, result = time.process_time(), call()
        times.append(time.process_time() - start)
    return min(times), result
