"""The one way in which code is compiled."""

import multiprocessing
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(rb"^from (replica_solver[\w.]*\._\w+) import", re.MULTILINE)


@cache
def _fingerprint(module: str) -> int:
    """A checksum of a module's source, and of all that it imports from this package."""
    source = (_ROOT / f"{module.replace('.', '/')}.py").read_bytes()
    imported = [_fingerprint(name.decode()) for name in _IMPORT.findall(source)]
    return zlib.crc32(source + repr(imported).encode())


def _cached(decorate: Callable[[bool], Any], module: str) -> Any:
    try:
        result = decorate(True)
    except RuntimeError:  # No folder is writable: compile in every process.
        return decorate(False)
    # numba watches only a function's own file. After an upgrade it would run the old code of a callee.
    with suppress(AttributeError, OSError):
        result._cache._cache_file._source_stamp = _fingerprint(module)
    return result


class _Announcer(event.Listener):  # type: ignore[misc]
    """Says once why the first call is slow."""

    def __init__(self) -> None:
        self.said = False

    def on_start(self, started: Any) -> None:
        ours = started.data["dispatcher"].py_func.__module__.startswith("replica_solver.")
        if ours and not self.said and multiprocessing.parent_process() is None:
            self.said = True
            sys.stderr.write("Note: compiling, which takes some seconds. Later calls reuse the result.\n")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def compiled(*, reassociate: bool = False, inner: bool = False) -> Callable[[Function], Function]:
    """`numba.njit` with a disk cache, IEEE division and no GIL.

    `reassociate` lets sums vectorise. Full fastmath is never used: it makes isinf(inf) false.
    An `inner` function is for compiled callers only, and calling it from Python crashes. It is spared the
    entry from Python and a cache of its own, which shortens the first call.
    """
    options = {
        "fastmath": {"reassoc", "contract"} if reassociate else False,
        "error_model": "numpy",
        "nogil": True,
        "no_cfunc_wrapper": True,
        "no_cpython_wrapper": inner,
    }

    def decorate(function: Function) -> Function:
        jitted: Function = _cached(
            lambda keep: numba.njit(cache=keep and not inner, **options)(function), function.__module__
        )
        return jitted

    return decorate


def callback(function: Callable[..., Any], signature: str) -> Any:
    """Compile to a C function. Its `.address` is a plain argument, so its callers still cache."""
    # A user's function may read globals that change between runs, so only our own are cached.
    ours = (function.__module__ or "").startswith("replica_solver.model.losses.")
    decorate = lambda keep: numba.cfunc(signature, cache=keep, error_model="numpy")(function)  # noqa: E731
    return _cached(decorate, function.__module__) if ours else decorate(False)
