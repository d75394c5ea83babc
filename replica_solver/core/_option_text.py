"""An option is described once, under its name in a TypedDict, where an editor shows it:

    gap: float | None
    '''Inputs keep this distance from the boundary. Default: 0.'''

`help()` and `--help` read it from there. A default that is no Python literal, such as "all cores", is None.
"""

import ast
import inspect
import sys
from functools import cache
from typing import Any, NamedTuple


class Option(NamedTuple):
    name: str
    type: str
    text: str
    default: Any
    default_text: str


@cache
def options_of(keywords: type) -> dict[str, Option]:
    """The options of a TypedDict, with those that it inherits."""
    described = _described(keywords.__module__, keywords.__name__)
    return {
        name: described.get(name) or Option(name, "Any", "", None, "") for name in keywords.__annotations__
    }


def _described(module: str, name: str) -> dict[str, Option]:
    found: dict[str, Option] = {}
    if (node := _classes(module).get(name)) is None:
        return found
    for base in node.bases:  # Before Python 3.12 a TypedDict forgets its bases.
        if parent := getattr(sys.modules[module], ast.unparse(base), None):
            found |= _described(parent.__module__, parent.__name__) if isinstance(parent, type) else {}
    for field, below in zip(node.body, [*node.body[1:], None], strict=True):
        if isinstance(field, ast.AnnAssign):
            text = ast.literal_eval(below.value) if isinstance(below, ast.Expr) else ""
            option = _option(ast.unparse(field.target), ast.unparse(field.annotation).strip("'"), text)
            found[option.name] = option
    return found


@cache
def _classes(module: str) -> dict[str, ast.ClassDef]:
    try:
        source = inspect.getsource(sys.modules[module])
    except OSError:  # An application that is shipped without its source has the options, and not their text.
        return {}
    return {node.name: node for node in ast.parse(source).body if isinstance(node, ast.ClassDef)}


def _option(name: str, annotation: str, description: str) -> Option:
    text, _, default = " ".join(description.split()).partition(" Default: ")
    default = default.removesuffix(".")
    try:
        value = ast.literal_eval(default)
    except (SyntaxError, ValueError):
        value = None
    return Option(name, annotation, text, value, default)
