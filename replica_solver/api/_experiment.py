"""What an experiment is given, and what it hands back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from replica_solver.core._checks import FileName, whole
from replica_solver.core._errors import InputError
from replica_solver.model._sizes import CHAPTER_N

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class Settings:
    full: bool = False
    seed: int = 0
    jobs: int | None = None
    store: FileName | None = None
    scheduler: str | None = None
    data: FileName | None = None
    runs: int = 50
    test_size: int = 10_000

    def __post_init__(self) -> None:
        """`simulate` checks the rest, before its first run."""
        object.__setattr__(self, "seed", whole("seed", self.seed))
        if self.data is not None and not Path(self.data).is_dir():
            raise InputError("data", f"the folder {self.data} does not exist")

    @property
    def execution(self) -> dict[str, Any]:
        """Keywords for `simulate` and `validate`."""
        return {
            name: getattr(self, name) for name in ("runs", "test_size", "seed", "jobs", "store", "scheduler")
        }

    @property
    def splits(self) -> int:
        """The number of training sets that are drawn from a real table."""
        return self.runs * (60 if self.full else 20)

    def at_most(self, **limits: int) -> "Settings":
        """With fewer `runs` or a smaller `test_size`, unless the full form is asked for."""
        lowered: dict[str, Any] = {name: min(limit, getattr(self, name)) for name, limit in limits.items()}
        return self if self.full else replace(self, **lowered)

    def size(self, quick: int) -> int:
        """N for work on the quadratic scale, which at the chapter's N takes minutes."""
        return CHAPTER_N if self.full else quick


@dataclass(frozen=True)
class Claim:
    statement: str
    measured: str  # the number that decides it
    holds: bool


def near(statement: str, value: float, expected: float, within: float) -> Claim:
    """The claim that a number lies within a distance of the expected one."""
    measured = f"{value:.6g}, expected {expected:.6g} ± {within:.2g}"
    return Claim(statement, measured, bool(abs(value - expected) <= within))


def below(statement: str, value: float, bound: float) -> Claim:
    return Claim(statement, f"{value:.4g}, expected below {bound:.4g}", bool(value < bound))


def above(statement: str, value: float, bound: float) -> Claim:
    return Claim(statement, f"{value:.4g}, expected above {bound:.4g}", bool(value > bound))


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
