"""What an experiment is given, and what it hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from replica_solver.core._formats import stack as stack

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
