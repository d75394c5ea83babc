"""Losses, kernels, experiments and commands are found by file name, so that a new one is one new file."""

import importlib
import pkgutil
from types import ModuleType
from typing import Any

from replica_solver.core._errors import InputError


def plugin_names(package: str, prefix: str = "_") -> list[str]:
    """The names in a folder, without importing its files: `_squared_hinge.py` is `squared-hinge`."""
    modules = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return sorted(m.name.removeprefix(prefix).replace("_", "-") for m in modules if m.name.startswith(prefix))


def load_plugin(package: str, name: str, prefix: str = "_") -> ModuleType:
    return importlib.import_module(f"{package}.{prefix}{name.replace('-', '_')}")


def build_plugin(option: str, package: str, text: str) -> Any:
    """What `NAME` or `NAME:ARGUMENT` means: its file's `build(argument)`, or its constant, such as `KERNEL`."""
    name, colon, argument = text.strip().partition(":")
    module = load_plugin(package, name)
    if hasattr(module, "build"):
        return module.build(argument)
    if colon:
        raise InputError(option, f"{name} takes no argument; got {text!r}")
    return getattr(module, option.upper())
