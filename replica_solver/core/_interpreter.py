"""A short curve takes the interpreter a hundredth of the time that compiling its solver would.

So the command line, whose process ends with its one answer, lets the interpreter try first where nothing is
compiled yet. A Python program may go on to ask for more, and always compiles.
"""

import time
from collections.abc import Callable
from typing import Any

_LONGEST = 120  # rows of an argument, beyond which the interpreter does not try


class _Interpreter:
    def __init__(self) -> None:
        self.seconds = 0.0  # that it may still spend
        self.deadline = 0.0  # while it runs

    def is_willing(self, arguments: tuple[Any, ...]) -> bool:
        return self.seconds > 0 and all(
            len(each) <= _LONGEST for each in arguments if getattr(each, "ndim", 0)
        )

    def attempt(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any] | None:
        """The result in a tuple. Or None, with the arrays as they were, if compiled code has to do it."""
        import numpy as np

        saved = [
            (each, each.copy()) for each in arguments if isinstance(each, np.ndarray) and each.flags.writeable
        ]
        self.deadline = time.process_time() + self.seconds
        try:
            with np.errstate(all="ignore"):
                return (function(*arguments),)
        except (
            ArithmeticError,
            ValueError,
            NotImplementedError,
            TimeoutError,
        ):  # Python raises where C gives ∞.
            for array, copy in saved:
                array[...] = copy
            self.deadline = 0.0
            return None
        finally:
            self.seconds, self.deadline = self.deadline - time.process_time(), 0.0

    def step_into(self, function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
        if 0 < self.deadline < time.process_time():
            raise TimeoutError
        return function(*arguments)


INTERPRETER = _Interpreter()
