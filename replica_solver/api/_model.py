"""`Model`: users' keywords, checked once and divided into a Task and a Learner."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from functools import cached_property, lru_cache
from typing import Any, Unpack

from replica_solver.api._documented import documented
from replica_solver.api._options import ModelOptions as ModelOptions
from replica_solver.core._checks import choice, number
from replica_solver.core._errors import InputError, warn
from replica_solver.model._inputs import NAMED_INPUTS
from replica_solver.model._kernel import Kernel
from replica_solver.model._kernel_choice import as_kernel
from replica_solver.model._label_choice import as_labels
from replica_solver.model._learner import Learner, as_learner, truth
from replica_solver.model._link import Link, as_link
from replica_solver.model._loss import LossLike
from replica_solver.model._spectrum import COLUMNS, Spectrum, as_spectrum
from replica_solver.model._task import Task
from replica_solver.model._teacher import Teacher, as_shares

BAYES, BEST = "bayes", "best"
_IDENTITY = as_link("identity")


# (lowest, highest) of the numbers that describe the labels
_RANGES = {
    "gap": (0, math.inf),
    "flip": (0, 0.5),
    "noise": (0, math.inf),
    "threshold": (-1e6, 1e6),
    "slope": (1e-6, 1e6),
    "separation": (0, 10),
    "positive_fraction": (0, 1),
    "outliers": (0, 1),
    "outlier_noise": (0, 1e6),
}
_OF_LABELS = {*_RANGES, "link", "regression"}
# Descriptions and the keys of stores always hold these options, and the others only off their defaults.
_ALWAYS_DESCRIBED = 10


@documented()
@dataclass(frozen=True, init=False)
class Model:
    """A teacher-student task and the machine that learns it. Immutable, and validated when it is made.

    Examples
    --------
    >>> import replica_solver as rs
    >>> model = rs.Model(kernel="rbf", teacher="linear", loss="hinge")
    >>> rs.curve(model.replace(flip=0.1), alpha=2).status.tolist()
    ['ok']
    """

    kernel: Kernel | None = None  # None with a spectrum
    teacher: tuple[float, ...] | None = None  # None with a spectrum
    teacher_weights: str = "binary"
    gap: float = 0.0
    flip: float = 0.0
    noise: float = 0.0
    loss: LossLike = "hard"
    C: float | str = 1.0
    regression: bool = False
    spectrum: Spectrum | None = None
    inputs: str = "cube"
    threshold: float = 0.0
    link: Link = _IDENTITY
    slope: float | None = None
    separation: float | None = None
    positive_fraction: float = 0.5
    outliers: float = 0.0
    outlier_noise: float | None = None
    intercept: bool = False
    class_weight: float | str | None = None

    _task: Task = field(init=False, repr=False, compare=False)
    _machine: Learner = field(init=False, repr=False, compare=False)  # C = 1 stands in for the best
    _given: dict[str, Any] = field(init=False, repr=False, compare=False)

    def __init__(self, **options: Unpack[ModelOptions]) -> None:
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        for name in given.keys() & _RANGES.keys():
            given[name] = number(name, given[name], *_RANGES[name])
        if "link" in given:
            given["link"] = as_link(given["link"])
        if "teacher" in given:
            given["teacher"] = as_shares(given["teacher"])
        if "spectrum" in given:
            given["spectrum"] = _read_spectrum(given["spectrum"])
        given["regression"] = truth("regression", given.get("regression", False))
        if given.get("loss") == BAYES:  # A copy with another loss keeps the teacher, so that the two compare.
            given.setdefault("teacher_weights", "gaussian")
        self.__dict__.update(given, _given=given)
        self.__dict__.update(self._with_task())
        self.__dict__.update(self._with_machine())
        self._note_idle_options()

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash((self._task, self.C, self._machine.class_weight, self._machine.loss.fingerprint))

    def __getstate__(self) -> dict[str, Any]:
        """Text has another hash in another process."""
        return {name: value for name, value in self.__dict__.items() if name != "_hash"}

    def _note_idle_options(self) -> None:
        if self.loss == "hard" and self.C not in (1, math.inf):
            warn(
                "C plays no part for the hard margin, which is the default loss. For a soft margin take the loss hinge."
            )
        if self.loss == "hard" and self.class_weight is not None:
            warn("Class weights play no part for the hard margin. For a soft margin take the loss hinge.")
        if self.outlier_noise and "outliers" not in self._given:
            warn("The outliers' noise plays no part without outliers. Give their share too.")

    def _with_task(self) -> dict[str, Any]:
        binary = choice("teacher_weights", self.teacher_weights, ("binary", "gaussian")) == "binary"
        changed = [
            name for name in self._given if name in _OF_LABELS and self._given[name] != _DEFAULTS[name]
        ]
        labels = as_labels(changed, self.__getattribute__)
        if self.spectrum is not None:
            for option in self._given.keys() & {"kernel", "teacher", "inputs"}:
                raise InputError(
                    option, "cannot be combined with --spectrum, which gives inputs, kernel and teacher"
                )
            return {"_task": Task(self.spectrum, Teacher(self.spectrum.share, binary), labels)}
        inputs = NAMED_INPUTS[choice("inputs", self.inputs, NAMED_INPUTS)]
        teacher = Teacher(self.teacher or as_shares(labels.usual_teacher), binary)
        kernel = as_kernel(self._given.get("kernel", "quadratic"))
        return {"_task": Task(inputs, teacher, labels), "teacher": teacher.shares, "kernel": kernel}

    def _with_machine(self) -> dict[str, Any]:
        usual = "square" if self.regression else "hard"
        loss = self._given.get("loss", usual)
        best = isinstance(self.C, str) and self.C == BEST
        machine = as_learner(
            self.kernel or as_kernel("linear"),  # of the features that a spectrum scales
            usual if loss == BAYES else loss,
            1.0 if best else self.C,
            self.intercept,
            self.class_weight,
            regression=self.regression,
        )
        return {
            "_machine": machine,
            "loss": BAYES if loss == BAYES else machine.loss.option,
            "C": BEST if best else machine.C,
            "intercept": machine.intercept,
            "class_weight": None if machine.class_weight == 1 else machine.class_weight,
        }

    @property
    def _has_own_functions(self) -> bool:
        """Whether the kernel, the link or the loss is a user's, whose globals may have changed by the next call."""
        return bool(self.link.fingerprint) or not self._machine.is_named

    @property
    def task(self) -> Task:
        return self._task

    @property
    def learner(self) -> Learner:
        """The machine that can be trained, which the Bayes bound and the best C are not."""
        if self.loss == BAYES:
            raise InputError("loss", "bayes is a bound, not a machine that can be trained; use it with curve")
        if self.C == BEST:
            raise InputError(
                "C", "best works in curve only; find the best C there, and give it here as a number"
            )
        return self._machine

    @documented()
    def replace(self, **changes: Unpack[ModelOptions]) -> "Model":
        """A copy with some options changed. None restores a default, and defaults stay defaults."""
        merged: Any = self._given | changes
        return Model(**merged)

    def to_dict(self) -> dict[str, Any]:
        """The options as JSON values. `Model(**model.to_dict())` is the same model, if all its parts have names."""
        described = self._described.copy()
        described["teacher"] = self.teacher and list(self.teacher)
        described["spectrum"] = self.spectrum and {name: list(c) for name, c in vars(self.spectrum).items()}
        return described

    @cached_property
    def _described(self) -> dict[str, Any]:
        """All but the lists, of which each description gets its own."""
        values = self.__dict__
        described = {name: values.get(name, _DEFAULTS[name]) for name in _DESCRIBED}
        for name in _OPTIONAL:
            if name in values and values[name] != _DEFAULTS[name]:
                described[name] = getattr(values[name], "name", values[name])
        described["kernel"] = self.kernel and self.kernel.name
        described["loss"] = BAYES if self.loss == BAYES else self._machine.loss.name
        described["C"] = "inf" if math.inf == self.C else self.C
        return described


