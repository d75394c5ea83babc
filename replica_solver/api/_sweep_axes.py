"""What a sweep can vary: any option of `curve`, or one number inside its kernel or its teacher."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from replica_solver.api._model import BEST, Model, ModelOptions, as_model
from replica_solver.core._checks import NumberList, choice, number, number_list
from replica_solver.core._errors import InputError, suggestion
from replica_solver.core._option_text import options_of

Axis: TypeAlias = str | tuple[str, NumberList | Sequence[Any]]

# One call of `curve` takes a whole list of these, and solves each point from its neighbours.
SIZES = ("alpha", "m", "target_error")
COUNTS = ("m", "N", "order")
_TYPES = {name: option.type for name, option in options_of(ModelOptions).items()}
_WORDS = {"C": BEST, "class_weight": "balanced"}  # beside numbers, which may be ∞
_NUMBERS = (*SIZES, *COUNTS, "width", *(name for name, kind in _TYPES.items() if kind == "float | None"))
_PART = re.compile(r"(coefficient|kernel_share|share)_(\d\d?)")


def as_axis(option: str, axis: Any) -> tuple[str, Any]:
    """The name and the values, from (name, values) or "name=values"."""
    pair = axis.split("=", 1) if isinstance(axis, str) else axis
    if not (isinstance(pair, tuple | list) and len(pair) == 2):
        raise InputError(option, f"must be a name and its values, as in 'gap=0:2:21'; got {axis!r}")
    name, values = str(pair[0]).strip().replace("-", "_"), pair[1]
    if name in _NUMBERS or _PART.fullmatch(name):
        return name, number_list(option, values, -math.inf, integers=name in COUNTS)
    if name not in _TYPES:
        known = [*_NUMBERS, *_TYPES, "coefficient_1", "kernel_share_1", "share_1"]
        hint = suggestion(name, known) or f"; take one of {', '.join(dict.fromkeys(known))}"
        raise InputError(option, f"cannot sweep {name!r}{hint}")
    if name in _WORDS and (isinstance(values, int | float) or (isinstance(values, str) and ":" in values)):
        return name, number_list(option, values)
    values = _split(option, name, values) if isinstance(values, str) else values
    if not hasattr(values, "__len__") or not len(values):
        raise InputError(option, f"the values of {name} must be a list; got {values!r}")
    if name in _WORDS:
        return name, [
            word if word == _WORDS[name] else number(option, word, infinite=True) for word in values
        ]
    return name, list(values)


def _split(option: str, name: str, text: str) -> list[Any]:
    """At semicolons, or else at commas. A comma before a number lies inside a value such as poly:0,1."""
    mark = ";" if ";" in text else "," if name in _WORDS else r",(?! *[-+.\d])"
    words = [word.strip() for word in re.split(mark, text)]
    if _TYPES[name] == "bool | None":
        return [choice(option, word.lower(), ("false", "true")) == "true" for word in words]
    return words


def as_column(values: Any) -> NDArray[Any]:
    if all(isinstance(value, float) for value in values):
        return np.array(values, dtype=np.float64)
    return np.array([getattr(each, "name", getattr(each, "__name__", str(each))) for each in values])


def changed_option(name: str) -> str:
    """The option of `curve` through which an axis acts."""
    part = _PART.fullmatch(name)
    return "teacher" if part and part[1] == "share" else "kernel" if part or name == "width" else name


def options_at(model: Model | None, fixed: Mapping[str, Any], point: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords of `curve` at a point of the grid."""
    parts = [name for name in point if changed_option(name) != name]
    if len(set(map(changed_option, parts))) < len(parts) and "share" in "".join(parts):
        raise InputError(
            "y", f"a share rescales the other terms, so {' and '.join(parts)} cannot be swept together; "
            f"give a list of whole values of {changed_option(parts[0])} instead"
        )  # fmt: skip
    options = {**fixed, **{name: value for name, value in point.items() if changed_option(name) == name}}
    for name, value in point.items():
        if (option := changed_option(name)) != name:
            if options.get("spectrum", model and model.spectrum) is not None:
                raise InputError("spectrum", f"has no {option}, so {name} cannot be swept")
            given: Any = {option: options[option]} if option in options else {}
            options[option] = _with_part(as_model(model, given), name, value, bool(given or model))
    return options


def _with_part(model: Model, name: str, value: float, chosen: bool) -> Any:
    """The model's kernel or teacher, with one number changed."""
    kernel, part = model.kernel, _PART.fullmatch(name)
    assert kernel is not None
    if part is None:
        if chosen and not kernel.name.startswith("rbf"):
            raise InputError("kernel", f"must be rbf to sweep its width; got {kernel.name}")
        return f"rbf:{value}"
    degree = int(part[2])
    if part[1] == "share":
        if degree == 0:
            raise InputError(None, "a teacher's shares start at degree 1, so there is no share_0")
        return _with_term([0.0, *(model.teacher or ())], degree, value, name)[1:]
    if kernel.coefficients is None:
        raise InputError("kernel", f"must be a polynomial to sweep {name}; got {kernel.name}")
    terms = _with_term(kernel.coefficients, degree, value, name if part[1] == "kernel_share" else None)
    return "poly:" + ",".join(map(str, terms))


def _with_term(terms: Sequence[float], degree: int, value: float, share: str | None) -> list[float]:
    """A `share` is one of the sum, which stays as it is: the other terms divide the rest in their old ratios."""
    padded = [*terms, *[0.0] * (degree + 1 - len(terms))]
    total, others = math.fsum(padded), math.fsum(padded[:degree] + padded[degree + 1 :])
    if share is not None:
        if not 0 <= value <= 1:
            raise InputError(None, f"{share} must lie between 0 and 1; got {value:g}")
        if others <= 0:
            raise InputError(
                None, f"{share} needs a second degree in the {changed_option(share)}, to take the rest"
            )
        padded, value = [term * total * (1 - value) / others for term in padded], value * total
    padded[degree] = float(value)
    return [float(term) for term in padded]
