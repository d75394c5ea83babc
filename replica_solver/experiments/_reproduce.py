"""`reproduce`: run named experiments, write their figures and tables, and collect their claims."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from replica_solver.core._checks import FileName, writable_file
from replica_solver.core._errors import InputError, warn
from replica_solver.core._files import write_file
from replica_solver.core._plotting import styled_figure
from replica_solver.core._plugins import load_plugin, plugin_names
from replica_solver.core._result import Result
from replica_solver.core._types import BoolArray, TextArray
from replica_solver.experiments._experiment import Claim, Experiment, MissingData, Settings

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FOLDER = "replica_solver.experiments.named"
_FIRST, _OUT = "two-scales", "out"


class Reproduction(Result):
    """One row per claim, with the number that decides it.

    `tables` and `figures` give each experiment's points and the path of its figure, and `skipped` the reason
    for each one that did not run.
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
    """Run experiments, write NAME.png and NAME.csv into the folder `out`, and check their claims.

    names: none means every experiment that has its data.
    full: N = 201 wherever the quick form takes a smaller N, and more splits of real data.
    pdf: write NAME.pdf too.
    data: the folder of the papers' data sets.
    seed, jobs, store, scheduler: as in `simulate`.
    """
    work = Programme(
        names, out, pdf, full=full, data=data, seed=seed, jobs=jobs, store=store, scheduler=scheduler
    )
    return work.result(list(work.reports()))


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
            with styled_figure(*files[1:], panels=outcome.panels, rows=outcome.rows) as (_, axes):
                outcome.draw(axes)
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
