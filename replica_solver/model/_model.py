"""The description of a task and its learner that theory and simulation both take."""

import math
from dataclasses import asdict, dataclass, fields
from typing import Any, TypedDict, Unpack

import numpy as np

from replica_solver.core._checks import NumberList, choice, number, number_list
from replica_solver.core._errors import InputError, warn
from replica_solver.model._kernel import Kernel, KernelLike, as_kernel
from replica_solver.model._loss import Penalty, as_loss, loss_names
from replica_solver.model._spectrum import Spectrum, SpectrumLike, as_spectrum, normalised

BAYES, BEST = "bayes", "best"
MAX_TEACHER_DEGREE = 32
_TEACHERS = {"linear": (1.0,), "quadratic": (0.5, 0.5)}


class ModelOptions(TypedDict, total=False):
    """The keywords of `Model`. None stands for the default."""

    kernel: KernelLike | None
    teacher: NumberList | None
    teacher_weights: str | None
    gap: float | None
    flip: float | None
    noise: float | None
    loss: str | None
    C: float | str | None
    regression: bool | None
    spectrum: SpectrumLike | None


@dataclass(frozen=True, init=False)
class Model:
    """A teacher-student task and the machine that learns it. Immutable, and validated when it is made.

    kernel: `quadratic`, `linear`, `poly:c0,c1,…`, `rbf:W`, `relu`, `relu-ntk`, or a function k(z).
    teacher: `quadratic`, `linear`, or the shares of levels 1, 2, …
    teacher_weights: `binary` or `gaussian`.
    gap, flip, noise: γ, p and s; all 0 by default.
    loss: `hard`, `hinge`, `squared-hinge`, `square`, `logistic`, or in `curve` also `bayes`.
    C: the weight of the loss: a number (1), `inf`, or in `curve` also `best`.
    regression: real targets and the square loss.
    spectrum: Gaussian features in place of kernel and teacher: a file, or rows of
        (eigenvalue, multiplicity, share).
    """

    kernel: Kernel | None  # None with a spectrum
    teacher: tuple[float, ...] | None  # None with a spectrum
    teacher_weights: str
    gap: float
    flip: float
    noise: float
    loss: str
    C: float | str
    regression: bool
    spectrum: Spectrum | None

    def __init__(self, **options: Unpack[ModelOptions]) -> None:
        names = [field.name for field in fields(self)]
        if unknown := [name for name in options if name not in names]:
            raise TypeError(
                f"unexpected option {unknown[0]!r}; beside the call's own, such as N, a model takes {', '.join(names)}"
            )
        given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
        for name, value in (_task(given) | _learner(given)).items():
            object.__setattr__(self, name, value)
        for option in ("gap", "flip"):
            if self.regression and getattr(self, option):
                raise InputError(option, "does not apply to --regression; its targets take --noise")

    def replace(self, **changes: Unpack[ModelOptions]) -> "Model":
        """A copy with some options changed."""
        current: Any = {field.name: getattr(self, field.name) for field in fields(self)}
        return Model(**(current | changes))

    def to_dict(self) -> dict[str, Any]:
        """The options as JSON values. `Model(**model.to_dict())` is the same model, if its kernel has a name."""
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "kernel": self.kernel and self.kernel.name,
            "teacher": self.teacher and list(self.teacher),
            "C": "inf" if math.inf == self.C else self.C,
            "spectrum": self.spectrum and {name: list(c) for name, c in asdict(self.spectrum).items()},
        }


def _task(given: dict[str, Any]) -> dict[str, Any]:
    weights = given.get("teacher_weights", "gaussian" if given.get("loss") == BAYES else "binary")
    task = {
        "teacher_weights": choice("teacher_weights", weights, ("binary", "gaussian")),
        "gap": number("gap", given.get("gap", 0), 0),
        "flip": number("flip", given.get("flip", 0), 0, 0.5),
        "noise": number("noise", given.get("noise", 0), 0),
    }
    if "spectrum" in given:
        for option in ("kernel", "teacher"):
            if option in given:
                raise InputError(option, "cannot be combined with --spectrum, which gives kernel and teacher")
        return task | {"kernel": None, "teacher": None, "spectrum": as_spectrum(given["spectrum"])}
    kernel = as_kernel(given.get("kernel", "quadratic"))
    return task | {"kernel": kernel, "teacher": _shares(given.get("teacher", "quadratic")), "spectrum": None}


def _shares(teacher: NumberList) -> tuple[float, ...]:
    if isinstance(teacher, str) and teacher in _TEACHERS:
        return _TEACHERS[teacher]
    if isinstance(teacher, str) and (teacher[:1].isalpha() or ":" in teacher):
        raise InputError(
            "teacher", f"must be linear, quadratic or shares such as 0.4,0.3,0.3; got {teacher!r}"
        )
    shares = np.trim_zeros(np.array(normalised("teacher", number_list("teacher", teacher))), "b")
    if len(shares) > MAX_TEACHER_DEGREE:
        raise InputError("teacher", f"the degree is limited to {MAX_TEACHER_DEGREE}")
    return tuple(shares.tolist())


def _learner(given: dict[str, Any]) -> dict[str, Any]:
    regression = given.get("regression", False)
    if not isinstance(regression, bool | np.bool_):
        raise InputError("regression", f"must be True or False; got {regression!r}")
    loss = choice("loss", given.get("loss", "square" if regression else "hard"), (*loss_names(), BAYES))
    if regression and loss not in ("square", BAYES):
        raise InputError("loss", f"--regression takes the square loss; got {loss}")
    C = given.get("C", 1.0)
    if not (isinstance(C, str) and C == BEST):
        C = number("C", C, 0, above=True, infinite=True)
        if loss != BAYES:
            as_loss(loss).check(C)
    if loss == "hard" and C not in (1, math.inf):
        warn(
            "C plays no part for the hard margin, which is the default loss. For a soft margin take the loss hinge."
        )
    return {"loss": loss, "C": C, "regression": bool(regression)}


def as_model(model: Model | None, options: ModelOptions) -> Model:
    """What every call does with its first argument and its keywords."""
    if model is None:
        return Model(**options)
    if not isinstance(model, Model):
        raise InputError(None, f"the first argument must be a Model; give the rest by name. Got {model!r}")
    return model.replace(**options) if options else model


def trainable_penalty(model: Model) -> Penalty:
    """The penalty of a machine that can be trained, which the Bayes bound and the best C are not."""
    if model.loss == BAYES:
        raise InputError("loss", "bayes is a bound, not a machine that can be trained; use it with curve")
    if isinstance(model.C, str):
        raise InputError("C", "best works in curve only; find the best C there, and give it here as a number")
    return as_loss(model.loss).penalty(model.C)