_DEFAULTS = {option.name: option.default for option in fields(Model) if option.init}
_DESCRIBED, _OPTIONAL = list(_DEFAULTS)[:_ALWAYS_DESCRIBED], list(_DEFAULTS)[_ALWAYS_DESCRIBED:]


def _read_spectrum(source: Any) -> Spectrum:
    if isinstance(source, str | os.PathLike):
        from replica_solver.tables._columns import read_named_columns

        source = read_named_columns(source, COLUMNS, option="spectrum")
    return as_spectrum(source)


_PLAIN = {
    str,
    int,
    float,
    bool,
    type(None),
}  # Values that mean the same each time, as a file or a function may not.
_UNKEPT = {"C", "class_weight"}  # With the hard margin they get a note, at every call.
_plain_model: Callable[..., Model] = lru_cache(maxsize=256, typed=True)(Model)


def as_model(model: Model | None, options: ModelOptions) -> Model:
    """What every call does with its first argument and its keywords."""
    if model is None:
        noted = options.get("loss") in (None, "hard") and not _UNKEPT.isdisjoint(options)
        if noted or "spectrum" in options or not _PLAIN.issuperset(map(type, options.values())):
            return Model(**options)
        return _plain_model(**options)
    if not isinstance(model, Model):
        raise InputError(None, f"the first argument must be a Model; give the rest by name. Got {model!r}")
    return model.replace(**options) if options or model._has_own_functions else model
