"""`reproduce`: run named experiments, write their figures and tables, and collect their claims."""

import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from replica_solver.api._documented import documented
from replica_solver.api._experiment import Claim, Experiment, MissingData, Outcome, Settings
from replica_solver.core._checks import FileName, writable_file
from replica_solver.core._errors import InputError, ReplicaWarning, warn
from replica_solver.core._files import write_file
from replica_solver.core._plotting import styled_figure
from replica_solver.core._plugins import load_plugin, plugin_names
from replica_solver.core._result import Result
from replica_solver.core._types import BoolArray, TextArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FOLDER = "replica_solver.experiments.named"
_FIRST, _OUT = "two-scales", "out"


class Reproduction(Result):
    """One row per claim, with the number that decides it.

    Attributes
    ----------
    tables, figures
        For each experiment, its points and the path of its figure.
    skipped
        For each experiment that did not run, the reason.
    """

    experiment: TextArray
    claim: TextArray
    measured: TextArray
    holds: BoolArray

    tables: dict[str, Result]
    figures: dict[str, Path]

    @property
    def skipped(self) -> dict[str, str]:
        return dict(self.settings["skipped"])

    def __repr__(self) -> str:
        claims = map(Claim, self.claim, self.measured, self.holds)
        return "\n".join(
            f"{name}: {verdict(claim)}" for name, claim in zip(self.experiment, claims, strict=True)
        )

    def _failed(self) -> bool:
        return not self.holds.all()

    def _draw(self, ax: "Axes", **style: Any) -> None:
        """The first experiment's figure, as it was saved."""
        from matplotlib.image import imread

        ax.imshow(imread(next(iter(self.figures.values()))), **style)
        ax.set_axis_off()


class Report(NamedTuple):
    name: str
    claims: Sequence[Claim]
    table: Result
    files: list[Path]  # the table, then the figure


def verdict(claim: Claim) -> str:
    return f"{'holds' if claim.holds else 'FAILS'}  {claim.statement} ({claim.measured})"


def experiment_names() -> list[str]:
    return sorted(plugin_names(_FOLDER), key=lambda name: name != _FIRST)


def experiment(name: str) -> Experiment:
    found: Experiment = load_plugin(_FOLDER, name).EXPERIMENT
    return found


@documented()
def reproduce(
    *names: str,
    out: FileName = _OUT,
    full: bool = False,
    pdf: bool = False,
    data: FileName | None = None,
    seed: int = 0,
    jobs: int | None = None,
    store: FileName | None = None,
    scheduler: str | None = None,
) -> Reproduction:
    """Run named experiments: write each one's figure and table, and check its claims.

    Parameters
    ----------
    names : str, default: every experiment that has its data
        The experiments, such as "two-scales". `replica-solver reproduce --list` describes them.
    out : str or Path, default: "out"
        The folder for NAME.png and NAME.csv.
    full : bool, default: False
        Take N = 201 on the quadratic scale, 50 runs of 10,000 test inputs at every point, and more splits of
        real data.
    pdf : bool, default: False
        Write NAME.pdf too.
    data : str or Path, default: fetch them from OpenML
        The folder of the papers' data sets.

    Returns
    -------
    Reproduction

    Examples
    --------
    >>> import tempfile
    >>> import replica_solver as rs
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     bool(rs.reproduce("margins", out=folder).holds.all())
    True
    """
    work = Programme(
        names, out, pdf, full=full, data=data, seed=seed, jobs=jobs, store=store, scheduler=scheduler
    )
    return work.result(list(work.reports()))


def _save_figure(outcome: Outcome, paths: Sequence[Path]) -> None:
    figure = styled_figure(*paths, panels=outcome.panels, rows=outcome.rows)
    with figure as (_, axes), warnings.catch_warnings():
        # A note on the grid of a line would name points that no table holds. The trained points keep theirs.
        warnings.simplefilter("ignore", ReplicaWarning)
        outcome.draw(axes)


class Programme:
    """A checked request, whose experiments can be reported one by one."""

    def __init__(
        self, names: Sequence[str], out: FileName = _OUT, pdf: bool = False, **settings: Any
    ) -> None:
        known = experiment_names()
        for name in names:
            if name not in known:
                raise InputError(None, f"there is no experiment {name!r}; take {', '.join(known)}")
        self.names, self.named = list(dict.fromkeys(names or known)), bool(names)
        self.settings = Settings(**settings)
        self.folder, self.suffixes = Path(out), ("csv", "png", "pdf") if pdf else ("csv", "png")
        self.skipped: dict[str, str] = {}
        self._check_folder()

    def _files(self, name: str) -> list[Path]:
        return [self.folder / f"{name}.{suffix}" for suffix in self.suffixes]

    def _check_folder(self) -> None:
        if self.folder.is_dir():
            for name in self.names:
                for path in self._files(name):
                    writable_file("out", path)
        elif self.folder.exists():
            raise InputError("out", f"{self.folder} is a file; give a folder")
        else:
            writable_file("out", self.folder)
        if self.settings.store and Path(self.settings.store).resolve().parent == self.folder.resolve():
            self.folder.mkdir(exist_ok=True)

    def reports(self) -> Iterator[Report]:
        for name in self.names:
            try:
                outcome = experiment(name).run(self.settings)
            except MissingData as reason:
                if self.named:
                    raise InputError("data", f"{name} {reason}") from None
                self.skipped[name] = str(reason)
                warn(f"Skipped {name}, which {reason}")
                continue
            table = Result({"experiment": name}, outcome.table, self._described())
            self.folder.mkdir(exist_ok=True)
            files = self._files(name)
            write_file("out", files[0], table.to_csv())
            _save_figure(outcome, files[1:])
            yield Report(name, outcome.claims, table, files)

    def _described(self) -> dict[str, Any]:
        return {"seed": self.settings.seed, "full": self.settings.full}

    def result(self, reports: Sequence[Report]) -> Reproduction:
        claims = [(report.name, claim) for report in reports for claim in report.claims]
        columns = {
            "experiment": [name for name, _ in claims],
            "claim": [claim.statement for _, claim in claims],
            "measured": [claim.measured for _, claim in claims],
            "holds": np.array([claim.holds for _, claim in claims], dtype=bool),
        }
        model = {"experiments": [report.name for report in reports]}
        result = Reproduction(model, columns, self._described() | {"skipped": self.skipped})
        result.tables = {report.name: report.table for report in reports}
        result.figures = {report.name: report.files[1] for report in reports}
        return result
