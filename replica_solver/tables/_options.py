"""The options of the table reader."""

import codecs
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, TypedDict

from numpy.typing import ArrayLike

from replica_solver.core._checks import choice, whole
from replica_solver.core._errors import InputError

_LISTS = ("ignore", "categorical", "keep", "positive", "missing_values", "not_missing")
_WORDS = {
    "task": ("classification", "regression"),
    "missing": ("drop", "fill"),
    "file_type": ("text", "excel", "libsvm", "arff", "numpy"),
}
DELIMITERS = {"comma": ",", "semicolon": ";", "tab": "\t", "pipe": "|", "space": " "}
DECIMALS = {"point": ".", "comma": ","}
THOUSANDS = {"point": ".", "comma": ",", "space": " ", "apostrophe": "'", "none": ""}

Selector = str | int  # a name in any letter case, or a position from 1
Options = Mapping[str, Any]
Values = str | float | Sequence[str | float]


class TableOptions(TypedDict, total=False):
    """How to read a table. Whatever is absent or None is guessed; see docs/files.md."""

    target: Selector | None
    groups: Selector | ArrayLike | None
    ignore: Selector | Sequence[Selector] | None
    task: str | None
    positive: Values | None
    categorical: Selector | Sequence[Selector] | None
    keep: Selector | Sequence[Selector] | None
    missing: str | None
    missing_values: Values | None
    not_missing: Values | None
    file_type: str | None
    sheet: Selector | None
    encoding: str | None
    delimiter: str | None
    decimal: str | None
    thousands: str | None
    header: bool | str | None
    skip_rows: int | None
    skip_footer: int | None


def check_options(options: Options) -> Options:
    """Every option, checked before the file is opened: marks are characters, and lists are tuples."""
    known = TableOptions.__annotations__
    for name in options.keys() - known.keys():
        raise TypeError(f"unexpected option {name!r}; a table's options are {', '.join(known)}")
    checked: dict[str, Any] = {name: () if name in _LISTS else None for name in known}
    checked |= {name: _checked(name, value) for name, value in options.items() if value is not None}
    if checked["thousands"] in DECIMALS.values():
        checked["decimal"] = checked["decimal"] or ("," if checked["thousands"] == "." else ".")
        if checked["decimal"] == checked["thousands"]:
            raise InputError("thousands", "must be another mark than --decimal")
    if checked["positive"] and checked["task"] == "regression":
        raise InputError("positive", "names a class, so --task cannot be regression")
    return checked


def _checked(name: str, value: Any) -> object:
    many = isinstance(value, Iterable) and not isinstance(value, str)
    items = tuple(value) if many else (value,)
    match name:
        case "target" | "sheet":
            return _selector(name, value)
        case "ignore" | "categorical" | "keep":
            return tuple(_selector(name, item) for item in items)
        case "groups":
            return items if many else _selector(name, value)
        case "positive":
            return tuple(str(item) for item in items)
        case "missing_values" | "not_missing":  # "-999,0" may be one number or two
            texts = [str(item) for item in items]
            return tuple(texts + (value.split(",") if isinstance(value, str) else []))
        case "task" | "missing" | "file_type":
            return choice(name, value, _WORDS[name])
        case "delimiter":
            value = "\t" if value == "\\t" else value
            if isinstance(value, str) and len(value) == 1 and value in "!#$%&*/:@\\^~":
                return value
            return _named(name, value, DELIMITERS)
        case "decimal" | "thousands":
            return _named(name, value, DECIMALS if name == "decimal" else THOUSANDS)
        case "encoding":
            try:
                "a".encode(value)
            except (LookupError, TypeError, ValueError):
                raise _refusal(name, value, "a text encoding such as utf-8 or cp1252") from None
            return codecs.lookup(value).name
        case "header":
            return value if isinstance(value, bool) else choice(name, value, ("yes", "no")) == "yes"
        case _:
            return whole(name, value)


def _selector(name: str, value: object) -> Selector:
    if isinstance(value, str):
        return value
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    raise _refusal(name, value, "a name, or a position from 1")


def _named(name: str, value: object, meanings: Mapping[str, str]) -> str:
    if isinstance(value, str) and (value in meanings.values() or value.lower() in meanings):
        return meanings.get(value.lower(), value)
    raise _refusal(name, value, f"one of {', '.join(meanings)}")


def _refusal(name: str, value: object, wanted: str) -> InputError:
    return InputError(name, f"must be {wanted}; got {value!r}")
