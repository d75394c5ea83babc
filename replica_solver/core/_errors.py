"""The errors and the warning that users meet."""

import re
import sys
import warnings
from pathlib import Path
from types import FrameType
from typing import Any

_FLAG = re.compile(r"(?<![\w-])--([A-Za-z][A-Za-z0-9-]*)")
_PACKAGE = str(Path(__file__).parent.parent)


class InputError(ValueError):
    """Bad input. `option` is the argument at fault, or None where the message names a place in a file."""

    def __init__(self, option: str | None, message: str) -> None:
        super().__init__(option, message)
        self.option = option

    def _with_flags(self) -> str:
        """The message as the command line shows it. Messages write options as flags."""
        option, message = self.args
        return str(message) if option is None else f"--{option.replace('_', '-')}: {message}"

    def __str__(self) -> str:
        return _FLAG.sub(lambda flag: flag[1].replace("-", "_"), self._with_flags())


class SeparableError(InputError):
    """A loss that only fades, such as the logistic, was given C = ∞ on data that the kernel separates."""


class NotSeparableError(ValueError):
    """A hard margin was asked for, and no function of the kernel separates the training data."""


class NotConvergedError(RuntimeError):
    """An iteration used up its budget. From `train`, `fit` is the best machine found."""

    def __init__(self, message: str, fit: Any = None) -> None:
        super().__init__(message)
        self.fit = fit


class ReplicaWarning(UserWarning):
    """The answer stands, but read this first: a known miss of the theory, or a change made to the data."""


def warn(message: str) -> None:
    """Issue a ReplicaWarning that points at the user's own line."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ReplicaWarning, stacklevel=level)
