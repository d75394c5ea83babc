"""Timing that the benchmarks share."""

import time
from collections.abc import Callable


def seconds(call: Callable[[], object], repeats: int = 1) -> float:
    """The shortest of some elapsed times."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)
