"""For each size of a learning curve, the quickest way that gives the right number."""

from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from sklearn.base import clone

from replica_solver.core._errors import InputError, NotConvergedError, warn
from replica_solver.core._types import FloatArray
from replica_solver.estimators._base import KernelMachine
from replica_solver.estimators._design import Design, StepError, dense
from replica_solver.estimators._refitting import refitted
from replica_solver.estimators._scoring import Scoring
from replica_solver.estimators._translation import Twin, UntranslatedError, require_translatable, twin_of
from replica_solver.estimators._twin_curve import TwinCurve
from replica_solver.realdata._curve import RESAMPLING
from replica_solver.realdata._pool import Pool
from replica_solver.realdata.fits._averaging import Average


@dataclass(eq=False)
class CurvePlan:
    """Ask for increasing m. There are three ways, and each serves where the one before cannot:

    1. Our twin of the machine with a score of single rows: the theory or resampling, whichever is quicker.
    2. The steps and the twin as an estimator, fitted on each training set.
    3. The user's own estimator, fitted on each training set.
    """

    design: Design
    scoring: Scoring
    pool: Pool  # the targets and the groups, in the user's order
    method: str
    seed: int
    _obstacle: str = ""  # to the first way, at any m
    _reasons: dict[str, list[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.scoring.note_groups(self.pool)
        self._theirs = self.design
        self._is_ours = isinstance(self.design.machine, KernelMachine)
        try:
            self._translate()
        except (UntranslatedError, InputError) as error:
            self._give_up(error)

    def _translate(self) -> None:
        design = self.design
        if self.scoring.is_users:
            raise UntranslatedError("The theory does not cover a scorer of your own")
        if not self._is_ours:
            require_translatable(design.machine, design.classes)
        if self.scoring.needs_probabilities:
            raise UntranslatedError("The theory does not give probabilities")
        if design.y.ndim > 1:
            raise UntranslatedError("The theory covers one target")
        twin = self._own_twin() if self._is_ours else twin_of(design.machine, self._whole, design.y)
        self.design = design.with_twin(twin)
        if design.learns_from_y:
            self._obstacle = "A step of the pipeline learns from y, or is random"
        elif self.scoring.metric is None:
            self._obstacle = f"The theory does not give {self.scoring.name or 'this score'}"
        else:
            self._twin_curve = TwinCurve(self.design, self._whole, self.pool, self.scoring, self.seed)

    @cached_property
    def _whole(self) -> FloatArray:
        return dense(self._theirs.on_all_rows)

    def _own_twin(self) -> Twin:
        """Candidates are chosen once, on all rows, unless the features already know the targets."""
        design, machine = self.design, clone(self.design.machine)
        if not design.learns_from_y:
            machine._pose(self._whole, design.y, self.pool.groups)
            machine = machine._decided()
            if design.machine.l2 is None:
                machine.set_params(l2=None)
        return lambda _: clone(machine)

    def _give_up(self, error: Exception) -> None:
        """From here on, the user's own estimator is fitted."""
        if self._is_ours and not isinstance(error, UntranslatedError):
            raise error
        known = isinstance(error, UntranslatedError)
        self._obstacle = str(error) if known else f"The theory cannot take this machine ({error})"
        self.design = replace(self.design, twin=None)

    def at(self, m: int) -> Average:
        try:
            return self._by_best_way(m)
        except (UntranslatedError, InputError, NotConvergedError) as error:
            if self.design.twin is None:
                raise
            self._give_up(error)
        except StepError as error:
            self._fit_steps_once(m, error)
        return self.at(m)

    def _fit_steps_once(self, m: int, error: StepError) -> None:
        """Steps can fail on a part of the rows, as an encoder does on a category that it has not seen."""
        design = self.design
        if self._theirs.learns_from_y:
            raise error.__cause__ or error
        warn(
            f"A step fails on a training set of {m:,} rows, so the steps are fitted once on all rows: {error}"
        )
        self.design = replace(
            design, steps=[], X=self._theirs.on_all_rows if design.twin is None else self._whole
        )
        if not self._obstacle:
            self._twin_curve.design = self.design

    def _by_best_way(self, m: int) -> Average:
        if reason := self._obstacle:
            judge = partial(refitted, self.design, self.scoring, self.pool)
            found = self.scoring.resampled(judge, self.pool, m, self.seed)
        else:
            found, reason = self._twin_curve.at(m, self.method)
        assert found is not None
        if reason and self.method != RESAMPLING:
            self._reasons.setdefault(reason, []).append(m)
        return found

    def explain(self) -> None:
        """One note for each reason to resample."""
        for reason, sizes in self._reasons.items():
            listed = ", ".join(map(str, sizes))
            warn(
                f"{reason}, so the curve is resampled at m = {listed}: each score is a mean over random splits."
            )
