"""The one way in which code is compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _cached(decorate: Callable[[bool], Any]) -> Any:
    try:
        return decorate(True)
    except RuntimeError:  # No folder is writable: compile in every process.
        return decorate(False)


def compiled(*, reassociate: bool = False, inline: bool = False) -> Callable[[Function], Function]:
    """`numba.njit` with a disk cache, IEEE division and no GIL.

    `reassociate` lets sums vectorise. Full fastmath is never used: it makes isinf(inf) false.
    """
    options = {
        "fastmath": {"reassoc", "contract"} if reassociate else False,
        "inline": "always" if inline else "never",
        "error_model": "numpy",
        "nogil": True,
        "no_cfunc_wrapper": True,
    }
    return lambda function: cast(
        Function, _cached(lambda cache: numba.njit(cache=cache, **options)(function))
    )


def callback(function: Callable[..., Any], signature: str) -> Any:
    """Compile to a C function. Its `.address` is a plain argument, so its callers still cache."""
    return _cached(lambda cache: numba.cfunc(signature, cache=cache, error_model="numpy")(function))
