"""Trials on a Dask cluster. The workers only compute: outcomes come back to this process."""

import importlib.util
import time
from collections.abc import Generator
from concurrent.futures import CancelledError
from typing import Any

from replica_solver.core._errors import InputError, warn
from replica_solver.core._memory import gigabytes
from replica_solver.montecarlo._dispatch import Batch, Outcomes, dispatch
from replica_solver.montecarlo._setup import Setup

_CONNECT_SECONDS = 4
_QUIET_SECONDS = 5.0
_WINDOW = 2000  # batches handed to the scheduler at a time


def check_address(address: Any) -> str:
    if not isinstance(address, str) or not address.strip():
        raise InputError("scheduler", f"must be an address such as tcp://127.0.0.1:8786; got {address!r}")
    if importlib.util.find_spec("distributed") is None:
        raise InputError("scheduler", "needs Dask; install it with: pip install 'replica-solver[cluster]'")
    return address.strip()


def run_on_cluster(
    setup: Setup, batches: list[Batch], address: str, jobs: int | None, run_bytes: float
) -> Generator[Outcomes, None, None]:
    from distributed import Client, KilledWorker

    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(
            "scheduler",
            f"no Dask scheduler answers at {address} ({error}); start one with `dask scheduler`, and give "
            "the address that it prints",
        ) from None
    try:
        watch = _Watch(client, address, run_bytes)
        watch.check_workers()
        yield from dispatch(client.get_executor(pure=False), setup, batches, jobs or _WINDOW, watch)
    except KilledWorker as error:
        raise InputError(
            "scheduler",
            "a run killed one worker after another, most often for lack of memory; give them more",
        ) from error
    except ImportError as error:
        raise InputError(
            "scheduler", f"a worker lacks {error.name}; install replica-solver on all"
        ) from error
    except (CancelledError, OSError) as error:
        raise _lost(address) from error
    finally:
        client.close(timeout=_CONNECT_SECONDS)


def _lost(address: str) -> InputError:
    return InputError("scheduler", f"the connection to {address} was lost; start the cluster again")


class _Watch:
    """While no outcome comes: is the scheduler still there, and has it workers that can do the job?"""

    def __init__(self, client: Any, address: str, run_bytes: float) -> None:
        self._client, self._address, self._run_bytes = client, address, run_bytes
        self._last = time.monotonic()
        self._warned = False

    def __call__(self) -> None:
        if self._client.status != "running":
            raise _lost(self._address)
        if time.monotonic() - self._last > _QUIET_SECONDS:
            self._last = time.monotonic()
            if not self.check_workers() and not self._warned:
                self._warned = True
                warn(f"the scheduler has no workers, so this waits. Start one: dask worker {self._address}")

    def check_workers(self) -> int:
        """Their number. Refuses if none has room for a run on each of its threads."""
        workers = self._client.scheduler_info()["workers"].values()
        room = [(worker["memory_limit"] or float("inf")) / worker["nthreads"] for worker in workers]
        if room and max(room) < self._run_bytes:
            raise InputError(
                "scheduler",
                f"a run needs about {gigabytes(self._run_bytes)} of memory, and the workers' limit is "
                f"{gigabytes(max(room))} a thread; give them more memory or fewer threads",
            )
        return len(room)
