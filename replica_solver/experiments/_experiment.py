"""What an experiment is given, and what it hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Settings:
    full: bool = False
    seed: int = 0
    jobs: int | None = None
    store: Path | None = None
    scheduler: str | None = None
    data: Path | None = None

    @property
    def execution(self) -> dict[str, Any]:
        """Keywords for `simulate` and `validate`."""
        return {"seed": self.seed, "jobs": self.jobs, "store": self.store, "scheduler": self.scheduler}


@dataclass(frozen=True)
class Claim:
    statement: str
    measured: str  # the number that decides it
    holds: bool


@dataclass(frozen=True)
class Outcome:
    table: Mapping[str, NDArray[Any]]
    claims: Sequence[Claim]
    draw: Callable[[list["Axes"]], None]
    panels: int = 1
    rows: int = 1


@dataclass(frozen=True)
class Experiment:
    summary: str  # one sentence, for --list
    run: Callable[[Settings], Outcome]


class MissingData(Exception):
    """An experiment's data set is not at hand. The message says what to download."""


def stack(blocks: Sequence[Mapping[str, ArrayLike]]) -> dict[str, NDArray[Any]]:
    """One table from blocks of rows. A scalar fills its block, and a column that a block lacks is missing."""
    names = dict.fromkeys(name for block in blocks for name in block)
    lengths = [max(np.size(column) for column in block.values()) for block in blocks]
    table = {}
    for name in names:
        kind = next(np.asarray(block[name]).dtype.kind for block in blocks if name in block)
        missing: Any = {"U": "", "b": None, "O": None}.get(kind, np.nan)
        parts = [
            np.broadcast_to(block.get(name, missing), n) for block, n in zip(blocks, lengths, strict=True)
        ]
        table[name] = np.concatenate(parts)
    return table
