"""The one way in which code is compiled, and kept on disk."""

import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
from numba.core import sigutils
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import rtsys
from numba.core.types.misc import unliteral

from replica_solver.core._interpreter import INTERPRETER
from replica_solver.core._interrupts import interruptible

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (replica_solver[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
# The command line shows this log as a note.
_LOG = logging.getLogger("replica_solver.compiler")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:10]


def _file(module: str) -> Path:
    return _ROOT / f"{module.replace('.', '/')}.py"


@cache
def _source(module: str) -> tuple[str, list[str]]:
    """The digest of a module's source, and the modules that it imports from this package."""
    source, imported = _file(module).read_bytes(), []
    for home, names in _IMPORT.findall(source.decode()):
        if not home.startswith("replica_solver.core"):  # Compiled code takes nothing from there.
            inside = [f"{home}.{name}" for name in re.findall(r"\w+", names)]
            imported += [home] if _file(home).exists() else [each for each in inside if _file(each).exists()]
    return _digest(source), imported


@cache
def _fingerprint(module: str) -> str:
    """A digest of all the source on which a module's compiled code can depend, this file included."""
    modules = [module, __name__]
    for name in modules:
        modules.extend(other for other in _source(name)[1] if other not in modules)
    return _digest("".join(_source(name)[0] for name in modules).encode())


def _named_for_cache(function: Any, signature: object) -> FunctionType:
    """A twin of the function, after whose name numba names its cache files.

    numba watches only a function's own file, so after an upgrade it would run the old code of a callee. And
    it lists all of a function's types and processors in one index, without a lock. Hence the name holds the
    fingerprint, the types and the processor: processes that write the same file then write the same thing.
    """
    twin = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    variant = repr((signature, cpu_target.target_context.codegen().magic_tuple()))
    twin.__qualname__ = f"{function.__name__}.{_fingerprint(function.__module__)}.{_digest(variant.encode())}"
    return twin


class _Callee(CPUDispatcher):  # type: ignore[misc]
    """numba would compile a function anew for each constant that a caller passes to it."""

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return super().get_call_template(tuple(map(unliteral, args)), kws)


class _Inner(_Callee):
    """Has no entry from Python, which therefore runs its source."""

    def __call__(self, *arguments: Any) -> Any:
        return INTERPRETER.step_into(self.py_func, arguments)


class _Dispatcher(_Callee):
    """Compiles in memory whenever its cache cannot be read or written."""

    brief = False
    variant: Callable[[Any], Any] | None = None
    entries: dict[Any, Any]

    def compile(self, sig: Any) -> Any:
        types = tuple(sigutils.normalize_signature(sig)[0])
        with global_compiler_lock, interruptible():
            if types in self.overloads or self._load(types):
                return self.overloads[types].entry_point
            _LOG.info("compiling, which takes some seconds. Later calls reuse the result.")
            entry = super().compile(types)
            with suppress(OSError, RuntimeError):  # The disk is full, or no folder is writable.
                self._save(types)
            return entry

    def __call__(self, *arguments: Any) -> Any:
        if INTERPRETER.deadline:
            return self.py_func(*arguments)
        if self.variant and (entry := self.entries.get(self.variant(arguments[0]))):
            return entry(*arguments)
        if self.brief and not self.overloads and INTERPRETER.is_willing(arguments):
            with global_compiler_lock, interruptible():
                kept = self._load(tuple(map(numba.typeof, arguments)))
            if not kept and (result := INTERPRETER.attempt(self.py_func, arguments)):
                return result[0]
        if self.variant:
            self.entries[self.variant(arguments[0])] = self.compile(tuple(map(numba.typeof, arguments)))
        return super().__call__(*arguments)

    def _load(self, types: tuple[Any, ...]) -> bool:
        # Refreshing a context imports all that the compiler needs, which takes longer than the rest of a command.
        context = self.targetctx.subtarget(refresh=lambda: rtsys.initialize(self.targetctx))
        try:
            found = FunctionCache(_named_for_cache(self.py_func, types)).load_overload(types, context)
        except Exception:  # A damaged pickle can raise anything.
            return False
        if found is not None:
            self.targetctx.insert_user_function(found.entry_point, found.fndesc, [found.library])
            self.add_overload(found)
        return found is not None

    def _save(self, types: tuple[Any, ...]) -> None:
        function = self.py_func
        shelf, module = FunctionCache(_named_for_cache(function, types)), function.__module__
        shelf.flush()  # The index may be damaged.
        shelf.save_overload(types, self.overloads[types])
        for path in Path(shelf.cache_path).glob(f"{module.rpartition('.')[2]}.{function.__name__}.*.nb[ic]"):
            if _fingerprint(module) not in path.name:
                path.unlink(missing_ok=True)


def compiled(
    *,
    reassociate: bool = False,
    inner: bool = False,
    inline: bool = False,
    allocates: bool = True,
    brief: bool = False,
    variant: Callable[[Any], Any] | None = None,
) -> Callable[[Function], Function]:
    """`numba.njit` with a disk cache, IEEE division and no GIL.

    `reassociate` lets sums vectorise. Full fastmath is never used: it makes isinf(inf) false.
    An `inner` function is for compiled callers only. It is spared the
    entry from Python and a cache of its own, which shortens the first call. An `inline` one becomes part of its
    callers' loops, and may fuse a product with a sum. A function that neither
    `allocates` nor returns arrays is spared the counting of references to them. A `brief` one takes
    microseconds for each row of its arguments, so that the interpreter may stand in for it. Telling the
    types of named tuples takes as long again, so such a function may name its `variant` from its first argument.
    All other types must then be the same in every call.
    """
    options = {
        "nopython": True,
        "fastmath": {"reassoc", "contract"} if reassociate else {"contract"} if inline else False,
        "error_model": "numpy",
        "nogil": True,
        "no_cfunc_wrapper": True,
        "no_cpython_wrapper": inner,
        "_nrt": allocates,
        "forceinline": inline,
    }

    def decorate(function: Function) -> Function:
        if numba.config.DISABLE_JIT:
            return function
        kind = _Inner if inner else CPUDispatcher if function.__closure__ else _Dispatcher
        dispatcher: Any = kind(function, targetoptions=dict(options))
        dispatcher.brief, dispatcher.variant, dispatcher.entries = brief, variant, {}
        return dispatcher  # type: ignore[no-any-return]

    return decorate


@interruptible()
def callback(function: Callable[..., Any], signature: str, kept: bool = False) -> Any:
    """Compile to a C function, which may be `kept` on disk. Its callers take its address, and so still cache."""
    if kept:
        with suppress(Exception):  # If the fault is not the cache's, it is raised again below.
            return numba.cfunc(signature, cache=True, error_model="numpy")(
                _named_for_cache(function, signature)
            )
    return numba.cfunc(signature, error_model="numpy")(function)
