"""Ctrl-C while numba is at work."""

import signal
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType


@contextmanager
def interruptible() -> Iterator[None]:
    """Hold back a Ctrl-C that arrives inside llvmlite, whose callbacks from C would print it and run on."""
    usual = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield
        return
    held = []

    def hold(number: int, frame: FrameType | None) -> None:
        if any(
            each.f_globals.get("__name__", "").startswith("llvmlite.binding")
            for each, _ in traceback.walk_stack(frame)
        ):
            held.append(number)
        else:
            usual(number, frame)

    signal.signal(signal.SIGINT, hold)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
        if held:
            signal.raise_signal(signal.SIGINT)
